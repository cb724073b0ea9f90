//! Which instructions depend on the set of invocations that execute them together.

use super::CallGraph;
use crate::grammar::Op;
use crate::ir::{Field, Instruction, Module};

pub struct Convergence {
    calls: CallGraph,
    convergent_functions: Vec<bool>,
}

impl Convergence {
    pub fn new(module: &Module, calls: CallGraph) -> Convergence {
        let functions = module.functions();
        // An imported function may do anything.
        let is_source = |&node: &usize| {
            let mut body = module.function_instructions(functions[node]);
            !module.get(functions[node]).has_body()
                || body.any(|found| found.effects().is_convergent)
        };
        let mut convergent_functions = vec![false; functions.len()];
        calls
            .graph
            .mark_reaching((0..functions.len()).filter(is_source), &mut convergent_functions);
        Convergence { calls, convergent_functions }
    }

    /// Whether it is a barrier, a derivative, a subgroup operation or the like, or calls one.
    pub fn is_convergent(&self, instruction: Instruction<'_>) -> bool {
        if instruction.op() == Op::FunctionCall {
            return self
                .calls
                .node(instruction.id(Field::Callee))
                .is_none_or(|f| self.convergent_functions[f]);
        }
        instruction.effects().is_convergent
    }
}
