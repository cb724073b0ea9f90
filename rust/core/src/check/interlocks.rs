//! An entry point with an interlock mode runs one begin and then one end, and no other runs either.

use rustc_hash::FxHashSet;
use spirv::ExecutionModel;

use crate::Diagnostic;
use crate::analysis::{Interlocks, Node, interlock_modes};
use crate::ir::{Field, Id, Instruction, Module};

const HINT: &str = "the place-interlocks pass repairs this";

/// Whether a fault concerns interlocks, and so says nothing against its function's graph.
pub fn is_interlock(problem: &Diagnostic) -> bool {
    problem.code.starts_with("interlock-")
}

/// What keeps a function from being the entry point of an interlocked shader.
pub fn path_problem(module: &Module, interlocks: &Interlocks, node: Node) -> Option<Diagnostic> {
    let function = module.functions()[node];
    let id = module.get(function).result_id();
    if interlocks.recurses[node] {
        let message =
            format!("entry point {id} has recursive calls, so its interlocks cannot be counted");
        return Some(Diagnostic::new("interlock-recursion", function, message));
    }
    let (slot, reason) = interlocks.fault(module, node)?;
    let message = format!("in entry point {id}, {reason}");
    Some(Diagnostic::new("interlock-once", slot, message).with_hint(HINT))
}

pub fn interlock_problems(module: &Module, interlocks: &Interlocks) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let is_fragment = |entry: &Instruction<'_>| {
        entry.word(Field::ExecutionModel) == ExecutionModel::Fragment as u32
    };
    let fragments: FxHashSet<Id> = module
        .entry_points()
        .filter(is_fragment)
        .map(|entry| entry.id(Field::EntryPoint))
        .collect();
    let mut with_mode = FxHashSet::default();
    for mode in interlock_modes(module) {
        let id = mode.id(Field::EntryPoint);
        if !fragments.contains(&id) {
            problems.push(mode_problem(
                mode,
                id,
                "has an interlock mode, but is no fragment entry point",
            ));
        } else if !with_mode.insert(id) {
            problems.push(mode_problem(mode, id, "has more than one interlock mode"));
        } else if let Some(node) = interlocks.calls.node(id) {
            problems.extend(path_problem(module, interlocks, node));
        }
    }
    for entry in module.entry_points() {
        let id = entry.id(Field::EntryPoint);
        let holds = interlocks.calls.node(id).is_some_and(|node| interlocks.holds[node]);
        if holds && !is_fragment(&entry) {
            problems.push(mode_problem(
                entry,
                id,
                "reaches an interlock, but is no fragment shader",
            ));
        } else if holds && !with_mode.contains(&id) {
            problems.push(mode_problem(
                entry,
                id,
                "reaches an interlock, but has no interlock mode",
            ));
        }
    }
    problems
}

fn mode_problem(subject: Instruction<'_>, function: Id, fault: &str) -> Diagnostic {
    Diagnostic::new("interlock-mode", subject.slot(), format!("{function} {fault}")).with_hint(HINT)
}
