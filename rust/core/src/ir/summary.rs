//! What a module contains at all, so that a pass with nothing to do need not look.

use smallvec::SmallVec;
use spirv::{AddressingModel, Capability, Decoration};

use crate::grammar::{EnumKind, OPCODE_COUNT, Op};

/// One bit for each known opcode, and one for all unknown ones.
const OPCODE_SET_WORDS: usize = (OPCODE_COUNT + 1).div_ceil(64);

/// Grows with the module and never shrinks: after an erasure it may name an opcode or
/// a decoration that is gone.
#[derive(Clone, Default)]
pub struct Summary {
    opcodes: [u64; OPCODE_SET_WORDS],
    capabilities: ValueSet,
    decorations: ValueSet,
    addressing_model: u32,
}

impl Summary {
    pub fn has_opcode(&self, op: Op) -> bool {
        self.has_opcode_index(usize::from(op.shape().index))
    }

    pub fn has_unknown_opcode(&self) -> bool {
        self.has_opcode_index(OPCODE_COUNT)
    }

    /// Whether the capability is declared, itself or through one that implies it.
    pub fn has_capability(&self, capability: Capability) -> bool {
        self.has_capability_value(capability as u32)
    }

    pub fn has_capability_value(&self, capability: u32) -> bool {
        self.capabilities.contains(capability)
    }

    pub fn has_decoration(&self, decoration: Decoration) -> bool {
        self.has_decoration_value(decoration as u32)
    }

    pub fn has_decoration_value(&self, decoration: u32) -> bool {
        self.decorations.contains(decoration)
    }

    /// Forgets the capabilities, which unlike the rest must be exact, and takes these instead.
    pub(super) fn set_capabilities(&mut self, capabilities: &[u32]) {
        self.capabilities = ValueSet::default();
        capabilities.iter().for_each(|&capability| self.declare(capability));
    }

    /// Whether every pointer is an address, whatever its storage class.
    pub fn has_physical_addressing(&self) -> bool {
        self.addressing_model == AddressingModel::Physical32 as u32
            || self.addressing_model == AddressingModel::Physical64 as u32
    }

    fn has_opcode_index(&self, index: usize) -> bool {
        self.opcodes[index / 64] >> (index % 64) & 1 != 0
    }

    #[inline]
    pub(super) fn record_opcode(&mut self, op: Op) {
        let index = usize::from(op.shape().index);
        self.opcodes[index / 64] |= 1 << (index % 64);
    }

    #[inline(always)]
    pub(super) fn record(&mut self, words: &[u32]) {
        let op = Op::of(words[0]);
        self.record_opcode(op);
        match *words {
            [_, capability] if op == Op::Capability => self.declare(capability),
            [_, model, _] if op == Op::MemoryModel => self.addressing_model = model,
            [_, _, decoration, ..] if op.is_decoration() => self.decorations.insert(decoration),
            [_, _, _, decoration, ..] if op.is_member_decoration() => {
                self.decorations.insert(decoration);
            }
            _ => {}
        }
    }

    fn declare(&mut self, capability: u32) {
        self.capabilities.insert(capability);
        let implied = EnumKind::Capability.enumerant(capability).map(|known| known.implies);
        for &other in implied.unwrap_or_default() {
            self.declare(other);
        }
    }
}

/// Enumerant values: bits for the core ones, and a list for those from extensions.
#[derive(Clone, Default)]
struct ValueSet {
    core: u128,
    extended: SmallVec<[u16; 8]>,
}

impl ValueSet {
    fn contains(&self, value: u32) -> bool {
        match self.core.checked_shr(value) {
            Some(shifted) => shifted & 1 != 0,
            None => u16::try_from(value).is_ok_and(|v| self.extended.binary_search(&v).is_ok()),
        }
    }

    /// Values past 16 bits are unassigned, so nothing asks for them.
    #[inline]
    fn insert(&mut self, value: u32) {
        if let Some(bit) = 1u128.checked_shl(value) {
            self.core |= bit;
        } else if let Ok(value) = u16::try_from(value)
            && let Err(position) = self.extended.binary_search(&value)
        {
            self.extended.insert(position, value);
        }
    }
}
