//! Errors in text. They carry a byte offset until [`locate`] turns it into a line and a column,
//! so that nothing counts lines while all goes well.

use crate::{Place, ReadError};

/// Boxed, to keep results small on the paths that succeed.
pub type Fault = Box<ReadError>;

#[cold]
pub fn syntax(offset: usize, message: String, hint: Option<String>) -> Fault {
    Box::new(ReadError { hint, ..ReadError::new("syntax", Place::Byte(offset), message) })
}

#[cold]
pub fn truncated(offset: usize, detail: &str) -> Fault {
    Box::new(ReadError::truncated(Place::Byte(offset), detail))
}

/// Turns an error's offset into `text` into a line and a column. Lines end in LF, CRLF or CR.
pub fn locate(text: &[u8], error: ReadError) -> ReadError {
    let Place::Byte(offset) = error.place else { return error };
    let before = text.get(..offset).unwrap_or(text);
    let (mut line, mut line_start) = (1, 0);
    for end in memchr::memchr2_iter(b'\n', b'\r', before) {
        if !text[end..].starts_with(b"\r\n") {
            (line, line_start) = (line + 1, end + 1);
        }
    }
    let column = 1 + String::from_utf8_lossy(&before[line_start..]).chars().count();
    ReadError { place: Place::Text { line, column }, ..error }
}

/// A piece of the input for a message: short, and with nothing that a terminal would act on.
pub fn quote(text: &[u8]) -> String {
    const SHOWN: usize = 60;
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    let mut quoted = String::from("`");
    for character in shown.chars() {
        match character {
            '"' | '\'' | '\\' => quoted.push(character),
            _ => quoted.extend(character.escape_debug()),
        }
    }
    quoted + if text.len() > SHOWN { "...`" } else { "`" }
}
