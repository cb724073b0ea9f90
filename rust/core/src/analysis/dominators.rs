//! Dominator and post-dominator trees, by Lengauer and Tarjan's algorithm with path compression
//! ("A fast algorithm for finding dominators in a flowgraph", 1979).

use super::{DepthFirst, Graph, Lists, Node};

const NONE: usize = usize::MAX;

#[derive(Clone, Copy)]
struct Position {
    parent: Option<Node>,
    depth: usize,
    /// The subtree's range in the tree's preorder. It is empty for an unreachable node.
    start: usize,
    size: usize,
}

pub struct Dominators {
    positions: Vec<Position>,
    preorder: Vec<Node>,
    reverse_postorder: Vec<Node>,
}

impl Dominators {
    /// The tree of the nodes that `root` reaches. It is empty if the graph is.
    pub fn new(graph: &Graph, root: Node) -> Dominators {
        let search = DepthFirst::new(graph, (root < graph.node_count()).then_some(root));
        let parents = immediate_dominators(graph, &search);
        let mut reverse_postorder = search.postorder;
        reverse_postorder.reverse();
        Dominators::from_parents(&parents, reverse_postorder)
    }

    /// The post-dominator tree. Its root is one extra node, after the graph's own, which every
    /// exit leads to. In a cycle with no way out, the last node counts as an exit.
    pub fn post(graph: &Graph) -> Dominators {
        let count = graph.node_count();
        let mut exits: Vec<Node> = (0..count).filter(|&n| graph.successors(n).is_empty()).collect();
        let mut leaves = vec![false; count];
        graph.mark_reaching(exits.iter().copied(), &mut leaves);
        for node in (0..count).rev() {
            if !leaves[node] {
                exits.push(node);
                graph.mark_reaching([node], &mut leaves);
            }
        }
        let reversed = Graph::new(count + 1, |node, targets| {
            targets.extend(if node == count { &exits } else { graph.predecessors(node) });
        });
        Dominators::new(&reversed, count)
    }

    /// Lays the tree out with siblings in reverse post-order, where parents come before children.
    fn from_parents(parents: &[Option<Node>], reverse_postorder: Vec<Node>) -> Dominators {
        let position = |&parent| Position { parent, depth: 0, start: NONE, size: 0 };
        let mut positions: Vec<Position> = parents.iter().map(position).collect();
        for &node in reverse_postorder.iter().rev() {
            positions[node].size += 1;
            if let Some(parent) = parents[node] {
                positions[parent].size += positions[node].size;
            }
        }
        let mut preorder = vec![0; reverse_postorder.len()];
        let mut next_child_start = vec![0; parents.len()];
        for &node in &reverse_postorder {
            let (mut start, mut depth) = (0, 0);
            if let Some(parent) = parents[node] {
                (start, depth) = (next_child_start[parent], positions[parent].depth + 1);
                next_child_start[parent] += positions[node].size;
            }
            (positions[node].start, positions[node].depth) = (start, depth);
            (preorder[start], next_child_start[node]) = (node, start + 1);
        }
        Dominators { positions, preorder, reverse_postorder }
    }

    #[inline]
    pub fn is_reachable(&self, node: Node) -> bool {
        self.positions[node].size != 0
    }

    /// The immediate dominator.
    #[inline]
    pub fn parent(&self, node: Node) -> Option<Node> {
        self.positions[node].parent
    }

    pub fn depth(&self, node: Node) -> usize {
        self.positions[node].depth
    }

    /// Whether every path to `node` passes `dominator`. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, dominator: Node, node: Node) -> bool {
        let Position { start, size, .. } = self.positions[dominator];
        self.positions[node].start.wrapping_sub(start) < size
    }

    pub fn strictly_dominates(&self, dominator: Node, node: Node) -> bool {
        dominator != node && self.dominates(dominator, node)
    }

    /// The nodes that a node immediately dominates, in reverse post-order.
    pub fn children(&self, node: Node) -> impl Iterator<Item = Node> + Clone {
        let subtree = self.subtree(node);
        let mut index = 1;
        std::iter::from_fn(move || {
            let child = *subtree.get(index)?;
            index += self.positions[child].size;
            Some(child)
        })
    }

    /// A node and all that it dominates, in preorder.
    pub fn subtree(&self, node: Node) -> &[Node] {
        let Position { start, size, .. } = self.positions[node];
        self.preorder.get(start..).map_or(&[], |rest| &rest[..size])
    }

    /// The reachable nodes, in the tree's preorder.
    pub fn preorder(&self) -> &[Node] {
        &self.preorder
    }

    /// A reachable node's index in [`Self::preorder`].
    pub fn preorder_index(&self, node: Node) -> usize {
        self.positions[node].start
    }

    /// The reachable nodes, in the graph's reverse post-order.
    pub fn reverse_postorder(&self) -> &[Node] {
        &self.reverse_postorder
    }

    /// For each node, the joins at which its dominance ends.
    pub fn frontiers(&self, graph: &Graph) -> Lists {
        let mut pairs = Vec::new();
        let mut last_join = vec![NONE; graph.node_count()];
        for &join in &self.preorder {
            for &predecessor in graph.predecessors(join) {
                let mut runner = Some(predecessor).filter(|&node| self.is_reachable(node));
                while let Some(node) = runner.filter(|_| runner != self.parent(join)) {
                    if std::mem::replace(&mut last_join[node], join) == join {
                        break;
                    }
                    pairs.push((node, join));
                    runner = self.parent(node);
                }
            }
        }
        Lists::group(graph.node_count(), pairs.iter().copied())
    }
}

