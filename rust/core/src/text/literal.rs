//! Literals whose spelling depends on a type.

use super::float::Format;
use super::integer::{self, NumberError};
use crate::ir::NumberType;

pub const UNSIGNED: NumberType = NumberType::Integer { width: 32, signed: false };
pub const SIGNED: NumberType = NumberType::Integer { width: 32, signed: true };
pub const FLOAT: NumberType = NumberType::Float { width: 32, encoding: None };

/// The literal's bits, or nothing if the type is one that only raw words can spell.
#[inline]
pub fn parse(text: &[u8], number: NumberType) -> Option<Result<u64, NumberError>> {
    match number {
        NumberType::Integer { width: width @ 1..=64, signed } => {
            Some(integer::parse(text, width, signed))
        }
        NumberType::Integer { .. } => None,
        NumberType::Float { width, encoding } => Some(Format::of(width, encoding)?.parse(text)),
    }
}

/// Writes a literal, unless no text would be read back as these words.
pub fn write(out: &mut Vec<u8>, words: &[u32], number: NumberType) -> bool {
    let bits = match (words, number.word_count()) {
        (&[low], 1) => u64::from(low),
        (&[low, high], 2) => u64::from(high) << 32 | u64::from(low),
        _ => return false,
    };
    match number {
        NumberType::Integer { width, signed } => {
            width > 0 && integer::write(out, bits, width, signed)
        }
        NumberType::Float { width, encoding } => {
            Format::of(width, encoding).is_some_and(|format| format.write(out, bits))
        }
    }
}

/// The type's name in a message.
pub fn describe(number: NumberType) -> String {
    match number {
        NumberType::Integer { width, signed: true } => format!("a signed {width}-bit integer"),
        NumberType::Integer { width, .. } => format!("an unsigned {width}-bit integer"),
        NumberType::Float { width, .. } => format!("a float of {width} bits"),
    }
}
