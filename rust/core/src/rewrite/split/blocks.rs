//! Cuts a block into a chain of blocks.

use std::iter::successors;

use rustc_hash::FxHashMap;

use super::{Splitter, require_ids};
use crate::Diagnostic;
use crate::analysis::{Block, ENTRY, Node};
use crate::grammar::Op;
use crate::ir::{Id, Instruction, LimitError, Module, Slot};
use crate::rewrite::wiring::{
    Markers, add_jump, adopt, is_function_definition, is_marker, move_before,
};
use crate::rewrite::{Editor, require_understood};

/// By how many instructions a tail must be the longer half for its block to swap keys.
const SWAP_THRESHOLD: usize = 64;

/// Where a block was cut.
#[derive(Clone, Copy)]
pub struct Cut {
    /// What now ends the first half.
    pub branch: Slot,
    /// What starts the second.
    pub label: Slot,
}

/// Moves `before` and all that follows it to a new block. `last` is their block's terminator.
///
/// It takes time for the shorter half, and for the way back to the line and scope in force.
pub fn split_block(editor: &mut Editor<'_>, before: Slot, last: Slot) -> Result<Cut, Diagnostic> {
    let module = &*editor.module;
    let end = module.get(last);
    require_understood(end)?;
    let Some(old) = end.block().filter(|_| end.op().is_terminator()) else {
        return Err(Diagnostic::new("cannot-split", last, "its block has no terminator"));
    };
    let first = cut_before(module.get(before), end)?;
    if module.summary().has_unknown_opcode() {
        ids_to_cut(module, old)?;
    }
    let (half, is_head) = shorter_half(first);
    let (first, markers) = (first.slot(), Markers::before(first));
    let staying = staying_in_head(module, first, end);
    let images = sampled_images(module, &half);
    require_ids(module, images.len() + 3)?;

    let cut = start_piece(editor.module, first)?;
    if is_head {
        editor.module.swap_blocks(old, cut.label);
    }
    adopt(editor.module, if is_head { old } else { cut.label });
    markers.restate(editor, first)?;
    staying.into_iter().for_each(|slot| move_before(editor.module, cut.branch, slot));
    rename_predecessor(editor, old, cut.label);
    for image in images {
        if editor.module.get(image).block() == Some(old) {
            let id = editor.module.get(image).result_id();
            let uses = editor.uses.of(editor.module, id);
            let mut order = vec![image];
            for label in [old, cut.label] {
                let users = uses.iter().map(|at| at.user);
                order.extend(users.filter(|&user| editor.module.get(user).block() == Some(label)));
            }
            bring_sampled_images(editor, &order)?;
        }
    }
    Ok(cut)
}

/// Splits a block at or just after `place`, so that the first half can head a new construct.
pub fn split_for_construct(
    editor: &mut Editor<'_>,
    place: Slot,
    last: Slot,
) -> Result<Cut, Diagnostic> {
    let before = last_leading(editor.module.get(place)).and_then(Instruction::next);
    let before = before.map_or(place, Instruction::slot);
    let cut = split_block(editor, before, last)?;
    // A loop header has no room for a second merge instruction.
    if editor.module.get(cut.branch).previous().is_some_and(|found| found.op() == Op::LoopMerge) {
        let before = piece_start(editor.module, cut.label);
        return split_block(editor, before, last);
    }
    Ok(cut)
}

/// Makes a block after the terminator `after`, with its line and scope, that goes on to `target`.
/// Returns its branch.
pub fn add_arm(editor: &mut Editor<'_>, after: Slot, target: Id) -> Result<Slot, Diagnostic> {
    let markers = Markers::before(editor.module.get(after));
    let jump = add_jump(editor.module, after, target)?;
    markers.restate(editor, jump.branch)?;
    Ok(jump.branch)
}

/// The first instruction of a new block that does not only restate a marker or a sampled image.
pub fn piece_start(module: &Module, label: Slot) -> Slot {
    let is_own = |found: &Instruction<'_>| !is_marker(*found) && found.op() != Op::SampledImage;
    module.block_instructions(label).find(is_own).map_or(label, Instruction::slot)
}

/// The first instruction after a block's phis and variables.
pub fn body_start(module: &Module, block: &Block) -> Slot {
    let last = module.block_instructions(block.label).filter(is_leading).last();
    last.unwrap_or(module.get(block.label)).next().map_or(block.last, Instruction::slot)
}

/// The most ids that one cut takes. Refuses a block where it could miss a use of a sampled image.
pub(super) fn ids_to_cut(module: &Module, label: Slot) -> Result<usize, Diagnostic> {
    let mut images = 0;
    for found in module.block_instructions(label) {
        images += usize::from(found.op() == Op::SampledImage);
        if images > 0 {
            require_understood(found)?;
        }
    }
    // The label, a scope and a line.
    Ok(images + 3)
}

fn is_leading(found: &Instruction<'_>) -> bool {
    found.op() == Op::Phi || found.op().is_variable()
}

/// An instruction and those after it in its block.
fn onward(first: Instruction<'_>) -> impl Iterator<Item = Instruction<'_>> {
    successors(Some(first), |found| found.next())
        .take_while(|found| !matches!(found.op(), Op::Label | Op::FunctionEnd))
}

/// The last phi or variable from here on, if this is among them.
fn last_leading(first: Instruction<'_>) -> Option<Instruction<'_>> {
    let may_lead = |found: &Instruction<'_>| {
        is_leading(found) || found.op().is_line() || found.is_debug_info()
    };
    onward(first).take_while(may_lead).filter(is_leading).last()
}

fn cut_before<'m>(
    before: Instruction<'m>,
    end: Instruction<'m>,
) -> Result<Instruction<'m>, Diagnostic> {
    if last_leading(before).is_some() {
        let message = "phis and variables must stay at the start of their block";
        let problem = Diagnostic::new("cannot-split", before.slot(), message);
        return Err(problem.with_hint("split before an instruction that follows them"));
    }
    if !onward(end).any(|found| found.slot() == before.slot()) {
        return Ok(before);
    }
    let is_tied =
        |found: &Instruction<'_>| found.op().is_merge() || found.op() == Op::LoopControlINTEL;
    Ok(end.previous().filter(is_tied).unwrap_or(end))
}

