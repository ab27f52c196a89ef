//! Ways to evaluate a batch. A back end prepares a kernel for a plan, and the resulting program evaluates batches.

mod culprit;
mod detached;
mod error;
mod launch;
mod model;
mod packing;
mod python;
mod relay;
pub mod runner;
mod shaders;
mod target;
mod via;
pub mod vulkan;
mod worker;

use std::fmt;
use std::rc::Rc;

pub use detached::Detached;
pub use error::{DeviceError, DeviceResult, Fault, PrepareError, PrepareResult, Refusal};
pub use model::Model;
pub use python::PythonBackend;
use serde::{Deserialize, Serialize};
pub use shaders::{Dispatch, POISON, ShaderBackend, ShaderDevice};
pub use target::Target;
pub use via::Via;

use crate::kernel::{Feed, Kernel, Mode, Plan};
use crate::reference::Batch;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct DeviceId {
    /// Names the device and its driver, and stays the same across the driver's versions.
    pub key: String,
    pub version: String,
}

impl fmt::Display for DeviceId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {}", self.key, self.version)
    }
}

/// One thread's own connection to a device.
pub trait Backend {
    fn device(&self) -> &DeviceId;

    /// The modes that can change this kernel's results, the default first.
    fn modes(&self, kernel: &Kernel) -> PrepareResult<Vec<Mode>>;

    /// Where operands can come from, buffers first.
    fn feeds(&self, kernel: &Kernel) -> &'static [Feed];

    /// Whether it can make this kernel's operands from the lane's index, by [`Feed::Index`].
    fn counts(&self, kernel: &Kernel) -> bool;

    /// Whether a compiler is under test, whose faults lie more in programs than in operands.
    fn has_compiler(&self) -> bool {
        false
    }

    /// Whether an invocation costs much more than its arithmetic, as on a software driver.
    fn has_slow_invocations(&self) -> bool {
        false
    }

    /// How many slots one plan for this kernel should have at most.
    fn slots(&self, kernel: &Kernel) -> PrepareResult<usize>;

    /// What reaches the device in the plain form, where that depends on more than the kernel's own text.
    fn fingerprint(&self, _: &Kernel) -> DeviceResult<Vec<u8>> {
        Ok(Vec::new())
    }

    fn prepare(&self, kernel: &Kernel, plan: &Plan) -> PrepareResult<Rc<dyn Program>>;
}

pub trait Program {
    /// Fills the batch's results. A lane that the kernel never writes holds poison.
    fn evaluate(&self, batch: &mut Batch) -> DeviceResult<()>;

    /// The SPIR-V to reason about, if there is any.
    fn model(&self) -> Option<&Model>;

    /// What became of that SPIR-V on its way to the device, once the program has been evaluated.
    fn compilation(&self) -> Compilation<'_> {
        Compilation::Direct
    }
}

pub enum Compilation<'a> {
    /// No compiler is under test.
    Direct,
    /// The compiler gave no module.
    Broke,
    Gave(Option<&'a Model>),
}
