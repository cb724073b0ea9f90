//! Directed graphs on dense indices, and their depth-first order.

pub type Node = usize;

/// A list of nodes for each node, in two allocations.
#[derive(Clone, Debug)]
pub struct Lists {
    starts: Vec<usize>,
    items: Vec<Node>,
}

impl Lists {
    /// Groups `(key, item)` pairs by key, keeping their order.
    pub fn group(keys: usize, pairs: impl Iterator<Item = (Node, Node)> + Clone) -> Lists {
        let mut starts = vec![0; keys + 2];
        pairs.clone().for_each(|(key, _)| starts[key + 2] += 1);
        (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut items = vec![0; starts[keys + 1]];
        for (key, item) in pairs {
            items[starts[key + 1]] = item;
            starts[key + 1] += 1;
        }
        starts.pop();
        Lists { starts, items }
    }

    #[inline]
    pub fn of(&self, key: Node) -> &[Node] {
        &self.items[self.starts[key]..self.starts[key + 1]]
    }
}

/// A graph with no parallel edges.
#[derive(Clone, Debug)]
pub struct Graph {
    successors: Lists,
    predecessors: Lists,
}

impl Graph {
    /// `list` appends a node's successors. Of repeats, the first is kept.
    pub fn new(node_count: usize, mut list: impl FnMut(Node, &mut Vec<Node>)) -> Graph {
        let mut starts = Vec::with_capacity(node_count + 1);
        let mut items = Vec::with_capacity(2 * node_count);
        let mut last_source = vec![usize::MAX; node_count];
        let mut targets = Vec::new();
        for node in 0..node_count {
            crate::interrupt::step(node);
            starts.push(items.len());
            list(node, &mut targets);
            let is_new = |&target: &Node| std::mem::replace(&mut last_source[target], node) != node;
            items.extend(targets.drain(..).filter(is_new));
        }
        starts.push(items.len());
        let successors = Lists { starts, items };
        let reversed =
            (0..node_count).flat_map(|from| successors.of(from).iter().map(move |&to| (to, from)));
        Graph { predecessors: Lists::group(node_count, reversed), successors }
    }

    pub fn node_count(&self) -> usize {
        self.successors.starts.len() - 1
    }

    #[inline]
    pub fn successors(&self, node: Node) -> &[Node] {
        self.successors.of(node)
    }

    /// In ascending order.
    #[inline]
    pub fn predecessors(&self, node: Node) -> &[Node] {
        self.predecessors.of(node)
    }

    pub fn has_edge(&self, from: Node, to: Node) -> bool {
        self.edge_index(from, to).is_some()
    }

    pub fn edge_count(&self) -> usize {
        self.predecessors.items.len()
    }

    /// A number below [`Self::edge_count`] that only this edge has.
    pub fn edge_index(&self, from: Node, to: Node) -> Option<usize> {
        Some(self.predecessors.starts[to] + self.predecessors(to).binary_search(&from).ok()?)
    }

    /// Marks every node that the roots lead to, themselves included.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = Node>) -> Vec<bool> {
        let mut marks = vec![false; self.node_count()];
        flood(&self.successors, roots, &mut marks);
        marks
    }

    /// Marks every node that leads to one of the targets, themselves included.
    pub fn mark_reaching(&self, targets: impl IntoIterator<Item = Node>, marks: &mut [bool]) {
        flood(&self.predecessors, targets, marks);
    }
}

fn flood(edges: &Lists, roots: impl IntoIterator<Item = Node>, marks: &mut [bool]) {
    let mut stack: Vec<Node> = roots.into_iter().collect();
    while let Some(node) = stack.pop() {
        if !std::mem::replace(&mut marks[node], true) {
            stack.extend(edges.of(node));
        }
    }
}

/// A depth-first search from each of some roots in turn.
pub struct DepthFirst {
    pub preorder: Vec<Node>,
    pub postorder: Vec<Node>,
    /// The node from which each node was first reached.
    pub parents: Vec<Option<Node>>,
    /// The edges to a node that was still being searched.
    pub back_edges: Vec<(Node, Node)>,
}

impl DepthFirst {
    pub fn new(graph: &Graph, roots: impl IntoIterator<Item = Node>) -> DepthFirst {
        #[derive(Clone, Copy, PartialEq)]
        enum State {
            New,
            Open,
            Done,
        }
        let count = graph.node_count();
        let mut search = DepthFirst {
            preorder: Vec::with_capacity(count),
            postorder: Vec::with_capacity(count),
            parents: vec![None; count],
            back_edges: Vec::new(),
        };
        let mut states = vec![State::New; count];
        let mut stack = Vec::new();
        for root in roots {
            if states[root] == State::New {
                stack.push((root, 0));
            }
            while let Some((node, position)) = stack.pop() {
                if position == 0 {
                    states[node] = State::Open;
                    search.preorder.push(node);
                }
                let Some(&next) = graph.successors(node).get(position) else {
                    states[node] = State::Done;
                    search.postorder.push(node);
                    continue;
                };
                stack.push((node, position + 1));
                match states[next] {
                    State::New => {
                        search.parents[next] = Some(node);
                        stack.push((next, 0));
                    }
                    State::Open => search.back_edges.push((node, next)),
                    State::Done => {}
                }
            }
        }
        search
    }
}

#[cfg(test)]
pub(crate) mod testing {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::{Graph, Node};

    pub fn graph_of(lists: &[Vec<Node>]) -> Graph {
        Graph::new(lists.len(), |node, targets| targets.extend(&lists[node]))
    }

    pub fn successor_lists() -> impl Strategy<Value = Vec<Vec<Node>>> {
        (1..16usize).prop_flat_map(|count| vec(vec(0..count, 0..4), count))
    }
}
