//! Queries on what a whole module uses.

use pyo3::prelude::*;
use spvkit_core::analysis;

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
