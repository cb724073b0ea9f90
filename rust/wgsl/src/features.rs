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

pub type Validation = Result<ModuleInfo, Box<WithSpan<ValidationError>>>;

pub fn validate(shader: &naga::Module) -> Validation {
    validate_without(shader, Capabilities::empty(), ValidationFlags::empty())
}

pub fn validate_unbound(shader: &naga::Module) -> Validation {
    validate_without(shader, Capabilities::empty(), ValidationFlags::BINDINGS)
}

/// The names of the optional features that a valid shader cannot do without.
pub fn required(shader: &naga::Module) -> Vec<&'static str> {
    let lacks = |flag| validate_without(shader, flag, ValidationFlags::empty()).is_err();
    // Most need none, which one look settles.
    if !lacks(optional()) {
        return Vec::new();
    }
    OPTIONAL.iter().filter(|&&(_, flag)| lacks(flag)).map(|&(name, _)| name).collect()
}

fn optional() -> Capabilities {
    OPTIONAL.iter().fold(Capabilities::empty(), |all, &(_, flag)| all | flag)
}

fn validate_without(
    shader: &naga::Module,
    absent: Capabilities,
    skipped: ValidationFlags,
) -> Validation {
    let mut validator =
        Validator::new(ValidationFlags::all() - skipped, CORE | (optional() - absent));
    validator.validate(shader).map_err(Box::new)
}
