//! Turns what goes wrong in some work on a test into findings: explain, shrink, then try every
//! form.

use std::collections::BTreeMap;

use anyhow::Result;

use super::crashes::crash_findings;
use super::finding_maker::FindingMaker;
use super::forms::{sort_forms, try_all_forms};
use super::job_result::{JobResult, Warning};
use super::kernel_test::KernelTest;
use super::measurer::Measurer;
use super::write_findings::write_finding;
use crate::corpus::parts;
use crate::corpus::{Badness, Example, Finding};
use crate::device::runner::{CrashOrHang, KernelRunner, RunError, RunResult};
use crate::device::{PrepareError, Refusal};
use crate::kernel::{Form, Plan};
use crate::reference::{Batch, Cause, Checker, Mismatch, Operands, Region, Tally};
use crate::triage::{Class, Explainer};

/// Which findings are tried in every form once they are shrunk. That costs a pipeline for each
/// mode.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OtherForms {
    AllFindings,
    AccusationsOnly,
    Skip,
}

/// How some work on a test ended.
pub enum Ending {
    Finished,
    /// The test cannot be run.
    Refused(Refusal),
    /// It is a finding now, and later work on the test leaves out the cases behind it.
    CrashedOrHung(Box<CrashOrHang>),
}

pub struct Collector<'a> {
    pub test: &'a KernelTest,
    pub explainer: &'a Explainer<'a>,
    pub runner: &'a KernelRunner<'a>,
    pub measurer: Measurer<'a>,
    /// The first failure of each class in each region, until it is made a finding.
    pending: BTreeMap<(Class, Region), (Form, Mismatch)>,
    /// The worst failure of each class, likewise.
    worst: BTreeMap<Class, (Form, Mismatch)>,
    /// Among the results that are only inaccurate.
    largest_errors: BTreeMap<Region, f64>,
    pub findings: Vec<Finding>,
    pub tally: Tally,
    pub warning: Option<Warning>,
    refusal: Option<Refusal>,
}

impl<'a> Collector<'a> {
    pub fn new(test: &'a KernelTest, explainer: &'a Explainer<'a>) -> Self {
        Self {
            test,
            explainer,
            runner: &explainer.runner,
            measurer: Measurer::new(test, explainer),
            pending: BTreeMap::new(),
            worst: BTreeMap::new(),
            largest_errors: BTreeMap::new(),
            findings: Vec::new(),
            tally: Tally::default(),
            warning: None,
            refusal: None,
        }
    }

    /// Does the work, and makes findings of the failures that it adds and of any crash or hang.
    /// Every search goes through here, so an error that comes out is one that ends the run.
    pub fn collect(
        &mut self,
        work: impl FnOnce(&mut Self) -> RunResult<OtherForms>,
    ) -> Result<Ending> {
        let outcome = work(self).and_then(|other_forms| {
            self.make_findings()?;
            self.try_other_forms(other_forms)
        });
        let ending = match outcome {
            Ok(()) => Ending::Finished,
            Err(RunError::Refusal(refusal)) => Ending::Refused(refusal),
            Err(RunError::CrashOrHang(crash)) => self.add_crash(crash)?,
            Err(RunError::Other(error)) => return Err(error),
        };
        if let Ending::Refused(refusal) = &ending {
            self.refusal = Some(refusal.clone());
        }
        Ok(ending)
    }

    /// `test` is the test's index in the command's work.
    pub fn into_result(self, test: usize) -> JobResult {
        JobResult {
            test,
            tally: self.tally,
            findings: self.findings,
            warning: self.warning,
            refusal: self.refusal,
        }
    }

    /// Runs a batch under a plan without constants, and adds a sample of its wrong results.
    pub fn check(
        &mut self,
        plan: &Plan,
        checker: &mut Checker,
        batch: &mut Batch,
    ) -> RunResult<()> {
        let form = self.runner.buffer_form(plan.mode);
        let excluded = self.runner.run(plan, batch)?;
        let wrong_before = checker.tally.wrong;
        let sample = checker.sample(batch)?;
        checker.tally.cases -= excluded;
        checker.tally.excluded += excluded;
        for (_, mismatch) in sample {
            self.add_failure(form, mismatch)?;
        }
        if checker.tally.wrong > wrong_before {
            self.add_changed_failures(form, batch)?;
        }
        Ok(())
    }

    pub fn add_failure(&mut self, form: Form, mismatch: Mismatch) -> RunResult<()> {
        let class = self.explainer.classify(form, &mismatch)?;
        if class.cause.is_about_writes() {
            return self
                .add_write_fault(class.cause, form, mismatch.operands)
                .map(drop);
        }
        self.keep(class, form, mismatch);
        if class.cause == Cause::Inaccurate
            && let Some(error) = mismatch.error
        {
            let largest = self.largest_errors.entry(mismatch.region).or_insert(error);
            *largest = largest.max(error);
        }
        self.measurer.look_for_regression(class, form, &mismatch)
    }

    /// For a case that seems to write wrongly in this way. Says whether that is a finding.
    pub fn add_write_fault(
        &mut self,
        cause: Cause,
        form: Form,
        operands: Operands,
    ) -> RunResult<bool> {
        if !self.has_finding_with(cause) {
            let finding = write_finding(self.test, self.runner, cause, form, operands)?;
            self.findings.extend(finding);
        }
        Ok(self.has_finding_with(cause))
    }

