//! Makes functions, blocks and parameters, and keeps each function's type true to them.

use super::is_frame;
use crate::Diagnostic;
use crate::grammar::Op;
use crate::ir::{Field, Id, Instruction, Slot};
use crate::rewrite::Editor;

impl Editor<'_> {
    /// Adds a function with one empty block, at the end of the module.
    pub fn add_function(&mut self, result: Id, parameters: &[Id]) -> Result<Slot, Diagnostic> {
        let types: Vec<u32> = [result].iter().chain(parameters).map(|id| id.0).collect();
        let signature = self.globals.declare(self.module, Op::TypeFunction, &types)?;
        let mut parts =
            vec![self.module.create_with_result(Op::Function, &[result.0, 0, signature.0])?];
        for parameter in parameters {
            parts.push(self.module.create_with_result(Op::FunctionParameter, &[parameter.0])?);
        }
        parts.push(self.module.create_with_result(Op::Label, &[])?);
        parts.push(self.module.create(Op::FunctionEnd, &[])?);
        for &part in &parts {
            self.module.move_after(self.module.last(), part);
        }
        Ok(parts[0])
    }

    /// Adds an empty block after the one with this label, or at the end of this function.
    pub fn add_block(&mut self, after: Slot) -> Result<Slot, Diagnostic> {
        let last = match self.module.get(after).op() {
            Op::Label => {
                self.module.block_instructions(after).last().map_or(after, Instruction::slot)
            }
            _ => self.module.function_end(after).previous().map_or(after, Instruction::slot),
        };
        let label = self.module.create_with_result(Op::Label, &[])?;
        self.module.move_after(Some(last), label);
        Ok(label)
    }

    /// Adds a parameter before another, or after the last. The calls are the caller's to change.
    pub fn add_parameter(
        &mut self,
        function: Slot,
        type_id: Id,
        before: Option<Slot>,
    ) -> Result<Slot, Diagnostic> {
        let parameters: Vec<Slot> =
            self.module.parameters(function).map(Instruction::slot).collect();
        if before.is_some_and(|before| !parameters.contains(&before)) {
            return Err(Diagnostic::misuse("that is not a parameter of this function"));
        }
        let previous = parameters.into_iter().take_while(|&other| Some(other) != before).last();
        let slot = self.module.create_with_result(Op::FunctionParameter, &[type_id.0])?;
        self.module.move_after(previous.or(Some(function)), slot);
        self.refresh_signature(slot)?;
        Ok(slot)
    }

    /// After an edit to a function's result or parameters, gives it the type that they make.
    pub(super) fn refresh_signature(&mut self, edited: Slot) -> Result<(), Diagnostic> {
        let edited = self.module.get(edited);
        let Some(function) = edited.function().filter(|_| is_frame(edited.op())) else {
            return Ok(());
        };
        let header = self.module.get(function);
        let parts = [header].into_iter().chain(self.module.parameters(function));
        let types: Vec<u32> = parts.map(|part| part.word(Field::ResultType)).collect();
        let old = header
            .operand_definition(Field::FunctionType)
            .filter(|found| found.op() == Op::TypeFunction);
        if old.is_some_and(|old| old.operand_words() == types) {
            return Ok(());
        }
        let old = old.map(Instruction::slot);
        let signature = self.globals.declare(self.module, Op::TypeFunction, &types)?;
        self.module.set_id(function, Field::FunctionType, signature);
        // The types in it stay, since the caller may hold them.
        match old {
            Some(old) if !self.is_used(old) => self.erase_all(&[old]),
            _ => Ok(()),
        }
    }
}
