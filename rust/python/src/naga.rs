//! naga's verdicts.

use pyo3::prelude::*;

use crate::module::Module;

#[pyfunction]
pub fn validate_for_webgpu(py: Python<'_>, module: &Module) -> PyResult<()> {
    module.bulk(py, |state| spvkit_naga::validate(&state.module).map_err(|why| state.refusal(&why)))
}

#[pyfunction]
pub fn validate_unbound(py: Python<'_>, module: &Module) -> PyResult<()> {
    module.bulk(py, |state| {
        spvkit_naga::validate_unbound(&state.module).map_err(|why| state.refusal(&why))
    })
}

#[pyfunction]
pub fn validate_wgsl(py: Python<'_>, module: &Module, text: String) -> PyResult<()> {
    module.bulk(py, |state| {
        spvkit_naga::validate_wgsl(&state.module, text).map_err(|why| state.refusal(&why))
    })
}
