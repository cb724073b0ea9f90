//! Dead-code removal and constant propagation, each over the whole module.

use pyo3::prelude::*;
use spvkit_core::rewrite;

use crate::module::Module;

/// Returns how many instructions fewer the module has.
#[pyfunction]
pub fn remove_dead_code(py: Python<'_>, module: &Module, kept: Vec<u32>) -> PyResult<usize> {
    module.bulk(py, |state| {
        let kept = kept.iter().map(|&slot| state.get(slot).map(|found| found.slot()));
        let kept: Vec<_> = kept.collect::<Result<_, _>>()?;
        let before = state.module.instructions().count();
        state.single_edit(|editor| rewrite::remove_dead_code(editor, &kept))?;
        Ok(before.saturating_sub(state.module.instructions().count()))
    })
}
