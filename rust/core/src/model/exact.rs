//! The part of scalar arithmetic on which all devices agree, and which may therefore be folded.

use super::Scalar;
use crate::grammar::Op;
use crate::ir::NumberType;

/// Above this, the error of a product or a quotient of doubles cannot underflow to zero.
const SMALLEST_JUDGED: f64 = 1e-100;

impl Scalar {
    /// Like [`Self::compute`], but `None` where the result is undefined, or may depend on how a
    /// device rounds, or treats subnormal numbers, infinities and NaNs.
    pub fn compute_exactly(op: Op, result: NumberType, operands: &[Scalar]) -> Option<Scalar> {
        if !operands.iter().all(|operand| operand.is_ordinary()) {
            return None;
        }
        if let &[left, right] = operands
            && let Some(holds) = compare(op, left, right)
        {
            return Scalar::new(result, holds.into());
        }
        let value = Scalar::compute(op, result, operands).filter(|value| value.is_ordinary())?;
        is_exact(op, value, operands)?.then_some(value)
    }

    /// The same, for the instructions of GLSL.std.450 that never round.
    pub fn compute_glsl(name: &str, result: NumberType, operands: &[Scalar]) -> Option<Scalar> {
        if matches!(result, NumberType::Float { .. }) {
            let read = |operand: &Scalar| operand.float().filter(|_| operand.is_ordinary());
            let numbers: Vec<f64> = operands.iter().map(read).collect::<Option<_>>()?;
            return Scalar::from_float(result, glsl_on_floats(name, &numbers)?);
        }
        let read = |operand: &Scalar| operand.as_integer(name.starts_with('S'));
        let numbers: Vec<i128> = operands.iter().map(read).collect::<Option<_>>()?;
        let value = match (name, &numbers[..]) {
            ("SAbs", &[x]) => x.abs(),
            ("SSign", &[x]) => x.signum(),
            ("SMin" | "UMin", &[x, y]) => x.min(y),
            ("SMax" | "UMax", &[x, y]) => x.max(y),
            ("SClamp" | "UClamp", &[x, low, high]) if low <= high => x.clamp(low, high),
            _ => return None,
        };
        Scalar::new(result, value as u64)
    }

    /// An integer's value, whatever the signedness of its type.
    pub fn as_integer(self, signed: bool) -> Option<i128> {
        let NumberType::Integer { width, .. } = self.ty() else { return None };
        Scalar::new(NumberType::Integer { width, signed }, self.bits())?.integer()
    }

    /// Whether it is an integer, zero or a normal float.
    fn is_ordinary(self) -> bool {
        let smallest = match self.ty() {
            NumberType::Integer { .. } => return true,
            NumberType::Float { width: 16, encoding: None } => 1.0 / 16384.0,
            NumberType::Float { width: 32, encoding: None } => f32::MIN_POSITIVE.into(),
            NumberType::Float { width: 64, encoding: None } => SMALLEST_JUDGED,
            NumberType::Float { .. } => return false,
        };
        self.float().is_some_and(|x| x == 0.0 || (x.is_finite() && x.abs() >= smallest))
    }
}

fn glsl_on_floats(name: &str, numbers: &[f64]) -> Option<f64> {
    Some(match (name, numbers) {
        ("FAbs", &[x]) => x.abs(),
        ("FSign", &[x]) => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        ("Floor", &[x]) => x.floor(),
        ("Ceil", &[x]) => x.ceil(),
        ("Trunc", &[x]) => x.trunc(),
        ("RoundEven", &[x]) => x.round_ties_even(),
        // Each device chooses the way in which a half goes.
        ("Round", &[x]) if x.fract().abs() != 0.5 => x.round(),
        ("FMin" | "NMin", &[x, y]) => x.min(y),
        ("FMax" | "NMax", &[x, y]) => x.max(y),
        ("FClamp" | "NClamp", &[x, low, high]) if low <= high => x.clamp(low, high),
        _ => return None,
    })
}

/// With no NaN, ordered and unordered comparisons are the same.
fn compare(op: Op, left: Scalar, right: Scalar) -> Option<bool> {
    let (left, right) = (left.float()?, right.float()?);
    Some(match op {
        Op::FOrdEqual | Op::FUnordEqual => left == right,
        Op::FOrdNotEqual | Op::FUnordNotEqual => left != right,
        Op::FOrdLessThan | Op::FUnordLessThan => left < right,
        Op::FOrdGreaterThan | Op::FUnordGreaterThan => left > right,
        Op::FOrdLessThanEqual | Op::FUnordLessThanEqual => left <= right,
        Op::FOrdGreaterThanEqual | Op::FUnordGreaterThanEqual => left >= right,
        _ => return None,
    })
}

fn is_exact(op: Op, value: Scalar, operands: &[Scalar]) -> Option<bool> {
    let (first, last) = (*operands.first()?, *operands.last()?);
    let floats = || Some((first.float()?, last.float()?, value.float()?));
    let adds_up = |x: f64, y: f64, sum: f64| sum - x == y && sum - y == x;
    Some(match op {
        Op::UDiv | Op::UMod => last.bits() != 0,
        Op::SDiv => {
            Some(first.as_integer(true)?.checked_div(last.as_integer(true)?)?)
                == value.as_integer(true)
        }
        // Where Vulkan defines these for a negative dividend, it is as SPIR-V does.
        Op::SRem | Op::SMod => last.as_integer(true)? > 0,
        Op::ShiftLeftLogical | Op::ShiftRightLogical | Op::ShiftRightArithmetic => {
            last.bits() < first.ty().width().into()
        }
        Op::ConvertFToU => first.float()? >= 0.0 && first.float()? as i128 == value.bits().into(),
        Op::ConvertFToS => first.float()? as i128 == value.as_integer(true)?,
        Op::ConvertUToF => value.float()? as i128 == first.bits().into(),
        Op::ConvertSToF => value.float()? as i128 == first.as_integer(true)?,
        Op::FConvert | Op::QuantizeToF16 => value.float()? == first.float()?,
        Op::FAdd => floats().is_some_and(|(x, y, sum)| adds_up(x, y, sum)),
        Op::FSub => floats().is_some_and(|(x, y, sum)| adds_up(x, -y, sum)),
        Op::FMul => floats().is_some_and(|(x, y, product)| x.mul_add(y, -product) == 0.0),
        Op::FDiv => floats().is_some_and(|(x, y, quotient)| quotient.mul_add(y, -x) == 0.0),
        Op::FRem | Op::FMod => false,
        _ => true,
    })
}
