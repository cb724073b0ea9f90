//! SPIR-V into naga, with wgpu's options.

use std::panic::{AssertUnwindSafe, catch_unwind};

use naga::front::spv::{Frontend, Options};
use naga::valid::{ModuleInfo, ValidationFlags};
use spvkit_core::Diagnostic;
use spvkit_core::binary::to_words;
use spvkit_core::grammar::Op;
use spvkit_core::ir::Module;

use crate::blame::{at_span, at_word, causes, refusal};
use crate::features::validate;
use crate::guard::crash;

/// WebGPU's default `maxBindGroups`, the only limit that wgpu applies to a shader module.
const BIND_GROUPS: u32 = 4;

pub fn read(module: &Module) -> Result<(naga::Module, ModuleInfo), Diagnostic> {
    let (shader, info) = read_with(module, ValidationFlags::all())?;
    check_groups(module, &shader)?;
    Ok((shader, info))
}

/// Like [`read`], but resources may be anywhere, and may share a binding.
pub fn read_unbound(module: &Module) -> Result<(naga::Module, ModuleInfo), Diagnostic> {
    read_with(module, ValidationFlags::all() - ValidationFlags::BINDINGS)
}

fn read_with(
    module: &Module,
    flags: ValidationFlags,
) -> Result<(naga::Module, ModuleInfo), Diagnostic> {
    let shader = parse(module)?;
    let info = validate(&shader, flags).map_err(|error| {
        let innermost = error.spans().filter_map(|&(span, _)| at_span(module, span)).last();
        refusal("webgpu-invalid", innermost, format!("WebGPU rejects it: {}", causes(&error)))
    })?;
    Ok((shader, info))
}

/// The front end's errors have no span, so the blame goes to the last word that it took.
fn parse(module: &Module) -> Result<naga::Module, Diagnostic> {
    let options = Options {
        adjust_coordinate_space: false,
        strict_capabilities: true,
        block_ctx_dump_prefix: None,
    };
    let mut taken = 0_usize;
    let words = to_words(module).into_iter().inspect(|_| taken += 1);
    let outcome = catch_unwind(AssertUnwindSafe(|| Frontend::new(words, &options).parse()));
    // After a function's end naga works on all of it, or on the whole module.
    let culprit = || {
        at_word(module, taken.saturating_sub(1))
            .filter(|&slot| module.get(slot).op() != Op::FunctionEnd)
    };
    outcome.map_err(|payload| crash(&*payload, culprit()))?.map_err(|error| {
        refusal("webgpu-unsupported", culprit(), format!("naga cannot read it: {}", causes(&error)))
    })
}

fn check_groups(module: &Module, shader: &naga::Module) -> Result<(), Diagnostic> {
    for (handle, variable) in shader.global_variables.iter() {
        if let Some(binding) = variable.binding.filter(|binding| binding.group >= BIND_GROUPS) {
            let group = binding.group;
            let message = format!("set {group} is beyond WebGPU's {BIND_GROUPS} bind groups");
            let culprit = at_span(module, shader.global_variables.get_span(handle));
            return Err(refusal("webgpu-limit", culprit, message));
        }
    }
    Ok(())
}
