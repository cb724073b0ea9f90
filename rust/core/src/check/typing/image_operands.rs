//! The optional operands of image instructions: levels, gradients, offsets and samples.

use spirv::{Capability, Dim, ImageOperands as Operands};

use super::images::{Action, has_levels, plane_size};
use super::patterns::{FLOAT, INTEGER};
use super::scopes;
use super::site::{Site, Verdict};
use crate::grammar::Op;
use crate::model::{Constants, Image};

const CODE: &str = "image-operand";

/// `first` is the operand that is their mask.
pub fn judge(site: Site<'_>, action: Action, image: Image<'_>, first: usize) -> Verdict {
    let mask = Operands::from_bits_retain(site.word(first));
    let require = |holds, why: &str| site.require(holds, CODE, why);
    let why = "must name a sample if its image is multisampled, and only then";
    require(mask.contains(Operands::SAMPLE) == image.is_multisampled, why)?;
    let offsets =
        Operands::CONST_OFFSET | Operands::OFFSET | Operands::CONST_OFFSETS | Operands::OFFSETS;
    require((mask & offsets).bits().count_ones() < 2, "has more than one kind of offset")?;
    require(!mask.intersects(offsets) || image.dim != Dim::DimCube, "cannot offset a cube")?;
    require(!mask.contains(Operands::LOD | Operands::GRAD), "has both Lod and Grad")?;
    let levels = Operands::BIAS | Operands::LOD | Operands::MIN_LOD;
    require(
        !mask.intersects(levels) || has_levels(image),
        "picks a level of an image without any",
    )?;
    let is_level_given = mask.intersects(Operands::LOD | Operands::GRAD);
    require(is_level_given || action != Action::ExplicitSample, "needs Lod or Grad")?;
    let scoped = Operands::MAKE_TEXEL_AVAILABLE | Operands::MAKE_TEXEL_VISIBLE;
    let is_shared = mask.contains(Operands::NON_PRIVATE_TEXEL);
    require(is_shared || !mask.intersects(scoped), "needs NonPrivateTexel with its scope")?;

    let mut index = first + 1;
    for operand in mask.iter() {
        site.require(
            is_allowed(site, action, mask, operand),
            CODE,
            format_args!("cannot have the operand {}", name(operand)),
        )?;
        index += parameters(site, action, image, operand, index)?;
    }
    Ok(())
}

fn name(operand: Operands) -> &'static str {
    crate::grammar::EnumKind::ImageOperands
        .enumerant(operand.bits())
        .map_or("?", |known| known.name)
}

fn is_allowed(site: Site<'_>, action: Action, mask: Operands, operand: Operands) -> bool {
    let gathers_at_level = action == Action::Gather && site.has(Capability::ImageGatherBiasLodAMD);
    match operand {
        Operands::BIAS => action == Action::ImplicitSample || gathers_at_level,
        Operands::LOD => match action {
            Action::ExplicitSample | Action::Fetch => true,
            Action::Read | Action::Write => {
                site.has(Capability::ImageReadWriteLodAMD) || site.has(Capability::ImageMipmap)
            }
            _ => gathers_at_level,
        },
        Operands::GRAD => action == Action::ExplicitSample,
        Operands::CONST_OFFSETS | Operands::OFFSETS => action == Action::Gather,
        Operands::MIN_LOD => action == Action::ImplicitSample || mask.contains(Operands::GRAD),
        Operands::MAKE_TEXEL_AVAILABLE => action == Action::Write,
        Operands::MAKE_TEXEL_VISIBLE => action == Action::Read,
        _ => true,
    }
}

/// Judges an operand's parameters, which start at `index`, and counts them.
fn parameters(
    site: Site<'_>,
    action: Action,
    image: Image<'_>,
    operand: Operands,
    index: usize,
) -> Verdict<usize> {
    let width = if site.is_vulkan { 32 } else { 0 };
    let (float, integer) = (FLOAT.scalar().bits(width), INTEGER.scalar().bits(width));
    let takes = |pattern| site.operands_are(index, &[pattern]);
    match operand {
        Operands::LOD if matches!(action, Action::Fetch | Action::Read | Action::Write) => {
            takes(integer)?
        }
        Operands::BIAS | Operands::LOD | Operands::MIN_LOD => takes(float)?,
        Operands::GRAD => {
            return site.operands_are(index, &[float.count(plane_size(image)); 2]).map(|()| 2);
        }
        Operands::CONST_OFFSET => {
            takes(integer.count(plane_size(image)))?;
            site.require_constant(index, "offset")?;
        }
        Operands::OFFSET => {
            takes(integer.count(plane_size(image)))?;
            let why =
                "needs ConstOffset and a constant, since Vulkan allows Offset only in gathers";
            site.require(!site.is_vulkan || action == Action::Gather, "constant-operand", why)?;
        }
        Operands::CONST_OFFSETS => {
            let offsets = site.operand(index)?.is_a(Op::TypeArray, "an array")?;
            let is_four = Constants::fixed(site.found.module()).length(offsets.ty) == Some(4);
            let is_of_pairs = offsets.ty.element().is_some_and(|one| integer.count(2).has(one));
            offsets.must(is_four && is_of_pairs, "be an array of 4 vectors of 2 integers")?;
            site.require_constant(index, "offsets")?;
        }
        Operands::SAMPLE => takes(integer)?,
        Operands::MAKE_TEXEL_AVAILABLE | Operands::MAKE_TEXEL_VISIBLE => {
            scopes::memory_scope(site, index)?
        }
        Operands::OFFSETS => {}
        _ => return Ok(0),
    }
    Ok(1)
}
