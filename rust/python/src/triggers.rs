//! Tells at little cost that a pass has nothing to work on.

use pyo3::prelude::*;
use spirv::Decoration;
use spvkit_core::grammar::{EnumKind, Op};
use spvkit_core::ir::{self, Instruction};
use spvkit_core::text::{enumerant_named, opcode_named};

use crate::errors::Failure;
use crate::module::Module;

enum Sign {
    Opcode(Op),
    Capability(u32),
    Decoration(u32),
    /// An operand of an instruction before the first function.
    Global(EnumKind, u32),
}

/// Opcodes, and enumerants spelled like `BuiltIn.Position`.
#[pyclass(frozen, module = "spvkit._native")]
pub struct Trigger(Vec<Sign>);

#[pymethods]
impl Trigger {
    #[new]
    fn new(names: Vec<String>) -> PyResult<Trigger> {
        let signs: Result<_, _> = names.iter().map(|name| Sign::named(name)).collect();
        Ok(Trigger(signs.map_err(Failure::usage)?))
    }

    /// False only if the module has none of them.
    fn fires(&self, py: Python<'_>, module: &Module) -> PyResult<bool> {
        module.query(py, |state| Ok(self.0.iter().any(|sign| sign.may_be_in(&state.module))))
    }
}

impl Sign {
    fn named(name: &str) -> Result<Sign, String> {
        let Some((kind, name)) = name.split_once('.') else {
            return opcode_named(name).map(Sign::Opcode);
        };
        let global = |kind| enumerant_named(kind, name).map(|value| Sign::Global(kind, value));
        match kind {
            "Capability" => enumerant_named(EnumKind::Capability, name).map(Sign::Capability),
            "Decoration" => enumerant_named(EnumKind::Decoration, name).map(Sign::Decoration),
            "BuiltIn" => global(EnumKind::BuiltIn),
            "ExecutionMode" => global(EnumKind::ExecutionMode),
            "ExecutionModel" => global(EnumKind::ExecutionModel),
            "StorageClass" => global(EnumKind::StorageClass),
            _ => Err(format!("a trigger cannot look for a {kind}")),
        }
    }

    fn may_be_in(&self, module: &ir::Module) -> bool {
        match *self {
            Sign::Opcode(op) => module.summary().has_opcode(op),
            Sign::Capability(value) => module.summary().has_capability_value(value),
            Sign::Decoration(value) => module.summary().has_decoration_value(value),
            Sign::Global(kind, value) => {
                module.globals().any(|global| stated(global, kind) == Some(value))
            }
        }
    }
}

fn stated(global: Instruction<'_>, kind: EnumKind) -> Option<u32> {
    const BUILT_IN: u32 = Decoration::BuiltIn as u32;
    let word = match (kind, global.op()) {
        (EnumKind::BuiltIn, Op::Decorate) if global.word(2) == BUILT_IN => 3,
        (EnumKind::BuiltIn, Op::MemberDecorate) if global.word(3) == BUILT_IN => 4,
        (EnumKind::ExecutionMode, Op::ExecutionMode | Op::ExecutionModeId) => 2,
        (EnumKind::ExecutionModel, Op::EntryPoint) => 1,
        (EnumKind::StorageClass, op) if op.is_variable() => 3,
        _ => return None,
    };
    Some(global.word(word))
}
