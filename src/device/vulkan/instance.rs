//! A Vulkan instance: of the system's loader, or of one driver that a manifest names.

use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ash::vk;
use libloading::Library;
use serde::Deserialize;

pub const REMEDY: &str = "install a GPU's Vulkan driver, or lavapipe with `apt install libvulkan1 mesa-vulkan-drivers`; \
                          if VK_ICD_FILENAMES is set, it must name a driver's JSON manifest";

/// Of the interface between loaders and drivers. Below 5, a driver may refuse an instance for
/// Vulkan 1.1 or later.
const DRIVER_INTERFACE_VERSION: u32 = 5;

type NegotiateVersion = unsafe extern "system" fn(*mut u32) -> vk::Result;

pub struct Instance {
    api: ash::Instance,
    /// Keeps the loader's library loaded.
    _entry: ash::Entry,
}

impl Instance {
    /// With the drivers that the system's loader finds.
    pub fn of_loader() -> Result<Self> {
        // SAFETY: this runs the initialisers of the system's Vulkan loader, which is trusted like
        // any system library.
        let entry = unsafe { ash::Entry::load() };
        Self::create(entry.with_context(|| format!("no Vulkan loader; {REMEDY}"))?)
    }

    /// With one driver alone, and no loader or layers. Unlike `VK_ICD_FILENAMES`, this needs no
    /// change to the environment, which is unsafe in a process with threads.
    pub fn of_driver(manifest: &Path) -> Result<Self> {
        let context = || format!("cannot load the driver in {}", manifest.display());
        let library = driver_library(manifest).with_context(context)?;
        Self::create(load_driver(&library).with_context(context)?)
    }

    fn create(entry: ash::Entry) -> Result<Self> {
        let application = vk::ApplicationInfo::default()
            .application_name(c"ulpfuzz")
            .api_version(vk::API_VERSION_1_2);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: the info and all that it points to outlive the call, and the instance is
        // destroyed before `entry`.
        let api = unsafe { entry.create_instance(&info, None) };
        Ok(Self {
            api: api.with_context(|| format!("no Vulkan driver would load; {REMEDY}"))?,
            _entry: entry,
        })
    }
}

impl Deref for Instance {
    type Target = ash::Instance;

    fn deref(&self) -> &ash::Instance {
        &self.api
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: every physical and logical device holds the instance, so none is left.
        unsafe { self.api.destroy_instance(None) };
    }
}

#[derive(Deserialize)]
struct DriverManifest {
    #[serde(rename = "ICD")]
    driver: DriverEntry,
}

#[derive(Deserialize)]
struct DriverEntry {
    library_path: String,
}

/// As the loader reads it: a path is relative to the manifest, and a bare name is left to the
/// dynamic linker.
fn driver_library(manifest: &Path) -> Result<PathBuf> {
    let DriverManifest { driver } = serde_json::from_slice(&fs::read(manifest)?)?;
    if !driver.library_path.contains('/') {
        return Ok(driver.library_path.into());
    }
    Ok(manifest.with_file_name(driver.library_path))
}

/// The library is never unloaded, since a driver may leave threads behind.
fn load_driver(path: &Path) -> Result<ash::Entry> {
    // SAFETY: the user has named this library as a Vulkan driver, so it is trusted as the loader
    // would trust it.
    let library = unsafe { Library::new(path) }?;
    let library: &Library = Box::leak(Box::new(library));
    let mut version = DRIVER_INTERFACE_VERSION;
    // SAFETY: the loader's interface to drivers gives both functions these types, and has the
    // version agreed first. The library stays loaded, so the pointers stay valid.
    unsafe {
        let negotiate =
            library.get::<NegotiateVersion>(b"vk_icdNegotiateLoaderICDInterfaceVersion")?;
        negotiate(&mut version).result()?;
        let lookup = library.get::<vk::PFN_vkGetInstanceProcAddr>(b"vk_icdGetInstanceProcAddr")?;
        Ok(ash::Entry::from_static_fn(ash::StaticFn {
            get_instance_proc_addr: *lookup,
        }))
    }
}
