//! The properties of a physical device.

use ash::vk;
use spirv::{Capability, ExecutionMode};
use spvkit_core::ir::Version;

use super::Instance;
use super::feature_table::COOPERATIVE_MATRIX_2;
use super::features::Features;
use crate::plan::{Limits, MatrixLimits, MatrixType};

pub struct Adapter {
    pub name: String,
    pub subgroup_size: u32,
    /// Lower is better.
    pub(super) rank: u8,
    pub(super) handle: vk::PhysicalDevice,
    /// The highest version that both the loader and the driver have.
    pub(super) version: u32,
    pub(super) queue_family: u32,
    pub(super) memory: vk::PhysicalDeviceMemoryProperties,
    subgroup_operations: vk::SubgroupFeatureFlags,
    limits: vk::PhysicalDeviceLimits,
    largest_allocation: u32,
}

impl Adapter {
    /// None if the device cannot compute, or is too old to describe its features.
    pub(super) fn new(instance: &Instance, handle: vk::PhysicalDevice) -> Option<Adapter> {
        // SAFETY: `handle` comes from this instance.
        let (properties, families, memory) = unsafe {
            (
                instance.handle.get_physical_device_properties(handle),
                instance.handle.get_physical_device_queue_family_properties(handle),
                instance.handle.get_physical_device_memory_properties(handle),
            )
        };
        let version = properties.api_version.min(instance.version);
        if version < vk::API_VERSION_1_1 {
            return None;
        }
        let mut families = (0..).zip(families);
        let (queue_family, _) =
            families.find(|(_, family)| family.queue_flags.contains(vk::QueueFlags::COMPUTE))?;
        let mut subgroup = vk::PhysicalDeviceSubgroupProperties::default();
        let mut allocation = vk::PhysicalDeviceMaintenance3Properties::default();
        let mut chain = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut subgroup)
            .push_next(&mut allocation);
        // SAFETY: the query and both structures are part of Vulkan 1.1.
        unsafe { instance.handle.get_physical_device_properties2(handle, &mut chain) };
        Some(Adapter {
            name: properties.device_name_as_c_str().ok()?.to_string_lossy().into_owned(),
            subgroup_size: subgroup.subgroup_size,
            rank: rank(properties.device_type),
            handle,
            version,
            queue_family,
            memory,
            subgroup_operations: subgroup.supported_operations,
            limits: properties.limits,
            largest_allocation: allocation
                .max_memory_allocation_size
                .try_into()
                .unwrap_or(u32::MAX),
        })
    }

    pub(super) fn limits(&self, instance: &Instance, features: &Features) -> Limits {
        let limits = &self.limits;
        let mut missing_capabilities = features.missing_capabilities();
        missing_capabilities.extend(self.missing_subgroup_capabilities());
        Limits {
            spirv_version: self.spirv_version(features),
            missing_capabilities,
            missing_float_controls: self.missing_float_controls(instance, features),
            matrices: MatrixLimits {
                types: self.matrix_types(instance, features),
                has_workgroup_scope: features.has(COOPERATIVE_MATRIX_2, 0),
                has_flexible_sizes: features.has(COOPERATIVE_MATRIX_2, 1),
                subgroup_size: self.subgroup_size,
            },
            has_local_size_id: features
                .has(vk::StructureType::PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES, 0),
            groups: limits.max_compute_work_group_count,
            local_size: limits.max_compute_work_group_size,
            invocations: limits.max_compute_work_group_invocations,
            workgroup_bytes: limits.max_compute_shared_memory_size,
            push_constant_bytes: limits.max_push_constants_size,
            sets: limits.max_bound_descriptor_sets,
            buffers: limits.max_per_stage_resources.min(limits.max_memory_allocation_count),
            storage_buffers: limits.max_per_stage_descriptor_storage_buffers,
            storage_bytes: limits.max_storage_buffer_range.min(self.largest_allocation),
            uniform_buffers: limits.max_per_stage_descriptor_uniform_buffers,
            uniform_bytes: limits.max_uniform_buffer_range.min(self.largest_allocation),
        }
    }

    fn spirv_version(&self, features: &Features) -> Version {
        match vk::api_version_minor(self.version) {
            3.. => Version::new(1, 6),
            2 => Version::new(1, 5),
            _ if features.extensions.contains(&vk::KHR_SPIRV_1_4_NAME) => Version::new(1, 4),
            _ => Version::new(1, 3),
        }
    }

    fn missing_float_controls(
        &self,
        instance: &Instance,
        features: &Features,
    ) -> Vec<(ExecutionMode, u32)> {
        let mut has = vk::PhysicalDeviceFloatControlsProperties::default();
        if self.version >= vk::API_VERSION_1_2
            || features.extensions.contains(&vk::KHR_SHADER_FLOAT_CONTROLS_NAME)
        {
            let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut has);
            // SAFETY: the device knows the structure.
            unsafe { instance.handle.get_physical_device_properties2(self.handle, &mut chain) };
        }
        #[rustfmt::skip]
        let modes = [
            (ExecutionMode::DenormPreserve, [has.shader_denorm_preserve_float16,
                has.shader_denorm_preserve_float32, has.shader_denorm_preserve_float64]),
            (ExecutionMode::DenormFlushToZero, [has.shader_denorm_flush_to_zero_float16,
                has.shader_denorm_flush_to_zero_float32, has.shader_denorm_flush_to_zero_float64]),
            (ExecutionMode::RoundingModeRTE, [has.shader_rounding_mode_rte_float16,
                has.shader_rounding_mode_rte_float32, has.shader_rounding_mode_rte_float64]),
            (ExecutionMode::RoundingModeRTZ, [has.shader_rounding_mode_rtz_float16,
                has.shader_rounding_mode_rtz_float32, has.shader_rounding_mode_rtz_float64]),
            (ExecutionMode::SignedZeroInfNanPreserve, [
                has.shader_signed_zero_inf_nan_preserve_float16,
                has.shader_signed_zero_inf_nan_preserve_float32,
                has.shader_signed_zero_inf_nan_preserve_float64]),
        ];
        let missing = |(mode, flags): (ExecutionMode, [vk::Bool32; 3])| {
            let widths = [16, 32, 64].into_iter().zip(flags);
            widths.filter(|&(_, flag)| flag == vk::FALSE).map(move |(width, _)| (mode, width))
        };
        modes.into_iter().flat_map(missing).collect()
    }

    fn matrix_types(&self, instance: &Instance, features: &Features) -> Vec<MatrixType> {
        if !features.extensions.contains(&vk::KHR_COOPERATIVE_MATRIX_NAME) {
            return Vec::new();
        }
        let queries =
            ash::khr::cooperative_matrix::Instance::new(&instance.entry, &instance.handle);
        // SAFETY: the device has the extension.
        let products =
            unsafe { queries.get_physical_device_cooperative_matrix_properties(self.handle) };
        let types = |product: vk::CooperativeMatrixPropertiesKHR<'_>| {
            let (m, n, k) = (product.m_size, product.n_size, product.k_size);
            [(0, m, k), (1, k, n), (2, m, n)].map(|(usage, rows, columns)| MatrixType {
                usage,
                rows,
                columns,
            })
        };
        products.unwrap_or_default().into_iter().flat_map(types).collect()
    }

    fn missing_subgroup_capabilities(&self) -> impl Iterator<Item = Capability> {
        use vk::SubgroupFeatureFlags as Flags;
        let needs = [
            (Capability::GroupNonUniformVote, Flags::VOTE),
            (Capability::GroupNonUniformArithmetic, Flags::ARITHMETIC),
            (Capability::GroupNonUniformBallot, Flags::BALLOT),
            (Capability::GroupNonUniformShuffle, Flags::SHUFFLE),
            (Capability::GroupNonUniformShuffleRelative, Flags::SHUFFLE_RELATIVE),
            (Capability::GroupNonUniformClustered, Flags::CLUSTERED),
            (Capability::GroupNonUniformQuad, Flags::QUAD),
        ];
        let unmet = needs.into_iter().filter(|&(_, flag)| !self.subgroup_operations.contains(flag));
        unmet.map(|(capability, _)| capability)
    }
}

fn rank(kind: vk::PhysicalDeviceType) -> u8 {
    match kind {
        vk::PhysicalDeviceType::DISCRETE_GPU => 0,
        vk::PhysicalDeviceType::INTEGRATED_GPU => 1,
        vk::PhysicalDeviceType::CPU => 3,
        _ => 2,
    }
}
