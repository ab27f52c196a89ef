//! Turns what goes wrong in some work on a test into findings: explain, shrink, then try every
//! form.

use std::collections::BTreeMap;

use anyhow::Result;

use super::crashes::crash_findings;
use super::forms::{sort_forms, try_all_forms};
use super::job_result::{JobResult, Warning};
use super::kernel_test::KernelTest;
use super::measurer::Measurer;
use crate::corpus::{Example, Finding};
use crate::device::runner::{CrashOrHang, KernelRunner, RunError, RunResult};
use crate::device::{PrepareError, Refusal};
use crate::kernel::{Form, Plan};
use crate::reference::{Batch, Cause, Checker, Mismatch, Region, Tally};
use crate::triage::{Class, Explainer, Shrinker, Verdict};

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
        self.keep_if_first(class, form, mismatch);
        if class.cause == Cause::Inaccurate
            && let Some(error) = mismatch.error
        {
            let largest = self.largest_errors.entry(mismatch.region).or_insert(error);
            *largest = largest.max(error);
        }
        self.measurer.look_for_regression(class, form, &mismatch)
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

    fn keep_if_first(&mut self, class: Class, form: Form, mismatch: Mismatch) {
        self.pending
            .entry((class, mismatch.region))
            .or_insert((form, mismatch));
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
        let mut shrinker = Shrinker::new(self.explainer);
        while let Some((&(class, region), &(form, mismatch))) = self.pending.first_key_value() {
            let mut finding = match self.known_finding(class, region) {
                Some(finding) => finding,
                None => {
                    let shrunk = shrinker.shrink(form, class, mismatch)?;
                    self.new_finding(class, region, form, &shrunk)?
                }
            };
            let largest_error = self.largest_errors.get(&region).copied();
            finding.examples[0].largest_error =
                largest_error.filter(|_| class.cause == Cause::Inaccurate);
            self.measurer.measure(&mut finding)?;
            // Only now, so that a crash on the way does not lose the failure.
            self.pending.pop_first();
            self.add_finding(finding);
        }
        Ok(())
    }

    /// The fixed cases are run once anything has failed, and what fails among them is a finding
    /// too.
    fn add_fixed_case_failures(&mut self) -> RunResult<()> {
        let form = self.runner.plain_form();
        if let Some(fixed) = self.test.fixed_results(self.explainer, form)? {
            for &(class, mismatch) in &fixed.failures {
                self.keep_if_first(class, form, mismatch);
            }
        }
        Ok(())
    }

    /// With the example that the test has already for this class and region, which need not be
    /// shrunk again.
    fn known_finding(&self, class: Class, region: Region) -> Option<Finding> {
        let known = self.test.known_finding(class)?;
        let example = known
            .examples
            .iter()
            .find(|example| example.region == region)?;
        Some(
            self.test
                .finding_again(self.runner.device(), &known, *example),
        )
    }

    fn new_finding(
        &self,
        class: Class,
        region: Region,
        form: Form,
        shrunk: &Mismatch,
    ) -> RunResult<Finding> {
        let reason = self.explainer.judge(form, shrunk)?.reason;
        let example = Example {
            region,
            form,
            operands: shrunk.operands,
            expected: shrunk.expected,
            got: Some(shrunk.got),
            largest_error: None,
        };
        Ok(self
            .test
            .finding(self.runner.device(), class, reason, example))
    }

    fn add_finding(&mut self, finding: Finding) {
        match self
            .findings
            .iter_mut()
            .find(|earlier| earlier.class == finding.class)
        {
            Some(earlier) => earlier.extend(&finding),
            None => self.findings.push(finding),
        }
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
            OtherForms::AccusationsOnly => finding.class.verdict <= Verdict::Compiler,
            OtherForms::Skip => false,
        }
    }
}

/// Only a finding's first example has forms, so they are not wanted if an example from a better
/// region is known.
fn lacks_forms(test: &KernelTest, finding: &Finding) -> bool {
    let region = finding.examples[0].region;
    let known = test.known_finding(finding.class);
    let has_better_example = known.is_some_and(|known| known.examples[0].region < region);
    finding.forms.fails.is_empty() && !finding.is_crash_or_hang() && !has_better_example
}
