//! What a device is, and what it offers.

use std::ffi::CStr;
use std::sync::Arc;

use ash::vk;

use super::features::{ArithmeticFeatures, Extensions, lacking_subgroup_capabilities};
use super::float_controls::float_controls;
use super::instance::Instance;
use super::model_name::without_versions;
use super::{host_memory, maintenance8};
use crate::device::DeviceId;
use crate::spirv::{DeviceLimits, Features};

/// In order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    DiscreteGpu,
    OtherGpu,
    Lavapipe,
    OtherSoftware,
}

/// A device with Vulkan 1.2 and a compute queue.
pub struct Physical {
    pub device: DeviceId,
    pub features: Features,
    /// The driver's own name for it.
    pub name: String,
    pub(super) kind: DeviceKind,
    /// As 32 hex digits.
    pub(super) uuid: String,
    pub(super) instance: Arc<Instance>,
    pub(super) handle: vk::PhysicalDevice,
    pub(super) queue_family: u32,
    /// See [`host_memory::import_alignment`].
    pub(super) import_alignment: Option<usize>,
    pub(super) arithmetic: ArithmeticFeatures,
}

impl Physical {
    pub(super) fn all(instance: &Arc<Instance>) -> Vec<Self> {
        // SAFETY: the instance is alive.
        let handles = unsafe { instance.enumerate_physical_devices() }.unwrap_or_default();
        let mut devices = Vec::new();
        for handle in handles {
            // SAFETY: the instance has just listed it.
            devices.extend(unsafe { Self::inspect(instance, handle) });
        }
        devices
    }

    /// `None` if the device is of no use here.
    ///
    /// # Safety
    /// The device must be the instance's.
    unsafe fn inspect(instance: &Arc<Instance>, handle: vk::PhysicalDevice) -> Option<Self> {
        // SAFETY: as the caller promises.
        let properties = unsafe { Properties::query(instance, handle) }?;
        // SAFETY: it has Vulkan 1.2, or it would have no properties, and the extensions are those
        // that it listed.
        let arithmetic =
            unsafe { ArithmeticFeatures::query(instance, handle, &properties.extensions) };
        let import_alignment = if properties.extensions.external_memory_host {
            // SAFETY: as above.
            unsafe { host_memory::import_alignment(instance, handle) }
        } else {
            None
        };
        Some(Self {
            device: properties.id(),
            features: properties.features(&arithmetic),
            name: properties.name(),
            kind: properties.kind(),
            uuid: format!("{:032x}", u128::from_be_bytes(properties.v11.device_uuid)),
            instance: instance.clone(),
            handle,
            queue_family: properties.queue_family,
            import_alignment,
            arithmetic,
        })
    }
}

/// What a device says of itself.
struct Properties {
    v10: vk::PhysicalDeviceProperties,
    v11: vk::PhysicalDeviceVulkan11Properties<'static>,
    v12: vk::PhysicalDeviceVulkan12Properties<'static>,
    extensions: Extensions,
    /// The first with compute queues.
    queue_family: u32,
}

impl Properties {
    /// `None` if it lacks Vulkan 1.2 or a compute queue.
    ///
    /// # Safety
    /// The device must be the instance's.
    unsafe fn query(instance: &Instance, device: vk::PhysicalDevice) -> Option<Self> {
        // SAFETY: as the caller promises.
        let v10 = unsafe { instance.get_physical_device_properties(device) };
        if v10.api_version < vk::API_VERSION_1_2 {
            return None;
        }
        // SAFETY: as the caller promises.
        let extensions = unsafe { instance.enumerate_device_extension_properties(device) }.ok()?;
        // SAFETY: as the caller promises.
        let families = unsafe { instance.get_physical_device_queue_family_properties(device) };
        let queue_family = families
            .iter()
            .position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))?;
        let mut v11 = vk::PhysicalDeviceVulkan11Properties::default();
        let mut v12 = vk::PhysicalDeviceVulkan12Properties::default();
        let mut chain = vk::PhysicalDeviceProperties2::default()
            .push_next(&mut v11)
            .push_next(&mut v12);
        // SAFETY: Vulkan 1.2 knows both structures, which outlive the call.
        unsafe { instance.get_physical_device_properties2(device, &mut chain) };
        Some(Self {
            v10,
            v11,
            v12,
            extensions: Extensions {
                float_controls2: is_listed(&extensions, ash::khr::shader_float_controls2::NAME),
                maintenance8: is_listed(&extensions, maintenance8::NAME),
                external_memory_host: is_listed(&extensions, ash::ext::external_memory_host::NAME),
            },
            queue_family: queue_family as u32,
        })
    }

    fn name(&self) -> String {
        let name = self.v10.device_name_as_c_str().unwrap_or_default();
        name.to_string_lossy().into_owned()
    }

    fn kind(&self) -> DeviceKind {
        let is_lavapipe = self.v12.driver_id == vk::DriverId::MESA_LLVMPIPE;
        match self.v10.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => DeviceKind::DiscreteGpu,
            vk::PhysicalDeviceType::CPU if is_lavapipe => DeviceKind::Lavapipe,
            vk::PhysicalDeviceType::CPU => DeviceKind::OtherSoftware,
            _ => DeviceKind::OtherGpu,
        }
    }

    fn id(&self) -> DeviceId {
        let key = match self.v12.driver_id {
            vk::DriverId::MESA_LLVMPIPE => "lavapipe".into(),
            vk::DriverId::GOOGLE_SWIFTSHADER => "SwiftShader".into(),
            _ => {
                let driver = trimmed(self.v12.driver_name_as_c_str().unwrap_or_default());
                format!("{} on {driver}", without_versions(&self.name()))
            }
        };
        DeviceId {
            key,
            version: self.driver_version(),
        }
    }

    fn driver_version(&self) -> String {
        let info = trimmed(self.v12.driver_info_as_c_str().unwrap_or_default());
        if !info.is_empty() {
            return info;
        }
        let packed = self.v10.driver_version;
        let major = packed >> 22;
        let minor = (packed >> 12) & 0x3ff;
        let patch = packed & 0xfff;
        format!("{major}.{minor}.{patch}")
    }

    fn features(&self, arithmetic: &ArithmeticFeatures) -> Features {
        let limits = &self.v10.limits;
        Features {
            is_software: self.v10.device_type == vk::PhysicalDeviceType::CPU,
            limits: DeviceLimits {
                group_size: limits.max_compute_work_group_invocations,
                group_axes: limits.max_compute_work_group_size,
                groups: limits.max_compute_work_group_count,
                shared_bytes: limits.max_compute_shared_memory_size,
                storage_buffers: limits.max_per_stage_descriptor_storage_buffers,
                push_bytes: limits.max_push_constants_size,
                uniform_buffers: limits.max_per_stage_descriptor_uniform_buffers,
            },
            lacks: arithmetic
                .lacking()
                .chain(lacking_subgroup_capabilities(&self.v11))
                .map(|capability| capability as u32)
                .collect(),
            controls: float_controls(&self.v12),
            float_controls2: arithmetic.float_controls2,
            maintenance8: arithmetic.maintenance8,
            subgroup_size: self.v11.subgroup_size,
        }
    }
}

fn is_listed(extensions: &[vk::ExtensionProperties], name: &CStr) -> bool {
    extensions
        .iter()
        .any(|extension| extension.extension_name_as_c_str() == Ok(name))
}

fn trimmed(text: &CStr) -> String {
    text.to_string_lossy().trim().to_owned()
}
