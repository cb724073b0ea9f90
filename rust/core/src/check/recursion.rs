//! No shader's entry point may reach a cycle of calls.

use spirv::ExecutionModel;

use crate::Diagnostic;
use crate::analysis::{CallGraph, DepthFirst};
use crate::ir::{Field, Id, Module};

/// Whether calls lead to higher ids, lower ones or both. A cycle needs both.
#[derive(Default)]
pub(super) struct CallOrder {
    rises: bool,
    falls: bool,
}

impl CallOrder {
    pub fn record(&mut self, caller: Id, callee: Id) {
        self.rises |= callee >= caller;
        self.falls |= callee <= caller;
    }

    pub fn may_have_cycle(&self) -> bool {
        self.rises && self.falls
    }
}

pub(super) fn problem(module: &Module) -> Option<Diagnostic> {
    let is_shader = |model| model != ExecutionModel::Kernel as u32;
    let entries: Vec<_> = module
        .entry_points()
        .filter(|entry| is_shader(entry.word(Field::ExecutionModel)))
        .collect();
    entries.first()?;
    let calls = CallGraph::new(module);
    let roots = entries.iter().filter_map(|entry| calls.node(entry.id(Field::EntryPoint)));
    let &(_, callee) = DepthFirst::new(&calls.graph, roots).back_edges.first()?;
    let id = module.get(module.functions()[callee]).result_id();
    let message = format!("{id} calls itself, directly or not, and no shader may be recursive");
    // It is a fault of no one function, and keeps none from being repaired.
    Some(Diagnostic::of_module("recursion", message))
}
