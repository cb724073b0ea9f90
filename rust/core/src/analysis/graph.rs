//! Directed graphs on dense indices, and their depth-first order.

use std::mem::replace;

pub type Node = usize;

/// No node, in a table that keeps nodes in 32 bits so that more of it stays in the cache.
pub(super) const NONE: u32 = u32::MAX;

/// A list for each node, in two allocations.
#[derive(Clone, Debug)]
pub struct Lists<T = Node> {
    starts: Vec<u32>,
    items: Vec<T>,
}

impl<T: Copy + Default> Lists<T> {
    /// Groups `(key, item)` pairs by key, keeping their order.
    pub fn group(keys: usize, pairs: impl Iterator<Item = (Node, T)> + Clone) -> Self {
        Lists::group_with(keys, pairs, |item| item)
    }

    /// Like [`Self::group`], for items that should be made only once.
    pub fn group_with<S>(
        keys: usize,
        pairs: impl Iterator<Item = (Node, S)> + Clone,
        make: impl Fn(S) -> T,
    ) -> Self {
        let mut starts = vec![0u32; keys + 2];
        pairs.clone().for_each(|(key, _)| starts[key + 2] += 1);
        (2..starts.len()).for_each(|index| starts[index] += starts[index - 1]);
        let mut items = vec![T::default(); starts[keys + 1] as usize];
        for (key, item) in pairs {
            items[starts[key + 1] as usize] = make(item);
            starts[key + 1] += 1;
        }
        starts.pop();
        Lists { starts, items }
    }

    #[inline]
    pub fn of(&self, key: Node) -> &[T] {
        &self.items[self.starts[key] as usize..self.starts[key + 1] as usize]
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
        let mut last_source = vec![NONE; node_count];
        for node in 0..node_count {
            crate::interrupt::step(node);
            let start = items.len();
            starts.push(start as u32);
            list(node, &mut items);
            let mut end = start;
            for index in start..items.len() {
                let target = items[index];
                items[end] = target;
                end += usize::from(replace(&mut last_source[target], node as u32) != node as u32);
            }
            items.truncate(end);
        }
        starts.push(items.len() as u32);
        let successors = Lists { starts, items };
        let reversed =
            (0..node_count).flat_map(|from| successors.of(from).iter().map(move |&to| (to, from)));
        Graph { predecessors: Lists::group(node_count, reversed), successors }
    }

    pub(crate) fn node_count(&self) -> usize {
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

    pub(crate) fn edge_count(&self) -> usize {
        self.predecessors.items.len()
    }

    /// A number below [`Self::edge_count`] that only this edge has.
    pub(crate) fn edge_index(&self, from: Node, to: Node) -> Option<usize> {
        let position = self.predecessors(to).binary_search(&from).ok()?;
        Some(self.predecessors.starts[to] as usize + position)
    }

    /// Marks every node that the roots lead to, themselves included.
    pub fn reached_from(&self, roots: impl IntoIterator<Item = Node>) -> Vec<bool> {
        let mut marks = vec![false; self.node_count()];
        flood(&self.successors, roots, &mut marks);
        marks
    }

    /// Marks every node that leads to one of the targets, themselves included.
    pub(crate) fn mark_reaching(
        &self,
        targets: impl IntoIterator<Item = Node>,
        marks: &mut [bool],
    ) {
        flood(&self.predecessors, targets, marks);
    }
}

fn flood(edges: &Lists, roots: impl IntoIterator<Item = Node>, marks: &mut [bool]) {
    let mut stack: Vec<Node> = roots.into_iter().collect();
    while let Some(node) = stack.pop() {
        if !replace(&mut marks[node], true) {
            stack.extend(edges.of(node));
        }
    }
}

/// A depth-first search from each of some roots in turn.
pub struct DepthFirst {
    pub preorder: Vec<Node>,
    pub postorder: Vec<Node>,
    /// Each node's position in `preorder`, or [`NONE`].
    pub(super) numbers: Vec<u32>,
    /// By position in `preorder`, the position of the node from which each was first reached.
    pub(super) parents: Vec<u32>,
    /// The edges to a node that was still being searched.
    pub back_edges: Vec<(Node, Node)>,
}

impl DepthFirst {
    pub fn new(graph: &Graph, roots: impl IntoIterator<Item = Node>) -> DepthFirst {
        let count = graph.node_count();
        let mut search = DepthFirst {
            preorder: Vec::with_capacity(count),
            postorder: Vec::with_capacity(count),
            numbers: vec![NONE; count],
            parents: Vec::with_capacity(count),
            back_edges: Vec::new(),
        };
        let mut is_open = vec![false; count];
        let mut stack = Vec::with_capacity(count.min(64));
        for root in roots {
            let mut found = (!search.has_reached(root)).then_some((root, NONE));
            loop {
                if let Some((node, parent)) = found.take() {
                    is_open[node] = true;
                    search.numbers[node] = search.preorder.len() as u32;
                    search.preorder.push(node);
                    search.parents.push(parent);
                    stack.push((node, graph.successors(node).iter()));
                }
                let Some(&mut (node, ref mut successors)) = stack.last_mut() else { break };
                match successors.next() {
                    Some(&next) if is_open[next] => search.back_edges.push((node, next)),
                    Some(&next) if search.has_reached(next) => {}
                    Some(&next) => found = Some((next, search.numbers[node])),
                    None => {
                        is_open[node] = false;
                        search.postorder.push(node);
                        stack.pop();
                    }
                }
            }
        }
        search
    }

    #[inline]
    pub fn has_reached(&self, node: Node) -> bool {
        self.numbers[node] != NONE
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
