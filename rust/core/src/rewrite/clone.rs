//! Copies instructions with fresh ids.

use rustc_hash::FxHashMap;

use super::debug_records::own_records;
use super::editor::require_own_ids;
use super::{Editor, require_understood};
use crate::Diagnostic;
use crate::grammar::Op;
use crate::ir::{Id, Instruction, Slot};

#[derive(Default)]
pub struct Copies {
    /// The copy of each result.
    pub ids: FxHashMap<Id, Id>,
    /// Each original with its copy, in order.
    pub slots: Vec<(Slot, Slot)>,
}

impl Copies {
    /// The copy of an id, or the id itself if it was defined elsewhere.
    pub fn id(&self, original: Id) -> Id {
        self.ids.get(&original).copied().unwrap_or(original)
    }
}

/// Puts copies of `sources`, with their names and decorations, after `anchor`. Where the
/// originals use one another, so do the copies.
pub fn clone_instructions(
    editor: &mut Editor<'_>,
    sources: &[Slot],
    anchor: Slot,
) -> Result<Copies, Diagnostic> {
    clone_with_records(editor, sources, anchor, &[])
}

/// Copies a function to the end of the module. The copy is no entry point, and is not exported.
/// It has its own `DebugFunction`, since one of those may describe only one function.
pub fn clone_function(editor: &mut Editor<'_>, function: Slot) -> Result<Copies, Diagnostic> {
    let module = &*editor.module;
    require_own_ids(module, function)?;
    let line = module.get(function).previous().filter(|found| found.op() == Op::Line);
    let sources = line.into_iter().chain(module.function_instructions(function));
    let sources: Vec<Slot> = sources.map(Instruction::slot).collect();
    let end = module.last().unwrap_or(function);
    let records = own_records(editor, function);
    clone_with_records(editor, &sources, end, &records)
}

/// The copy of each global record follows its original, and so also all that it refers to.
fn clone_with_records(
    editor: &mut Editor<'_>,
    sources: &[Slot],
    mut anchor: Slot,
    records: &[Slot],
) -> Result<Copies, Diagnostic> {
    let all = || sources.iter().chain(records).copied();
    all().try_for_each(|source| require_understood(editor.module.get(source)))?;
    let mut copies = Copies::default();
    for source in all() {
        if let Some(original) = editor.module.get(source).result() {
            let copy = editor.module.fresh_id()?;
            copies.ids.insert(original, copy);
            editor.annotations.copy(editor.module, original, copy)?;
        }
    }
    let mut words = Vec::new();
    for (index, source) in all().enumerate() {
        let original = editor.module.get(source);
        original.words().clone_into(&mut words);
        original.each_id_word(|word| words[word] = copies.id(original.id(word)).0);
        let after = if index < sources.len() { anchor } else { source };
        anchor = editor.module.insert_after(after, original.op(), &words[1..])?;
        copies.slots.push((source, anchor));
    }
    Ok(copies)
}
