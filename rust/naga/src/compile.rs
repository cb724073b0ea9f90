//! The step that wgpu takes when it creates a pipeline. A panic there aborts the host's process,
//! although the shader module was accepted.

use std::panic::{AssertUnwindSafe, catch_unwind};

use naga::EntryPoint;
use naga::back::pipeline_constants::process_overrides;
use naga::back::{PipelineConstants, spv};
use naga::compact::{KeepUnused, compact};
use naga::valid::{ModuleInfo, ValidationFlags};
use spvkit_core::Diagnostic;
use spvkit_core::ir::Module;

use crate::blame::{causes, refusal};
use crate::features;
use crate::guard::panic_text;

const CODE: &str = "webgpu-pipeline";
const FEW_ENTRY_POINTS: usize = 8;

/// Compiles each entry point for Vulkan, with the overrides at their defaults.
pub fn compile(
    module: &Module,
    shader: &naga::Module,
    info: &ModuleInfo,
) -> Result<(), Diagnostic> {
    check_entry_points(module, shader)?;
    compile_each(shader, info)
}

/// naga copies the whole shader for each entry point, so a shader with many is halved first.
fn compile_each(shader: &naga::Module, info: &ModuleInfo) -> Result<(), Diagnostic> {
    let all = &shader.entry_points;
    if all.len() > FEW_ENTRY_POINTS {
        return all.chunks(all.len().div_ceil(2)).try_for_each(|half| {
            let mut part = shader.clone();
            part.entry_points = half.to_vec();
            compact(&mut part, KeepUnused::No);
            let info = features::validate(&part, ValidationFlags::all()).map_err(|error| {
                refusal(CODE, None, format!("wgpu cannot make a pipeline: {}", causes(&error)))
            })?;
            compile_each(&part, &info)
        });
    }
    for entry_point in &shader.entry_points {
        catch_unwind(AssertUnwindSafe(|| compile_entry_point(shader, info, entry_point)))
            .unwrap_or_else(|payload| Err(format!("naga panics: {}", panic_text(&*payload))))
            .map_err(|why| {
                let name = &entry_point.name;
                refusal(CODE, None, format!("wgpu cannot make a pipeline of {name:?}: {why}"))
            })?;
    }
    Ok(())
}

fn compile_entry_point(
    shader: &naga::Module,
    info: &ModuleInfo,
    entry_point: &EntryPoint,
) -> Result<(), String> {
    let EntryPoint { stage, ref name, .. } = *entry_point;
    let (shader, info) =
        process_overrides(shader, info, Some((stage, name)), &PipelineConstants::default())
            .map_err(|error| causes(&error))?;
    let options = spv::Options { fake_missing_bindings: true, ..spv::Options::default() };
    let pipeline = spv::PipelineOptions { shader_stage: stage, entry_point: name.clone() };
    let words = spv::write_vec(&shader, &info, &options, Some(&pipeline));
    words.map(drop).map_err(|error| causes(&error))
}

fn check_entry_points(module: &Module, shader: &naga::Module) -> Result<(), Diagnostic> {
    if module.entry_points().count() == shader.entry_points.len() {
        return Ok(());
    }
    let message = "naga keeps only the last of the entry points that share a function";
    Err(refusal(CODE, None, message.to_owned()))
}
