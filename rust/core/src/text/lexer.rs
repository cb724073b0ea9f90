//! Splits assembly into tokens. It works on bytes, so comments and strings may be in any encoding.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// `%name`
    Id,
    /// With its quotes and escapes.
    String,
    /// A string that runs to the end of the text.
    OpenString,
    /// `!number`
    Immediate,
    /// Anything else: a number, an enumerant, a mask or punctuation.
    Word,
    /// `%name =`. The token's text is the id alone.
    Result,
    Opcode,
    End,
}

#[derive(Clone, Copy)]
pub struct Token<'t> {
    pub kind: TokenKind,
    pub text: &'t [u8],
    pub offset: usize,
}

/// Whether the byte may be part of an id's name.
#[inline]
pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

#[inline]
fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

#[inline]
fn is_delimiter(byte: u8) -> bool {
    is_space(byte) || matches!(byte, b';' | b'=' | b'(' | b',' | b')')
}

/// Tests eight bytes at once, which saves a mispredicted branch for each token.
#[inline(always)]
fn name_length(text: &[u8]) -> usize {
    let each = |byte: u8| u64::from_le_bytes([byte; 8]);
    // Sets the top bit of each 7-bit byte that is in the range. No sum carries into the next.
    let within =
        |bytes: u64, low: u8, high: u8| (bytes + each(0x80 - low)) & !(bytes + each(0x7f - high));
    let mut length = 0;
    while let Some(&chunk) = text[length..].first_chunk() {
        let bytes = u64::from_le_bytes(chunk);
        let ascii = bytes & each(0x7f);
        let letters = within(ascii | each(0x20), b'a', b'z');
        let names = letters | within(ascii, b'0', b'9') | within(ascii, b'_', b'_');
        match (bytes | !names) & each(0x80) {
            0 => length += 8,
            ends => return length + ends.trailing_zeros() as usize / 8,
        }
    }
    length + text[length..].iter().take_while(|&&byte| is_name_byte(byte)).count()
}

#[inline(always)]
fn word_length(text: &[u8]) -> usize {
    let name = name_length(text);
    name + text[name..].iter().take_while(|&&byte| !is_delimiter(byte)).count()
}

pub struct Lexer<'t> {
    text: &'t [u8],
    /// Where the token after `next` starts.
    position: usize,
    pub next: Token<'t>,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t [u8]) -> Self {
        let next = Token { kind: TokenKind::End, text: &[], offset: 0 };
        let mut lexer = Lexer { text, position: skip_blanks(text, 0), next };
        lexer.advance();
        lexer
    }

    /// Whether the next token belongs to the current instruction. Line breaks mean nothing.
    #[inline]
    pub fn has_operand(&self) -> bool {
        !matches!(self.next.kind, TokenKind::Result | TokenKind::Opcode | TokenKind::End)
    }

    #[inline]
    pub fn take(&mut self) -> Token<'t> {
        let token = self.next;
        self.advance();
        token
    }

    fn advance(&mut self) {
        let (text, offset) = (self.text, self.position);
        let rest = &text[offset..];
        let (mut kind, length) = measure(rest);
        self.position = skip_blanks(text, offset + length);
        if kind == TokenKind::Id && text.get(self.position) == Some(&b'=') {
            kind = TokenKind::Result;
            self.position = skip_blanks(text, self.position + 1);
        }
        self.next = Token { kind, text: &rest[..length], offset };
    }
}

/// Where each instruction starts, other than those that are written as raw words.
pub fn instruction_starts(text: &[u8]) -> Vec<usize> {
    let (mut lexer, mut starts, mut previous) = (Lexer::new(text), Vec::new(), TokenKind::End);
    while lexer.next.kind != TokenKind::End {
        if !lexer.has_operand() && previous != TokenKind::Result {
            starts.push(lexer.next.offset);
        }
        previous = lexer.take().kind;
    }
    starts
}

/// The kind and length of the token at the start of `text`.
#[inline]
fn measure(text: &[u8]) -> (TokenKind, usize) {
    match text {
        [b'%', name @ ..] => {
            let length = name_length(name);
            if length > 0 && name.get(length).is_none_or(|&byte| is_delimiter(byte)) {
                (TokenKind::Id, 1 + length)
            } else {
                (TokenKind::Word, word_length(text))
            }
        }
        [b'O', b'p', b'A'..=b'Z', ..] => (TokenKind::Opcode, word_length(text)),
        [b'"', ..] => measure_string(text),
        [b'!', ..] => (TokenKind::Immediate, word_length(text)),
        [] => (TokenKind::End, 0),
        _ => (TokenKind::Word, word_length(text).max(1)),
    }
}

fn measure_string(text: &[u8]) -> (TokenKind, usize) {
    let mut position = 1;
    while let Some(found) = text.get(position..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest))
    {
        if text[position + found] == b'"' {
            return (TokenKind::String, position + found + 1);
        }
        position += found + 2;
    }
    (TokenKind::OpenString, text.len())
}

/// The first position from `position` that is not in white space or a comment.
#[inline(always)]
fn skip_blanks(text: &[u8], mut position: usize) -> usize {
    if let Some([b' ', b'!'..=b':' | b'<'.., ..]) = text.get(position..) {
        return position + 1;
    }
    while let Some(&byte) = text.get(position) {
        if is_space(byte) {
            position += 1 + leading_spaces(&text[position + 1..]);
        } else if byte == b';' {
            let rest = &text[position..];
            position += memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len());
        } else {
            break;
        }
    }
    position
}

/// Counts up to 16 spaces at once: indentation is a quarter of a typical file.
#[inline]
fn leading_spaces(text: &[u8]) -> usize {
    const SPACES: u128 = u128::from_le_bytes([b' '; 16]);
    text.first_chunk()
        .map_or(0, |&chunk| (u128::from_le_bytes(chunk) ^ SPACES).trailing_zeros() as usize / 8)
}