/// A vertex of the search tree. It and its fields are known by their preorder numbers.
#[derive(Clone, Copy)]
struct Vertex {
    semidominator: usize,
    dominator: usize,
    /// The link in the forest of vertices that are done.
    ancestor: usize,
    /// The vertex with the least semidominator on the compressed path to `ancestor`.
    best: usize,
    /// The list of vertices whose semidominator this is.
    bucket: usize,
    next_in_bucket: usize,
}

fn immediate_dominators(graph: &Graph, search: &DepthFirst) -> Vec<Option<Node>> {
    let order = &search.preorder;
    let mut numbers = vec![NONE; graph.node_count()];
    order.iter().enumerate().for_each(|(number, &node)| numbers[node] = number);
    let vertex = |number| Vertex {
        semidominator: number,
        dominator: 0,
        ancestor: NONE,
        best: number,
        bucket: NONE,
        next_in_bucket: NONE,
    };
    let mut vertices: Vec<Vertex> = (0..order.len()).map(vertex).collect();
    let mut path = Vec::new();

    for (number, &node) in order.iter().enumerate().rev() {
        let Some(parent) = search.parents[node].map(|parent| numbers[parent]) else { continue };
        let sources = graph.predecessors(node).iter().map(|&source| numbers[source]);
        let mut semidominator = number;
        for source in sources.filter(|&source| source != NONE) {
            let best = evaluate(&mut vertices, source, &mut path);
            semidominator = semidominator.min(vertices[best].semidominator);
        }
        let next_in_bucket = std::mem::replace(&mut vertices[semidominator].bucket, number);
        vertices[number] =
            Vertex { semidominator, ancestor: parent, next_in_bucket, ..vertices[number] };

        let mut waiting = std::mem::replace(&mut vertices[parent].bucket, NONE);
        while waiting != NONE {
            let best = evaluate(&mut vertices, waiting, &mut path);
            vertices[waiting].dominator =
                if vertices[best].semidominator < parent { best } else { parent };
            waiting = vertices[waiting].next_in_bucket;
        }
    }

    let mut parents = vec![None; graph.node_count()];
    for number in 1..order.len() {
        let Vertex { dominator, semidominator, .. } = vertices[number];
        if dominator != semidominator {
            vertices[number].dominator = vertices[dominator].dominator;
        }
        parents[order[number]] = Some(order[vertices[number].dominator]);
    }
    parents
}

/// The vertex with the least semidominator between `start` and the root of its tree in the forest.
fn evaluate(vertices: &mut [Vertex], start: usize, path: &mut Vec<usize>) -> usize {
    let mut current = start;
    while vertices.get(vertices[current].ancestor).is_some_and(|above| above.ancestor != NONE) {
        path.push(current);
        current = vertices[current].ancestor;
    }
    while let Some(current) = path.pop() {
        let above = vertices[vertices[current].ancestor];
        if vertices[above.best].semidominator < vertices[vertices[current].best].semidominator {
            vertices[current].best = above.best;
        }
        vertices[current].ancestor = above.ancestor;
    }
    vertices[start].best
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::analysis::graph::testing::{graph_of, successor_lists};

    /// The definition itself: taking the dominator away makes the node unreachable.
    fn reaches_without(lists: &[Vec<Node>], removed: Option<Node>) -> Vec<bool> {
        let mut lists = lists.to_vec();
        removed.into_iter().for_each(|node| lists[node].clear());
        graph_of(&lists).reached_from([0])
    }

    proptest! {
        #[test]
        fn dominance_and_frontiers_follow_their_definitions(lists in successor_lists()) {
            let graph = graph_of(&lists);
            let tree = Dominators::new(&graph, 0);
            let frontiers = tree.frontiers(&graph);
            let reachable = reaches_without(&lists, None);
            for above in 0..lists.len() {
                let still = reaches_without(&lists, Some(above));
                for below in 0..lists.len() {
                    let expected = reachable[below] && (above == below || !still[below]);
                    prop_assert_eq!(tree.dominates(above, below), expected);
                    let ends = !tree.strictly_dominates(above, below)
                        && graph.predecessors(below).iter().any(|&p| tree.dominates(above, p));
                    prop_assert_eq!(frontiers.of(above).contains(&below), ends);
                }
                prop_assert!(tree.children(above).all(|child| tree.parent(child) == Some(above)));
            }
        }
    }

    #[test]
    fn post_dominators_cover_an_endless_loop() {
        let graph = graph_of(&[vec![1, 2], vec![3], vec![3], vec![4], vec![3]]);
        let tree = Dominators::post(&graph);
        let parents: Vec<_> = (0..5).map(|node| tree.parent(node)).collect();
        assert_eq!(parents, [3, 3, 3, 4, 5].map(Some));
    }
}
