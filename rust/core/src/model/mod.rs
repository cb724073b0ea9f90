//! What the words of a module mean. Everything here accepts invalid input, and answers `None` for
//! what the module does not settle.

mod constants;
mod layout;
mod scalar;
mod types;

pub use constants::{Composite, Constants, Value};
pub use layout::{Layout, LayoutId, Layouts, Member, Rule};
pub use scalar::Scalar;
pub use types::{Image, Type, TypeKind, Types};
