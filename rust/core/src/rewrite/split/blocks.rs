//! Cuts a block into a chain of blocks.

use rustc_hash::FxHashMap;

use super::{Splitter, ending, require_graph, require_ids};
use crate::Diagnostic;
use crate::analysis::{Block, ENTRY, FunctionAnalyses, Node};
use crate::grammar::Op;
use crate::ir::{Id, Instruction, LimitError, Module, Slot};
use crate::rewrite::wiring::{Markers, adopt, is_function_definition, move_before};
use crate::rewrite::{Editor, require_understood};

/// Moves `before` and all that follows it to a new block, and returns that block's label.
pub fn split_block(
    editor: &mut Editor<'_>,
    analyses: &FunctionAnalyses,
    node: Node,
    before: Slot,
) -> Result<Slot, Diagnostic> {
    require_graph(editor.module, analyses)?;
    let cut = cut_before(editor.module, analyses.cfg.block(node), before)?;
    require_ids(editor.module, ids_to_cut(editor.module, analyses.cfg.block(node))?)?;
    let mut splitter = Splitter::new(editor, &analyses.cfg);
    let label = splitter.cut(node, &[cut])?;
    splitter.update_phis();
    Ok(label)
}

/// The first instruction after a block's phis and variables.
pub fn body_start(module: &Module, block: &Block) -> Slot {
    let is_leading = |found: &Instruction<'_>| found.op() == Op::Phi || found.op().is_variable();
    let last = module.block_instructions(block.label).filter(is_leading).last();
    last.unwrap_or(module.get(block.label)).next().map_or(block.last, Instruction::slot)
}

/// The most ids that one cut takes. Refuses a block where it could miss a use of a sampled image.
pub(super) fn ids_to_cut(module: &Module, block: &Block) -> Result<usize, Diagnostic> {
    let mut images = 0;
    for found in module.block_instructions(block.label) {
        images += usize::from(found.op() == Op::SampledImage);
        if images > 0 {
            require_understood(found)?;
        }
    }
    // The label, a scope and a line.
    Ok(images + 3)
}

fn cut_before(module: &Module, block: &Block, before: Slot) -> Result<Slot, Diagnostic> {
    let (start, end) = (body_start(module, block), ending(module, block));
    let body = || module.block_instructions(block.label).map(Instruction::slot);
    if body().take_while(|&slot| slot != start).any(|slot| slot == before) {
        let message = "phis and variables must stay at the start of their block";
        let problem = Diagnostic::new("cannot-split", before, message);
        return Err(problem.with_hint("split before an instruction that follows them"));
    }
    Ok(body().find(|&slot| slot == before || slot == end).unwrap_or(end))
}

impl Splitter<'_, '_> {
    /// Starts a new block at each of `cuts`, and returns the label of the last piece. The cuts
    /// are in order, from the block's [`body_start`] to its [`ending`], and [`ids_to_cut`] has
    /// accepted the block.
    pub(super) fn cut(&mut self, node: Node, cuts: &[Slot]) -> Result<Slot, LimitError> {
        let block = *self.cfg.block(node);
        let module = &*self.editor.module;
        let body: Vec<Slot> = module.block_instructions(block.label).map(|i| i.slot()).collect();
        let mut markers = Markers::at_label(module, block.label);
        let mut starts = Vec::with_capacity(cuts.len());
        for &slot in &body {
            if cuts.get(starts.len()) == Some(&slot) {
                starts.push((slot, markers));
            }
            markers.pass(module.get(slot));
        }
        let mut pieces = Vec::with_capacity(cuts.len());
        for (first, markers) in starts {
            pieces.push(self.start_piece(first, markers)?);
        }
        let (Some(&(first_branch, _)), Some(&(_, last))) = (pieces.first(), pieces.last()) else {
            return Ok(block.label);
        };
        pieces.iter().for_each(|&(_, label)| adopt(self.editor.module, label));
        self.keep_in_first_piece(node, &body, first_branch);
        self.bring_sampled_images(&body)?;
        let id = self.editor.module.get(last).id(1);
        self.cfg.graph().successors(node).iter().for_each(|&to| self.reroute(node, to, id));
        Ok(last)
    }

    /// Returns the branch that ends the piece before, and the new label.
    fn start_piece(&mut self, first: Slot, markers: Markers) -> Result<(Slot, Slot), LimitError> {
        let id = self.editor.module.fresh_id()?;
        let branch = self.editor.module.insert_before(first, Op::Branch, &[id.0])?;
        let label = self.editor.module.insert_before(first, Op::Label, &[id.0])?;
        markers.restate(self.editor, first)?;
        Ok((branch, label))
    }

    /// A loop merge belongs to the target of the back edge.
    fn keep_in_first_piece(&mut self, node: Node, body: &[Slot], branch: Slot) {
        let (module, label) = (&mut *self.editor.module, self.cfg.block(node).label);
        for &slot in body {
            let found = module.get(slot);
            let stays =
                found.op() == Op::LoopMerge || (node == ENTRY && is_function_definition(found));
            if stays && found.block() != Some(label) {
                move_before(module, branch, slot);
            }
        }
    }

    /// An `OpSampledImage` must be in the block of its users. It moves to the first piece that
    /// uses it, and each later one gets a copy.
    fn bring_sampled_images(&mut self, body: &[Slot]) -> Result<(), LimitError> {
        // For each one so far, the stand-in that was used last, once it has been used.
        let mut latest: FxHashMap<Id, Option<Slot>> = FxHashMap::default();
        for &user in body {
            let found = self.editor.module.get(user);
            let mut words = Vec::new();
            if !latest.is_empty() {
                found.each_use_word(|word| words.push((word, found.id(word))));
            }
            if found.op() == Op::SampledImage {
                latest.insert(found.id(2), None);
            }
            for (word, id) in words {
                if let Some(stand_in) = latest.get_mut(&id) {
                    *stand_in = self.bring(id, *stand_in, user, word)?;
                }
            }
        }
        Ok(())
    }

    fn bring(
        &mut self,
        image: Id,
        stand_in: Option<Slot>,
        user: Slot,
        word: usize,
    ) -> Result<Option<Slot>, LimitError> {
        let module = &mut *self.editor.module;
        let Some(mut slot) = stand_in.or(module.definition(image).map(Instruction::slot)) else {
            return Ok(None);
        };
        if module.get(slot).block() != module.get(user).block() {
            match stand_in {
                None => move_before(module, user, slot),
                Some(_) => slot = self.editor.copy_before(user, slot)?.0,
            }
        }
        let id = self.editor.module.get(slot).id(2);
        self.editor.module.set_id(user, word, id);
        Ok(Some(slot))
    }
}
