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

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use handle::{Handle, Options};
pub use isolated::Isolated;
use logical::Logical;
use memory::Window;
pub use physical::{Physical, devices, environment, is_manifest};
pub use server::{WORKER_COMMAND, serve};

use super::{DeviceId, DeviceResult, Dispatch, ShaderDevice};
use crate::spirv::{Features, Pipeline};

/// What the threads of a process share.
struct Opened {
    /// Each is made when it is first needed.
    handles: Mutex<HashMap<Options, Arc<Handle>>>,
    physical: Physical,
}

impl Opened {
    fn handles(&self) -> MutexGuard<'_, HashMap<Options, Arc<Handle>>> {
        self.handles
            .lock()
            .expect("nothing panics while it holds the devices")
    }

    fn handle(&self, options: Options) -> Result<Arc<Handle>> {
        Ok(match self.handles().entry(options) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(absent) => absent
                .insert(Handle::new(&self.physical, options)?.into())
                .clone(),
        })
    }
}

pub struct Vulkan {
    /// One for each of the handles.
    logical: HashMap<Options, Logical>,
    opened: Arc<Opened>,
    /// Memory of the host in which most dispatches' buffers lie.
    window: Option<Window>,
}

impl Vulkan {
    /// Opens the named device or, with no name, a GPU if there is one and else lavapipe.
    pub fn open(name: Option<&str>) -> Result<Self> {
        Ok(Self::on(Arc::new(Opened {
            handles: Mutex::default(),
            physical: physical::select(name)?,
        })))
    }

    fn on(opened: Arc<Opened>) -> Self {
        Self {
            logical: HashMap::new(),
            opened,
            window: None,
        }
    }
}

impl ShaderDevice for Vulkan {
    fn describe(&self) -> (DeviceId, Features) {
        (
            self.opened.physical.device.clone(),
            self.opened.physical.features.clone(),
        )
    }

    fn dispatch(&mut self, pipeline: &Pipeline, dispatch: Dispatch) -> DeviceResult<()> {
        let opened = &self.opened;
        let options = Options {
            maintenance8: pipeline.maintenance8,
            robust: pipeline.robust,
        };
        let logical = match self.logical.entry(options) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(absent) => absent.insert(Logical::new(
                &opened.physical,
                opened.handle(options)?,
                self.window,
            )?),
        };
        // A device that is lost stays lost, and would fail every later kernel.
        logical
            .dispatch(pipeline, dispatch)
            .inspect_err(|_| (self.logical, *opened.handles()) = Default::default())
    }
}
