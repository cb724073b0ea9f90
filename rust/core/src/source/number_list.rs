//! Reads a module that is written out as numbers: a C array, or a bare list of words or bytes.
//!
//! How the magic number is spelled tells how to read all that follows it.

use spirv::MAGIC_NUMBER;

use super::c_tokens::{Token, tokens};
use super::damage::several_modules;
use crate::text::quote;
use crate::{Place, ReadError, binary};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Notation {
    /// Hexadecimal after `0x` or `x`, else decimal.
    Prefixed,
    /// Hexadecimal with no prefix.
    Bare,
}

#[derive(Clone, Copy)]
enum Layout {
    /// Each number has this many bytes.
    Numbers(Notation, usize),
    /// Pairs of hexadecimal digits in runs of any length, as from `xxd -p`.
    Stream,
}

pub struct NumberList {
    pub bytes: Vec<u8>,
    /// Where each word starts in the text.
    offsets: Vec<usize>,
    end: usize,
}

impl NumberList {
    /// Moves an error's place from the bytes to the text.
    pub fn relocate(&self, error: ReadError) -> ReadError {
        let Place::Byte(byte) = error.place else { return error };
        ReadError { place: Place::Byte(self.text_offset(byte)), ..error }
    }

    /// Where the word that holds a byte starts in the text.
    pub fn text_offset(&self, byte: usize) -> usize {
        self.offsets.get(byte / 4).copied().unwrap_or(self.end)
    }

    fn push(&mut self, token: Token<'_>, layout: Layout) -> Option<()> {
        match layout {
            Layout::Numbers(notation, width) => {
                let value =
                    parse(token.text, notation).filter(|&value| width == 4 || value < 256)?;
                self.extend(&value.to_le_bytes()[..width], token.offset);
            }
            Layout::Stream => {
                for (index, pair) in token.text.chunks(2).enumerate() {
                    let byte = parse(pair, Notation::Bare).filter(|_| pair.len() == 2)?;
                    self.extend(&[byte as u8], token.offset + 2 * index);
                }
            }
        }
        self.end = token.end();
        Some(())
    }

    fn extend(&mut self, bytes: &[u8], offset: usize) {
        if self.bytes.len().is_multiple_of(4) {
            self.offsets.push(offset);
        }
        self.bytes.extend_from_slice(bytes);
    }
}

/// Gives nothing if the text has no list that starts with the magic number.
pub fn read(text: &[u8]) -> Result<Option<NumberList>, ReadError> {
    let mut rest = tokens(text);
    let Some((layout, opening)) = seek_list(&mut rest) else {
        return if ends_before_magic(text) { Err(cut(text, "before its data")) } else { Ok(None) };
    };
    let list = read_numbers(text, &mut rest, layout, opening)?;
    let before = tokens(&text[..opening.map_or(0, |token| token.offset)]);
    match (array_in(before), array_in(rest)) {
        (None, None) => Ok(Some(list)),
        (None, Some(offset)) => Err(several_modules(offset, "array")),
        (Some(_), _) => Err(several_modules(opening.map_or(0, |token| token.offset), "array")),
    }
}

/// Whether the text has any list of numbers, or was cut off before one.
pub fn is_present(text: &[u8]) -> bool {
    let is_bare = tokens(text).next().is_some_and(|token| has_prefix(token.text));
    is_bare
        || seek_list(&mut tokens(text)).is_some()
        || array_in(tokens(text)).is_some()
        || ends_before_magic(text)
}

