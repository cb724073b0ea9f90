//! The one walk over a module that all the rules on single instructions share. It asks for a
//! function's graph only when a rule needs it, which in a function of one block is almost never.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::ops::Deref;

use super::ids::IdChecker;
use super::pointers::PointerChecker;
use super::recursion::CallOrder;
use super::{Checker, Rules};
use crate::Diagnostic;
use crate::analysis::{ENTRY, FunctionAnalyses, Node};
use crate::grammar::Op;
use crate::ir::{Field, Instruction, Module, Slot};

pub(super) struct Walker<'m> {
    module: &'m Module,
    ids: IdChecker<'m>,
    pointers: PointerChecker<'m>,
    pub calls: CallOrder,
    /// What stands [`between_functions`] that have yet to be checked.
    strays: VecDeque<(Slot, Instruction<'m>)>,
    problems: Vec<Diagnostic>,
}

struct Body {
    /// Whether it is one well-formed block that does not branch, and so keeps every rule on flow.
    is_straight: bool,
    /// The faults of phis, then those of ids. They mean nothing if the blocks are ill-formed.
    problems: Vec<Diagnostic>,
}

impl<'m> Walker<'m> {
    /// Checks all that is outside the functions.
    pub fn new(module: &'m Module) -> Self {
        let mut problems = Vec::new();
        let mut ids = IdChecker::new(module, &mut problems);
        let mut pointers = PointerChecker::new(module);
        for global in module.globals() {
            ids.check_outside_functions(global, &mut problems);
            pointers.declare(global);
        }
        pointers.check_globals();
        let strays = between_functions(module);
        strays.iter().for_each(|&(_, stray)| ids.check_outside_functions(stray, &mut problems));
        ids.pass_functions();
        Walker { module, ids, pointers, calls: CallOrder::default(), strays, problems }
    }

    /// Must see the functions in order.
    pub fn check_function(&mut self, function: Slot, rules: Rules) {
        let module = self.module;
        let analyses = LazyCell::new(|| FunctionAnalyses::new(module, function));
        let mut body = self.walk(function, &analyses);
        let problems = &mut self.problems;
        if body.is_straight
            || (Checker { module, analyses: &analyses, problems }).check_graph(rules)
        {
            self.problems.append(&mut body.problems);
        }
        while let Some(&(_, stray)) = self.strays.front().filter(|&&(after, _)| after == function) {
            self.pointers.check(stray);
            self.strays.pop_front();
        }
    }

    pub fn finish(mut self) -> Vec<Diagnostic> {
        self.problems.append(&mut self.pointers.finish());
        self.problems
    }

    fn walk(&mut self, function: Slot, analyses: &impl Deref<Target = FunctionAnalyses>) -> Body {
        let module = self.module;
        let (mut problems, mut id_problems) = (Vec::new(), Vec::new());
        let mut node: Option<Node> = None;
        let (mut is_at_start, mut previous) = (false, Op::Function);
        let (mut ends, mut is_straight) = (0, true);
        let caller = module.get(function).result_id();
        self.ids.begin_function();
        for instruction in module.function_instructions(function) {
            let op = instruction.op();
            match (op, node) {
                (Op::Label, _) => {
                    let next = node.map_or(ENTRY, |before| before + 1);
                    (node, is_at_start) = (Some(next), true);
                    self.ids.begin_block(next);
                }
                (Op::FunctionEnd, _) => {
                    is_straight &= previous.is_terminator() && !previous.is_branch();
                }
                (_, None) => is_straight &= matches!(op, Op::Function | Op::FunctionParameter),
                (Op::Phi, Some(node)) => {
                    let mut checker = Checker { module, analyses, problems: &mut problems };
                    checker.check_phi(node, instruction, is_at_start);
                }
                _ => {
                    ends += usize::from(op.is_terminator() || op.is_merge());
                    is_at_start = is_at_start && (op.is_line() || instruction.is_debug_info());
                }
            }
            if op == Op::FunctionCall {
                self.calls.record(caller, instruction.id(Field::Callee));
            }
            self.ids.check_in_function(instruction, node, analyses, &mut id_problems);
            self.pointers.check(instruction);
            previous = op;
        }
        problems.append(&mut id_problems);
        Body { is_straight: is_straight && node == Some(ENTRY) && ends == 1, problems }
    }
}

/// The instructions that are in no function though they come after one, each with that function.
fn between_functions(module: &Module) -> VecDeque<(Slot, Instruction<'_>)> {
    let mut strays = VecDeque::new();
    for &function in module.functions() {
        let rest = std::iter::successors(module.function_end(function).next(), |one| one.next());
        for stray in rest.take_while(|found| found.op() != Op::Function) {
            strays.push_back((function, stray));
        }
    }
    strays
}
