//! Types and constants.

use spirv::{Capability, StorageClass};

use super::patterns::{BOOL, FLOAT, INTEGER, NUMBER, PLAIN};
use super::site::{Site, Verdict, is_any_constant};
use super::{arithmetic, composites, images};
use crate::grammar::Op;
use crate::ir::{Id, NumberType};
use crate::model::{Constants, Type};

const CODE: &str = "declaration";

pub fn judge(site: Site<'_>) -> Verdict {
    match site.op() {
        Op::TypeInt => site.require(site.word(1) < 2, CODE, "has a signedness other than 0 or 1"),
        Op::TypeVector => {
            let component = site.named_type(0)?;
            let is_scalar = PLAIN.scalar().has(component);
            site.require(is_scalar, CODE, "needs a scalar as its component")?;
            let is_long = site.has(Capability::LongVectorEXT)
                || (site.has(Capability::Vector16) && matches!(site.word(1), 8 | 16));
            site.require(is_long || matches!(site.word(1), 2..=4), CODE, "needs 2 to 4 components")
        }
        Op::TypeMatrix => {
            let is_column = FLOAT.vector().has(site.named_type(0)?);
            site.require(is_column, CODE, "needs a vector of floats as its column")?;
            site.require(matches!(site.word(1), 2..=4), CODE, "needs 2 to 4 columns")
        }
        Op::TypeImage | Op::TypeSampledImage => images::declaration(site),
        Op::TypeArray => element(site).and_then(|()| length(site)),
        Op::TypeRuntimeArray => element(site),
        Op::TypeStruct => (0..site.words().len()).try_for_each(|index| part(site, index).map(drop)),
        Op::TypePointer => {
            let is_to_data = site.named_type(1)?.op() != Op::TypeFunction;
            site.require(is_to_data || !site.is_vulkan, CODE, "cannot point to a function")
        }
        Op::TypeFunction => {
            site.require(
                site.named_type(0)?.op() != Op::TypeFunction,
                CODE,
                "cannot return a function",
            )?;
            site.require(site.words().len() <= 256, CODE, "has more than 255 parameters")?;
            (1..site.words().len()).try_for_each(|index| part(site, index).map(drop))
        }
        Op::TypeForwardPointer => {
            let (pointer, class) = (site.named_type(0)?, StorageClass::from_u32(site.word(1)));
            let is_it = pointer.is_pointer() && pointer.storage_class() == class;
            site.require(is_it, CODE, "names no pointer of its storage class")?;
            let is_to_struct = pointer.pointee().is_none_or(|to| to.op() == Op::TypeStruct);
            site.require(is_to_struct, CODE, "names a pointer to something other than a struct")?;
            let is_allowed = !site.is_vulkan || class == Some(StorageClass::PhysicalStorageBuffer);
            site.require(is_allowed, "storage-class", "must be of PhysicalStorageBuffer storage")
        }
        Op::ConstantTrue | Op::ConstantFalse | Op::SpecConstantTrue | Op::SpecConstantFalse => {
            site.result()?.is(BOOL.scalar()).map(drop)
        }
        Op::Constant | Op::SpecConstant => number(site),
        Op::ConstantNull => site.result()?.require_data(),
        Op::ConstantComposite | Op::SpecConstantComposite => composite(site),
        Op::SpecConstantOp => operation(site.operation()),
        _ => Ok(()),
    }
}

fn part(site: Site<'_>, index: usize) -> Verdict<Type<'_>> {
    let ty = site.named_type(index)?;
    site.require(
        !matches!(ty.op(), Op::TypeVoid | Op::TypeFunction),
        CODE,
        format_args!("takes {}, which is no type of data", ty.id()),
    )?;
    Ok(ty)
}

fn element(site: Site<'_>) -> Verdict {
    let is_unsized = part(site, 0)?.op() == Op::TypeRuntimeArray;
    site.require(!(site.is_vulkan && is_unsized), "runtime-array", "cannot hold runtime arrays")
}

fn length(site: Site<'_>) -> Verdict {
    site.operand(1)?.is(INTEGER.scalar())?;
    site.require_constant(1, "length")?;
    let length = Constants::fixed(site.found.module()).integer(Id(site.word(1)));
    let has_no_default = site.definition(1)?.operand_words() == [0];
    site.require(length.is_none_or(|length| length > 0) && !has_no_default, CODE, "has no elements")
}

/// The bits of a word that a narrow number leaves over are zero, or else copies of its sign.
fn number(site: Site<'_>) -> Verdict {
    let result = site.result()?.is(NUMBER.scalar())?;
    let (word, spare) = (site.word(0), 32u32.saturating_sub(result.width().max(1)));
    let extended = match result.ty.number() {
        Some(NumberType::Integer { signed: true, .. }) => ((word << spare) as i32 >> spare) as u32,
        _ => word << spare >> spare,
    };
    site.require(word == extended, CODE, "has more bits than its type")
}

fn composite(site: Site<'_>) -> Verdict {
    composites::constituents(site, site.result()?)?;
    (0..site.words().len()).try_for_each(|index| match site.definition(index)?.op() {
        Op::Undef | Op::PoisonKHR => Ok(()),
        op if site.op() == Op::ConstantComposite
            && (Op::SpecConstantTrue..=Op::SpecConstantOp).contains(&op) =>
        {
            site.fail("constant-operand", "cannot hold a specialization constant")
        }
        _ => site.require_constant(index, "part"),
    })
}

fn operation(site: Site<'_>) -> Verdict {
    let op = site.op();
    let needs_kernel = matches!(
        op,
        Op::FNegate | Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FRem | Op::FMod | Op::Bitcast
    ) || (Op::ConvertFToU..=Op::ConvertUToF).contains(&op)
        || (Op::ConvertPtrToU..=Op::GenericCastToPtr).contains(&op)
        || op.is_access_chain();
    if needs_kernel {
        return site.require_capability(Capability::Kernel, op);
    }
    let count = match op {
        Op::CompositeExtract => 1,
        Op::CompositeInsert | Op::VectorShuffle => 2,
        Op::CooperativeMatrixLengthKHR | Op::CooperativeMatrixLengthNV => 0,
        _ => site.words().len(),
    };
    (0..count).try_for_each(|index| {
        let op = site.definition(index)?.op();
        let is_fixed = op == Op::Undef || is_any_constant(op);
        site.require(is_fixed, "constant-operand", "takes only constants")
    })?;
    match op {
        Op::CompositeExtract | Op::CompositeInsert | Op::VectorShuffle => composites::judge(site),
        _ => arithmetic::judge(site),
    }
}
