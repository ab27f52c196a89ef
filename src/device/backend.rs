//! The seam for devices. A [`Backend`] prepares a kernel for a plan, and the resulting [`Program`]
//! evaluates batches.

use std::fmt;
use std::rc::Rc;

use anyhow::anyhow;
use serde::{Deserialize, Serialize};

use super::error::{DeviceResult, PrepareResult};
use super::model::Model;
use super::positions::CallShape;
use super::sizes::Sizes;
use super::toolchain::Stage;
use super::writes::WriteFault;
use crate::kernel::{DispatchContents, Feed, Kernel, Mode, Plan, Shader};
use crate::reference::Batch;
use crate::reference::program::Language;

/// What findings are filed under.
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
///
/// Only [`Self::device`] and [`Self::prepare`] are required. Such a back end is tested in the plain
/// form: the default mode, with every operand read from the batch. The other methods offer more
/// forms, or help a search to use its time.
pub trait Backend {
    fn device(&self) -> &DeviceId;

    /// Makes the program for a plan, which has only the modes and feeds that this back end offers.
    /// A kernel that it cannot run is a [`Refusal`](super::Refusal). Leave all that may crash or
    /// hang, such as a driver's compiler, to [`Program::evaluate`], where it becomes a finding.
    fn prepare(&self, kernel: &Kernel, plan: &Plan) -> PrepareResult<Rc<dyn Program>>;

    /// The modes that can change this kernel's results, the default first.
    fn modes(&self, _: &Kernel) -> PrepareResult<Vec<Mode>> {
        Ok(vec![Mode::default()])
    }

    /// The lengths and strides that a plan's mode may have, beside those of [`Self::modes`]. `None`
    /// if the kernel's results cannot depend on them.
    fn sizes(&self, _: &Kernel) -> PrepareResult<Option<Sizes>> {
        Ok(None)
    }

    /// Where this kernel's operands can come from: [`Feed::Buffer`], and then each kind of
    /// constant.
    fn feeds(&self, _: &Kernel) -> &'static [Feed] {
        &[Feed::Buffer]
    }

    /// Whether a plan may have [`Feed::Index`], by which a sweep has the device make the operands
    /// itself.
    fn can_feed_index(&self, _: &Kernel) -> bool {
        false
    }

    /// The most slots, each with its own constants, that a plan for this kernel should have. It is
    /// a power of two from 4 to 64. More share the cost of a program among more constants, but make
    /// it slower to compile.
    fn max_slots(&self, _: &Kernel) -> PrepareResult<usize> {
        Ok(4)
    }

    /// What a compiler under test makes of the kernel in the plain form, or nothing if there is
    /// none. A sweep resumes only while this stays the same.
    fn compiler_output(&self, _: &Kernel) -> DeviceResult<Vec<u8>> {
        Ok(Vec::new())
    }

    fn properties(&self) -> BackendProperties {
        BackendProperties::default()
    }
}

/// What is true of a back end whatever the kernel.
#[derive(Clone, Copy, Default)]
pub struct BackendProperties {
    /// Whether it runs GLSL and SPIR-V kernels, and no others. Only then is it given kernels from a
    /// corpus, which can come from anyone: any other back end may run a kernel as a program on this
    /// machine.
    pub runs_spirv: bool,
    /// Whether a compiler is under test. A search then tries more programs.
    pub has_compiler: bool,
    /// The language of the front end under test, if there is one.
    pub front_end: Option<Language>,
    /// Whether an invocation costs much more than its arithmetic, as on a software driver. A long
    /// search then uses plans with more slots.
    pub has_slow_invocations: bool,
}

/// One kernel, ready to run under one plan.
pub trait Program {
    /// Fills the batch's results. Lane i is computed by the plan's slot i modulo the number of
    /// slots. A lane that the kernel never writes holds [`POISON`](super::POISON).
    ///
    /// In a mode with a length n, each call of the kernel has n elements, and lane i is element
    /// i % n of call i / n. The last call is filled up with any of the batch's cases.
    ///
    /// A crash or hang is a [`Fault`](super::Fault). It is then called again with fewer cases, to
    /// find the one behind that, so it must start the device anew if need be.
    fn evaluate(&self, batch: &mut Batch) -> DeviceResult<()>;

    /// How it divides a batch into calls, if a result can depend on that even in a mode with no
    /// length, or if some operand has one value in a whole call.
    fn call_shape(&self) -> Option<CallShape> {
        None
    }

    /// Makes one call, with the cases repeated through all its elements, and says what that writes
    /// wrongly.
    fn write_faults(&self, _cases: &Batch) -> DeviceResult<Vec<WriteFault>> {
        Ok(Vec::new())
    }

    /// Runs one dispatch of a user's module, and leaves in the buffers what it makes of them.
    fn dispatch(&self, _: &mut DispatchContents) -> DeviceResult<()> {
        Err(anyhow!("only a whole shader takes a dispatch of the caller's").into())
    }

    /// Its shader, before any compiler under test. `None` if it runs no SPIR-V.
    fn shader(&self) -> Option<&Shader> {
        None
    }

    /// The SPIR-V that verdicts reason about. With `None`, every wrong result is `unexplained`.
    fn model(&self) -> Option<&Model> {
        None
    }

    /// What became of that SPIR-V on its way to the device, once the program has been evaluated.
    fn compilation(&self) -> Compilation<'_> {
        Compilation::Direct
    }
}

pub enum Compilation<'a> {
    /// No compiler is under test.
    Direct,
    /// This compiler gave no module.
    Failed(Stage),
    /// What each compiler that has run gave, in order: the model of its module, if that can be
    /// interpreted.
    Gave(Vec<(Stage, Option<&'a Model>)>),
}

impl<'a> Compilation<'a> {
    /// What the device is given, if a compiler made that and it can be interpreted.
    pub fn last_output(&self) -> Option<&'a Model> {
        match self {
            Self::Gave(outputs) => outputs.last()?.1,
            Self::Direct | Self::Failed(_) => None,
        }
    }
}
