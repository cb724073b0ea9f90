//! naga's verdicts, and WGSL output.

use pyo3::prelude::*;

use crate::module::Module;

/// Returns each entry point's name in WGSL.
#[pyfunction]
pub fn validate_for_webgpu(
    py: Python<'_>,
    module: &Module,
    wgsl_only: bool,
) -> PyResult<Vec<String>> {
    module.bulk(py, |state| {
        spvkit_naga::validate(&state.module, wgsl_only).map_err(|why| state.refusal(&why))
    })
}

#[pyfunction]
pub fn validate_unbound(py: Python<'_>, module: &Module) -> PyResult<()> {
    module.bulk(py, |state| {
        spvkit_naga::validate_unbound(&state.module).map_err(|why| state.refusal(&why))
    })
}

#[pyfunction]
pub fn to_wgsl(py: Python<'_>, module: &Module) -> PyResult<String> {
    module.bulk(py, |state| spvkit_naga::to_wgsl(&state.module).map_err(|why| state.refusal(&why)))
}
