//! VK_KHR_maintenance8, which is newer than ash. It defines the remainder of negative integers.

use std::ffi::{CStr, c_void};

use ash::vk;

pub const NAME: &CStr = c"VK_KHR_maintenance8";

/// `VkPhysicalDeviceMaintenance8FeaturesKHR`.
#[repr(C)]
pub struct Maintenance8Features {
    structure_type: vk::StructureType,
    next: *mut c_void,
    enabled: vk::Bool32,
}

impl Maintenance8Features {
    pub fn enabled() -> Self {
        Self {
            enabled: vk::TRUE,
            ..Self::default()
        }
    }

    pub fn is_enabled(&self) -> bool {
        self.enabled == vk::TRUE
    }
}

impl Default for Maintenance8Features {
    fn default() -> Self {
        Self {
            structure_type: vk::StructureType::from_raw(1_000_574_000),
            next: std::ptr::null_mut(),
            enabled: vk::FALSE,
        }
    }
}

// SAFETY: the layout is that of the C structure, which the spec lets extend both.
unsafe impl vk::ExtendsPhysicalDeviceFeatures2 for Maintenance8Features {}
// SAFETY: as above.
unsafe impl vk::ExtendsDeviceCreateInfo for Maintenance8Features {}
