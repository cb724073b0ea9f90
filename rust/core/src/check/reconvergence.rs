//! The extra rule of the `MaximallyReconvergesKHR` execution mode.

use super::Checker;
use crate::analysis::{CallGraph, reconvergence_modes};
use crate::grammar::Op;
use crate::ir::{Field, Module};

/// Marks the functions that run under the mode. The list is empty if none does.
pub(super) fn maximal_functions(module: &Module) -> Vec<bool> {
    let mut modes = reconvergence_modes(module).peekable();
    if modes.peek().is_none() {
        return Vec::new();
    }
    let calls = CallGraph::new(module);
    calls.graph.reached_from(modes.filter_map(|mode| calls.node(mode.id(Field::EntryPoint))))
}

impl Checker<'_> {
    /// Only loop headers, merge blocks, continue targets and cases may join several blocks.
    pub(super) fn check_joins(&mut self) {
        let (cfg, graph) = (&self.analyses.cfg, self.analyses.cfg.graph());
        let mut may_join = vec![false; graph.node_count()];
        for node in self.nodes() {
            if let Some(declared) = cfg.declared_merge(node) {
                may_join[declared.merge] = true;
                if let Some(target) = declared.continue_target {
                    (may_join[node], may_join[target]) = (true, true);
                }
            }
            if cfg.block(node).ending == Op::Switch {
                graph.successors(node).iter().for_each(|&case| may_join[case] = true);
            }
        }
        for node in
            self.nodes().filter(|&node| !may_join[node] && graph.predecessors(node).len() > 1)
        {
            let message = format!(
                "block {} has several predecessors, which maximal reconvergence allows only for loop headers and merge, continue and switch targets",
                self.id(node)
            );
            self.report_flow("maximal-reconvergence", cfg.block(node).label, message);
        }
    }
}
