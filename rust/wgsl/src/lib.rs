//! Judges SPIR-V as wgpu does with the standard WebGPU features, and writes it as WGSL.
//!
//! naga reads some valid SPIR-V as something else. That is for the passes to repair beforehand:
//! this crate answers only for the step from what naga has read to WGSL.

mod appetite;
mod blame;
mod compile;
mod exchange;
mod features;
mod guard;
pub mod hazards;
mod layout;
mod read;
mod reflect;
mod sampling;
mod statements;
mod write;

use std::sync::Arc;

use spvkit_core::Diagnostic;
use spvkit_core::ir::Module;

pub use reflect::{Entry, Resource};
pub use write::Wgsl;

/// What the host needs for a module that wgpu takes.
pub struct Verdict {
    /// The optional features.
    pub features: Vec<&'static str>,
    pub resources: Vec<Resource>,
    /// How much it takes of some device limits.
    pub demands: Vec<(&'static str, u64)>,
}

/// The resources of a module that is sound but for its bindings. It must pass `check`.
pub fn reflect(module: &Arc<Module>) -> Result<Vec<Resource>, Diagnostic> {
    guard::isolated(module, move |module| {
        let (shader, info) = read::read_unbound(module)?;
        Ok(reflect::resources(&shader, &info))
    })
}

/// Refuses what wgpu would not compile from SPIR-V, or with `wgsl_only` from WGSL either.
/// The module must pass `check`.
pub fn validate(module: &Arc<Module>, wgsl_only: bool) -> Result<Verdict, Diagnostic> {
    guard::isolated(module, move |module| {
        let (shader, info) = read::read(module)?;
        match exchange::refuse_used_results(module) {
            Ok(()) => compile::compile(module, &shader, &info)?,
            Err(_) if wgsl_only => _ = write::write(module, shader.clone(), &info)?,
            Err(refusal) => return Err(refusal),
        }
        Ok(Verdict {
            features: features::required(&shader),
            resources: reflect::resources(&shader, &info),
            demands: reflect::demands(&shader, &info),
        })
    })
}

/// Writes WGSL that naga has read back and compiled. The module must pass `check`.
pub fn to_wgsl(module: &Arc<Module>) -> Result<Wgsl, Diagnostic> {
    guard::isolated(module, move |module| {
        let (shader, info) = read::read(module)?;
        write::write(module, shader, &info)
    })
}
