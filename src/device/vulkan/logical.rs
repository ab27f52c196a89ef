//! A logical device with its one queue, which threads may share.

use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ash::vk;

use super::error::is_out_of_memory;
use super::maintenance8::{self, Maintenance8Features};
use super::physical::Physical;

const RETRY_PERIOD: Duration = Duration::from_millis(10);

/// The features that change what a pipeline means or costs, and so are enabled only for those that
/// ask.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct OptionalFeatures {
    pub maintenance8: bool,
    pub robust_buffer_access: bool,
}

pub struct LogicalDevice {
    api: ash::Device,
    pub physical: Arc<Physical>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    queue: Mutex<vk::Queue>,
}

impl LogicalDevice {
    pub fn new(physical: Arc<Physical>, optional: OptionalFeatures) -> Result<Self> {
        let api = create_device(&physical, optional)?;
        // SAFETY: the device was made with one queue of this family.
        let queue = unsafe { api.get_device_queue(physical.queue_family, 0) };
        // SAFETY: the physical device is its instance's.
        let memory = unsafe {
            physical
                .instance
                .get_physical_device_memory_properties(physical.handle)
        };
        Ok(Self {
            api,
            physical,
            memory,
            queue: Mutex::new(queue),
        })
    }

    /// Runs the commands. Whatever it returns, the device is no longer using them, or anything that
    /// they name.
    ///
    /// # Safety
    /// The commands must be recorded and valid. They and the fence must be this device's, and not in use.
    pub unsafe fn run(
        &self,
        commands: vk::CommandBuffer,
        fence: vk::Fence,
    ) -> Result<(), vk::Result> {
        let buffers = [commands];
        let submission = vk::SubmitInfo::default().command_buffers(&buffers);
        // SAFETY: as the caller promises, and the lock keeps other threads off the queue. A
        // submission that fails has started nothing, or has lost the device.
        unsafe {
            self.reset_fences(&[fence])?;
            let queue = self
                .queue
                .lock()
                .expect("nothing panics while it holds the queue");
            self.queue_submit(*queue, &[submission], fence)?;
            drop(queue);
            self.wait(fence)
        }
    }

    /// Returns only once the work has ended or the device is lost, since only then may its
    /// resources be freed.
    ///
    /// # Safety
    /// The fence must be this device's.
    unsafe fn wait(&self, fence: vk::Fence) -> Result<(), vk::Result> {
        loop {
            // SAFETY: as the caller promises.
            match unsafe { self.wait_for_fences(&[fence], true, u64::MAX) } {
                ended @ (Ok(()) | Err(vk::Result::ERROR_DEVICE_LOST)) => return ended,
                Err(code) if is_out_of_memory(code) || code == vk::Result::TIMEOUT => {
                    std::thread::sleep(RETRY_PERIOD)
                }
                // Vulkan allows no other code for valid work, so there is no telling what the
                // driver still does.
                Err(_) => std::process::abort(),
            }
        }
    }
}

fn create_device(physical: &Physical, optional: OptionalFeatures) -> Result<ash::Device> {
    let mut features = physical.arithmetic;
    ensure!(
        features.maintenance8 || !optional.maintenance8,
        "{} lacks maintenance8",
        physical.name
    );
    // Vulkan requires this one of every device.
    let v10 = features
        .v10
        .robust_buffer_access(optional.robust_buffer_access);
    let mut controls2 =
        vk::PhysicalDeviceShaderFloatControls2FeaturesKHR::default().shader_float_controls2(true);
    let mut maintenance8 = Maintenance8Features::enabled();
    let queue = vk::DeviceQueueCreateInfo::default()
        .queue_family_index(physical.queue_family)
        .queue_priorities(&[1.0]);
    let mut info = vk::DeviceCreateInfo::default()
        .queue_create_infos(std::slice::from_ref(&queue))
        .enabled_features(&v10)
        .push_next(&mut features.v11)
        .push_next(&mut features.v12);
    let mut extensions = Vec::new();
    if features.float_controls2 {
        extensions.push(ash::khr::shader_float_controls2::NAME.as_ptr());
        info = info.push_next(&mut controls2);
    }
    if optional.maintenance8 {
        extensions.push(maintenance8::NAME.as_ptr());
        info = info.push_next(&mut maintenance8);
    }
    if physical.import_alignment.is_some() {
        extensions.push(ash::ext::external_memory_host::NAME.as_ptr());
    }
    let info = info.enabled_extension_names(&extensions);
    // SAFETY: the device has every feature and extension asked for, and the whole chain outlives
    // the call.
    let device = unsafe {
        physical
            .instance
            .create_device(physical.handle, &info, None)
    };
    device.with_context(|| format!("cannot open {}", physical.name))
}

impl Deref for LogicalDevice {
    type Target = ash::Device;

    fn deref(&self) -> &ash::Device {
        &self.api
    }
}

impl Drop for LogicalDevice {
    fn drop(&mut self) {
        // SAFETY: each object of the device belongs to a value that holds the device and destroys
        // it, so none is left.
        unsafe { self.api.destroy_device(None) };
    }
}
