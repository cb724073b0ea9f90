//! Buffers in memory that the host can reach.

use std::sync::Arc;

use ash::vk;

use super::owned::Owned;
use super::{Context, failed_to};
use crate::GpuError;
use crate::plan::BufferKind;

pub struct DeviceBuffer {
    pub buffer: Owned<vk::Buffer>,
    pub kind: BufferKind,
    memory: Owned<vk::DeviceMemory>,
    length: usize,
}

impl DeviceBuffer {
    pub fn new(
        context: &Arc<Context>,
        kind: BufferKind,
        data: &[u8],
    ) -> Result<DeviceBuffer, GpuError> {
        let usage = match kind {
            BufferKind::Storage => vk::BufferUsageFlags::STORAGE_BUFFER,
            BufferKind::Uniform => vk::BufferUsageFlags::UNIFORM_BUFFER,
        };
        let info = vk::BufferCreateInfo::default().size(data.len() as u64).usage(usage);
        // SAFETY: the plan has refused empty and oversized buffers.
        let buffer = unsafe { context.device.create_buffer(&info, None) };
        let buffer = Owned::new(context, buffer.map_err(failed_to("create a buffer"))?);
        let memory = allocate(context, buffer.handle)?;
        // SAFETY: the memory was allocated to this buffer's requirements.
        unsafe { context.device.bind_buffer_memory(buffer.handle, memory.handle, 0) }
            .map_err(failed_to("bind a buffer's memory"))?;
        let created = DeviceBuffer { buffer, kind, memory, length: data.len() };
        created.with_contents(context, |contents| contents.copy_from_slice(data))?;
        Ok(created)
    }

    /// Maps the buffer for as long as `access` runs. No job may be running on it.
    pub fn with_contents<T>(
        &self,
        context: &Context,
        access: impl FnOnce(&mut [u8]) -> T,
    ) -> Result<T, GpuError> {
        let (device, memory) = (&context.device, self.memory.handle);
        // SAFETY: the memory is host-visible, coherent, idle and at least `length` bytes long, and
        // the slice is gone before it is unmapped.
        unsafe {
            let start = device
                .map_memory(memory, 0, vk::WHOLE_SIZE, vk::MemoryMapFlags::empty())
                .map_err(failed_to("map a buffer"))?;
            let result = access(std::slice::from_raw_parts_mut(start.cast(), self.length));
            device.unmap_memory(memory);
            Ok(result)
        }
    }
}

fn allocate(
    context: &Arc<Context>,
    buffer: vk::Buffer,
) -> Result<Owned<vk::DeviceMemory>, GpuError> {
    // SAFETY: the buffer belongs to this device.
    let requirements = unsafe { context.device.get_buffer_memory_requirements(buffer) };
    let Some(memory_type) = memory_type(context, requirements.memory_type_bits) else {
        return Err(GpuError::Failed("the device has no memory that the host can read".to_owned()));
    };
    let info = vk::MemoryAllocateInfo::default()
        .allocation_size(requirements.size)
        .memory_type_index(memory_type);
    // SAFETY: the size and the type are ones that the device reported.
    let memory = unsafe { context.device.allocate_memory(&info, None) };
    Ok(Owned::new(context, memory.map_err(failed_to("allocate a buffer's memory"))?))
}

/// Prefers cached memory, which the host reads back many times faster.
fn memory_type(context: &Context, allowed: u32) -> Option<u32> {
    use vk::MemoryPropertyFlags as Flags;
    let find = |wanted| {
        let mut types = (0..).zip(context.adapter.memory.memory_types_as_slice());
        types.find(|(index, found)| {
            allowed >> index & 1 != 0 && found.property_flags.contains(wanted)
        })
    };
    let required = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    find(required | Flags::HOST_CACHED).or_else(|| find(required)).map(|(index, _)| index)
}
