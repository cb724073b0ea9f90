//! Computes pointers and handles again in the blocks that use them.
//!
//! This is sound because an operand's definition dominated the instruction, which dominated the
//! use: the operand cannot have changed in between without the instruction running again.

use rustc_hash::FxHashMap;
use spirv::StorageClass;

use super::{Read, Scope};
use crate::Diagnostic;
use crate::analysis::{Node, Use};
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, Slot};
use crate::model::Type;
use crate::rewrite::Editor;

pub(super) struct Recomputer<'a> {
    scope: Scope<'a>,
    copies: FxHashMap<(Node, Id), Id>,
    /// The reads that phis must serve.
    remaining: Vec<Read>,
}

impl<'a> Recomputer<'a> {
    pub fn new(scope: Scope<'a>) -> Self {
        Recomputer { scope, copies: FxHashMap::default(), remaining: Vec::new() }
    }

    /// Serves the reads that a copy can serve. Returns the others, and those of the copies.
    /// Within a block, reads must come in order.
    pub fn resolve(
        mut self,
        editor: &mut Editor<'_>,
        reads: Vec<Read>,
    ) -> Result<Vec<Read>, Diagnostic> {
        for read in reads {
            if editor.module.definition(read.value).is_some_and(should_recompute) {
                let anchor = read.anchor(editor.module, &self.scope.analyses.cfg);
                let copy = self.copy_with_operands(editor, read.value, read.block, anchor)?;
                read.redirect(editor.module, copy);
            } else {
                self.remaining.push(read);
            }
        }
        Ok(self.remaining)
    }

    fn copy_with_operands(
        &mut self,
        editor: &mut Editor<'_>,
        value: Id,
        block: Node,
        anchor: Slot,
    ) -> Result<Id, Diagnostic> {
        let mut waiting = vec![value];
        while let Some(source) = waiting.last().and_then(|&id| editor.module.definition(id)) {
            let id = source.result_id();
            if self.copies.contains_key(&(block, id)) {
                waiting.pop();
                continue;
            }
            if waiting.len() > editor.module.slot_count() {
                let message = format!("{id} is computed from itself");
                return Err(Diagnostic::new("dominance", source.slot(), message));
            }
            let missing = self.unavailable_operands(source, block);
            let is_due = |&&word: &&usize| {
                source.operand_definition(word).is_some_and(should_recompute)
                    && !self.copies.contains_key(&(block, source.id(word)))
            };
            if let Some(&word) = missing.iter().find(is_due) {
                waiting.push(source.id(word));
                continue;
            }
            let (slot, copy) = editor.copy_before(anchor, source.slot())?;
            self.copies.insert((block, id), copy);
            missing.into_iter().for_each(|word| self.supply(editor, slot, word, block));
        }
        Ok(self.copies.get(&(block, value)).copied().unwrap_or(value))
    }

    fn unavailable_operands(&self, source: Instruction<'_>, block: Node) -> Vec<usize> {
        let mut words = Vec::new();
        source.each_use_word(|word| {
            let operand = source.operand_definition(word);
            if operand.is_some_and(|found| !self.scope.is_available(found, block)) {
                words.push(word);
            }
        });
        words
    }

    /// Points an operand of a copy at another copy, or leaves it for a phi.
    fn supply(&mut self, editor: &mut Editor<'_>, user: Slot, word: usize, block: Node) {
        let value = editor.module.get(user).id(word);
        match self.copies.get(&(block, value)) {
            Some(&copy) => editor.module.set_id(user, word, copy),
            None => self.remaining.push(Read { at: Use { user, word: word as u16 }, block, value }),
        }
    }
}

fn should_recompute(definition: Instruction<'_>) -> bool {
    let is_opaque = |ty: Type<'_>| ty.is_logical_pointer() || ty.is_handle();
    match definition.op() {
        // Handles sit in memory that nothing writes, so loading one again gives the same.
        Op::Load => {
            let pointer = definition.operand_definition(Field::Pointer);
            pointer.and_then(Instruction::storage_class) == Some(StorageClass::UniformConstant)
        }
        Op::Phi => false,
        _ => definition.ty().is_some_and(is_opaque) && definition.effects().is_pure,
    }
}
