//! Which functions call which.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Graph, Node};
use crate::grammar::Op;
use crate::ir::{Field, Id, Module};

/// A node is an index into [`Module::functions`].
pub struct CallGraph {
    pub graph: Graph,
    nodes: FxHashMap<Id, Node>,
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let functions = module.functions();
        let numbered = functions.iter().enumerate().rev();
        let nodes: FxHashMap<_, _> =
            numbered.map(|(node, &f)| (module.get(f).result_id(), node)).collect();
        let graph = Graph::new(functions.len(), |node, callees| {
            let body = module.function_instructions(functions[node]);
            let calls = body.filter(|instruction| instruction.op() == Op::FunctionCall);
            callees.extend(calls.filter_map(|call| nodes.get(&call.id(Field::Callee))));
        });
        CallGraph { graph, nodes }
    }

    /// A function and all that it calls. The work follows their number, not the module's size.
    pub fn reached_from(&self, function: Id) -> Vec<Node> {
        let mut nodes = Vec::from_iter(self.node(function));
        let mut seen = FxHashSet::from_iter(self.node(function));
        let mut index = 0;
        while let Some(&node) = nodes.get(index) {
            nodes.extend(self.graph.successors(node).iter().filter(|&&callee| seen.insert(callee)));
            index += 1;
        }
        nodes
    }

    pub fn node(&self, function: Id) -> Option<Node> {
        self.nodes.get(&function).copied()
    }
}
