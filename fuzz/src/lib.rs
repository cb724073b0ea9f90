//! What the fuzz targets share.

pub mod invariants;
pub mod mutation;
