//! The rules that passes rely on and repair: ids, phis, structured control flow and pointers, as
//! `spirv-val` judges them, and interlocks. The time is nearly linear in the module's size.

mod admission;
mod blocks;
mod body;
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

use std::cell::LazyCell;

use spirv::Capability;

use crate::Diagnostic;
use crate::analysis::{FunctionAnalyses, Interlocks, Node};
use crate::grammar::Op;
use crate::ir::{Id, Instruction, Module, Slot};
pub use admission::{admit, admit_declarations};
use body::{Body, Walker};
pub(crate) use function::{is_structured, shape_problem};
use ids::IdChecker;
pub use interlocks::{interlock_problems, is_interlock, path_problem};
use pointers::PointerChecker;
pub(crate) use pointers::argument_obstacle;
pub use pointers::is_pointer_fault;
use recursion::CallOrder;

const STRUCTURIZE_HINT: &str = "the structurize pass repairs this";

/// Every fault in a module. Faults that merely follow from another are mostly left out.
pub fn check(module: &Module) -> Vec<Diagnostic> {
    // Only shaders need structured control flow; kernels do not.
    check_with(module, module.summary().has_capability(Capability::Shader))
}

/// Like [`check`], but the caller says whether control flow must be structured.
pub fn check_with(module: &Module, structured: bool) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let strays = between_functions(module);
    let mut walker = Walker {
        module,
        ids: IdChecker::new(module, &mut problems),
        pointers: PointerChecker::new(module),
        calls: CallOrder::default(),
    };
    for global in module.globals() {
        walker.ids.check_outside_functions(global, &mut problems);
        walker.pointers.declare(global);
    }
    walker.pointers.check_globals();
    strays.iter().for_each(|&(_, stray)| walker.ids.check_outside_functions(stray, &mut problems));
    walker.ids.pass_functions();

    let maximal = reconvergence::maximal_functions(module);
    let mut strays = strays.into_iter().peekable();
    for (index, &function) in module.functions().iter().enumerate() {
        let analyses = LazyCell::new(|| FunctionAnalyses::new(module, function));
        let Body { is_straight, problems: mut in_body } = walker.walk(function, &analyses);
        let rules = Rules { structured, maximal_reconvergence: maximal.get(index) == Some(&true) };
        if is_straight
            || (Checker { module, analyses: &analyses, problems: &mut problems }).check_graph(rules)
        {
            problems.append(&mut in_body);
        }
        while let Some((_, stray)) = strays.next_if(|&(after, _)| after == function) {
            walker.pointers.check(stray);
        }
    }
    problems.append(&mut walker.pointers.finish());
    if let Some(interlocks) = Interlocks::new(module) {
        problems.extend(interlock_problems(module, &interlocks));
    }
    if walker.calls.may_have_cycle()
        && !problems.iter().any(|problem| problem.code == "interlock-recursion")
    {
        problems.extend(recursion::problem(module));
    }
    problems
}

/// Whether a fault is one that restructuring its function repairs.
pub fn is_control_flow(problem: &Diagnostic) -> bool {
    problem.hint == Some(STRUCTURIZE_HINT)
}

/// Whether a fault kept `check` from telling what its function's blocks and branches are.
pub(crate) fn hides_the_graph(problem: &Diagnostic) -> bool {
    matches!(problem.code, "block-shape" | "branch-target" | "duplicate-id")
}

/// The instructions that are in no function though they come after one, each with that function.
fn between_functions(module: &Module) -> Vec<(Slot, Instruction<'_>)> {
    let mut strays = Vec::new();
    for &function in module.functions() {
        let rest = std::iter::successors(module.function_end(function).next(), |one| one.next());
        for stray in rest.take_while(|found| found.op() != Op::Function) {
            strays.push((function, stray));
        }
    }
    strays
}

/// Which control-flow rules a function must keep.
#[derive(Clone, Copy)]
struct Rules {
    structured: bool,
    maximal_reconvergence: bool,
}

/// Checks the graph of one function. Each group of rules adds its methods in a file of its own.
struct Checker<'a> {
    module: &'a Module,
    analyses: &'a FunctionAnalyses,
    problems: &'a mut Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    /// Checks the blocks and the flow between them, and says whether the blocks are well-formed.
    fn check_graph(&mut self, rules: Rules) -> bool {
        if !self.passes(Self::check_block_shapes) {
            return false;
        }
        if self.nodes().is_empty() {
            return true;
        }
        self.check_block_order();
        self.check_distinct_labels(rules);
        if self.passes(Self::check_merge_instructions) && rules.structured {
            self.check_structure();
        }
        if rules.maximal_reconvergence {
            self.check_joins();
        }
        true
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
