//! Textures and samplers. The target's passes have left only forms that WGSL has.

use spirv::{Dim, ImageFormat, ImageOperands};
use spvkit_core::grammar::Op;
use spvkit_core::ir::{Id, Instruction};
use spvkit_core::model::{Access, Image, Resource, ResourceKind, TypeKind};

use super::Lowering;
use super::functions::FunctionLowering;
use crate::tree::{Block, Expr, Space, Statement};
use crate::types::{Definition, Scalar, Ty};

/// The optional operands of an image instruction.
#[derive(Default)]
struct Operands {
    bias: Option<Expr>,
    level: Option<Expr>,
    gradients: Option<[Expr; 2]>,
    offset: Option<Expr>,
    sample: Option<Expr>,
}

impl<'m> Lowering<'m> {
    pub(super) fn handle_type(
        &mut self,
        resource: &Resource<'m>,
        is_comparison: bool,
    ) -> Option<(Ty, Space)> {
        let spelling = match resource.element?.kind() {
            TypeKind::Sampler if is_comparison => "sampler_comparison".to_owned(),
            TypeKind::Sampler => "sampler".to_owned(),
            TypeKind::Image(image) => self.texture_type(image, resource.access())?,
            _ => return None,
        };
        let is_writable =
            resource.kind == ResourceKind::StorageImage && resource.access() != Some(Access::Read);
        Some((
            self.program.types.define(Definition::Handle(spelling)),
            Space::Handle { is_writable },
        ))
    }

    fn texture_type(&mut self, image: Image<'m>, access: Option<Access>) -> Option<String> {
        let dimension = match (image.dim, image.is_arrayed, image.is_multisampled) {
            (Dim::Dim1D, false, false) => "1d",
            (Dim::Dim2D, false, false) => "2d",
            (Dim::Dim2D, false, true) => "multisampled_2d",
            (Dim::Dim2D, true, false) => "2d_array",
            (Dim::Dim3D, false, false) => "3d",
            (Dim::DimCube, false, false) => "cube",
            (Dim::DimCube, true, false) => "cube_array",
            _ => return None,
        };
        let access = match access {
            Some(Access::Read) => "read",
            Some(Access::Write) => "write",
            Some(Access::ReadWrite) => "read_write",
            None if image.is_depth == Some(true) => {
                return Some(format!("texture_depth_{dimension}"));
            }
            None => {
                let texel = match self.ty(image.sampled_type)? {
                    Ty::I32 => "i32",
                    Ty::U32 => "u32",
                    Ty::F32 => "f32",
                    _ => return None,
                };
                return Some(format!("texture_{dimension}<{texel}>"));
            }
        };
        Some(format!("texture_storage_{dimension}<{}, {access}>", format_name(image.format)?))
    }
}

/// WebGPU spells `Rgba8` as `rgba8unorm`, `Rg32f` as `rg32float`, and so on.
fn format_name(format: ImageFormat) -> Option<String> {
    // SPIR-V has no name for it, and the passes give every other image a format.
    if format == ImageFormat::Unknown {
        return Some("bgra8unorm".to_owned());
    }
    let name = format!("{format:?}").to_lowercase();
    let (channels, suffix) = name.split_at(name.rfind(|char: char| char.is_ascii_digit())? + 1);
    let kind = match suffix {
        _ if format == ImageFormat::R11fG11fB10f => return Some("rg11b10ufloat".to_owned()),
        "" => "unorm",
        "f" => "float",
        "i" => "sint",
        "ui" => "uint",
        other => other,
    };
    Some(format!("{channels}{kind}"))
}

