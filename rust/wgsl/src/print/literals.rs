//! Spells numbers so that every compiler reads the same bits.

use std::fmt::Write;

use crate::types::{Scalar, Ty};

/// An `i32` and an `f32` need no suffix, since those are the types that WGSL gives by default.
pub fn write(ty: Ty, bits: u32, text: &mut String) {
    _ = match ty.scalar() {
        Some(Scalar::I32) if bits as i32 == i32::MIN => write!(text, "i32({})", i32::MIN),
        Some(Scalar::I32) => write!(text, "{}", bits as i32),
        Some(Scalar::U32) if looks_like_a_mask(bits) => write!(text, "{bits:#x}u"),
        Some(Scalar::U32) => write!(text, "{bits}u"),
        Some(Scalar::F32) => write!(text, "{}", single(f32::from_bits(bits))),
        Some(Scalar::F16) => write!(text, "{:?}h", Scalar::F16.value_of(bits)),
        _ => write!(text, "{}", bits != 0),
    };
}

fn looks_like_a_mask(bits: u32) -> bool {
    let is_plain = |digit: u32| matches!(bits >> (4 * digit) & 0xf, 0 | 0xf);
    bits > 0xfff && (0..8).filter(|&digit| !is_plain(digit)).count() <= 2
}

/// WGSL reads a literal as a double, which must be in range, and then rounds again. Where the
/// shortest digits do not survive that, those of the double are exact.
fn single(value: f32) -> String {
    let shortest = format!("{value:?}");
    let survives = |double: f64| double as f32 == value && double.abs() <= f32::MAX.into();
    if shortest.parse().is_ok_and(survives) { shortest } else { format!("{:?}", f64::from(value)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_float_survives_being_read_as_a_double() {
        let awkward = [f32::MAX.to_bits(), 0x15ae_43fd, 1];
        for bits in (0..0x7f80_0000).step_by(0x1_0001).chain(awkward) {
            let double: f64 = single(f32::from_bits(bits)).parse().unwrap();
            assert!(double <= f32::MAX.into());
            assert_eq!((double as f32).to_bits(), bits);
        }
        assert_eq!(single(0.1), "0.1");
    }
}
