//! Validation for WebGPU, and WGSL output.

use pyo3::prelude::*;

use crate::module::Module;

/// The optional features that it needs.
#[pyfunction]
pub fn validate_for_webgpu(py: Python<'_>, module: &Module) -> PyResult<Vec<&'static str>> {
    module.bulk(py, |state| spvkit_wgsl::validate(&state.module).map_err(|why| state.refusal(&why)))
}

/// The text, and each entry point's old and new name.
#[pyfunction]
pub fn to_wgsl(py: Python<'_>, module: &Module) -> PyResult<(String, Vec<(String, String)>)> {
    module.bulk(py, |state| {
        let wgsl = spvkit_wgsl::to_wgsl(&state.module).map_err(|why| state.refusal(&why))?;
        Ok((wgsl.text, wgsl.entry_points))
    })
}
