//! A logical device with its queue.

use ash::vk;

use super::adapter::Adapter;
use super::features::Features;
use super::{Instance, failed_to};
use crate::GpuError;
use crate::plan::Limits;

/// Shared by everything made from the device, so that it is destroyed last.
pub struct Context {
    pub adapter: Adapter,
    pub limits: Limits,
    pub(super) device: ash::Device,
    pub(super) queue: vk::Queue,
    _instance: Instance,
}

impl Context {
    pub fn new(instance: Instance, adapter: Adapter) -> Result<Context, GpuError> {
        let mut features = Features::query(&instance, &adapter)?;
        let limits = adapter.limits(&instance, &features);
        let extensions: Vec<_> = features.extensions.iter().map(|name| name.as_ptr()).collect();
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(adapter.queue_family)
            .queue_priorities(&[1.0])];
        let mut chain = features.chain();
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut chain);
        // SAFETY: `info` borrows all that it points to, and asks only for what the device offers.
        let device = unsafe { instance.handle.create_device(adapter.handle, &info, None) }
            .map_err(failed_to("open the device"))?;
        // SAFETY: the device was made with this queue.
        let queue = unsafe { device.get_device_queue(adapter.queue_family, 0) };
        Ok(Context { adapter, limits, device, queue, _instance: instance })
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object of the device, and every running job, holds the context.
        unsafe { self.device.destroy_device(None) };
    }
}
