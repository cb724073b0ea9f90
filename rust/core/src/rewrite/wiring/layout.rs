//! The place of blocks in the file.

use crate::analysis::{Cfg, ENTRY, FunctionAnalyses, Node};
use crate::grammar::Op;
use crate::ir::{Instruction, Module, Slot};

/// A block's instructions, with its label and the lines and scopes before it, which apply to it.
pub fn block_slots(module: &Module, cfg: &Cfg, node: Node) -> Vec<Slot> {
    let block = cfg.block(node);
    let leading =
        std::iter::successors(module.get(block.label).previous(), |found| found.previous());
    let first = leading.take_while(|found| found.op().is_line() || found.is_debug_info()).last();
    let mut slots = Vec::new();
    let mut next = first.or(Some(module.get(block.label)));
    while let Some(found) = next {
        slots.push(found.slot());
        next = found.next().filter(|_| found.slot() != block.last);
    }
    slots
}

/// The terminator after which a new block comes just before this one, but never first.
pub fn end_of_previous(cfg: &Cfg, node: Node) -> Slot {
    cfg.block(node.saturating_sub(1)).last
}

/// Moves one instruction to just before `anchor`.
pub fn move_before(module: &mut Module, anchor: Slot, slot: Slot) {
    module.move_after(module.get(anchor).previous().map(Instruction::slot), slot);
}

/// Makes all that lies between `first` and the next label part of the same block.
pub fn adopt(module: &mut Module, first: Slot) {
    let mut anchor = first;
    while let Some(next) = module.get(anchor).next()
        && !matches!(next.op(), Op::Label | Op::FunctionEnd)
    {
        let slot = next.slot();
        module.move_after(Some(std::mem::replace(&mut anchor, slot)), slot);
    }
}

/// Moves each block that comes before its dominator to after it.
pub fn put_dominators_first(module: &mut Module, function: Slot) {
    let analyses = FunctionAnalyses::new(module, function);
    let (cfg, dominators) = (&analyses.cfg, analyses.dominators());
    let count = cfg.blocks().len();
    if (0..count).all(|node| dominators.parent(node).is_none_or(|above| above < node)) {
        return;
    }
    let (mut is_placed, mut order) = (vec![false; count], Vec::with_capacity(count));
    for node in 0..count {
        let is_due = dominators.parent(node).is_none_or(|above| is_placed[above]);
        let mut ready: Vec<Node> = is_due.then_some(node).into_iter().collect();
        while let Some(next) = ready.pop() {
            is_placed[next] = true;
            order.push(next);
            ready.extend(dominators.children(next).filter(|&child| child < node));
        }
    }
    let slots: Vec<Slot> =
        order[1..].iter().flat_map(|&node| block_slots(module, cfg, node)).collect();
    let mut last = cfg.block(ENTRY).last;
    for slot in slots {
        module.move_after(Some(std::mem::replace(&mut last, slot)), slot);
    }
}
