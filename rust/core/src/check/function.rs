//! Verdicts on one function, for rewrites that need no list of faults.

use super::Checker;
use crate::Diagnostic;
use crate::analysis::FunctionAnalyses;
use crate::ir::Module;

/// The first fault that keeps the function's blocks and branches from being known.
pub fn shape_problem(module: &Module, analyses: &FunctionAnalyses) -> Option<Diagnostic> {
    let mut problems = Vec::new();
    Checker { module, analyses, problems: &mut problems }.check_block_shapes();
    problems.into_iter().next()
}

/// Whether a function with no [`shape_problem`] keeps the rules on merges and constructs.
pub fn is_structured(module: &Module, analyses: &FunctionAnalyses) -> bool {
    let mut checker = Checker { module, analyses, problems: &mut Vec::new() };
    checker.passes(Checker::check_merge_instructions) && checker.passes(Checker::check_structure)
}
