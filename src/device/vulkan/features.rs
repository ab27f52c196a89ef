//! The optional features that arithmetic and its buffers can need.

use ash::vk;
use rspirv::spirv::Capability;

use super::maintenance8::Maintenance8Features;

/// Which of the extensions that matter here a device has.
pub struct Extensions {
    pub float_controls2: bool,
    pub maintenance8: bool,
    pub external_memory_host: bool,
}

/// Those that a device has. Every other field of Vulkan's structures is false, so they can be
/// enabled as they are.
#[derive(Clone, Copy)]
pub struct ArithmeticFeatures {
    pub v10: vk::PhysicalDeviceFeatures,
    pub v11: vk::PhysicalDeviceVulkan11Features<'static>,
    pub v12: vk::PhysicalDeviceVulkan12Features<'static>,
    pub float_controls2: bool,
    pub maintenance8: bool,
}

impl ArithmeticFeatures {
    /// # Safety
    /// The device must be the instance's, and have Vulkan 1.2 and these extensions.
    pub unsafe fn query(
        instance: &ash::Instance,
        device: vk::PhysicalDevice,
        extensions: &Extensions,
    ) -> Self {
        let mut v11 = vk::PhysicalDeviceVulkan11Features::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Features::default();
        let mut controls2 = vk::PhysicalDeviceShaderFloatControls2FeaturesKHR::default();
        let mut maintenance8 = Maintenance8Features::default();
        let mut chain = vk::PhysicalDeviceFeatures2::default()
            .push_next(&mut v11)
            .push_next(&mut v12);
        if extensions.float_controls2 {
            chain = chain.push_next(&mut controls2);
        }
        if extensions.maintenance8 {
            chain = chain.push_next(&mut maintenance8);
        }
        // SAFETY: as the caller promises, the device knows every structure in the chain. They
        // outlive the call.
        unsafe { instance.get_physical_device_features2(device, &mut chain) };
        let v10 = chain.features;
        Self {
            v10: vk::PhysicalDeviceFeatures {
                shader_float64: v10.shader_float64,
                shader_int16: v10.shader_int16,
                shader_int64: v10.shader_int64,
                ..Default::default()
            },
            v11: vk::PhysicalDeviceVulkan11Features {
                storage_buffer16_bit_access: v11.storage_buffer16_bit_access,
                uniform_and_storage_buffer16_bit_access: v11
                    .uniform_and_storage_buffer16_bit_access,
                storage_push_constant16: v11.storage_push_constant16,
                ..Default::default()
            },
            v12: vk::PhysicalDeviceVulkan12Features {
                shader_float16: v12.shader_float16,
                shader_int8: v12.shader_int8,
                storage_buffer8_bit_access: v12.storage_buffer8_bit_access,
                uniform_and_storage_buffer8_bit_access: v12.uniform_and_storage_buffer8_bit_access,
                storage_push_constant8: v12.storage_push_constant8,
                scalar_block_layout: v12.scalar_block_layout,
                uniform_buffer_standard_layout: v12.uniform_buffer_standard_layout,
                shader_subgroup_extended_types: v12.shader_subgroup_extended_types,
                vulkan_memory_model: v12.vulkan_memory_model,
                vulkan_memory_model_device_scope: v12.vulkan_memory_model_device_scope,
                ..Default::default()
            },
            float_controls2: controls2.shader_float_controls2 == vk::TRUE,
            maintenance8: maintenance8.is_enabled(),
        }
    }

    /// The SPIR-V capabilities that a module may not declare on this device.
    pub fn lacking(&self) -> impl Iterator<Item = Capability> {
        let Self { v10, v11, v12, .. } = self;
        let features = [
            (Capability::Float16, v12.shader_float16),
            (Capability::Float64, v10.shader_float64),
            (Capability::Int8, v12.shader_int8),
            (Capability::Int16, v10.shader_int16),
            (Capability::Int64, v10.shader_int64),
            (
                Capability::StorageBuffer8BitAccess,
                v12.storage_buffer8_bit_access,
            ),
            (
                Capability::UniformAndStorageBuffer8BitAccess,
                v12.uniform_and_storage_buffer8_bit_access,
            ),
            (
                Capability::StorageBuffer16BitAccess,
                v11.storage_buffer16_bit_access,
            ),
            (
                Capability::UniformAndStorageBuffer16BitAccess,
                v11.uniform_and_storage_buffer16_bit_access,
            ),
            (Capability::StoragePushConstant8, v12.storage_push_constant8),
            (
                Capability::StoragePushConstant16,
                v11.storage_push_constant16,
            ),
            (Capability::VulkanMemoryModel, v12.vulkan_memory_model),
            (
                Capability::VulkanMemoryModelDeviceScope,
                v12.vulkan_memory_model_device_scope,
            ),
        ];
        features
            .into_iter()
            .filter(|&(_, present)| present == vk::FALSE)
            .map(|(capability, _)| capability)
    }
}

/// The subgroup capabilities that a compute shader may not declare on this device.
pub fn lacking_subgroup_capabilities(
    properties: &vk::PhysicalDeviceVulkan11Properties,
) -> impl Iterator<Item = Capability> {
    use vk::SubgroupFeatureFlags as Flags;
    let operations = [
        (Capability::GroupNonUniform, Flags::BASIC),
        (Capability::GroupNonUniformVote, Flags::VOTE),
        (Capability::GroupNonUniformArithmetic, Flags::ARITHMETIC),
        (Capability::GroupNonUniformBallot, Flags::BALLOT),
        (Capability::GroupNonUniformShuffle, Flags::SHUFFLE),
        (
            Capability::GroupNonUniformShuffleRelative,
            Flags::SHUFFLE_RELATIVE,
        ),
        (Capability::GroupNonUniformClustered, Flags::CLUSTERED),
        (Capability::GroupNonUniformQuad, Flags::QUAD),
    ];
    // Vulkan gives them to compute shaders on any device that has a compute queue.
    let supported = properties.subgroup_supported_operations;
    operations
        .into_iter()
        .filter(move |&(_, flag)| !supported.contains(flag))
        .map(|(capability, _)| capability)
}
