//! What the WebGPU standard lets a shader use. wgpu's own extensions are left out.

use naga::WithSpan;
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};

/// What every device has. The last is `pack2x16float` and its kin, not the `f16` type.
const CORE: Capabilities = Capabilities::MULTISAMPLED_SHADING
    .union(Capabilities::CUBE_ARRAY_TEXTURES)
    .union(Capabilities::SHADER_FLOAT16_IN_FLOAT32);

/// What the host must ask for. wgpu has subgroups only as an extension of its own.
const OPTIONAL: [(&str, Capabilities); 4] = [
    ("clip-distances", Capabilities::CLIP_DISTANCE),
    ("dual-source-blending", Capabilities::DUAL_SOURCE_BLENDING),
    ("primitive-index", Capabilities::PRIMITIVE_INDEX),
    ("shader-f16", Capabilities::SHADER_FLOAT16),
];

type Verdict = Result<ModuleInfo, Box<WithSpan<ValidationError>>>;

pub fn validate(shader: &naga::Module) -> Verdict {
    validate_without(shader, Capabilities::empty())
}

/// The names of the optional features that a valid shader cannot do without.
pub fn required(shader: &naga::Module) -> Vec<&'static str> {
    let needed = OPTIONAL.iter().filter(|(_, flag)| validate_without(shader, *flag).is_err());
    needed.map(|&(name, _)| name).collect()
}

fn validate_without(shader: &naga::Module, absent: Capabilities) -> Verdict {
    let standard = OPTIONAL.iter().fold(CORE, |all, &(_, flag)| all | flag);
    Validator::new(ValidationFlags::all(), standard - absent).validate(shader).map_err(Box::new)
}
