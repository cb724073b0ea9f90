//! The descriptor sets that bind a call's buffers.

use std::sync::Arc;

use ash::vk;

use super::memory::DeviceBuffer;
use super::owned::Owned;
use super::{Context, failed_to};
use crate::plan::BufferKind;
use crate::{Buffer, GpuError};

/// One set for each number up to the highest supplied. Those in between are empty.
pub struct Descriptors {
    pub sets: Vec<vk::DescriptorSet>,
    _pool: Owned<vk::DescriptorPool>,
    layouts: Vec<Owned<vk::DescriptorSetLayout>>,
}

impl Descriptors {
    /// `uploaded` holds the device's copy of each of `supplied`, in order.
    pub fn new(
        context: &Arc<Context>,
        supplied: &[Buffer],
        uploaded: &[DeviceBuffer],
    ) -> Result<Descriptors, GpuError> {
        let highest_set = supplied.iter().map(|buffer| buffer.set).max().unwrap_or(0);
        let pool = create_pool(context, highest_set + 1, uploaded)?;
        let (mut sets, mut layouts) = (Vec::new(), Vec::new());
        for number in 0..=highest_set {
            let members = supplied.iter().zip(uploaded).filter(|(buffer, _)| buffer.set == number);
            let members: Vec<_> = members.map(|(buffer, copy)| (buffer.binding, copy)).collect();
            let layout = create_layout(context, &members)?;
            for set in allocate(context, pool.handle, layout.handle)? {
                members.iter().for_each(|&(binding, buffer)| write(context, set, binding, buffer));
                sets.push(set);
            }
            layouts.push(layout);
        }
        Ok(Descriptors { sets, _pool: pool, layouts })
    }

    pub fn layouts(&self) -> Vec<vk::DescriptorSetLayout> {
        self.layouts.iter().map(|layout| layout.handle).collect()
    }
}

fn descriptor_type(kind: BufferKind) -> vk::DescriptorType {
    match kind {
        BufferKind::Storage => vk::DescriptorType::STORAGE_BUFFER,
        BufferKind::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
    }
}

fn create_pool(
    context: &Arc<Context>,
    set_count: u32,
    buffers: &[DeviceBuffer],
) -> Result<Owned<vk::DescriptorPool>, GpuError> {
    let sizes = [BufferKind::Storage, BufferKind::Uniform].map(|kind| {
        let count = buffers.iter().filter(|buffer| buffer.kind == kind).count() as u32;
        vk::DescriptorPoolSize { ty: descriptor_type(kind), descriptor_count: count.max(1) }
    });
    let info = vk::DescriptorPoolCreateInfo::default().max_sets(set_count).pool_sizes(&sizes);
    // SAFETY: no count is zero.
    let pool = unsafe { context.device.create_descriptor_pool(&info, None) };
    Ok(Owned::new(context, pool.map_err(failed_to("create a descriptor pool"))?))
}

fn create_layout(
    context: &Arc<Context>,
    members: &[(u32, &DeviceBuffer)],
) -> Result<Owned<vk::DescriptorSetLayout>, GpuError> {
    let describe = |&(binding, buffer): &(u32, &DeviceBuffer)| {
        vk::DescriptorSetLayoutBinding::default()
            .binding(binding)
            .descriptor_type(descriptor_type(buffer.kind))
            .descriptor_count(1)
            .stage_flags(vk::ShaderStageFlags::COMPUTE)
    };
    let bindings: Vec<_> = members.iter().map(describe).collect();
    let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
    // SAFETY: the plan has refused repeated bindings.
    let layout = unsafe { context.device.create_descriptor_set_layout(&info, None) };
    Ok(Owned::new(context, layout.map_err(failed_to("create a descriptor set layout"))?))
}

fn allocate(
    context: &Context,
    pool: vk::DescriptorPool,
    layout: vk::DescriptorSetLayout,
) -> Result<Vec<vk::DescriptorSet>, GpuError> {
    let layouts = [layout];
    let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
    // SAFETY: the pool was sized for these sets, and no other thread has it.
    unsafe { context.device.allocate_descriptor_sets(&info) }
        .map_err(failed_to("allocate a descriptor set"))
}

fn write(context: &Context, set: vk::DescriptorSet, binding: u32, buffer: &DeviceBuffer) {
    let range =
        [vk::DescriptorBufferInfo::default().buffer(buffer.buffer.handle).range(vk::WHOLE_SIZE)];
    let update = vk::WriteDescriptorSet::default()
        .dst_set(set)
        .dst_binding(binding)
        .descriptor_type(descriptor_type(buffer.kind))
        .buffer_info(&range);
    // SAFETY: the set's layout has this binding with this type, and the set is not yet in use.
    unsafe { context.device.update_descriptor_sets(&[update], &[]) };
}
