//! Turns any control flow into structured control flow, without duplicating a block.
//!
//! The result follows the dominator tree. A block with one way in becomes an arm of its
//! dominator's selection. The others follow that selection's merge, in order, and a jump to one
//! records where it is going and falls out of the constructs around it. A follower is guarded by
//! a test of that record only if a jump to somewhere else can get there too.
//!
//! The stages are [`flow`], [`placement`], [`planner`], and [`emit`] with [`routing`].

mod arrivals;
mod break_paths;
mod emit;
mod flow;
mod numbers;
mod placement;
mod plan;
mod planner;
mod routing;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Editor, require_understood, ssa};
use crate::Diagnostic;
use crate::analysis::{CallGraph, Convergence, FunctionAnalyses};
use crate::check::{hides_the_graph, is_control_flow, is_interlock, is_pointer_fault};
use crate::ir::{Module, Slot};
use flow::Flow;
use placement::Placement;

/// What was done to one function.
#[derive(Clone, Debug)]
pub struct Restructured {
    pub function: Slot,
    /// The codes of the rules that it broke.
    pub faults: Vec<&'static str>,
    pub added_blocks: usize,
    /// Unreachable blocks.
    pub removed_blocks: usize,
    /// Loops that are entered through a dispatch on a selector.
    pub dispatch_loops: usize,
}

/// Repairs each function in which `check` found a control-flow fault. `problems` is what it
/// found in this module.
pub fn structurize(
    module: &mut Module,
    problems: &[Diagnostic],
) -> Result<Vec<Restructured>, Diagnostic> {
    restructure(module, problems, &FxHashSet::default())
}

/// Like [`structurize`], but it rebuilds the `chosen` functions even if they are valid.
pub fn restructure(
    module: &mut Module,
    problems: &[Diagnostic],
    chosen: &FxHashSet<Slot>,
) -> Result<Vec<Restructured>, Diagnostic> {
    let mut by_function: FxHashMap<Slot, Vec<&Diagnostic>> = FxHashMap::default();
    for problem in problems.iter().filter(|problem| !is_interlock(problem)) {
        if let Some(function) = problem.function(module) {
            by_function.entry(function).or_default().push(problem);
        }
    }
    let convergence = Convergence::new(module, CallGraph::new(module));
    let functions = module.functions().to_vec();
    let mut editor = Editor::new(module);
    let mut results = Vec::new();
    for function in functions {
        let problems = by_function.remove(&function).unwrap_or_default();
        if (chosen.contains(&function) && editor.module.get(function).has_body())
            || problems.iter().any(|problem| is_control_flow(problem) || hides_the_graph(problem))
        {
            results.push(repair(&mut editor, function, &problems, &convergence)?);
        }
    }
    Ok(results)
}

fn repair(
    editor: &mut Editor<'_>,
    function: Slot,
    problems: &[&Diagnostic],
    convergence: &Convergence,
) -> Result<Restructured, Diagnostic> {
    let analyses = FunctionAnalyses::new(editor.module, function);
    require_meaning(editor.module, &analyses, problems)?;
    let mut faults: Vec<_> =
        problems.iter().filter(|p| is_control_flow(p)).map(|p| p.code).collect();
    faults.sort_unstable();
    faults.dedup();
    let mut result =
        Restructured { function, faults, added_blocks: 0, removed_blocks: 0, dispatch_loops: 0 };
    let mut fresh_headers = FxHashSet::default();
    if result.faults != ["sampled-image"] {
        let flow = Flow::new(editor.module, &analyses.cfg, convergence)?;
        let plan = planner::plan(editor.module, &flow, &Placement::new(&flow));
        let kept = flow.reachable_block_count();
        result.added_blocks = plan.blocks.len() - kept;
        result.removed_blocks = analyses.cfg.blocks().len() - kept;
        result.dispatch_loops = flow.dispatch_loop_count();
        fresh_headers = emit::emit(editor, &flow, &plan)?;
    }
    // SSA repair makes its own, and may reuse this memory.
    drop(analyses);
    ssa::repair(editor, function, &fresh_headers)?;
    Ok(result)
}

/// Refuses a function whose behaviour is not defined, or not known.
fn require_meaning(
    module: &Module,
    analyses: &FunctionAnalyses,
    problems: &[&Diagnostic],
) -> Result<(), Diagnostic> {
    module.function_instructions(analyses.cfg.function).try_for_each(require_understood)?;
    let is_live = |problem: &Diagnostic| {
        let node = problem.instruction.and_then(|slot| analyses.cfg.node_of(module.get(slot)));
        node.is_none_or(|node| analyses.dominators().is_reachable(node))
    };
    // Routing judges the entries of phis itself: only those of live edges matter.
    let is_tolerable = |problem: &Diagnostic| {
        is_control_flow(problem)
            || is_pointer_fault(problem)
            || matches!(problem.code, "phi-entries" | "phi-type")
            || !is_live(problem)
    };
    match problems.iter().find(|problem| hides_the_graph(problem) || !is_tolerable(problem)) {
        Some(&problem) => Err(problem.clone()),
        None => Ok(()),
    }
}
