//! Questions about types.

use super::Instruction;
use crate::grammar::Op;

/// A scalar type, as far as it decides how a literal is stored and spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberType {
    Integer {
        width: u32,
        signed: bool,
    },
    /// `encoding` is an `FPEncoding`, or none for IEEE 754.
    Float {
        width: u32,
        encoding: Option<u32>,
    },
}

impl NumberType {
    /// The type that these words declare, if it is a number.
    #[inline]
    pub fn declared_by(words: &[u32]) -> Option<NumberType> {
        match (Op::of(*words.first()?), words.get(2..)?) {
            (Op::TypeInt, &[width, signed]) => {
                Some(NumberType::Integer { width, signed: signed != 0 })
            }
            (Op::TypeFloat, &[width, ref rest @ ..]) => {
                Some(NumberType::Float { width, encoding: rest.first().copied() })
            }
            _ => None,
        }
    }

    pub fn width(self) -> u32 {
        let (NumberType::Integer { width, .. } | NumberType::Float { width, .. }) = self;
        width
    }

    pub fn word_count(self) -> usize {
        self.width().div_ceil(32).max(1) as usize
    }
}

impl Instruction<'_> {
    /// The type of its `TypedNumber` operands: the selector's for a switch, else the result's.
    #[inline]
    pub fn literal_type(self) -> Option<NumberType> {
        let value = if self.op() == Op::Switch { self.operand_definition(1)? } else { self };
        NumberType::declared_by(value.type_definition()?.words())
    }

    /// For a pointer type, its storage class.
    pub fn pointer_storage_class(self) -> Option<u32> {
        matches!(self.op(), Op::TypePointer | Op::TypeUntypedPointerKHR).then(|| self.word(2))
    }
}
