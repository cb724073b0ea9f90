//! Finds the next pass that may have work, from what each declares in `wakes_on`.

use std::sync::Arc;

use pyo3::prelude::*;
use spirv::Decoration;
use spvkit_core::grammar::{EnumKind, Op};
use spvkit_core::ir::{self, Field, Instruction};
use spvkit_core::text::{enumerant_named, opcode_named};

use crate::errors::Failure;
use crate::forms::glsl_number;
use crate::module::Module;

enum Trigger {
    Opcode(Op),
    Capability(u32),
    Decoration(u32),
    /// A built-in, an execution mode or model, or the storage class of a global variable.
    Declared(EnumKind, u32),
    /// The code of a fault that `check` finds for Vulkan.
    Fault(String),
}

impl Trigger {
    fn named(spelling: &str) -> Result<Trigger, String> {
        let Some((kind, name)) = spelling.split_once('.') else {
            let extended = glsl_number(spelling).map(|_| Op::ExtInst);
            return extended.map_or_else(|| opcode_named(spelling), Ok).map(Trigger::Opcode);
        };
        let declared =
            |kind| enumerant_named(kind, name).map(|value| Trigger::Declared(kind, value));
        match kind {
            "Capability" => enumerant_named(EnumKind::Capability, name).map(Trigger::Capability),
            "Decoration" => enumerant_named(EnumKind::Decoration, name).map(Trigger::Decoration),
            "BuiltIn" => declared(EnumKind::BuiltIn),
            "ExecutionMode" => declared(EnumKind::ExecutionMode),
            "ExecutionModel" => declared(EnumKind::ExecutionModel),
            "StorageClass" => declared(EnumKind::StorageClass),
            "Fault" => Ok(Trigger::Fault(name.to_owned())),
            _ => Err(format!("a pass cannot wake on {spelling}")),
        }
    }
}

/// The triggers of a list of passes. A pass with `None` is always due.
#[pyclass(frozen, module = "spvkit._native")]
pub struct Schedule(Vec<Option<Vec<Trigger>>>);

#[pymethods]
impl Schedule {
    #[new]
    fn new(passes: Vec<Option<Vec<String>>>) -> PyResult<Schedule> {
        let read = |names: Vec<String>| names.iter().map(|name| Trigger::named(name)).collect();
        let triggers: Result<_, String> =
            passes.into_iter().map(|names| names.map(read).transpose()).collect();
        Ok(Schedule(triggers.map_err(Failure::usage)?))
    }

    /// The first pass from `start` on that is due, or else the count of passes, and the module's
    /// revision.
    fn next_due(&self, py: Python<'_>, module: &Module, start: usize) -> PyResult<(usize, u64)> {
        module.bulk(py, |state| {
            let module = Arc::clone(&state.module);
            let (mut declared, mut faults) = (None, None);
            let mut fires = |trigger: &Trigger| match *trigger {
                Trigger::Opcode(op) => module.summary().has_opcode(op),
                Trigger::Capability(value) => module.summary().has_capability_value(value),
                Trigger::Decoration(value) => module.summary().has_decoration_value(value),
                Trigger::Declared(kind, value) => {
                    declared.get_or_insert_with(|| declarations(&module)).contains(&(kind, value))
                }
                Trigger::Fault(ref code) => faults
                    .get_or_insert_with(|| [state.problems(), state.vulkan_problems()])
                    .iter()
                    .any(|found| found.iter().any(|fault| fault.code == code)),
            };
            let is_due = |&index: &usize| {
                self.0[index].as_ref().is_none_or(|triggers| triggers.iter().any(&mut fires))
            };
            let due = (start..self.0.len()).find(is_due).unwrap_or(self.0.len());
            Ok((due, module.revision()))
        })
    }
}

fn declarations(module: &ir::Module) -> Vec<(EnumKind, u32)> {
    let globals = module.instructions().take_while(|found| found.op() != Op::Function);
    globals.filter_map(declared_by).collect()
}

fn declared_by(found: Instruction<'_>) -> Option<(EnumKind, u32)> {
    Some(match found.op() {
        Op::Decorate | Op::MemberDecorate if found.sets(Decoration::BuiltIn) => {
            (EnumKind::BuiltIn, found.decoration_value()?)
        }
        Op::EntryPoint => (EnumKind::ExecutionModel, found.word(Field::ExecutionModel)),
        Op::ExecutionMode | Op::ExecutionModeId => {
            (EnumKind::ExecutionMode, found.word(Field::Mode))
        }
        op if op.is_variable() => (EnumKind::StorageClass, found.word(Field::StorageClass)),
        _ => return None,
    })
}
