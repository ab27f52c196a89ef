//! Finding devices, and asking each what it offers.

use std::ffi::{CStr, c_void};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ash::vk;
use rspirv::spirv::Capability;

use super::memory;
use super::model_name::without_versions;
use crate::device::DeviceId;
use crate::spirv::{DeviceLimits, Features, FloatControls};

const REMEDY: &str = "install a GPU's Vulkan driver, or lavapipe with `apt install libvulkan1 mesa-vulkan-drivers`; \
                      if VK_ICD_FILENAMES is set, it must name a driver's JSON manifest";

/// Hides every GPU but the one with this UUID, since Vulkan ignores `CUDA_VISIBLE_DEVICES`.
const GPU_VARIABLE: &str = "ULPFUZZ_GPU_UUID";

pub const MAINTENANCE8: &CStr = c"VK_KHR_maintenance8";

/// `VkPhysicalDeviceMaintenance8FeaturesKHR`, which is newer than ash.
#[repr(C)]
pub struct Maintenance8Features {
    structure_type: vk::StructureType,
    next: *mut c_void,
    enabled: vk::Bool32,
}

impl Maintenance8Features {
    pub fn new(enabled: bool) -> Self {
        Self {
            structure_type: vk::StructureType::from_raw(1_000_574_000),
            next: std::ptr::null_mut(),
            enabled: enabled.into(),
        }
    }
}

// SAFETY: the layout is that of the C structure, which the spec lets extend both.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Maintenance8Features {}
// SAFETY: as above.
unsafe impl vk::ExtendsDeviceCreateInfo for Maintenance8Features {}

pub struct Instance {
    pub handle: ash::Instance,
    /// Keeps the loader's library loaded.
    _entry: ash::Entry,
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every logical device holds the instance, so none is left.
        unsafe { self.handle.destroy_instance(None) };
    }
}

pub struct Physical {
    pub device: DeviceId,
    pub features: Features,
    /// The driver's own name for it.
    pub name: String,

    preference: u8,
    pub(super) instance: Arc<Instance>,
    pub(super) handle: vk::PhysicalDevice,
    pub(super) queue_family: u32,
    /// What VK_EXT_external_memory_host asks of the memory that it takes, if the device has that.
    pub(super) import_alignment: Option<usize>,
    /// The features to enable: those of the device that arithmetic and its buffers can need.
    pub(super) enabled: (
        vk::PhysicalDeviceFeatures,
        vk::PhysicalDeviceVulkan11Features<'static>,
        vk::PhysicalDeviceVulkan12Features<'static>,
    ),
}

impl Physical {
    /// As 32 hex digits.
    fn uuid(&self) -> String {
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
        // SAFETY: the instance is alive, and Vulkan 1.2 knows the structure, which outlives the call.
        unsafe {
            self.instance
                .handle
                .get_physical_device_properties2(self.handle, &mut properties)
        };
        format!("{:032x}", u128::from_be_bytes(ids.device_uuid))
    }
}

/// Every device with Vulkan 1.2 and a compute queue, the default first.
pub fn devices() -> Result<Vec<Physical>> {
    // SAFETY: loading runs the initialisers of the system's Vulkan loader, which is made for that.
    let entry =
        unsafe { ash::Entry::load() }.with_context(|| format!("no Vulkan loader; {REMEDY}"))?;
    let application = vk::ApplicationInfo::default()
        .application_name(c"ulpfuzz")
        .api_version(vk::API_VERSION_1_2);
    // SAFETY: the create info and all that it points to outlive the call.
    let handle = unsafe {
        entry.create_instance(
            &vk::InstanceCreateInfo::default().application_info(&application),
            None,
        )
    };
    let instance = Arc::new(Instance {
        handle: handle.with_context(|| format!("no Vulkan driver would load; {REMEDY}"))?,
        _entry: entry,
    });
    // SAFETY: the instance is alive.
    let handles = unsafe { instance.handle.enumerate_physical_devices() }.unwrap_or_default();
    let mut devices: Vec<_> = handles
        .into_iter()
        .filter_map(|handle| inspect(&instance, handle))
        .collect();
    ensure!(
        !devices.is_empty(),
        "no Vulkan 1.2 device was found; {REMEDY}"
    );
    devices.sort_by_key(|device| device.preference);
    if let Some(uuid) = std::env::var(GPU_VARIABLE)
        .ok()
        .filter(|uuid| !uuid.is_empty())
    {
        let wanted = uuid
            .to_lowercase()
            .trim_start_matches("gpu-")
            .replace('-', "");
        ensure!(
            devices.iter().any(|device| device.uuid() == wanted),
            "no Vulkan device has the UUID in {GPU_VARIABLE}, {uuid}; install that GPU's Vulkan driver"
        );
        devices.retain(|device| device.features.is_software || device.uuid() == wanted);
    }
    Ok(devices)
}

