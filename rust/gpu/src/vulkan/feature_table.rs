//! The extensions and feature structures that compute modules may need.

use std::ffi::CStr;

use ash::vk::StructureType as Tag;
use spirv::Capability;

/// An extension, and the structure of flags that goes with it.
pub struct Source {
    pub extension: &'static CStr,
    /// The minor version of Vulkan that made it core.
    pub core_since: Option<u32>,
    pub structure: Option<Tag>,
    /// The capabilities that the structure's flags allow, in order from `first_flag`.
    pub capabilities: &'static [Capability],
    pub first_flag: usize,
}

const fn plain(extension: &'static CStr) -> Source {
    Source { extension, core_since: None, structure: None, capabilities: &[], first_flag: 0 }
}

const fn flags(extension: &'static CStr, structure: Tag) -> Source {
    Source { structure: Some(structure), ..plain(extension) }
}

impl Source {
    const fn core(self, minor: u32) -> Source {
        Source { core_since: Some(minor), ..self }
    }

    const fn allows(self, capabilities: &'static [Capability]) -> Source {
        self.allows_from(0, capabilities)
    }

    const fn allows_from(self, first_flag: usize, capabilities: &'static [Capability]) -> Source {
        Source { capabilities, first_flag, ..self }
    }
}

/// Its first two flags allow matrices with workgroup scope, and those with unlisted sizes.
pub const COOPERATIVE_MATRIX_2: Tag = Tag::from_raw(1_000_593_000);

