//! A logical device, which threads may share.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use ash::vk;

use super::physical::{Instance, MAINTENANCE8, Maintenance8Features, Physical};

/// The features that change what a pipeline means or costs, and so are enabled only for those that ask.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Options {
    pub maintenance8: bool,
    pub robust: bool,
}

pub struct Handle {
    device: ash::Device,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub instance: Arc<Instance>,
    queue: Mutex<vk::Queue>,
}

impl Handle {
    pub fn new(physical: &Physical, options: Options) -> Result<Self> {
        let (v10, mut v11, mut v12) = physical.enabled;
        // Vulkan requires it of every device.
        let v10 = v10.robust_buffer_access(options.robust);
        let mut controls2 = vk::PhysicalDeviceShaderFloatControls2FeaturesKHR::default()
            .shader_float_controls2(true);
        let mut maintenance = Maintenance8Features::new(true);
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(physical.queue_family)
            .queue_priorities(&[1.0])];
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_features(&v10)
            .push_next(&mut v11)
            .push_next(&mut v12);
        let mut extensions = Vec::new();
        if physical.features.float_controls2 {
            extensions.push(ash::khr::shader_float_controls2::NAME.as_ptr());
            info = info.push_next(&mut controls2);
        }
        if options.maintenance8 {
            extensions.push(MAINTENANCE8.as_ptr());
            info = info.push_next(&mut maintenance);
        }
        extensions.extend(
            physical
                .import_alignment
                .map(|_| ash::ext::external_memory_host::NAME.as_ptr()),
        );
        let api = &physical.instance.handle;
        // SAFETY: the device has every feature and extension asked for, and each info outlives its call.
        unsafe {
            let device = api
                .create_device(
                    physical.handle,
                    &info.enabled_extension_names(&extensions),
                    None,
                )
                .with_context(|| format!("cannot open {}", physical.name))?;
            Ok(Self {
                queue: device.get_device_queue(physical.queue_family, 0).into(),
                memory: api.get_physical_device_memory_properties(physical.handle),
                instance: physical.instance.clone(),
                device,
            })
        }
    }

    /// Runs the commands, and waits for them alone.
    ///
    /// # Safety
    /// They must be recorded, and both handles be the caller's own and idle.
    pub unsafe fn run(
        &self,
        commands: vk::CommandBuffer,
        fence: vk::Fence,
    ) -> Result<(), vk::Result> {
        // SAFETY: as the caller promises; the lock keeps other threads off the queue.
        unsafe {
            self.reset_fences(&[fence])?;
            let queue = self
                .queue
                .lock()
                .expect("nothing panics while it holds the queue");
            self.queue_submit(
                *queue,
                &[vk::SubmitInfo::default().command_buffers(&[commands])],
                fence,
            )?;
            drop(queue);
            self.wait_for_fences(&[fence], true, u64::MAX)
        }
    }
}

impl Deref for Handle {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.device
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: every object of the device holds this handle, so none is left.
        unsafe { self.device.destroy_device(None) };
    }
}
