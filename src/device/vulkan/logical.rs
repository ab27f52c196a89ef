//! One thread's use of a logical device: one dispatch at a time, with buffers and pipelines that are reused.

use std::sync::Arc;

use anyhow::Result;
use ash::vk;

use super::handle::Handle;
use super::memory::{Buffer, Window};
use super::physical::Physical;
use super::resources::{Compiled, descriptor_type, failure};
use crate::device::{DeviceResult, Dispatch, POISON};
use crate::spirv::Pipeline;

const KEPT_PIPELINES: usize = 128;

pub struct Logical {
    device: Arc<Handle>,
    fence: vk::Fence,
    pool: vk::CommandPool,
    commands: vk::CommandBuffer,
    /// What lies in the window is used where it is.
    window: Option<Buffer>,
    /// The rest is copied to these, and back.
    copies: Vec<Buffer>,
    /// The most recently used last.
    pipelines: Vec<(Pipeline, Compiled)>,
}

impl Logical {
    pub fn new(physical: &Physical, device: Arc<Handle>, window: Option<Window>) -> Result<Self> {
        let window = window.filter(|window| {
            physical
                .import_alignment
                .is_some_and(|unit| window.is_aligned_to(unit))
        });
        // SAFETY: each info outlives its call, and the family is that of the device's queue.
        unsafe {
            let pool = device.create_command_pool(
                &vk::CommandPoolCreateInfo::default().queue_family_index(physical.queue_family),
                None,
            )?;
            let commands = device.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default()
                    .command_pool(pool)
                    .command_buffer_count(1),
            )?[0];
            Ok(Self {
                fence: device.create_fence(&vk::FenceCreateInfo::default(), None)?,
                // A driver may refuse this kind of memory.
                window: window.and_then(|window| {
                    Buffer::over(&device, window)
                        .inspect_err(|error| tracing::debug!("buffers are copied: {error:#}"))
                        .ok()
                }),
                device,
                pool,
                commands,
                copies: Vec::new(),
                pipelines: Vec::new(),
            })
        }
    }

    pub fn dispatch(&mut self, pipeline: &Pipeline, mut dispatch: Dispatch) -> DeviceResult<()> {
        self.bring_to_front(pipeline)?;
        dispatch
            .outputs
            .iter_mut()
            .for_each(|output| output.fill(POISON));
        let contents = || {
            dispatch
                .inputs
                .iter()
                .copied()
                .chain(dispatch.outputs.iter().map(|output| &**output))
        };
        let in_place: Option<Vec<_>> = self
            .window
            .as_ref()
            .and_then(|window| contents().map(|bytes| window.locate(bytes)).collect());
        let copied = in_place.is_none();
        let ranges = match in_place {
            Some(ranges) => ranges,
            None => contents()
                .enumerate()
                .map(|(index, bytes)| self.copy_in(index, bytes))
                .collect::<Result<_>>()?,
        };
        self.submit(&ranges, dispatch.groups, dispatch.push)
            .map_err(|code| failure("a dispatch", code))?;
        if copied {
            for (output, copy) in dispatch
                .outputs
                .into_iter()
                .zip(&mut self.copies[dispatch.inputs.len()..])
            {
                output.copy_from_slice(&copy.bytes()[..output.len()]);
            }
        }
        Ok(())
    }

    fn copy_in(&mut self, index: usize, bytes: &[u8]) -> Result<vk::DescriptorBufferInfo> {
        if self
            .copies
            .get(index)
            .is_none_or(|copy| copy.len() < bytes.len())
        {
            self.copies.truncate(index);
            self.copies
                .push(Buffer::new(&self.device, bytes.len().next_power_of_two())?);
        }
        self.copies[index].bytes()[..bytes.len()].copy_from_slice(bytes);
        Ok(self.copies[index].range(0, bytes.len()))
    }

    fn bring_to_front(&mut self, pipeline: &Pipeline) -> DeviceResult<()> {
        let entry = match self
            .pipelines
            .iter()
            .rposition(|(known, _)| known == pipeline)
        {
            Some(index) => self.pipelines.remove(index),
            None => (pipeline.clone(), Compiled::new(&self.device, pipeline)?),
        };
        self.pipelines.push(entry);
        self.pipelines
            .drain(..self.pipelines.len().saturating_sub(KEPT_PIPELINES));
        Ok(())
    }

    /// Runs the most recently used pipeline, and waits for it.
    fn submit(
        &self,
        ranges: &[vk::DescriptorBufferInfo],
        groups: u32,
        push: &[u8],
    ) -> Result<(), vk::Result> {
        let (device, commands, (pipeline, compiled)) = (
            &self.device,
            self.commands,
            &self.pipelines[self.pipelines.len() - 1],
        );

        let write = |(&binding, range)| {
            vk::WriteDescriptorSet::default()
                .dst_set(compiled.set)
                .dst_binding(binding)
                .descriptor_type(descriptor_type(pipeline, binding))
                .buffer_info(range)
        };
        let writes: Vec<_> = pipeline
            .inputs
            .iter()
            .chain(&pipeline.outputs)
            .zip(ranges.chunks(1))
            .map(write)
            .collect();
        // Submitting makes the host's writes visible to the device; the other way takes a barrier.
        let to_host = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ)];
        let (shader, host) = (
            vk::PipelineStageFlags::COMPUTE_SHADER,
            vk::PipelineStageFlags::HOST,
        );
        // SAFETY: the last dispatch was waited for, so the set and the command buffer are free to change; all handles are alive.
        unsafe {
            device.reset_command_pool(self.pool, vk::CommandPoolResetFlags::empty())?;
            device.update_descriptor_sets(&writes, &[]);
            device.begin_command_buffer(
                commands,
                &vk::CommandBufferBeginInfo::default()
                    .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT),
            )?;
            device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::COMPUTE, compiled.handle);
            device.cmd_bind_descriptor_sets(
                commands,
                vk::PipelineBindPoint::COMPUTE,
                compiled.layout,
                0,
                &[compiled.set],
                &[],
            );
            if !push.is_empty() {
                device.cmd_push_constants(
                    commands,
                    compiled.layout,
                    vk::ShaderStageFlags::COMPUTE,
                    0,
                    push,
                );
            }
            device.cmd_dispatch(commands, groups, 1, 1);
            device.cmd_pipeline_barrier(
                commands,
                shader,
                host,
                vk::DependencyFlags::empty(),
                &to_host,
                &[],
                &[],
            );
            device.end_command_buffer(commands)?;
            device.run(commands, self.fence)
        }
    }
}

impl Drop for Logical {
    fn drop(&mut self) {
        // SAFETY: every dispatch has been waited for.
        unsafe {
            self.device.destroy_fence(self.fence, None);
            self.device.destroy_command_pool(self.pool, None);
        }
    }
}
