//! Floating-point literals, rounded and printed as SPIRV-Tools does.
//!
//! Hexadecimal text treats the highest exponent like any other, which is how it spells infinities
//! and NaNs with their payloads: a 32-bit infinity is `0x1p+128`.

use std::io::Write;

use spirv::FPEncoding;

use super::integer::{NumberError, parse_digits, split_sign, write_decimal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
    /// As friendly names spell it.
    pub name: &'static str,
}

const HALF: Format = Format { exponent_bits: 5, fraction_bits: 10, name: "half" };
pub const SINGLE: Format = Format { exponent_bits: 8, fraction_bits: 23, name: "float" };
const DOUBLE: Format = Format { exponent_bits: 11, fraction_bits: 52, name: "double" };
const BFLOAT16: Format = Format { exponent_bits: 8, fraction_bits: 7, name: "bfloat16" };
const E5M2: Format = Format { exponent_bits: 5, fraction_bits: 2, name: "fp8e5m2" };
/// It has no infinity, and its highest exponent holds finite numbers.
const E4M3: Format = Format { exponent_bits: 4, fraction_bits: 3, name: "fp8e4m3" };
const E4M3_LARGEST: f32 = 448.0;

/// The number `significand * 2^exponent`.
#[derive(Clone, Copy)]
struct Magnitude {
    significand: u64,
    exponent: i64,
}

impl Format {
    pub fn of(width: u32, encoding: Option<u32>) -> Option<Format> {
        match (width, encoding.map(FPEncoding::from_u32)) {
            (16, None) => Some(HALF),
            (32, None) => Some(SINGLE),
            (64, None) => Some(DOUBLE),
            (16, Some(Some(FPEncoding::BFloat16KHR))) => Some(BFLOAT16),
            (8, Some(Some(FPEncoding::Float8E4M3EXT))) => Some(E4M3),
            (8, Some(Some(FPEncoding::Float8E5M2EXT))) => Some(E5M2),
            _ => None,
        }
    }

    pub fn parse(self, text: &[u8]) -> Result<u64, NumberError> {
        let (negative, digits) = split_sign(text);
        let bits = match digits {
            [b'0', b'x' | b'X', digits @ ..] => {
                let infinity = (self != E4M3).then_some(self.infinity());
                self.pack(parse_hexadecimal(digits)?).or(infinity)
            }
            [b'0'..=b'9' | b'.', ..] => self.parse_decimal(digits)?,
            _ => return Err(NumberError::Invalid),
        };
        Ok(bits.ok_or(NumberError::OutOfRange)? | if negative { self.sign_bit() } else { 0 })
    }

    /// Writes the number, unless bits beyond the format's width are set.
    pub fn write(self, out: &mut Vec<u8>, bits: u64) -> bool {
        if bits / 2 >= self.sign_bit() {
            return false;
        }
        if bits & self.sign_bit() != 0 {
            out.push(b'-');
        }
        let bits = bits & !self.sign_bit();
        let is_ordinary = bits == 0 || (1 << self.fraction_bits..self.infinity()).contains(&bits);
        match self {
            SINGLE if is_ordinary => write_general(out, f32::from_bits(bits as u32).into(), 9),
            DOUBLE if is_ordinary => write_general(out, f64::from_bits(bits), 17),
            _ => write_hexadecimal(out, self.unpack(bits)),
        }
        true
    }

    /// Narrow formats round to the nearest 32-bit float, and from there toward zero.
    fn parse_decimal(self, digits: &[u8]) -> Result<Option<u64>, NumberError> {
        let digits = str::from_utf8(digits).map_err(|_| NumberError::Invalid)?;
        if self == DOUBLE {
            let value: f64 = digits.parse().map_err(|_| NumberError::Invalid)?;
            return Ok(value.is_finite().then_some(value.to_bits()));
        }
        let value: f32 = digits.parse().map_err(|_| NumberError::Invalid)?;
        let bits = self.pack(SINGLE.unpack(value.to_bits().into()));
        Ok(bits.filter(|&bits| match self {
            E4M3 => value <= E4M3_LARGEST,
            _ => bits < self.infinity(),
        }))
    }

