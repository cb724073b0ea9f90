//! Where each instruction stood in its file. It is worked out only when something is reported.

use super::{encoding, number_list, starts_like_assembly};
use crate::ir::{Module, Slot};
use crate::{Place, binary, text};

pub struct SourceMap {
    /// Of each instruction that was loaded.
    places: Vec<Place>,
    assembly: Option<Lines>,
}

impl SourceMap {
    /// `file` is what gave the module its first `count` instructions. A binary need not be kept.
    pub fn new(file: Option<&[u8]>, module: &Module, count: usize) -> SourceMap {
        let bytes = module.loaded_offsets().take(count).map(|word| 4 * word);
        let Some(file) = file.filter(|file| !binary::has_magic_number(file)) else {
            let places = bytes.map(Place::Byte).collect();
            return SourceMap { places, assembly: None };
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
        SourceMap { places: lines.places(&starts), assembly: list.is_none().then_some(lines) }
    }

    /// An instruction that a rewrite made has none.
    pub fn place(&self, slot: Slot) -> Option<Place> {
        self.places.get(slot.index() - 1).copied()
    }

    /// The file's lines, if they show instructions.
    pub fn assembly(&self) -> Option<&Lines> {
        self.assembly.as_ref()
    }
}

/// A text file's lines, which end in LF, CRLF or CR.
pub struct Lines {
    text: Vec<u8>,
    starts: Vec<u32>,
}

impl Lines {
    pub fn new(file: &[u8]) -> Lines {
        let text = encoding::decode(file).text.into_owned();
        let ends = memchr::memchr2_iter(b'\n', b'\r', &text);
        let ends = ends.filter(|&end| !text[end..].starts_with(b"\r\n"));
        let starts = std::iter::once(0).chain(ends.map(|end| end as u32 + 1)).collect();
        Lines { text, starts }
    }

    /// A line by its number from 1, without white space at its end.
    pub fn get(&self, number: usize) -> Option<&[u8]> {
        let start = *self.starts.get(number.checked_sub(1)?)? as usize;
        let end = self.starts.get(number).map_or(self.text.len(), |&end| end as usize);
        Some(self.text[start..end].trim_ascii_end())
    }

    /// Each of the rising offsets is counted on from the last, since a file may be one long line.
    fn places(&self, offsets: &[usize]) -> Vec<Place> {
        let (mut counted, mut column) = (0, 1);
        let place = |&offset: &usize| {
            let line = self.starts.partition_point(|&start| start as usize <= offset);
            let start = self.starts[line - 1] as usize;
            if !(start..=offset).contains(&counted) {
                (counted, column) = (start, 1);
            }
            column += String::from_utf8_lossy(&self.text[counted..offset]).chars().count();
            counted = offset;
            Place::Text { line, column }
        };
        offsets.iter().map(place).collect()
    }
}
