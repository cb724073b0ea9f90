//! Builds a module from a file's words.

use rustc_hash::FxHashMap;

use super::journal::Journal;
use super::module::{Entry, id_capacity};
use super::{Header, Id, IdMap, Module, Slot, Summary, Version};
use crate::grammar::Op;

/// The plain instructions that [`Loader::push`] must look at.
const NOTABLE: [Op; 5] =
    [Op::Capability, Op::MemoryModel, Op::Function, Op::FunctionEnd, Op::Label];

/// Indexes the instructions of a file's words, one after another.
pub(crate) struct Loader {
    pub module: Module,
    /// The function that has not ended yet.
    pub function: Option<Slot>,
    parent: Option<Slot>,
}

impl Loader {
    /// `words` must hold a header, and fewer than 2^32 words.
    pub fn new(words: Vec<u32>) -> Loader {
        let header = Header {
            version: Version(words[1]),
            generator: words[2],
            bound: words[3],
            schema: words[4],
        };
        let mut entries = Vec::with_capacity(words.len() / 3);
        entries.push(Entry::default());
        let module = Module {
            header,
            definitions: IdMap::with_capacity(id_capacity(header.bound, words.len())),
            words,
            entries,
            imports: FxHashMap::default(),
            functions: Vec::new(),
            summary: Summary::default(),
            contiguous: true,
            clock: 0,
            revision: 0,
            naming_revision: 0,
            block_keys: Default::default(),
            function_revisions: FxHashMap::default(),
            journal: Journal::default(),
        };
        Loader { module, function: None, parent: None }
    }

    #[inline]
    pub fn words(&self) -> &[u32] {
        &self.module.words
    }

    /// Adds the instructions from `offset` on that are plain and say nothing of the module as a
    /// whole, and returns where they end. Most are, and this takes no branch on their opcodes.
    #[inline]
    pub fn push_routine(&mut self, mut offset: usize) -> usize {
        let Module { words, entries, definitions, summary, .. } = &mut self.module;
        while let Some(&first) = words.get(offset) {
            let (op, count) = (Op::of(first), (first >> 16) as usize);
            let is_notable = NOTABLE.iter().fold(false, |any, &notable| any | (op == notable));
            if is_notable | !op.shape().is_plain(count) | (count > words.len() - offset) {
                break;
            }
            let slot = append(entries, offset, self.parent);
            summary.record_opcode(op);
            let result_word = usize::from(op.shape().result_word);
            let has_result = result_word != 0;
            let id = Id(words[offset + result_word] * u32::from(has_result));
            definitions.insert_if_vacant(id, slot, has_result);
            offset += count;
        }
        offset
    }

    /// Adds the instruction of `count` words at `offset`.
    #[inline]
    pub fn push(&mut self, op: Op, offset: usize, count: usize) -> Slot {
        let slot = Slot::at(self.module.entries.len() as u32);
        let mut parent = self.parent;
        match op {
            Op::Function => {
                self.module.functions.push(slot);
                (self.function, self.parent) = (Some(slot), Some(slot));
            }
            Op::Label if self.function.is_some() => {
                (parent, self.parent) = (self.function, Some(slot));
            }
            Op::FunctionEnd => (parent, self.parent) = (self.function.take(), None),
            _ => {}
        }
        append(&mut self.module.entries, offset, parent);
        self.module.register(slot, offset, count);
        slot
    }

    /// Ends the module after `word_count` words.
    pub fn finish(mut self, word_count: usize) -> Module {
        let entries = &mut self.module.entries;
        let last = entries.len() - 1;
        entries[0].next = Slot::from_index(1);
        entries[0].previous = Slot::from_index(last as u32);
        entries[last].next = None;
        self.module.words.truncate(word_count);
        self.module
    }
}

#[inline]
fn append(entries: &mut Vec<Entry>, offset: usize, parent: Option<Slot>) -> Slot {
    let index = entries.len() as u32;
    let (previous, next) = (Slot::from_index(index - 1), Slot::from_index(index + 1));
    entries.push(Entry { offset: offset as u32, previous, next, parent });
    Slot::at(index)
}
