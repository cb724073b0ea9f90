//! Splits edges and blocks, keeping phis, merges and debug information right.
//!
//! Each function here takes all the splits for one function at once, and is linear in its size.
//! [`split_block`] and [`split_edges`] change nothing if they refuse.

mod blocks;
mod edges;
mod isolate;
mod markers;
mod rules;

use rustc_hash::FxHashMap;

use super::{Editor, require_understood};
use crate::Diagnostic;
use crate::analysis::{Block, Cfg, FunctionAnalyses, Node};
use crate::check::shape_problem;
use crate::grammar::Op;
use crate::ir::{Id, Instruction, LimitError, MAX_BOUND, Module, Slot};

pub use blocks::{body_start, split_block};
pub use edges::{critical_edges, split_edges};
pub use isolate::{Isolation, isolate};
pub use rules::{EdgeRules, Obstacle};

/// Refuses a function whose blocks and branches are not known.
pub fn require_graph(module: &Module, analyses: &FunctionAnalyses) -> Result<(), Diagnostic> {
    if let Some(problem) = shape_problem(module, analyses) {
        return Err(problem);
    }
    analyses.cfg.blocks().iter().try_for_each(|block| require_understood(module.get(block.last)))
}

/// The first of the instructions that end a block, and that nothing may come between.
pub fn ending(module: &Module, block: &Block) -> Slot {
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
    /// By target, then by old predecessor, the new one. A wide phi is thus read only once.
    new_sources: FxHashMap<Node, FxHashMap<Id, Id>>,
}

impl<'a, 'm> Splitter<'a, 'm> {
    fn new(editor: &'a mut Editor<'m>, cfg: &'a Cfg) -> Self {
        Splitter { editor, cfg, new_sources: FxHashMap::default() }
    }

    /// Records that the edge from `source` to `target` now arrives from `label`.
    fn reroute(&mut self, source: Node, target: Node, label: Id) {
        self.new_sources.entry(target).or_default().insert(self.cfg.block(source).id, label);
        // A loop may be its own continue target only while it is one block.
        let declared = self.cfg.declared_merge(source).and_then(|found| found.continue_target);
        if let Some(merge) = self.cfg.block(source).merge
            && source == target
            && declared == Some(source)
        {
            self.editor.module.set_id(merge, 2, label);
        }
    }

    /// Makes all that lies between `first` and the next label part of the same block.
    fn adopt(&mut self, first: Slot) {
        let module = &mut *self.editor.module;
        let mut anchor = first;
        while let Some(next) = module.get(anchor).next()
            && !matches!(next.op(), Op::Label | Op::FunctionEnd)
        {
            let slot = next.slot();
            module.move_after(Some(std::mem::replace(&mut anchor, slot)), slot);
        }
    }

    fn update_phis(self) {
        let module = &mut *self.editor.module;
        for (target, sources) in self.new_sources {
            let body = module.block_instructions(self.cfg.block(target).label);
            let phis = body.filter(|found| found.op() == Op::Phi).map(Instruction::slot);
            for phi in phis.collect::<Vec<_>>() {
                for word in (4..module.get(phi).words().len()).step_by(2) {
                    if let Some(&label) = sources.get(&module.get(phi).id(word)) {
                        module.set_id(phi, word, label);
                    }
                }
            }
        }
    }
}
