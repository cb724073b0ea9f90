//! One dispatch: its commands, and everything that they use.

use std::sync::Arc;
use std::time::Duration;

use ash::prelude::VkResult;
use ash::vk;

use super::descriptors::Descriptors;
use super::memory::DeviceBuffer;
use super::owned::Owned;
use super::pipeline::Pipeline;
use super::{Context, failed_to};
use crate::plan::{BufferKind, Plan};
use crate::{Buffer, Dispatch, GpuError};

/// Submitted work. Dropping it while the device still runs it leaks it, and the device with it:
/// Vulkan cannot cancel work, and waiting might never end.
pub struct Job {
    /// Taken only by `drop`.
    resources: Option<Resources>,
}

impl Job {
    /// No other thread may be using the context's queue.
    pub fn submit(
        context: &Arc<Context>,
        words: &[u32],
        plan: &Plan,
        call: &Dispatch,
    ) -> Result<Job, GpuError> {
        let resources = Resources::new(context, words, plan, call)?;
        let commands = resources.record(plan, call.groups).map_err(failed_to("record commands"))?;
        let submission = vk::SubmitInfo::default().command_buffers(&commands);
        // SAFETY: the caller holds the queue, and the job keeps the resources until they are idle.
        unsafe {
            context.device.queue_submit(context.queue, &[submission], resources.fence.handle)
        }
        .map_err(failed_to("submit the dispatch"))?;
        Ok(Job { resources: Some(resources) })
    }

    /// Whether the work finished in time.
    pub fn wait(&self, timeout: Duration) -> Result<bool, GpuError> {
        match self.resources.as_ref().map(|resources| resources.wait(timeout)) {
            None | Some(Ok(())) => Ok(true),
            Some(Err(vk::Result::TIMEOUT)) => Ok(false),
            Some(Err(result)) => Err(failed_to("run the dispatch")(result)),
        }
    }

    /// Copies the storage buffers of a finished job over those it was given.
    pub fn read_back(&self, supplied: &mut [Buffer]) -> Result<(), GpuError> {
        let Some(Resources { context, buffers, .. }) = &self.resources else { return Ok(()) };
        for (copy, buffer) in buffers.iter().zip(supplied) {
            if copy.kind == BufferKind::Storage {
                copy.with_contents(context, |contents| buffer.data.copy_from_slice(contents))?;
            }
        }
        Ok(())
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        let may_be_running = |resources: &mut Resources| {
            !matches!(resources.wait(Duration::ZERO), Ok(()) | Err(vk::Result::ERROR_DEVICE_LOST))
        };
        std::mem::forget(self.resources.take_if(may_be_running));
    }
}

/// The fields are dropped in order, so each comes before those that it refers to.
struct Resources {
    fence: Owned<vk::Fence>,
    pool: Owned<vk::CommandPool>,
    pipeline: Pipeline,
    descriptors: Descriptors,
    buffers: Vec<DeviceBuffer>,
    context: Arc<Context>,
}

impl Resources {
    fn new(
        context: &Arc<Context>,
        words: &[u32],
        plan: &Plan,
        call: &Dispatch,
    ) -> Result<Resources, GpuError> {
        let upload = |(buffer, &kind): (&Buffer, _)| DeviceBuffer::new(context, kind, &buffer.data);
        let buffers: Vec<_> =
            call.buffers.iter().zip(&plan.buffer_kinds).map(upload).collect::<Result<_, _>>()?;
        let descriptors = Descriptors::new(context, &call.buffers, &buffers)?;
        let pipeline = Pipeline::new(context, words, plan, &descriptors.layouts())?;
        let family = context.adapter.queue_family;
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        // SAFETY: the device was made with this queue family.
        let pool = unsafe { context.device.create_command_pool(&info, None) };
        let pool = Owned::new(context, pool.map_err(failed_to("create a command pool"))?);
        // SAFETY: the device is alive.
        let fence = unsafe { context.device.create_fence(&vk::FenceCreateInfo::default(), None) };
        let fence = Owned::new(context, fence.map_err(failed_to("create a fence"))?);
        Ok(Resources { fence, pool, pipeline, descriptors, buffers, context: Arc::clone(context) })
    }

    fn record(&self, plan: &Plan, groups: [u32; 3]) -> VkResult<Vec<vk::CommandBuffer>> {
        let device = &self.context.device;
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool.handle)
            .command_buffer_count(1);
        // SAFETY: no other thread has the pool, which frees the buffer when it is destroyed.
        let allocated = unsafe { device.allocate_command_buffers(&info) }?;
        for &commands in &allocated {
            // SAFETY: the buffer is new.
            unsafe { device.begin_command_buffer(commands, &Default::default()) }?;
            self.record_dispatch(commands, &plan.push_constants, groups);
            self.record_host_barrier(commands);
            // SAFETY: the buffer is recording.
            unsafe { device.end_command_buffer(commands) }?;
        }
        Ok(allocated)
    }

    fn record_dispatch(&self, commands: vk::CommandBuffer, constants: &[u8], [x, y, z]: [u32; 3]) {
        let (device, layout) = (&self.context.device, self.pipeline.layout.handle);
        let (point, stage) = (vk::PipelineBindPoint::COMPUTE, vk::ShaderStageFlags::COMPUTE);
        // SAFETY: the buffer is recording, the layout was made for these sets and constants, and
        // the plan has checked the group counts.
        unsafe {
            device.cmd_bind_pipeline(commands, point, self.pipeline.compiled.handle);
            device.cmd_bind_descriptor_sets(
                commands,
                point,
                layout,
                0,
                &self.descriptors.sets,
                &[],
            );
            if !constants.is_empty() {
                device.cmd_push_constants(commands, layout, stage, 0, constants);
            }
            device.cmd_dispatch(commands, x, y, z);
        }
    }

    /// A fence alone does not make a shader's writes visible to the host.
    fn record_host_barrier(&self, commands: vk::CommandBuffer) {
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::SHADER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ);
        let (from, to) = (vk::PipelineStageFlags::COMPUTE_SHADER, vk::PipelineStageFlags::HOST);
        let (device, flags) = (&self.context.device, vk::DependencyFlags::empty());
        // SAFETY: the buffer is recording, and each stage has its kind of access.
        unsafe { device.cmd_pipeline_barrier(commands, from, to, flags, &[barrier], &[], &[]) };
    }

    fn wait(&self, timeout: Duration) -> VkResult<()> {
        let nanoseconds = timeout.as_nanos().try_into().unwrap_or(u64::MAX);
        // SAFETY: the fence belongs to this device.
        unsafe { self.context.device.wait_for_fences(&[self.fence.handle], true, nanoseconds) }
    }
}
