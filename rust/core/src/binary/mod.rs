//! The binary form. Writing what was read gives the same words.

mod completeness;
mod read;
mod write;

pub use completeness::missing_ending;
pub use read::{has_magic_number, read_bytes, read_words, require_size};
pub use write::{byte_length, to_bytes, to_words, write_into};
