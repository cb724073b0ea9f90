//! The facts and the rewrite behind `place-interlocks`. A function is the slot of its `OpFunction`.

use pyo3::prelude::*;
use spvkit_core::analysis::Interlocks;
use spvkit_core::check::{interlock_problems, path_problem};
use spvkit_core::ir::Field;
use spvkit_core::rewrite::interlocks::place;

use crate::errors::{Described, Failure};
use crate::module::Module;
use crate::state::number;

#[derive(IntoPyObject)]
pub struct InterlockUse {
    /// Whether `check` has no fault to find with the interlocks.
    is_valid: bool,
    /// The functions that have a begin or an end, or call one that does.
    with_interlocks: Vec<u32>,
    /// Those that may discard, or call one that may.
    with_discards: Vec<u32>,
    /// The functions of entry points that would be wrong under an interlock mode, and why.
    faults: Vec<(u32, Described)>,
}

/// `None` for a module with no interlock instruction or mode.
#[pyfunction]
pub fn interlock_use(py: Python<'_>, module: &Module) -> PyResult<Option<InterlockUse>> {
    module.bulk(py, |state| {
        let module = &*state.module;
        let Some(interlocks) = Interlocks::new(module) else { return Ok(None) };
        let marked = |marks: &[bool]| {
            let functions = module.functions().iter().zip(marks);
            functions.filter(|(_, is_marked)| **is_marked).map(|(&f, _)| number(f)).collect()
        };
        let (with_interlocks, with_discards) =
            (marked(&interlocks.holds), marked(&interlocks.discards));
        let is_valid = interlock_problems(module, &interlocks).is_empty();
        let entries = module
            .entry_points()
            .filter_map(|entry| interlocks.calls.node(entry.id(Field::EntryPoint)));
        let fault = |node| {
            Some((number(module.functions()[node]), path_problem(module, &interlocks, node)?))
        };
        let faults: Vec<_> = entries.filter_map(fault).collect();
        let faults = faults.iter().map(|(entry, why)| (*entry, state.describe(why))).collect();
        Ok(Some(InterlockUse { is_valid, with_interlocks, with_discards, faults }))
    })
}

#[derive(IntoPyObject)]
pub struct Placed {
    begins: usize,
    ends: usize,
    split_edges: usize,
    discarding_calls: Vec<u32>,
}

/// One result for each of `entries`.
#[pyfunction]
pub fn place_interlocks(
    py: Python<'_>,
    module: &Module,
    entries: Vec<u32>,
    cleared: Vec<u32>,
) -> PyResult<Vec<Placed>> {
    module.bulk(py, |state| {
        let slots = |numbers: &[u32]| -> Result<Vec<_>, Failure> {
            numbers.iter().map(|&function| Ok(state.get(function)?.slot())).collect()
        };
        let (entries, cleared) = (slots(&entries)?, slots(&cleared)?);
        let Some(interlocks) = Interlocks::new(&state.module) else { return Ok(Vec::new()) };
        let results = state.rewrite(|editor| place(editor, &interlocks, &entries, &cleared))?;
        let converted = results.into_iter().map(|placed| Placed {
            begins: placed.begins,
            ends: placed.ends,
            split_edges: placed.split_edges,
            discarding_calls: placed.discarding_calls.into_iter().map(number).collect(),
        });
        Ok(converted.collect())
    })
}
