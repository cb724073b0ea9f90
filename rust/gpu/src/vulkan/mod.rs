//! Every call into Vulkan. Each object has an owner that destroys it when dropped.

mod adapter;
mod context;
mod descriptors;
mod feature_table;
mod features;
mod instance;
mod job;
mod memory;
mod owned;
mod pipeline;

use ash::vk;

pub use context::Context;
pub use instance::Instance;
pub use job::Job;

use crate::GpuError;

/// For `map_err`: names the step that a driver's error came from.
fn failed_to(step: &'static str) -> impl Fn(vk::Result) -> GpuError {
    move |result| GpuError::Failed(format!("Vulkan failed to {step}: {result:?}"))
}
