//! What to test on, as users choose it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::vulkan::{Isolated, Vulkan};
use super::{Backend, FrontEnd, PythonBackend, ShaderBackend, ShaderDevice, Toolchain};
use crate::kernel::Framework;
use crate::process::CompilerCommand;

#[derive(Clone, Debug)]
pub struct Target {
    /// Test a framework in place of Vulkan: torch, torch-compile, or an array module such as numpy
    /// or jax.numpy
    pub backend: Option<Framework>,
    /// The interpreter that has the framework
    pub python: Option<PathBuf>,
    /// A number or part of a name from `ulpfuzz devices`, a driver's JSON manifest, or a
    /// framework's device such as cuda
    pub device: Option<String>,
    /// A compiler to test, which turns SPIR-V into SPIR-V, as in 'spirv-opt -O {in} -o {out}'
    pub via: Option<CompilerCommand>,
    /// A compiler to test, which turns a shading language into SPIR-V
    pub front_end: Option<FrontEnd>,
    /// How long one dispatch or compilation may take before it counts as a hang
    pub hang_limit: Duration,
}

impl Target {
    /// Starts the device in a child process, so that its crashes and hangs are findings. For Vulkan
    /// that child is this program again, so only the ulpfuzz binary may call this.
    pub fn connect(&self) -> Result<Box<dyn Backend>> {
        // Unlike the binary's path, this still names it after an upgrade during the run.
        let program = "/proc/self/exe".as_ref();
        self.connect_with(|name| Isolated::open(program, name, self.hang_limit))
    }

    /// As [`Self::connect`], but from any program and any of its threads, since a Vulkan driver
    /// runs in this process. A driver that crashes or hangs then takes the process with it.
    pub fn connect_in_process(&self) -> Result<Box<dyn Backend>> {
        self.connect_with(Vulkan::open)
    }

    pub fn toolchain(&self) -> Toolchain {
        Toolchain {
            front_end: self.front_end.clone(),
            via: self.via.clone(),
            hang_limit: self.hang_limit,
        }
    }

    fn connect_with<Device: ShaderDevice + 'static>(
        &self,
        open_vulkan: impl FnOnce(Option<&str>) -> Result<Device>,
    ) -> Result<Box<dyn Backend>> {
        let name = self.device.as_deref().filter(|name| !name.is_empty());
        if let Some(framework) = &self.backend {
            let python = self.python.as_deref().unwrap_or("python3".as_ref());
            let backend = PythonBackend::open(python, framework, name, self.hang_limit)?;
            return Ok(Box::new(backend));
        }
        let backend = ShaderBackend::new(open_vulkan(name)?);
        Ok(Box::new(backend.behind(self.toolchain())))
    }
}

impl Default for Target {
    fn default() -> Self {
        Self {
            backend: None,
            python: None,
            device: None,
            via: None,
            front_end: None,
            hang_limit: Duration::from_secs(10),
        }
    }
}
