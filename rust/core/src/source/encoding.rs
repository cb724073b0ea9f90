//! Undoes what editors and shells do to a text file's bytes.

use std::borrow::Cow;

pub struct Decoded<'b> {
    /// UTF-8 if the file was UTF-16. Other bytes stay as they are, as in `spirv-as`: they can
    /// only be in comments and strings.
    pub text: Cow<'b, [u8]>,
    pub ends_inside_character: bool,
}

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";
const CONTROL_Z: u8 = 0x1a;

pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    // Without a mark, the first character tells: in every form it is ASCII.
    match bytes {
        [0xff, 0xfe, rest @ ..] => decode_utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => decode_utf16(rest, u16::from_be_bytes),
        [1..0x80, 0, ..] => decode_utf16(bytes, u16::from_le_bytes),
        [0, 1..0x80, ..] => decode_utf16(bytes, u16::from_be_bytes),
        [0xff | 0xfe | 0xef] | [0xef, 0xbb] => {
            Decoded { text: Cow::Borrowed(&[]), ends_inside_character: true }
        }
        _ => {
            let text = without_padding(bytes.strip_prefix(UTF8_MARK).unwrap_or(bytes));
            Decoded { text: Cow::Borrowed(text), ends_inside_character: false }
        }
    }
}

fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Decoded<'static> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let characters = char::decode_utf16(pairs.iter().map(|&pair| unit(pair)));
    let text: String = characters.map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)).collect();
    let mut text = text.into_bytes();
    text.truncate(without_padding(&text).len());
    Decoded { text: Cow::Owned(text), ends_inside_character: !without_padding(rest).is_empty() }
}

/// Drops a C string's terminator, zero padding, and the end-of-file mark of DOS.
fn without_padding(bytes: &[u8]) -> &[u8] {
    let last = bytes.iter().rposition(|byte| !matches!(*byte, 0 | CONTROL_Z));
    &bytes[..last.map_or(0, |last| last + 1)]
}

/// Whether the bytes are free of the control characters that binary files are full of.
pub fn is_text(bytes: &[u8]) -> bool {
    !bytes.iter().any(|byte| matches!(byte, 0..=8 | 0x0e..=0x19))
}
