//! What naga would misread, for the `webgpu` target's passes.

use pyo3::prelude::*;
use spvkit_naga::hazards::{self, Site};

use crate::module::Module;
use crate::state::number;

fn numbered(sites: Vec<Site>) -> Vec<(u32, usize)> {
    sites.into_iter().map(|(slot, operand)| (number(slot), operand)).collect()
}

#[pyfunction]
pub fn distant_operands(py: Python<'_>, module: &Module) -> PyResult<Vec<(u32, usize)>> {
    module.query(py, |state| Ok(numbered(hazards::distant_operands(&state.module))))
}

#[pyfunction]
pub fn folded_operands(py: Python<'_>, module: &Module) -> PyResult<Vec<(u32, usize)>> {
    module.query(py, |state| Ok(numbered(hazards::folded_operands(&state.module))))
}

#[pyfunction]
pub fn misread_branches(py: Python<'_>, module: &Module) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        Ok(hazards::misread_branches(&state.module).into_iter().map(number).collect())
    })
}

#[pyfunction]
pub fn non_finite_constants(py: Python<'_>, module: &Module) -> PyResult<Vec<u32>> {
    module.query(py, |state| {
        Ok(hazards::non_finite_constants(&state.module).into_iter().map(number).collect())
    })
}
