//! No shader's entry point may reach a cycle of calls.

use spirv::ExecutionModel;

use crate::Diagnostic;
use crate::analysis::{CallGraph, DepthFirst};
use crate::grammar::Op;
use crate::ir::Module;

pub(super) fn problem(module: &Module) -> Option<Diagnostic> {
    if !module.summary().has_opcode(Op::FunctionCall) {
        return None;
    }
    let is_shader = |model| model != ExecutionModel::Kernel as u32;
    let entries: Vec<_> = module.entry_points().filter(|entry| is_shader(entry.word(1))).collect();
    entries.first()?;
    let calls = CallGraph::new(module);
    let roots = entries.iter().filter_map(|entry| calls.node(entry.id(2)));
    let &(_, callee) = DepthFirst::new(&calls.graph, roots).back_edges.first()?;
    let id = module.get(module.functions()[callee]).id(2);
    let message = format!("{id} calls itself, directly or not, and no shader may be recursive");
    // It is a fault of no one function, and keeps none from being repaired.
    Some(Diagnostic { code: "recursion", instruction: None, message, hint: None, target: None })
}