pub fn is_manifest(name: &str) -> bool {
    name.ends_with(".json")
}

/// The variables that a process needs before it opens the named device.
pub fn environment(name: Option<&str>) -> Result<Vec<(&'static str, &str)>> {
    let mut variables = Vec::new();
    if let Some(manifest) = name.filter(|name| is_manifest(name)) {
        ensure!(
            Path::new(manifest).is_file(),
            "the driver manifest {manifest} does not exist"
        );
        variables.extend([
            ("VK_ICD_FILENAMES", manifest),
            ("VK_DRIVER_FILES", manifest),
        ]);
    }
    // Each core has a process of its own, so lavapipe's threads would only take turns.
    variables.extend(
        std::env::var_os("LP_NUM_THREADS")
            .is_none()
            .then_some(("LP_NUM_THREADS", "0")),
    );
    Ok(variables)
}

/// By its number in [`devices`], or by part of its name or version. A named device that is absent is an error.
pub fn select(name: Option<&str>) -> Result<Physical> {
    let devices = devices()?;
    let present = devices
        .iter()
        .enumerate()
        .map(|(index, device)| format!("{index}: {}", device.device))
        .collect::<Vec<_>>()
        .join("; ");
    let wanted = name
        .filter(|name| !is_manifest(name))
        .unwrap_or("0")
        .trim()
        .to_lowercase();
    let matches = |index: usize, device: &Physical| match wanted.parse::<u8>() {
        Ok(number) => usize::from(number) == index,
        Err(_) => format!("{} {}", device.device, device.name)
            .to_lowercase()
            .contains(&wanted),
    };
    let found = devices
        .into_iter()
        .enumerate()
        .find(|(index, device)| matches(*index, device));
    found
        .map(|(_, device)| device)
        .with_context(|| format!("no device matches `{wanted}`; choose from {present}"))
}

fn inspect(instance: &Arc<Instance>, handle: vk::PhysicalDevice) -> Option<Physical> {
    let api = &instance.handle;
    // SAFETY: these only query a device that the instance has just listed.
    let (basics, queues, extensions) = unsafe {
        let extensions = api.enumerate_device_extension_properties(handle).ok()?;
        (
            api.get_physical_device_properties(handle),
            api.get_physical_device_queue_family_properties(handle),
            extensions,
        )
    };
    let queue_family = queues
        .iter()
        .position(|queue| queue.queue_flags.contains(vk::QueueFlags::COMPUTE));
    let queue_family = queue_family.filter(|_| basics.api_version >= vk::API_VERSION_1_2)? as u32;
    let has = |name: &CStr| {
        extensions
            .iter()
            .any(|extension| extension.extension_name_as_c_str() == Ok(name))
    };

    let (mut v11, mut v12) = (
        vk::PhysicalDeviceVulkan11Features::default(),
        vk::PhysicalDeviceVulkan12Features::default(),
    );
    let (mut controls2, mut maintenance8) = (
        vk::PhysicalDeviceShaderFloatControls2FeaturesKHR::default(),
        Maintenance8Features::new(false),
    );
    let mut features = vk::PhysicalDeviceFeatures2::default()
        .push_next(&mut v11)
        .push_next(&mut v12);
    if has(ash::khr::shader_float_controls2::NAME) {
        features = features.push_next(&mut controls2);
    }
    if has(MAINTENANCE8) {
        features = features.push_next(&mut maintenance8);
    }
    let mut properties = vk::PhysicalDeviceVulkan12Properties::default();
    let mut importing = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
    let mut all_properties = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
    let imports = has(ash::ext::external_memory_host::NAME) && memory::imports_buffers(api, handle);
    if imports {
        all_properties = all_properties.push_next(&mut importing);
    }
    // SAFETY: each chain holds only structures that the device knows, and they outlive the calls.
    unsafe {
        api.get_physical_device_features2(handle, &mut features);
        api.get_physical_device_properties2(handle, &mut all_properties);
    }
    let (v10, limits) = (features.features, &basics.limits);
    let capabilities = [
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
    ];
    let enabled = (
        vk::PhysicalDeviceFeatures {
            shader_float64: v10.shader_float64,
            shader_int16: v10.shader_int16,
            shader_int64: v10.shader_int64,
            ..Default::default()
        },
        vk::PhysicalDeviceVulkan11Features {
            storage_buffer16_bit_access: v11.storage_buffer16_bit_access,
            uniform_and_storage_buffer16_bit_access: v11.uniform_and_storage_buffer16_bit_access,
            ..Default::default()
        },
        vk::PhysicalDeviceVulkan12Features {
            shader_float16: v12.shader_float16,
            shader_int8: v12.shader_int8,
            storage_buffer8_bit_access: v12.storage_buffer8_bit_access,
            uniform_and_storage_buffer8_bit_access: v12.uniform_and_storage_buffer8_bit_access,
            ..Default::default()
        },
    );
    let name = basics
        .device_name_as_c_str()
        .ok()?
        .to_string_lossy()
        .into_owned();
    let lavapipe = properties.driver_id == vk::DriverId::MESA_LLVMPIPE;
    Some(Physical {
        device: identify(&name, &basics, &properties),
        features: Features {
            is_software: basics.device_type == vk::PhysicalDeviceType::CPU,
            limits: DeviceLimits {
                group_size: limits
                    .max_compute_work_group_invocations
                    .min(limits.max_compute_work_group_size[0]),
                push_bytes: limits.max_push_constants_size,
                uniform_buffers: limits.max_per_stage_descriptor_uniform_buffers,
            },
            lacks: capabilities
                .iter()
                .filter(|(_, present)| *present == vk::FALSE)
                .map(|&(capability, _)| capability as u32)
                .collect(),
            controls: float_controls(&properties),
            float_controls2: controls2.shader_float_controls2 == vk::TRUE,
            maintenance8: maintenance8.enabled == vk::TRUE,
        },
        name,

        preference: match basics.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => 0,
            vk::PhysicalDeviceType::CPU => 3 - u8::from(lavapipe),
            _ => 1,
        },
        instance: instance.clone(),
        handle,
        queue_family,
        import_alignment: imports.then_some(importing.min_imported_host_pointer_alignment as usize),
        enabled,
    })
}

