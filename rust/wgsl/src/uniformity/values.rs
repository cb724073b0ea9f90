//! The graph of WGSL's uniformity analysis, and the node that each local has at a point in the code.

use std::collections::BTreeMap;

use crate::tree::LocalId;

/// A value, or control flow. An edge leads to what must be uniform for it to be so.
pub type Node = usize;

#[derive(Default)]
pub struct Graph {
    edges: Vec<Vec<Node>>,
}

impl Graph {
    pub fn add(&mut self, sources: impl Into<Vec<Node>>) -> Node {
        self.edges.push(sources.into());
        self.edges.len() - 1
    }

    pub fn connect(&mut self, node: Node, source: Node) {
        self.edges[node].push(source);
    }

    pub fn disconnect(&mut self, node: Node, source: Node) {
        self.edges[node].retain(|&other| other != source);
    }

    /// For each node, whether `start` depends on it.
    pub fn sources_of(&self, start: Node) -> Vec<bool> {
        reached(&self.edges, start)
    }

    /// For each node, whether it depends on `source`.
    pub fn dependents_of(&self, source: Node) -> Vec<bool> {
        let mut reversed = vec![Vec::new(); self.edges.len()];
        for (node, sources) in self.edges.iter().enumerate() {
            sources.iter().for_each(|&source| reversed[source].push(node));
        }
        reached(&reversed, source)
    }
}

fn reached(edges: &[Vec<Node>], start: Node) -> Vec<bool> {
    let (mut is_reached, mut waiting) = (vec![false; edges.len()], vec![start]);
    while let Some(node) = waiting.pop() {
        if !std::mem::replace(&mut is_reached[node], true) {
            waiting.extend(&edges[node]);
        }
    }
    is_reached
}

/// Changes can be taken back, so that the work for a branch follows what it assigns.
pub struct Values {
    current: Vec<Node>,
    /// Each change, with the node that it replaced.
    log: Vec<(LocalId, Node)>,
}

impl Values {
    pub fn new(current: Vec<Node>) -> Values {
        Values { current, log: Vec::new() }
    }

    pub fn get(&self, local: LocalId) -> Node {
        self.current[local]
    }

    pub fn set(&mut self, local: LocalId, node: Node) {
        self.log.push((local, std::mem::replace(&mut self.current[local], node)));
    }

    /// For a local that has one assignment, before all its reads.
    pub fn set_for_good(&mut self, local: LocalId, node: Node) {
        self.current[local] = node;
    }

    pub fn mark(&self) -> usize {
        self.log.len()
    }

    /// Goes back to a mark, and returns the last node of each local that had changed.
    pub fn roll_back(&mut self, mark: usize) -> BTreeMap<LocalId, Node> {
        let mut changed = BTreeMap::new();
        for (local, earlier) in self.log.drain(mark..).rev() {
            changed.entry(local).or_insert(std::mem::replace(&mut self.current[local], earlier));
        }
        changed
    }
}
