//! Explains binaries that were whole once, and went through the wrong tool.

use memchr::memmem;
use spirv::MAGIC_NUMBER;

use crate::ir::HEADER_WORDS;
use crate::{Place, ReadError, binary};

/// Names the damage to bytes that start with the magic number, if it is of a known kind.
#[cold]
pub fn diagnose(bytes: &[u8]) -> Option<ReadError> {
    converted_newlines(bytes).or_else(|| second_module(bytes)).or_else(|| replaced_bytes(bytes))
}

pub fn saved_as_text() -> ReadError {
    mangled(0, "it was saved as Unicode text")
}

pub fn several_modules(offset: usize, what: &str) -> ReadError {
    let message = format!("the file holds more than one {what}");
    ReadError::new("several-modules", Place::Byte(offset), message)
        .with_hint("put each module in a file of its own")
}

fn mangled(offset: usize, cause: &str) -> ReadError {
    ReadError::new("mangled", Place::Byte(offset), format!("the binary is mangled: {cause}"))
        .with_hint("write and copy it in binary mode; use a tool's -o option rather than `>`")
}

/// Every LF follows a CR, and only without those CRs do the bytes make sense.
fn converted_newlines(bytes: &[u8]) -> Option<ReadError> {
    let first = memmem::find(bytes, b"\r\n")?;
    if memchr::memchr_iter(b'\n', bytes).any(|at| !bytes[..at].ends_with(b"\r")) {
        return None;
    }
    let kept = (0..bytes.len()).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    let restored: Vec<u8> = kept.map(|at| bytes[at]).collect();
    let is_whole = |bytes| {
        binary::read_bytes(bytes).is_ok_and(|module| binary::missing_ending(&module).is_none())
    };
    (is_whole(&restored) && !is_whole(bytes))
        .then(|| mangled(first, "text-mode newline conversion turned each LF into CRLF"))
}

/// A decoder put U+FFFD in place of each byte that was not UTF-8, and left no other.
fn replaced_bytes(bytes: &[u8]) -> Option<ReadError> {
    let first = str::from_utf8(bytes).ok()?.find(char::REPLACEMENT_CHARACTER)?;
    binary::read_bytes(bytes).is_err().then(|| mangled(first, "it was decoded as UTF-8 text"))
}

/// The magic number stands where an instruction should start.
fn second_module(bytes: &[u8]) -> Option<ReadError> {
    let is_little_endian = bytes.starts_with(&MAGIC_NUMBER.to_le_bytes());
    let decode = if is_little_endian { u32::from_le_bytes } else { u32::from_be_bytes };
    let (words, mut index) = (bytes.as_chunks::<4>().0, HEADER_WORDS);
    while !binary::has_magic_number(words.get(index)?) {
        index += (decode(words[index]) >> 16).max(1) as usize;
    }
    Some(several_modules(index * 4, "module"))
}
