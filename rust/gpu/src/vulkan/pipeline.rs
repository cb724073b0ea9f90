//! Compiles an entry point for the device.

use std::sync::Arc;

use ash::vk;

use super::owned::Owned;
use super::{Context, failed_to};
use crate::GpuError;
use crate::plan::{Plan, Specialization};

pub struct Pipeline {
    pub compiled: Owned<vk::Pipeline>,
    pub layout: Owned<vk::PipelineLayout>,
}

impl Pipeline {
    pub fn new(
        context: &Arc<Context>,
        words: &[u32],
        plan: &Plan,
        set_layouts: &[vk::DescriptorSetLayout],
    ) -> Result<Pipeline, GpuError> {
        let layout = create_layout(context, set_layouts, plan.push_constants.len() as u32)?;
        let shader = create_shader(context, words)?;
        let (entries, data) = flatten(&plan.specialization);
        let specialization = vk::SpecializationInfo::default().map_entries(&entries).data(&data);
        let stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(shader.handle)
            .name(&plan.entry_point)
            .specialization_info(&specialization);
        let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout.handle);
        let cache = vk::PipelineCache::null();
        // SAFETY: the plan has matched the entry point with this layout and these constants.
        let compiled = unsafe { context.device.create_compute_pipelines(cache, &[info], None) }
            .and_then(|mut all| all.pop().ok_or((all, vk::Result::ERROR_UNKNOWN)))
            .map_err(|(_, result)| failed_to("compile the module")(result))?;
        Ok(Pipeline { compiled: Owned::new(context, compiled), layout })
    }
}

fn create_layout(
    context: &Arc<Context>,
    set_layouts: &[vk::DescriptorSetLayout],
    push_constant_bytes: u32,
) -> Result<Owned<vk::PipelineLayout>, GpuError> {
    let range = vk::PushConstantRange::default().stage_flags(vk::ShaderStageFlags::COMPUTE);
    let range = (push_constant_bytes > 0).then(|| range.size(push_constant_bytes));
    let info = vk::PipelineLayoutCreateInfo::default()
        .set_layouts(set_layouts)
        .push_constant_ranges(range.as_slice());
    // SAFETY: the plan has checked the sets and the push constants against the device's limits.
    let layout = unsafe { context.device.create_pipeline_layout(&info, None) };
    Ok(Owned::new(context, layout.map_err(failed_to("create a pipeline layout"))?))
}

fn create_shader(
    context: &Arc<Context>,
    words: &[u32],
) -> Result<Owned<vk::ShaderModule>, GpuError> {
    let info = vk::ShaderModuleCreateInfo::default().code(words);
    // SAFETY: the words are a whole module of a version that the device takes. That it is also
    // valid is the caller's promise.
    let shader = unsafe { context.device.create_shader_module(&info, None) };
    Ok(Owned::new(context, shader.map_err(failed_to("load the module"))?))
}

fn flatten(specialization: &Specialization) -> (Vec<vk::SpecializationMapEntry>, Vec<u8>) {
    let (mut entries, mut data) = (Vec::new(), Vec::new());
    for (&constant_id, bytes) in &specialization.entries {
        // Drivers may read a value in place, so each is aligned.
        data.resize(data.len().next_multiple_of(8), 0);
        let (offset, size) = (data.len() as u32, bytes.len());
        entries.push(vk::SpecializationMapEntry { constant_id, offset, size });
        data.extend_from_slice(bytes);
    }
    (entries, data)
}
