//! Variables, loads, stores and access chains.

use spirv::{MemoryAccess, StorageClass};

use super::images;
use super::patterns::{BOOL, INTEGER, UNSIGNED};
use super::scopes;
use super::site::{Site, Stop, Typed, Verdict, is_any_constant, is_foreign};
use crate::grammar::Op;
use crate::ir::{Id, NumberType};
use crate::model::{Constants, Type};

const POINTEE: &str = "what the pointer points to";

pub fn judge(site: Site<'_>) -> Verdict {
    match site.op() {
        Op::Load => {
            let (class, pointee) = site.operand(0)?.any_pointer()?;
            if let Some(pointee) = pointee.filter(|it| site.found.result_type() != Some(it.id())) {
                site.result()?.has(pointee, POINTEE)?;
            }
            access(site, 1, class, pointee)
        }
        Op::Store => {
            let (class, pointee) = site.operand(0)?.any_pointer()?;
            pointee.map_or(Ok(()), |pointee| site.operand_has(1, pointee, POINTEE))?;
            require_writable(site, class)?;
            access(site, 2, class, pointee)
        }
        Op::UntypedVariableKHR => untyped_variable(site),
        Op::UntypedAccessChainKHR | Op::UntypedInBoundsAccessChainKHR => untyped_chain(site),
        Op::CopyMemory => {
            let ((_, pointee), source) = (site.operand(0)?.pointer()?, site.operand(1)?);
            source
                .must(
                    source.pointer()?.1 == pointee,
                    format_args!("point to {}, as the target does", pointee.id()),
                )
                .map(drop)
        }
        op if op.is_access_chain() => chain(site),
        Op::Variable => variable(site),
        Op::ImageTexelPointer => images::texel_pointer(site),
        Op::ArrayLength => {
            let result = site.result()?.is(UNSIGNED.scalar())?;
            result.must(matches!(result.width(), 32 | 64), "have 32 or 64 bits")?;
            let (members, index) = (site.operand(0)?.pointer()?.1.members(), site.word(1) as usize);
            let is_unsized = members.get(index).is_some_and(|it| it.op() == Op::TypeRuntimeArray);
            let why =
                "needs a pointer to a struct, and the index of the runtime array that ends it";
            site.require(is_unsized && index + 1 == members.ids().len(), "operand-type", why)
        }
        Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff => {
            site.result()?.is(if site.op() == Op::PtrDiff { INTEGER } else { BOOL }.scalar())?;
            let (left, right) = (site.operand(0)?, site.operand(1)?);
            left.pointer().and(right.pointer())?;
            right.has(left.ty, "the other operand").map(drop)
        }
        _ => Ok(()),
    }
}

fn require_writable(site: Site<'_>, class: StorageClass) -> Verdict {
    use StorageClass::{Input, PushConstant, ShaderRecordBufferKHR, UniformConstant};
    let is_read_only =
        matches!(class, UniformConstant | Input | PushConstant | ShaderRecordBufferKHR);
    site.require(!is_read_only, "read-only", format_args!("writes to {class:?} storage"))
}

fn variable(site: Site<'_>) -> Verdict {
    let result = site.result()?;
    let (class, pointee) = result.pointer()?;
    if class as u32 != site.word(0) {
        return result.fail("storage-class", "have the storage class that the variable states");
    }
    if site.words().len() < 2 {
        return Ok(());
    }
    let initializer = site.definition(1)?;
    let is_global = initializer.op().is_variable() && initializer.parent().is_none();
    let why = "needs a constant or a global variable as its initializer";
    site.require(is_global || is_any_constant(initializer.op()), "constant-operand", why)?;
    site.operand_has(1, pointee, "what the variable holds")
}

fn untyped_variable(site: Site<'_>) -> Verdict {
    let result = site.result()?.is_a(Op::TypeUntypedPointerKHR, "an untyped pointer")?;
    let (class, _) = result.any_pointer()?;
    if class as u32 != site.word(0) {
        return result.fail("storage-class", "have the storage class that the variable states");
    }
    let may_be_open = !site.is_vulkan || class == StorageClass::UniformConstant;
    site.require(may_be_open || site.words().len() > 1, "declaration", "needs a type of data")?;
    site.named_type(1).map(drop)
}

