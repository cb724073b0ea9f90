//! What a device can take, and the checks against it.

use spirv::{Capability, ExecutionMode};
use spvkit_core::ir::{Module, Version};
use spvkit_core::model::EntryPoint;

use super::MatrixLimits;
use crate::GpuError;
use crate::error::invalid;

#[derive(Clone, Debug)]
pub struct Limits {
    pub spirv_version: Version,
    /// Capabilities that the device is known to lack.
    pub missing_capabilities: Vec<Capability>,
    /// The modes that it lacks, each with a width of floats.
    pub missing_float_controls: Vec<(ExecutionMode, u32)>,
    pub matrices: MatrixLimits,
    pub has_local_size_id: bool,
    pub groups: [u32; 3],
    pub local_size: [u32; 3],
    pub invocations: u32,
    pub workgroup_bytes: u32,
    pub push_constant_bytes: u32,
    pub sets: u32,
    pub buffers: u32,
    pub storage_buffers: u32,
    pub storage_bytes: u32,
    pub uniform_buffers: u32,
    pub uniform_bytes: u32,
}

impl Limits {
    pub(super) fn check_module(
        &self,
        module: &Module,
        entry_points: &[EntryPoint<'_>],
    ) -> Result<(), GpuError> {
        let (version, highest) = (module.header().version, self.spirv_version);
        if version > highest {
            return Err(invalid!(
                "the module is SPIR-V {version}, and the device takes {highest} at most"
            ));
        }
        let declares = |capability: &&Capability| module.summary().has_capability(**capability);
        if let Some(capability) = self.missing_capabilities.iter().find(declares) {
            return Err(invalid!("the device lacks the module's {capability:?} capability"));
        }
        let mut modes = entry_points.iter().flat_map(|entry| entry.modes.iter());
        for &(kind, width) in &self.missing_float_controls {
            if modes.clone().any(|mode| mode.kind == kind && mode.parameters == [width]) {
                return Err(invalid!("the device lacks the mode {kind:?} for {width}-bit floats"));
            }
        }
        if !self.has_local_size_id && modes.any(|mode| mode.kind == ExecutionMode::LocalSizeId) {
            return Err(invalid!("the module uses LocalSizeId, and the device lacks maintenance4"));
        }
        Ok(())
    }

    pub(super) fn check_groups(&self, groups: [u32; 3]) -> Result<(), GpuError> {
        let limit = self.groups;
        if groups.into_iter().zip(limit).any(|(count, limit)| count > limit) {
            return Err(invalid!("the group counts {groups:?} are past the device's {limit:?}"));
        }
        Ok(())
    }

    pub(super) fn check_local_size(&self, size: [u64; 3]) -> Result<(), GpuError> {
        let limit = self.local_size;
        if size.contains(&0) {
            return Err(invalid!("the local size {size:?} has a dimension of 0"));
        }
        if size.into_iter().zip(limit).any(|(length, limit)| length > u64::from(limit)) {
            return Err(invalid!("the local size {size:?} is past the device's {limit:?}"));
        }
        let (invocations, limit) =
            (size.into_iter().fold(1, u64::saturating_mul), self.invocations);
        if invocations > u64::from(limit) {
            return Err(invalid!(
                "the local size {size:?} makes {invocations} invocations, past the device's {limit}"
            ));
        }
        Ok(())
    }

    pub(super) fn check_workgroup_memory(&self, bytes: u64) -> Result<(), GpuError> {
        let limit = self.workgroup_bytes;
        if bytes > u64::from(limit) {
            return Err(invalid!(
                "the workgroup variables need at least {bytes} bytes, past the device's {limit}"
            ));
        }
        Ok(())
    }
}
