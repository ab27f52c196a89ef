//! What Vulkan's error codes mean for a test.

use anyhow::anyhow;
use ash::vk;

use crate::device::{DeviceError, Fault};

pub fn is_out_of_memory(code: vk::Result) -> bool {
    code == vk::Result::ERROR_OUT_OF_HOST_MEMORY || code == vk::Result::ERROR_OUT_OF_DEVICE_MEMORY
}

/// A driver that fails at valid work has crashed. Any call may run out of memory, though, and that
/// is not its fault.
pub fn device_error(work: &str, code: vk::Result) -> DeviceError {
    if is_out_of_memory(code) {
        anyhow!("{work} failed with {code:?}; fewer --jobs take less memory").into()
    } else if code == vk::Result::ERROR_DEVICE_LOST {
        Fault::Crash("the device was lost".into()).into()
    } else {
        Fault::Crash(format!("{work} failed with {code:?}")).into()
    }
}
