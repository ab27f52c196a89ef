//! One kernel under one contract, with what a command has learnt of it so far.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use anyhow::Result;

use super::fixed_cases::{FixedCases, FixedResults};
use super::named::Named;
use super::spread;
use crate::corpus::{
    self, Comparison, Event, Example, Finding, Forms, Outcome, Status, UserKernel,
};
use crate::device::runner::{Exclusions, KernelRunner, RunResult, catch_refusal};
use crate::device::{Backend, DeviceId, Refusal};
use crate::generate::Generator;
use crate::kernel::{Form, Kernel};
use crate::reference::Contract;
use crate::triage::{Class, Culprit, Explainer, Judgement, Rankings, Verdict};

/// It belongs to one device: its rankings and findings say nothing of another.
pub struct KernelTest {
    pub kernel: Kernel,
    pub contract: Contract,
    pub generator: Generator,
    /// Why some form of it cannot be run, though the plain one can.
    pub refused_form: OnceLock<String>,
    /// The same, if it is a compiler that will not take the form.
    pub rejected_form: OnceLock<String>,
    /// Set once the device has refused it, or it has a crash or hang that is not accepted.
    is_stopped: AtomicBool,
    pub user_kernel: Option<UserKernel>,
    /// See [`corpus::configuration`].
    pub configuration: String,
    pub named: Named,
    pub exclusions: Exclusions,
    accepted: OnceLock<AcceptedFindings>,
    fixed_results: Mutex<HashMap<Form, Arc<FixedResults>>>,
    /// See [`spread::forms_now`].
    accepted_forms_now: Mutex<BTreeMap<Class, Option<Forms>>>,
    rankings: Rankings,
    /// Findings whose examples need not be shrunk again.
    known: Mutex<Vec<Finding>>,
}

/// What the corpus accepts of a kernel.
struct AcceptedFindings {
    findings: Vec<Finding>,
    /// The texts that they are about, other than the kernel's present one.
    earlier_texts: Vec<KernelTest>,
}

impl KernelTest {
    /// Fails if a user's kernel does not compile, or the contract leaves no case.
    pub fn new(kernel: Kernel, contract: Contract) -> Result<Self> {
        let user_kernel = match &kernel.origin {
            Some(origin) => Some(UserKernel {
                origin: origin.clone(),
                copy: kernel.standalone()?,
                digest: Some(kernel.source_digest()),
            }),
            None => None,
        };
        let generator = Generator::new(&contract)?;
        Ok(Self {
            configuration: corpus::configuration(&contract, kernel.origin.as_ref()),
            named: Named::default(),
            exclusions: Exclusions::default(),
            accepted: OnceLock::new(),
            fixed_results: Mutex::default(),
            kernel,
            contract,
            generator,
            refused_form: OnceLock::new(),
            rejected_form: OnceLock::new(),
            accepted_forms_now: Mutex::default(),
            is_stopped: AtomicBool::new(false),
            user_kernel,
            rankings: Rankings::default(),
            known: Mutex::default(),
        })
    }

    /// It leaves out the cases that are known to crash or hang.
    pub fn runner<'a>(&'a self, backend: &'a dyn Backend) -> KernelRunner<'a> {
        KernelRunner::new(backend, &self.kernel, &self.contract).excluding(&self.exclusions)
    }

    pub fn explainer<'a>(&'a self, backend: &'a dyn Backend) -> Explainer<'a> {
        Explainer::new(self.runner(backend), &self.generator, &self.rankings)
    }

