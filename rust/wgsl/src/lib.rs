//! Judges SPIR-V as wgpu does with the standard WebGPU features, and writes it as WGSL.
//!
//! naga reads some valid SPIR-V as something else. That is for the passes to repair beforehand:
//! this crate answers only for the step from what naga has read to WGSL.

mod blame;
mod compile;
mod features;
mod guard;
mod layout;
mod read;
mod sampling;
mod statements;
mod write;

use spvkit_core::Diagnostic;
use spvkit_core::ir::Module;

pub use write::Wgsl;

/// Refuses what wgpu would not compile from SPIR-V, and else names the optional features that it
/// needs. The module must pass `check`.
pub fn validate(module: &Module) -> Result<Vec<&'static str>, Diagnostic> {
    guard::isolated(module, || {
        let (shader, info) = read::read(module)?;
        compile::compile(module, &shader, &info)?;
        Ok(features::required(&shader))
    })
}

/// Writes WGSL that naga has read back and compiled. The module must pass `check`.
pub fn to_wgsl(module: &Module) -> Result<Wgsl, Diagnostic> {
    guard::isolated(module, || {
        let (shader, info) = read::read(module)?;
        write::write(module, shader, &info)
    })
}
