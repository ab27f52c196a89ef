//! Real Vulkan devices, through ash: in this process, or in a child that may crash without ending the run.

mod isolated;
mod logical;
mod memory;
mod physical;
mod resources;

use anyhow::Result;

pub use isolated::{Isolated, WORKER_COMMAND, serve};
pub use physical::{Physical, devices, environment, is_manifest};

use super::{Device, Dispatch, ShaderDevice};
use crate::spirv::{Features, Pipeline};
use logical::Logical;
use memory::Window;

pub struct Vulkan {
    /// Without maintenance8 and with it, each made when it is first needed.
    logical: [Option<Logical>; 2],
    physical: Physical,
    /// Memory of the host in which most dispatches' buffers lie.
    window: Option<Window>,
}

impl Vulkan {
    /// Opens the named device or, with no name, a GPU if there is one and else lavapipe.
    pub fn open(name: Option<&str>) -> Result<Self> {
        Ok(Self { logical: [None, None], physical: physical::select(name)?, window: None })
    }
}

impl ShaderDevice for Vulkan {
    fn describe(&self) -> (Device, Features) {
        (self.physical.device.clone(), self.physical.features.clone())
    }

    fn dispatch(&mut self, pipeline: &Pipeline, dispatch: Dispatch) -> Result<()> {
        let logical = match &mut self.logical[usize::from(pipeline.maintenance8)] {
            Some(logical) => logical,
            absent => absent.insert(Logical::new(&self.physical, pipeline.maintenance8, self.window)?),
        };
        // A device that is lost stays lost, and would fail every later kernel.
        logical.dispatch(pipeline, dispatch).inspect_err(|_| self.logical = [None, None])
    }
}
