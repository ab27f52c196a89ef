//! What the parent asks of a device's process.

use std::borrow::Cow;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::buffer::ALIGNMENT;
use crate::device::worker::Address;
use crate::device::{DeviceId, Dispatch};
use crate::spirv::{Features, Pipeline};

/// The subcommand under which the program must call [`serve`](super::serve).
pub const WORKER_COMMAND: &str = "vulkan-worker";

#[derive(Serialize, Deserialize)]
pub enum VulkanRequest<'a> {
    /// Open the device of this name, and answer with a [`DeviceInfo`].
    Open(Option<String>),
    /// Serve one more connection, on a thread of its own and with the same device.
    Join(Address),
    Dispatch(DispatchRequest<'a>),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct DeviceInfo {
    pub id: DeviceId,
    pub features: Features,
}

/// Its buffers lie in order in shared memory.
#[derive(Serialize, Deserialize)]
pub struct DispatchRequest<'a> {
    /// `None` if it is that of the last request.
    pub pipeline: Option<Cow<'a, Pipeline>>,
    pub groups: [u32; 3],
    pub keeps_outputs: bool,
    pub push: Cow<'a, [u8]>,
    pub sizes: BufferSizes,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct BufferSizes {
    inputs: Vec<usize>,
    outputs: Vec<usize>,
}

pub struct SharedBuffers<'a> {
    pub inputs: Vec<&'a mut [u8]>,
    pub outputs: Vec<&'a mut [u8]>,
}

impl BufferSizes {
    pub fn of(dispatch: &Dispatch) -> Self {
        Self {
            inputs: dispatch.inputs.iter().map(|input| input.len()).collect(),
            outputs: dispatch.outputs.iter().map(|output| output.len()).collect(),
        }
    }

    /// Where buffers of these sizes lie in the shared memory.
    pub fn split<'a>(&self, mut shared: &'a mut [u8]) -> Result<SharedBuffers<'a>> {
        let inputs = take_buffers(&mut shared, &self.inputs)?;
        let outputs = take_buffers(&mut shared, &self.outputs)?;
        Ok(SharedBuffers { inputs, outputs })
    }
}

fn take_buffers<'a>(rest: &mut &'a mut [u8], sizes: &[usize]) -> Result<Vec<&'a mut [u8]>> {
    let mut buffers = Vec::new();
    for &size in sizes {
        let padded = rest
            .split_off_mut(..size.next_multiple_of(ALIGNMENT))
            .context("a batch is too large")?;
        buffers.push(&mut padded[..size]);
    }
    Ok(buffers)
}
