//! The child's side of a device in a process of its own.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use memmap2::MmapMut;
use serde::Serialize;

use super::host_memory::HostMemory;
use super::in_process::{SharedDevice, Vulkan};
use super::protocol::{DeviceInfo, DispatchRequest, VulkanRequest};
use crate::device::worker::{Address, Reply, map};
use crate::device::{DeviceResult, Dispatch, ShaderDevice};
use crate::spirv::Pipeline;

/// The start of the shared memory, with room for any batch of a search. A GPU's driver pins all of
/// it.
const IMPORTED_BYTES: usize = 8 << 20;
/// A driver compiles on a connection's stack, so that is as large as a main thread's.
const STACK_BYTES: usize = 8 << 20;

/// Answers requests until the parent has gone.
pub fn serve(shared: &Path) -> Result<()> {
    let channel = io::stdin().as_fd().try_clone_to_owned()?;
    Server::new(shared)?.answer(channel.into())
}

/// Serves one connection.
struct Server {
    /// Before `memory`, so that it is dropped first.
    vulkan: Option<Vulkan>,
    /// The device behind `vulkan`, for further connections.
    device: Option<Arc<SharedDevice>>,
    memory: MmapMut,
    /// That of the last dispatch.
    pipeline: Pipeline,
}

impl Server {
    fn new(shared: &Path) -> Result<Self> {
        let file = File::options().read(true).write(true).open(shared)?;
        Ok(Self {
            vulkan: None,
            device: None,
            memory: map(&file)?,
            pipeline: Pipeline::default(),
        })
    }

    fn answer(&mut self, channel: UnixStream) -> Result<()> {
        for line in BufReader::new(&channel).lines() {
            match serde_json::from_str(&line?)? {
                VulkanRequest::Open(name) => send(&channel, self.open(name.as_deref()).into())?,
                VulkanRequest::Join(address) => send(&channel, self.join(address).into())?,
                VulkanRequest::Dispatch(request) => send(&channel, self.dispatch(request).into())?,
            }
        }
        Ok(())
    }

    fn open(&mut self, name: Option<&str>) -> Result<DeviceInfo> {
        let vulkan = self.attach(SharedDevice::open(name)?);
        Ok(DeviceInfo {
            id: vulkan.id().clone(),
            features: vulkan.features().clone(),
        })
    }

    fn attach(&mut self, device: Arc<SharedDevice>) -> &Vulkan {
        self.device = Some(device.clone());
        // SAFETY: the map is dropped after `vulkan`. Each dispatch borrows its buffers from the map
        // anew, and those that the device uses in place are not touched again.
        let memory = unsafe { HostMemory::new(&mut self.memory[..IMPORTED_BYTES]) };
        self.vulkan.insert(Vulkan::on(device, Some(memory)))
    }

    fn join(&self, address: Address) -> Result<()> {
        let device = self.device.clone().context("no device is open")?;
        let channel = UnixStream::connect(&address.socket)?;
        // However it ends, the parent sees the connection close.
        let serve = move || {
            let mut server = Server::new(&address.shared)?;
            server.attach(device);
            server.answer(channel)
        };
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(serve)?;
        Ok(())
    }

    fn dispatch(&mut self, request: DispatchRequest) -> DeviceResult<()> {
        let vulkan = self.vulkan.as_mut().context("no device is open")?;
        if let Some(pipeline) = request.pipeline {
            self.pipeline = pipeline.into_owned();
        }
        let buffers = request.sizes.split(&mut self.memory)?;
        let dispatch = Dispatch {
            groups: request.groups,
            keeps_outputs: request.keeps_outputs,
            push: &request.push,
            inputs: buffers.inputs.into_iter().map(|input| &*input).collect(),
            outputs: buffers.outputs,
        };
        vulkan.dispatch(&self.pipeline, dispatch)
    }
}

fn send<T: Serialize>(mut channel: &UnixStream, reply: Reply<T>) -> Result<()> {
    let line = serde_json::to_string(&reply)? + "\n";
    Ok(channel.write_all(line.as_bytes())?)
}
