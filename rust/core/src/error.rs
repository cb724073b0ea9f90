//! Why an input could not be read, and where.

use std::fmt;

/// A position in an input file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// An offset into a binary.
    Byte(usize),
    /// A position in text. Both count from 1, and columns count characters.
    Text { line: usize, column: usize },
}

impl fmt::Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Byte(offset) => write!(formatter, "byte {offset}"),
            Place::Text { line, column } => write!(formatter, "line {line}, column {column}"),
        }
    }
}

/// Input that is not a well-formed module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct ReadError {
    /// A stable name for the kind of fault, such as `truncated` or `malformed`.
    pub code: &'static str,
    pub place: Place,
    pub message: String,
    /// What the user can do about it.
    pub hint: Option<String>,
}

impl ReadError {
    pub fn new(code: &'static str, place: Place, message: impl Into<String>) -> Self {
        ReadError { code, place, message: message.into(), hint: None }
    }

    pub fn truncated(place: Place, detail: &str) -> Self {
        ReadError::new("truncated", place, format!("the file is truncated (cut short): {detail}"))
    }

    pub fn with_hint(self, hint: impl Into<String>) -> Self {
        ReadError { hint: Some(hint.into()), ..self }
    }
}