fn chain(site: Site<'_>) -> Verdict {
    let (result, base) = (site.result()?, site.operand(0)?);
    let (_, pointee) = result.pointer()?;
    require_same_class(result, base)?;
    let steps_first = site.op().is_offset_chain();
    if steps_first {
        site.operand(1)?.is(INTEGER.scalar())?;
    }
    let reached = follow(site, base.pointer()?.1, 1 + usize::from(steps_first))?;
    result.must(pointee == reached, format_args!("point to {}", reached.id())).map(drop)
}

fn untyped_chain(site: Site<'_>) -> Verdict {
    let result = site.result()?.is_a(Op::TypeUntypedPointerKHR, "an untyped pointer")?;
    require_same_class(result, site.operand(1)?)?;
    follow(site, site.named_type(0)?, 2).map(drop)
}

#[inline]
fn require_same_class(result: Typed<'_>, base: Typed<'_>) -> Verdict {
    let (class, _) = base.any_pointer()?;
    if result.ty.storage_class() == Some(class) {
        return Ok(());
    }
    result.fail("storage-class", format_args!("point to {class:?} storage, as its base does"))
}

/// The type that the indexes from this operand on lead to.
fn follow<'m>(site: Site<'m>, whole: Type<'m>, first: usize) -> Verdict<Type<'m>> {
    (first..site.words().len()).try_fold(whole, |level, index| {
        site.operand(index)?.is(INTEGER.scalar())?;
        step(site, level, index)
    })
}

fn step<'m>(site: Site<'m>, whole: Type<'m>, index: usize) -> Verdict<Type<'m>> {
    if is_foreign(whole) {
        return Err(Stop::Unknown);
    }
    let is_fixed = site.literal(index).is_some();
    let constants = Constants::fixed(site.found.module());
    let value = is_fixed.then(|| constants.integer(Id(site.word(index)))).flatten();
    let part = match whole.op() {
        Op::TypeStruct => {
            site.require(
                is_fixed,
                "constant-operand",
                "needs a constant to pick a struct's member",
            )?;
            value.and_then(|value| whole.members().get(value.try_into().ok()?))
        }
        _ => {
            let is_logical = || site.found.ty().is_some_and(Type::is_logical_pointer);
            whole.element().filter(|_| value.is_none_or(|value| value >= 0) || !is_logical())
        }
    };
    part.map_or_else(
        || {
            site.fail(
                "index",
                format_args!("finds no part {} in {}", Id(site.word(index)), whole.id()),
            )
        },
        Ok,
    )
}

/// Judges the memory operands, which start at this operand.
fn access(site: Site<'_>, first: usize, class: StorageClass, pointee: Option<Type<'_>>) -> Verdict {
    use StorageClass::*;
    const CODE: &str = "memory-operand";

    let mask = MemoryAccess::from_bits_retain(site.word(first));
    let is_aligned = mask.contains(MemoryAccess::ALIGNED);
    let why = "needs an Aligned operand, since its pointer is an address";
    site.require(is_aligned || class != PhysicalStorageBuffer, CODE, why)?;
    if mask.is_empty() {
        return Ok(());
    }
    let why = "has an alignment that is not a power of two";
    site.require(!is_aligned || site.word(first + 1).is_power_of_two(), CODE, why)?;
    if site.is_vulkan && class == PhysicalStorageBuffer {
        let width = pointee.and_then(|ty| ty.scalar().number()).map_or(0, NumberType::width);
        site.require(
            site.word(first + 1) >= width / 8,
            CODE,
            "is aligned to less than its scalars",
        )?;
    }
    let (mut own, mut other) =
        (MemoryAccess::MAKE_POINTER_VISIBLE, MemoryAccess::MAKE_POINTER_AVAILABLE);
    if site.op() == Op::Store {
        std::mem::swap(&mut own, &mut other);
    }
    let why = "cannot have that operand: loads make memory visible, and stores make it available";
    site.require(!mask.contains(other), CODE, why)?;
    let is_shared = mask.contains(MemoryAccess::NON_PRIVATE_POINTER);
    if mask.contains(own) {
        site.require(is_shared, CODE, "needs NonPrivatePointer with its scope")?;
        scopes::memory_scope(site, first + 1 + usize::from(is_aligned))?;
    }
    let is_private =
        matches!(class, Function | Private | Input | Output | PushConstant | UniformConstant);
    site.require(
        !(is_shared && is_private),
        CODE,
        format_args!("cannot have NonPrivatePointer in {class:?} storage"),
    )
}
