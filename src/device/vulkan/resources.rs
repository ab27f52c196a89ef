//! Pipelines that destroy themselves. Each is used by one dispatch at a time, which is waited for.

use std::sync::Arc;

use anyhow::{Error, anyhow};
use ash::vk;

use super::handle::Handle;
use crate::device::{DeviceError, DeviceResult, Fault};
use crate::spirv::Pipeline;

/// What a failure of valid work means. Any call may run out of memory, and that is no fault of the driver's.
pub fn failure(work: &str, code: vk::Result) -> DeviceError {
    match code {
        vk::Result::ERROR_OUT_OF_HOST_MEMORY | vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => {
            anyhow!("{work} failed with {code:?}; fewer --jobs take less memory").into()
        }
        vk::Result::ERROR_DEVICE_LOST => Fault::Crash("the device was lost".into()).into(),
        _ => Fault::Crash(format!("{work} failed with {code:?}")).into(),
    }
}

pub fn descriptor_type(pipeline: &Pipeline, binding: u32) -> vk::DescriptorType {
    if pipeline.uniforms.contains(&binding) {
        vk::DescriptorType::UNIFORM_BUFFER
    } else {
        vk::DescriptorType::STORAGE_BUFFER
    }
}

/// A built pipeline with its one descriptor set.
pub struct Compiled {
    device: Arc<Handle>,
    pub handle: vk::Pipeline,
    pub layout: vk::PipelineLayout,
    pub set: vk::DescriptorSet,
    module: vk::ShaderModule,
    set_layout: vk::DescriptorSetLayout,
    pool: vk::DescriptorPool,
}

impl Compiled {
    pub fn new(device: &Arc<Handle>, pipeline: &Pipeline) -> DeviceResult<Self> {
        let (handle, layout, set, module, set_layout, pool) = Default::default();
        let mut built = Self {
            device: device.clone(),
            handle,
            layout,
            set,
            module,
            set_layout,
            pool,
        };
        let compute = vk::ShaderStageFlags::COMPUTE;
        let binding = |&number| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(number)
                .descriptor_type(descriptor_type(pipeline, number))
                .descriptor_count(1)
                .stage_flags(compute)
        };
        let bindings: Vec<_> = pipeline
            .inputs
            .iter()
            .chain(&pipeline.outputs)
            .map(binding)
            .collect();
        let push: Vec<_> = (pipeline.push_bytes > 0)
            .then(|| {
                vk::PushConstantRange::default()
                    .stage_flags(compute)
                    .size(pipeline.push_bytes)
            })
            .into_iter()
            .collect();
        let sizes = [
            vk::DescriptorType::STORAGE_BUFFER,
            vk::DescriptorType::UNIFORM_BUFFER,
        ]
        .map(|kind| {
            vk::DescriptorPoolSize::default()
                .ty(kind)
                .descriptor_count(bindings.len() as u32)
        });
        let (mut entries, mut data) = (Vec::new(), Vec::new());
        for (id, bytes) in &pipeline.specialization {
            entries.push(
                vk::SpecializationMapEntry::default()
                    .constant_id(*id)
                    .offset(data.len() as u32)
                    .size(bytes.len()),
            );
            data.extend(bytes);
            data.resize(data.len().next_multiple_of(8), 0);
        }
        let specialization = vk::SpecializationInfo::default()
            .map_entries(&entries)
            .data(&data);
        // SAFETY: every create info, and all that it points to, outlives its call; `built` destroys what was made.
        unsafe {
            built.module = device
                .create_shader_module(
                    &vk::ShaderModuleCreateInfo::default().code(&pipeline.words),
                    None,
                )
                .map_err(Error::from)?;
            built.set_layout = device
                .create_descriptor_set_layout(
                    &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                    None,
                )
                .map_err(Error::from)?;
            let set_layouts = [built.set_layout];
            built.layout = device
                .create_pipeline_layout(
                    &vk::PipelineLayoutCreateInfo::default()
                        .set_layouts(&set_layouts)
                        .push_constant_ranges(&push),
                    None,
                )
                .map_err(Error::from)?;
            built.pool = device
                .create_descriptor_pool(
                    &vk::DescriptorPoolCreateInfo::default()
                        .max_sets(1)
                        .pool_sizes(&sizes),
                    None,
                )
                .map_err(Error::from)?;
            built.set = device
                .allocate_descriptor_sets(
                    &vk::DescriptorSetAllocateInfo::default()
                        .descriptor_pool(built.pool)
                        .set_layouts(&set_layouts),
                )
                .map_err(Error::from)?[0];
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(compute)
                .module(built.module)
                .name(c"main")
                .specialization_info(&specialization);
            let info = vk::ComputePipelineCreateInfo::default()
                .stage(stage)
                .layout(built.layout);
            let pipelines =
                device.create_compute_pipelines(vk::PipelineCache::null(), &[info], None);
            built.handle =
                pipelines.map_err(|(_, code)| failure("vkCreateComputePipelines", code))?[0];
        }
        Ok(built)
    }
}

impl Drop for Compiled {
    fn drop(&mut self) {
        // SAFETY: no dispatch is running, and null handles are allowed.
        unsafe {
            self.device.destroy_pipeline(self.handle, None);
            self.device.destroy_descriptor_pool(self.pool, None);
            self.device.destroy_pipeline_layout(self.layout, None);
            self.device
                .destroy_descriptor_set_layout(self.set_layout, None);
            self.device.destroy_shader_module(self.module, None);
        }
    }
}
