//! Asks a device which features it has, so that all of them can be enabled.

use std::ffi::{CStr, c_void};
use std::ptr;

use ash::vk;
use spirv::Capability;

use super::adapter::Adapter;
use super::feature_table::{SOURCES, Source};
use super::{Instance, failed_to};
use crate::GpuError;

/// Every feature structure is a tag, a link and then flags, so one type with room for the
/// longest stands for them all.
#[repr(C)]
struct Structure {
    tag: vk::StructureType,
    next: *mut c_void,
    flags: [vk::Bool32; 64],
}

pub struct Features {
    pub extensions: Vec<&'static CStr>,
    base: vk::PhysicalDeviceFeatures,
    structures: Vec<Structure>,
}

impl Features {
    pub fn query(instance: &Instance, adapter: &Adapter) -> Result<Features, GpuError> {
        // SAFETY: the adapter comes from this instance.
        let offered =
            unsafe { instance.handle.enumerate_device_extension_properties(adapter.handle) }
                .map_err(failed_to("list the device's extensions"))?;
        let minor = vk::api_version_minor(adapter.version);
        let is_core = |source: &Source| source.core_since.is_some_and(|since| since <= minor);
        let is_offered = |source: &Source| {
            offered.iter().any(|found| found.extension_name_as_c_str() == Ok(source.extension))
        };
        let sources = SOURCES.iter().filter(|source| is_core(source) || is_offered(source));
        let extensions = sources.clone().filter(|source| !is_core(source));
        let combined = (minor >= 2).then_some(COMBINED_1_2);
        let tags = sources.filter_map(|source| source.structure).chain(combined);
        let mut structures: Vec<_> =
            tags.map(|tag| Structure { tag, next: ptr::null_mut(), flags: [0; 64] }).collect();
        let mut chain = vk::PhysicalDeviceFeatures2 {
            p_next: link(structures.iter_mut()),
            ..Default::default()
        };
        // SAFETY: the device knows each linked structure, and each has room for its flags.
        unsafe { instance.handle.get_physical_device_features2(adapter.handle, &mut chain) };
        let extensions = extensions.map(|source| source.extension).collect();
        Ok(Features { extensions, base: chain.features, structures })
    }

    pub fn has(&self, tag: vk::StructureType, flag: usize) -> bool {
        let structure = self.structures.iter().find(|structure| structure.tag == tag);
        structure.is_some_and(|structure| structure.flags.get(flag) == Some(&vk::TRUE))
    }

    pub fn missing_capabilities(&self) -> Vec<Capability> {
        let base = [
            (Capability::Float64, self.base.shader_float64 == vk::TRUE),
            (Capability::Int64, self.base.shader_int64 == vk::TRUE),
            (Capability::Int16, self.base.shader_int16 == vk::TRUE),
        ];
        let extended = SOURCES.iter().flat_map(|source| {
            let has = |flag| source.structure.is_some_and(|tag| self.has(tag, flag));
            let flags = (source.first_flag..).zip(source.capabilities);
            flags.map(move |(flag, &needs)| (needs, has(flag)))
        });
        let missing = base.into_iter().chain(extended).filter(|&(_, is_present)| !is_present);
        missing.map(|(capability, _)| capability).collect()
    }

    /// The chain that enables everything when a device is created.
    pub fn chain(&mut self) -> vk::PhysicalDeviceFeatures2<'_> {
        let has_combined = self.structures.iter().any(|structure| structure.tag == COMBINED_1_2);
        let is_replaced = |tag| {
            SOURCES
                .iter()
                .any(|source| source.structure == Some(tag) && source.core_since == Some(2))
        };
        let enabled =
            self.structures.iter_mut().filter(|found| !(has_combined && is_replaced(found.tag)));
        let p_next = link(enabled);
        vk::PhysicalDeviceFeatures2 { p_next, features: self.base, ..Default::default() }
    }
}

/// It has flags that exist nowhere else, and may not be enabled beside the structures it replaces.
const COMBINED_1_2: vk::StructureType = vk::StructureType::PHYSICAL_DEVICE_VULKAN_1_2_FEATURES;

/// Links structures into a list, and returns its head.
fn link<'a>(structures: impl Iterator<Item = &'a mut Structure>) -> *mut c_void {
    structures.fold(ptr::null_mut(), |next, structure| {
        structure.next = next;
        ptr::from_mut(structure).cast()
    })
}
