//! Tells at little cost that a pass has nothing to work on.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rustc_hash::FxHashMap;
use spvkit_core::ir::Instruction;

use crate::errors::Failure;
use crate::forms::{Form, Key, Selection, key_of};
use crate::module::Module;
use crate::signs::{Sign, Standing};
use crate::state::State;
use crate::turns::lock;

/// How many verdicts a test keeps. Real shaders have few forms.
const MOST_VERDICTS: usize = 4096;

/// It fires on any of its signs, and on any form that passes one of its tests.
#[pyclass(frozen, module = "spvkit._native")]
pub struct Trigger {
    signs: Vec<Sign>,
    tests: Vec<Arc<FormTest>>,
}

/// A Python function, which is asked once about each form, whatever module that is in.
struct FormTest {
    function: Py<PyAny>,
    /// Nothing stands for the instructions that are unused.
    selection: Option<Selection>,
    verdicts: Mutex<FxHashMap<Key, bool>>,
}

enum Answer {
    Fires,
    /// Only Python can tell, and it must not run while the module is locked.
    Ask(Arc<FormTest>, FxHashMap<Key, Form>),
}

#[pymethods]
impl Trigger {
    #[new]
    fn new(names: Vec<String>) -> PyResult<Trigger> {
        Ok(Trigger { signs: Sign::all_named(&names).map_err(Failure::usage)?, tests: Vec::new() })
    }

    #[staticmethod]
    fn on_forms(test: Py<PyAny>, names: Option<&Bound<'_, PyTuple>>) -> PyResult<Trigger> {
        let selection = names.map(Selection::named).transpose()?;
        let test = FormTest { function: test, selection, verdicts: Mutex::default() };
        Ok(Trigger { signs: Vec::new(), tests: vec![Arc::new(test)] })
    }

    fn __or__(&self, other: &Trigger) -> Trigger {
        Trigger {
            signs: [&self.signs[..], &other.signs].concat(),
            tests: [&self.tests[..], &other.tests].concat(),
        }
    }

    /// False only if the module has none of what it looks for.
    fn fires(this: Py<Trigger>, py: Python<'_>, module: &Module) -> PyResult<bool> {
        Ok(first_firing(py, &[Some(this)], module, Standing::Unknown)?.0 == 0)
    }
}

/// The triggers of a list of passes. A pass with none is always due.
#[pyclass(frozen, module = "spvkit._native")]
pub struct Schedule(Vec<Option<Py<Trigger>>>);

#[pymethods]
impl Schedule {
    #[new]
    fn new(triggers: Vec<Option<Py<Trigger>>>) -> Schedule {
        Schedule(triggers)
    }

    /// The first pass from `start` on that may have work, or else the count of passes, and the
    /// module's revision. `was_sound` is `None` until the module is admitted.
    fn next_due(
        &self,
        py: Python<'_>,
        module: &Module,
        start: usize,
        was_sound: Option<bool>,
    ) -> PyResult<(usize, u64)> {
        let standing = match was_sound {
            None => Standing::Unknown,
            Some(false) => Standing::Admitted,
            Some(true) => Standing::Sound,
        };
        let rest = self.0.get(start..).unwrap_or_default();
        first_firing(py, rest, module, standing).map(|(index, revision)| (start + index, revision))
    }
}

fn first_firing(
    py: Python<'_>,
    triggers: &[Option<Py<Trigger>>],
    module: &Module,
    standing: Standing,
) -> PyResult<(usize, u64)> {
    let mut start = 0;
    loop {
        let (found, revision) = module.bulk(py, |state| {
            let found =
                triggers.iter().enumerate().skip(start).find_map(
                    |(index, trigger)| match trigger {
                        Some(trigger) => Some((index, trigger.get().answer(state, standing)?)),
                        None => Some((index, Answer::Fires)),
                    },
                );
            Ok((found, state.module.revision()))
        })?;
        match found {
            None => return Ok((triggers.len(), revision)),
            Some((index, Answer::Fires)) => return Ok((index, revision)),
            Some((index, Answer::Ask(test, forms))) => {
                test.learn(py, forms)?;
                start = index;
            }
        }
    }
}

impl Trigger {
    fn answer(&self, state: &mut State, standing: Standing) -> Option<Answer> {
        if self.signs.iter().any(|sign| sign.may_be_in(state, standing)) {
            return Some(Answer::Fires);
        }
        self.tests.iter().find_map(|test| match &test.selection {
            Some(selection) => {
                selection.opcodes(&state.module).next()?;
                let (index, module) = (state.by_opcode(), &state.module);
                let candidates = selection.opcodes(module).flat_map(|op| index.of(module, op));
                test.answer(candidates.filter(|&found| selection.has(found)))
            }
            None if standing == Standing::Unknown => Some(Answer::Fires),
            None => test.answer(state.unused().iter().rev().map(|&slot| state.module.get(slot))),
        })
    }
}

impl FormTest {
    fn answer<'m>(
        self: &Arc<Self>,
        found: impl Iterator<Item = Instruction<'m>>,
    ) -> Option<Answer> {
        let (mut verdicts, mut unknown) = (None, FxHashMap::default());
        for instruction in found {
            let key = key_of(instruction);
            match verdicts.get_or_insert_with(|| lock(&self.verdicts)).get(&key) {
                Some(true) => return Some(Answer::Fires),
                Some(false) => {}
                // Then the pass itself is the quicker way to find out.
                None if unknown.len() == MOST_VERDICTS => return Some(Answer::Fires),
                None => _ = unknown.entry(key).or_insert_with(|| Form::of(instruction)),
            }
        }
        (!unknown.is_empty()).then(|| Answer::Ask(Arc::clone(self), unknown))
    }

    fn learn(&self, py: Python<'_>, forms: FxHashMap<Key, Form>) -> PyResult<()> {
        let ask = |(key, form): (Key, Form)| {
            Ok((key, self.function.call1(py, (form.object(py)?,))?.is_truthy(py)?))
        };
        let learned: Vec<_> = forms.into_iter().map(ask).collect::<PyResult<_>>()?;
        let mut verdicts = lock(&self.verdicts);
        if verdicts.len() > MOST_VERDICTS {
            verdicts.clear();
        }
        verdicts.extend(learned);
        Ok(())
    }
}
