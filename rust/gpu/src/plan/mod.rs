//! Checks a call against the module and the device's limits. Nothing here needs a driver.

mod buffers;
mod constants;
mod layout;
mod limits;
mod reflection;
mod specialization;
#[cfg(test)]
mod tests;

use std::ffi::CString;

use spvkit_core::ir::{Annotations, Module};

pub use limits::Limits;
pub use reflection::BufferKind;
pub use specialization::Specialization;

use crate::{Dispatch, GpuError};
use constants::Constants;
use layout::Layout;
use reflection::EntryPoint;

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
        let entry_point = EntryPoint::find(module, call.entry_point.as_deref())?;
        limits.check_module(module)?;
        limits.check_groups(call.groups)?;

        let annotations = Annotations::new(module);
        let specialization = Specialization::new(module, &annotations, &call.specialization)?;
        let constants = Constants::new(module, &specialization);
        limits.check_local_size(entry_point.local_size(&annotations, &constants)?)?;

        let layout = Layout::new(module, &annotations, &constants)?;
        let interface = entry_point.interface(&annotations, &layout)?;
        limits.check_workgroup_memory(interface.workgroup_bytes)?;
        Ok(Plan {
            entry_point: entry_point.name(),
            buffer_kinds: buffers::match_bindings(&interface, &call.buffers, limits)?,
            push_constants: buffers::push_constants(&interface, &call.push_constants, limits)?,
            specialization,
        })
    }
}

/// Joins items for a message.
fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "none".to_owned() } else { items.join(", ") }
}
