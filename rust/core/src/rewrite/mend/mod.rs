//! Makes functions valid again after their loops were split, changing as little as it can.
//!
//! A copy usually has one fault: it leaves several constructs at once. That is mended in place,
//! which keeps every other merge as it was declared. Anything else goes to the structurizer.

mod escapes;
mod relay;

use rustc_hash::FxHashSet;

use super::{Editor, structurize};
use crate::Diagnostic;
use crate::check::check;
use crate::ir::{Module, Slot};

pub fn mend(module: &mut Module, functions: &[Slot]) -> Result<(), Diagnostic> {
    let chosen: FxHashSet<Slot> = functions.iter().copied().collect();
    let is_an_exit = |problem: &Diagnostic| matches!(problem.code, "construct-exit" | "switch-case");
    let mut problems = problems_in(module, &chosen);
    let others = problems.iter().filter(|problem| !is_an_exit(problem));
    let beyond_relays: FxHashSet<Slot> = others.filter_map(|problem| function_of(module, problem)).collect();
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
    problems.retain(|problem| function_of(module, problem).is_some_and(|found| functions.contains(&found)));
    problems
}

fn function_of(module: &Module, problem: &Diagnostic) -> Option<Slot> {
    module.get(problem.instruction?).function()
}
