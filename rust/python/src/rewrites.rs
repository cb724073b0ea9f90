//! `check`, and the rewrites that passes apply. Each is a whole job, in one call.

use std::sync::Arc;

use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use spvkit_core::check::{admit_declarations, check_with};
use spvkit_core::ir::Slot;
use spvkit_core::{analysis, interrupt, limits, rewrite};

use crate::errors::Described;
use crate::module::Module;
use crate::state::number;

#[pyfunction]
pub fn check(py: Python<'_>, module: &Module) -> PyResult<Vec<Described>> {
    module.bulk(py, |state| {
        let (problems, mut counts) = (state.problems(), FxHashMap::default());
        let mut shown = Vec::new();
        for problem in problems.iter() {
            // Callers tell faults apart by both, so the first of each kind is always shown.
            let count = counts.entry((problem.code, problem.hint)).or_insert(0);
            *count += 1;
            if *count <= limits::MAX_FAULTS {
                interrupt::poll();
                shown.push(state.describe(problem));
            }
        }
        if shown.len() < problems.len() {
            let message = format!("{} more faults are not listed", problems.len() - shown.len());
            shown.push(Described { code: "limit", message, ..Described::default() });
        }
        Ok(shown)
    })
}

/// The fault that bars the module from passes, and whether it passes `check`. If there is no such
/// fault, its growth is limited from here to the end of the transaction. A pass that `only_repairs`
/// will not look into the functions of a module that passes `check`, so neither does this.
#[pyfunction]
pub fn admit(
    py: Python<'_>,
    module: &Module,
    only_repairs: bool,
) -> PyResult<(Option<Described>, bool)> {
    module.bulk(py, |state| {
        let problems = state.problems();
        let is_sound = problems.is_empty() && analysis::stored_handles(&state.module).is_empty();
        let fault = if only_repairs && is_sound {
            admit_declarations(&state.module).err()
        } else {
            let growth = limits::allowed_growth(state.module.instructions().count());
            state.slot_limit = state.module.slot_count() + growth;
            spvkit_core::check::admit(&state.module, &problems).err()
        };
        Ok((fault.map(|fault| state.describe(&fault)), is_sound))
    })
}

#[pyfunction]
pub fn compact_ids(py: Python<'_>, module: &Module) -> PyResult<()> {
    module.bulk(py, |state| rewrite::compact_ids(state.edit()).map_err(|why| state.refusal(&why)))
}

#[derive(IntoPyObject)]
pub struct Restructured {
    function: u32,
    faults: Vec<&'static str>,
    added_blocks: usize,
    removed_blocks: usize,
    dispatch_loops: usize,
}

#[pyfunction]
pub fn structurize(py: Python<'_>, module: &Module, kernels: bool) -> PyResult<Vec<Restructured>> {
    module.bulk(py, |state| {
        let problems =
            if kernels { Arc::new(check_with(&state.module, true)) } else { state.problems() };
        if problems.is_empty() {
            return Ok(Vec::new());
        }
        let results =
            rewrite::structurize(state.edit(), &problems).map_err(|why| state.refusal(&why))?;
        let convert = |result: rewrite::Restructured| Restructured {
            function: number(result.function),
            faults: result.faults,
            added_blocks: result.added_blocks,
            removed_blocks: result.removed_blocks,
            dispatch_loops: result.dispatch_loops,
        };
        Ok(results.into_iter().map(convert).collect())
    })
}

#[pyfunction]
pub fn restructure(py: Python<'_>, module: &Module, functions: Vec<u32>) -> PyResult<()> {
    module.bulk(py, |state| {
        let chosen = functions.iter().map(|&slot| state.get(slot).map(|found| found.slot()));
        let chosen = chosen.collect::<Result<_, _>>()?;
        let problems = state.problems();
        let outcome = rewrite::restructure(state.edit(), &problems, &chosen);
        outcome.map(drop).map_err(|why| state.refusal(&why))
    })
}

/// Each original instruction with its copy.
pub fn pairs(copies: rewrite::Copies) -> Vec<(u32, u32)> {
    copies.slots.into_iter().map(|(original, copy)| (number(original), number(copy))).collect()
}

#[pyfunction]
pub fn clone_function(py: Python<'_>, module: &Module, function: u32) -> PyResult<Vec<(u32, u32)>> {
    module.edit(py, |state| {
        let function = state.get(function)?.slot();
        state.rewrite(|editor| rewrite::clone_function(editor, function)).map(pairs)
    })
}

#[pyfunction]
pub fn promote_variables(
    py: Python<'_>,
    module: &Module,
    function: u32,
    only: Option<Vec<u32>>,
) -> PyResult<usize> {
    module.edit(py, |state| {
        let function = state.get(function)?.slot();
        let only = only.map(|slots| slots.into_iter().filter_map(Slot::from_index).collect());
        state.rewrite(|editor| rewrite::ssa::promote(editor, function, only.as_ref()))
    })
}
