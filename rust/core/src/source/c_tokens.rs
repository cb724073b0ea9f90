//! Splits text in the C family into words and marks, leaving out its comments.

use memchr::{memchr2, memmem};

#[derive(Clone, Copy)]
pub struct Token<'t> {
    /// A name, a number, a whole preprocessor line or one other byte. Never empty.
    pub text: &'t [u8],
    pub offset: usize,
}

impl Token<'_> {
    pub fn end(self) -> usize {
        self.offset + self.text.len()
    }

    pub fn is_directive(self) -> bool {
        self.text[0] == b'#'
    }

    pub fn is_word(self) -> bool {
        is_word_byte(self.text[0])
    }
}

pub fn tokens(text: &[u8]) -> impl Iterator<Item = Token<'_>> + Clone {
    let mut position = 0;
    std::iter::from_fn(move || {
        loop {
            let (offset, rest) = (position, &text[position..]);
            let (length, is_token) = measure(rest)?;
            position += length;
            if is_token {
                return Some(Token { text: &rest[..length], offset });
            }
        }
    })
}

/// The length of what starts the text, and whether it is a token.
fn measure(text: &[u8]) -> Option<(usize, bool)> {
    let line = || memchr2(b'\n', b'\r', text).unwrap_or(text.len());
    let through = |end: &[u8]| {
        memmem::find(&text[2..], end).map_or(text.len(), |found| 2 + found + end.len())
    };
    Some(match *text {
        [] => return None,
        [b'/', b'/', ..] => (line(), false),
        [b'/', b'*', ..] => (through(b"*/"), false),
        // DXC and ANGLE put a listing of the shader in such a block.
        [b'#', b'i', b'f', b' ', b'0', ..] if is_dead_block(text) => (through(b"#endif"), false),
        [b'#', ..] => (line(), true),
        [first, ..] if is_word_byte(first) => {
            (text.iter().take_while(|&&byte| is_word_byte(byte)).count(), true)
        }
        [first, ..] => (1, !first.is_ascii_whitespace()),
    })
}

fn is_dead_block(text: &[u8]) -> bool {
    matches!(text.get("#if 0".len()), Some(b'\n' | b'\r'))
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