    /// Rounds toward zero. Gives nothing if the exponent is too large.
    fn pack(self, Magnitude { significand, exponent }: Magnitude) -> Option<u64> {
        let Some(top_bit) = significand.checked_ilog2() else { return Some(0) };
        let biased = exponent + i64::from(top_bit) + self.bias();
        if biased >= 1 << self.exponent_bits {
            return None;
        }
        let aligned = significand << (63 - top_bit) >> (63 - self.fraction_bits);
        Some(match biased {
            // The leading one carries into the exponent's field.
            1.. => ((biased as u64 - 1) << self.fraction_bits) + aligned,
            _ => aligned >> (1 - biased).min(63),
        })
    }

    fn unpack(self, bits: u64) -> Magnitude {
        let (biased, one) = ((bits >> self.fraction_bits) as i64, 1 << self.fraction_bits);
        Magnitude {
            significand: (bits % one) | if biased == 0 { 0 } else { one },
            exponent: biased.max(1) - self.bias() - i64::from(self.fraction_bits),
        }
    }

    fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    fn infinity(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits)
    }
}

/// Reads what follows `0x`, such as `1.8p+3`. Digits past the 64th bit are dropped.
fn parse_hexadecimal(text: &[u8]) -> Result<Magnitude, NumberError> {
    let (digits, power) = split_at_byte(text, b'p').ok_or(NumberError::Invalid)?;
    let (whole, fraction) = split_at_byte(digits, b'.').unwrap_or((digits, &[]));
    if whole.is_empty() && fraction.is_empty() {
        return Err(NumberError::Invalid);
    }
    let (negative, power) = split_sign(power);
    let power = parse_digits(power, 10)?.min(1 << 48) as i64;
    let mut exponent = if negative { -power } else { power } - 4 * fraction.len() as i64;
    let mut significand = 0u64;
    for &byte in whole.iter().chain(fraction) {
        let digit = char::from(byte).to_digit(16).ok_or(NumberError::Invalid)?;
        match significand.checked_mul(16) {
            Some(shifted) => significand = shifted | u64::from(digit),
            None => exponent += 4,
        }
    }
    Ok(Magnitude { significand, exponent })
}

fn split_at_byte(text: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = text.iter().position(|byte| byte.eq_ignore_ascii_case(&separator))?;
    Some((&text[..at], &text[at + 1..]))
}

fn write_hexadecimal(out: &mut Vec<u8>, Magnitude { significand, exponent }: Magnitude) {
    let Some(top_bit) = significand.checked_ilog2() else {
        return out.extend_from_slice(b"0x0p+0");
    };
    let mut fraction = significand << (63 - top_bit) << 1;
    out.extend_from_slice(if fraction == 0 { b"0x1" } else { b"0x1." });
    while fraction != 0 {
        out.push(b"0123456789abcdef"[(fraction >> 60) as usize]);
        fraction <<= 4;
    }
    let exponent = exponent + i64::from(top_bit);
    out.extend_from_slice(if exponent < 0 { b"p" } else { b"p+" });
    write_decimal(out, exponent);
}

/// Writes a number that is not negative as C's `%.{precision}g` does.
fn write_general(out: &mut Vec<u8>, value: f64, precision: usize) {
    if value < 1e9 && f64::from(value as u32) == value {
        return write_decimal(out, value as u32);
    }
    let mut buffer = [0; 32];
    let (digits, exponent) = significant_digits(&mut buffer, value, precision);
    if (0..precision as i32).contains(&exponent) {
        write_with_point(out, digits, exponent as usize + 1);
    } else if (-4..0).contains(&exponent) {
        out.extend_from_slice(&b"0.000"[..(1 - exponent) as usize]);
        out.extend_from_slice(without_trailing_zeros(digits));
    } else {
        write_with_point(out, digits, 1);
        out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
        if exponent.abs() < 10 {
            out.push(b'0');
        }
        write_decimal(out, exponent.abs());
    }
}

