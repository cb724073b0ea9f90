//! Erases instructions together with whatever only describes them.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use spirv::Decoration;

use crate::Diagnostic;
use crate::analysis::{Use, is_mention};
use crate::grammar::Op;
use crate::ir::{Field, Instruction, Module, Slot};
use crate::rewrite::Editor;

/// The number of `DebugInfoNone` in every set of debug information.
const DEBUG_INFO_NONE: u32 = 0;

impl Editor<'_> {
    /// Erases instructions, blocks and functions, unless something that stays needs one.
    pub fn erase_all(&mut self, roots: &[Slot]) -> Result<(), Diagnostic> {
        let mut doomed = FxHashSet::default();
        let mut slots = with_contents(self.module, roots)?;
        slots.retain(|&slot| doomed.insert(slot));
        let mut mentions = Vec::new();
        for id in slots.iter().filter_map(|&slot| self.module.get(slot).result()) {
            for at in
                self.uses.of(self.module, id).into_iter().filter(|at| !doomed.contains(&at.user))
            {
                if !is_mention(self.module, at) {
                    let message = format!("{id} cannot be erased, since this instruction uses it");
                    return Err(Diagnostic::new(Diagnostic::MISUSE, at.user, message));
                }
                mentions.push(at);
            }
        }
        let parameters = slots.iter().map(|&slot| self.module.get(slot));
        let resigned: BTreeSet<Slot> = parameters
            .filter(|found| found.op() == Op::FunctionParameter)
            .filter_map(|found| found.function().filter(|function| !doomed.contains(function)))
            .collect();
        // From the last word back, so that removing one does not move those still to come.
        mentions.sort_unstable();
        // A faulty module may define one id twice.
        mentions.dedup();
        mentions.into_iter().rev().try_for_each(|at| self.drop_mention(at))?;
        for slot in slots.into_iter().rev() {
            if self.module.try_get(slot).is_some() {
                self.erase(slot)?;
            }
        }
        resigned.into_iter().try_for_each(|function| self.refresh_signature(function))
    }

    /// Erases each of `roots` that has no effect and no use, then whatever only those used.
    /// Global variables go only as roots, and specialization constants never.
    pub fn prune(&mut self, roots: &[Slot]) -> Result<(), Diagnostic> {
        let is_root: FxHashSet<Slot> = roots.iter().copied().collect();
        let mut waiting = roots.to_vec();
        while let Some(slot) = waiting.pop() {
            let Some(found) = self.module.try_get(slot) else { continue };
            let is_global_variable = found.op().is_variable() && found.parent().is_none();
            if (is_global_variable && !is_root.contains(&slot))
                || !self.is_removable(found)
                || self.is_used(slot)
            {
                continue;
            }
            for part in
                with_contents(self.module, &[slot])?.into_iter().map(|part| self.module.get(part))
            {
                part.each_use_word(|word| {
                    waiting.extend(part.operand_definition(word).map(Instruction::slot));
                });
            }
            self.erase_all(&[slot])?;
        }
        Ok(())
    }

    pub(super) fn is_used(&mut self, slot: Slot) -> bool {
        let module = &*self.module;
        let is_need = |at| !is_mention(module, at);
        module.get(slot).result().is_some_and(|id| self.uses.find(module, id, is_need).is_some())
    }

    fn is_removable(&self, found: Instruction<'_>) -> bool {
        let (op, Some(id)) = (found.op(), found.result()) else { return false };
        let has = |decoration| self.annotations.decoration(self.module, id, decoration).is_some();
        match op {
            _ if has(Decoration::LinkageAttributes) => false,
            // The WorkgroupSize constant has its effect without a use.
            _ if op.is_constant() => !has(Decoration::BuiltIn),
            Op::Load => found.is_plain_access(),
            _ => op == Op::Function || op.is_type() || op.is_variable() || found.effects().is_pure,
        }
    }

    fn drop_mention(&mut self, at: Use) -> Result<(), Diagnostic> {
        let Some(user) = self.module.try_get(at.user) else { return Ok(()) };
        let word = usize::from(at.word);
        if user.op() == Op::EntryPoint {
            // Settling drops what is no variable. Closing the gap now would copy the whole list.
            self.module.set_id(at.user, word, user.id(Field::EntryPoint));
        } else if user.is_debug_info() && user.parent().is_none() {
            let operands = [user.word(Field::ResultType), user.word(Field::Set), DEBUG_INFO_NONE];
            let none = self.globals.declare(self.module, Op::ExtInst, &operands)?;
            self.module.set_id(at.user, word, none);
        } else if !user.op().is_annotation() {
            self.erase(at.user)?;
        }
        Ok(())
    }
}

/// The roots in order, each block and function followed by what it holds.
fn with_contents(module: &Module, roots: &[Slot]) -> Result<Vec<Slot>, Diagnostic> {
    let mut slots = Vec::with_capacity(roots.len());
    for root in roots.iter().map(|&root| module.get(root)) {
        match root.op() {
            Op::FunctionEnd => return Err(Diagnostic::misuse("erase the function, not its end")),
            Op::Function => {
                let line = root.previous().filter(|found| found.op() == Op::Line);
                let all = line.into_iter().chain(module.function_instructions(root.slot()));
                slots.extend(all.map(Instruction::slot));
            }
            Op::Label => {
                let all = [root].into_iter().chain(module.block_instructions(root.slot()));
                slots.extend(all.map(Instruction::slot));
            }
            _ => slots.push(root.slot()),
        }
    }
    Ok(slots)
}
