//! Each id is in range, is defined once, and is defined wherever it is used.

use super::Checker;
use crate::Diagnostic;
use crate::analysis::Node;
use crate::grammar::Op;
use crate::ir::{Instruction, MAX_BOUND, Module};

pub(super) struct IdChecker<'m> {
    module: &'m Module,
    /// By slot, the instructions that have been checked, and so come before the current one.
    passed: Vec<bool>,
}

impl<'m> IdChecker<'m> {
    pub fn new(module: &'m Module) -> Self {
        IdChecker { module, passed: vec![false; module.slot_count()] }
    }

    pub fn check_outside_functions(&mut self, problems: &mut Vec<Diagnostic>) {
        let bound = self.module.header().bound;
        if bound > MAX_BOUND {
            let message = format!("the id bound is {bound}, and SPIR-V's limit is {MAX_BOUND}");
            let hint = Some("the compact-ids pass renumbers the ids");
            problems.push(Diagnostic {
                code: "id-range",
                instruction: None,
                message,
                hint,
                target: None,
            });
        }
        let is_outside =
            |found: &Instruction<'_>| found.parent().is_none() && found.op() != Op::Function;
        for instruction in self.module.instructions().filter(is_outside) {
            let op = instruction.op();
            if op == Op::Label || op == Op::Phi || op.is_terminator() || op.is_merge() {
                let message = format!("{op} is outside any function");
                problems.push(Diagnostic::new("block-shape", instruction.slot(), message));
            }
            instruction.each_use_word(|word| {
                if let Some(definition) = self.resolve(instruction, word, problems) {
                    self.check_global_order(instruction, word, definition, problems);
                }
            });
            self.check_result(instruction, problems);
        }
    }

    pub fn check_function(&mut self, checker: &mut Checker<'_>) {
        let mut node: Option<Node> = None;
        for instruction in self.module.function_instructions(checker.analyses.cfg.function) {
            if instruction.op() == Op::Label {
                node = Some(node.map_or(0, |previous| previous + 1));
            }
            instruction.each_use_word(|word| {
                // Merge instructions have their own rules for their labels.
                if !instruction.op().is_merge()
                    && let Some(definition) = self.resolve(instruction, word, checker.problems)
                    && definition.parent().is_some()
                {
                    self.check_local_use(checker, instruction, node, word, definition);
                }
            });
            self.check_result(instruction, checker.problems);
        }
    }

    #[inline]
    fn check_result(&mut self, instruction: Instruction<'_>, problems: &mut Vec<Diagnostic>) {
        let slot = instruction.slot();
        self.passed[slot.index()] = true;
        crate::interrupt::step(slot.index());
        let Some(id) = instruction.result() else { return };
        let bound = self.module.header().bound;
        if id.0 == 0 || id.0 >= bound {
            let message = format!("id {} is not between 1 and the header's bound of {bound}", id.0);
            problems.push(Diagnostic::new("id-range", slot, message));
        } else if self.module.definition(id).is_some_and(|first| first.slot() != slot) {
            problems.push(Diagnostic::new("duplicate-id", slot, format!("{id} is defined twice")));
        }
    }

    #[inline]
    fn resolve(
        &self,
        user: Instruction<'m>,
        word: usize,
        problems: &mut Vec<Diagnostic>,
    ) -> Option<Instruction<'m>> {
        let definition = user.operand_definition(word);
        // An unknown instruction may define any id.
        if definition.is_none() && !self.module.summary().has_unknown_opcode() {
            let message = format!("{} is never defined", user.id(word));
            problems.push(Diagnostic::new("undefined-id", user.slot(), message));
        }
        definition
    }

    fn check_global_order(
        &self,
        user: Instruction<'_>,
        word: usize,
        definition: Instruction<'_>,
        problems: &mut Vec<Diagnostic>,
    ) {
        if self.passed[definition.slot().index()] {
            return;
        }
        let is_local = definition.parent().is_some();
        let may_look_ahead = (user.result().is_none() && (!is_local || user.op().is_annotation()))
            || user.is_debug_info()
            || definition.op() == Op::Function
            || (definition.pointer_storage_class().is_some()
                && self.module.summary().has_opcode(Op::TypeForwardPointer));
        if !may_look_ahead {
            let message = format!("{} is used before it is defined", user.id(word));
            problems.push(Diagnostic::new("dominance", user.slot(), message));
        }
    }

    /// Checks a use of something that a function defines.
    fn check_local_use(
        &self,
        checker: &mut Checker<'_>,
        user: Instruction<'_>,
        node: Option<Node>,
        word: usize,
        definition: Instruction<'_>,
    ) {
        let (cfg, id, slot) = (&checker.analyses.cfg, user.id(word), user.slot());
        let is_earlier = self.passed[definition.slot().index()];
        let is_phi = user.op() == Op::Phi;
        if definition.op() == Op::Label
            || (is_earlier && !is_phi && definition.parent() == user.parent())
        {
            return;
        }
        if definition.function() != Some(cfg.function) {
            return checker.report("dominance", slot, format!("{id} belongs to another function"));
        }
        let (Some(home), Some(node)) = (cfg.node_of(definition), node) else { return };
        // A phi reads each value at the end of the block that it comes from.
        let Some(reader) = (if is_phi { cfg.node(user.id(word + 1)) } else { Some(node) }) else {
            return;
        };
        let dominators = checker.analyses.dominators();
        let is_live = dominators.is_reachable(reader);
        if is_live && !dominators.dominates(home, reader) {
            let (home, reader) = (checker.id(home), checker.id(reader));
            let message = format!(
                "{id} is defined in block {home}, which does not dominate its use in {reader}"
            );
            checker.report("dominance", slot, message);
        } else if !is_phi && !is_earlier && (home == reader || !is_live) {
            checker.report("dominance", slot, format!("{id} is used before it is defined"));
        } else if definition.op() == Op::SampledImage && !is_phi {
            let message =
                format!("{id} is an OpSampledImage, and may be used only in its own block");
            checker.report_flow("sampled-image", slot, message);
        }
    }
}
