//! Removes the code and the declarations that have no bearing on what a module does.

use rustc_hash::FxHashSet;

use super::editor::require_own_ids;
use super::unreachable::remove_unreachable_blocks;
use super::{Editor, Side, require_understood};
use crate::Diagnostic;
use crate::analysis::{DeadCode, dead_code, unused_keeping};
use crate::grammar::Op;
use crate::ir::{Field, Instruction, Module, Slot};

/// `kept` has the global variables that stay even if nothing uses them.
pub fn remove_dead_code(editor: &mut Editor<'_>, kept: &[Slot]) -> Result<(), Diagnostic> {
    require_editable(editor.module)?;
    for function in editor.module.functions().to_vec() {
        remove_unreachable_blocks(editor, function)?;
    }
    let kept: FxHashSet<Slot> = kept.iter().copied().collect();
    // A declaration that goes may have been all that exposed a function or a variable.
    loop {
        editor.annotations.update(editor.module);
        let dead = dead_code(editor.module, &editor.annotations);
        remove(editor, dead)?;
        editor.annotations.update(editor.module);
        let unused = unused_keeping(editor.module, &editor.annotations, |variable| {
            kept.contains(&variable.slot())
        });
        if unused.is_empty() {
            return Ok(());
        }
        editor.erase_all(&unused)?;
    }
}

/// Refuses a module in which a rewrite could miss a use, or take one definition for another.
pub(super) fn require_editable(module: &Module) -> Result<(), Diagnostic> {
    module.instructions().try_for_each(require_understood)?;
    module.functions().iter().try_for_each(|&function| require_own_ids(module, function))
}

fn remove(editor: &mut Editor<'_>, dead: DeadCode) -> Result<(), Diagnostic> {
    let DeadCode { mut instructions, arguments, results } = dead;
    results.iter().try_for_each(|&function| return_nothing(editor, function))?;
    let results: FxHashSet<Slot> = results.into_iter().collect();
    for (slot, unread) in arguments {
        let call = editor.module.get(slot);
        let callee = call.operand_definition(Field::Callee);
        let void = callee.filter(|one| results.contains(&one.slot())).and_then(|one| one.ty());
        let words = call.positions(Field::First).filter(|word| !unread.contains(word));
        let mut operands = vec![void.map_or(call.id(Field::ResultType), |void| void.id()).0];
        operands.extend(words.map(|word| call.word(word)));
        if void.is_some() {
            // A new call, since what describes the old one describes its value.
            editor.insert(slot, Side::Before, Op::FunctionCall, &operands)?;
            instructions.push(slot);
        } else {
            editor.replace(slot, Op::FunctionCall, &operands)?;
        }
    }
    editor.erase_all(&instructions)
}

fn return_nothing(editor: &mut Editor<'_>, function: Slot) -> Result<(), Diagnostic> {
    let body = editor.module.function_instructions(function);
    let returns = body.filter(|found| found.op() == Op::ReturnValue).map(Instruction::slot);
    for slot in returns.collect::<Vec<_>>() {
        editor.module.replace(slot, Op::Return, &[])?;
    }
    let void = editor.globals.declare(editor.module, Op::TypeVoid, &[])?;
    let operands = [&[void.0], editor.module.get(function).operand_words()].concat();
    editor.replace(function, Op::Function, &operands)
}
