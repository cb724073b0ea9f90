//! The single edits behind the mutable views.

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use spirv::Decoration;
use spvkit_core::Diagnostic;
use spvkit_core::ir::{Id, Instruction, Slot};
use spvkit_core::rewrite::{Editor, Side};

use crate::errors::Failure;
use crate::module::Module;
use crate::new_instruction::NewInstruction;
use crate::state::{State, number};
use crate::views::handle_of;

const SEARCHED_WORDS: usize = 256;

impl State {
    pub fn id(&mut self, slot: u32) -> Result<Id, Failure> {
        let found = self.get(slot)?;
        let misuse = Diagnostic::new(Diagnostic::MISUSE, found.slot(), "this has no result to use");
        found.result().ok_or_else(|| self.refusal(&misuse))
    }

    fn slots(&self, numbers: Vec<u32>) -> Result<Vec<Slot>, Failure> {
        numbers.into_iter().map(|slot| Ok(self.get(slot)?.slot())).collect()
    }

    /// Applies an edit that makes one instruction.
    pub fn make(
        &mut self,
        work: impl FnOnce(&mut Editor<'_>) -> Result<Slot, Diagnostic>,
    ) -> Result<u32, Failure> {
        self.single_edit(work).map(number)
    }
}

/// Adds a global instruction; unless `is_new`, only if there is not one like it.
#[pyfunction]
pub fn add_global(
    module: &Bound<'_, PyAny>,
    opcode: &str,
    operands: &Bound<'_, PyTuple>,
    result_type: Option<&Bound<'_, PyAny>>,
    is_new: bool,
) -> PyResult<u32> {
    let new = NewInstruction::new(module, opcode, operands, result_type)?;
    handle_of(module)?.get().edit(module.py(), |state| {
        let (op, words) = new.encode(state)?;
        let is_shared = !is_new || op.is_unique_type();
        match is_shared.then(|| state.indexes.globals.find(&state.module, op, &words)).flatten() {
            Some(found) => Ok(number(found)),
            None => state.make(|editor| editor.add_global(op, &words)),
        }
    })
}

/// The types like this one, whatever their decorations.
#[pyfunction]
pub fn declarations(
    module: &Bound<'_, PyAny>,
    opcode: &str,
    operands: &Bound<'_, PyTuple>,
) -> PyResult<Vec<u32>> {
    let new = NewInstruction::new(module, opcode, operands, None)?;
    handle_of(module)?.get().edit(module.py(), |state| {
        let (op, words) = new.encode(state)?;
        Ok(state.indexes.globals.all(&state.module, op, &words).into_iter().map(number).collect())
    })
}

/// The first array like this one whose only decoration is the stride, or that has neither.
#[pyfunction]
pub fn array_like(
    module: &Bound<'_, PyAny>,
    opcode: &str,
    operands: &Bound<'_, PyTuple>,
    stride: Option<i64>,
) -> PyResult<Option<u32>> {
    let new = NewInstruction::new(module, opcode, operands, None)?;
    handle_of(module)?.get().edit(module.py(), |state| {
        let (op, words) = new.encode(state)?;
        let alike = state.indexes.globals.all(&state.module, op, &words);
        let (module, annotations) = state.annotations();
        let is_stride = |found: Instruction<'_>| {
            found.sets(Decoration::ArrayStride) && stride == found.decoration_value().map(i64::from)
        };
        let fits = |&slot: &Slot| {
            let mut all = annotations.decorations(module, module.get(slot).result_id());
            all.next().map_or(stride.is_none(), is_stride) && all.all(is_stride)
        };
        Ok(alike.into_iter().find(fits).map(number))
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
        state.single_edit(|editor| match users {
            Some(users) => replace_uses_in(editor, old, new, users),
            None => editor.replace_uses(old, new, None),
        })
    })
}

/// A long user is not searched, since each of its operands may be replaced in turn.
fn replace_uses_in(
    editor: &mut Editor<'_>,
    old: Id,
    new: Id,
    users: Vec<Slot>,
) -> Result<(), Diagnostic> {
    let is_long = |&slot: &Slot| {
        let user = editor.module.get(slot);
        user.words().len() > SEARCHED_WORDS && user.result().is_some_and(|id| id != new)
    };
    let (mut long, short): (Vec<Slot>, Vec<Slot>) = users.into_iter().partition(is_long);
    editor.replace_uses(old, new, Some(&short))?;
    if !long.is_empty() && old != new {
        long.sort_unstable();
        for at in editor.uses.of(editor.module, old) {
            if long.binary_search(&at.user).is_ok() {
                editor.module.set_id(at.user, usize::from(at.word), new);
            }
        }
    }
    Ok(())
}

#[pyfunction]
pub fn relocate(
    py: Python<'_>,
    module: &Module,
    slot: u32,
    anchor: u32,
    is_after: bool,
) -> PyResult<()> {
    module.edit(py, |state| {
        let (slot, anchor) = (state.get(slot)?.slot(), state.get(anchor)?.slot());
        let side = if is_after { Side::After } else { Side::Before };
        state.single_edit(|editor| editor.relocate(slot, anchor, side))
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
