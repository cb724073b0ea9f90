//! Matches the supplied buffers and push constants with what the module declares.

use std::collections::BTreeSet;

use super::interface::{BufferKind, Descriptor, Interface, Location};
use super::{Limits, listed};
use crate::error::invalid;
use crate::{Buffer, GpuError};

/// Vulkan states no limit, but drivers size their tables by the highest binding number.
const HIGHEST_BINDING: u32 = 65_535;

/// The kind of each buffer, in order.
pub fn match_bindings(
    interface: &Interface,
    buffers: &[Buffer],
    limits: &Limits,
) -> Result<Vec<BufferKind>, GpuError> {
    let mut supplied = BTreeSet::new();
    let mut kinds = Vec::new();
    for buffer in buffers {
        let location = Location { set: buffer.set, binding: buffer.binding };
        if !supplied.insert(location) {
            return Err(invalid!("{location} is supplied twice"));
        }
        let kind = match_binding(interface, location, buffer.data.len())?;
        check_buffer_limits(location, kind, buffer.data.len(), limits)?;
        kinds.push(kind);
    }
    let mut used = interface.descriptors.iter().filter(|descriptor| descriptor.is_used);
    if let Some(missing) = used.find(|descriptor| !supplied.contains(&descriptor.location)) {
        let kind = supported_kind(missing)?;
        return Err(invalid!("the entry point uses the {kind} {missing}, which is not supplied"));
    }
    check_counts(&kinds, limits)?;
    Ok(kinds)
}

fn match_binding(
    interface: &Interface,
    location: Location,
    length: usize,
) -> Result<BufferKind, GpuError> {
    let all = interface.descriptors.iter();
    let aliases: Vec<_> = all.clone().filter(|found| found.location == location).collect();
    // Other entry points may declare the same binding differently, so a used variable decides.
    let best = aliases.iter().min_by_key(|alias| (!alias.is_used, alias.kind.is_err()));
    let Some(&best) = best else {
        let declared: BTreeSet<_> = all.map(|descriptor| descriptor.location).collect();
        let declared = listed(declared);
        return Err(invalid!("the module does not declare {location}; it declares {declared}"));
    };
    let kind = supported_kind(best)?;
    if length == 0 {
        return Err(invalid!("the buffer for {best} is empty"));
    }
    for alias in aliases.into_iter().filter(|alias| alias.is_used) {
        if supported_kind(alias)? != kind {
            return Err(invalid!("{location} is used as both a storage and a uniform buffer"));
        }
        let needed = alias.fixed_bytes;
        if (length as u64) < needed {
            return Err(invalid!(
                "the buffer for {alias} has {length} bytes, and its layout needs at least {needed}"
            ));
        }
    }
    Ok(kind)
}

fn supported_kind(descriptor: &Descriptor) -> Result<BufferKind, GpuError> {
    descriptor.kind.map_err(|what| {
        invalid!("{descriptor} is {what}; only single storage and uniform buffers are supported")
    })
}

fn check_buffer_limits(
    location: Location,
    kind: BufferKind,
    length: usize,
    limits: &Limits,
) -> Result<(), GpuError> {
    if location.set >= limits.sets {
        return Err(invalid!("{location} is past the device's {} descriptor sets", limits.sets));
    }
    if location.binding > HIGHEST_BINDING {
        return Err(invalid!("{location} is past the highest binding number, {HIGHEST_BINDING}"));
    }
    let limit = match kind {
        BufferKind::Storage => limits.storage_bytes,
        BufferKind::Uniform => limits.uniform_bytes,
    };
    if length as u64 > u64::from(limit) {
        return Err(invalid!(
            "the {kind} for {location} has {length} bytes, past the device's {limit}"
        ));
    }
    Ok(())
}

fn check_counts(kinds: &[BufferKind], limits: &Limits) -> Result<(), GpuError> {
    let storage = kinds.iter().filter(|&&kind| kind == BufferKind::Storage).count();
    let counts = [
        ("storage buffers", storage, limits.storage_buffers),
        ("uniform buffers", kinds.len() - storage, limits.uniform_buffers),
        ("buffers", kinds.len(), limits.buffers),
    ];
    match counts.into_iter().find(|&(_, count, limit)| count > limit as usize) {
        Some((what, count, limit)) => Err(invalid!("{count} {what} are past the device's {limit}")),
        None => Ok(()),
    }
}

/// The push constants, padded to whole words as Vulkan asks.
pub fn push_constants(
    interface: &Interface,
    supplied: &[u8],
    limits: &Limits,
) -> Result<Vec<u8>, GpuError> {
    let (length, limit) = (supplied.len(), limits.push_constant_bytes);
    let needed = interface.push_constant_bytes.unwrap_or(0);
    if length > 0 && interface.push_constant_bytes.is_none() {
        return Err(invalid!("push constants are supplied, and the module declares none"));
    }
    if (length as u64) < needed {
        return Err(invalid!(
            "the push constants have {length} bytes, and their layout needs at least {needed}"
        ));
    }
    if length.next_multiple_of(4) > limit as usize {
        return Err(invalid!("the push constants have {length} bytes, past the device's {limit}"));
    }
    let mut padded = supplied.to_vec();
    padded.resize(length.next_multiple_of(4), 0);
    Ok(padded)
}
