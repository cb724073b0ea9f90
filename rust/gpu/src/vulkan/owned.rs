//! Ownership of the objects that a device makes.

use std::sync::Arc;

use ash::vk;

use super::Context;

/// The `ash::Device` method that destroys a kind of object.
type Destroy<T> = unsafe fn(&ash::Device, T, Option<&vk::AllocationCallbacks<'_>>);

pub trait Object: Copy {
    const DESTROY: Destroy<Self>;
}

macro_rules! objects {
    ($($object:ident => $destroy:ident,)*) => {
        $(impl Object for vk::$object {
            const DESTROY: Destroy<Self> = ash::Device::$destroy;
        })*
    };
}

objects! {
    Buffer => destroy_buffer,
    CommandPool => destroy_command_pool,
    DescriptorPool => destroy_descriptor_pool,
    DescriptorSetLayout => destroy_descriptor_set_layout,
    DeviceMemory => free_memory,
    Fence => destroy_fence,
    Pipeline => destroy_pipeline,
    PipelineLayout => destroy_pipeline_layout,
    ShaderModule => destroy_shader_module,
}

pub struct Owned<T: Object> {
    pub handle: T,
    context: Arc<Context>,
}

impl<T: Object> Owned<T> {
    /// Takes over an object that the context's device has just made.
    pub fn new(context: &Arc<Context>, handle: T) -> Owned<T> {
        Owned { handle, context: Arc::clone(context) }
    }
}

impl<T: Object> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and a running job never drops what it uses.
        unsafe { T::DESTROY(&self.context.device, self.handle, None) };
    }
}
