//! Judges SPIR-V as wgpu does with the standard WebGPU features, and writes it as WGSL.
//!
//! naga reads some valid SPIR-V as something else. That is for the passes to repair beforehand:
//! this crate answers only for the step from what naga has read to WGSL.

mod blame;
mod compile;
mod exchange;
mod features;
mod guard;
pub mod hazards;
mod layout;
mod names;
mod read;
mod sampling;
mod size_limits;
mod statements;
mod write;

use std::sync::Arc;

use spvkit_core::Diagnostic;
use spvkit_core::ir::Module;

/// Refuses a module that wgpu would reject whatever its bindings were. It must pass `check`.
pub fn validate_unbound(module: &Arc<Module>) -> Result<(), Diagnostic> {
    guard::isolated(module, move |module| read::read_unbound(module).map(drop))
}

/// Refuses what wgpu would not compile from SPIR-V, or with `wgsl_only` from WGSL either. Returns
/// each entry point's name in WGSL. The module must pass `check`.
pub fn validate(module: &Arc<Module>, wgsl_only: bool) -> Result<Vec<String>, Diagnostic> {
    guard::isolated(module, move |module| {
        let (shader, info) = read::read(module)?;
        match exchange::refuse_used_results(module) {
            Ok(()) => compile::compile(module, &shader, &info)?,
            Err(_) if wgsl_only => _ = write::write(module, shader.clone(), &info)?,
            Err(refusal) => return Err(refusal),
        }
        Ok(names::in_declared_order(module, &shader))
    })
}

/// Writes WGSL that naga has read back and compiled. The module must pass `check`.
pub fn to_wgsl(module: &Arc<Module>) -> Result<String, Diagnostic> {
    guard::isolated(module, move |module| {
        let (shader, info) = read::read(module)?;
        write::write(module, shader, &info)
    })
}
