//! Queries on what a whole module uses.

use pyo3::prelude::*;
use spvkit_core::{analysis, rewrite};

use crate::module::Module;
use crate::state::number;

#[pyfunction]
pub fn unused(py: Python<'_>, module: &Module) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        let (module, annotations) = state.annotations();
        Ok(analysis::unused(module, annotations).into_iter().map(number).collect())
    })
}

#[pyfunction]
pub fn feature_use(
    py: Python<'_>,
    module: &Module,
    preferred: Vec<String>,
) -> PyResult<Vec<(String, Option<bool>)>> {
    module.query(py, |state| Ok(analysis::feature_use(&state.module, &preferred)))
}

#[pyfunction]
pub fn unnatural_layouts(py: Python<'_>, module: &Module) -> PyResult<Vec<&'static str>> {
    module.bulk(py, |state| Ok(state.unnatural_layouts().iter().copied().collect()))
}

#[pyfunction]
pub fn require_understood(py: Python<'_>, module: &Module) -> PyResult<()> {
    module.query(py, |state| {
        let outcome = state.module.instructions().try_for_each(rewrite::require_understood);
        outcome.map_err(|why| state.refusal(&why))
    })
}
