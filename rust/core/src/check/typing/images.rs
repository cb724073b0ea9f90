//! Image types, and the instructions that sample, read, write and query images.

use spirv::{Capability, Dim, ImageFormat, StorageClass};

use super::image_operands;
use super::patterns::{BOOL, Components, FLOAT, INTEGER, NUMBER, Pattern};
use super::site::{Site, Stop, Typed, Verdict};
use crate::grammar::Op;
use crate::model::{Image, Type, TypeKind};

const CODE: &str = "image-type";

/// What an instruction does with texels.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Action {
    ImplicitSample,
    ExplicitSample,
    Gather,
    Fetch,
    Read,
    Write,
}

#[derive(Clone, Copy)]
struct Access {
    action: Action,
    is_comparison: bool,
    is_projective: bool,
    is_sparse: bool,
}

impl Access {
    fn of(op: Op) -> Option<Access> {
        let is_sparse = op >= Op::ImageSparseSampleImplicitLod;
        let first =
            if is_sparse { Op::ImageSparseSampleImplicitLod } else { Op::ImageSampleImplicitLod };
        // Both runs of opcodes count through explicit, comparing and projective, as bits.
        let (action, bits) = match (op, op.0.checked_sub(first.0)?) {
            (Op::ImageRead | Op::ImageSparseRead, _) => (Action::Read, 0),
            (Op::ImageWrite, _) => (Action::Write, 0),
            (_, bits @ 0..8) if bits & 1 == 0 => (Action::ImplicitSample, bits),
            (_, bits @ 0..8) => (Action::ExplicitSample, bits),
            (_, 8) => (Action::Fetch, 0),
            (_, 9) => (Action::Gather, 0),
            (_, 10) => (Action::Gather, 2),
            _ => return None,
        };
        Some(Access {
            action,
            is_comparison: bits & 2 != 0,
            is_projective: bits & 4 != 0,
            is_sparse,
        })
    }
}

