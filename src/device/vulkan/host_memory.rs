//! VK_EXT_external_memory_host, by which a device works in the host's own memory, so that nothing
//! is copied.

use ash::vk;

pub const HOST_ALLOCATION: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;

/// Of every buffer, whether its memory is imported or not.
pub fn buffer_usage() -> vk::BufferUsageFlags {
    vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::UNIFORM_BUFFER
}

/// The alignment of the memory that the device can import. `None` if it cannot put buffers like
/// ours there.
///
/// # Safety
/// The device must be the instance's, and have Vulkan 1.2 and the extension.
pub unsafe fn import_alignment(
    instance: &ash::Instance,
    device: vk::PhysicalDevice,
) -> Option<usize> {
    let info = vk::PhysicalDeviceExternalBufferInfo::default()
        .usage(buffer_usage())
        .handle_type(HOST_ALLOCATION);
    let mut buffers = vk::ExternalBufferProperties::default();
    let mut importing = vk::PhysicalDeviceExternalMemoryHostPropertiesEXT::default();
    let mut chain = vk::PhysicalDeviceProperties2::default().push_next(&mut importing);
    // SAFETY: as the caller promises, the device knows these structures. They outlive the calls.
    unsafe {
        instance.get_physical_device_external_buffer_properties(device, &info, &mut buffers);
        instance.get_physical_device_properties2(device, &mut chain);
    }
    let features = buffers.external_memory_properties.external_memory_features;
    let can_import = features.contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE)
        && !features.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY);
    can_import.then_some(importing.min_imported_host_pointer_alignment as usize)
}

/// Memory of the host that a device may be given to work in.
#[derive(Clone, Copy)]
pub struct HostMemory {
    start: *mut u8,
    len: usize,
}

impl HostMemory {
    /// # Safety
    /// The memory must outlive all that is given this value. A device writes to it behind the compiler's back, so no
    /// reference to it that was made before a dispatch may be used to reach it during or after that dispatch.
    pub unsafe fn new(memory: &mut [u8]) -> Self {
        Self {
            start: memory.as_mut_ptr(),
            len: memory.len(),
        }
    }

    pub fn start(self) -> *mut u8 {
        self.start
    }

    pub fn len(self) -> usize {
        self.len
    }

    pub fn is_aligned_to(self, alignment: usize) -> bool {
        self.start.addr().is_multiple_of(alignment) && self.len.is_multiple_of(alignment)
    }
}
