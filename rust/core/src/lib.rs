//! The native half of spvkit: everything that visits every instruction or block of a module.
//!
//! Each module depends only on those listed before it: [`grammar`], [`ir`], [`binary`], [`text`],
//! [`source`], [`model`], [`analysis`], [`check`], [`rewrite`].

pub mod analysis;
pub mod binary;
pub mod check;
pub mod grammar;
pub mod interrupt;
pub mod ir;
pub mod limits;
pub mod memory;
pub mod model;
pub mod rewrite;
pub mod source;
pub mod text;

mod diagnostic;
mod error;

pub use diagnostic::Diagnostic;
pub use error::{Place, ReadError};
