//! The back end for array frameworks, which run in a Python process.

mod caller;
mod layout;
mod program;
mod protocol;
mod session;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
pub use caller::attach_caller;
use program::PythonProgram;
use protocol::{SCALAR, STRIDED};
use session::{PythonOptions, PythonSession};

use super::sizes::Sizes;
use super::{Backend, DeviceId, PrepareResult, Program, Refusal};
use crate::kernel::{Code, Feed, Framework, Kernel, Mode, Origin, Plan, Python};

/// One element, part of a vector, and a tail after two of the widest vectors of 16-bit values.
const LENGTHS: [u32; 3] = [1, 7, 67];
const STRIDES: [u8; 3] = [2, 3, 7];
/// One that aligns no vector, and one that aligns only short ones.
const OFFSETS: [u8; 2] = [1, 4];
const GREATEST_LENGTH: u32 = (1 << 20) + (1 << 17);
/// Vectors, the blocks of GPU kernels, NumPy's buffer, and the least work that PyTorch gives a thread.
const BOUNDARIES: [u32; 11] = [4, 8, 16, 32, 64, 128, 256, 512, 1024, 8192, 32768];
/// With its guard zones, a short call takes some 100 microseconds.
const AFFORDABLE_CALLS: u32 = 512;
/// A call that may compile gets so many times the hang limit.
const COMPILE_ALLOWANCE: u32 = 30;

pub struct PythonBackend {
    framework: Framework,
    device: DeviceId,
    session: Rc<RefCell<PythonSession>>,
}

impl PythonBackend {
    pub fn open(
        python: &Path,
        framework: &Framework,
        device: Option<&str>,
        limit: Duration,
    ) -> Result<Self> {
        let limit = if framework.compiles() {
            limit * COMPILE_ALLOWANCE
        } else {
            limit
        };
        let (session, info) = PythonSession::open(PythonOptions {
            interpreter: python.into(),
            module: framework.module().into(),
            device: device.map(String::from),
            hang_limit: limit,
        })?;
        let key = framework.device_key(&info.device, info.model.as_deref());
        Ok(Self {
            device: DeviceId {
                key,
                version: info.version,
            },
            framework: framework.clone(),
            session: Rc::new(RefCell::new(session)),
        })
    }

    fn source(&self, kernel: &Kernel) -> PrepareResult<Python> {
        let is_function = kernel.origin.as_ref().is_some_and(Origin::is_function);
        let refusal = match &kernel.code {
            Code::Library(framework) if *framework == self.framework => {
                return Ok(framework.library(&*kernel.reference));
            }
            Code::Library(framework) => format!("it needs --backend {framework}"),
            Code::Python(_) if is_function && caller::attached().is_none() => {
                "a function runs only in the test that gives it to ulpfuzz.check".into()
            }
            Code::Python(python) if python.given => return Ok(python.clone()),
            Code::Python(_) => {
                "stored Python runs only when you give it again with --kernel".into()
            }
            _ => "a framework runs no shader; give a .py file, or leave out --backend".into(),
        };
        Err(Refusal::Unsupported(refusal).into())
    }

    /// A user's kernel lists them in its `FORMS`. `None` for a function that does not say.
    fn declared_forms(&self, kernel: &Kernel) -> PrepareResult<Option<Vec<String>>> {
        let source = self.source(kernel)?;
        Ok(self.session.borrow_mut().forms(&source)?)
    }

    fn takes_scalars(&self, kernel: &Kernel) -> PrepareResult<bool> {
        let forms = self.declared_forms(kernel)?.unwrap_or_default();
        Ok(forms.iter().any(|form| form == SCALAR))
    }

    /// A function that does not say takes every view that it does not refuse with an exception.
    fn takes_view(&self, kernel: &Kernel, mode: Mode) -> PrepareResult<bool> {
        if let Some(forms) = self.declared_forms(kernel)? {
            return Ok(forms.iter().any(|form| form == STRIDED));
        }
        let program = self.program(kernel, &Plan::bulk(mode, Feed::Buffer))?;
        Ok(!program.always_raises()?)
    }

    fn program(&self, kernel: &Kernel, plan: &Plan) -> PrepareResult<PythonProgram> {
        let mut plan = plan.clone();
        if plan.slots.iter().all(|slot| *slot == plan.slots[0]) {
            plan.slots.truncate(1);
        }
        Ok(PythonProgram {
            session: self.session.clone(),
            framework: self.framework.clone(),
            source: self.source(kernel)?,
            reference: kernel.reference.clone(),
            signature: kernel.signature,
            plan,
        })
    }
}

fn strided(stride: u8) -> Mode {
    Mode {
        stride,
        ..Mode::default()
    }
}

/// One of each kind. The search of sizes tries the other strides.
fn view_modes(kernel: &Kernel) -> Vec<Mode> {
    let mut modes = vec![strided(STRIDES[0])];
    if kernel.signature.arity() > 1 {
        modes.push(Mode {
            mixed_strides: true,
            ..Mode::default()
        });
    }
    modes.extend(OFFSETS.map(|offset| Mode {
        offset,
        ..Mode::default()
    }));
    modes
}

impl Backend for PythonBackend {
    fn device(&self) -> &DeviceId {
        &self.device
    }

    fn modes(&self, kernel: &Kernel) -> PrepareResult<Vec<Mode>> {
        let mut modes = vec![Mode::default()];
        modes.extend(LENGTHS.map(|length| Mode {
            length,
            ..Mode::default()
        }));
        for mode in view_modes(kernel) {
            if self.takes_view(kernel, mode)? {
                modes.push(mode);
            }
        }
        Ok(modes)
    }

    fn sizes(&self, kernel: &Kernel) -> PrepareResult<Option<Sizes>> {
        let mut strides = Vec::new();
        for stride in STRIDES {
            if self.takes_view(kernel, strided(stride))? {
                strides.push(stride);
            }
        }
        Ok(Some(Sizes {
            step: 1,
            most: GREATEST_LENGTH,
            boundaries: BOUNDARIES.into(),
            strides,
            // torch.compile is asked for dynamic shapes.
            is_compiled_per_length: false,
            affordable_calls: AFFORDABLE_CALLS,
        }))
    }

    fn feeds(&self, kernel: &Kernel) -> &'static [Feed] {
        // A kernel that does not load says why when it is run.
        let takes_scalars = self.takes_scalars(kernel).unwrap_or(false);
        if !takes_scalars {
            &[Feed::Buffer]
        } else if self.framework.compiles() {
            &[Feed::Buffer, Feed::Literal]
        } else {
            &[Feed::Buffer, Feed::Scalar]
        }
    }

    fn max_slots(&self, _: &Kernel) -> PrepareResult<usize> {
        Ok(if self.framework.compiles() { 16 } else { 64 })
    }

    fn prepare(&self, kernel: &Kernel, plan: &Plan) -> PrepareResult<Rc<dyn Program>> {
        if plan.mode.length > GREATEST_LENGTH {
            let reason = format!("a framework's arrays have up to {GREATEST_LENGTH} elements");
            return Err(Refusal::Unsupported(reason).into());
        }
        Ok(Rc::new(self.program(kernel, plan)?))
    }
}
