//! Integer literals. A value narrower than its words is extended by its sign, if it has one.

/// Why a token is not a literal of the type wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumberError {
    Invalid,
    OutOfRange,
}

/// Reads a number without a sign, as C spells it: decimal, `0x` hexadecimal or `0` octal.
#[inline]
pub fn parse_magnitude(text: &[u8]) -> Result<u64, NumberError> {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => parse_digits(digits, 16),
        [b'0', _, ..] => parse_digits(text, 8),
        _ => parse_digits(text, 10),
    }
}

#[inline]
pub fn parse_digits(digits: &[u8], radix: u32) -> Result<u64, NumberError> {
    if digits.is_empty() {
        return Err(NumberError::Invalid);
    }
    digits.iter().try_fold(0u64, |value, &byte| {
        let digit = char::from(byte).to_digit(radix).ok_or(NumberError::Invalid)?;
        let shifted = value.checked_mul(radix.into());
        shifted.and_then(|value| value.checked_add(digit.into())).ok_or(NumberError::OutOfRange)
    })
}

/// Splits off a leading sign, and says whether it is a minus.
#[inline]
pub fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

/// Reads an integer of 1 to 64 bits. Hexadecimal may spell a negative number by its bits.
#[inline]
pub fn parse(text: &[u8], width: u32, signed: bool) -> Result<u64, NumberError> {
    let (negative, digits) = split_sign(text);
    let magnitude = parse_magnitude(digits)?;
    let all_bits = u64::MAX >> (64 - width);
    let is_bit_pattern = matches!(digits, [b'0', b'x' | b'X', ..]);
    match (signed, negative) {
        (false, false) if magnitude <= all_bits => Ok(magnitude),
        (true, true) if magnitude <= all_bits / 2 + 1 => Ok(magnitude.wrapping_neg()),
        (true, false) if magnitude <= all_bits / 2 || (is_bit_pattern && magnitude <= all_bits) => {
            Ok(extend_sign(magnitude, width) as u64)
        }
        _ => Err(NumberError::OutOfRange),
    }
}

/// Writes an integer of 1 to 64 bits, unless its unused bits are not what [`parse`] would give.
pub fn write(out: &mut Vec<u8>, bits: u64, width: u32, signed: bool) -> bool {
    let stored = if width <= 32 { u64::from(u32::MAX) } else { u64::MAX };
    let value = extend_sign(bits, width);
    let is_canonical =
        if signed { value as u64 & stored == bits } else { bits <= u64::MAX >> (64 - width) };
    match (is_canonical, signed) {
        (true, true) => write_decimal(out, value),
        (true, false) => write_decimal(out, bits),
        (false, _) => {}
    }
    is_canonical
}

#[inline]
pub fn write_decimal(out: &mut Vec<u8>, value: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// Like [`write_decimal`], with no branch on the length of the numbers that ids have.
#[inline]
pub fn write_word(out: &mut Vec<u8>, word: u32) {
    if word >= 100_000_000 {
        return write_decimal(out, word);
    }
    // Splits into halves of four digits, then two, then one, with the first in the lowest byte.
    let fours = u64::from(word / 10_000) | u64::from(word % 10_000) << 32;
    let hundreds = ((fours * 10_486) >> 20) & 0x7f_0000_007f;
    let twos = hundreds | (fours - 100 * hundreds) << 16;
    let tens = ((twos * 103) >> 10) & 0x000f_000f_000f_000f;
    let digits = tens | (twos - 10 * tens) << 8;
    let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
    let text = (digits | u64::from_le_bytes([b'0'; 8])) >> (8 * zeros);
    write_prefix(out, &text.to_le_bytes(), 8 - zeros);
}

/// Appends the first `length` bytes. Copying all and dropping the rest needs no call to `memcpy`.
#[inline]
pub fn write_prefix<const N: usize>(out: &mut Vec<u8>, bytes: &[u8; N], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(bytes);
    out.truncate(end);
}

fn extend_sign(bits: u64, width: u32) -> i64 {
    (bits << (64 - width)) as i64 >> (64 - width)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_written_in_decimal() {
        let powers = (1..10).flat_map(|power| [10u32.pow(power) - 1, 10u32.pow(power)]);
        for word in (0..10_000).map(|half| half * 10_001).chain(powers).chain([u32::MAX]) {
            let mut out = Vec::new();
            write_word(&mut out, word);
            assert_eq!(out, word.to_string().as_bytes());
        }
    }

    #[test]
    fn every_radix_is_read() {
        for text in ["255", "+255", "0xff", "0XFF", "0377"] {
            assert_eq!(parse(text.as_bytes(), 8, false), Ok(255), "{text}");
        }
        for text in ["", "-", "0x", "09", "1.0", "1u", "--1"] {
            assert_eq!(parse(text.as_bytes(), 32, true), Err(NumberError::Invalid), "{text}");
        }
    }

    #[test]
    fn ranges_end_where_the_type_does() {
        assert_eq!(parse(b"-32768", 16, true), Ok(-32768i64 as u64));
        assert_eq!(parse(b"0xffff", 16, true), Ok(u64::MAX));
        assert_eq!(parse(b"-9223372036854775808", 64, true), Ok(1 << 63));
        assert_eq!(parse(b"18446744073709551615", 64, false), Ok(u64::MAX));
        for (text, width, signed) in [
            ("-32769", 16, true),
            ("32768", 16, true),
            ("0x10000", 16, true),
            ("-1", 32, false),
            ("18446744073709551616", 64, false),
        ] {
            assert_eq!(parse(text.as_bytes(), width, signed), Err(NumberError::OutOfRange));
        }
    }
}
