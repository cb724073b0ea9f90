//! Arithmetic on scalars of any width up to 64 bits. Nothing here looks at a module.

use crate::grammar::Op;
use crate::ir::NumberType;

const HALF: NumberType = NumberType::Float { width: 16, encoding: None };
const SMALLEST_NORMAL_HALF: f64 = 1.0 / 16384.0;

/// A number, or a Boolean as an integer of the type [`Scalar::BOOL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    ty: NumberType,
    bits: u64,
}

impl Scalar {
    pub const BOOL: NumberType = NumberType::Integer { width: 1, signed: false };

    /// Keeps as many low bits as the type has, which must be from 1 to 64.
    pub fn new(ty: NumberType, bits: u64) -> Option<Scalar> {
        let mask = u64::MAX.checked_shr(64u32.checked_sub(ty.width())?)?;
        Some(Scalar { ty, bits: bits & mask })
    }

    /// The nearest float of the type, which is infinite if the value is too large.
    pub fn from_float(ty: NumberType, value: f64) -> Option<Scalar> {
        let infinity = || ty.bits_of_float(f64::INFINITY.copysign(value));
        Scalar::new(ty, ty.bits_of_float(value).or_else(infinity)?)
    }

    pub fn ty(self) -> NumberType {
        self.ty
    }

    /// The bits, zero-extended.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// An integer's value, read with the signedness of its type.
    pub fn integer(self) -> Option<i128> {
        let NumberType::Integer { signed, .. } = self.ty else { return None };
        Some(if signed { self.sign_extended() } else { self.bits.into() })
    }

    pub fn float(self) -> Option<f64> {
        self.ty.float_of_bits(self.bits)
    }

    fn sign_extended(self) -> i128 {
        let unused = 128 - self.ty.width();
        i128::from(self.bits) << unused >> unused
    }

    /// The result of an instruction, or `None` if the opcode or the operands are not known here.
    ///
    /// Where SPIR-V leaves the result undefined: an integer division or remainder by zero is
    /// zero, one that overflows wraps, a shift takes its count modulo 64, and a float that does
    /// not fit an integer type saturates.
    pub fn compute(op: Op, result: NumberType, operands: &[Scalar]) -> Option<Scalar> {
        match (op, operands) {
            (Op::Select, &[condition, chosen, other]) => {
                Some(if condition.bits != 0 { chosen } else { other })
            }
            (_, &[operand]) => unary(op, result, operand),
            (_, &[left, right]) => match left.float().zip(right.float()) {
                Some((left, right)) => Scalar::from_float(result, float_binary(op, left, right)?),
                None => Scalar::new(result, integer_binary(op, left, right)? as u64),
            },
            _ => None,
        }
    }
}

fn unary(op: Op, result: NumberType, operand: Scalar) -> Option<Scalar> {
    let integer = |value: i128| Scalar::new(result, value as u64);
    let float = |value: f64| Scalar::from_float(result, value);
    // Going through 64 bits would round twice.
    let converted = |value: i128| match result.width() {
        32 => float((value as f32).into()),
        _ => float(value as f64),
    };
    let count = 1i128 << Scalar::new(result, 0)?.ty.width();
    match op {
        Op::UConvert => integer(operand.bits.into()),
        Op::Bitcast if operand.ty.width() == result.width() => integer(operand.bits.into()),
        Op::SConvert => integer(operand.sign_extended()),
        Op::SNegate => integer(-operand.sign_extended()),
        Op::Not | Op::LogicalNot => integer(!operand.sign_extended()),
        Op::ConvertFToU => integer((operand.float()? as i128).clamp(0, count - 1)),
        Op::ConvertFToS => integer((operand.float()? as i128).clamp(-count / 2, count / 2 - 1)),
        Op::ConvertUToF => converted(operand.bits.into()),
        Op::ConvertSToF => converted(operand.sign_extended()),
        Op::FConvert => float(operand.float()?),
        Op::FNegate => float(-operand.float()?),
        Op::QuantizeToF16 => {
            let half = Scalar::from_float(HALF, operand.float()?)?.float()?;
            float(if half.abs() < SMALLEST_NORMAL_HALF { 0f64.copysign(half) } else { half })
        }
        _ => None,
    }
}

/// In 128 bits, of which the caller keeps the low ones.
fn integer_binary(op: Op, first: Scalar, second: Scalar) -> Option<i128> {
    let (left, right) = (i128::from(first.bits), i128::from(second.bits));
    let (signed_left, signed_right) = (first.sign_extended(), second.sign_extended());
    let shift = right % 64;
    Some(match op {
        Op::UDiv | Op::UMod | Op::SDiv | Op::SRem | Op::SMod if right == 0 => 0,
        Op::IAdd => left + right,
        Op::ISub => left - right,
        Op::IMul => left.wrapping_mul(right),
        Op::UDiv => left / right,
        Op::UMod => left % right,
        Op::SDiv => signed_left / signed_right,
        Op::SRem => signed_left % signed_right,
        Op::SMod => (signed_left % signed_right + signed_right) % signed_right,
        Op::ShiftLeftLogical => left << shift,
        Op::ShiftRightLogical => left >> shift,
        Op::ShiftRightArithmetic => signed_left >> shift,
        Op::BitwiseAnd | Op::LogicalAnd => left & right,
        Op::BitwiseOr | Op::LogicalOr => left | right,
        Op::BitwiseXor => left ^ right,
        Op::IEqual | Op::LogicalEqual => (left == right).into(),
        Op::INotEqual | Op::LogicalNotEqual => (left != right).into(),
        Op::ULessThan => (left < right).into(),
        Op::ULessThanEqual => (left <= right).into(),
        Op::UGreaterThan => (left > right).into(),
        Op::UGreaterThanEqual => (left >= right).into(),
        Op::SLessThan => (signed_left < signed_right).into(),
        Op::SLessThanEqual => (signed_left <= signed_right).into(),
        Op::SGreaterThan => (signed_left > signed_right).into(),
        Op::SGreaterThanEqual => (signed_left >= signed_right).into(),
        _ => return None,
    })
}

/// In 64 bits, which are enough that rounding again to 32 or fewer gives the nearest value.
fn float_binary(op: Op, left: f64, right: f64) -> Option<f64> {
    Some(match op {
        Op::FAdd => left + right,
        Op::FSub => left - right,
        Op::FMul => left * right,
        Op::FDiv => left / right,
        Op::FMod if left % right != 0.0 && (left < 0.0) != (right < 0.0) => left % right + right,
        Op::FRem | Op::FMod => left % right,
        _ => return None,
    })
}
