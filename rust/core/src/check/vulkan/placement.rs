//! Where each instruction may stand, and those that a module cannot do without.

use spirv::Capability;

use super::Vulkan;
use crate::Diagnostic;
use crate::check::typing::is_any_constant;
use crate::grammar::{Op, Section};
use crate::ir::Instruction;

const CODE: &str = "misplaced";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Globals(Section),
    Parameters,
    /// The start of a function's first block.
    Variables,
    Body,
    BetweenFunctions,
}

pub struct Placement {
    place: Place,
    memory_models: usize,
    has_entry_point: bool,
}

impl Default for Placement {
    fn default() -> Self {
        Placement {
            place: Place::Globals(Section::Capabilities),
            memory_models: 0,
            has_entry_point: false,
        }
    }
}

impl Vulkan<'_> {
    #[inline]
    pub(super) fn check_placement(&mut self, found: Instruction<'_>, state: &mut Placement) {
        let op = found.op();
        let why = match (state.place, op) {
            (_, Op::Function) => return state.place = Place::Parameters,
            (Place::Parameters, Op::Label) => return state.place = Place::Variables,
            (Place::Parameters, Op::FunctionEnd) => {
                state.place = Place::BetweenFunctions;
                if self.has(Capability::Linkage) {
                    return;
                }
                let function = found.function().map_or(found, |slot| self.module.get(slot));
                return self.report(
                    "linkage",
                    function,
                    "this function has no body, and Vulkan links nothing",
                );
            }
            (_, Op::FunctionEnd) => return state.place = Place::BetweenFunctions,
            (Place::Globals(reached), _) => {
                state.memory_models += usize::from(op == Op::MemoryModel);
                state.has_entry_point |= op == Op::EntryPoint;
                state.place = Place::Globals(reached.max(op.section()));
                match op.section() {
                    section if section < reached => "is out of the order of a module's sections",
                    Section::Declarations if !may_be_global(found) => "must be in a function",
                    _ => return,
                }
            }
            _ if is_only_global(op) => "must come before the first function",
            (Place::Body, _) if op.is_variable() => "must be at the start of its function",
            (Place::Body, Op::FunctionParameter) => "must come before its function's blocks",
            (Place::Body | Place::Parameters, _) => return,
            _ if op.is_line() || found.is_debug_info() => return,
            (Place::Variables, _) if op.is_variable() => return,
            (Place::Variables, _) => return state.place = Place::Body,
            (Place::BetweenFunctions, _) => "cannot stand between functions",
        };
        self.report(CODE, found, format!("this {op} {why}"));
    }

    pub(super) fn check_presence(&mut self, state: &Placement) {
        if state.memory_models != 1 {
            let message = "a module needs exactly one OpMemoryModel";
            self.problems.push(Diagnostic::of_module("memory-model", message));
        }
        if !state.has_entry_point && !self.has(Capability::Linkage) {
            let message = "the module has no entry point, and Vulkan links nothing";
            self.problems.push(Diagnostic::of_module("entry-point", message));
        }
    }
}

#[inline]
fn is_only_global(op: Op) -> bool {
    op.section() != Section::Declarations
        || (op > Op::PtrDiff && is_any_constant(op))
        || (Op::TypeVoid..=Op::SpecConstantOp).contains(&op)
        || op.is_type()
}

fn may_be_global(found: Instruction<'_>) -> bool {
    let op = found.op();
    // What extensions add is let through.
    let is_core = op <= Op::PtrDiff;
    !is_core
        || is_only_global(op)
        || op.is_line()
        || matches!(op, Op::Variable | Op::Undef)
        || found.is_debug_info()
}
