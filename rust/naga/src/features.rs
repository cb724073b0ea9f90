//! What the WebGPU standard lets a shader use. wgpu's own extensions, such as its subgroup
//! barriers, are left out.

use naga::WithSpan;
use naga::valid::{Capabilities, ModuleInfo, ValidationError, ValidationFlags, Validator};

/// What every device has. The last is `pack2x16float` and its kin, not the `f16` type.
const CORE: Capabilities = Capabilities::MULTISAMPLED_SHADING
    .union(Capabilities::CUBE_ARRAY_TEXTURES)
    .union(Capabilities::SHADER_FLOAT16_IN_FLOAT32);

/// What the host must ask for.
const OPTIONAL: Capabilities = Capabilities::CLIP_DISTANCE
    .union(Capabilities::DUAL_SOURCE_BLENDING)
    .union(Capabilities::PRIMITIVE_INDEX)
    .union(Capabilities::STORAGE_TEXTURE_16BIT_NORM_FORMATS)
    .union(Capabilities::SHADER_FLOAT16)
    .union(Capabilities::SUBGROUP);

pub fn validate(
    shader: &naga::Module,
    flags: ValidationFlags,
) -> Result<ModuleInfo, Box<WithSpan<ValidationError>>> {
    Validator::new(flags, CORE | OPTIONAL).validate(shader).map_err(Box::new)
}
