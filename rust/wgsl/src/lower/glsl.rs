//! The instructions of GLSL.std.450.

use spirv::GlslStd450Op as Glsl;
use spvkit_core::ir::Instruction;

use super::functions::FunctionLowering;
use crate::tree::{Expr, Helper, Kind};
use crate::types::{Scalar, Ty};

impl<'m> FunctionLowering<'_, 'm> {
    pub(super) fn glsl(&mut self, found: Instruction<'m>, mut ty: Ty) -> Option<Expr> {
        let [_set, number, ref operands @ ..] = *found.operand_words() else { return None };
        let op = Glsl::from_u32(number).filter(|_| found.is_glsl())?;
        let args: Vec<Expr> = operands.iter().map(|&id| self.value(id)).collect::<Option<_>>()?;
        if op == Glsl::MatrixInverse {
            return Some(Expr::new(ty, Kind::Helper(Helper::Inverse), args));
        }
        let signedness = match op {
            Glsl::UMin | Glsl::UMax | Glsl::UClamp | Glsl::FindUMsb => Scalar::U32,
            Glsl::FindILsb => args.first()?.ty.scalar()?,
            _ if name(op)?.contains("pack") => Scalar::U32,
            _ => Scalar::I32,
        };
        if ty.is_integer() {
            ty = ty.with_scalar(signedness);
        }
        let args = args
            .into_iter()
            .map(|arg| if arg.ty.is_integer() { arg.cast(signedness) } else { arg });
        Some(Expr::builtin(name(op)?, ty, args.collect::<Vec<_>>()))
    }
}

fn name(op: Glsl) -> Option<&'static str> {
    Some(match op {
        Glsl::Round | Glsl::RoundEven => "round",
        Glsl::Trunc => "trunc",
        Glsl::FAbs | Glsl::SAbs => "abs",
        Glsl::FSign | Glsl::SSign => "sign",
        Glsl::Floor => "floor",
        Glsl::Ceil => "ceil",
        Glsl::Fract => "fract",
        Glsl::Radians => "radians",
        Glsl::Degrees => "degrees",
        Glsl::Sin => "sin",
        Glsl::Cos => "cos",
        Glsl::Tan => "tan",
        Glsl::Asin => "asin",
        Glsl::Acos => "acos",
        Glsl::Atan => "atan",
        Glsl::Sinh => "sinh",
        Glsl::Cosh => "cosh",
        Glsl::Tanh => "tanh",
        Glsl::Asinh => "asinh",
        Glsl::Acosh => "acosh",
        Glsl::Atanh => "atanh",
        Glsl::Atan2 => "atan2",
        Glsl::Pow => "pow",
        Glsl::Exp => "exp",
        Glsl::Log => "log",
        Glsl::Exp2 => "exp2",
        Glsl::Log2 => "log2",
        Glsl::Sqrt => "sqrt",
        Glsl::InverseSqrt => "inverseSqrt",
        Glsl::Determinant => "determinant",
        Glsl::FMin | Glsl::UMin | Glsl::SMin => "min",
        Glsl::FMax | Glsl::UMax | Glsl::SMax => "max",
        Glsl::FClamp | Glsl::UClamp | Glsl::SClamp => "clamp",
        Glsl::FMix => "mix",
        Glsl::Step => "step",
        Glsl::SmoothStep => "smoothstep",
        Glsl::Fma => "fma",
        Glsl::Ldexp => "ldexp",
        Glsl::PackSnorm4x8 => "pack4x8snorm",
        Glsl::PackUnorm4x8 => "pack4x8unorm",
        Glsl::PackSnorm2x16 => "pack2x16snorm",
        Glsl::PackUnorm2x16 => "pack2x16unorm",
        Glsl::PackHalf2x16 => "pack2x16float",
        Glsl::UnpackSnorm2x16 => "unpack2x16snorm",
        Glsl::UnpackUnorm2x16 => "unpack2x16unorm",
        Glsl::UnpackHalf2x16 => "unpack2x16float",
        Glsl::UnpackSnorm4x8 => "unpack4x8snorm",
        Glsl::UnpackUnorm4x8 => "unpack4x8unorm",
        Glsl::Length => "length",
        Glsl::Distance => "distance",
        Glsl::Cross => "cross",
        Glsl::Normalize => "normalize",
        Glsl::FaceForward => "faceForward",
        Glsl::Reflect => "reflect",
        Glsl::Refract => "refract",
        Glsl::FindILsb => "firstTrailingBit",
        Glsl::FindSMsb | Glsl::FindUMsb => "firstLeadingBit",
        _ => return None,
    })
}
