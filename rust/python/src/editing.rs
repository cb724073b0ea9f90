//! The single edits behind the mutable views.

use pyo3::prelude::*;
use spvkit_core::Diagnostic;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Id, Slot};
use spvkit_core::rewrite::{Editor, Side};
use spvkit_core::text::{self, Value};

use crate::errors::Failure;
use crate::module::Module;
use crate::state::{State, number};

#[derive(FromPyObject)]
pub enum Operand {
    /// A view's slot if the flag is set, and else an id.
    Reference((bool, u32)),
    Integer(i128),
    Text(String),
    Float(f64),
}

/// An instruction to be made: its opcode, the slot of its type, and its other operands.
#[derive(FromPyObject)]
pub struct Draft(String, Option<u32>, Vec<Operand>);

impl State {
    fn id(&mut self, slot: u32) -> Result<Id, Failure> {
        let found = self.get(slot)?;
        let misuse = Diagnostic::new(Diagnostic::MISUSE, found.slot(), "this has no result to use");
        found.result().ok_or_else(|| self.refusal(&misuse))
    }

    fn slots(&self, numbers: Vec<u32>) -> Result<Vec<Slot>, Failure> {
        numbers.into_iter().map(|slot| Ok(self.get(slot)?.slot())).collect()
    }

    fn encode(
        &mut self,
        Draft(opcode, type_slot, operands): Draft,
    ) -> Result<(Op, Vec<u32>), Failure> {
        let op = text::opcode_named(&opcode).map_err(Failure::usage)?;
        let type_id = type_slot.map(|slot| self.id(slot)).transpose()?;
        let convert = |operand| match operand {
            Operand::Reference((true, slot)) => self.id(slot).map(Value::Id),
            Operand::Reference((false, id)) => Ok(Value::Id(Id(id))),
            Operand::Integer(integer) => Ok(Value::Integer(integer)),
            Operand::Text(text) => Ok(Value::Text(text)),
            Operand::Float(float) => Ok(Value::Float(float)),
        };
        let values = operands.into_iter().map(convert).collect::<Result<Vec<_>, _>>()?;
        Ok((op, text::encode_values(&self.module, op, type_id, &values).map_err(Failure::usage)?))
    }

    /// Applies an edit that makes one instruction.
    fn make(
        &mut self,
        work: impl FnOnce(&mut Editor<'_>) -> Result<Slot, Diagnostic>,
    ) -> Result<u32, Failure> {
        self.single_edit(work).map(number)
    }
}

/// Adds a global instruction; unless `is_new`, only if there is not one like it.
#[pyfunction]
pub fn add_global(py: Python<'_>, module: &Module, draft: Draft, is_new: bool) -> PyResult<u32> {
    module.edit(py, |state| {
        let (op, words) = state.encode(draft)?;
        let is_shared = !is_new || op.is_unique_type();
        match is_shared.then(|| state.indexes.globals.find(&state.module, op, &words)).flatten() {
            Some(found) => Ok(number(found)),
            None => state.make(|editor| editor.add_global(op, &words)),
        }
    })
}

/// The types or constants like this one, whatever their decorations.
#[pyfunction]
pub fn declarations(py: Python<'_>, module: &Module, draft: Draft) -> PyResult<Vec<u32>> {
    module.edit(py, |state| {
        let (op, words) = state.encode(draft)?;
        Ok(state.indexes.globals.all(&state.module, op, &words).into_iter().map(number).collect())
    })
}

#[pyfunction]
pub fn insert(
    py: Python<'_>,
    module: &Module,
    anchor: u32,
    is_after: bool,
    draft: Draft,
) -> PyResult<u32> {
    module.edit(py, |state| {
        let (anchor, (op, words)) = (state.get(anchor)?.slot(), state.encode(draft)?);
        let side = if is_after { Side::After } else { Side::Before };
        state.make(|editor| editor.insert(anchor, side, op, &words))
    })
}

#[pyfunction]
pub fn replace(py: Python<'_>, module: &Module, slot: u32, draft: Draft) -> PyResult<()> {
    module.edit(py, |state| {
        let (slot, (op, words)) = (state.get(slot)?.slot(), state.encode(draft)?);
        state.single_edit(|editor| editor.replace(slot, op, &words))
    })
}

#[pyfunction]
pub fn replace_uses(
    py: Python<'_>,
    module: &Module,
    old: u32,
    new: u32,
    users: Option<Vec<u32>>,
) -> PyResult<()> {
    module.edit(py, |state| {
        let (old, new) = (state.id(old)?, state.id(new)?);
        let users = users.map(|users| state.slots(users)).transpose()?;
        state.single_edit(|editor| editor.replace_uses(old, new, users.as_deref()))
    })
}

#[pyfunction]
pub fn erase(py: Python<'_>, module: &Module, slots: Vec<u32>) -> PyResult<()> {
    module.edit(py, |state| {
        let slots = state.slots(slots)?;
        state.single_edit(|editor| editor.erase_all(&slots))
    })
}

/// What is gone already is passed over.
#[pyfunction]
pub fn prune(py: Python<'_>, module: &Module, slots: Vec<u32>) -> PyResult<()> {
    module.edit(py, |state| {
        let slots: Vec<Slot> = slots.into_iter().filter_map(Slot::from_index).collect();
        state.single_edit(|editor| editor.prune(&slots))
    })
}

#[pyfunction]
pub fn copy_annotations(
    py: Python<'_>,
    module: &Module,
    source: u32,
    target: u32,
    value_only: bool,
) -> PyResult<()> {
    module.edit(py, |state| {
        let (from, to) = (state.id(source)?, state.id(target)?);
        state.single_edit(|Editor { module, annotations, .. }| {
            let copy = if value_only {
                annotations.forward(module, from, to)
            } else {
                annotations.copy(module, from, to)
            };
            Ok(copy?)
        })
    })
}

#[pyfunction]
pub fn add_function(
    py: Python<'_>,
    module: &Module,
    result: u32,
    parameters: Vec<u32>,
) -> PyResult<u32> {
    module.edit(py, |state| {
        let result = state.id(result)?;
        let ids =
            parameters.into_iter().map(|slot| state.id(slot)).collect::<Result<Vec<_>, _>>()?;
        state.make(|editor| editor.add_function(result, &ids))
    })
}

/// `after` is a block, or the function at whose end the new block goes.
#[pyfunction]
pub fn add_block(py: Python<'_>, module: &Module, after: u32) -> PyResult<u32> {
    module.edit(py, |state| {
        let after = state.get(after)?.slot();
        state.make(|editor| editor.add_block(after))
    })
}

#[pyfunction]
pub fn add_parameter(
    py: Python<'_>,
    module: &Module,
    function: u32,
    type_slot: u32,
    before: Option<u32>,
) -> PyResult<u32> {
    module.edit(py, |state| {
        let (function, type_id) = (state.get(function)?.slot(), state.id(type_slot)?);
        let before = before.map(|slot| state.get(slot).map(|found| found.slot())).transpose()?;
        state.make(|editor| editor.add_parameter(function, type_id, before))
    })
}
