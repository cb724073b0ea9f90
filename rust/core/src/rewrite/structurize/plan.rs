//! The shape of the structured function, before any instruction is touched.

use smallvec::SmallVec;

use crate::analysis::Node;

/// An index into [`Plan::blocks`].
pub type BlockIndex = usize;

/// Where a jump is going: a node, or the end of a loop's body. Stops are numbered in the order in
/// which they are written, so "beyond this loop" is one comparison.
pub type Stop = usize;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Content {
    /// Branches to its one target. With no target, it is unreachable.
    #[default]
    Empty,
    /// A block or dispatch node, with one edge for each of its targets.
    Node(Node),
    /// Takes its first edge if the current jump is going to this stop.
    IsGoingTo(Stop),
    /// Takes its first edge if the current jump is going past this stop.
    IsGoingPast(Stop),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Merge {
    #[default]
    None,
    Selection(BlockIndex),
    Loop {
        merge: BlockIndex,
        continue_target: BlockIndex,
        index: usize,
    },
}

#[derive(Clone, Copy, Default)]
pub struct Edge {
    pub target: BlockIndex,
    /// It has a meaning only on the edges of a node, where jumps begin.
    pub stop: Stop,
}

#[derive(Default)]
pub struct PlannedBlock {
    pub content: Content,
    pub merge: Merge,
    pub edges: SmallVec<[Edge; 2]>,
}

pub struct Plan {
    pub blocks: Vec<PlannedBlock>,
    /// The blocks in the order in which they are written.
    pub layout: Vec<BlockIndex>,
    /// For each node, the block that takes its phis: its own, or the loop header before it.
    pub phi_homes: Vec<Option<BlockIndex>>,
    /// The number of each stop. It is 0 until the stop is written.
    pub stop_numbers: Vec<u32>,
}
