//! The back end for array frameworks, which run in a Python process.

mod caller;
mod layout;
mod protocol;
mod session;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
pub use caller::attach_caller;
use layout::ArrayLayout;
use session::{PythonOptions, PythonSession};

use super::{Backend, DeviceId, DeviceResult, Fault, PrepareResult, Program, Refusal};
use crate::kernel::{Code, Feed, Form, Framework, Kernel, Mode, Origin, Plan, Python};
use crate::reference::{Batch, Reference, Signature, uniform_case};

/// One element, part of a vector, and a tail after two of the widest vectors of 16-bit values.
const LENGTHS: [u32; 3] = [1, 7, 67];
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

    /// Whether the kernel takes operands of this form. A user's says so in its `FORMS`.
    fn takes(&self, kernel: &Kernel, form: &str) -> PrepareResult<bool> {
        let source = self.source(kernel)?;
        let mut session = self.session.borrow_mut();
        Ok(match session.forms(&source)? {
            Some(forms) => forms.iter().any(|listed| listed == form),
            None => form == "strided",
        })
    }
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
        if self.takes(kernel, "strided")? {
            modes.push(Mode {
                stride: 2,
                ..Mode::default()
            });
        }
        Ok(modes)
    }

    fn feeds(&self, kernel: &Kernel) -> &'static [Feed] {
        // A kernel that does not load says why when it is run.
        let takes_scalars = self.takes(kernel, "scalar").unwrap_or(false);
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
        if plan.mode.length >= 256 {
            return Err(anyhow!("a framework's forms have lengths up to 255").into());
        }
        let mut plan = plan.clone();
        if plan.slots.iter().all(|slot| *slot == plan.slots[0]) {
            plan.slots.truncate(1);
        }
        Ok(Rc::new(PythonProgram {
            session: self.session.clone(),
            framework: self.framework.clone(),
            source: self.source(kernel)?,
            reference: kernel.reference.clone(),
            signature: kernel.signature,
            plan,
        }))
    }
}

struct PythonProgram {
    session: Rc<RefCell<PythonSession>>,
    framework: Framework,
    source: Python,
    reference: Arc<dyn Reference>,
    signature: Signature,
    plan: Plan,
}

impl PythonProgram {
    /// Gives the exception, if one was raised.
    fn run(&self, plan: &Plan, batch: &mut Batch) -> DeviceResult<Option<String>> {
        let call = self.framework.call(&*self.reference, plan);
        let mut session = self.session.borrow_mut();
        for layout in ArrayLayout::all(self.signature, plan, batch) {
            if let Some(exception) = session.run(&self.source, &call, &layout, batch)? {
                return Ok(Some(exception));
            }
        }
        Ok(None)
    }
}

impl Program for PythonProgram {
    /// An exception is a crash, unless even the plainest case raises one: then the kernel does not
    /// take this dtype.
    fn evaluate(&self, batch: &mut Batch) -> DeviceResult<()> {
        let Some(exception) = self.run(&self.plan, batch)? else {
            return Ok(());
        };
        let ones = uniform_case(self.signature, 1.0);
        let form = Form::buffers(self.signature.arity(), Mode::default());
        let mut plainest = Batch::of(self.signature, &[ones]);
        match self.run(&Plan::alone(form, ones), &mut plainest)? {
            Some(exception) => Err(Refusal::Unsupported(format!("it raises {exception}")).into()),
            None => Err(Fault::Crash(format!("it raises {exception}")).into()),
        }
    }
}
