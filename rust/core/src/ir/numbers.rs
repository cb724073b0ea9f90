//! How numbers are stored in literals.

use spirv::FPEncoding;

use super::{Field, Instruction};
use crate::grammar::Op;

/// A scalar type, as far as it decides how a literal is stored and spelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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

    /// Nothing if the value is out of range. A negative one is sign-extended.
    pub fn bits_of_integer(self, value: i128) -> Option<u64> {
        match self {
            NumberType::Integer { width: width @ 1..=64, signed } => {
                let lowest = if signed { -(1 << (width - 1)) } else { 0 };
                (lowest..lowest + (1 << width)).contains(&value).then_some(value as u64)
            }
            _ => self.bits_of_float(value as f64),
        }
    }

    /// Nothing if the value overflows, or the type is no float that is known here.
    pub fn bits_of_float(self, value: f64) -> Option<u64> {
        let NumberType::Float { width, encoding } = self else { return None };
        match (width, encoding.map(FPEncoding::from_u32)) {
            (64, None) => Some(value.to_bits()),
            (32, None) => narrow(value, 8, 23),
            (16, None) => narrow(value, 5, 10),
            (16, Some(Some(FPEncoding::BFloat16KHR))) => narrow(value, 8, 7),
            _ => None,
        }
    }

    /// The inverse of [`Self::bits_of_float`].
    pub fn float_of_bits(self, bits: u64) -> Option<f64> {
        let NumberType::Float { width, encoding } = self else { return None };
        match (width, encoding.map(FPEncoding::from_u32)) {
            (64, None) => Some(f64::from_bits(bits)),
            (32, None) => Some(f32::from_bits(bits as u32).into()),
            (16, None) => Some(half(bits as u16)),
            (16, Some(Some(FPEncoding::BFloat16KHR))) => {
                Some(f32::from_bits((bits as u32) << 16).into())
            }
            _ => None,
        }
    }
}

impl Instruction<'_> {
    /// The type of its `TypedNumber` operands: the selector's for a switch, else the result's.
    #[inline]
    pub fn literal_type(self) -> Option<NumberType> {
        let value =
            if self.op() == Op::Switch { self.operand_definition(Field::Condition)? } else { self };
        NumberType::declared_by(value.type_definition()?.words())
    }
}

fn half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 0x1F), f64::from(bits & 0x3FF));
    let magnitude = match exponent {
        0 => fraction * 2f64.powi(-24),
        0x1F if fraction == 0.0 => f64::INFINITY,
        0x1F => f64::NAN,
        _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    magnitude.copysign(if bits >> 15 == 0 { 1.0 } else { -1.0 })
}

/// Rounds to the nearest value of a smaller IEEE format, ties to even. None if it overflows.
fn narrow(value: f64, exponent_bits: i32, fraction_bits: i32) -> Option<u64> {
    let sign = u64::from(value.is_sign_negative()) << (exponent_bits + fraction_bits);
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    if !value.is_finite() {
        return Some(sign | infinity | u64::from(value.is_nan()) << (fraction_bits - 1));
    }
    let lowest_exponent = 2 - (1 << (exponent_bits - 1));
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).max(lowest_exponent);
    let significand = (value.abs() * 2f64.powi(fraction_bits - exponent)).round_ties_even() as u64;
    // The leading bit adds one to the exponent field, as does a carry out of the rounding.
    let magnitude = (((exponent - lowest_exponent) as u64) << fraction_bits) + significand;
    (magnitude < infinity).then_some(sign | magnitude)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn narrowing_agrees_with_the_hardware_on_single_precision() {
        // An odd step visits every exponent with unrelated fractions.
        for bits in (0..=u64::MAX).step_by(0x1234_5678_9abd) {
            let value = f64::from_bits(bits);
            let rounded = value as f32;
            if value.is_finite() {
                let expected = rounded.is_finite().then_some(u64::from(rounded.to_bits()));
                assert_eq!(narrow(value, 8, 23), expected, "{value:e}");
            }
        }
    }

    #[test]
    fn half_precision_rounds_ties_to_even_and_refuses_overflow() {
        let half = |value| NumberType::Float { width: 16, encoding: None }.bits_of_float(value);
        assert_eq!(half(-0.0), Some(0x8000));
        assert_eq!(half(2f64.powi(-24)), Some(1));
        assert_eq!(half(2049.0), Some(0x6800));
        assert_eq!(half(2051.0), Some(0x6802));
        assert_eq!(half(65519.0), Some(0x7bff));
        assert_eq!(half(65520.0), None);
        assert_eq!(half(f64::NEG_INFINITY), Some(0xfc00));
        assert_eq!(half(f64::NAN.abs()), Some(0x7e00));
        let encoding = Some(FPEncoding::BFloat16KHR as u32);
        assert_eq!(NumberType::Float { width: 16, encoding }.bits_of_float(1.0), Some(0x3f80));
    }
}
