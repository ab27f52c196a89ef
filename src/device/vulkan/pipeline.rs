//! A pipeline that a driver has built, with its one descriptor set.

use std::sync::Arc;

use anyhow::Result;
use ash::vk;

use super::error::device_error;
use super::logical::LogicalDevice;
use crate::device::DeviceResult;
use crate::spirv::Pipeline;

const COMPUTE: vk::ShaderStageFlags = vk::ShaderStageFlags::COMPUTE;

/// Each handle is null until it is made, so one that is half built is dropped like any other.
pub struct BuiltPipeline {
    device: Arc<LogicalDevice>,
    pub source: Pipeline,
    module: vk::ShaderModule,
    set_layout: vk::DescriptorSetLayout,
    layout: vk::PipelineLayout,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    handle: vk::Pipeline,
}

impl BuiltPipeline {
    /// # Safety
    /// The module must be valid for the device, or else the process be one that the driver may corrupt.
    pub unsafe fn new(device: &Arc<LogicalDevice>, source: &Pipeline) -> DeviceResult<Self> {
        let mut built = Self {
            device: device.clone(),
            source: source.clone(),
            module: vk::ShaderModule::null(),
            set_layout: vk::DescriptorSetLayout::null(),
            layout: vk::PipelineLayout::null(),
            pool: vk::DescriptorPool::null(),
            set: vk::DescriptorSet::null(),
            handle: vk::Pipeline::null(),
        };
        let info = vk::ShaderModuleCreateInfo::default().code(&source.words);
        // SAFETY: the caller answers for the module, and the words outlive the call.
        built.module =
            unsafe { device.create_shader_module(&info, None) }.map_err(anyhow::Error::from)?;
        built.create_layouts()?;
        built.allocate_set()?;
        built.compile()?;
        Ok(built)
    }

    /// The number and type of each binding: the inputs, and then the outputs.
    fn bindings(&self) -> impl Iterator<Item = (u32, vk::DescriptorType)> {
        let source = &self.source;
        source.inputs.iter().chain(&source.outputs).map(|number| {
            if source.uniforms.contains(number) {
                (*number, vk::DescriptorType::UNIFORM_BUFFER)
            } else {
                (*number, vk::DescriptorType::STORAGE_BUFFER)
            }
        })
    }

    fn create_layouts(&mut self) -> Result<()> {
        let mut bindings = Vec::new();
        for (number, descriptor_type) in self.bindings() {
            let binding = vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(descriptor_type)
                .descriptor_count(1)
                .stage_flags(COMPUTE);
            bindings.push(binding);
        }
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the info and all that it points to outlive the call.
        self.set_layout = unsafe { self.device.create_descriptor_set_layout(&info, None) }?;

        let set_layouts = [self.set_layout];
        let push_range = vk::PushConstantRange::default()
            .stage_flags(COMPUTE)
            .size(self.source.push_bytes);
        let mut info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
        if push_range.size > 0 {
            info = info.push_constant_ranges(std::slice::from_ref(&push_range));
        }
        // SAFETY: as above.
        self.layout = unsafe { self.device.create_pipeline_layout(&info, None) }?;
        Ok(())
    }

    fn allocate_set(&mut self) -> Result<()> {
        let size =
            vk::DescriptorPoolSize::default().descriptor_count(self.bindings().count() as u32);
        let sizes = [
            size.ty(vk::DescriptorType::STORAGE_BUFFER),
            size.ty(vk::DescriptorType::UNIFORM_BUFFER),
        ];
        let info = vk::DescriptorPoolCreateInfo::default()
            .max_sets(1)
            .pool_sizes(&sizes);
        // SAFETY: the info and all that it points to outlive the call.
        self.pool = unsafe { self.device.create_descriptor_pool(&info, None) }?;

        let set_layouts = [self.set_layout];
        let info = vk::DescriptorSetAllocateInfo::default()
            .descriptor_pool(self.pool)
            .set_layouts(&set_layouts);
        // SAFETY: as above, and the pool has room for this one set.
        self.set = unsafe { self.device.allocate_descriptor_sets(&info) }?[0];
        Ok(())
    }

    fn compile(&mut self) -> DeviceResult<()> {
        let mut entries = Vec::new();
        let mut data = Vec::new();
        for (id, bytes) in &self.source.specialization {
            let entry = vk::SpecializationMapEntry::default()
                .constant_id(*id)
                .offset(data.len() as u32)
                .size(bytes.len());
            entries.push(entry);
            data.extend(bytes);
            data.resize(data.len().next_multiple_of(8), 0);
        }
        let specialization = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&data);
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(COMPUTE)
            .module(self.module)
            .name(c"main")
            .specialization_info(&specialization);
        let info = vk::ComputePipelineCreateInfo::default()
            .stage(stage)
            .layout(self.layout);
        let no_cache = vk::PipelineCache::null();
        // SAFETY: the caller of `new` answers for the module. The info and all that it points to
        // outlive the call.
        let pipelines = unsafe {
            self.device
                .create_compute_pipelines(no_cache, &[info], None)
        };
        self.handle =
            pipelines.map_err(|(_, code)| device_error("vkCreateComputePipelines", code))?[0];
        Ok(())
    }

    /// Records the commands that bind the pipeline, its buffers and its push constants.
    ///
    /// # Safety
    /// The command buffer must be this device's and be recording, and no earlier one that uses the pipeline be pending.
    /// There must be one range for each binding, and `push` must fit the pipeline's push constants.
    pub unsafe fn bind(
        &self,
        commands: vk::CommandBuffer,
        ranges: &[vk::DescriptorBufferInfo],
        push: &[u8],
    ) {
        let mut writes = Vec::new();
        for ((number, descriptor_type), range) in self.bindings().zip(ranges) {
            let write = vk::WriteDescriptorSet::default()
                .dst_set(self.set)
                .dst_binding(number)
                .descriptor_type(descriptor_type)
                .buffer_info(std::slice::from_ref(range));
            writes.push(write);
        }
        let device = &self.device;
        let point = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: as the caller promises.
        unsafe {
            device.update_descriptor_sets(&writes, &[]);
            device.cmd_bind_pipeline(commands, point, self.handle);
            device.cmd_bind_descriptor_sets(commands, point, self.layout, 0, &[self.set], &[]);
            if !push.is_empty() {
                device.cmd_push_constants(commands, self.layout, COMPUTE, 0, push);
            }
        }
    }
}

impl Drop for BuiltPipeline {
    fn drop(&mut self) {
        let device = &self.device;
        // SAFETY: `LogicalDevice::run` leaves no dispatch running, and null handles may be
        // destroyed.
        unsafe {
            device.destroy_pipeline(self.handle, None);
            device.destroy_descriptor_pool(self.pool, None);
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
            device.destroy_shader_module(self.module, None);
        }
    }
}
