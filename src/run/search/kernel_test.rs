//! One kernel under one contract, with what a command has learnt of it so far.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use anyhow::Result;

use super::Named;
use super::fixed_cases::FixedCases;
use crate::corpus::{
    self, Comparison, Event, Example, Finding, Forms, Outcome, Status, UserKernel,
};
use crate::device::runner::{Exclusions, KernelRunner, RunResult, catch_refusal};
use crate::device::{Backend, DeviceId};
use crate::generate::Generator;
use crate::kernel::{Form, Kernel};
use crate::reference::Contract;
use crate::triage::{Class, Explainer, Rankings};

/// It belongs to one device: its rankings and findings say nothing of another.
pub struct KernelTest {
    pub kernel: Kernel,
    pub contract: Contract,
    pub generator: Generator,
    /// Why some form of it cannot be run, though the plain one can.
    pub refused_form: OnceLock<String>,
    /// Set once the device has refused it, or it has a crash or hang that is not accepted.
    pub retired: AtomicBool,
    pub user_kernel: Option<UserKernel>,
    /// See [`corpus::configuration`].
    pub configuration: String,
    pub named: Named,
    pub exclusions: Exclusions,
    accepted: OnceLock<Accepted>,
    fixed_cases: Mutex<HashMap<Form, Arc<FixedCases>>>,
    rankings: Rankings,
    /// Findings whose examples need not be shrunk again.
    known: Mutex<Vec<Finding>>,
}

/// What the corpus accepts of a kernel.
struct Accepted {
    findings: Vec<Finding>,
    /// The texts that they are about, other than the kernel's present one.
    earlier_texts: Vec<KernelTest>,
}

impl KernelTest {
    /// Fails if a user's kernel does not compile, or the contract leaves no case.
    pub fn new(kernel: Kernel, contract: Contract) -> Result<Self> {
        let copy = |origin| {
            anyhow::Ok(UserKernel {
                origin,
                copy: kernel.standalone()?,
            })
        };
        let (user_kernel, generator) = (
            kernel.origin.clone().map(copy).transpose()?,
            Generator::new(&contract)?,
        );
        Ok(Self {
            configuration: corpus::configuration(&contract, kernel.origin.as_ref()),
            named: Named::default(),
            exclusions: Exclusions::default(),
            accepted: OnceLock::new(),
            fixed_cases: Mutex::default(),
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
        let runner =
            KernelRunner::new(backend, &self.kernel, &self.contract).excluding(&self.exclusions);
        Explainer::new(runner, &self.generator, &self.rankings)
    }

    /// The text of a user's kernel.
    pub fn text(&self) -> Option<&str> {
        self.user_kernel.as_ref().map(|user| user.copy.as_str())
    }

    /// Tells it, once, of its stored findings on the device that it is tested on.
    pub fn set_stored<'a>(&self, stored: impl IntoIterator<Item = &'a Finding>) {
        let findings: Vec<_> = stored
            .into_iter()
            .filter(|finding| finding.status == Status::Known)
            .cloned()
            .collect();
        let mut texts: Vec<_> = findings
            .iter()
            .filter(|finding| !finding.is_crash_or_hang())
            .filter_map(Finding::text)
            .collect();
        texts.sort_unstable();
        texts.dedup();
        texts.retain(|&text| Some(text) != self.text());
        let earlier_texts = texts
            .into_iter()
            .filter_map(|text| self.with_text(text))
            .collect();
        self.accepted.get_or_init(|| Accepted {
            findings,
            earlier_texts,
        });
    }

    /// `None` if that text no longer compiles.
    fn with_text(&self, text: &str) -> Option<KernelTest> {
        let origin = self.kernel.origin.as_ref()?;
        let kernel = origin
            .copy(Path::new(""), &self.contract.reference, text)
            .ok()?;
        let mut test = KernelTest::new(kernel, self.contract.clone()).ok()?;
        test.user_kernel = Some(UserKernel {
            origin: origin.clone(),
            copy: text.into(),
        });
        Some(test)
    }

    pub fn accepted(&self, class: Class) -> Option<&Finding> {
        self.accepted
            .get()?
            .findings
            .iter()
            .find(|finding| finding.class == class)
    }

    /// The accepted texts of a kernel that has been edited since.
    pub fn earlier_texts(&self) -> &[KernelTest] {
        self.accepted
            .get()
            .map_or(&[], |accepted| &accepted.earlier_texts)
    }

    /// The fixed cases of a form, which are run once.
    pub fn fixed_cases(&self, explainer: &Explainer, form: Form) -> RunResult<Arc<FixedCases>> {
        let all = || {
            self.fixed_cases
                .lock()
                .expect("nothing panics while it holds the fixed cases")
        };
        if let Some(known) = all().get(&form) {
            return Ok(known.clone());
        }
        let cases = FixedCases::new(explainer, form)?.run(explainer)?;
        Ok(all().entry(form).or_insert(cases.into()).clone())
    }

    /// Takes the outcome of work in some other form than the plain one, which a device or compiler may refuse.
    pub fn tolerate(&self, outcome: RunResult<()>) -> RunResult<()> {
        if let Err(reason) = catch_refusal(outcome)? {
            self.refused_form
                .get_or_init(|| format!("in some forms, {reason}"));
        }
        Ok(())
    }

    pub fn known(&self) -> MutexGuard<'_, Vec<Finding>> {
        self.known
            .lock()
            .expect("nothing panics while it holds the findings")
    }

    /// Whether a finding is about this kernel under this configuration, whatever its text was.
    pub fn is_named_in(&self, finding: &Finding) -> bool {
        finding.is_about(self.contract.label, &self.kernel.name)
            && finding.configuration == self.configuration
    }

    pub fn finding(
        &self,
        device: &DeviceId,
        class: Class,
        reason: String,
        example: Example,
    ) -> Finding {
        Finding {
            id: Finding::id_of(
                &self.kernel.name,
                &self.configuration,
                self.contract.label,
                class,
            ),
            configuration: self.configuration.clone(),
            contract: self.contract.clone(),
            kernel: self.kernel.name.clone(),
            class,
            status: Status::New,
            note: None,
            reopened: None,
            reason,
            examples: vec![example],
            forms: Forms::default(),
            history: vec![Event {
                device: device.clone(),
                outcome: Outcome::Fails,
            }],
            user_kernel: self.user_kernel.clone(),
            artifacts: Vec::new(),
            measurements: Vec::new(),
            as_accepted: None,
            comparison: Comparison::NotMade,
            former_kernel: None,
            short_device_keys: false,
        }
    }
}