    /// Whether no more jobs are started for it.
    pub fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }

    /// Whether a search tries generated programs in place of its kernel.
    pub fn stands_for_many_programs(&self) -> bool {
        self.contract.reference.program().is_some() && self.kernel.origin.is_none()
    }

    /// The text of a user's kernel.
    pub fn text(&self) -> Option<&str> {
        self.user_kernel.as_ref().map(|user| user.copy.as_str())
    }

    /// Tells it, once, of its stored findings on the device that it is tested on.
    pub fn set_stored<'a>(&self, stored: impl IntoIterator<Item = &'a Finding>) {
        let accepted = stored.into_iter().filter_map(Finding::acceptance);
        let findings: Vec<_> = accepted.cloned().collect();
        let mut texts = BTreeSet::new();
        for finding in &findings {
            if !finding.is_crash_or_hang() && finding.text() != self.text() {
                texts.extend(finding.text());
            }
        }
        let earlier_texts = texts
            .into_iter()
            .filter_map(|text| self.with_text(text))
            .collect();
        self.accepted.get_or_init(|| AcceptedFindings {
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
            digest: None,
        });
        Some(test)
    }

    pub fn accepted(&self, class: Class) -> Option<&Finding> {
        let accepted = self.accepted.get()?;
        accepted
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

    /// The fixed cases of a form are run once. `None` if there are none, or the form is refused.
    pub fn fixed_results(
        &self,
        explainer: &Explainer,
        form: Form,
    ) -> RunResult<Option<Arc<FixedResults>>> {
        if let Some(results) = lock(&self.fixed_results).get(&form) {
            return Ok(Some(results.clone()));
        }
        let Ok(Some(results)) = catch_refusal(run_fixed_cases(explainer, form))? else {
            return Ok(None);
        };
        let mut by_form = lock(&self.fixed_results);
        Ok(Some(
            by_form.entry(form).or_insert(Arc::new(results)).clone(),
        ))
    }

    /// Takes the outcome of work in some other form than the plain one. If that was refused, the
    /// report will say so.
    pub fn allow_refused_form(&self, outcome: RunResult<()>) -> RunResult<()> {
        let Err(refusal) = catch_refusal(outcome)? else {
            return Ok(());
        };
        let reason = || format!("in some forms, {refusal}");
        self.refused_form.get_or_init(reason);
        if let Refusal::Rejected(_) = refusal {
            self.rejected_form.get_or_init(reason);
        }
        Ok(())
    }

    /// Marks a sighting as worse if its accepted fault has spread. The forms are tried once.
    pub fn check_spread(&self, explainer: &Explainer, seen: &mut Finding) -> RunResult<()> {
        let Some(accepted) = self.accepted(seen.class) else {
            return Ok(());
        };
        let known = lock(&self.accepted_forms_now).get(&seen.class).cloned();
        let now = match known {
            Some(now) => now,
            None => spread::forms_now(explainer, accepted)?,
        };
        lock(&self.accepted_forms_now).insert(seen.class, now.clone());
        if let Some(now) = now {
            spread::compare(seen, accepted, now);
        }
        Ok(())
    }

    /// The findings of this class whose examples need not be shrunk again.
    pub fn known_findings(&self, class: Class) -> Vec<Finding> {
        let known = lock(&self.known);
        let of_class = known.iter().filter(|finding| finding.class == class);
        of_class.cloned().collect()
    }

    /// Whether such failures are only what a built-in kernel's header declares. They count if the
    /// user has asked for that very kernel.
    pub fn expects(&self, class: Class) -> bool {
        // Nobody means a random program to be right where Vulkan leaves room.
        if self.contract.reference.program().is_some() {
            return !class.verdict.is_accusation() && class.verdict != Verdict::Unexplained;
        }
        class.verdict == Verdict::Kernel && self.kernel.is_declared_wrong() && !self.named.built_in
    }

    /// From now on, the examples of these findings are not shrunk again.
    pub fn add_known(&self, findings: &[Finding]) {
        let mut known = lock(&self.known);
        for finding in findings {
            match known.iter_mut().find(|earlier| earlier.is(finding)) {
                Some(earlier) => earlier.extend(finding),
                None => known.push(finding.clone()),
            }
        }
    }

    /// Whether a finding is about this kernel under this configuration, whatever its text was.
    pub fn is_named_in(&self, finding: &Finding) -> bool {
        finding.is_about(self.contract.label, &self.kernel.name)
            && finding.configuration == self.configuration
    }

    /// A new sighting of an earlier finding, at one of its examples.
    pub fn finding_again(&self, device: &DeviceId, earlier: &Finding, example: Example) -> Finding {
        // The forms, and the culprit's values, are those of the first example.
        let is_first = example.region == earlier.examples[0].region;
        let judgement = Judgement {
            verdict: earlier.class.verdict,
            reason: earlier.reason.clone(),
            culprit: earlier.culprit.clone(),
        };
        let mut finding = self.finding(device, earlier.class, judgement, example);
        finding.worst = earlier.worst;
        finding.is_split = earlier.is_split;
        if is_first {
            finding.forms = earlier.forms.clone();
        } else {
            finding.culprit = earlier.culprit.as_ref().map(Culprit::without_values);
        }
        finding
    }

    pub fn finding(
        &self,
        device: &DeviceId,
        class: Class,
        judgement: Judgement,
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
            part: 0,
            status: Status::New,
            note: None,
            reopened: None,
            reason: judgement.reason,
            culprit: judgement.culprit,
            examples: vec![example],
            worst: Some(example),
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
            filed_under: None,
            sets_severity: false,
            is_split: false,
            former_kernel: None,
            short_device_keys: false,
        }
    }
}

fn run_fixed_cases(explainer: &Explainer, form: Form) -> RunResult<Option<FixedResults>> {
    let cases = FixedCases::choose(explainer, form)?;
    cases.map(|cases| cases.run(explainer)).transpose()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex
        .lock()
        .expect("nothing panics while it holds a test's state")
}
