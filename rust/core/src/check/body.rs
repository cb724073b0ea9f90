//! The one walk over a function that all the rules on single instructions share. It asks for the
//! function's graph only when a rule needs it, which in a function of one block is almost never.

use std::ops::Deref;

use super::Checker;
use super::ids::IdChecker;
use super::pointers::PointerChecker;
use super::recursion::CallOrder;
use crate::Diagnostic;
use crate::analysis::{ENTRY, FunctionAnalyses, Node};
use crate::grammar::Op;
use crate::ir::{Module, Slot};

/// What the walks know so far.
pub(super) struct Walker<'m> {
    pub module: &'m Module,
    pub ids: IdChecker<'m>,
    pub pointers: PointerChecker<'m>,
    pub calls: CallOrder,
}

pub(super) struct Body {
    /// Whether it is one well-formed block that does not branch, and so keeps every rule on flow.
    pub is_straight: bool,
    /// The faults of phis, then those of ids. They mean nothing if the blocks are ill-formed.
    pub problems: Vec<Diagnostic>,
}

impl Walker<'_> {
    pub fn walk(
        &mut self,
        function: Slot,
        analyses: &impl Deref<Target = FunctionAnalyses>,
    ) -> Body {
        let module = self.module;
        let (mut problems, mut id_problems) = (Vec::new(), Vec::new());
        let mut node: Option<Node> = None;
        let (mut is_at_start, mut previous) = (false, Op::Function);
        let (mut ends, mut is_straight) = (0, true);
        let caller = module.get(function).id(2);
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
                self.calls.record(caller, instruction.id(3));
            }
            self.ids.check_in_function(instruction, node, analyses, &mut id_problems);
            self.pointers.check(instruction);
            previous = op;
        }
        problems.append(&mut id_problems);
        Body { is_straight: is_straight && node == Some(ENTRY) && ends == 1, problems }
    }
}
