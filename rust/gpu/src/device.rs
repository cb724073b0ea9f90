//! An open device, which runs one dispatch at a time.

use std::sync::{Arc, Mutex, PoisonError};

use spvkit_core::binary::to_words;
use spvkit_core::grammar::Op;
use spvkit_core::ir::{HEADER_WORDS, Module};

use crate::plan::Plan;
use crate::vulkan::{Context, Instance, Job};
use crate::{Dispatch, GpuError};

/// The names of the devices that can run compute modules, the default first.
pub fn device_names() -> Result<Vec<String>, GpuError> {
    Ok(Instance::new()?.adapters()?.into_iter().map(|adapter| adapter.name).collect())
}

pub struct Device {
    context: Arc<Context>,
    /// The job that outlasted its timeout, if one did. The lock also guards the queue.
    overdue: Mutex<Option<Job>>,
}

// Callers share a device between threads, so losing that must not compile.
const _: fn(&Device) -> &(dyn Send + Sync) = |device| device;

impl Device {
    /// Opens the best device whose name contains `selector`, in any case. Discrete GPUs come
    /// first, then integrated ones, and the CPU last.
    pub fn open(selector: Option<&str>) -> Result<Device, GpuError> {
        let instance = Instance::new()?;
        let adapter = instance.select(selector.unwrap_or_default())?;
        let context = Arc::new(Context::new(instance, adapter)?);
        Ok(Device { context, overdue: Mutex::new(None) })
    }

    pub fn name(&self) -> &str {
        &self.context.adapter.name
    }

    /// The device's default number of invocations in a subgroup.
    pub fn subgroup_size(&self) -> u32 {
        self.context.adapter.subgroup_size
    }

    /// Runs an entry point and reads the storage buffers back.
    ///
    /// The call is checked, but the module is not validated: an invalid one can crash a driver.
    pub fn dispatch(&self, module: &Module, call: &mut Dispatch) -> Result<(), GpuError> {
        let plan = Plan::new(module, call, &self.context.limits)?;
        let mut overdue = self.overdue.lock().unwrap_or_else(PoisonError::into_inner);
        // Some drivers block in pipeline creation for as long as their queue is busy.
        if let Some(earlier) = overdue.as_ref()
            && !earlier.wait(call.timeout)?
        {
            let message = "the device is still running an earlier dispatch that timed out";
            return Err(GpuError::Failed(message.to_owned()));
        }
        *overdue = None;
        let job = Job::submit(&self.context, &words_for_driver(module), &plan, call)?;
        if job.wait(call.timeout)? {
            return job.read_back(&mut call.buffers);
        }
        *overdue = Some(job);
        Err(GpuError::Failed(format!("the dispatch timed out after {:?}", call.timeout)))
    }
}

/// Buffer addresses have two names in SPIR-V. The older one needs a Vulkan extension that cannot
/// be enabled beside its successor, so the driver is given the newer.
fn words_for_driver(module: &Module) -> Vec<u32> {
    let (mut words, mut start) = (to_words(module), HEADER_WORDS);
    for found in module.globals() {
        if found.op() == Op::Extension && found.string(1) == "SPV_EXT_physical_storage_buffer" {
            words[start + 2] = u32::from_le_bytes(*b"KHR_");
        }
        start += found.words().len();
    }
    words
}
