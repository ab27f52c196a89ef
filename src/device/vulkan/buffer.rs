//! Buffers in memory that both the host and the device reach.
//!
//! A shader touches each value once, so a copy in a GPU's own memory would gain nothing.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use ash::vk;

use super::host_memory::{HOST_ALLOCATION, HostMemory, buffer_usage};
use super::logical::LogicalDevice;

/// The most that any device may ask of a descriptor's offset.
pub const ALIGNMENT: usize = 256;

/// In new memory, which the host maps.
pub struct MappedBuffer {
    buffer: Buffer,
    start: *mut u8,
    len: usize,
}

impl MappedBuffer {
    pub fn new(device: &Arc<LogicalDevice>, len: usize) -> Result<Self> {
        let mut buffer = Buffer::new(device, len, vk::BufferCreateInfo::default())?;
        let needs = buffer.requirements();
        let allocation = vk::MemoryAllocateInfo::default().allocation_size(needs.size);
        // SAFETY: the buffer is new, and the size and types are those that it asks for.
        unsafe { buffer.bind(needs.memory_type_bits, allocation) }?;
        let flags = vk::MemoryMapFlags::empty();
        // SAFETY: the memory is visible to the host, and not mapped yet.
        let start =
            unsafe { device.map_memory(buffer.memory, 0, vk::WHOLE_SIZE, flags) }?.cast::<u8>();
        // SAFETY: the mapping is at least as long as the buffer.
        unsafe { start.write_bytes(0, len) };
        Ok(Self { buffer, start, len })
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the memory is initialised, and stays mapped while the buffer lives. A device uses
        // it only during a dispatch, which borrows the buffer's owner.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }

    /// The range of its first bytes.
    pub fn prefix(&self, len: usize) -> vk::DescriptorBufferInfo {
        self.buffer.range(0, len)
    }
}

/// In memory that the host has already.
pub struct ImportedBuffer {
    buffer: Buffer,
    memory: HostMemory,
}

impl ImportedBuffer {
    pub fn new(device: &Arc<LogicalDevice>, memory: HostMemory) -> Result<Self> {
        let alignment = device
            .physical
            .import_alignment
            .context("the device imports no memory")?;
        ensure!(
            memory.is_aligned_to(alignment),
            "the memory is not aligned for the device"
        );
        let mut external =
            vk::ExternalMemoryBufferCreateInfo::default().handle_types(HOST_ALLOCATION);
        let info = vk::BufferCreateInfo::default().push_next(&mut external);
        let mut buffer = Buffer::new(device, memory.len(), info)?;
        let needs = buffer.requirements();
        ensure!(
            needs.size <= memory.len() as u64,
            "the buffer needs more memory than it holds"
        );

        let pointer = memory.start().cast();
        let extension =
            ash::ext::external_memory_host::Device::new(&device.physical.instance, device);
        let query = extension.fp().get_memory_host_pointer_properties_ext;
        let mut offered = vk::MemoryHostPointerPropertiesEXT::default();
        // SAFETY: a device that imports has the extension enabled, and the pointer is aligned for
        // it.
        unsafe { query(device.handle(), HOST_ALLOCATION, pointer, &mut offered) }.result()?;

        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(HOST_ALLOCATION)
            .host_pointer(pointer);
        let allocation = vk::MemoryAllocateInfo::default()
            .allocation_size(memory.len() as u64)
            .push_next(&mut import);
        // SAFETY: the buffer is new, the size was checked, and the types suit both it and the
        // pointer. The memory outlives the buffer, as `HostMemory::new` requires.
        unsafe {
            buffer.bind(
                needs.memory_type_bits & offered.memory_type_bits,
                allocation,
            )
        }?;
        Ok(Self { buffer, memory })
    }

    /// The range that these bytes are, if they lie in the buffer where a descriptor can start.
    pub fn locate(&self, bytes: &[u8]) -> Option<vk::DescriptorBufferInfo> {
        let offset = bytes
            .as_ptr()
            .addr()
            .checked_sub(self.memory.start().addr())?;
        let fits = offset.is_multiple_of(ALIGNMENT) && offset + bytes.len() <= self.memory.len();
        fits.then(|| self.buffer.range(offset, bytes.len()))
    }
}

struct Buffer {
    device: Arc<LogicalDevice>,
    handle: vk::Buffer,
    /// Null until it is bound.
    memory: vk::DeviceMemory,
}

impl Buffer {
    fn new(device: &Arc<LogicalDevice>, len: usize, info: vk::BufferCreateInfo) -> Result<Self> {
        let info = info.size(len as u64).usage(buffer_usage());
        // SAFETY: the info and its chain outlive the call.
        let handle = unsafe { device.create_buffer(&info, None) }?;
        Ok(Self {
            device: device.clone(),
            handle,
            memory: vk::DeviceMemory::null(),
        })
    }

    fn requirements(&self) -> vk::MemoryRequirements {
        // SAFETY: the buffer is the device's.
        unsafe { self.device.get_buffer_memory_requirements(self.handle) }
    }

    /// # Safety
    /// The buffer must be unbound, and the allocation and each of the types must suit it.
    unsafe fn bind(&mut self, type_bits: u32, allocation: vk::MemoryAllocateInfo) -> Result<()> {
        let coherent =
            vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // The host reads every result, which is slow unless the memory is cached.
        let cached = coherent | vk::MemoryPropertyFlags::HOST_CACHED;
        let index = self
            .memory_type(type_bits, cached)
            .or_else(|| self.memory_type(type_bits, coherent))
            .context("the device has no memory that the host can map")?;
        let allocation = allocation.memory_type_index(index);
        // SAFETY: as the caller promises.
        unsafe {
            self.memory = self.device.allocate_memory(&allocation, None)?;
            self.device
                .bind_buffer_memory(self.handle, self.memory, 0)?;
        }
        Ok(())
    }

    /// The first of the allowed types that has these properties.
    fn memory_type(&self, type_bits: u32, properties: vk::MemoryPropertyFlags) -> Option<u32> {
        let types = self.device.memory.memory_types_as_slice();
        (0..types.len() as u32)
            .filter(|index| type_bits & (1 << index) != 0)
            .find(|&index| types[index as usize].property_flags.contains(properties))
    }

    fn range(&self, offset: usize, len: usize) -> vk::DescriptorBufferInfo {
        vk::DescriptorBufferInfo::default()
            .buffer(self.handle)
            .offset(offset as u64)
            .range(len as u64)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: `LogicalDevice::run` leaves no dispatch running, and null memory may be freed.
        unsafe {
            self.device.destroy_buffer(self.handle, None);
            self.device.free_memory(self.memory, None);
        }
    }
}
