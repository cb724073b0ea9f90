//! The edges into each planned block, with all that routing asks of them. Routing reads them once
//! for each channel, and finds them side by side here.

use super::flow::Flow;
use super::plan::{BlockIndex, Content, Plan};
use crate::analysis::Lists;
use crate::ir::Id;

#[derive(Clone, Copy)]
pub struct Arrival {
    source: u32,
    /// The label of the source.
    pub label: Id,
    pub origin: Origin,
}

/// The numbers of a jump that begins on an edge.
#[derive(Clone, Copy)]
pub enum Origin {
    /// The source only passes on jumps that began earlier.
    Earlier,
    Dispatch {
        stop: u32,
    },
    Block {
        stop: u32,
        /// The target's number among the entries of a dispatch, if it is reached through one.
        entry: Option<u32>,
        /// The index of the edge in the function's own graph.
        edge: u32,
    },
}

impl Arrival {
    pub fn source(self) -> BlockIndex {
        self.source as BlockIndex
    }
}

impl Default for Arrival {
    fn default() -> Self {
        Arrival { source: 0, label: Id(0), origin: Origin::Earlier }
    }
}

/// Each block's are in the order in which their sources are written.
pub fn arrivals(flow: &Flow<'_>, plan: &Plan, labels: &[Id]) -> Lists<Arrival> {
    let edges = plan.layout.iter().flat_map(|&block| {
        let numbered = plan.blocks[block].edges.iter().enumerate();
        numbered.map(move |(position, edge)| (edge.target, (block, position)))
    });
    Lists::group_with(plan.blocks.len(), edges, |(block, position)| Arrival {
        source: block as u32,
        label: labels[block],
        origin: origin(flow, plan, block, position).unwrap_or(Origin::Earlier),
    })
}

fn origin(flow: &Flow<'_>, plan: &Plan, block: BlockIndex, position: usize) -> Option<Origin> {
    let Content::Node(node) = plan.blocks[block].content else { return None };
    let stop = plan.stop_numbers[plan.blocks[block].edges[position].stop];
    if flow.dispatch(node).is_some() {
        return Some(Origin::Dispatch { stop });
    }
    let graph = flow.cfg.graph();
    let target = graph.successors(node)[position];
    let edge = graph.edge_index(node, target)? as u32;
    Some(Origin::Block { stop, entry: flow.entry_number(target), edge })
}
