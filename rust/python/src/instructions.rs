//! Queries on single instructions and ids.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use spvkit_core::Diagnostic;
use spvkit_core::grammar::{EnumKind, Kind, Op};
use spvkit_core::ir::{Id, Instruction, NumberType, Operand};
use spvkit_core::rewrite::is_mention;
use spvkit_core::text::{enumerant_named, opcode_named};

use crate::errors::{Described, Failure};
use crate::module::Module;
use crate::state::number;

#[derive(IntoPyObject)]
pub struct InstructionFacts {
    opcode: &'static str,
    words: Vec<u32>,
    result: Option<u32>,
    result_type: Option<u32>,
    block: Option<u32>,
    function: Option<u32>,
}

#[pyfunction]
pub fn instruction(py: Python<'_>, module: &Module, slot: u32) -> PyResult<InstructionFacts> {
    module.query(py, |state| {
        let found = state.get(slot)?;
        Ok(InstructionFacts {
            opcode: opcode_name(found.op()),
            words: found.words().to_vec(),
            result: found.result().map(|id| id.0),
            result_type: found.result_type().map(|id| id.0),
            block: found.block().map(number),
            function: found.function().map(number),
        })
    })
}

/// The instructions of a function or block, or of the module, that have one of the opcodes. No
/// opcodes means any.
#[pyfunction]
pub fn instructions(
    py: Python<'_>,
    module: &Module,
    within: Option<u32>,
    opcodes: Vec<String>,
) -> PyResult<Vec<u32>> {
    let wanted = opcodes_named(&opcodes)?;
    module.query(py, |state| {
        let module = &state.module;
        let candidates: Box<dyn Iterator<Item = Instruction<'_>>> =
            match within.map(|slot| state.get(slot)).transpose()? {
                _ if !wanted.is_empty()
                    && !wanted.iter().any(|&op| module.summary().has_opcode(op)) =>
                {
                    return Ok(Vec::new());
                }
                None => Box::new(module.instructions()),
                Some(label) if label.op() == Op::Label => {
                    Box::new(module.block_instructions(label.slot()))
                }
                Some(function) => Box::new(module.function_instructions(function.slot())),
            };
        let matching = candidates.filter(|found| wanted.is_empty() || wanted.contains(&found.op()));
        Ok(matching.map(|found| number(found.slot())).collect())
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
pub fn variables(py: Python<'_>, module: &Module, classes: Vec<String>) -> PyResult<Vec<u32>> {
    let values = classes.iter().map(|name| enumerant_named(EnumKind::StorageClass, name));
    let wanted = values.collect::<Result<Vec<_>, _>>().map_err(Failure::usage)?;
    module.query(py, |state| {
        let all = state.module.globals().filter(|found| found.op().is_variable());
        let matching = all.filter(|found| wanted.is_empty() || wanted.contains(&found.word(3)));
        Ok(matching.map(|found| number(found.slot())).collect())
    })
}

#[pyfunction]
pub fn entry_point_variables(py: Python<'_>, module: &Module, entry: u32) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let calls = state.analyses.calls(&state.module);
        let functions = calls.reached_from(state.get(entry)?.id(2)).into_iter();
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

#[pyfunction]
pub fn opcode(py: Python<'_>, module: &Module, slot: u32) -> PyResult<&'static str> {
    module.query(py, |state| Ok(opcode_name(state.get(slot)?.op())))
}

/// The instructions that use a result, each once.
#[pyfunction]
pub fn uses(py: Python<'_>, module: &Module, slot: u32, mentions: bool) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let Some(id) = state.get(slot)?.result() else { return Ok(Vec::new()) };
        let uses = state.indexes.uses.of(&state.module, id).into_iter();
        let wanted = uses.filter(|&at| mentions || !is_mention(&state.module, at));
        let mut users: Vec<u32> = wanted.map(|at| number(at.user)).collect();
        users.dedup();
        Ok(users)
    })
}

/// The annotations of a result that have this opcode.
#[pyfunction]
pub fn annotations(py: Python<'_>, module: &Module, slot: u32, opcode: &str) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let op = opcode_named(opcode).map_err(Failure::usage)?;
        let id = state.get(slot)?.result().unwrap_or(Id(0));
        let (module, annotations) = state.annotations();
        let wanted = annotations.of(module, id).filter(|found| found.op() == op);
        Ok(wanted.map(|found| number(found.slot())).collect())
    })
}

/// What decorates a result, or one member of it.
#[pyfunction]
pub fn decorations(
    py: Python<'_>,
    module: &Module,
    slot: u32,
    member: Option<u32>,
) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let id = state.get(slot)?.result().unwrap_or(Id(0));
        let (module, annotations) = state.annotations();
        if member.is_none() {
            return Ok(annotations
                .decorations(module, id)
                .map(|found| number(found.slot()))
                .collect());
        }
        let all = annotations.member_decorations(module, id).into_iter();
        let wanted = all.filter(|&(index, _)| Some(index) == member);
        Ok(wanted.map(|(_, found)| number(found.slot())).collect())
    })
}

