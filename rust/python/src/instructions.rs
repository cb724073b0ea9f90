//! Finds instructions, and spells them.

use pyo3::prelude::*;
use pyo3::types::{PyString, PyTuple};
use smallvec::SmallVec;
use spvkit_core::Diagnostic;
use spvkit_core::grammar::{EnumKind, Op};
use spvkit_core::ir::{Field, Id, Instruction};
use spvkit_core::text::{enumerant_named, opcode_named};

use crate::errors::{Described, Failure};
use crate::module::Module;
use crate::state::number;

/// The instructions of a function or block, or of the module, that have one of the opcodes. No
/// opcodes means any.
#[pyfunction]
pub fn instructions(
    py: Python<'_>,
    module: &Module,
    within: Option<u32>,
    opcodes: &Bound<'_, PyTuple>,
) -> PyResult<Vec<u32>> {
    let mut wanted = look_up(opcodes, opcode_named)?;
    module.query(py, |state| {
        let (module, scope) = (&state.module, within.map(|slot| state.get(slot)).transpose()?);
        let wants_all = wanted.is_empty();
        wanted.retain(|op| module.summary().has_opcode(*op));
        let pick = |found: Instruction<'_>| {
            (wants_all || wanted.contains(&found.op())).then(|| number(found.slot()))
        };
        Ok(match scope {
            _ if wanted.is_empty() && !wants_all => Vec::new(),
            None => module.instructions().filter_map(pick).collect(),
            Some(label) if label.op() == Op::Label => {
                module.block_instructions(label.slot()).filter_map(pick).collect()
            }
            Some(function) => {
                module.function_instructions(function.slot()).filter_map(pick).collect()
            }
        })
    })
}

#[pyfunction]
pub fn entry_points(py: Python<'_>, module: &Module) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        Ok(state.module.entry_points().map(|found| number(found.slot())).collect())
    })
}

#[pyfunction]
pub fn types(py: Python<'_>, module: &Module) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        Ok(state
            .module
            .globals()
            .filter(|found| found.op().is_type())
            .map(|found| number(found.slot()))
            .collect())
    })
}

/// The global variables of these storage classes. No classes means any.
#[pyfunction]
pub fn variables(
    py: Python<'_>,
    module: &Module,
    classes: &Bound<'_, PyTuple>,
) -> PyResult<Vec<u32>> {
    let wanted = look_up(classes, |name| enumerant_named(EnumKind::StorageClass, name))?;
    module.query(py, |state| {
        let all = state.module.globals().filter(|found| found.op().is_variable());
        let matching = all
            .filter(|found| wanted.is_empty() || wanted.contains(&found.word(Field::StorageClass)));
        Ok(matching.map(|found| number(found.slot())).collect())
    })
}

#[pyfunction]
pub fn entry_point_variables(py: Python<'_>, module: &Module, entry: u32) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let calls = state.analyses.calls(&state.module);
        let functions = calls.reached_from(state.get(entry)?.id(Field::EntryPoint)).into_iter();
        let module = &state.module;
        let used = functions.flat_map(|node| module.global_variables_in(module.functions()[node]));
        let unique: std::collections::BTreeSet<_> = used.collect();
        Ok(unique.into_iter().map(number).collect())
    })
}

#[pyfunction]
pub fn definition(py: Python<'_>, module: &Module, id: u32) -> PyResult<Option<u32>> {
    module.query(py, |state| Ok(state.module.definition(Id(id)).map(|found| number(found.slot()))))
}

/// The annotations of a result, or of one member of it, that have this opcode.
#[pyfunction]
pub fn annotations(
    py: Python<'_>,
    module: &Module,
    slot: u32,
    opcode: &str,
    member: Option<u32>,
) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let op = opcode_named(opcode).map_err(Failure::usage)?;
        let id = state.get(slot)?.result().unwrap_or(Id(0));
        let (module, annotations) = state.annotations();
        let pick = |found: Instruction<'_>| (found.op() == op).then(|| number(found.slot()));
        Ok(match member {
            Some(at) => annotations.of_members(module, id, at..=at).filter_map(pick).collect(),
            None => annotations.of(module, id).filter_map(pick).collect(),
        })
    })
}

/// What gives a result, or one member of it, a decoration of some kind, or with none of any.
#[pyfunction]
pub fn decorations(
    py: Python<'_>,
    module: &Module,
    slot: u32,
    member: Option<u32>,
    kind: Option<&str>,
) -> PyResult<Vec<u32>> {
    let named = kind.map(|name| enumerant_named(EnumKind::Decoration, name));
    let wanted = named.transpose().map_err(Failure::usage)?;
    module.query(py, |state| {
        let id = state.get(slot)?.result().unwrap_or(Id(0));
        let (module, annotations) = state.annotations();
        let pick = |found: Instruction<'_>| {
            let kind = found.word(if found.op().is_member_decoration() { 3 } else { 2 });
            wanted.is_none_or(|wanted| wanted == kind).then(|| number(found.slot()))
        };
        let Some(member) = member else {
            return Ok(annotations.decorations(module, id).filter_map(pick).collect());
        };
        let all = annotations.decorations_of_members(module, id, member..=member).into_iter();
        Ok(all.filter_map(|(_, found)| pick(found)).collect())
    })
}

/// What has a decoration, on itself or on a member.
#[pyfunction]
pub fn decorated(py: Python<'_>, module: &Module, decoration: &str) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let value = enumerant_named(EnumKind::Decoration, decoration).map_err(Failure::usage)?;
        if !state.module.summary().has_decoration_value(value) {
            return Ok(Vec::new());
        }
        let (module, annotations) = state.annotations();
        Ok(annotations.holders(module, value).into_iter().map(number).collect())
    })
}

#[pyfunction]
pub fn has_capability(py: Python<'_>, module: &Module, capability: &str) -> PyResult<bool> {
    module.query(py, |state| {
        let value = enumerant_named(EnumKind::Capability, capability).map_err(Failure::usage)?;
        Ok(state.module.summary().has_capability_value(value))
    })
}

#[pyfunction]
pub fn text(py: Python<'_>, module: &Module, slot: u32) -> PyResult<String> {
    module.query(py, |state| Ok(state.names().instruction(state.get(slot)?)))
}

/// A diagnostic about an instruction. Ids in the message, such as `%7`, get their names.
#[pyfunction]
pub fn describe(
    py: Python<'_>,
    module: &Module,
    slot: u32,
    message: String,
) -> PyResult<Described> {
    module.query(py, |state| {
        let subject = state.get(slot)?.slot();
        Ok(state.describe(&Diagnostic::new("", subject, message)))
    })
}

/// What each of some names stands for in the grammar.
pub fn look_up<T>(
    names: &Bound<'_, PyTuple>,
    find: impl Fn(&str) -> Result<T, String>,
) -> PyResult<SmallVec<[T; 8]>> {
    let one = |name: Borrowed<'_, '_, PyAny>| {
        Ok(find(name.cast::<PyString>()?.to_str()?).map_err(Failure::usage)?)
    };
    names.iter_borrowed().map(one).collect()
}
