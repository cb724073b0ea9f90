//! The primitive edits. They keep the side tables right; keeping the module valid is the
//! caller's job.

use smallvec::SmallVec;
use spirv::Decoration;

use super::journal::Journal;
use super::module::Entry;
use super::{Change, Field, Id, Instruction, Module, Position, Slot};
use crate::grammar::Op;
use crate::limits::{MAX_BOUND, MAX_BYTES, MAX_WORDS};
use crate::{interrupt, memory};

/// How many words a module may gain between two estimates of the memory that it needs.
const ESTIMATE_INTERVAL: usize = 1 << 18;

/// An edit that would pass one of SPIR-V's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    #[error("the result would need an id above {}, SPIR-V's limit", MAX_BOUND - 1)]
    Ids,
    #[error("the result would need an {0} of more than {MAX_WORDS} words, SPIR-V's limit")]
    Words(Op),
    #[error("the result would be larger than {} MiB, spvkit's limit", MAX_BYTES >> 20)]
    Size,
    #[error(transparent)]
    Memory(#[from] memory::Shortage),
}

impl Module {
    pub fn fresh_id(&mut self) -> Result<Id, LimitError> {
        loop {
            let id = Id(self.header.bound.max(1));
            if id.0 >= MAX_BOUND {
                return Err(LimitError::Ids);
            }
            self.header.bound = id.0 + 1;
            self.touch(None);
            // A wrong header may understate the bound.
            if self.definitions.get(id).is_none() {
                return Ok(id);
            }
        }
    }

    /// Makes an instruction that is not yet in the list. `operands` includes type and result.
    pub fn create(&mut self, op: Op, operands: &[u32]) -> Result<Slot, LimitError> {
        let offset = self.append_words(op, operands)?;
        let index = u32::try_from(self.entries.len()).ok();
        let slot = index.and_then(Slot::from_index).ok_or(LimitError::Size)?;
        self.entries.push(Entry { offset, ..Entry::default() });
        self.register(slot, offset as usize, operands.len() + 1);
        self.journal.changes.push(Change { slot, word: None });
        Ok(slot)
    }

    /// Like [`Self::create`], but `operands` lacks the result, which is a fresh id.
    pub fn create_with_result(&mut self, op: Op, operands: &[u32]) -> Result<Slot, LimitError> {
        if operands.len() + 1 + usize::from(op.shape().result_word != 0) > MAX_WORDS {
            return Err(LimitError::Words(op));
        }
        let mut words = SmallVec::<[u32; 8]>::from_slice(operands);
        if let Some(position) = usize::from(op.shape().result_word).checked_sub(1) {
            words.insert(position, self.fresh_id()?.0);
        }
        self.create(op, &words)
    }

    /// Makes an instruction, in the same block or scope as `anchor` and just after it.
    pub fn insert_after(
        &mut self,
        anchor: Slot,
        op: Op,
        operands: &[u32],
    ) -> Result<Slot, LimitError> {
        let slot = self.create(op, operands)?;
        self.move_after(Some(anchor), slot);
        Ok(slot)
    }

    pub fn insert_before(
        &mut self,
        anchor: Slot,
        op: Op,
        operands: &[u32],
    ) -> Result<Slot, LimitError> {
        let slot = self.create(op, operands)?;
        self.move_after(self.entries[anchor.index()].previous, slot);
        Ok(slot)
    }

    /// Moves one instruction to just after `anchor`, or to the start of the module. Moving a
    /// label does not move its block: the instructions that follow it must be moved in turn.
    pub fn move_after(&mut self, anchor: Option<Slot>, slot: Slot) {
        self.unlink(slot);
        let parent = anchor.map(|anchor| self.get(anchor)).and_then(|anchor| match anchor.op() {
            Op::FunctionEnd => None,
            _ if matches!(self.get(slot).op(), Op::Label | Op::FunctionEnd) => anchor.function(),
            // A label that strays outside every function starts no block.
            Op::Label if anchor.parent().is_none() => None,
            Op::Function | Op::Label => Some(anchor.slot()),
            _ => anchor.parent(),
        });
        let parent = parent.map(|parent| self.block_keys.key(parent));
        let next = self.entry(anchor).next.replace(slot);
        self.entry(next).previous = Some(slot);
        let offset = self.entries[slot.index()].offset;
        self.entries[slot.index()] = Entry { offset, previous: anchor, next, parent };
        if self.get(slot).op() == Op::Function {
            self.list_function(slot);
        }
        self.touch(Some(slot));
    }

    /// Makes each label the [block](Instruction::block) of what the other held, in constant time.
    /// Nothing moves, so the caller must then move any that stand under the wrong label.
    pub fn swap_blocks(&mut self, first: Slot, second: Slot) {
        self.block_keys.swap(first, second);
    }

    fn list_function(&mut self, function: Slot) {
        let earlier =
            std::iter::successors(self.get(function).previous(), |found| found.previous());
        let before = earlier.filter_map(|found| found.function()).next();
        let position = before.and_then(|before| self.function_position(before));
        self.functions.insert(position.map_or(0, |position| position + 1), function);
    }

    /// Gives an instruction another opcode or other operands, keeping its slot and its result.
    pub fn replace(&mut self, slot: Slot, op: Op, operands: &[u32]) -> Result<(), LimitError> {
        let offset = self.append_words(op, operands)?;
        self.touch(Some(slot));
        self.entries[slot.index()].offset = offset;
        self.summary.record(&self.words[offset as usize..]);
        self.review_capabilities(op);
        self.journal.changes.push(Change { slot, word: None });
        self.touch(Some(slot));
        Ok(())
    }

