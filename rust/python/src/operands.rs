//! An instruction's operands, as Python's numbers and strings.

use std::fmt;
use std::sync::{LazyLock, Mutex};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyString, PyTuple, PyType};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use spvkit_core::grammar::{EnumKind, Kind, Op};
use spvkit_core::ir::{self, Instruction, NumberType};

use crate::edit_lock::lock;

/// Making an `Id` costs more than reading one, and most modules have no more than these.
const SHARED_IDS: usize = 2048;

pub enum Operand {
    Id(u32),
    Integer(i128),
    Float(f64),
    Name(&'static str),
    Text(String),
}

pub type Operands = SmallVec<[Operand; 6]>;

impl Operand {
    pub fn object<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match *self {
            Operand::Id(number) => id(py, number),
            Operand::Float(float) => float.into_bound_py_any(py),
            Operand::Name(name) => Ok(interned(py, name).into_any()),
            Operand::Text(ref text) => text.into_bound_py_any(py),
            // The stable ABI converts 128 bits by shifts and adds of Python's numbers.
            Operand::Integer(wide) => match i64::try_from(wide) {
                Ok(narrow) => narrow.into_bound_py_any(py),
                Err(_) => wide.into_bound_py_any(py),
            },
        }
    }
}

impl fmt::Display for Operand {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Operand::Id(number) => write!(formatter, "%{number}"),
            Operand::Integer(integer) => integer.fmt(formatter),
            Operand::Float(float) => float.fmt(formatter),
            Operand::Name(name) => name.fmt(formatter),
            Operand::Text(text) => text.fmt(formatter),
        }
    }
}

/// Those after the type and the result.
pub fn of(instruction: Instruction<'_>) -> Operands {
    let mut operands = Operands::new();
    instruction.each_operand(|operand| match operand.kind {
        Kind::Result | Kind::ResultType => {}
        Kind::Unknown => operands.extend(operand.words.iter().map(|&word| plain(word))),
        _ => operands.push(decode(instruction, operand)),
    });
    operands
}

pub fn tuple<'py>(py: Python<'py>, operands: &[Operand]) -> PyResult<Bound<'py, PyTuple>> {
    let objects = operands.iter().map(|operand| operand.object(py));
    PyTuple::new(py, objects.collect::<PyResult<SmallVec<[_; 6]>>>()?)
}

pub fn id(py: Python<'_>, number: u32) -> PyResult<Bound<'_, PyAny>> {
    static SHARED: [PyOnceLock<Py<PyAny>>; SHARED_IDS] = [const { PyOnceLock::new() }; SHARED_IDS];
    let make = || id_class(py)?.call1((number,));
    let Some(shared) = SHARED.get(number as usize) else { return make() };
    if let Some(found) = shared.get(py) {
        return Ok(found.bind(py).clone());
    }
    // Another thread, or a signal handler, may have been first. Either object will do.
    make().inspect(|made| drop(shared.set(py, made.clone().unbind())))
}

pub fn id_class(py: Python<'_>) -> PyResult<&Bound<'_, PyType>> {
    static CLASS: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    CLASS.import(py, "spvkit.ir", "Id")
}

/// The one string for a name from the grammar, which Python hashes and compares at once.
pub fn interned<'py>(py: Python<'py>, name: &'static str) -> Bound<'py, PyString> {
    type ByAddress = FxHashMap<(usize, usize), Py<PyString>>;
    static STRINGS: LazyLock<Mutex<ByAddress>> = LazyLock::new(Mutex::default);
    let mut strings = lock(&STRINGS);
    let entry = strings.entry((name.as_ptr().addr(), name.len()));
    entry.or_insert_with(|| PyString::intern(py, name).unbind()).bind(py).clone()
}

pub fn opcode_name(op: Op) -> &'static str {
    op.info().map_or("OpUnknown", |info| info.name)
}

pub fn decode(instruction: Instruction<'_>, operand: ir::Operand<'_>) -> Operand {
    let word = operand.words[0];
    let named = |name: Option<&'static str>| name.map_or(plain(word), Operand::Name);
    match operand.kind {
        Kind::Id => Operand::Id(word),
        Kind::Float => Operand::Float(f32::from_bits(word).into()),
        Kind::String => Operand::Text(instruction.string(operand.index)),
        Kind::TypedNumber => typed_number(instruction.literal_type(), operand.words),
        Kind::ExtendedOpcode => named(instruction.extended_name()),
        Kind::SpecOpcode => named(Op::of(word).info().map(|info| info.name)),
        Kind::Enum(kind) if kind.info().is_mask && word.count_ones() > 1 => {
            mask_names(kind, word).map_or(plain(word), Operand::Text)
        }
        Kind::Enum(kind) => named(kind.enumerant(word).map(|found| found.name)),
        _ => plain(word),
    }
}

fn plain(value: impl Into<i128>) -> Operand {
    Operand::Integer(value.into())
}

fn typed_number(number: Option<NumberType>, words: &[u32]) -> Operand {
    let bits = words.iter().take(4).rev().fold(0, |bits, &word| bits << 32 | i128::from(word));
    match number {
        Some(NumberType::Integer { width: width @ 1..=128, signed: true }) => {
            plain(bits << (128 - width) >> (128 - width))
        }
        Some(float @ NumberType::Float { encoding: None, .. }) => {
            float.float_of_bits(bits as u64).map_or(plain(bits), Operand::Float)
        }
        _ => plain(bits),
    }
}

fn mask_names(kind: EnumKind, value: u32) -> Option<String> {
    let bits = (0..u32::BITS).map(|bit| 1 << bit).filter(|bit| value & bit != 0);
    let names: Option<Vec<_>> = bits.map(|bit| Some(kind.enumerant(bit)?.name)).collect();
    Some(names?.join("|"))
}
