//! Finds valid SPIR-V that naga misreads or rejects, where that takes a walk over the module.
//! Passes do the repairs.

mod constants;
mod flow;
mod scopes;

use spvkit_core::ir::{Instruction, Slot};

pub use constants::{folded_operands, non_finite_constants};
pub use flow::misread_branches;
pub use scopes::distant_operands;

/// An instruction, and a position among its operands after the type and the result.
pub type Site = (Slot, usize);

fn site(user: Instruction<'_>, word: usize) -> Site {
    (user.slot(), word - first_operand_word(user))
}

fn first_operand_word(instruction: Instruction<'_>) -> usize {
    usize::from(instruction.op().shape().result_word) + 1
}

/// Visits each word after the result that is an id, with its definition.
fn each_operand<'m>(user: Instruction<'m>, mut visit: impl FnMut(usize, Instruction<'m>)) {
    user.each_use_word(|word| {
        let definition = user.operand_definition(word);
        if let Some(definition) = definition.filter(|_| word >= first_operand_word(user)) {
            visit(word, definition);
        }
    });
}
