//! The queries behind `Module.pointer_sites` and `Module.illegal_aggregates`.

use pyo3::prelude::*;
use spvkit_core::grammar::EnumKind;
use spvkit_core::ir::Slot;
use spvkit_core::rewrite;
use spvkit_core::text::enumerant_named;

use crate::errors::Failure;
use crate::module::Module;
use crate::state::number;

/// The sites, those that are traced, and those that are convergent.
#[pyfunction]
pub fn pointer_sites(
    py: Python<'_>,
    module: &Module,
    storage_classes: Vec<String>,
    pointers: Vec<u32>,
) -> PyResult<(Vec<u32>, Vec<u32>, Vec<u32>)> {
    module.bulk(py, |state| {
        let named =
            storage_classes.iter().map(|name| enumerant_named(EnumKind::StorageClass, name));
        let classes = named.collect::<Result<Vec<_>, _>>().map_err(Failure::usage)?;
        let problems = state.problems();
        let seeds = pointers.iter().map(|&slot| state.get(slot)).collect::<Result<_, _>>()?;
        let sites = rewrite::pointer_sites(&state.module, &problems, &classes, seeds)
            .map_err(|why| state.refusal(&why))?;
        let numbers = |slots: Vec<Slot>| slots.into_iter().map(number).collect();
        Ok((numbers(sites.instructions), numbers(sites.traced), numbers(sites.convergent)))
    })
}

#[pyfunction]
pub fn illegal_aggregates(
    py: Python<'_>,
    module: &Module,
    handle_arrays: bool,
) -> PyResult<Vec<u32>> {
    module.bulk(py, |state| {
        let problems = state.problems();
        let types = rewrite::illegal_aggregates(&state.module, &problems, handle_arrays);
        Ok(types.into_iter().map(number).collect())
    })
}
