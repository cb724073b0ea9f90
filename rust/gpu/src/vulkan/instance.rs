//! Loads Vulkan and finds its devices.

use ash::vk;

use super::adapter::Adapter;
use super::failed_to;
use crate::GpuError;

const DRIVER_ADVICE: &str = "install your GPU's driver, or Mesa's lavapipe to run on the CPU \
    (mesa-vulkan-drivers with apt or dnf, vulkan-swrast with pacman, mesa-lavapipe with conda)";

pub struct Instance {
    pub(super) handle: ash::Instance,
    pub(super) version: u32,
    /// Keeps the library loaded.
    pub(super) entry: ash::Entry,
}

impl Instance {
    pub fn new() -> Result<Instance, GpuError> {
        // SAFETY: the loader's initializers ask nothing of us, and `Instance` keeps it loaded.
        let entry = unsafe { ash::Entry::load() }.map_err(|error| no_loader(&error.to_string()))?;
        // SAFETY: the query has no preconditions.
        let version = unsafe { entry.try_enumerate_instance_version() }
            .map_err(failed_to("report its version"))?
            .ok_or_else(|| no_loader("the one installed has only Vulkan 1.0"))?;
        let application =
            vk::ApplicationInfo::default().engine_name(c"spvkit").api_version(version);
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        let portability = [vk::KHR_PORTABILITY_ENUMERATION_NAME.as_ptr()];
        if hides_portable_drivers(&entry) {
            info = info
                .flags(vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR)
                .enabled_extension_names(&portability);
        }
        // SAFETY: `info` borrows all that it points to, and names only a listed extension.
        let handle = unsafe { entry.create_instance(&info, None) }.map_err(driver_error)?;
        Ok(Instance { handle, version, entry })
    }

    /// The devices that can compute, the best first. There is at least one.
    pub fn adapters(&self) -> Result<Vec<Adapter>, GpuError> {
        // SAFETY: the instance is alive.
        let devices = unsafe { self.handle.enumerate_physical_devices() }.map_err(driver_error)?;
        let mut adapters: Vec<_> =
            devices.into_iter().filter_map(|device| Adapter::new(self, device)).collect();
        if adapters.is_empty() {
            return Err(GpuError::Unavailable(format!(
                "no device has Vulkan 1.1 and a compute queue; {DRIVER_ADVICE}"
            )));
        }
        adapters.sort_by_key(|adapter| adapter.rank);
        Ok(adapters)
    }

    pub fn select(&self, selector: &str) -> Result<Adapter, GpuError> {
        let adapters = self.adapters()?;
        let names: Vec<_> = adapters.iter().map(|adapter| format!("'{}'", adapter.name)).collect();
        let wanted = selector.to_lowercase();
        let matches = |adapter: &Adapter| adapter.name.to_lowercase().contains(&wanted);
        adapters.into_iter().find(matches).ok_or_else(|| {
            GpuError::Unavailable(format!(
                "no Vulkan compute device has '{selector}' in its name; found {}",
                names.join(", ")
            ))
        })
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: a device owns its instance, so none is left.
        unsafe { self.handle.destroy_instance(None) };
    }
}

/// Whether drivers such as MoltenVK are listed only on request.
fn hides_portable_drivers(entry: &ash::Entry) -> bool {
    // SAFETY: the query has no preconditions.
    let extensions = unsafe { entry.enumerate_instance_extension_properties(None) };
    extensions.unwrap_or_default().iter().any(|extension| {
        extension.extension_name_as_c_str() == Ok(vk::KHR_PORTABILITY_ENUMERATION_NAME)
    })
}

fn no_loader(reason: &str) -> GpuError {
    GpuError::Unavailable(format!(
        "no usable Vulkan loader was found ({reason}); install libvulkan1 with apt, vulkan-loader \
         with dnf, vulkan-icd-loader with pacman or libvulkan-loader with conda"
    ))
}

fn driver_error(result: vk::Result) -> GpuError {
    match result {
        vk::Result::ERROR_INCOMPATIBLE_DRIVER | vk::Result::ERROR_INITIALIZATION_FAILED => {
            GpuError::Unavailable(format!(
                "the Vulkan loader found no working driver ({result:?}); {DRIVER_ADVICE}"
            ))
        }
        _ => failed_to("start")(result),
    }
}
