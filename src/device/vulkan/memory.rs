//! Buffers in memory that both the host and the device reach.
//!
//! A shader touches each value once, so a copy in a GPU's own memory would gain nothing.

use std::ffi::c_void;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ash::vk;

use super::handle::Handle;

/// The most that any device may ask of a descriptor's offset.
pub const ALIGNMENT: usize = 256;
const HOST_ALLOCATION: vk::ExternalMemoryHandleTypeFlags =
    vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;
const USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
    vk::BufferUsageFlags::STORAGE_BUFFER.as_raw() | vk::BufferUsageFlags::UNIFORM_BUFFER.as_raw(),
);

/// Whether a device with VK_EXT_external_memory_host can put buffers like ours in the host's memory.
pub fn imports_buffers(api: &ash::Instance, device: vk::PhysicalDevice) -> bool {
    let info = vk::PhysicalDeviceExternalBufferInfo::default()
        .usage(USAGE)
        .handle_type(HOST_ALLOCATION);
    let mut properties = vk::ExternalBufferProperties::default();
    // SAFETY: it only queries the device, and both structures outlive the call.
    unsafe { api.get_physical_device_external_buffer_properties(device, &info, &mut properties) };
    let features = properties
        .external_memory_properties
        .external_memory_features;
    features.contains(vk::ExternalMemoryFeatureFlags::IMPORTABLE)
        && !features.contains(vk::ExternalMemoryFeatureFlags::DEDICATED_ONLY)
}

/// Memory of the host that a device may be given to work in.
#[derive(Clone, Copy)]
pub struct Window {
    start: *mut u8,
    len: usize,
}

impl Window {
    /// # Safety
    /// The memory must outlive every device that is given it, and nothing else may touch it during a dispatch.
    pub unsafe fn new(memory: &mut [u8]) -> Self {
        Self {
            start: memory.as_mut_ptr(),
            len: memory.len(),
        }
    }

    pub fn is_aligned_to(self, alignment: usize) -> bool {
        (self.start.addr() | self.len).is_multiple_of(alignment)
    }
}

pub struct Buffer {
    device: Arc<Handle>,
    handle: vk::Buffer,
    memory: vk::DeviceMemory,
    host: Window,
}

impl Buffer {
    /// In new memory, which the host maps.
    pub fn new(device: &Arc<Handle>, len: usize) -> Result<Self> {
        let mut buffer = Self::unbound(device, len, vk::BufferCreateInfo::default())?;
        // SAFETY: the memory is of a type and size that the buffer asks for, and is bound and mapped once.
        unsafe {
            let needs = device.get_buffer_memory_requirements(buffer.handle);
            buffer.bind(
                needs.memory_type_bits,
                vk::MemoryAllocateInfo::default().allocation_size(needs.size),
            )?;
            buffer.host.start = device
                .map_memory(
                    buffer.memory,
                    0,
                    vk::WHOLE_SIZE,
                    vk::MemoryMapFlags::empty(),
                )?
                .cast();
        }
        Ok(buffer)
    }

    /// In the window's memory. VK_EXT_external_memory_host must be enabled, and the window aligned for it.
    pub fn over(device: &Arc<Handle>, window: Window) -> Result<Self> {
        let mut external =
            vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST_ALLOCATION);
        let mut buffer = Self::unbound(
            device,
            window.len,
            vk::BufferCreateInfo::default().push_next(&mut external),
        )?;
        let (pointer, mut takes) = (
            window.start.cast::<c_void>(),
            vk::MemoryHostPointerPropertiesEXT::default(),
        );
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(HOST_ALLOCATION)
            .host_pointer(pointer);
        let extension =
            ash::ext::external_memory_host::Device::new(&device.instance.handle, device);
        // SAFETY: the window outlives the device; its type and size are checked against what is asked for.
        unsafe {
            (extension.fp().get_memory_host_pointer_properties_ext)(
                device.handle(),
                HOST_ALLOCATION,
                pointer,
                &mut takes,
            )
            .result()?;
            let needs = device.get_buffer_memory_requirements(buffer.handle);
            ensure!(
                needs.size <= window.len as u64,
                "the buffer needs more memory than it holds"
            );
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(window.len as u64)
                .push_next(&mut import);
            buffer.bind(needs.memory_type_bits & takes.memory_type_bits, info)?;
        }
        buffer.host = window;
        Ok(buffer)
    }

    fn unbound(device: &Arc<Handle>, len: usize, info: vk::BufferCreateInfo) -> Result<Self> {
        // SAFETY: the create info and its chain outlive the call.
        let handle = unsafe { device.create_buffer(&info.size(len as u64).usage(USAGE), None)? };
        let host = Window {
            start: std::ptr::null_mut(),
            len,
        };
        Ok(Self {
            device: device.clone(),
            handle,
            memory: vk::DeviceMemory::null(),
            host,
        })
    }

    /// # Safety
    /// The buffer must be unbound, and `info` and each of the `types` must suit it.
    unsafe fn bind(&mut self, types: u32, info: vk::MemoryAllocateInfo) -> Result<()> {
        let with = |flags| {
            let mut offered = self
                .device
                .memory
                .memory_types_as_slice()
                .iter()
                .enumerate();
            offered.position(|(index, memory)| {
                types >> index & 1 == 1 && memory.property_flags.contains(flags)
            })
        };
        // The host reads every result, which is slow unless the memory is cached.
        let coherent =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        let index =
            with(coherent | vk::MemoryPropertyFlags::HOST_CACHED).or_else(|| with(coherent));
        let index = index.context("the device has no memory that the host can map")?;
        // SAFETY: as the caller promises.
        unsafe {
            self.memory = self
                .device
                .allocate_memory(&info.memory_type_index(index as u32), None)?;
            Ok(self
                .device
                .bind_buffer_memory(self.handle, self.memory, 0)?)
        }
    }

    pub fn len(&self) -> usize {
        self.host.len
    }

    pub fn range(&self, offset: usize, len: usize) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo::default()
            .buffer(self.handle)
            .offset(offset as u64)
            .range(len as u64)
    }

    /// The range that these bytes are, if they lie in the buffer where a descriptor can start.
    pub fn locate(&self, bytes: &[u8]) -> Option<vk::DescriptorBufferInfo> {
        let offset = bytes.as_ptr().addr().checked_sub(self.host.start.addr())?;
        (offset.is_multiple_of(ALIGNMENT) && offset + bytes.len() <= self.len())
            .then(|| self.range(offset, bytes.len()))
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the memory stays mapped while the buffer lives, and the device is idle between dispatches.
        unsafe { std::slice::from_raw_parts_mut(self.host.start, self.host.len) }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: no dispatch is running, and null handles are allowed.
        unsafe {
            self.device.destroy_buffer(self.handle, None);
            self.device.free_memory(self.memory, None);
        }
    }
}
