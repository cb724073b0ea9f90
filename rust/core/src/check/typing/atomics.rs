//! Atomic operations and barriers.

use spirv::{Capability, StorageClass};

use super::patterns::{Components, FLOAT, INTEGER, NUMBER};
use super::scopes;
use super::site::{Site, Verdict};
use crate::grammar::Op;

const POINTEE: &str = "what the pointer points to";

pub fn judge(site: Site<'_>) -> Verdict {
    match site.op() {
        Op::ControlBarrier => {
            scopes::execution_scope(site, 0).and_then(|()| scopes::ordering(site, 1))
        }
        Op::MemoryBarrier => scopes::ordering(site, 0),
        _ => atomic(site),
    }
}

fn atomic(site: Site<'_>) -> Verdict {
    let (op, pointer) = (site.op(), site.operand(0)?);
    let (class, pointee) = pointer.pointer()?;
    let is_half_vector =
        site.has(Capability::AtomicFloat16VectorNV) && FLOAT.vector().bits(16).has(pointee);
    let pattern = match op {
        _ if is_half_vector => FLOAT,
        Op::AtomicLoad | Op::AtomicStore | Op::AtomicExchange => NUMBER.scalar(),
        Op::AtomicFAddEXT | Op::AtomicFMinEXT | Op::AtomicFMaxEXT => FLOAT.scalar(),
        _ => INTEGER.scalar(),
    };
    pointer.must(pattern.has(pointee), format_args!("point to {pattern}"))?;
    if op != Op::AtomicStore {
        site.result()?.has(pointee, POINTEE)?;
    }
    let is_comparing = matches!(op, Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak);
    site.operands_have(3 + usize::from(is_comparing), pointee, POINTEE)?;
    if site.is_vulkan {
        use StorageClass::*;
        let is_shared = matches!(
            class,
            Uniform
                | StorageBuffer
                | Workgroup
                | Image
                | PhysicalStorageBuffer
                | TaskPayloadWorkgroupEXT
        );
        site.require(is_shared, "storage-class", format_args!("cannot work on {class:?} storage"))?;
        let width = Components::of(pointee).width;
        if let Some(needed) =
            capability(op, INTEGER.has(pointee), width).filter(|_| !is_half_vector)
        {
            site.require_capability(needed, format_args!("{width} bits"))?;
        }
    }
    scopes::ordering(site, 1)
}

fn capability(op: Op, is_integer: bool, width: u32) -> Option<Capability> {
    Some(match (op, width) {
        (_, 64) if is_integer => Capability::Int64Atomics,
        (Op::AtomicFAddEXT, 16) => Capability::AtomicFloat16AddEXT,
        (Op::AtomicFAddEXT, 32) => Capability::AtomicFloat32AddEXT,
        (Op::AtomicFAddEXT, 64) => Capability::AtomicFloat64AddEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 16) => Capability::AtomicFloat16MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 32) => Capability::AtomicFloat32MinMaxEXT,
        (Op::AtomicFMinEXT | Op::AtomicFMaxEXT, 64) => Capability::AtomicFloat64MinMaxEXT,
        _ => return None,
    })
}
