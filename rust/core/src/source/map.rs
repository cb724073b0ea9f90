//! Where each instruction stood in its file. It is worked out only when something is reported.

use super::{encoding, number_list, starts_like_assembly};
use crate::ir::{Module, Slot};
use crate::{Place, binary, text};

pub struct SourceMap {
    /// For each instruction that was loaded, its offset in the text, or else in the binary.
    starts: Vec<usize>,
    lines: Option<Lines>,
    is_assembly: bool,
}

impl SourceMap {
    /// `file` is what gave the module its first `count` instructions. A binary need not be kept.
    pub fn new(file: Option<&[u8]>, module: &Module, count: usize) -> SourceMap {
        let bytes = module.loaded_offsets().take(count).map(|word| 4 * word);
        let Some(file) = file.filter(|file| !binary::has_magic_number(file)) else {
            return SourceMap { starts: bytes.collect(), lines: None, is_assembly: false };
        };
        let lines = Lines::new(file);
        let list = (!starts_like_assembly(&lines.text)).then(|| number_list::read(&lines.text));
        let list = list.and_then(Result::ok).flatten();
        let mut starts: Vec<_> = match &list {
            Some(list) => bytes.map(|byte| list.text_offset(byte)).collect(),
            None => text::instruction_starts(&lines.text),
        };
        // Raw `!words` can hide instructions, and no place is better than a wrong one.
        if starts.len() != count {
            starts.clear();
        }
        SourceMap { starts, lines: Some(lines), is_assembly: list.is_none() }
    }

    /// An instruction that a rewrite made has none.
    pub fn place(&self, slot: Slot) -> Option<Place> {
        let offset = *self.starts.get(slot.index() - 1)?;
        Some(self.lines.as_ref().map_or(Place::Byte(offset), |lines| lines.place(offset)))
    }

    /// The file's lines, if they show instructions.
    pub fn assembly(&self) -> Option<&Lines> {
        self.lines.as_ref().filter(|_| self.is_assembly)
    }
}

/// A text file's lines, which end in LF, CRLF or CR.
pub struct Lines {
    text: Vec<u8>,
    starts: Vec<usize>,
}

impl Lines {
    pub fn new(file: &[u8]) -> Lines {
        let text = encoding::decode(file).text.into_owned();
        let ends = memchr::memchr2_iter(b'\n', b'\r', &text);
        let ends = ends.filter(|&end| !text[end..].starts_with(b"\r\n"));
        let starts = std::iter::once(0).chain(ends.map(|end| end + 1)).collect();
        Lines { text, starts }
    }

    /// A line by its number from 1, without white space at its end.
    pub fn get(&self, number: usize) -> Option<&[u8]> {
        let start = *self.starts.get(number.checked_sub(1)?)?;
        let end = self.starts.get(number).copied().unwrap_or(self.text.len());
        Some(self.text[start..end].trim_ascii_end())
    }

    fn place(&self, offset: usize) -> Place {
        let line = self.starts.partition_point(|&start| start <= offset);
        let before = &self.text[self.starts[line - 1]..offset];
        Place::Text { line, column: 1 + String::from_utf8_lossy(before).chars().count() }
    }
}
