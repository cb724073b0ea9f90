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
mod reflect;
mod sampling;
mod size_limits;
mod statements;
mod write;

use std::sync::Arc;

use spvkit_core::Diagnostic;
use spvkit_core::ir::Module;

pub use reflect::{Entry, EntryPoint, Reflection, Resource};

/// Describes a module that is sound but for its bindings. It must pass `check`.
pub fn reflect(module: &Arc<Module>) -> Result<Reflection, Diagnostic> {
    guard::isolated(module, move |module| {
        let (shader, validated) = read::read_unbound(module)?;
        Ok(Reflection::new(&shader, validated))
    })
}

/// Refuses what wgpu would not compile from SPIR-V, or with `wgsl_only` from WGSL either.
/// The module must pass `check`.
pub fn validate(module: &Arc<Module>, wgsl_only: bool) -> Result<Reflection, Diagnostic> {
    guard::isolated(module, move |module| {
        let (shader, validated) = read::read(module)?;
        match exchange::refuse_used_results(module) {
            Ok(()) => compile::compile(module, &shader, &validated.info)?,
            Err(_) if wgsl_only => _ = write::write(module, shader.clone(), &validated.info)?,
            Err(refusal) => return Err(refusal),
        }
        Ok(Reflection::new(&shader, validated))
    })
}

/// Writes WGSL that naga has read back and compiled. The module must pass `check`.
pub fn to_wgsl(module: &Arc<Module>) -> Result<String, Diagnostic> {
    guard::isolated(module, move |module| {
        let (shader, validated) = read::read(module)?;
        write::write(module, shader, &validated.info)
    })
}
