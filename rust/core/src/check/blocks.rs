//! Rules on single blocks and their order, which hold for kernels too.

use super::{Checker, Rules};
use crate::analysis::{ENTRY, Node, is_misplaced_merge};
use crate::grammar::Op;
use crate::ir::{Field, Instruction, Version};

impl Checker<'_> {
    /// Each instruction is in a block, and each block ends in one terminator with real targets.
    pub(super) fn check_block_shapes(&mut self) {
        let cfg = &self.analyses.cfg;
        let preamble = self.module.function_instructions(cfg.function).skip(1);
        for stray in preamble.take_while(|found| !matches!(found.op(), Op::Label | Op::FunctionEnd))
        {
            let op = stray.op();
            if op != Op::FunctionParameter
                && !op.is_line()
                && op.info().is_some()
                && !stray.is_debug_info()
            {
                self.report("block-shape", stray.slot(), format!("{op} is outside any block"));
            }
        }
        for (node, block) in cfg.blocks().iter().enumerate() {
            if cfg.node(block.id) != Some(node) {
                self.report("duplicate-id", block.label, format!("{} is defined twice", block.id));
            }
            self.check_terminator(node);
        }
    }

    fn check_terminator(&mut self, node: Node) {
        let block = self.analyses.cfg.block(node);
        if block.ends_early {
            let mut body = self.module.block_instructions(block.label);
            let early = body.find(|found| found.op().is_terminator());
            let message = format!("block {} goes on after its terminator", block.id);
            return self.report(
                "block-shape",
                early.map_or(block.last, Instruction::slot),
                message,
            );
        }
        // An unknown opcode may be a terminator.
        if !block.ending.is_terminator() && block.ending.info().is_some() {
            let message = format!("block {} has no terminator", block.id);
            return self.report("block-shape", block.last, message);
        }
        let last = self.terminator(node);
        if last.op() == Op::Switch && last.case_literal_words().is_none() && last.words().len() > 3
        {
            let message = format!("the selector {} is not an integer", last.id(Field::Condition));
            return self.report("block-shape", block.last, message);
        }
        for target in last.target_words().map(|word| last.id(word)) {
            if self.analyses.cfg.node(target).is_none() {
                let message = format!("the target {target} is not a block of this function");
                self.report("branch-target", block.last, message);
            }
        }
    }

    pub(super) fn check_block_order(&mut self) {
        for &source in self.analyses.cfg.graph().predecessors(ENTRY) {
            let message = format!("block {} branches to the entry block", self.id(source));
            self.report_edge("entry-block", source, ENTRY, message);
        }
        for node in self.nodes() {
            if let Some(above) =
                self.analyses.dominators().parent(node).filter(|&above| above > node)
            {
                let (id, above) = (self.id(node), self.id(above));
                let message = format!("block {id} comes before {above}, which dominates it");
                self.report_flow("block-order", self.analyses.cfg.block(node).label, message);
            }
        }
    }

    pub(super) fn check_distinct_labels(&mut self, rules: Rules) {
        if !rules.maximal_reconvergence && self.module.header().version < Version::new(1, 6) {
            return;
        }
        for node in self.nodes() {
            let branch = self.terminator(node);
            if branch.op() == Op::BranchConditional
                && branch.id(Field::IfTrue) == branch.id(Field::IfFalse)
            {
                let message = "a conditional branch needs two different labels, from SPIR-V 1.6 \
                               and under maximal reconvergence";
                self.report_flow("same-labels", branch.slot(), message);
            }
        }
    }

    pub(super) fn check_merge_instructions(&mut self) {
        let cfg = &self.analyses.cfg;
        let mut headers = vec![None; cfg.blocks().len()];
        for (node, block) in cfg.blocks().iter().enumerate() {
            let Some(slot) = block.merge else { continue };
            if block.has_misplaced_merge {
                let body = self.module.block_instructions(block.label);
                body.for_each(|found| self.check_placement(found));
            }
            let Some(declared) = cfg.declared_merge(node) else {
                self.report_flow(
                    "merge-target",
                    slot,
                    "it names something that is not a block of this function",
                );
                continue;
            };
            let merge = self.id(declared.merge);
            if let Some(other) = headers[declared.merge].replace(block.id) {
                let message =
                    format!("block {merge} is the merge of both {other} and {}", block.id);
                self.report_flow("shared-merge", slot, message);
            }
            if declared.continue_target == Some(declared.merge) {
                let message =
                    format!("block {merge} is both a loop's merge and its continue target");
                self.report_flow("merge-target", slot, message);
            } else if declared.continue_target.is_some() && declared.merge == node {
                self.report_flow("merge-target", slot, format!("loop {merge} is its own merge"));
            }
        }
    }

    fn check_placement(&mut self, merge: Instruction<'_>) {
        if merge.next().is_some_and(|next| is_misplaced_merge(merge.op(), next.op())) {
            let other = if merge.op() == Op::LoopMerge { Op::Branch } else { Op::Switch };
            let message =
                format!("{} must directly precede OpBranchConditional or {other}", merge.op());
            self.report_flow("merge-placement", merge.slot(), message);
        }
    }
}
