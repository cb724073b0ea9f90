//! Splits edges and blocks, keeping phis, merges and debug information right.
//!
//! [`split_edges`] and [`isolate`] take all the splits for one function at once, and are linear in
//! its size. [`split_block`] makes one, and needs no graph.
//! [`split_block`] and [`split_edges`] change nothing if they refuse.

mod blocks;
mod edges;
mod isolate;
mod rules;

use super::wiring::rename_sources;
use super::{Editor, require_understood};
use crate::Diagnostic;
use crate::analysis::{Block, Cfg, FunctionAnalyses, Node};
use crate::check::shape_problem;
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, LimitError, MAX_BOUND, Module, Slot};

pub(super) use blocks::body_start;
pub use blocks::{Cut, add_arm, piece_start, split_block, split_for_construct};
pub use edges::{critical_edges, split_edges};
pub use isolate::{Isolation, isolate};
pub use rules::{EdgeRules, Obstacle};

/// Refuses a function whose blocks and branches are not known.
pub(super) fn require_graph(
    module: &Module,
    analyses: &FunctionAnalyses,
) -> Result<(), Diagnostic> {
    if let Some(problem) = shape_problem(module, analyses) {
        return Err(problem);
    }
    analyses.cfg.blocks().iter().try_for_each(|block| require_understood(module.get(block.last)))
}

/// The first of the instructions that end a block, and that nothing may come between.
pub(super) fn ending(module: &Module, block: &Block) -> Slot {
    let hint = module.get(block.last).previous().filter(|found| found.op() == Op::LoopControlINTEL);
    block.merge.or(hint.map(Instruction::slot)).unwrap_or(block.last)
}

/// Refuses, before the first edit, a split that could run out of ids halfway.
fn require_ids(module: &Module, count: usize) -> Result<(), LimitError> {
    let fits = module.header().bound as usize + count <= MAX_BOUND as usize;
    if fits { Ok(()) } else { Err(LimitError::Ids) }
}

/// Edits one function. `cfg` describes it as it was before the first edit.
struct Splitter<'a, 'm> {
    editor: &'a mut Editor<'m>,
    cfg: &'a Cfg,
    /// Each target with an old predecessor and the new one. They are applied together, so that a
    /// wide phi is read only once, and in file order, which the cache favours.
    new_sources: Vec<(Node, Id, Id)>,
}

impl<'a, 'm> Splitter<'a, 'm> {
    fn new(editor: &'a mut Editor<'m>, cfg: &'a Cfg) -> Self {
        Splitter { editor, cfg, new_sources: Vec::new() }
    }

    /// Records that the edge from `source` to `target` now arrives from `label`.
    fn reroute(&mut self, source: Node, target: Node, label: Id) {
        self.new_sources.push((target, self.cfg.block(source).id, label));
        // A loop may be its own continue target only while it is one block.
        let declared = self.cfg.declared_merge(source).and_then(|found| found.continue_target);
        if let Some(merge) = self.cfg.block(source).merge
            && source == target
            && declared == Some(source)
        {
            self.editor.module.set_id(merge, Field::ContinueTarget, label);
        }
    }

    fn update_phis(mut self) {
        self.new_sources.sort_by_key(|&(target, old, _)| (target, old));
        for group in self.new_sources.chunk_by(|first, second| first.0 == second.0) {
            let latest = |old| {
                let end = group.partition_point(|entry| entry.1 <= old);
                group[..end].last().filter(|entry| entry.1 == old).map(|entry| entry.2)
            };
            rename_sources(self.editor.module, self.cfg.block(group[0].0).id, latest);
        }
    }
}
