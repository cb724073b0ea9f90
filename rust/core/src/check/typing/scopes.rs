//! The operands that are scopes and memory semantics.

use spirv::{Capability, MemorySemantics as Semantics, Scope};

use super::patterns::INTEGER;
use super::site::{Site, Verdict};
use crate::grammar::Op;

const SEMANTICS: &str = "memory-semantics";
const ORDERS: Semantics = Semantics::ACQUIRE
    .union(Semantics::RELEASE)
    .union(Semantics::ACQUIRE_RELEASE)
    .union(Semantics::SEQUENTIALLY_CONSISTENT);
const ACQUIRES: Semantics = ORDERS.difference(Semantics::RELEASE);
const RELEASES: Semantics = ORDERS.difference(Semantics::ACQUIRE);
/// The kinds of memory that Vulkan has.
const MEMORIES: Semantics = Semantics::UNIFORM_MEMORY
    .union(Semantics::WORKGROUP_MEMORY)
    .union(Semantics::IMAGE_MEMORY)
    .union(Semantics::OUTPUT_MEMORY);
const OF_VULKAN_MODEL: Semantics = Semantics::OUTPUT_MEMORY
    .union(Semantics::MAKE_AVAILABLE)
    .union(Semantics::MAKE_VISIBLE)
    .union(Semantics::VOLATILE);

/// The value of the operand, if Vulkan's rules apply and specialization cannot change it.
fn value(site: Site<'_>, index: usize, role: &str) -> Verdict<Option<u32>> {
    site.operand(index)?.is(INTEGER.scalar().bits(32))?;
    if !site.is_vulkan {
        return Ok(None);
    }
    site.require_constant(index, role)?;
    let may_specialize =
        site.has(Capability::CooperativeMatrixKHR) || site.has(Capability::CooperativeMatrixNV);
    site.require(
        may_specialize || site.literal(index).is_some(),
        "constant-operand",
        format_args!("cannot have a specialization constant as its {role}"),
    )?;
    Ok(site.literal(index))
}

fn scope(site: Site<'_>, index: usize) -> Verdict<Option<Scope>> {
    let Some(number) = value(site, index, "scope")? else { return Ok(None) };
    let scope = Scope::from_u32(number);
    site.require(scope.is_some(), "scope", format_args!("has {number}, which is no scope"))?;
    Ok(scope)
}

pub fn execution_scope(site: Site<'_>, index: usize) -> Verdict {
    match scope(site, index)? {
        None | Some(Scope::Subgroup) => Ok(()),
        Some(Scope::Workgroup) if site.op() == Op::ControlBarrier => Ok(()),
        Some(other) => site.fail("scope", format_args!("cannot run in the scope {other:?}")),
    }
}

pub fn memory_scope(site: Site<'_>, index: usize) -> Verdict {
    match scope(site, index)? {
        Some(Scope::CrossDevice) => {
            site.fail("scope", "has the scope CrossDevice, which Vulkan lacks")
        }
        Some(Scope::QueueFamily) => {
            site.require_capability(Capability::VulkanMemoryModel, "the scope QueueFamily")
        }
        Some(Scope::Device) if site.has(Capability::VulkanMemoryModel) => {
            site.require_capability(Capability::VulkanMemoryModelDeviceScope, "the scope Device")
        }
        _ => Ok(()),
    }
}

/// Judges a memory scope and the semantics after it.
pub fn ordering(site: Site<'_>, scope_index: usize) -> Verdict {
    memory_scope(site, scope_index)?;
    let Some(given) = semantics(site, scope_index + 1)? else { return Ok(()) };
    let require = |holds, why: &str| site.require(holds, SEMANTICS, why);
    let is_relaxed = !given.intersects(ORDERS);
    let is_alone = site.literal(scope_index) == Some(Scope::Invocation as u32);
    require(is_relaxed || !is_alone, "orders memory within a single invocation")?;
    match site.op() {
        Op::AtomicLoad => require(!given.intersects(RELEASES), "cannot release"),
        Op::AtomicStore => require(!given.intersects(ACQUIRES), "cannot acquire"),
        Op::MemoryBarrier if is_relaxed => require(false, "must acquire or release"),
        Op::MemoryBarrier | Op::ControlBarrier => {
            require(!given.contains(Semantics::VOLATILE), "cannot be volatile")
        }
        Op::AtomicCompareExchange => {
            let Some(unequal) = semantics(site, scope_index + 2)? else { return Ok(()) };
            require(!unequal.intersects(RELEASES), "cannot release when the values differ")?;
            let is_weaker = (given.intersects(ACQUIRES) || !unequal.intersects(ACQUIRES))
                && given.contains(unequal & (MEMORIES | OF_VULKAN_MODEL))
                && !(given ^ unequal).contains(Semantics::VOLATILE);
            require(is_weaker, "orders more when the values differ than when they are equal")
        }
        _ => Ok(()),
    }
}

fn semantics(site: Site<'_>, index: usize) -> Verdict<Option<Semantics>> {
    let Some(bits) = value(site, index, "memory semantics")? else { return Ok(None) };
    let given = Semantics::from_bits_retain(bits);
    let require = |holds, why: &str| site.require(holds, SEMANTICS, why);
    if given.intersects(OF_VULKAN_MODEL) {
        site.require_capability(Capability::VulkanMemoryModel, "its memory semantics")?;
    }
    require((given & ORDERS).bits().count_ones() < 2, "has more than one memory order")?;
    let why = "is sequentially consistent, which Vulkan does not offer";
    require(!given.contains(Semantics::SEQUENTIALLY_CONSISTENT), why)?;
    match (given.intersects(ORDERS), given.intersects(MEMORIES)) {
        (true, false) => require(false, "acquires or releases, but names no memory of Vulkan's"),
        (false, true) => require(false, "names memory, but neither acquires nor releases it"),
        _ => Ok(()),
    }?;
    let is_backed = |flag, orders| !given.contains(flag) || given.intersects(orders);
    require(
        is_backed(Semantics::MAKE_AVAILABLE, RELEASES),
        "must release what it makes available",
    )?;
    require(is_backed(Semantics::MAKE_VISIBLE, ACQUIRES), "must acquire what it makes visible")?;
    Ok(Some(given))
}
