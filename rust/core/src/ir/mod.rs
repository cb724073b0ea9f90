//! The in-memory module.
//!
//! Words stay in one arena. One linked list of slots keeps all instructions in file order, so any
//! layout is written back as it was read. A function is known by its `OpFunction` and a block by
//! its `OpLabel`. Slots are never reused, so a stale handle is always recognized.

mod annotations;
mod edit;
mod fields;
mod globals;
mod id;
mod instruction;
mod journal;
mod loader;
mod location;
mod module;
mod numbers;
mod operands;
mod summary;

pub use annotations::Annotations;
pub use edit::LimitError;
pub use fields::{Field, Position};
pub use globals::Globals;
pub use id::{Id, IdMap};
pub(crate) use instruction::string_words;
pub use instruction::{Instruction, decode_string, encode_string};
pub use journal::{Bookmark, Change};
pub(crate) use loader::Loader;
pub use location::SourceLocation;
pub use module::{HEADER_WORDS, Header, Module, Slot, Version};
pub use numbers::NumberType;
pub use operands::{Malformed, Operand};
pub use summary::Summary;

pub use crate::limits::{MAX_BOUND, MAX_NESTING, MAX_WORDS};
