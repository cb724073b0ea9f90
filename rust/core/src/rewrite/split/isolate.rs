//! Puts chosen instructions in blocks of their own.

use super::blocks::ids_to_cut;
use super::{Splitter, body_start, ending, require_graph, require_ids};
use crate::Diagnostic;
use crate::analysis::{Block, FunctionAnalyses};
use crate::grammar::Op;
use crate::ir::{Instruction, Module, Slot};
use crate::rewrite::Editor;
use crate::rewrite::wiring::{is_function_definition, is_marker};

/// What was done to one function.
#[derive(Default)]
pub struct Isolation {
    pub added_blocks: usize,
    /// For each reason why chosen instructions have no block of their own: the first of them,
    /// their number and the reason.
    pub left: Vec<(Slot, usize, &'static str)>,
}

impl Isolation {
    fn leave(&mut self, slot: Slot, reason: &'static str) {
        match self.left.iter_mut().find(|group| group.2 == reason) {
            Some(group) => group.1 += 1,
            None => self.left.push((slot, 1, reason)),
        }
    }
}

/// Afterwards a chosen instruction shares its block only with debug markers, its sampled images
/// and a terminator that reads nothing.
pub fn isolate(
    editor: &mut Editor<'_>,
    analyses: &FunctionAnalyses,
    is_chosen: impl Fn(Instruction<'_>) -> bool,
) -> Result<Isolation, Diagnostic> {
    require_graph(editor.module, analyses)?;
    let mut result = Isolation::default();
    let mut splitter = Splitter::new(editor, &analyses.cfg);
    for (node, block) in analyses.cfg.blocks().iter().enumerate() {
        let cuts = plan_cuts(splitter.editor.module, block, &is_chosen, &mut result);
        if !cuts.is_empty() {
            require_ids(splitter.editor.module, ids_to_cut(splitter.editor.module, block.label)?)?;
            result.added_blocks += cuts.len();
            splitter.cut(node, &cuts)?;
        }
    }
    splitter.update_phis();
    Ok(result)
}

/// What the piece that is being laid out holds so far.
#[derive(Clone, Copy)]
enum Piece {
    Empty,
    Shared,
    /// A chosen instruction, with the one after it.
    Taken(Slot),
}

fn plan_cuts(
    module: &Module,
    block: &Block,
    is_chosen: impl Fn(Instruction<'_>) -> bool,
    result: &mut Isolation,
) -> Vec<Slot> {
    let (start, end) = (body_start(module, block), ending(module, block));
    let is_loop = block.merge.is_some_and(|merge| module.get(merge).op() == Op::LoopMerge);
    let mut piece = if is_loop { Piece::Shared } else { Piece::Empty };
    let (mut cuts, mut is_leading, mut is_ending) = (Vec::new(), true, false);
    let after = module.get(block.last).next().map(Instruction::slot);
    for found in module.block_instructions(block.label).take_while(|i| Some(i.slot()) != after) {
        is_leading &= found.slot() != start;
        is_ending |= found.slot() == end;
        let mut is_wanted = is_chosen(found);
        if let Some(reason) = is_wanted.then(|| obstacle(found, is_leading)).flatten() {
            result.leave(found.slot(), reason);
            is_wanted = false;
        }
        if !is_wanted && is_inert(found) {
            continue;
        }
        // A merge instruction and its branch are one.
        let at = if is_ending { end } else { found.slot() };
        let cut = match piece {
            Piece::Taken(next) => Some(next),
            Piece::Shared if is_wanted => Some(at),
            _ => None,
        };
        cuts.extend(cut);
        piece = match found.next() {
            _ if is_ending && (cut.is_some() || matches!(piece, Piece::Empty)) => Piece::Empty,
            Some(next) if is_wanted => Piece::Taken(next.slot()),
            _ => Piece::Shared,
        };
    }
    cuts
}

/// Whether it may share a block with a chosen instruction.
fn is_inert(instruction: Instruction<'_>) -> bool {
    let op = instruction.op();
    matches!(op, Op::Branch | Op::SampledImage | Op::LoopMerge)
        || (op.is_terminator() && instruction.words().len() == 1)
        || is_marker(instruction)
        || is_function_definition(instruction)
}

fn obstacle(instruction: Instruction<'_>, is_leading: bool) -> Option<&'static str> {
    match instruction.op() {
        _ if is_marker(instruction) || is_function_definition(instruction) => {
            Some("debug markers stay with what they describe")
        }
        _ if is_leading => Some("phis and variables stay at the start of their block"),
        Op::SampledImage => Some("a sampled image stays in the block of its users"),
        Op::LoopMerge => Some("a loop merge stays on the target of the back edge"),
        Op::Branch => Some("splitting a block before its OpBranch would only make another"),
        _ => None,
    }
}
