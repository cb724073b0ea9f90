//! The execution modes that a module asks for.

use std::ops::RangeInclusive;

use spirv::ExecutionMode;

use crate::grammar::Op;
use crate::ir::{Field, Instruction, Module};

/// The `OpExecutionMode` instructions that ask for an interlock.
pub fn interlock_modes(module: &Module) -> impl Iterator<Item = Instruction<'_>> {
    let first = ExecutionMode::PixelInterlockOrderedEXT as u32;
    modes(module, first..=ExecutionMode::ShadingRateInterlockUnorderedEXT as u32)
}

/// Those that ask for maximal reconvergence.
pub fn reconvergence_modes(module: &Module) -> impl Iterator<Item = Instruction<'_>> {
    let mode = ExecutionMode::MaximallyReconvergesKHR as u32;
    modes(module, mode..=mode)
}

fn modes(module: &Module, wanted: RangeInclusive<u32>) -> impl Iterator<Item = Instruction<'_>> {
    let preamble = module.globals().take_while(|found| !found.op().is_annotation());
    preamble.filter(move |found| {
        found.op() == Op::ExecutionMode && wanted.contains(&found.word(Field::Mode))
    })
}
