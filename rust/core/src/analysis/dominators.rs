//! Dominator and post-dominator trees, by Lengauer and Tarjan's algorithm with path compression
//! ("A fast algorithm for finding dominators in a flowgraph", 1979).

use super::graph::NONE;
use super::{DepthFirst, Graph, Lists, Node};

#[derive(Clone, Copy)]
struct Position {
    parent: u32,
    depth: u32,
    /// The subtree's range in the tree's preorder. It is empty for an unreachable node.
    start: u32,
    size: u32,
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
        let vertices = immediate_dominators(graph, &search);
        Dominators::lay_out(search, vertices)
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
    fn lay_out(search: DepthFirst, vertices: Vec<Vertex>) -> Dominators {
        let DepthFirst { mut preorder, postorder: mut reverse_postorder, numbers, .. } = search;
        reverse_postorder.reverse();
        let unreachable = Position { parent: NONE, depth: 0, start: NONE, size: 0 };
        let mut positions = vec![unreachable; numbers.len()];
        for (&node, vertex) in preorder.iter().zip(vertices).rev() {
            positions[node].size += 1;
            if let Some(&parent) = preorder.get(vertex.dominator as usize) {
                positions[node].parent = parent as u32;
                positions[parent].size += positions[node].size;
            }
        }
        let mut next_child_start = numbers;
        for &node in &reverse_postorder {
            let Position { parent, size, .. } = positions[node];
            let (mut start, mut depth) = (0, 0);
            if let Some(above) = positions.get(parent as usize) {
                (start, depth) = (next_child_start[parent as usize], above.depth + 1);
                next_child_start[parent as usize] += size;
            }
            positions[node] = Position { parent, depth, start, size };
            (preorder[start as usize], next_child_start[node]) = (node, start + 1);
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
        let parent = self.positions[node].parent;
        (parent != NONE).then_some(parent as Node)
    }

    pub fn depth(&self, node: Node) -> usize {
        self.positions[node].depth as usize
    }

    /// Whether every path to `node` passes `dominator`. False if either is unreachable.
    #[inline]
    pub fn dominates(&self, dominator: Node, node: Node) -> bool {
        let Position { start, size, .. } = self.positions[dominator];
        self.positions[node].start.wrapping_sub(start) < size
    }

    pub(crate) fn strictly_dominates(&self, dominator: Node, node: Node) -> bool {
        dominator != node && self.dominates(dominator, node)
    }

    /// The nodes that a node immediately dominates, in reverse post-order.
    pub fn children(&self, node: Node) -> impl Iterator<Item = Node> + Clone {
        let subtree = self.subtree(node);
        let mut index = 1;
        std::iter::from_fn(move || {
            let child = *subtree.get(index)?;
            index += self.positions[child].size as usize;
            Some(child)
        })
    }

    /// A node and all that it dominates, in preorder.
    pub(crate) fn subtree(&self, node: Node) -> &[Node] {
        let Position { start, size, .. } = self.positions[node];
        self.preorder.get(start as usize..).map_or(&[], |rest| &rest[..size as usize])
    }

    /// The reachable nodes, in the tree's preorder.
    pub(crate) fn preorder(&self) -> &[Node] {
        &self.preorder
    }

    /// A reachable node's index in [`Self::preorder`].
    pub(crate) fn preorder_index(&self, node: Node) -> usize {
        self.positions[node].start as usize
    }

    /// The reachable nodes, in the graph's reverse post-order.
    pub(crate) fn reverse_postorder(&self) -> &[Node] {
        &self.reverse_postorder
    }

    /// For each node, the joins at which its dominance ends.
    pub(crate) fn frontiers(&self, graph: &Graph) -> Lists {
        let mut pairs = Vec::new();
        let mut last_join = vec![NONE; graph.node_count()];
        for &join in &self.preorder {
            for &predecessor in graph.predecessors(join) {
                let mut runner = Some(predecessor).filter(|&node| self.is_reachable(node));
                while let Some(node) = runner.filter(|_| runner != self.parent(join)) {
                    if std::mem::replace(&mut last_join[node], join as u32) == join as u32 {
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
    semidominator: u32,
    dominator: u32,
    /// The link in the forest of vertices that are done.
    ancestor: u32,
    /// The vertex with the least semidominator on the compressed path to `ancestor`.
    best: u32,
    /// The semidominator of `best`.
    least: u32,
    /// The list of vertices whose semidominator this is.
    bucket: u32,
    next_in_bucket: u32,
}

/// The vertices in the search's preorder, each with its `dominator` set.
fn immediate_dominators(graph: &Graph, search: &DepthFirst) -> Vec<Vertex> {
    let vertex = |number| Vertex {
        semidominator: number,
        dominator: NONE,
        ancestor: NONE,
        best: number,
        least: number,
        bucket: NONE,
        next_in_bucket: NONE,
    };
    let mut vertices: Vec<Vertex> = (0..search.preorder.len() as u32).map(vertex).collect();
    let mut path = Vec::new();

    for number in (1..vertices.len()).rev() {
        let (node, parent) = (search.preorder[number], search.parents[number]);
        let sources = graph.predecessors(node).iter().map(|&source| search.numbers[source]);
        let mut semidominator = number as u32;
        for source in sources.filter(|&source| source != NONE) {
            // A vertex that is not done yet is its own best, and needs no look.
            let is_done = source as usize > number;
            let least =
                if is_done { evaluate(&mut vertices, source, &mut path).least } else { source };
            semidominator = semidominator.min(least);
        }
        let next_in_bucket =
            std::mem::replace(&mut vertices[semidominator as usize].bucket, number as u32);
        vertices[number] = Vertex {
            semidominator,
            least: semidominator,
            ancestor: parent,
            next_in_bucket,
            ..vertices[number]
        };

        let mut waiting = std::mem::replace(&mut vertices[parent as usize].bucket, NONE);
        while waiting != NONE {
            let Vertex { best, least, next_in_bucket, .. } =
                evaluate(&mut vertices, waiting, &mut path);
            vertices[waiting as usize].dominator = if least < parent { best } else { parent };
            waiting = next_in_bucket;
        }
    }

    for number in 1..vertices.len() {
        let Vertex { dominator, semidominator, .. } = vertices[number];
        if dominator != semidominator {
            vertices[number].dominator = vertices[dominator as usize].dominator;
        }
    }
    vertices
}

/// Compresses the path from `start` to the root of its tree in the forest, and returns `start`.
#[inline]
fn evaluate(vertices: &mut [Vertex], start: u32, path: &mut Vec<u32>) -> Vertex {
    let mut current = start;
    while let ancestor = vertices[current as usize].ancestor
        && vertices.get(ancestor as usize).is_some_and(|above| above.ancestor != NONE)
    {
        path.push(current);
        current = ancestor;
    }
    let mut above = vertices[current as usize];
    while let Some(current) = path.pop() {
        let vertex = &mut vertices[current as usize];
        if above.least < vertex.least {
            (vertex.best, vertex.least) = (above.best, above.least);
        }
        vertex.ancestor = above.ancestor;
        above = *vertex;
    }
    above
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
