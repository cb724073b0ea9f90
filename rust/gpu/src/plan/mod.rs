//! Checks a call against the module and the device's limits. Nothing here needs a driver.

mod buffers;
mod interface;
mod limits;
mod matrices;
mod specialization;
#[cfg(test)]
mod tests;

use std::ffi::CString;

use spirv::{Capability, ExecutionModel};
use spvkit_core::ir::{Annotations, Module};
use spvkit_core::model::{Constants, EntryPoint, TypeKind};

pub use interface::BufferKind;
pub use limits::Limits;
pub use matrices::{MatrixLimits, MatrixType};
pub use specialization::Specialization;

use crate::error::invalid;
use crate::{Dispatch, GpuError};
use interface::Interface;

/// What the driver needs to know beyond the call itself. Only a sound call has one.
#[derive(Debug)]
pub struct Plan {
    pub entry_point: CString,
    /// The kind of each of the call's buffers, in order.
    pub buffer_kinds: Vec<BufferKind>,
    /// Padded to whole words.
    pub push_constants: Vec<u8>,
    pub specialization: Specialization,
}

impl Plan {
    pub fn new(module: &Module, call: &Dispatch, limits: &Limits) -> Result<Plan, GpuError> {
        let annotations = Annotations::new(module);
        let entry_points = EntryPoint::all(module, &annotations);
        let entry_point = find(module, &entry_points, call.entry_point.as_deref())?;
        limits.check_module(module, &entry_points)?;
        limits.check_groups(call.groups)?;

        let specialization = Specialization::new(module, &annotations, &call.specialization)?;
        let constants = Constants::specialized(module, |id| specialization.bits(id));
        let Some(local_size) = entry_point.workgroup_size(&constants) else {
            return Err(invalid!("the entry point declares no local size that can be worked out"));
        };
        limits.check_local_size(local_size)?;
        limits.matrices.check(module, &constants, local_size[0])?;
        check_array_lengths(module, &constants)?;

        let interface = Interface::new(module, &annotations, &constants, entry_point)?;
        limits.check_workgroup_memory(interface.workgroup_bytes)?;
        Ok(Plan {
            // A decoded string ends before its first zero byte, so the conversion cannot fail.
            entry_point: CString::new(entry_point.name_bytes()).unwrap_or_default(),
            buffer_kinds: buffers::match_bindings(&interface, &call.buffers, limits)?,
            push_constants: buffers::push_constants(&interface, &call.push_constants, limits)?,
            specialization,
        })
    }
}

fn find<'a, 'm>(
    module: &Module,
    entry_points: &'a [EntryPoint<'m>],
    name: Option<&str>,
) -> Result<&'a EntryPoint<'m>, GpuError> {
    if module.summary().has_capability(Capability::Kernel) {
        return Err(invalid!("this is a Kernel (OpenCL) module, and Vulkan runs only shaders"));
    }
    let is_compute = |entry: &&EntryPoint| entry.model == Some(ExecutionModel::GLCompute);
    let all: Vec<_> = entry_points.iter().filter(is_compute).collect();
    let names = || listed(all.iter().map(|entry| format!("'{}'", entry.name())));
    match (name, all.as_slice()) {
        (_, []) => Err(invalid!("the module has no compute entry point")),
        (None, [only]) => Ok(only),
        (None, _) => {
            Err(invalid!("the module has several compute entry points; name one of {}", names()))
        }
        (Some(name), _) => {
            all.iter().copied().find(|entry| entry.name() == name).ok_or_else(|| {
                invalid!("the module has no compute entry point '{name}'; it has {}", names())
            })
        }
    }
}

fn check_array_lengths(module: &Module, constants: &Constants<'_>) -> Result<(), GpuError> {
    for ty in module.globals().filter_map(|global| global.as_type()) {
        if let TypeKind::Array { length, .. } = ty.kind()
            && let Some(length @ ..1) = constants.integer(length)
        {
            return Err(invalid!("the array type {} gets a length of {length}", ty.id()));
        }
    }
    Ok(())
}

/// Joins items for a message.
fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}