    /// Changes an id that an instruction uses.
    pub fn set_id(&mut self, slot: Slot, at: impl Position, id: Id) {
        let word_index = at.index(self.get(slot).op());
        debug_assert!((1..self.get(slot).words().len()).contains(&word_index));
        self.words[self.entries[slot.index()].offset as usize + word_index] = id.0;
        self.journal.changes.push(Change { slot, word: Some(word_index as u16) });
        self.touch(Some(slot));
    }

    pub fn erase(&mut self, slot: Slot) {
        let (op, result) = (self.get(slot).op(), self.get(slot).result());
        if let Some(id) = result.filter(|&id| self.definitions.get(id) == Some(slot)) {
            self.definitions.remove(id);
            self.imports.remove(&id);
        }
        self.touch(Some(slot));
        self.unlink(slot);
        let entry = &mut self.entries[slot.index()];
        *entry = Entry { previous: entry.previous, ..Entry::default() };
        self.review_capabilities(op);
    }

    fn review_capabilities(&mut self, edited: Op) {
        if edited == Op::Capability {
            let declared = self.globals().filter(|found| found.op() == Op::Capability);
            let values: Vec<u32> = declared.map(|found| found.word(Field::Capability)).collect();
            self.summary.set_capabilities(&values);
        }
    }

    /// Rewrites every id in the module. `rename` sees them in file order and must be one-to-one.
    /// If an instruction is not understood, returns it and changes nothing.
    pub fn rename_ids(&mut self, mut rename: impl FnMut(Id) -> Id) -> Result<(), Slot> {
        // Operand layouts depend on the old ids, so the old words stay until the walk ends.
        let mut words = self.words.clone();
        let mut definitions = self.id_map();
        let mut highest = 0;
        for instruction in self.instructions() {
            let offset = self.entries[instruction.slot().index()].offset as usize;
            let (old, new) = (instruction.words(), &mut words[offset..]);
            let understood = instruction.each_id_word(
                #[inline(always)]
                |index| {
                    new[index] = rename(Id(old[index])).0;
                    highest = highest.max(new[index]);
                },
            );
            if !understood {
                return Err(instruction.slot());
            }
            let result_word = usize::from(instruction.op().shape().result_word);
            let has_result = result_word != 0;
            let id = Id(words[offset + result_word] * u32::from(has_result));
            definitions.insert_if_vacant(id, instruction.slot(), has_result);
        }
        let bound = highest.saturating_add(1);
        if words == self.words && bound == self.header.bound {
            return Ok(());
        }
        self.imports = self.imports.iter().map(|(&id, &import)| (rename(id), import)).collect();
        (self.words, self.definitions, self.header.bound) = (words, definitions, bound);
        self.touch(None);
        self.naming_revision = self.clock;
        self.function_revisions = self.functions.iter().map(|&slot| (slot, self.clock)).collect();
        self.restart_journal();
        Ok(())
    }

    /// Goes back to an earlier copy of this module. Slots made since then stay dead for good.
    pub fn roll_back(&mut self, mut earlier: Module) {
        earlier.entries.resize(self.entries.len().max(earlier.entries.len()), Entry::default());
        earlier.clock = self.clock.max(earlier.clock);
        *self = earlier;
        self.restart_journal();
    }

    fn restart_journal(&mut self) {
        self.clock += 1;
        self.journal = Journal { epoch: self.clock, changes: Vec::new() };
    }

    fn append_words(&mut self, op: Op, operands: &[u32]) -> Result<u32, LimitError> {
        let count = operands.len() + 1;
        if count > MAX_WORDS {
            return Err(LimitError::Words(op));
        }
        if 4 * (self.words.len() + count) > MAX_BYTES {
            return Err(LimitError::Size);
        }
        if self.words.len() % ESTIMATE_INTERVAL + count >= ESTIMATE_INTERVAL {
            memory::require_for_module(&self.words)?;
        }
        let offset = self.words.len() as u32;
        self.contiguous = false;
        self.words.push((count as u32) << 16 | u32::from(op.0));
        self.words.extend_from_slice(operands);
        Ok(offset)
    }

    fn entry(&mut self, slot: Option<Slot>) -> &mut Entry {
        &mut self.entries[slot.map_or(0, Slot::index)]
    }

    fn unlink(&mut self, slot: Slot) {
        self.contiguous = false;
        let Entry { previous, next, .. } = self.entries[slot.index()];
        if self.entry(previous).next == Some(slot) {
            self.touch(Some(slot));
            self.entry(previous).next = next;
            self.entry(next).previous = previous;
            if self.get(slot).op() == Op::Function
                && let Some(position) = self.function_position(slot)
            {
                self.functions.remove(position);
            }
        }
    }

    /// Raises the header's version, if it is lower.
    pub fn require_version(&mut self, version: super::Version) {
        if self.header.version < version {
            self.header.version = version;
            self.words[1] = version.0;
            self.touch(None);
        }
    }

    /// Expires what was computed about the module, and about the function that holds `slot`.
    fn touch(&mut self, slot: Option<Slot>) {
        self.clock += 1;
        self.revision = self.clock;
        if slot.is_some_and(|slot| gives_a_name(self.get(slot))) {
            self.naming_revision = self.clock;
        }
        if let Some(function) = slot.and_then(|slot| self.get(slot).function()) {
            self.function_revisions.insert(function, self.clock);
        }
        interrupt::step(self.clock as usize);
    }
}

fn gives_a_name(instruction: Instruction<'_>) -> bool {
    match instruction.op() {
        Op::Name => true,
        Op::Decorate => instruction.sets(Decoration::BuiltIn),
        op => op.is_type() || op.is_constant(),
    }
}