/// How many coordinates name a place in one layer.
pub fn plane_size(image: Image<'_>) -> u32 {
    match image.dim {
        Dim::Dim1D | Dim::DimBuffer => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}

pub fn has_levels(image: Image<'_>) -> bool {
    matches!(image.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D | Dim::DimCube)
        && !image.is_multisampled
}

fn described(ty: Type<'_>) -> Verdict<Image<'_>> {
    let ty = if let TypeKind::SampledImage { image } = ty.kind() { image } else { ty };
    if let TypeKind::Image(image) = ty.kind() { Ok(image) } else { Err(Stop::Unknown) }
}

fn image(value: Typed<'_>) -> Verdict<Image<'_>> {
    described(value.is_a(Op::TypeImage, "an image")?.ty)
}

fn sampled_image(value: Typed<'_>) -> Verdict<Image<'_>> {
    described(value.is_a(Op::TypeSampledImage, "a sampled image")?.ty)
}

pub fn judge(site: Site<'_>) -> Verdict {
    if let Some(access) = Access::of(site.op()) {
        return texels(site, access);
    }
    let (result, first) = (site.result()?, site.operand(0)?);
    let inner = |value: Typed<'_>| value.ty.declaration().word(2);
    match site.op() {
        Op::SampledImage => {
            sampled_image(result).and(image(first))?;
            site.operand(1)?.is_a(Op::TypeSampler, "a sampler")?;
            let wanted = result.ty.declaration().operand_definition(2).ok_or(Stop::Unknown)?;
            // Word 4 says whether it is a depth image, which may differ.
            let is_alike = [2, 3, 5, 6, 7, 8]
                .iter()
                .all(|&at| wanted.word(at) == first.ty.declaration().word(at));
            first
                .must(
                    is_alike,
                    format_args!("have the result's image type, {}", wanted.result_id()),
                )
                .map(drop)
        }
        Op::Image => {
            sampled_image(first)?;
            result.must(result.ty.id().0 == inner(first), "have the operand's image type").map(drop)
        }
        Op::ImageSparseTexelsResident => {
            result.is(BOOL.scalar()).and(first.is(INTEGER.scalar())).map(drop)
        }
        Op::ImageQueryLod => {
            let image = sampled_image(first)?;
            result.is(FLOAT.count(2))?;
            site.require(has_levels(image), CODE, "needs an image with levels")?;
            let kind = if site.is_vulkan { FLOAT.bits(32) } else { NUMBER };
            site.operands_are(1, &[kind.at_least(plane_size(image))])
        }
        _ => query(site, result, image(first)?),
    }
}

fn query<'m>(site: Site<'m>, result: Typed<'m>, image: Image<'m>) -> Verdict {
    let sides = if image.dim == Dim::DimCube { 2 } else { plane_size(image) };
    let size = INTEGER.count(sides + u32::from(image.is_arrayed));
    let is_sampled = has_levels(image) && (!site.is_vulkan || image.is_storage == Some(false));
    let (gives, is_suited, kind) = match site.op() {
        Op::ImageQuerySizeLod => (size, is_sampled, "a sampled image with levels"),
        Op::ImageQueryLevels => (INTEGER.scalar(), is_sampled, "a sampled image with levels"),
        Op::ImageQuerySize => {
            let needs_level = has_levels(image) && image.is_storage == Some(false);
            (size, !needs_level && image.dim != Dim::DimSubpassData, "an image without levels")
        }
        Op::ImageQuerySamples => (
            INTEGER.scalar(),
            image.is_multisampled && image.dim == Dim::Dim2D,
            "a multisampled 2D image",
        ),
        _ => (INTEGER.scalar(), true, ""),
    };
    site.require(is_suited, CODE, format_args!("needs {kind}"))?;
    let level = INTEGER.scalar().bits(if site.is_vulkan { 32 } else { 0 });
    result.is(gives).and(site.operands_are(1, &[level]))
}

fn texels(site: Site<'_>, access: Access) -> Verdict {
    let Access { action, is_comparison, is_projective, is_sparse } = access;
    site.require(!(is_sparse && is_projective), "version", "is reserved")?;
    let is_filtered = !matches!(action, Action::Fetch | Action::Read | Action::Write);
    let image = if is_filtered { sampled_image } else { image }(site.operand(0)?)?;
    let texel = match action {
        Action::Write => site.operand(2)?,
        _ if is_sparse => {
            let (result, [status, texel]) = (site.result()?, site.result()?.pair()?);
            result.must(INTEGER.scalar().has(status), "start with an integer")?.narrowed(texel)?
        }
        _ => site.result()?,
    };
    texel.is(match action {
        Action::ImplicitSample | Action::ExplicitSample if is_comparison => NUMBER.scalar(),
        Action::Write => NUMBER,
        Action::Read if !site.is_vulkan => NUMBER,
        _ => NUMBER.count(4),
    })?;
    if image.sampled_type.op() != Op::TypeVoid {
        texel.is_made_of(image.sampled_type)?;
    }
    require_suited(site, access, image)?;
    site.operands_are(1, &[coordinate(site, access, image)])?;
    if is_comparison {
        site.operands_are(2, &[FLOAT.scalar().bits(32)])?;
    } else if action == Action::Gather {
        site.operands_are(2, &[INTEGER.scalar().bits(32)])?;
        if site.is_vulkan {
            site.require_constant(2, "component")?;
        }
    }
    let has_third = is_comparison || matches!(action, Action::Gather | Action::Write);
    image_operands::judge(site, action, image, 2 + usize::from(has_third))
}

fn coordinate(site: Site<'_>, access: Access, image: Image<'_>) -> Pattern {
    let size = plane_size(image) + u32::from(image.is_arrayed) + u32::from(access.is_projective);
    let (kind, size) = match access.action {
        // A cube's layer and face are one number here.
        Action::Read | Action::Write if image.dim == Dim::DimCube => (INTEGER, 3),
        Action::Read | Action::Write | Action::Fetch => (INTEGER, size),
        Action::ExplicitSample if !access.is_comparison && !access.is_projective => (NUMBER, size),
        _ => (FLOAT, size),
    };
    kind.at_least(size).bits(if site.is_vulkan { 32 } else { 0 })
}

fn require_suited(site: Site<'_>, access: Access, image: Image<'_>) -> Verdict {
    let refuse =
        |is_so: bool, what: &str| site.require(!is_so, CODE, format_args!("cannot take {what}"));
    match access.action {
        Action::Fetch => {
            refuse(image.dim == Dim::DimCube, "a cube")?;
            refuse(image.is_storage != Some(false), "an image that is not for sampling")
        }
        Action::Read | Action::Write => {
            refuse(image.is_storage == Some(false), "an image that is for sampling")?;
            let is_subpass = image.dim == Dim::DimSubpassData;
            refuse(is_subpass && site.op() != Op::ImageRead, "a subpass input")?;
            refuse(image.dim == Dim::DimTileImageDataEXT, "a tile image")?;
            if is_subpass || !site.is_vulkan { Ok(()) } else { storage_capabilities(site, image) }
        }
        action => {
            refuse(image.is_multisampled, "a multisampled image")?;
            let is_flat = matches!(image.dim, Dim::Dim2D | Dim::DimCube | Dim::DimRect);
            refuse(action == Action::Gather && !is_flat, "an image that is neither 2D nor a cube")?;
            let has_layers = image.is_arrayed || matches!(image.dim, Dim::DimCube | Dim::DimBuffer);
            refuse(access.is_projective && has_layers, "an array, a cube or a buffer")?;
            refuse(site.is_vulkan && access.is_comparison && image.dim == Dim::Dim3D, "a 3D image")
        }
    }
}

fn storage_capabilities(site: Site<'_>, image: Image<'_>) -> Verdict {
    let unformatted = match site.op() {
        Op::ImageWrite => Capability::StorageImageWriteWithoutFormat,
        _ => Capability::StorageImageReadWithoutFormat,
    };
    let needs = [
        (image.dim == Dim::Dim1D, Capability::Image1D),
        (image.dim == Dim::DimBuffer, Capability::ImageBuffer),
        (image.dim == Dim::DimCube && image.is_arrayed, Capability::ImageCubeArray),
        (image.is_multisampled && image.is_arrayed, Capability::ImageMSArray),
        (image.format == ImageFormat::Unknown, unformatted),
    ];
    let mut needed = needs.into_iter().filter(|&(applies, _)| applies);
    needed.try_for_each(|(_, capability)| site.require_capability(capability, "its image"))
}

pub fn texel_pointer(site: Site<'_>) -> Verdict {
    use ImageFormat::{R32f, R32i, R32ui, R64i, R64ui};

    let (result, pointer) = (site.result()?, site.operand(0)?);
    let ((class, texel), (_, target)) = (result.pointer()?, pointer.pointer()?);
    pointer.must(target.op() == Op::TypeImage, "point to an image")?;
    let image = described(target)?;
    if class != StorageClass::Image {
        return result.fail("storage-class", "point to Image storage");
    }
    let size =
        if image.dim == Dim::DimCube { 3 } else { plane_size(image) + u32::from(image.is_arrayed) };
    site.operands_are(1, &[INTEGER.count(size), INTEGER.scalar()])?;
    let why = "needs the constant 0 as its sample, since the image is not multisampled";
    site.require(image.is_multisampled || site.literal(2) == Some(0), "constant-operand", why)?;
    if site.has(Capability::AtomicFloat16VectorNV) && FLOAT.vector().bits(16).has(texel) {
        return Ok(());
    }
    result
        .must(texel == image.sampled_type, format_args!("point to {}", image.sampled_type.id()))?;
    let is_atomic = matches!(image.format, R32f | R32i | R32ui | R64i | R64ui);
    site.require(
        is_atomic || !site.is_vulkan,
        CODE,
        "needs a format of one 32-bit or 64-bit channel",
    )
}

pub fn declaration(site: Site<'_>) -> Verdict {
    let require = |holds, why: &str| site.require(holds, CODE, why);
    let inner = site.named_type(0)?;
    if site.op() == Op::TypeSampledImage {
        require(inner.op() == Op::TypeImage, "needs an image type")?;
        let image = described(inner)?;
        require(image.is_storage != Some(true), "cannot take a storage image")?;
        let is_buffer = image.dim == Dim::DimBuffer;
        return require(
            !(is_buffer && site.is_at_least(6)),
            "cannot take a buffer from SPIR-V 1.6",
        );
    }
    require(
        NUMBER.scalar().has(inner) || inner.op() == Op::TypeVoid,
        "needs a number as its texel",
    )?;
    let is_in_range = (2..).zip([2, 1, 1, 2]).all(|(index, most)| site.word(index) <= most);
    require(is_in_range, "has an operand that is out of range")?;
    if !site.is_vulkan {
        return Ok(());
    }
    let image = described(site.found.as_type().ok_or(Stop::Unknown)?)?;
    if INTEGER.bits(64).has(inner) {
        site.require_capability(Capability::Int64ImageEXT, "64-bit texels")?;
    } else {
        require(Components::of(inner).width == 32, "needs a 32-bit number as its texel")?;
    }
    require(format_texel(image.format).has(inner), "has a format for another type of texel")?;
    require(image.is_storage.is_some(), "must say whether it is for sampling or for storage")?;
    require(image.dim != Dim::DimRect, "is a rectangle, which Vulkan lacks")?;
    let is_storage = image.is_storage == Some(true);
    if image.dim == Dim::DimSubpassData {
        let is_plain = is_storage && image.format == ImageFormat::Unknown && !image.is_arrayed;
        return require(
            is_plain,
            "must have Sampled 2, no format and no layers, as a subpass input",
        );
    }
    if is_storage && image.is_multisampled && image.dim != Dim::DimTileImageDataEXT {
        site.require_capability(Capability::StorageImageMultisample, "multisampled storage")?;
    }
    Ok(())
}

fn format_texel(format: ImageFormat) -> Pattern {
    match format {
        ImageFormat::Unknown => NUMBER,
        ImageFormat::R64i | ImageFormat::R64ui => INTEGER.bits(64),
        _ if format >= ImageFormat::Rgba32i => INTEGER.bits(32),
        _ => FLOAT,
    }
}