fn identify(
    name: &str,
    basics: &vk::PhysicalDeviceProperties,
    properties: &vk::PhysicalDeviceVulkan12Properties,
) -> DeviceId {
    let text = |text: Result<&CStr, _>| {
        text.map(CStr::to_string_lossy)
            .unwrap_or_default()
            .trim()
            .to_owned()
    };
    let key = match properties.driver_id {
        vk::DriverId::MESA_LLVMPIPE => "lavapipe".into(),
        vk::DriverId::GOOGLE_SWIFTSHADER => "SwiftShader".into(),
        _ => format!(
            "{} on {}",
            without_versions(name),
            text(properties.driver_name_as_c_str())
        ),
    };
    let number = basics.driver_version;
    let version = Some(text(properties.driver_info_as_c_str())).filter(|info| !info.is_empty());
    DeviceId {
        key,
        version: version.unwrap_or_else(|| {
            format!(
                "{}.{}.{}",
                number >> 22,
                number >> 12 & 0x3ff,
                number & 0xfff
            )
        }),
    }
}

/// Widths whose modes the device cannot set apart get one only if they all have it.
fn float_controls(
    device: &vk::PhysicalDeviceVulkan12Properties,
) -> std::collections::BTreeMap<u32, FloatControls> {
    let usable = |independence: vk::ShaderFloatControlsIndependence, offered: [vk::Bool32; 3]| {
        let [half, single, double] = offered.map(|one| one == vk::TRUE);
        match independence {
            vk::ShaderFloatControlsIndependence::ALL => [half, single, double],
            vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => {
                [half && double, single, half && double]
            }
            _ => [half && single && double; 3],
        }
    };
    let specials = [
        device.shader_signed_zero_inf_nan_preserve_float16,
        device.shader_signed_zero_inf_nan_preserve_float32,
        device.shader_signed_zero_inf_nan_preserve_float64,
    ];
    let subnormals = [
        device.shader_denorm_preserve_float16,
        device.shader_denorm_preserve_float32,
        device.shader_denorm_preserve_float64,
    ];
    let ties = [
        device.shader_rounding_mode_rte_float16,
        device.shader_rounding_mode_rte_float32,
        device.shader_rounding_mode_rte_float64,
    ];
    let (subnormals, ties) = (
        usable(device.denorm_behavior_independence, subnormals),
        usable(device.rounding_mode_independence, ties),
    );
    let is_tied = |independence: vk::ShaderFloatControlsIndependence, width: u32| match independence
    {
        vk::ShaderFloatControlsIndependence::ALL => false,
        vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => width != 32,
        _ => true,
    };
    let controls = |index: usize| FloatControls {
        shares_denorm_mode: is_tied(device.denorm_behavior_independence, 16 << index),
        shares_rounding_mode: is_tied(device.rounding_mode_independence, 16 << index),
        keeps_specials: specials[index] == vk::TRUE,
        keeps_subnormals: subnormals[index],
        rounds_to_even: ties[index],
    };
    (0..3).map(|index| (16 << index, controls(index))).collect()
}