    pub fn has_finding_with(&self, cause: Cause) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.class.cause == cause)
    }

    /// Adds a sample of the wrong results that differ from those of the kernel's accepted text.
    pub fn add_changed_failures(&mut self, form: Form, batch: &Batch) -> RunResult<()> {
        for mismatch in self.measurer.changed_failures(form, batch)? {
            self.add_failure(form, mismatch)?;
        }
        Ok(())
    }

    /// Adds the worst result that the checker has seen in each region.
    pub fn add_peaks(&mut self, form: Form, checker: &Checker) -> RunResult<()> {
        for peak in checker.peaks.iter().flatten() {
            if let Some(mismatch) = Mismatch::confirm(&self.test.contract, peak.operands, peak.got)
            {
                self.add_failure(form, mismatch)?;
            }
        }
        Ok(())
    }

    /// Keeps the first failure of a class in each region, and its worst.
    fn keep(&mut self, class: Class, form: Form, mismatch: Mismatch) {
        if self.test.expects(class) {
            return;
        }
        let failure = (form, mismatch);
        self.pending
            .entry((class, mismatch.region))
            .or_insert(failure);
        let contract = &self.test.contract;
        let badness = |(form, mismatch)| Badness::of(contract, &Example::of(form, &mismatch));
        let worst = self.worst.entry(class).or_insert(failure);
        if badness(failure) > badness(*worst) {
            *worst = failure;
        }
    }

    fn add_crash(&mut self, crash: Box<CrashOrHang>) -> Result<Ending> {
        let findings = match crash_findings(self.test, self.explainer, &crash) {
            Ok(findings) => findings,
            Err(PrepareError::Refusal(refusal)) => return Ok(Ending::Refused(refusal)),
            Err(PrepareError::Other(error)) => return Err(error),
        };
        for finding in findings {
            self.add_finding(finding);
        }
        // The failures from before it are kept, unless shrinking them meets the same end.
        if let Err(RunError::Other(error)) = self.make_findings() {
            return Err(error);
        }
        Ok(Ending::CrashedOrHung(crash))
    }

    fn make_findings(&mut self) -> RunResult<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        self.add_fixed_case_failures()?;
        let mut maker = FindingMaker::new(self.test, self.explainer);
        while let Some((&(class, region), &(form, mismatch))) = self.pending.first_key_value() {
            let mut finding = maker.simplest(class, form, mismatch)?;
            let largest_error = self.largest_errors.get(&region).copied();
            finding.examples[0].largest_error =
                largest_error.filter(|_| class.cause == Cause::Inaccurate);
            self.measurer.measure(&mut finding)?;
            // Only now, so that a crash on the way does not lose the failure.
            self.pending.pop_first();
            self.add_finding(finding);
        }
        self.add_other_culprits(&mut maker)?;
        while let Some((class, (form, mismatch))) = self.worst.pop_first() {
            if let Some(mut finding) = maker.worst(class, form, mismatch, &self.findings)? {
                self.measurer.measure(&mut finding)?;
                self.add_finding(finding);
            }
        }
        Ok(())
    }

    /// This is done once for each class of a user's kernel.
    fn add_other_culprits(&mut self, maker: &mut FindingMaker) -> RunResult<()> {
        if self.test.user_kernel.is_none() {
            return Ok(());
        }
        let Some(fixed) = self
            .test
            .fixed_results(self.explainer, self.runner.plain_form())?
        else {
            return Ok(());
        };
        for first in self.findings.clone() {
            if first.culprit.is_none() || !self.test.known_findings(first.class).is_empty() {
                continue;
            }
            for mut finding in maker.other_culprits(&first, &fixed)? {
                self.measurer.measure(&mut finding)?;
                self.add_finding(finding);
            }
        }
        Ok(())
    }

    /// The fixed cases are run once anything has failed, and what fails among them is a finding
    /// too.
    fn add_fixed_case_failures(&mut self) -> RunResult<()> {
        let form = self.runner.plain_form();
        if let Some(fixed) = self.test.fixed_results(self.explainer, form)? {
            for &(class, mismatch) in &fixed.failures {
                if class.cause.is_about_writes() {
                    self.add_write_fault(class.cause, form, mismatch.operands)?;
                } else {
                    self.keep(class, form, mismatch);
                }
            }
        }
        Ok(())
    }

    fn add_finding(&mut self, finding: Finding) {
        let unjoined = parts::join(&mut self.findings, finding);
        self.findings.extend(unjoined);
    }

    fn try_other_forms(&mut self, other_forms: OtherForms) -> RunResult<()> {
        let mut chosen = Vec::new();
        for finding in &mut self.findings {
            if other_forms.includes(finding) && lacks_forms(self.test, finding) {
                chosen.push(finding);
            }
        }
        if chosen.is_empty() {
            return Ok(());
        }
        let cases: Vec<_> = chosen
            .iter()
            .map(|finding| finding.examples[0].operands)
            .collect();
        let outcomes = try_all_forms(self.runner, &cases)?;
        for (finding, outcomes) in chosen.into_iter().zip(outcomes) {
            finding.forms = sort_forms(self.explainer, finding, &outcomes)?;
        }
        Ok(())
    }
}

impl OtherForms {
    fn includes(self, finding: &Finding) -> bool {
        match self {
            OtherForms::AllFindings => true,
            OtherForms::AccusationsOnly => finding.class.verdict.is_accusation(),
            OtherForms::Skip => false,
        }
    }
}

/// Only a finding's first example has forms, so they are not wanted if an example from a better
/// region is known.
fn lacks_forms(test: &KernelTest, finding: &Finding) -> bool {
    let region = finding.examples[0].region;
    let is_better =
        |known: &Finding| known.examples[0].region < region && !known.needs_another_fix(finding);
    let has_better_example = test.known_findings(finding.class).iter().any(is_better);
    finding.forms.fails.is_empty() && !finding.is_crash_or_hang() && !has_better_example
}
