//! Finds or makes what stands before the functions, each in its proper section.

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Bookmark, Id, Instruction, LimitError, Module, Slot};
use crate::grammar::{Op, Section};

/// An opcode with its operands, less the result id.
type Key = (Op, SmallVec<[u32; 3]>);

/// An index of a module's declarations. It follows the module's edits.
#[derive(Default)]
pub struct Globals {
    bookmark: Bookmark,
    known: FxHashMap<Key, Alike>,
    /// A decoration is part of what a declaration means, so these stand in for no other.
    decorated: FxHashSet<Id>,
    /// Where the search for each section's end starts.
    ends: [Option<Slot>; Section::COUNT],
}

/// The declarations that have had one key.
#[derive(Default)]
struct Alike {
    slots: SmallVec<[Slot; 2]>,
    /// How many at the start can no longer stand in for a new one.
    spent: usize,
}

impl Globals {
    fn update(&mut self, module: &Module) {
        if let Some(changes) = self.bookmark.advance(module) {
            let changed = changes.iter().filter_map(|change| module.try_get(change.slot));
            changed.filter(|found| found.parent().is_none()).for_each(|found| self.record(found));
        } else {
            *self = Globals { bookmark: self.bookmark, ..Globals::default() };
            module.globals().for_each(|found| self.record(found));
        }
    }

    fn record(&mut self, instruction: Instruction<'_>) {
        let op = instruction.op();
        if is_shareable(op) || instruction.extended_name() == Some("DebugInfoNone") {
            self.known.entry(key_of(instruction)).or_default().slots.push(instruction.slot());
        } else if op.is_annotation() && !matches!(op, Op::Name | Op::MemberName) {
            self.decorated.extend(instruction.annotation_targets());
        }
    }

    /// The declarations with these operands, which have the type but not the result.
    pub fn all(&mut self, module: &Module, op: Op, operands: &[u32]) -> SmallVec<[Slot; 2]> {
        self.update(module);
        let key = (op, SmallVec::from_slice(operands));
        let Some(alike) = self.known.get_mut(&key) else { return SmallVec::new() };
        alike.slots.retain(|&mut slot| has_key(module, slot, &key));
        alike.spent = 0;
        alike.slots.clone()
    }

    /// One of [`Self::all`] that can stand in for a new one.
    pub fn find(&mut self, module: &Module, op: Op, operands: &[u32]) -> Option<Slot> {
        self.update(module);
        let key = (op, SmallVec::from_slice(operands));
        let alike = self.known.get_mut(&key)?;
        let is_plain =
            |slot| module.get(slot).result().is_none_or(|id| !self.decorated.contains(&id));
        let is_fit = |slot| has_key(module, slot, &key) && (op.is_unique_type() || is_plain(slot));
        alike.spent += alike.slots[alike.spent..].iter().take_while(|&&slot| !is_fit(slot)).count();
        alike.slots.get(alike.spent).copied()
    }

    /// Makes an instruction at the end of its section, with a fresh result if it has one.
    pub fn add(
        &mut self,
        module: &mut Module,
        op: Op,
        operands: &[u32],
    ) -> Result<Slot, LimitError> {
        let end = self.end_of(module, op.section());
        let slot = module.create_with_result(op, operands)?;
        module.move_after(end, slot);
        Ok(slot)
    }

    pub fn find_or_add(
        &mut self,
        module: &mut Module,
        op: Op,
        operands: &[u32],
    ) -> Result<Slot, LimitError> {
        self.find(module, op, operands).map_or_else(|| self.add(module, op, operands), Ok)
    }

    /// The id of a declaration, made if need be. `operands` has the type but not the result.
    pub fn declare(
        &mut self,
        module: &mut Module,
        op: Op,
        operands: &[u32],
    ) -> Result<Id, LimitError> {
        let slot = self.find_or_add(module, op, operands)?;
        Ok(module.get(slot).result_id())
    }

    fn end_of(&mut self, module: &Module, section: Section) -> Option<Slot> {
        self.update(module);
        let mut end = self.ends[section as usize].and_then(|slot| module.live_at_or_before(slot));
        let first = end.map_or_else(|| module.instructions().next(), |end| module.get(end).next());
        let is_inside =
            |found: &Instruction<'_>| found.op() != Op::Function && found.op().section() <= section;
        let rest = std::iter::successors(first, |found| found.next()).take_while(is_inside);
        // Lines at the very end belong to the first function, and must stay next to it.
        end = rest.filter(|found| !found.op().is_line()).last().map(Instruction::slot).or(end);
        self.ends[section as usize] = end;
        end
    }

    pub fn bool_type(&mut self, module: &mut Module) -> Result<Id, LimitError> {
        self.declare(module, Op::TypeBool, &[])
    }

    pub fn u32_type(&mut self, module: &mut Module) -> Result<Id, LimitError> {
        self.declare(module, Op::TypeInt, &[32, 0])
    }

    pub fn u32_constant(&mut self, module: &mut Module, value: u32) -> Result<Id, LimitError> {
        let type_id = self.u32_type(module)?;
        self.declare(module, Op::Constant, &[type_id.0, value])
    }
}

fn has_key(module: &Module, slot: Slot, key: &Key) -> bool {
    module.try_get(slot).is_some_and(|found| key_of(found) == *key)
}

fn key_of(instruction: Instruction<'_>) -> Key {
    let mut operands = SmallVec::from_slice(&instruction.words()[1..]);
    if let Some(position) = usize::from(instruction.op().shape().result_word).checked_sub(1) {
        operands.remove(position);
    }
    (instruction.op(), operands)
}

/// Whether two declarations with the same operands can stand in for each other.
fn is_shareable(op: Op) -> bool {
    op.is_type()
        || op.is_constant()
        || matches!(op, Op::Undef | Op::Capability | Op::Extension | Op::ExtInstImport | Op::String)
}
