//! One thread's use of a logical device: one dispatch at a time, with buffers and pipelines that
//! are reused.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Result, ensure};
use ash::vk;

use super::buffer::{ImportedBuffer, MappedBuffer};
use super::error::device_error;
use super::host_memory::HostMemory;
use super::logical::LogicalDevice;
use super::pipeline::BuiltPipeline;
use crate::device::{DeviceResult, Dispatch};
use crate::spirv::Pipeline;

const KEPT_PIPELINES: usize = 128;

type Ranges = Vec<vk::DescriptorBufferInfo>;

pub struct Dispatcher {
    device: Arc<LogicalDevice>,
    fence: vk::Fence,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    /// What lies in this one is used where it is.
    imported: Option<ImportedBuffer>,
    /// The rest is copied to these, and back.
    copies: Vec<MappedBuffer>,
    /// The most recently used first.
    pipelines: VecDeque<BuiltPipeline>,
}

impl Dispatcher {
    pub fn new(device: Arc<LogicalDevice>, host_memory: Option<HostMemory>) -> Result<Self> {
        // With null handles at first, so that a failure below still destroys what was made.
        let mut dispatcher = Self {
            device: device.clone(),
            fence: vk::Fence::null(),
            pool: vk::CommandPool::null(),
            commands: vk::CommandBuffer::null(),
            imported: host_memory.and_then(|memory| import(&device, memory)),
            copies: Vec::new(),
            pipelines: VecDeque::new(),
        };
        // SAFETY: the info outlives the call.
        dispatcher.fence = unsafe { device.create_fence(&vk::FenceCreateInfo::default(), None) }?;
        let info =
            vk::CommandPoolCreateInfo::default().queue_family_index(device.physical.queue_family);
        // SAFETY: the info outlives the call, and the family is that of the device's queue.
        dispatcher.pool = unsafe { device.create_command_pool(&info, None) }?;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(dispatcher.pool)
            .command_buffer_count(1);
        // SAFETY: the info outlives the call, and the pool is this value's alone.
        dispatcher.commands = unsafe { device.allocate_command_buffers(&info) }?[0];
        Ok(dispatcher)
    }

    /// # Safety
    /// The module must be valid for the device and stay within its buffers, or else the process be one that the driver
    /// may corrupt.
    pub unsafe fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        mut dispatch: Dispatch,
    ) -> DeviceResult<()> {
        check_fit(pipeline, &dispatch)?;
        // SAFETY: as the caller promises.
        unsafe { self.bring_to_front(pipeline) }?;
        dispatch.poison_outputs();
        let in_place = self.locate(&dispatch);
        let is_copied = in_place.is_none();
        let ranges = match in_place {
            Some(ranges) => ranges,
            None => self.copy_in(&dispatch)?,
        };
        // SAFETY: the dispatch fits the pipeline, and the ranges are those of its buffers.
        unsafe { self.submit(&ranges, &dispatch) }
            .map_err(|code| device_error("a dispatch", code))?;
        if is_copied {
            self.copy_out(dispatch);
        }
        Ok(())
    }

    /// `None` unless every buffer lies in the imported memory.
    fn locate(&self, dispatch: &Dispatch) -> Option<Ranges> {
        let imported = self.imported.as_ref()?;
        dispatch
            .buffers()
            .map(|bytes| imported.locate(bytes))
            .collect()
    }

    fn copy_in(&mut self, dispatch: &Dispatch) -> Result<Ranges> {
        let mut ranges = Vec::new();
        for (index, bytes) in dispatch.buffers().enumerate() {
            let has_room = self
                .copies
                .get(index)
                .is_some_and(|copy| copy.len() >= bytes.len());
            if !has_room {
                self.copies.truncate(index);
                let larger = MappedBuffer::new(&self.device, bytes.len().next_power_of_two())?;
                self.copies.push(larger);
            }
            let copy = &mut self.copies[index];
            copy.bytes()[..bytes.len()].copy_from_slice(bytes);
            ranges.push(copy.prefix(bytes.len()));
        }
        Ok(ranges)
    }

    fn copy_out(&mut self, dispatch: Dispatch) {
        let copies = &mut self.copies[dispatch.inputs.len()..];
        for (output, copy) in dispatch.outputs.into_iter().zip(copies) {
            output.copy_from_slice(&copy.bytes()[..output.len()]);
        }
    }

    /// # Safety
    /// As for [`BuiltPipeline::new`].
    unsafe fn bring_to_front(&mut self, pipeline: &Pipeline) -> DeviceResult<()> {
        let position = self
            .pipelines
            .iter()
            .position(|built| built.source == *pipeline);
        let built = match position.and_then(|index| self.pipelines.remove(index)) {
            Some(built) => built,
            // SAFETY: as the caller promises.
            None => unsafe { BuiltPipeline::new(&self.device, pipeline) }?,
        };
        self.pipelines.push_front(built);
        self.pipelines.truncate(KEPT_PIPELINES);
        Ok(())
    }

    /// Runs the pipeline at the front, and waits for it.
    ///
    /// # Safety
    /// The dispatch must pass [`check_fit`] for that pipeline, with one range of this value's buffers for each of its own.
    unsafe fn submit(&mut self, ranges: &Ranges, dispatch: &Dispatch) -> Result<(), vk::Result> {
        let device = &self.device;
        let commands = self.commands;
        let [x, y, z] = dispatch.groups;
        let begin = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // Submitting makes the host's writes visible to the device; the other way takes a barrier.
        let to_host = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let shader = vk::PipelineStageFlags::COMPUTE_SHADER;
        let host = vk::PipelineStageFlags::HOST;
        let flags = vk::DependencyFlags::empty();
        // SAFETY: as the caller promises. `LogicalDevice::run` left nothing pending, so the fence,
        // the command buffer and the descriptor set are free to change.
        unsafe {
            device.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())?;
            device.begin_command_buffer(commands, &begin)?;
            self.pipelines[0].bind(commands, ranges, dispatch.push);
            device.cmd_dispatch(commands, x, y, z);
            device.cmd_pipeline_barrier(commands, shader, host, flags, &[to_host], &[], &[]);
            device.end_command_buffer(commands)?;
            device.run(commands, self.fence)
        }
    }
}

/// A driver may refuse this kind of memory.
fn import(device: &Arc<LogicalDevice>, memory: HostMemory) -> Option<ImportedBuffer> {
    ImportedBuffer::new(device, memory)
        .inspect_err(|error| tracing::debug!("buffers are copied: {error:#}"))
        .ok()
}

fn check_fit(pipeline: &Pipeline, dispatch: &Dispatch) -> Result<()> {
    let has_its_buffers =
        dispatch.buffers().count() == pipeline.inputs.len() + pipeline.outputs.len();
    let push_fits = dispatch.push.len() <= pipeline.push_bytes as usize;
    ensure!(
        has_its_buffers && push_fits,
        "a dispatch does not fit its pipeline"
    );
    Ok(())
}

impl Drop for Dispatcher {
    fn drop(&mut self) {
        // SAFETY: `LogicalDevice::run` leaves no dispatch running, even when it fails. Null handles
        // may be destroyed.
        unsafe {
            self.device.destroy_fence(self.fence, None);
            self.device.destroy_command_pool(self.pool, None);
        }
    }
}
