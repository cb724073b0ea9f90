//! What a pass may take for granted: every id is defined once, nothing is made from itself, types
//! are within the limits, and common instructions have operands of the right kinds.
//!
//! No pass repairs any of these faults. The rules are far from all of SPIR-V's, and pass over
//! whatever an extension could make right.

mod cycles;
mod declarations;
mod kinds;
mod operations;

use crate::Diagnostic;
use crate::analysis::AnalysisCache;
use crate::grammar::{Op, Section};
use crate::ir::{Instruction, Module};

/// What is wrong with an instruction.
type Verdict = Result<(), String>;

/// The first fault that bars a module from the passes. `problems` is what `check` found in it.
pub fn admit(module: &Module, problems: &[Diagnostic]) -> Result<(), Diagnostic> {
    let mut analyses = AnalysisCache::default();
    if let Some(problem) = problems.iter().find(|found| is_fatal(module, found, &mut analyses)) {
        return Err(problem.clone());
    }
    // Only a use before its definition can close a cycle.
    if problems.iter().any(|problem| problem.code == "dominance") {
        cycles::refuse(module)?;
    }
    admit_declarations(module)?;
    let mut is_past_globals = false;
    module.instructions().try_for_each(|instruction| {
        let op = instruction.op();
        is_past_globals |= op == Op::Function;
        if is_past_globals && op.section() != Section::Declarations {
            let message = format!("{op} must come before the first function");
            return Err(Diagnostic::new("misplaced", instruction.slot(), message));
        }
        operations::judge(instruction).map_err(|why| ill_typed(instruction, &why))
    })
}

/// The part of [`admit`] that needs no look at the functions. Returns the deepest type's depth.
pub fn admit_declarations(module: &Module) -> Result<u32, Diagnostic> {
    declarations::require_small_groups(module)?;
    let mut depths = module.id_map();
    module.globals().try_fold(0, |deepest: u32, global| {
        let depth = declarations::require_limits(global, &mut depths)?;
        declarations::judge(global).map_err(|why| ill_typed(global, &why))?;
        Ok(deepest.max(depth))
    })
}

fn ill_typed(instruction: Instruction<'_>, why: &str) -> Diagnostic {
    let message = format!("this {} is invalid: {why}", instruction.op());
    Diagnostic::new("ill-typed", instruction.slot(), message)
}

/// Passes remove dead blocks, names and debug records, whatever those refer to.
fn is_fatal(module: &Module, problem: &Diagnostic, analyses: &mut AnalysisCache) -> bool {
    let Some(subject) = problem.instruction.map(|slot| module.get(slot)) else {
        return problem.code == "id-range";
    };
    match problem.code {
        "duplicate-id" | "block-shape" | "branch-target" => true,
        "undefined-id" | "dominance" => {
            !only_describes(subject) && is_reachable(subject, analyses).unwrap_or(true)
        }
        _ => false,
    }
}

fn only_describes(instruction: Instruction<'_>) -> bool {
    let op = instruction.op();
    op.is_annotation() || op.is_line() || instruction.is_debug_info()
}

fn is_reachable(instruction: Instruction<'_>, analyses: &mut AnalysisCache) -> Option<bool> {
    let analyses = analyses.function(instruction.module(), instruction.function()?);
    Some(analyses.dominators().is_reachable(analyses.cfg.node_of(instruction)?))
}

fn require(holds: bool, why: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(why()) }
}
