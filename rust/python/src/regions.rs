//! Region cloning, and what `split-multi-entry-loops` asks and does. A block is its label's id.

use pyo3::prelude::*;
use spvkit_core::Diagnostic;
use spvkit_core::analysis::{self, Cfg, Convergence, Node};
use spvkit_core::ir::{Id, Slot};
use spvkit_core::rewrite::{self, Region};

use crate::errors::{Described, Failure};
use crate::module::Module;
use crate::rewrites::pairs;
use crate::state::{State, number};

/// For each copy, the edges that go to it.
type Entries = Vec<Vec<(u32, u32)>>;

#[derive(IntoPyObject)]
pub struct Extent {
    blocks: Vec<u32>,
    words: usize,
    convergent: Option<u32>,
}

#[derive(IntoPyObject)]
pub struct SharedLoop {
    /// A slot.
    header: u32,
    entries: Entries,
    extents: Vec<Extent>,
    is_tangled: bool,
}

#[derive(IntoPyObject)]
pub struct SharedLoops {
    function: u32,
    loops: Vec<SharedLoop>,
    /// Why nothing in the function can be copied.
    obstacle: Option<Described>,
}

/// Looks in some functions, or else in all whose control flow is at fault.
#[pyfunction]
pub fn shared_loops(
    py: Python<'_>,
    module: &Module,
    functions: Option<Vec<u32>>,
    limit: usize,
) -> PyResult<Vec<SharedLoops>> {
    module.bulk(py, |state| {
        let suspects = match functions {
            Some(functions) => {
                slots(state, &functions)?.into_iter().map(|slot| (slot, None)).collect()
            }
            None => {
                let problems = state.problems();
                rewrite::unstructured_functions(&state.module, &problems)
            }
        };
        if suspects.is_empty() {
            return Ok(Vec::new());
        }
        let convergence = Convergence::new(&state.module, analysis::CallGraph::new(&state.module));
        let search = |(function, obstacle)| search(state, function, obstacle, &convergence, limit);
        Ok(suspects.into_iter().filter_map(search).collect())
    })
}

fn search(
    state: &mut State,
    function: Slot,
    obstacle: Option<Diagnostic>,
    convergence: &Convergence,
    limit: usize,
) -> Option<SharedLoops> {
    let analyses = analysis::FunctionAnalyses::new(&state.module, function);
    let found = analysis::shared_loops(&state.module, &analyses, convergence, limit);
    (!found.is_empty()).then(|| SharedLoops {
        function: number(function),
        loops: found.into_iter().map(|found| convert(&analyses.cfg, found)).collect(),
        obstacle: obstacle.map(|why| state.describe(&why)),
    })
}

fn convert(cfg: &Cfg, found: analysis::SharedLoop) -> SharedLoop {
    let id = |node: Node| cfg.block(node).id.0;
    let edges = |edges: Vec<_>| edges.into_iter().map(|(from, to)| (id(from), id(to))).collect();
    let extent = |extent: analysis::Extent| Extent {
        blocks: extent.blocks.into_iter().map(id).collect(),
        words: extent.words,
        convergent: extent.convergent.map(number),
    };
    SharedLoop {
        header: number(cfg.block(found.header).label),
        entries: found.entries.into_iter().map(edges).collect(),
        is_tangled: found.is_tangled,
        extents: found.extents.into_iter().map(extent).collect(),
    }
}

#[pyfunction]
pub fn word_count(py: Python<'_>, module: &Module, function: u32) -> PyResult<usize> {
    module.query(py, |state| {
        let all = state.module.function_instructions(state.get(function)?.slot());
        Ok(all.map(|found| found.words().len()).sum())
    })
}

fn slots(state: &State, numbers: &[u32]) -> Result<Vec<Slot>, Failure> {
    numbers.iter().map(|&slot| Ok(state.get(slot)?.slot())).collect()
}

fn region((blocks, entries): (Vec<u32>, Entries)) -> Region {
    let edges = |edges: Vec<_>| edges.into_iter().map(|(from, to)| (Id(from), Id(to))).collect();
    Region {
        blocks: blocks.into_iter().map(Id).collect(),
        entries: entries.into_iter().map(edges).collect(),
    }
}

#[pyfunction]
pub fn clone_region(
    py: Python<'_>,
    module: &Module,
    function: u32,
    blocks: Vec<u32>,
    entries: Vec<(u32, u32)>,
) -> PyResult<Vec<(u32, u32)>> {
    module.bulk(py, |state| {
        let (function, regions) =
            (state.get(function)?.slot(), vec![region((blocks, vec![entries]))]);
        let copies = state.rewrite(|editor| rewrite::clone_regions(editor, function, regions))?;
        Ok(copies.into_iter().flat_map(pairs).collect())
    })
}

/// Makes many copies with one look at the function.
#[pyfunction]
pub fn clone_regions(
    py: Python<'_>,
    module: &Module,
    function: u32,
    regions: Vec<(Vec<u32>, Entries)>,
) -> PyResult<()> {
    // The GIL is kept: a module may have thousands of small functions to do.
    module.edit(py, |state| {
        let (function, regions) =
            (state.get(function)?.slot(), regions.into_iter().map(region).collect());
        state.rewrite(|editor| rewrite::clone_regions(editor, function, regions)).map(drop)
    })
}

#[pyfunction]
pub fn repair_structure(py: Python<'_>, module: &Module, functions: Vec<u32>) -> PyResult<()> {
    module.bulk(py, |state| {
        let functions = slots(state, &functions)?;
        rewrite::repair_structure(state.edit(), &functions).map_err(|why| state.refusal(&why))
    })
}
