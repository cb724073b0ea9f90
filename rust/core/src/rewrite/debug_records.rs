//! The debug information that belongs to one function, though it is declared outside it.

use rustc_hash::FxHashSet;

use super::Editor;
use crate::ir::{Instruction, Slot};

/// The word of an extended instruction's first operand.
const FIRST: usize = 5;

/// A function's `DebugFunction`, with the lexical blocks, locals and inlined calls in it. Types,
/// and the records of the functions that were inlined, are shared, and so are left out.
pub fn own_records(editor: &mut Editor<'_>, function: Slot) -> Vec<Slot> {
    let (module, uses) = (&*editor.module, &mut editor.uses);
    if !module.imports_debug_info() {
        return Vec::new();
    }
    let id = module.get(function).result_id();
    let mut waiting: Vec<Instruction<'_>> = module
        .function_instructions(function)
        .filter(|found| found.extended_name() == Some("DebugFunctionDefinition"))
        .filter(|found| found.id(FIRST + 1) == id)
        .filter_map(|found| found.operand_definition(FIRST))
        .collect();
    if waiting.is_empty() {
        // In the older sets, the record names its function.
        waiting.extend(uses.of(module, id).into_iter().map(|at| module.get(at.user)));
    }
    waiting.retain(|found| found.extended_name() == Some("DebugFunction"));
    let (mut records, mut seen) = (Vec::new(), FxHashSet::default());
    while let Some(record) = waiting.pop() {
        if record.function().is_some() || !seen.insert(record.slot()) {
            continue;
        }
        records.push(record.slot());
        for at in uses.of(module, record.result_id()) {
            let user = module.get(at.user);
            waiting.extend((owner_word(user) == Some(usize::from(at.word))).then_some(user));
        }
    }
    records
}

/// The word that names the record which this one is a part of.
fn owner_word(record: Instruction<'_>) -> Option<usize> {
    let operand = match record.extended_name()? {
        "DebugTypeTemplate" => 0,
        "DebugInlinedVariable" => 1,
        "DebugLexicalBlockDiscriminator" => 2,
        "DebugLexicalBlock" => 3,
        "DebugLocalVariable" => 5,
        // Its scope, unless that was inlined in turn: then the outer call.
        "DebugInlinedAt" => return Some(record.words().len() - 1),
        _ => return None,
    };
    Some(FIRST + operand)
}
