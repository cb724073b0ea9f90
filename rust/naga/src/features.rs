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
    HALVES,
];
const HALVES: (&str, Capabilities) = ("shader-f16", Capabilities::SHADER_FLOAT16);

pub struct Validated {
    pub info: ModuleInfo,
    /// The optional features that the shader cannot do without.
    pub features: Vec<&'static str>,
}

pub fn validate(
    shader: &naga::Module,
    flags: ValidationFlags,
) -> Result<Validated, Box<WithSpan<ValidationError>>> {
    let with = |optional| Validator::new(flags, CORE | optional).validate(shader).map_err(Box::new);
    // Most need no feature, and most of the others only this one.
    for (name, flag) in [(None, Capabilities::empty()), (Some(HALVES.0), HALVES.1)] {
        if let Ok(info) = with(flag) {
            return Ok(Validated { info, features: name.into_iter().collect() });
        }
    }
    let all = OPTIONAL.iter().fold(Capabilities::empty(), |all, &(_, flag)| all | flag);
    let info = with(all)?;
    let needed = OPTIONAL.iter().filter(|&&(_, flag)| with(all - flag).is_err());
    Ok(Validated { info, features: needed.map(|&(name, _)| name).collect() })
}
