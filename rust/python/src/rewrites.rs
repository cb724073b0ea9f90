//! `check`, and the rewrites that passes apply. Each is a whole job, in one call.

use std::sync::Arc;

use pyo3::prelude::*;
use rustc_hash::FxHashMap;
use spvkit_core::check::{admit_declarations, check_with, vulkan_version_fault};
use spvkit_core::ir::Slot;
use spvkit_core::{analysis, interrupt, limits, rewrite};

use crate::errors::Described;
use crate::module::Module;
use crate::state::number;

/// `vulkan` is the minor version of Vulkan whose rules are added.
#[pyfunction]
#[pyo3(signature = (module, vulkan=None))]
pub fn check(py: Python<'_>, module: &Module, vulkan: Option<u8>) -> PyResult<Vec<Described>> {
    module.bulk(py, |state| {
        let own = state.problems();
        let added = vulkan.map(|_| state.vulkan_problems()).unwrap_or_default();
        let of_version = vulkan.and_then(|minor| vulkan_version_fault(&state.module, minor));
        let problems: Vec<_> = own.iter().chain(added.iter()).chain(&of_version).collect();
        let (mut shown, mut counts) = (Vec::new(), FxHashMap::default());
        for problem in &problems {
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

/// The code and the instruction of every fault for Vulkan, without the cost of describing them.
#[pyfunction]
pub fn vulkan_faults(
    py: Python<'_>,
    module: &Module,
) -> PyResult<Vec<(&'static str, Option<u32>)>> {
    module.bulk(py, |state| {
        let (own, added) = (state.problems(), state.vulkan_problems());
        let all = own.iter().chain(added.iter());
        Ok(all.map(|problem| (problem.code, problem.instruction.map(number))).collect())
    })
}

/// What is wrong with the types of one instruction's operands and result.
#[pyfunction]
pub fn type_fault(py: Python<'_>, module: &Module, slot: u32) -> PyResult<Option<Described>> {
    module.query(py, |state| {
        let fault = spvkit_core::check::type_fault(state.get(slot)?);
        Ok(fault.map(|fault| state.describe(&fault)))
    })
}

/// The fault that bars the module from passes, and whether it passes `check` and stores no
/// handle. If there is no such fault, its growth is limited from here to the end of the
/// transaction. A pass that `only_repairs` will not look into the functions of such a sound module,
/// so neither does this.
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
