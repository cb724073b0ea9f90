//! Turns a whole text into a module.

use spirv::MAGIC_NUMBER;

use super::encode::Encoder;
use super::fault::locate;
use super::header::{Stated, TITLE};
use super::lexer::{Lexer, TokenKind};
use super::version::lowest_version;
use crate::ir::{HEADER_WORDS, Module, Version};
use crate::{Place, ReadError, binary, memory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AssembleOptions {
    /// Overrides the text's `; Version:` comment.
    pub version: Option<Version>,
    /// For text that states no version. It is raised if the module needs a later one.
    pub default_version: Version,
}

impl Default for AssembleOptions {
    fn default() -> Self {
        AssembleOptions { version: None, default_version: Version::new(1, 3) }
    }
}

/// Assembles a module or a fragment of one, as `spirv-as --preserve-numeric-ids` does.
pub fn assemble(text: &str, options: AssembleOptions) -> Result<Module, ReadError> {
    binary::require_size(text.len())?;
    memory::require_for_text(text.len())?;
    let text = text.trim_start_matches('\u{feff}').as_bytes();
    build(text, options).map_err(|error| locate(text, error))
}

/// Like [`assemble`], for a file that may have been cut short. Places are offsets into `text`.
/// Gives nothing if there is no sign of a module in it.
pub fn assemble_file(text: &[u8], options: AssembleOptions) -> Result<Option<Module>, ReadError> {
    let end = Place::Byte(text.trim_ascii_end().len());
    if Lexer::new(text).next.kind == TokenKind::End {
        let is_header = Stated::read(text).has_title || TITLE.as_bytes().starts_with(text);
        let cut = || ReadError::truncated(end, "it ends before the first instruction");
        return if is_header { Err(cut()) } else { Ok(None) };
    }
    let module = build(text, options).map_err(|error| blame_cut(text, error))?;
    match binary::missing_ending(&module) {
        Some(detail) => Err(ReadError::truncated(end, &detail)),
        None => Ok(Some(module)),
    }
}

/// A fault in the last token, with no line break after it, is where a cut fell.
fn blame_cut(text: &[u8], error: ReadError) -> ReadError {
    let (Place::Byte(offset), "syntax") = (error.place, error.code) else { return error };
    if text[offset..].trim_ascii_end().iter().any(u8::is_ascii_whitespace)
        || memchr::memchr2(b'\n', b'\r', &text[offset..]).is_some()
    {
        return error;
    }
    let detail = format!("it ends inside an instruction ({})", error.message);
    ReadError::truncated(error.place, &detail)
}

fn build(text: &[u8], options: AssembleOptions) -> Result<Module, ReadError> {
    let stated = Stated::read(&text[..Lexer::new(text).next.offset]);
    let version = match options.version {
        None => stated.version()?,
        given => given,
    };
    let mut encoded = Encoder::encode(text).map_err(|fault| *fault)?;
    // An unknown instruction may define the highest id without showing it as one.
    let stated_bound = stated.bound.filter(|_| encoded.has_unknown_opcode).unwrap_or(0);
    encoded.words[..HEADER_WORDS].copy_from_slice(&[
        MAGIC_NUMBER,
        version.unwrap_or(options.default_version).0,
        stated.generator.unwrap_or(0),
        encoded.bound.max(stated_bound),
        0,
    ]);
    let length = encoded.words.len();
    let module = binary::read_words(encoded.words).map_err(|error| {
        let offset = match error.place {
            Place::Byte(byte) if byte / 4 < length => text_offset(&encoded.starts, byte / 4),
            _ => text.trim_ascii_end().len(),
        };
        ReadError { place: Place::Byte(offset), ..error }
    })?;
    if version.is_some() { Ok(module) } else { raise_version(module) }
}

fn raise_version(module: Module) -> Result<Module, ReadError> {
    let needed = lowest_version(&module);
    if needed <= module.header().version {
        return Ok(module);
    }
    let mut words = binary::to_words(&module);
    words[1] = needed.0;
    binary::read_words(words)
}

/// Where the instruction that holds a word starts in the text.
fn text_offset(starts: &[(usize, usize)], word: usize) -> usize {
    let earlier = &starts[..starts.partition_point(|&(start, _)| start <= word)];
    earlier.last().map_or(0, |&(_, offset)| offset)
}
