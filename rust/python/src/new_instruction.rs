//! An instruction to be made, from the arguments that Python gives.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyString, PyTuple};
use smallvec::SmallVec;
use spvkit_core::grammar::Op;
use spvkit_core::ir::Id;
use spvkit_core::text::{self, Value};

use crate::errors::Failure;
use crate::operands::id_class;
use crate::state::State;
use crate::views::{View, slot_in, type_class};

enum Argument {
    /// A view, which stands for its id.
    Slot(u32),
    Value(Value),
}

pub struct NewInstruction {
    op: Op,
    type_slot: Option<u32>,
    arguments: SmallVec<[Argument; 6]>,
}

impl NewInstruction {
    pub fn new(
        module: &Bound<'_, PyAny>,
        opcode: &str,
        operands: &Bound<'_, PyTuple>,
        result_type: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<NewInstruction> {
        let class = Some(type_class(module.py())?);
        let arguments = operands.iter_borrowed().map(|operand| argument(module, &operand));
        Ok(NewInstruction {
            type_slot: result_type.map(|view| slot_in(module, view, class)).transpose()?,
            arguments: arguments.collect::<PyResult<_>>()?,
            op: text::opcode_named(opcode).map_err(Failure::usage)?,
        })
    }

    /// Its opcode and its operand words, which have the type but not the result.
    pub fn encode(self, state: &mut State) -> Result<(Op, Vec<u32>), Failure> {
        let type_id = self.type_slot.map(|slot| state.id(slot)).transpose()?;
        let mut values = SmallVec::<[Value; 6]>::new();
        for argument in self.arguments {
            values.push(match argument {
                Argument::Slot(slot) => Value::Id(state.id(slot)?),
                Argument::Value(value) => value,
            });
        }
        let words = text::encode_values(&state.module, self.op, type_id, &values);
        Ok((self.op, words.map_err(Failure::usage)?))
    }
}

fn argument(module: &Bound<'_, PyAny>, operand: &Bound<'_, PyAny>) -> PyResult<Argument> {
    if operand.is_instance_of::<View>() {
        return slot_in(module, operand, None).map(Argument::Slot);
    }
    if let Some(value) = value(operand)? {
        return Ok(Argument::Value(value));
    }
    let given = operand.repr()?;
    let message = format!("an operand is a view, an Id, a number or a string, not {given}");
    Err(PyTypeError::new_err(message))
}

/// A conversion that fails makes an exception, so the usual classes are told apart first.
fn value(operand: &Bound<'_, PyAny>) -> PyResult<Option<Value>> {
    Ok(if operand.is_exact_instance(id_class(operand.py())?) {
        operand.extract().ok().map(|number| Value::Id(Id(number)))
    } else if let Ok(text) = operand.cast::<PyString>() {
        text.to_str().ok().map(|text| Value::Text(text.to_owned()))
    } else if let Ok(float) = operand.cast::<PyFloat>() {
        Some(Value::Float(float.value()))
    } else {
        let integer = operand.extract::<i64>().map(i128::from).or_else(|_| operand.extract());
        integer.map(Value::Integer).or_else(|_| operand.extract().map(Value::Float)).ok()
    })
}
