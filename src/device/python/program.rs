//! One Python kernel under one plan, and what its exceptions mean.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use anyhow::Result;

use super::layout::ArrayLayout;
use super::protocol::CallFailure;
use super::session::PythonSession;
use crate::device::positions::CallShape;
use crate::device::{DeviceError, DeviceResult, Fault, Program, Refusal};
use crate::kernel::framework::{SHORT_LENGTH, call_length};
use crate::kernel::{Form, Framework, Mode, Plan, Python};
use crate::reference::{Batch, MAX_OPERANDS, Reference, Signature, uniform_case};

pub struct PythonProgram {
    pub session: Rc<RefCell<PythonSession>>,
    pub framework: Framework,
    pub source: Python,
    pub reference: Arc<dyn Reference>,
    pub signature: Signature,
    pub plan: Plan,
}

impl PythonProgram {
    /// Whether the kernel raises an exception in this plan's mode even on the plainest case.
    pub fn always_raises(&self) -> Result<bool> {
        let short = Mode {
            length: SHORT_LENGTH,
            ..self.plan.mode
        };
        match self.run_ones(short) {
            Ok(failure) => Ok(matches!(failure, Some(CallFailure::Raised(_)))),
            Err(DeviceError::Other(error)) => Err(error),
            // The search meets these again, and reports them.
            Err(DeviceError::Fault(_) | DeviceError::Refusal(_)) => Ok(false),
        }
    }

    /// How the plainest case fails in the plain form, if it fails in a short array too.
    fn failure_at_any_length(&self) -> DeviceResult<Option<CallFailure>> {
        let short = Mode {
            length: SHORT_LENGTH,
            ..Mode::default()
        };
        if self.run_ones(short)?.is_none() {
            return Ok(None);
        }
        self.run_ones(Mode::default())
    }

    /// Runs the case in which every operand is 1.
    fn run_ones(&self, mode: Mode) -> DeviceResult<Option<CallFailure>> {
        let ones = uniform_case(self.signature, 1.0);
        let plan = Plan::alone(Form::buffers(self.signature.arity(), mode), ones);
        self.run(&plan, &mut Batch::of(self.signature, &[ones]))
    }

    fn run(&self, plan: &Plan, batch: &mut Batch) -> DeviceResult<Option<CallFailure>> {
        let call = self.framework.call(&*self.reference, plan);
        let mut session = self.session.borrow_mut();
        for layout in ArrayLayout::all(self.signature, plan, batch) {
            if let Some(failure) = session.run(&self.source, &call, &layout, batch)? {
                return Ok(Some(failure));
            }
        }
        Ok(None)
    }
}

impl Program for PythonProgram {
    /// A call that fails is a crash, unless even the plainest one does: then the kernel does not
    /// take this dtype.
    fn evaluate(&self, batch: &mut Batch) -> DeviceResult<()> {
        let Some(failure) = self.run(&self.plan, batch)? else {
            return Ok(());
        };
        match self.failure_at_any_length()? {
            Some(failure) => Err(Refusal::Unsupported(failure.to_string()).into()),
            None => Err(Fault::Crash(failure.to_string()).into()),
        }
    }

    fn call_shape(&self) -> Option<CallShape> {
        let shape = CallShape {
            elements: call_length(&self.plan),
            shared: [false; MAX_OPERANDS],
            replaced: [None; 2],
        };
        (!self.plan.has_constants()).then_some(shape)
    }
}
