//! Judges SPIR-V as wgpu does on a device with no optional features, and writes it as WGSL.
//!
//! naga reads some valid SPIR-V as something else. That is for the passes to repair beforehand:
//! this crate answers only for the step from what naga has read to WGSL.

mod blame;
mod guard;
mod layout;
mod read;
mod statements;
mod write;

use spvkit_core::Diagnostic;
use spvkit_core::ir::Module;

pub use write::Wgsl;

/// Refuses what wgpu would not take as a SPIR-V shader module. The module must pass `check`.
pub fn validate(module: &Module) -> Result<(), Diagnostic> {
    guard::isolated(module, || read::read(module).map(drop))
}

/// Writes WGSL that naga has read back and validated. The module must pass `check`.
pub fn to_wgsl(module: &Module) -> Result<Wgsl, Diagnostic> {
    guard::isolated(module, || {
        let (shader, info) = read::read(module)?;
        write::write(module, shader, &info)
    })
}