/// Whether a list goes on as a module does, unlike a constant that a program compares files with.
pub fn resembles_module(text: &[u8]) -> bool {
    // A header, `OpCapability` and `OpMemoryModel`.
    const SHORTEST_MODULE: usize = 4 * (5 + 2 + 3);
    const CAPABILITY: u32 = 2 << 16 | spirv::Op::Capability as u32;
    let mut rest = tokens(text);
    while let Some((layout, opening)) = seek_list(&mut rest) {
        let mut list = NumberList { bytes: Vec::new(), offsets: Vec::new(), end: 0 };
        let mut is_closed = false;
        for token in rest.by_ref().filter(|token| token.text != b",") {
            is_closed = matches!(token.text, b"}" | b"]");
            if is_closed || list.bytes.len() >= SHORTEST_MODULE {
                break;
            }
            if list.push(token, layout).is_none() {
                is_closed = token.end() < text.trim_ascii_end().len();
                break;
            }
        }
        let is_swapped = list.bytes.starts_with(&MAGIC_NUMBER.to_be_bytes());
        let decode = if is_swapped { u32::from_be_bytes } else { u32::from_le_bytes };
        let word = |index: usize| list.bytes.as_chunks().0.get(index).copied().map(decode);
        let has_version = word(1).is_some_and(|version| version & !0xff00 == 0x0001_0000);
        let is_long = list.bytes.len() >= SHORTEST_MODULE;
        let is_cut = !is_closed && !is_long;
        if (is_long && (has_version || word(5) == Some(CAPABILITY)))
            || (is_cut && (has_version || opening.is_some()))
        {
            return true;
        }
    }
    false
}

/// Advances to the first list, and gives its layout and its opening bracket.
fn seek_list<'t>(
    rest: &mut (impl Iterator<Item = Token<'t>> + Clone),
) -> Option<(Layout, Option<Token<'t>>)> {
    let mut opening = None;
    loop {
        if let Some(layout) = layout_of(rest.clone()) {
            return Some((layout, opening));
        }
        opening = Some(rest.find(|token| matches!(token.text, b"{" | b"["))?);
    }
}

/// The layout in which the tokens start with the magic number, if there is one.
fn layout_of<'t>(tokens: impl Iterator<Item = Token<'t>> + Clone) -> Option<Layout> {
    let first = tokens.clone().next().filter(|token| token.is_word())?.text;
    let numbers = tokens.take(8).filter(|token| token.text != b",");
    let spells_magic = |notation, width| {
        let values = numbers.clone().take(4 / width).map_while(|token| parse(token.text, notation));
        let bytes: Vec<u8> =
            values.flat_map(|value| value.to_le_bytes()[..width].to_vec()).collect();
        binary::has_magic_number(&bytes)
    };
    let layouts = [Notation::Prefixed, Notation::Bare].into_iter().flat_map(|n| [(n, 4), (n, 1)]);
    let found = layouts.into_iter().find(|&(notation, width)| spells_magic(notation, width));
    let is_stream = first.starts_with(b"03022307") || first.starts_with(b"07230203");
    found.map(|(n, width)| Layout::Numbers(n, width)).or(is_stream.then_some(Layout::Stream))
}

fn read_numbers<'t>(
    text: &[u8],
    tokens: &mut impl Iterator<Item = Token<'t>>,
    layout: Layout,
    opening: Option<Token<'_>>,
) -> Result<NumberList, ReadError> {
    let closing = opening.map(|token| if token.text == b"{" { b"}" } else { b"]" });
    let mut list = NumberList { bytes: Vec::new(), offsets: Vec::new(), end: 0 };
    let mut shortest = usize::MAX;
    let (mut after_comma, mut is_prefixed) = (false, None);
    for (count, token) in tokens.enumerate() {
        crate::interrupt::step(count);
        if closing.is_some_and(|closing| token.text == closing) {
            return Ok(list);
        }
        if token.text == b"," && !std::mem::replace(&mut after_comma, true) {
            continue;
        }
        let is_last = token.end() == text.len();
        // Tools pad their numbers, so one that is shorter than all before it has lost digits.
        let is_short = token.text.len() < shortest && matches!(layout, Layout::Numbers(..));
        if is_last && is_short {
            return Err(cut(text, "inside a number"));
        }
        // In C a number with no prefix is decimal. In a bare list it could be either.
        let is_ambiguous = closing.is_none()
            && *is_prefixed.get_or_insert(has_prefix(token.text)) != has_prefix(token.text)
            && token.text.len() > 1;
        if is_ambiguous || list.push(token, layout).is_none() {
            return Err(if is_last {
                cut(text, "inside a number")
            } else {
                bad_number(token, layout)
            });
        }
        (shortest, after_comma) = (shortest.min(token.text.len()), false);
    }
    if closing.is_some() { Err(cut(text, "inside the array")) } else { Ok(list) }
}