/// The first `count` digits, correctly rounded, and the power of ten of the first.
fn significant_digits(buffer: &mut [u8; 32], value: f64, count: usize) -> (&[u8], i32) {
    write!(&mut buffer[..], "{value:.*e}", count - 1).expect("17 digits and an exponent fit");
    let (negative, power) = split_sign(&buffer[count + 2..]);
    let power = power.iter().take_while(|&&byte| byte != 0);
    let power = power.fold(0, |power, byte| power * 10 + i32::from(byte - b'0'));
    // The first digit moves onto the decimal point.
    buffer[1] = buffer[0];
    (&buffer[1..=count], if negative { -power } else { power })
}

fn write_with_point(out: &mut Vec<u8>, digits: &[u8], whole_digits: usize) {
    let (whole, fraction) = digits.split_at(whole_digits);
    out.extend_from_slice(whole);
    if let fraction @ [_, ..] = without_trailing_zeros(fraction) {
        out.push(b'.');
        out.extend_from_slice(fraction);
    }
}

fn without_trailing_zeros(digits: &[u8]) -> &[u8] {
    &digits[..digits.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 1)]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn printed(format: Format, bits: u64) -> String {
        let mut out = Vec::new();
        assert!(format.write(&mut out, bits));
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn numbers_print_as_in_spirv_dis() {
        for (format, bits, text) in [
            (SINGLE, 0x8000_0000, "-0"),
            (SINGLE, 0x3dcc_cccd, "0.100000001"),
            (SINGLE, 0x38d1_b717, "9.99999975e-05"),
            (SINGLE, 0x3880_0000, "6.10351562e-05"),
            (SINGLE, 0x5015_02f9, "1e+10"),
            (SINGLE, 0x0001_16c2, "0x1.16c2p-133"),
            (SINGLE, 0x7f80_0000, "0x1p+128"),
            (DOUBLE, 0x3fd5_5555_5555_5555, "0.33333333333333331"),
            (HALF, 0, "0x0p+0"),
            (HALF, 0xfe81, "-0x1.a04p+16"),
            (E4M3, 0x7e, "0x1.cp+8"),
        ] {
            assert_eq!(printed(format, bits), text);
        }
    }

    #[test]
    fn narrow_and_hexadecimal_literals_round_toward_zero() {
        for (format, text, bits) in [
            (HALF, "65535", 0x7bff),
            (HALF, "1e-7", 1),
            (BFLOAT16, "0.1", 0x3dcc),
            (E5M2, "1.999999", 0x3f),
            (E4M3, "448", 0x7e),
            (SINGLE, "0x1.ffffffffffffffffffp0", 0x3fff_ffff),
            (SINGLE, "0x1.fp-149", 1),
            (SINGLE, "0x.8p1", 0x3f80_0000),
            (SINGLE, "0x1.8p+200", 0x7f80_0000),
        ] {
            assert_eq!(format.parse(text.as_bytes()), Ok(bits), "{text}");
        }
    }

    #[test]
    fn bad_literals_are_refused() {
        for (format, text) in [(HALF, "65536"), (E4M3, "449"), (E4M3, "0x1p9"), (SINGLE, "1e39")] {
            assert_eq!(format.parse(text.as_bytes()), Err(NumberError::OutOfRange), "{text}");
        }
        for text in ["inf", "nan", "1.5f", "0x10", "0xp1", "1e", ".", "--1"] {
            assert_eq!(SINGLE.parse(text.as_bytes()), Err(NumberError::Invalid), "{text}");
        }
    }

    #[test]
    fn every_narrow_float_survives() {
        for format in [HALF, BFLOAT16, E4M3, E5M2] {
            for bits in 0..format.sign_bit() * 2 {
                assert_eq!(format.parse(printed(format, bits).as_bytes()), Ok(bits));
            }
        }
    }

    proptest! {
        #[test]
        fn wide_floats_survive(bits: u64, zeros in 0..32) {
            for (format, bits) in [(DOUBLE, bits >> zeros), (SINGLE, bits >> 32 >> zeros)] {
                prop_assert_eq!(format.parse(printed(format, bits).as_bytes()), Ok(bits));
            }
        }
    }
}
