//! naga carries a value out of its construct in a variable. That fails for pointers and handles,
//! and it forgets to do so for some operands of atomics and fetches.

use spvkit_core::grammar::Op;
use spvkit_core::ir::{Instruction, Module, Slot};

use super::{Site, each_operand, site};

/// The operands of those kinds that come from another block. The entry block is always in scope.
pub fn distant_operands(module: &Module) -> Vec<Site> {
    let mut sites = Vec::new();
    for &function in module.functions() {
        let mut labels = (None, None);
        for user in module.function_instructions(function) {
            if user.op() == Op::Label {
                labels = (labels.0.or(Some(user.slot())), Some(user.slot()));
            } else if labels.0 != labels.1 && user.op() != Op::Phi && !user.is_debug_info() {
                each_operand(user, |word, operand| {
                    if is_distant(operand, labels) && is_not_carried(user, word, operand) {
                        sites.push(site(user, word));
                    }
                });
            }
        }
    }
    sites
}

fn is_distant(operand: Instruction<'_>, (entry, current): (Option<Slot>, Option<Slot>)) -> bool {
    let home = operand.block();
    home.is_some() && home != entry && home != current
}

fn is_not_carried(user: Instruction<'_>, word: usize, operand: Instruction<'_>) -> bool {
    let Some(ty) = operand.ty() else { return false };
    let op = user.op();
    ty.is_logical_pointer()
        || ty.is_handle()
        || (Op::AtomicExchange..=Op::AtomicXor).contains(&op)
        || (matches!(op, Op::ImageFetch | Op::ImageRead) && word > 5)
}
