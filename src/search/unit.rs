//! One kernel under one contract, with what a command has learnt of it so far.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, OnceLock};

use anyhow::Result;

use crate::backend::{Backend, Device, supported};
use crate::corpus::{Event, Example, Finding, Forms, Outcome, Status, UserKernel};
use crate::explain::{Class, Explainer, Rankings};
use crate::generate::Generator;
use crate::kernel::Kernel;
use crate::op::Contract;
use crate::subject::Subject;

/// It belongs to one device: its rankings and findings say nothing of another.
pub struct Unit {
    pub kernel: Kernel,
    pub contract: Contract,
    pub generator: Generator,
    /// Why some form of it cannot be run, though the plain one can.
    pub refused_form: OnceLock<String>,
    /// Set once the device has refused it, or it has crashed or hung.
    pub retired: AtomicBool,
    pub user_kernel: Option<UserKernel>,
    rankings: Rankings,
    /// Findings whose examples need not be shrunk again.
    known: Mutex<Vec<Finding>>,
}

impl Unit {
    /// Fails if a user's kernel does not compile, or the contract leaves no case.
    pub fn new(kernel: Kernel, contract: Contract) -> Result<Self> {
        let copy = |origin| anyhow::Ok(UserKernel { origin, copy: kernel.standalone()? });
        let (user_kernel, generator) = (kernel.origin.clone().map(copy).transpose()?, Generator::new(&contract)?);
        Ok(Self {
            kernel,
            contract,
            generator,
            refused_form: OnceLock::new(),
            retired: false.into(),
            user_kernel,
            rankings: Rankings::default(),
            known: Mutex::default(),
        })
    }

    pub fn explainer<'a>(&'a self, backend: &'a dyn Backend) -> Explainer<'a> {
        Explainer::new(Subject::new(backend, &self.kernel, &self.contract), &self.generator, &self.rankings)
    }

    /// Takes the outcome of work in some other form than the plain one, which a device or compiler may refuse.
    pub fn tolerate(&self, outcome: Result<()>) -> Result<()> {
        if let Err(reason) = supported(outcome)? {
            self.refused_form.get_or_init(|| format!("in some forms, {reason}"));
        }
        Ok(())
    }

    pub fn known(&self) -> MutexGuard<'_, Vec<Finding>> {
        self.known.lock().expect("nothing panics while it holds the findings")
    }

    pub fn is_named_in(&self, finding: &Finding) -> bool {
        finding.is_about(self.contract.signature, &self.kernel.name)
    }

    /// Whether a stored finding is about this very kernel and contract, on this device.
    pub fn owns(&self, finding: &Finding, device: &Device) -> bool {
        let same_kernel = self.is_named_in(finding) && finding.user_kernel == self.user_kernel;
        same_kernel && finding.limits == self.contract.limits && finding.applies_to(device)
    }

    pub fn finding(&self, device: &Device, class: Class, reason: String, example: Example) -> Finding {
        let signature = self.contract.signature;
        Finding {
            id: Finding::id_of(&self.kernel.name, signature, class),
            signature,
            kernel: self.kernel.name.clone(),
            class,
            status: Status::New,
            note: None,
            reopened: None,
            reason,
            examples: vec![example],
            forms: Forms::default(),
            history: vec![Event { device: device.clone(), outcome: Outcome::Fails }],
            limits: self.contract.limits.clone(),
            user_kernel: self.user_kernel.clone(),
            artifacts: Vec::new(),
        }
    }
}
