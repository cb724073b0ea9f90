//! The values of integer constants after specialization, for array lengths and local sizes.

use rustc_hash::FxHashMap;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Id, Instruction, Module, NumberType};

use super::Specialization;

/// Booleans count as one-bit integers. What cannot be worked out has no entry.
pub struct Constants {
    values: FxHashMap<Id, Integer>,
}

#[derive(Clone, Copy)]
struct Integer {
    bits: u64,
    /// From 1 to 64.
    width: u32,
    is_signed: bool,
}

impl Integer {
    fn sign_extended(self) -> i64 {
        let unused = 64 - self.width;
        (self.bits << unused).cast_signed() >> unused
    }
}

impl Constants {
    /// Constants come after their operands, so one pass evaluates them all.
    pub fn new(module: &Module, specialization: &Specialization) -> Constants {
        let mut constants = Constants { values: FxHashMap::default() };
        for global in module.globals() {
            let Some((width, is_signed)) = integer_type(global) else { continue };
            let id = global.id(2);
            if let Some(bits) = specialization.bits(id).or_else(|| constants.evaluate(global)) {
                let bits = bits & (u64::MAX >> (64 - width));
                constants.values.insert(id, Integer { bits, width, is_signed });
            }
        }
        constants
    }

    pub fn unsigned(&self, id: Id) -> Option<u64> {
        self.values.get(&id).map(|integer| integer.bits)
    }

    /// The value, read with the signedness of its type.
    pub fn value(&self, id: Id) -> Option<i128> {
        let integer = self.values.get(&id)?;
        Some(if integer.is_signed { integer.sign_extended().into() } else { integer.bits.into() })
    }

    fn evaluate(&self, constant: Instruction<'_>) -> Option<u64> {
        match constant.op() {
            Op::ConstantTrue | Op::SpecConstantTrue => Some(1),
            Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull => Some(0),
            Op::Constant | Op::SpecConstant => {
                Some(u64::from(constant.word(4)) << 32 | u64::from(constant.word(3)))
            }
            Op::SpecConstantOp => self.operation(constant),
            _ => None,
        }
    }

    fn operation(&self, constant: Instruction<'_>) -> Option<u64> {
        let operand = |index: usize| self.values.get(&constant.id(4 + index)).copied();
        Some(match Op::of(constant.word(3)) {
            Op::CompositeExtract => self.extract(constant)?,
            Op::Select => operand(if operand(0)?.bits != 0 { 1 } else { 2 })?.bits,
            Op::UConvert => operand(0)?.bits,
            Op::SConvert => operand(0)?.sign_extended().cast_unsigned(),
            Op::SNegate => operand(0)?.bits.wrapping_neg(),
            Op::Not | Op::LogicalNot => !operand(0)?.bits,
            op => binary(op, operand(0)?, operand(1)?)?,
        })
    }

    fn extract(&self, extraction: Instruction<'_>) -> Option<u64> {
        let mut part = extraction.operand_definition(4)?;
        for &index in extraction.words().get(5..)? {
            if !matches!(part.op(), Op::ConstantComposite | Op::SpecConstantComposite) {
                return None;
            }
            part = part.operand_definition((index as usize).checked_add(3)?)?;
        }
        self.unsigned(part.result()?)
    }
}

/// The width and signedness of a result that is an integer or a boolean.
fn integer_type(value: Instruction<'_>) -> Option<(u32, bool)> {
    let declaration = value.type_definition()?;
    match NumberType::declared_by(declaration.words()) {
        Some(NumberType::Integer { width: width @ 1..=64, signed }) => Some((width, signed)),
        _ => (declaration.op() == Op::TypeBool).then_some((1, false)),
    }
}

fn binary(op: Op, first: Integer, second: Integer) -> Option<u64> {
    let (left, right) = (first.bits, second.bits);
    let shift = u32::try_from(right).ok().filter(|&shift| shift < first.width);
    Some(match op {
        Op::IAdd => left.wrapping_add(right),
        Op::ISub => left.wrapping_sub(right),
        Op::IMul => left.wrapping_mul(right),
        Op::UDiv => left.checked_div(right)?,
        Op::UMod => left.checked_rem(right)?,
        Op::ShiftLeftLogical => left << shift?,
        Op::ShiftRightLogical => left >> shift?,
        Op::ShiftRightArithmetic => (first.sign_extended() >> shift?).cast_unsigned(),
        Op::BitwiseAnd | Op::LogicalAnd => left & right,
        Op::BitwiseOr | Op::LogicalOr => left | right,
        Op::BitwiseXor => left ^ right,
        Op::IEqual | Op::LogicalEqual => (left == right).into(),
        Op::INotEqual | Op::LogicalNotEqual => (left != right).into(),
        Op::ULessThan => (left < right).into(),
        Op::ULessThanEqual => (left <= right).into(),
        Op::UGreaterThan => (left > right).into(),
        Op::UGreaterThanEqual => (left >= right).into(),
        _ => signed_binary(op, first.sign_extended(), second.sign_extended())?.cast_unsigned(),
    })
}

fn signed_binary(op: Op, left: i64, right: i64) -> Option<i64> {
    Some(match op {
        Op::SDiv => left.checked_div(right)?,
        Op::SRem => left.checked_rem(right)?,
        Op::SMod => left.checked_rem(right)?.checked_add(right)?.checked_rem(right)?,
        Op::SLessThan => (left < right).into(),
        Op::SLessThanEqual => (left <= right).into(),
        Op::SGreaterThan => (left > right).into(),
        Op::SGreaterThanEqual => (left >= right).into(),
        _ => return None,
    })
}