#[rustfmt::skip]
pub static SOURCES: &[Source] = &[
    flags(c"VK_KHR_16bit_storage", Tag::PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES).core(1).allows(&[
        Capability::StorageBuffer16BitAccess,
        Capability::UniformAndStorageBuffer16BitAccess,
        Capability::StoragePushConstant16,
    ]),
    // For modules that hold a vertex shader beside the compute one.
    flags(c"VK_KHR_multiview", Tag::PHYSICAL_DEVICE_MULTIVIEW_FEATURES).core(1),
    flags(c"VK_KHR_shader_draw_parameters", Tag::PHYSICAL_DEVICE_SHADER_DRAW_PARAMETERS_FEATURES)
        .core(1),
    flags(c"VK_KHR_variable_pointers", Tag::PHYSICAL_DEVICE_VARIABLE_POINTERS_FEATURES).core(1)
        .allows(&[Capability::VariablePointersStorageBuffer, Capability::VariablePointers]),

    flags(c"VK_KHR_8bit_storage", Tag::PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES).core(2).allows(&[
        Capability::StorageBuffer8BitAccess,
        Capability::UniformAndStorageBuffer8BitAccess,
        Capability::StoragePushConstant8,
    ]),
    flags(c"VK_KHR_shader_float16_int8", Tag::PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES).core(2)
        .allows(&[Capability::Float16, Capability::Int8]),
    flags(c"VK_KHR_shader_atomic_int64", Tag::PHYSICAL_DEVICE_SHADER_ATOMIC_INT64_FEATURES).core(2)
        .allows(&[Capability::Int64Atomics]),
    flags(c"VK_KHR_vulkan_memory_model", Tag::PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES).core(2)
        .allows(&[Capability::VulkanMemoryModel, Capability::VulkanMemoryModelDeviceScope]),
    flags(c"VK_KHR_buffer_device_address", Tag::PHYSICAL_DEVICE_BUFFER_DEVICE_ADDRESS_FEATURES)
        .core(2).allows(&[Capability::PhysicalStorageBufferAddresses]),
    flags(c"VK_EXT_descriptor_indexing", Tag::PHYSICAL_DEVICE_DESCRIPTOR_INDEXING_FEATURES).core(2),
    flags(c"VK_EXT_scalar_block_layout", Tag::PHYSICAL_DEVICE_SCALAR_BLOCK_LAYOUT_FEATURES).core(2),
    flags(c"VK_KHR_uniform_buffer_standard_layout",
        Tag::PHYSICAL_DEVICE_UNIFORM_BUFFER_STANDARD_LAYOUT_FEATURES).core(2),
    flags(c"VK_KHR_shader_subgroup_extended_types",
        Tag::PHYSICAL_DEVICE_SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES).core(2),
    plain(c"VK_KHR_shader_float_controls").core(2),
    plain(c"VK_KHR_spirv_1_4").core(2),

    flags(c"VK_KHR_maintenance4", Tag::PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES).core(3),
    flags(c"VK_EXT_subgroup_size_control", Tag::PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES)
        .core(3),
    flags(c"VK_KHR_shader_integer_dot_product",
        Tag::PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES).core(3)
        .allows(&[Capability::DotProduct]),
    flags(c"VK_KHR_zero_initialize_workgroup_memory",
        Tag::PHYSICAL_DEVICE_ZERO_INITIALIZE_WORKGROUP_MEMORY_FEATURES).core(3),
    // For modules that hold a fragment shader beside the compute one.
    flags(c"VK_KHR_shader_terminate_invocation",
        Tag::PHYSICAL_DEVICE_SHADER_TERMINATE_INVOCATION_FEATURES).core(3),
    flags(c"VK_EXT_shader_demote_to_helper_invocation",
        Tag::PHYSICAL_DEVICE_SHADER_DEMOTE_TO_HELPER_INVOCATION_FEATURES).core(3),
    plain(c"VK_KHR_shader_non_semantic_info").core(3),

    flags(c"VK_KHR_shader_subgroup_rotate",
        Tag::PHYSICAL_DEVICE_SHADER_SUBGROUP_ROTATE_FEATURES_KHR).core(4)
        .allows(&[Capability::GroupNonUniformRotateKHR]),
    flags(c"VK_KHR_shader_expect_assume", Tag::PHYSICAL_DEVICE_SHADER_EXPECT_ASSUME_FEATURES_KHR)
        .core(4).allows(&[Capability::ExpectAssumeKHR]),
    flags(c"VK_KHR_shader_float_controls2",
        Tag::PHYSICAL_DEVICE_SHADER_FLOAT_CONTROLS_2_FEATURES_KHR).core(4)
        .allows(&[Capability::FloatControls2]),

    flags(c"VK_EXT_robustness2", Tag::PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT),
    flags(c"VK_EXT_shader_atomic_float", Tag::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT),
    flags(c"VK_EXT_shader_atomic_float2", Tag::PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_2_FEATURES_EXT),
    flags(c"VK_KHR_shader_clock", Tag::PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR)
        .allows(&[Capability::ShaderClockKHR]),
    flags(c"VK_KHR_shader_maximal_reconvergence",
        Tag::PHYSICAL_DEVICE_SHADER_MAXIMAL_RECONVERGENCE_FEATURES_KHR),
    flags(c"VK_KHR_shader_subgroup_uniform_control_flow",
        Tag::PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR),
    flags(c"VK_KHR_shader_quad_control", Tag::PHYSICAL_DEVICE_SHADER_QUAD_CONTROL_FEATURES_KHR)
        .allows(&[Capability::QuadControlKHR]),
    flags(c"VK_KHR_workgroup_memory_explicit_layout",
        Tag::PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR)
        .allows(&[Capability::WorkgroupMemoryExplicitLayoutKHR]),
    flags(c"VK_KHR_cooperative_matrix", Tag::PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_KHR)
        .allows(&[Capability::CooperativeMatrixKHR]),
    flags(c"VK_KHR_compute_shader_derivatives",
        Tag::PHYSICAL_DEVICE_COMPUTE_SHADER_DERIVATIVES_FEATURES_NV),
    plain(c"VK_EXT_shader_subgroup_ballot"),
    plain(c"VK_EXT_shader_subgroup_vote"),
    // HLSL compilers leave reflection data in the decorations of these.
    plain(c"VK_GOOGLE_decorate_string"),
    plain(c"VK_GOOGLE_hlsl_functionality1"),
    plain(c"VK_GOOGLE_user_type"),
    // A device that offers this one requires it.
    flags(c"VK_KHR_portability_subset", Tag::PHYSICAL_DEVICE_PORTABILITY_SUBSET_FEATURES_KHR),

    // Newer than ash's names.
    flags(c"VK_KHR_shader_bfloat16", Tag::from_raw(1_000_141_000))
        .allows(&[
            Capability::BFloat16TypeKHR,
            Capability::BFloat16DotProductKHR,
            Capability::BFloat16CooperativeMatrixKHR,
        ]),
    flags(c"VK_EXT_shader_float8", Tag::from_raw(1_000_567_000))
        .allows(&[Capability::Float8EXT, Capability::Float8CooperativeMatrixEXT]),
    // Every device with this one has its second flag, for 32 bits.
    flags(c"VK_KHR_shader_fma", Tag::from_raw(1_000_579_000)).allows_from(1, &[Capability::FMAKHR]),
    flags(c"VK_NV_cooperative_matrix2", COOPERATIVE_MATRIX_2).allows_from(2, &[
        Capability::CooperativeMatrixReductionsNV,
        Capability::CooperativeMatrixConversionsNV,
        Capability::CooperativeMatrixPerElementOperationsNV,
        Capability::CooperativeMatrixTensorAddressingNV,
        Capability::CooperativeMatrixBlockLoadsNV,
    ]),
    flags(c"VK_KHR_shader_untyped_pointers", Tag::from_raw(1_000_387_000))
        .allows(&[Capability::UntypedPointersKHR]),
    flags(c"VK_KHR_shader_relaxed_extended_instruction", Tag::from_raw(1_000_558_000)),
    flags(c"VK_EXT_shader_replicated_composites", Tag::from_raw(1_000_564_000))
        .allows(&[Capability::ReplicatedCompositesEXT]),
];
