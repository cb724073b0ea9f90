//! The subgroup operations that WGSL has. `expand-subgroup-operations` builds the rest from them.

use spirv::{GroupOperation, Scope};
use spvkit_core::grammar::Op;
use spvkit_core::ir::Instruction;

use super::Lowering;
use super::functions::FunctionLowering;
use crate::tree::{Expr, SUBGROUPS};
use crate::types::{Scalar, Ty};

pub(super) fn is_subgroup_operation(op: Op) -> bool {
    op.info().is_some_and(|info| info.name.starts_with("OpGroupNonUniform"))
}

impl Lowering<'_> {
    pub(super) fn has_subgroup_operations(&self) -> bool {
        let search = || self.module.instructions().any(|found| is_subgroup_operation(found.op()));
        *self.has_subgroup_operations.get_or_init(search)
    }
}

impl<'m> FunctionLowering<'_, 'm> {
    pub(super) fn subgroup_operation(&mut self, found: Instruction<'m>, ty: Ty) -> Option<Expr> {
        let (op, (&scope, operands)) = (found.op(), found.operand_words().split_first()?);
        if self.shared.integer(scope)? != Scope::Subgroup as u32 {
            return None;
        }
        self.shared.enable(SUBGROUPS);
        let (name, args) = match (op, operands) {
            (Op::GroupNonUniformElect, []) => ("subgroupElect", Vec::new()),
            (_, &[value]) => (of_one_value(op, ty)?, vec![self.value(value)?]),
            _ if ty.scalar()? == Scalar::Bool => return None,
            (Op::GroupNonUniformQuadSwap, &[value, direction]) => {
                let names = ["quadSwapX", "quadSwapY", "quadSwapDiagonal"];
                (*names.get(self.shared.integer(direction)? as usize)?, vec![self.value(value)?])
            }
            (Op::GroupNonUniformBroadcast, &[value, id]) => {
                ("subgroupBroadcast", vec![self.value(value)?, self.constant_below(id, 128)?])
            }
            (Op::GroupNonUniformQuadBroadcast, &[value, id]) => {
                ("quadBroadcast", vec![self.value(value)?, self.constant_below(id, 4)?])
            }
            (_, &[value, id]) if shuffle(op).is_some() => {
                (shuffle(op)?, vec![self.value(value)?, self.value(id)?.cast(Scalar::U32)])
            }
            (_, &[kind, value]) => {
                let name = arithmetic(op, GroupOperation::from_u32(kind)?, ty.scalar()?)?;
                (name, vec![self.value(value)?])
            }
            _ => return None,
        };
        Some(Expr::builtin(name, ty, args))
    }

    fn constant_below(&self, id: u32, end: u32) -> Option<Expr> {
        self.shared.integer(id).filter(|&number| number < end).map(Expr::u32)
    }
}

fn of_one_value(op: Op, ty: Ty) -> Option<&'static str> {
    Some(match op {
        Op::GroupNonUniformAll => "subgroupAll",
        Op::GroupNonUniformAny => "subgroupAny",
        Op::GroupNonUniformBallot => "subgroupBallot",
        Op::GroupNonUniformBroadcastFirst if ty.scalar()? != Scalar::Bool => {
            "subgroupBroadcastFirst"
        }
        _ => return None,
    })
}

fn shuffle(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::GroupNonUniformShuffle => "subgroupShuffle",
        Op::GroupNonUniformShuffleXor => "subgroupShuffleXor",
        Op::GroupNonUniformShuffleUp => "subgroupShuffleUp",
        Op::GroupNonUniformShuffleDown => "subgroupShuffleDown",
        _ => return None,
    })
}

fn arithmetic(op: Op, kind: GroupOperation, scalar: Scalar) -> Option<&'static str> {
    // The reduction, and then the inclusive and the exclusive scan.
    let names: &[&'static str] = match (op, scalar) {
        (Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd, _) => {
            &["subgroupAdd", "subgroupInclusiveAdd", "subgroupExclusiveAdd"]
        }
        (Op::GroupNonUniformIMul | Op::GroupNonUniformFMul, _) => {
            &["subgroupMul", "subgroupInclusiveMul", "subgroupExclusiveMul"]
        }
        (Op::GroupNonUniformFMin, _)
        | (Op::GroupNonUniformSMin, Scalar::I32)
        | (Op::GroupNonUniformUMin, Scalar::U32) => &["subgroupMin"],
        (Op::GroupNonUniformFMax, _)
        | (Op::GroupNonUniformSMax, Scalar::I32)
        | (Op::GroupNonUniformUMax, Scalar::U32) => &["subgroupMax"],
        (Op::GroupNonUniformBitwiseAnd, _) => &["subgroupAnd"],
        (Op::GroupNonUniformBitwiseOr, _) => &["subgroupOr"],
        (Op::GroupNonUniformBitwiseXor, _) => &["subgroupXor"],
        _ => return None,
    };
    names.get(kind as usize).copied()
}
