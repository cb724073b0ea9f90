//! Changes to a module. A rewrite that refuses may have made some of its edits: the caller keeps
//! a copy and rolls back.

mod compact;
mod editor;
pub mod ssa;
mod structurize;

pub use compact::compact_ids;
pub use editor::{Editor, require_understood};
pub use structurize::{Restructured, structurize};
