//! `with` blocks on a module. They are native so that no signal comes between their steps.

use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use spvkit_core::ir;

use crate::edit_lock::{EditGuard, lock};
use crate::module::Module;

/// Keeps other threads out of a module, and rolls it back if the block raises.
#[pyclass(frozen, module = "spvkit._native")]
pub struct Transaction {
    module: Py<Module>,
    /// One for each time that it has been entered and not yet left.
    open: Mutex<Vec<Opened>>,
}

struct Opened {
    checkpoint: Arc<ir::Module>,
    slot_limit: usize,
    fact_count: usize,
    _guard: EditGuard,
}

#[pymethods]
impl Transaction {
    #[new]
    fn new(module: Py<Module>) -> Transaction {
        Transaction { module, open: Mutex::default() }
    }

    fn __enter__(&self, py: Python<'_>) -> PyResult<()> {
        let module = self.module.get();
        let guard = module.edit_lock.acquire(py)?;
        let checkpoint = module.snapshot(py)?;
        let slot_limit = module.query(py, |state| Ok(state.slot_limit))?;
        let fact_count = module.facts.bind(py).len();
        lock(&self.open).push(Opened { checkpoint, slot_limit, fact_count, _guard: guard });
        Ok(())
    }

    #[pyo3(signature = (kind, _error, _traceback, /))]
    fn __exit__(
        &self,
        py: Python<'_>,
        kind: Option<Py<PyAny>>,
        _error: Py<PyAny>,
        _traceback: Py<PyAny>,
    ) -> PyResult<()> {
        let Some(opened) = lock(&self.open).pop() else { return Ok(()) };
        let has_failed = kind.is_some();
        if has_failed {
            self.module.get().facts.bind(py).del_slice(opened.fact_count, usize::MAX)?;
        }
        self.module.get().query(py, |state| {
            state.slot_limit = opened.slot_limit;
            if has_failed {
                state.roll_back(&opened.checkpoint);
            }
            Ok(())
        })
    }
}
