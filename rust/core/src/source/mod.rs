//! Reads a module from a file in any of its usual forms, which are told apart by content.

mod c_tokens;
mod damage;
mod detect;
mod encoding;
pub mod excerpt;
mod foreign;
mod map;
mod number_list;
#[cfg(test)]
mod tests;

use spirv::MAGIC_NUMBER;

use crate::ir::Module;
use crate::text::{self, AssembleOptions};
use crate::{Place, ReadError, binary, memory};
pub use detect::resembles_spirv;
pub use map::{Lines, SourceMap};

/// Reads a binary, assembly, or a list of numbers such as a C array. The module must be whole.
/// `options` applies to assembly only.
pub fn load(bytes: &[u8], options: AssembleOptions) -> Result<Module, ReadError> {
    binary::require_size(bytes.len())?;
    if binary::has_magic_number(bytes) {
        return load_binary(bytes);
    }
    let starts = [MAGIC_NUMBER.to_le_bytes(), MAGIC_NUMBER.to_be_bytes()];
    if !bytes.is_empty() && starts.iter().any(|start| start.starts_with(bytes)) {
        return Err(ReadError::truncated(Place::Byte(bytes.len()), "it ends inside the header"));
    }
    if let Some(error) = foreign::binary_format(bytes) {
        return Err(error);
    }
    memory::require_for_text(bytes.len())?;
    let decoded = encoding::decode(bytes);
    let text = &*decoded.text;
    if binary::has_magic_number(text) {
        return Err(damage::saved_as_text());
    }
    let outcome = match load_text(text, options) {
        Ok(_) | Err(ReadError { code: "empty" | "syntax", .. })
            if decoded.ends_inside_character =>
        {
            Err(ReadError::truncated(Place::Byte(text.len()), "it ends inside a character"))
        }
        outcome => outcome,
    };
    outcome.map_err(|error| match error.code {
        "not-spirv" if !encoding::is_text(text) => error,
        _ => text::locate(text, error),
    })
}

fn load_binary(bytes: &[u8]) -> Result<Module, ReadError> {
    let outcome = binary::read_bytes(bytes).and_then(|module| {
        let Some(detail) = binary::missing_ending(&module) else { return Ok(module) };
        Err(ReadError::truncated(Place::Byte(binary::byte_length(&module)), &detail))
    });
    match outcome {
        // Damage that the reader gets past leaves words that it takes for an unknown opcode.
        Ok(module) if !module.summary().has_unknown_opcode() => Ok(module),
        outcome => damage::diagnose(bytes).map_or(outcome, Err),
    }
}

/// Places are offsets into `text`.
fn load_text(text: &[u8], options: AssembleOptions) -> Result<Module, ReadError> {
    if !starts_like_assembly(text) {
        if let Some(list) = number_list::read(text)? {
            return load_binary(&list.bytes).map_err(|error| list.relocate(error));
        }
        if let Some(error) = foreign::text_format(text) {
            return Err(error);
        }
        if c_tokens::tokens(text).next().is_none() {
            return Err(empty());
        }
        if !mentions_assembly(text) {
            return Err(foreign::unrecognized());
        }
    }
    match text::assemble_file(text, options) {
        Ok(module) => module.ok_or_else(empty),
        Err(error) => Err(foreign::llvm_text(text).unwrap_or(error)),
    }
}

fn starts_like_assembly(text: &[u8]) -> bool {
    let start = text.trim_ascii_start();
    matches!(start, [b';' | b'%' | b'!', ..] | [b'O', b'p', b'A'..=b'Z', ..] | b"O" | b"Op")
        && encoding::is_text(&start[..start.len().min(4)])
}

/// Whether it is assembly under something else, which the assembler will point at.
fn mentions_assembly(text: &[u8]) -> bool {
    let contains = |word: &[u8]| memchr::memmem::find(text, word).is_some();
    encoding::is_text(text) && (contains(b"OpCapability") || contains(b"OpMemoryModel"))
}

fn empty() -> ReadError {
    let message = "the file is empty, or holds only white space and comments";
    ReadError::new("empty", Place::Byte(0), message)
        .with_hint("check that the step that writes it succeeded, and was not cut short")
}