fn has_prefix(number: &[u8]) -> bool {
    matches!(number, [b'0', b'x' | b'X', ..] | [b'x' | b'X', ..])
}

fn parse(text: &[u8], notation: Notation) -> Option<u32> {
    let text = str::from_utf8(text).ok()?;
    if notation == Notation::Bare {
        return u32::from_str_radix(text, 16).ok();
    }
    let unsuffixed = text.strip_suffix("u32").or_else(|| text.strip_suffix("u8")).unwrap_or(text);
    let number = unsuffixed.trim_end_matches(['u', 'U', 'l', 'L', '_']);
    match ["0x", "0X", "x", "X"].iter().find_map(|prefix| number.strip_prefix(prefix)) {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        // This could be octal, or hexadecimal that has lost its prefix.
        None if number.len() > 1 && number.starts_with('0') => None,
        None => number.parse().ok(),
    }
}

/// The offset of the first list of numbers that initializes something.
fn array_in<'t>(tokens: impl Iterator<Item = Token<'t>> + Clone) -> Option<usize> {
    let mut triples = tokens.clone().zip(tokens.clone().skip(1)).zip(tokens.skip(2));
    triples.find_map(|((opening, first), separator)| {
        let is_list = matches!((opening.text, separator.text), (b"{", _) | (b"[", b","));
        (is_list && first.text[0].is_ascii_digit()).then_some(opening.offset)
    })
}

/// Whether the text is all that a tool writes before the magic number is complete.
fn ends_before_magic(text: &[u8]) -> bool {
    const DECLARATIONS: [&str; 6] =
        ["constuint32_t", "staticconstuint32_t", "uint32_t", "unsignedchar", "constunsigned", "{"];
    let is_pragma = |token: &Token<'_>| b"#pragma once".starts_with(token.text.trim_ascii_end());
    let kept = tokens(text).filter(|token| !is_pragma(token)).take(32);
    let start: String = kept.map(|token| String::from_utf8_lossy(token.text)).collect();
    let (declaration, data) = match start.split_once('{') {
        Some((before, data)) => (&start[..=before.len()], data),
        None if begins_magic(&start) || start == "/" => return tokens(text).next().is_some(),
        None => (&start[..], ""),
    };
    let is_like = |known: &&str| known.starts_with(declaration) || declaration.starts_with(known);
    DECLARATIONS.iter().any(is_like) && !declaration.contains([';', '(']) && begins_magic(data)
}

/// Whether the numbers, with no white space between them, could go on to be the magic number.
fn begins_magic(numbers: &str) -> bool {
    let numbers = numbers.replace(',', "");
    [MAGIC_NUMBER, MAGIC_NUMBER.swap_bytes()].into_iter().any(|magic| {
        let bytes = magic.to_le_bytes().map(|byte| format!("{byte:#04x}")).concat();
        let spellings = [format!("{magic:#010x}"), format!("{magic:08x}"), bytes];
        spellings.iter().any(|spelling| spelling.starts_with(&numbers))
    })
}

fn cut(text: &[u8], place: &str) -> ReadError {
    ReadError::truncated(Place::Byte(text.trim_ascii_end().len()), &format!("it ends {place}"))
}

fn bad_number(token: Token<'_>, layout: Layout) -> ReadError {
    let wanted = match layout {
        Layout::Numbers(_, 4) => "a 32-bit word",
        Layout::Numbers(..) => "a byte",
        Layout::Stream => "pairs of hexadecimal digits",
    };
    let message = format!("the list of numbers needs {wanted} here, not {}", quote(token.text));
    ReadError::new("syntax", Place::Byte(token.offset), message)
        .with_hint("spell every number as the first is spelled, with no expressions or directives")
}
