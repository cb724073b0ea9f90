//! The edits of blocks, branches and phis from which the rewrites of control flow are made.
//! Keeping control flow structured is the caller's job.

mod junctions;
mod layout;
mod markers;

use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, LimitError, Module, Slot};

pub use junctions::Junctions;
pub use layout::{adopt, block_slots, end_of_previous, move_before, put_dominators_first};
pub use markers::{Markers, is_function_definition, is_marker};

/// A new block that only branches.
#[derive(Clone, Copy)]
pub struct Jump {
    pub id: Id,
    pub label: Slot,
    pub branch: Slot,
}

/// Makes a block that goes on to `target`, just after the terminator `after`.
pub fn add_jump(module: &mut Module, after: Slot, target: Id) -> Result<Jump, LimitError> {
    let id = module.fresh_id()?;
    let label = module.insert_after(after, Op::Label, &[id.0])?;
    let branch = module.insert_after(label, Op::Branch, &[target.0])?;
    adopt(module, branch);
    Ok(Jump { id, label, branch })
}

/// Changes those targets of a branch for which `choose` gives another.
pub fn retarget(module: &mut Module, branch: Slot, choose: impl Fn(Id) -> Option<Id>) {
    rename(module, branch, module.get(branch).target_words(), choose);
}

/// Like [`retarget`], for the branch of the block with this label, if it has one.
pub fn retarget_block(module: &mut Module, block: Id, choose: impl Fn(Id) -> Option<Id>) {
    let branch = body(module, block).find(|found| found.op().is_branch());
    if let Some(branch) = branch.map(Instruction::slot) {
        retarget(module, branch, choose);
    }
}

/// Changes those predecessors in a block's phis for which `choose` gives another.
pub fn rename_sources(module: &mut Module, block: Id, choose: impl Fn(Id) -> Option<Id>) {
    for phi in phi_slots(module, block) {
        rename(module, phi, module.get(phi).positions(Field::Incoming).skip(1).step_by(2), &choose);
    }
}

/// The instructions of the block with this label.
pub fn body(module: &Module, block: Id) -> impl Iterator<Item = Instruction<'_>> {
    module.definition(block).into_iter().flat_map(|label| module.block_instructions(label.slot()))
}

pub fn phi_slots(module: &Module, block: Id) -> Vec<Slot> {
    body(module, block).filter(|found| found.op() == Op::Phi).map(Instruction::slot).collect()
}

fn rename(
    module: &mut Module,
    slot: Slot,
    words: impl Iterator<Item = usize>,
    choose: impl Fn(Id) -> Option<Id>,
) {
    for word in words {
        if let Some(label) = choose(module.get(slot).id(word)) {
            module.set_id(slot, word, label);
        }
    }
}