/// The instructions before `first` and true, or the rest of its block and false.
fn shorter_half(first: Instruction<'_>) -> (Vec<Slot>, bool) {
    let head = || {
        successors(first.previous(), |found| found.previous())
            .take_while(|found| found.op() != Op::Label)
    };
    let mut unmatched = head();
    if onward(first).skip(SWAP_THRESHOLD).any(|_| unmatched.next().is_none()) {
        return (head().map(Instruction::slot).collect(), true);
    }
    (onward(first).map(Instruction::slot).collect(), false)
}

/// What [`Splitter::keep_in_first_piece`] keeps, found without walking a long tail again and again.
fn staying_in_head(module: &Module, first: Slot, end: Instruction<'_>) -> Vec<Slot> {
    let entry = end.function().and_then(|function| {
        module.function_instructions(function).find(|found| found.op() == Op::Label)
    });
    let is_entry = entry.map(Instruction::slot) == end.block();
    let definitions = onward(module.get(first))
        .take_while(|_| is_entry)
        .filter(|&found| is_function_definition(found));
    let merge = end.previous().filter(|found| found.op() == Op::LoopMerge);
    definitions.chain(merge).map(Instruction::slot).collect()
}

/// Those that these instructions make or use.
fn sampled_images(module: &Module, slots: &[Slot]) -> Vec<Slot> {
    let mut images = Vec::new();
    if module.summary().has_opcode(Op::SampledImage) {
        for found in slots.iter().map(|&slot| module.get(slot)) {
            images.push(found);
            found.each_use_word(|word| images.extend(found.operand_definition(word)));
        }
    }
    images.retain(|found| found.op() == Op::SampledImage);
    let mut images: Vec<Slot> = images.into_iter().map(Instruction::slot).collect();
    images.sort_unstable();
    images.dedup();
    images
}

/// Tells the phis that the edges from one block now leave another.
fn rename_predecessor(editor: &mut Editor<'_>, old: Slot, new: Slot) {
    let [old_id, new_id] = [old, new].map(|label| editor.module.get(label).result_id());
    for at in editor.uses.of(editor.module, old_id) {
        let user = editor.module.get(at.user);
        // A loop may be its own continue target only while it is one block.
        let is_own_latch = user.op() == Op::LoopMerge && at.word == 2 && user.block() == Some(old);
        if user.op() == Op::Phi || is_own_latch {
            editor.module.set_id(at.user, usize::from(at.word), new_id);
        }
    }
}

/// What follows the new label is still in the old block.
fn start_piece(module: &mut Module, first: Slot) -> Result<Cut, LimitError> {
    let id = module.fresh_id()?;
    let branch = module.insert_before(first, Op::Branch, &[id.0])?;
    Ok(Cut { branch, label: module.insert_before(first, Op::Label, &[id.0])? })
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
            pieces.push(start_piece(self.editor.module, first)?);
            markers.restate(self.editor, first)?;
        }
        let (Some(first), Some(&Cut { label: last, .. })) = (pieces.first(), pieces.last()) else {
            return Ok(block.label);
        };
        pieces.iter().for_each(|piece| adopt(self.editor.module, piece.label));
        self.keep_in_first_piece(node, &body, first.branch);
        bring_sampled_images(self.editor, &body)?;
        let id = self.editor.module.get(last).result_id();
        self.cfg.graph().successors(node).iter().for_each(|&to| self.reroute(node, to, id));
        Ok(last)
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
}

/// An `OpSampledImage` must be in the block of its users. It moves to the first piece that
/// uses it, and each later one gets a copy. `body` may list a piece's users in any order.
fn bring_sampled_images(editor: &mut Editor<'_>, body: &[Slot]) -> Result<(), LimitError> {
    // For each one so far, the stand-in that was used last, once it has been used.
    let mut latest: FxHashMap<Id, Option<Slot>> = FxHashMap::default();
    for &user in body {
        let found = editor.module.get(user);
        let mut words = Vec::new();
        if !latest.is_empty() {
            found.each_use_word(|word| words.push((word, found.id(word))));
        }
        if found.op() == Op::SampledImage {
            latest.insert(found.result_id(), None);
        }
        for (word, id) in words {
            if let Some(stand_in) = latest.get_mut(&id) {
                *stand_in = bring(editor, id, *stand_in, user, word)?;
            }
        }
    }
    Ok(())
}

fn bring(
    editor: &mut Editor<'_>,
    image: Id,
    stand_in: Option<Slot>,
    user: Slot,
    word: usize,
) -> Result<Option<Slot>, LimitError> {
    let module = &mut *editor.module;
    let Some(mut slot) = stand_in.or(module.definition(image).map(Instruction::slot)) else {
        return Ok(None);
    };
    if let Some(piece) = module.get(user).block()
        && module.get(slot).block() != Some(piece)
    {
        let first = module.block_instructions(piece).find(|&found| !is_marker(found));
        let start = first.map_or(user, Instruction::slot);
        match stand_in {
            None => move_before(module, start, slot),
            Some(_) => slot = editor.copy_before(start, slot)?.0,
        }
    }
    let id = editor.module.get(slot).result_id();
    editor.module.set_id(user, word, id);
    Ok(Some(slot))
}
