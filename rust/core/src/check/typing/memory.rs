//! Variables, loads, stores and access chains.

use spirv::{MemoryAccess, StorageClass};

use super::images;
use super::patterns::{BOOL, INTEGER, UNSIGNED};
use super::scopes;
use super::site::{Site, Stop, Verdict, is_any_constant, is_foreign};
use crate::grammar::Op;
use crate::ir::Id;
use crate::model::{Constants, Type};

const POINTEE: &str = "what the pointer points to";

pub fn judge(site: Site<'_>) -> Verdict {
    match site.op() {
        Op::Load => {
            let (class, pointee) = site.operand(0)?.pointer()?;
            if site.found.result_type() != Some(pointee.id()) {
                site.result()?.has(pointee, POINTEE)?;
            }
            access(site, 1, class)
        }
        Op::Store => {
            let (class, pointee) = site.operand(0)?.pointer()?;
            site.operand_has(1, pointee, POINTEE)?;
            require_writable(site, class)?;
            access(site, 2, class)
        }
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

fn chain(site: Site<'_>) -> Verdict {
    let result = site.result()?;
    let ((class, pointee), (base_class, mut level)) =
        (result.pointer()?, site.operand(0)?.pointer()?);
    if class != base_class {
        return result.fail(
            "storage-class",
            format_args!("point to {base_class:?} storage, as its base does"),
        );
    }
    let first = 1 + usize::from(site.op().is_offset_chain());
    for index in 1..site.words().len() {
        site.operand(index)?.is(INTEGER.scalar())?;
        if index >= first {
            level = step(site, level, index)?;
        }
    }
    result.must(pointee == level, format_args!("point to {}", level.id())).map(drop)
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
            let is_logical = site.result()?.ty.is_logical_pointer();
            whole.element().filter(|_| !is_logical || value.is_none_or(|value| value >= 0))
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
fn access(site: Site<'_>, first: usize, class: StorageClass) -> Verdict {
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