impl<'m> FunctionLowering<'_, 'm> {
    pub(super) fn image(&mut self, found: Instruction<'m>, ty: Ty) -> Option<Expr> {
        let (&handle, rest) = found.operand_words().split_first()?;
        let (image, handle) = (self.image_type(handle)?, self.value(handle)?);
        match (found.op(), rest) {
            (Op::ImageQueryLevels, _) => Some(Expr::builtin("textureNumLevels", Ty::U32, [handle])),
            (Op::ImageQuerySamples, _) => {
                Some(Expr::builtin("textureNumSamples", Ty::U32, [handle]))
            }
            (Op::ImageQuerySize, _) => Some(size(image, handle, None)),
            (Op::ImageQuerySizeLod, &[level]) => {
                Some(size(image, handle, Some(self.value(level)?)))
            }
            (Op::ImageFetch | Op::ImageRead, &[coordinate, ref operands @ ..]) => {
                let Operands { level, sample, offset: None, .. } = self.image_operands(operands)?
                else {
                    return None;
                };
                let mut args = vec![handle];
                args.extend(self.texel_coordinates(image, coordinate)?);
                if image.is_storage != Some(true) {
                    args.push(sample.or(level).unwrap_or(Expr::i32(0)));
                }
                self.texel("textureLoad", image, args, ty)
            }
            (_, &[coordinate, ref rest @ ..]) => {
                self.sample(found.op(), image, handle.args, coordinate, rest, ty)
            }
            _ => None,
        }
    }

    pub(super) fn image_write(&mut self, write: Instruction<'m>, out: &mut Block) -> Option<()> {
        let [handle, coordinate, texel, ref operands @ ..] = *write.operand_words() else {
            return None;
        };
        let Operands { offset: None, sample: None, .. } = self.image_operands(operands)? else {
            return None;
        };
        let image = self.image_type(handle)?;
        let scalar = self.shared.ty(image.sampled_type)?.scalar()?;
        let texel = self.value(texel)?.cast(scalar);
        let padding = (texel.ty.count()..4).map(|_| Expr::zero(Ty::Scalar(scalar)));
        let mut args = vec![self.value(handle)?];
        args.extend(self.texel_coordinates(image, coordinate)?);
        args.push(Expr::construct(
            Ty::Vector(scalar, 4),
            [texel].into_iter().chain(padding).collect(),
        ));
        self.push(Statement::Eval(Expr::builtin("textureStore", Ty::Void, args)), out);
        Some(())
    }

    /// `args` starts with the texture and the sampler.
    fn sample(
        &mut self,
        op: Op,
        image: Image<'m>,
        mut args: Vec<Expr>,
        coordinate: u32,
        rest: &[u32],
        ty: Ty,
    ) -> Option<Expr> {
        let opcode = op.info()?.name;
        let (is_comparison, is_gather) = (opcode.contains("Dref"), opcode.ends_with("Gather"));
        if opcode.contains("Sparse")
            || !(is_gather || opcode.ends_with("icitLod"))
            || args.len() != 2
        {
            return None;
        }
        let (extra, rest) = rest.split_at_checked(usize::from(is_comparison || is_gather))?;
        let mut extra = extra.iter().map(|&id| self.value(id)).collect::<Option<Vec<_>>>()?;
        let operands = self.image_operands(rest)?;
        let (coordinate, axes) = (self.value(coordinate)?, axes(image));
        let mut position = coordinate.clone().swizzle(0..axes);
        if opcode.contains("Proj") {
            let divisor = coordinate.clone().swizzle([axes]);
            position = position.binary("/", divisor.clone());
            extra = extra.into_iter().map(|depth| depth.binary("/", divisor.clone())).collect();
        }
        args.push(position);
        args.extend(image.is_arrayed.then(|| coordinate.swizzle([axes]).cast(Scalar::I32)));
        let is_depth = image.is_depth == Some(true);
        let (name, more) = match (operands.bias, operands.level, operands.gradients) {
            _ if is_gather && is_comparison => ("textureGatherCompare", extra),
            _ if is_gather => {
                args.splice(0..0, extra.into_iter().filter(|_| !is_depth));
                ("textureGather", Vec::new())
            }
            (_, None, None) if is_comparison => ("textureSampleCompare", extra),
            _ if is_comparison => ("textureSampleCompareLevel", extra),
            (Some(bias), ..) => ("textureSampleBias", vec![bias]),
            (_, Some(level), _) if is_depth => {
                ("textureSampleLevel", vec![level.cast(Scalar::I32)])
            }
            (_, Some(level), _) => ("textureSampleLevel", vec![level]),
            (.., Some(gradients)) => ("textureSampleGrad", gradients.into()),
            _ => ("textureSample", Vec::new()),
        };
        args.extend(more.into_iter().chain(operands.offset));
        self.texel(name, Image { is_depth: Some(is_depth && !is_gather), ..image }, args, ty)
    }

    /// Calls a function that gives four channels, or one depth, and fits its result to a type.
    fn texel(
        &mut self,
        name: &'static str,
        image: Image<'m>,
        args: Vec<Expr>,
        ty: Ty,
    ) -> Option<Expr> {
        let scalar = self.shared.ty(image.sampled_type)?.scalar()?;
        let texel = if image.is_depth == Some(true) && image.is_storage != Some(true) {
            Expr::construct(ty.with_scalar(scalar), vec![Expr::builtin(name, Ty::F32, args)])
        } else {
            Expr::builtin(name, Ty::Vector(scalar, 4), args).swizzle(0..ty.count())
        };
        Some(texel.cast(ty.scalar()?))
    }

    /// The position, and the layer if there are layers.
    fn texel_coordinates(&mut self, image: Image<'m>, coordinate: u32) -> Option<Vec<Expr>> {
        let (coordinate, axes) = (self.value(coordinate)?, axes(image));
        let layer = image.is_arrayed.then(|| coordinate.clone().swizzle([axes]));
        Some([coordinate.swizzle(0..axes)].into_iter().chain(layer).collect())
    }

    fn image_type(&self, handle: u32) -> Option<Image<'m>> {
        let mut kind = self.shared.module.definition(Id(handle))?.ty()?.kind();
        if let TypeKind::SampledImage { image } = kind {
            kind = image.kind();
        }
        if let TypeKind::Image(image) = kind { Some(image) } else { None }
    }

    fn image_operands(&mut self, words: &[u32]) -> Option<Operands> {
        let Some((&mask, ids)) = words.split_first() else { return Some(Operands::default()) };
        let (mask, mut ids) = (ImageOperands::from_bits(mask)?, ids.iter());
        let unwritable =
            ImageOperands::OFFSET | ImageOperands::CONST_OFFSETS | ImageOperands::OFFSETS;
        if mask.intersects(unwritable | ImageOperands::MIN_LOD) {
            return None;
        }
        let mut take = |flag| {
            if mask.contains(flag) { self.value(*ids.next()?).map(Some) } else { Some(None) }
        };
        Some(Operands {
            bias: take(ImageOperands::BIAS)?,
            level: take(ImageOperands::LOD)?,
            gradients: take(ImageOperands::GRAD)?
                .zip(take(ImageOperands::GRAD)?)
                .map(<[Expr; 2]>::from),
            offset: take(ImageOperands::CONST_OFFSET)?.map(|offset| offset.cast(Scalar::I32)),
            sample: take(ImageOperands::SAMPLE)?,
        })
    }
}

/// How many coordinates a position has.
fn axes(image: Image<'_>) -> u8 {
    match image.dim {
        Dim::Dim1D => 1,
        Dim::Dim3D | Dim::DimCube => 3,
        _ => 2,
    }
}

fn size(image: Image<'_>, handle: Expr, level: Option<Expr>) -> Expr {
    let count = if image.dim == Dim::DimCube { 2 } else { axes(image) };
    let layers =
        image.is_arrayed.then(|| Expr::builtin("textureNumLayers", Ty::U32, [handle.clone()]));
    let args: Vec<_> = [handle].into_iter().chain(level).collect();
    let size = Expr::builtin("textureDimensions", Ty::shaped(Scalar::U32, count), args);
    match layers {
        Some(layers) => Expr::construct(Ty::Vector(Scalar::U32, count + 1), vec![size, layers]),
        None => size,
    }
}
