//! Encodes specialization values as the types that the module declares for them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use spirv::{Decoration, FPEncoding};
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Annotations, Id, Instruction, Module, NumberType};

use super::listed;
use super::reflection::literal;
use crate::error::invalid;
use crate::{GpuError, SpecValue};

#[derive(Debug, Default)]
pub struct Specialization {
    /// The bytes for each `SpecId`, in the host's order.
    pub entries: BTreeMap<u32, Vec<u8>>,
    bits: FxHashMap<Id, u64>,
}

impl Specialization {
    pub(super) fn new(
        module: &Module,
        annotations: &Annotations,
        values: &[(u32, SpecValue)],
    ) -> Result<Specialization, GpuError> {
        let declared = declared_constants(module, annotations);
        let mut specialization = Specialization::default();
        for &(spec_id, value) in values {
            let Some(constants) = declared.get(&spec_id) else {
                let known = listed(declared.keys());
                return Err(invalid!(
                    "the module does not declare SpecId {spec_id}; it declares {known}"
                ));
            };
            if specialization.entries.contains_key(&spec_id) {
                return Err(invalid!("SpecId {spec_id} is supplied twice"));
            }
            for &constant in constants {
                specialization.set(spec_id, constant, value)?;
            }
        }
        Ok(specialization)
    }

    /// The value supplied for a constant, if there is one.
    pub(super) fn bits(&self, constant: Id) -> Option<u64> {
        self.bits.get(&constant).copied()
    }

    fn set(
        &mut self,
        spec_id: u32,
        constant: Instruction<'_>,
        value: SpecValue,
    ) -> Result<(), GpuError> {
        let number = constant.literal_type();
        let Some((bits, bytes)) =
            encode(value, number).and_then(|bits| Some((bits, host_bytes(bits, number)?)))
        else {
            return Err(invalid!(
                "SpecId {spec_id} is {} and cannot take {value}",
                describe(number)
            ));
        };
        if self.entries.insert(spec_id, bytes.clone()).is_some_and(|earlier| earlier != bytes) {
            return Err(invalid!("constants of different types share SpecId {spec_id}"));
        }
        self.bits.insert(constant.id(2), bits);
        Ok(())
    }
}

fn declared_constants<'m>(
    module: &'m Module,
    annotations: &Annotations,
) -> BTreeMap<u32, Vec<Instruction<'m>>> {
    let mut declared: BTreeMap<u32, Vec<_>> = BTreeMap::new();
    for global in module.globals() {
        if matches!(global.op(), Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse)
            && let Some(spec_id) = literal(annotations, global, Decoration::SpecId)
        {
            declared.entry(spec_id).or_default().push(global);
        }
    }
    declared
}

/// The bits of a value, if it fits the type. A constant that is no number is a boolean.
fn encode(value: SpecValue, number: Option<NumberType>) -> Option<u64> {
    match (value, number) {
        (SpecValue::Bool(value), None) => Some(value.into()),
        (SpecValue::Int(value), Some(NumberType::Integer { width: width @ 1..=64, signed })) => {
            let lowest = if signed { -(1 << (width - 1)) } else { 0 };
            (lowest..lowest + (1 << width)).contains(&value).then_some(value as u64)
        }
        (SpecValue::Int(value), Some(NumberType::Float { width, encoding })) => {
            encode_float(value as f64, width, encoding)
        }
        (SpecValue::Float(value), Some(NumberType::Float { width, encoding })) => {
            encode_float(value, width, encoding)
        }
        _ => None,
    }
}

fn encode_float(value: f64, width: u32, encoding: Option<u32>) -> Option<u64> {
    match (width, encoding.map(FPEncoding::from_u32)) {
        (64, None) => Some(value.to_bits()),
        (32, None) => narrow(value, 8, 23),
        (16, None) => narrow(value, 5, 10),
        (16, Some(Some(FPEncoding::BFloat16KHR))) => narrow(value, 8, 7),
        _ => None,
    }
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

/// Vulkan passes a boolean as 32 bits.
fn host_bytes(bits: u64, number: Option<NumberType>) -> Option<Vec<u8>> {
    match number.map_or(32, NumberType::width) {
        8 => Some(vec![bits as u8]),
        16 => Some((bits as u16).to_ne_bytes().into()),
        32 => Some((bits as u32).to_ne_bytes().into()),
        64 => Some(bits.to_ne_bytes().into()),
        _ => None,
    }
}

fn describe(number: Option<NumberType>) -> String {
    match number {
        None => "a boolean".to_owned(),
        Some(NumberType::Integer { width, signed: true }) => {
            format!("a signed {width}-bit integer")
        }
        Some(NumberType::Integer { width, .. }) => format!("an unsigned {width}-bit integer"),
        Some(NumberType::Float { width, .. }) => format!("a float of {width} bits"),
    }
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
        let half = |value| encode_float(value, 16, None);
        assert_eq!(half(-0.0), Some(0x8000));
        assert_eq!(half(2f64.powi(-24)), Some(1));
        assert_eq!(half(2049.0), Some(0x6800));
        assert_eq!(half(2051.0), Some(0x6802));
        assert_eq!(half(65519.0), Some(0x7bff));
        assert_eq!(half(65520.0), None);
        assert_eq!(half(f64::NEG_INFINITY), Some(0xfc00));
        assert_eq!(half(f64::NAN.abs()), Some(0x7e00));
        assert_eq!(encode_float(1.0, 16, Some(FPEncoding::BFloat16KHR as u32)), Some(0x3f80));
    }
}
