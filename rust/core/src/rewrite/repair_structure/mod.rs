//! Makes functions valid again after their loops were split, changing as little as it can.
//!
//! A copy usually has one fault: it leaves several constructs at once. That is fixed in place,
//! which keeps every other merge as it was declared. Anything else goes to the structurizer.

mod escapes;
mod relay;

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Capability;

use super::{Editor, require_understood, structurize};
use crate::Diagnostic;
use crate::check::{check, is_control_flow, is_interlock};
use crate::ir::{Module, Slot};

/// The functions in which `check` found control flow at fault, each with anything else that is
/// wrong with it, which would make it unsafe to copy from.
pub fn unstructured_functions(
    module: &Module,
    problems: &[Diagnostic],
) -> Vec<(Slot, Option<Diagnostic>)> {
    if problems.is_empty() || !module.summary().has_capability(Capability::Shader) {
        return Vec::new();
    }
    let (mut unstructured, mut obstacles) = (FxHashSet::default(), FxHashMap::default());
    for problem in problems.iter().filter(|problem| !is_interlock(problem)) {
        match problem.function(module) {
            Some(function) if is_control_flow(problem) => _ = unstructured.insert(function),
            Some(function) => _ = obstacles.entry(function).or_insert(problem),
            None => {}
        }
    }
    let with_obstacle = |&function: &Slot| {
        let unknown =
            || module.function_instructions(function).try_for_each(require_understood).err();
        (function, obstacles.get(&function).map(|&problem| problem.clone()).or_else(unknown))
    };
    module
        .functions()
        .iter()
        .filter(|function| unstructured.contains(function))
        .map(with_obstacle)
        .collect()
}

pub fn repair_structure(module: &mut Module, functions: &[Slot]) -> Result<(), Diagnostic> {
    let chosen: FxHashSet<Slot> = functions.iter().copied().collect();
    let is_an_exit =
        |problem: &Diagnostic| matches!(problem.code, "construct-exit" | "switch-case");
    let mut problems = problems_in(module, &chosen);
    let others = problems.iter().filter(|problem| !is_an_exit(problem));
    let beyond_relays: FxHashSet<Slot> =
        others.filter_map(|problem| problem.function(module)).collect();
    let revision = module.revision();
    let mut editor = Editor::new(module);
    for &function in functions.iter().filter(|function| !beyond_relays.contains(function)) {
        relay::relay_exits(&mut editor, function)?;
    }
    if module.revision() != revision {
        problems = problems_in(module, &chosen);
    }
    if !problems.is_empty() {
        structurize(module, &problems)?;
    }
    Ok(())
}

fn problems_in(module: &Module, functions: &FxHashSet<Slot>) -> Vec<Diagnostic> {
    let mut problems = check(module);
    problems.retain(|problem| {
        !is_interlock(problem)
            && problem.function(module).is_some_and(|found| functions.contains(&found))
    });
    problems
}
