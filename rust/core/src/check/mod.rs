//! The rules that passes rely on and repair: ids, phis and structured control flow, as
//! `spirv-val` judges them, in time nearly linear in the module's size.

mod admission;
mod blocks;
mod function;
mod ids;
mod interlocks;
mod phis;
mod pointers;
mod reconvergence;
mod recursion;
mod structure;
mod switches;
mod variable_pointers;

use spirv::Capability;

use crate::Diagnostic;
use crate::analysis::{Block, FunctionAnalyses, Interlocks, Node};
use crate::ir::{Id, Instruction, Module, Slot};
pub use admission::{admit, admit_declarations};
pub use function::{is_structured, shape_problem};
pub use interlocks::{interlock_problems, is_interlock, path_problem};
pub use pointers::{argument_obstacle, is_pointer_fault};

const STRUCTURIZE_HINT: &str = "the structurize pass repairs this";

/// Every fault in a module. Faults that merely follow from another are mostly left out.
pub fn check(module: &Module) -> Vec<Diagnostic> {
    // Only shaders need structured control flow; kernels do not.
    check_with(module, module.summary().has_capability(Capability::Shader))
}

/// Like [`check`], but the caller says whether control flow must be structured.
pub fn check_with(module: &Module, structured: bool) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let mut ids = ids::IdChecker::new(module);
    ids.check_outside_functions(&mut problems);
    let maximal = reconvergence::maximal_functions(module);
    for (index, &function) in module.functions().iter().enumerate() {
        let analyses = FunctionAnalyses::new(module, function);
        let mut checker = Checker { module, analyses: &analyses, problems: &mut problems };
        if checker.passes(Checker::check_block_shapes) {
            let maximal_reconvergence = maximal.get(index) == Some(&true);
            checker.check_flow(Rules { structured, maximal_reconvergence });
            checker.check_phis();
            ids.check_function(&mut checker);
        }
    }
    pointers::check(module, &mut problems);
    if let Some(interlocks) = Interlocks::new(module) {
        problems.extend(interlock_problems(module, &interlocks));
    }
    if !problems.iter().any(|problem| problem.code == "interlock-recursion") {
        problems.extend(recursion::problem(module));
    }
    problems
}

/// Whether a fault is one that restructuring its function repairs.
pub fn is_control_flow(problem: &Diagnostic) -> bool {
    problem.hint == Some(STRUCTURIZE_HINT)
}

/// Which control-flow rules a function must keep.
#[derive(Clone, Copy)]
struct Rules {
    structured: bool,
    maximal_reconvergence: bool,
}

/// Checks one function. Each file of this module adds the methods for one group of rules.
struct Checker<'a> {
    module: &'a Module,
    analyses: &'a FunctionAnalyses,
    problems: &'a mut Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    fn check_flow(&mut self, rules: Rules) {
        let blocks = self.analyses.cfg.blocks();
        let is_straight =
            |block: &Block| block.merge.is_none() && !self.module.get(block.last).op().is_branch();
        if blocks.len() <= 1 && blocks.iter().all(is_straight) {
            return;
        }
        self.check_block_order();
        self.check_distinct_labels(rules);
        if self.passes(Self::check_merge_instructions) && rules.structured {
            self.check_structure();
        }
        if rules.maximal_reconvergence {
            self.check_joins();
        }
    }

    /// Runs some rules, and says whether they all held.
    fn passes(&mut self, rules: impl FnOnce(&mut Self)) -> bool {
        let before = self.problems.len();
        rules(self);
        self.problems.len() == before
    }

    fn report(&mut self, code: &'static str, instruction: Slot, message: impl Into<String>) {
        self.problems.push(Diagnostic::new(code, instruction, message));
    }

    /// Reports a fault that restructuring repairs.
    fn report_flow(&mut self, code: &'static str, instruction: Slot, message: impl Into<String>) {
        let problem = Diagnostic::new(code, instruction, message);
        self.problems.push(problem.with_hint(STRUCTURIZE_HINT));
    }

    /// Like [`Self::report_flow`], for a fault that is one edge.
    fn report_edge(&mut self, code: &'static str, source: Node, target: Node, message: String) {
        let problem = Diagnostic::new(code, self.terminator(source).slot(), message);
        let target = Some(self.id(target));
        self.problems.push(Diagnostic { target, ..problem.with_hint(STRUCTURIZE_HINT) });
    }

    fn id(&self, node: Node) -> Id {
        self.analyses.cfg.block(node).id
    }

    fn terminator(&self, node: Node) -> Instruction<'a> {
        self.module.get(self.analyses.cfg.block(node).last)
    }

    fn nodes(&self) -> std::ops::Range<Node> {
        0..self.analyses.cfg.blocks().len()
    }
}
