//! A module's instructions by opcode, so that many triggers share one walk.

use std::iter::successors;

use spvkit_core::grammar::{OPCODE_COUNT, Op};
use spvkit_core::ir::{Instruction, Module, Slot};

pub struct ByOpcode {
    /// By the opcode's index in the grammar.
    last: Vec<Option<Slot>>,
    /// By slot, the one before it with the same opcode.
    earlier: Vec<Option<Slot>>,
}

impl ByOpcode {
    pub fn new(module: &Module) -> ByOpcode {
        let (mut last, mut earlier) =
            (vec![None; OPCODE_COUNT + 1], vec![None; module.slot_count()]);
        for found in module.instructions() {
            let same: &mut Option<Slot> = &mut last[usize::from(found.op().shape().index)];
            earlier[found.slot().index()] = same.replace(found.slot());
        }
        ByOpcode { last, earlier }
    }

    /// From the last to the first.
    pub fn of<'m>(&self, module: &'m Module, op: Op) -> impl Iterator<Item = Instruction<'m>> {
        let last = self.last[usize::from(op.shape().index)];
        successors(last, |slot| self.earlier[slot.index()]).map(|slot| module.get(slot))
    }
}