/// What decorates a struct's members, each with its member.
#[pyfunction]
pub fn member_decorations(py: Python<'_>, module: &Module, slot: u32) -> PyResult<Vec<(u32, u32)>> {
    module.query(py, |state| {
        let id = state.get(slot)?.id(1);
        let (module, annotations) = state.annotations();
        let all = annotations.member_decorations(module, id).into_iter();
        Ok(all.map(|(member, found)| (member, number(found.slot()))).collect())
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

enum Value {
    Id(u32),
    Integer(i128),
    /// Its width, and its bits.
    Float(u8, i128),
    Text(String),
}

/// The operands after the type and result. `id` makes an id from its number, and `float` a float
/// from its width and bits.
#[pyfunction]
pub fn operands<'py>(
    py: Python<'py>,
    module: &Module,
    slot: u32,
    id: &Bound<'py, PyAny>,
    float: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyTuple>> {
    let values = module.query(py, |state| {
        let (found, mut values) = (state.get(slot)?, Vec::new());
        found.each_operand(|operand| match operand.kind {
            Kind::Result | Kind::ResultType => {}
            Kind::Unknown => values.extend(operand.words.iter().map(|&word| plain(word))),
            _ => values.push(decode(found, operand)),
        });
        Ok(values)
    })?;
    let objects = values.into_iter().map(|value| match value {
        Value::Id(number) => id.call1((number,)),
        Value::Float(width, bits) => float.call1((width, bits)),
        Value::Text(text) => text.into_bound_py_any(py),
        // The stable ABI converts 128 bits by shifts and adds of Python's numbers.
        Value::Integer(wide) => match i64::try_from(wide) {
            Ok(narrow) => narrow.into_bound_py_any(py),
            Err(_) => wide.into_bound_py_any(py),
        },
    });
    PyTuple::new(py, objects.collect::<PyResult<Vec<_>>>()?)
}

fn decode(instruction: Instruction<'_>, operand: Operand<'_>) -> Value {
    let word = operand.words[0];
    let named = |name: Option<&str>| name.map_or(plain(word), |name| Value::Text(name.to_owned()));
    match operand.kind {
        Kind::Id => Value::Id(word),
        Kind::Float => Value::Float(32, word.into()),
        Kind::String => Value::Text(instruction.string(operand.index)),
        Kind::TypedNumber => typed_number(instruction.literal_type(), operand.words),
        Kind::ExtendedOpcode => named(instruction.extended_name()),
        Kind::SpecOpcode => named(Op::of(word).info().map(|info| info.name)),
        Kind::Enum(kind) => enumerant_name(kind, word).map_or(plain(word), Value::Text),
        _ => plain(word),
    }
}

fn plain(value: impl Into<i128>) -> Value {
    Value::Integer(value.into())
}

fn typed_number(number: Option<NumberType>, words: &[u32]) -> Value {
    let bits = words.iter().take(4).rev().fold(0, |bits, &word| bits << 32 | i128::from(word));
    match number {
        Some(NumberType::Integer { width: width @ 1..=128, signed: true }) => {
            plain(bits << (128 - width) >> (128 - width))
        }
        Some(NumberType::Float { width: 16, encoding: None }) => Value::Float(16, bits & 0xFFFF),
        Some(NumberType::Float { width: 32, encoding: None }) => Value::Float(32, bits),
        Some(NumberType::Float { width: 64, encoding: None }) => Value::Float(64, bits),
        _ => plain(bits),
    }
}

fn enumerant_name(kind: EnumKind, value: u32) -> Option<String> {
    if !kind.info().is_mask || value == 0 {
        return kind.enumerant(value).map(|found| found.name.to_owned());
    }
    let bits = (0..u32::BITS).map(|bit| 1 << bit).filter(|bit| value & bit != 0);
    let names: Option<Vec<_>> = bits.map(|bit| Some(kind.enumerant(bit)?.name)).collect();
    Some(names?.join("|"))
}

fn opcode_name(op: Op) -> &'static str {
    op.info().map_or("OpUnknown", |info| info.name)
}

pub fn opcodes_named(opcodes: &[String]) -> Result<Vec<Op>, Failure> {
    opcodes.iter().map(|name| opcode_named(name).map_err(Failure::usage)).collect()
}
