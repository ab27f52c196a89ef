//! Real Vulkan devices, through ash: in this process, or in a child that may crash without ending the run.

mod handle;
mod isolated;
mod logical;
mod memory;
mod model_name;
mod physical;
mod protocol;
mod resources;
mod server;

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;

pub use isolated::Isolated;
pub use physical::{Physical, devices, environment, is_manifest};
pub use server::{WORKER_COMMAND, serve};

use super::{Device, Dispatch, ShaderDevice};
use crate::spirv::{Features, Pipeline};
use handle::Handle;
use logical::Logical;
use memory::Window;

/// What the threads of a process share.
struct Opened {
    /// Without maintenance8 and with it, each made when it is first needed.
    handles: Mutex<[Option<Arc<Handle>>; 2]>,
    physical: Physical,
}

impl Opened {
    fn handles(&self) -> MutexGuard<'_, [Option<Arc<Handle>>; 2]> {
        self.handles.lock().expect("nothing panics while it holds the devices")
    }

    fn handle(&self, maintenance8: bool) -> Result<Arc<Handle>> {
        Ok(match &mut self.handles()[usize::from(maintenance8)] {
            Some(handle) => handle.clone(),
            absent => absent.insert(Handle::new(&self.physical, maintenance8)?.into()).clone(),
        })
    }
}

pub struct Vulkan {
    /// One for each of the handles.
    logical: [Option<Logical>; 2],
    opened: Arc<Opened>,
    /// Memory of the host in which most dispatches' buffers lie.
    window: Option<Window>,
}

impl Vulkan {
    /// Opens the named device or, with no name, a GPU if there is one and else lavapipe.
    pub fn open(name: Option<&str>) -> Result<Self> {
        Ok(Self::on(Arc::new(Opened { handles: Mutex::default(), physical: physical::select(name)? })))
    }

    fn on(opened: Arc<Opened>) -> Self {
        Self { logical: [None, None], opened, window: None }
    }
}

impl ShaderDevice for Vulkan {
    fn describe(&self) -> (Device, Features) {
        (self.opened.physical.device.clone(), self.opened.physical.features.clone())
    }

    fn dispatch(&mut self, pipeline: &Pipeline, dispatch: Dispatch) -> Result<()> {
        let (opened, maintenance8) = (&self.opened, pipeline.maintenance8);
        let logical = match &mut self.logical[usize::from(maintenance8)] {
            Some(logical) => logical,
            absent => absent.insert(Logical::new(&opened.physical, opened.handle(maintenance8)?, self.window)?),
        };
        // A device that is lost stays lost, and would fail every later kernel.
        logical.dispatch(pipeline, dispatch).inspect_err(|_| (self.logical, *opened.handles()) = Default::default())
    }
}
