//! The native half of spvkit: everything that visits every instruction or block of a module.
//!
//! Each module depends only on those listed before it: [`grammar`], [`ir`], [`binary`], `text`,
//! `source`, `analysis`, `check`, `rewrite`.

pub mod binary;
pub mod grammar;
pub mod ir;

mod error;

pub use error::{Place, ReadError};
