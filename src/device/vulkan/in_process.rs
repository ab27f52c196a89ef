//! A Vulkan device whose driver runs in this process.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;

use super::dispatcher::Dispatcher;
use super::host_memory::HostMemory;
use super::logical::{LogicalDevice, OptionalFeatures};
use super::physical::Physical;
use super::select::select;
use crate::device::{DeviceId, DeviceResult, Dispatch, ShaderDevice};
use crate::spirv::{Features, Pipeline};

/// By the name that each was asked for with. They are opened one at a time and never closed, since
/// drivers are seldom tested for being loaded and unloaded on several threads at once.
static OPENED: Mutex<BTreeMap<Option<String>, Arc<SharedDevice>>> = Mutex::new(BTreeMap::new());

/// What the threads of a process share.
pub struct SharedDevice {
    physical: Arc<Physical>,
    /// Each is made when it is first needed.
    logical: Mutex<HashMap<OptionalFeatures, Arc<LogicalDevice>>>,
}

impl SharedDevice {
    pub fn open(name: Option<&str>) -> Result<Arc<Self>> {
        let key = name.map(String::from);
        let mut opened = lock(&OPENED);
        if let Some(device) = opened.get(&key) {
            return Ok(device.clone());
        }
        let device = Arc::new(Self {
            physical: Arc::new(select(name)?),
            logical: Mutex::default(),
        });
        opened.insert(key, device.clone());
        Ok(device)
    }

    fn logical(&self, optional: OptionalFeatures) -> Result<Arc<LogicalDevice>> {
        let mut made = lock(&self.logical);
        if let Some(device) = made.get(&optional) {
            return Ok(device.clone());
        }
        let device = Arc::new(LogicalDevice::new(self.physical.clone(), optional)?);
        made.insert(optional, device.clone());
        Ok(device)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex
        .lock()
        .expect("nothing panics while it holds the devices")
}

/// One thread's use of a device. If the driver crashes or hangs, so does this process.
pub struct Vulkan {
    shared: Arc<SharedDevice>,
    dispatchers: HashMap<OptionalFeatures, Dispatcher>,
    /// Where most dispatches' buffers lie, if that is known.
    host_memory: Option<HostMemory>,
}

impl Vulkan {
    /// Opens the named device or, with no name, a GPU if there is one and else lavapipe. Any thread
    /// may call it.
    pub fn open(name: Option<&str>) -> Result<Self> {
        Ok(Self::on(SharedDevice::open(name)?, None))
    }

    pub(super) fn on(shared: Arc<SharedDevice>, host_memory: Option<HostMemory>) -> Self {
        Self {
            shared,
            dispatchers: HashMap::new(),
            host_memory,
        }
    }

    fn dispatcher(&mut self, pipeline: &Pipeline) -> Result<&mut Dispatcher> {
        let optional = OptionalFeatures {
            maintenance8: pipeline.maintenance8,
            robust_buffer_access: pipeline.robust,
        };
        Ok(match self.dispatchers.entry(optional) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(absent) => {
                let device = self.shared.logical(optional)?;
                absent.insert(Dispatcher::new(device, self.host_memory)?)
            }
        })
    }
}

impl ShaderDevice for Vulkan {
    fn id(&self) -> &DeviceId {
        &self.shared.physical.device
    }

    fn features(&self) -> &Features {
        &self.shared.physical.features
    }

    fn dispatch(&mut self, pipeline: &Pipeline, dispatch: Dispatch) -> DeviceResult<()> {
        let dispatcher = self.dispatcher(pipeline)?;
        // SAFETY: the module is glslang's or has passed the validator, and `ShaderBackend` has
        // checked it against the device's features. This relies on the kernel not indexing one of
        // its own arrays out of bounds.
        let result = unsafe { dispatcher.dispatch(pipeline, dispatch) };
        if result.is_err() {
            // A device that is lost stays lost, and would fail every later kernel.
            self.dispatchers.clear();
            lock(&self.shared.logical).clear();
        }
        result
    }
}
