//! Turns wrong results into findings: explain, shrink, then try every form.

use std::collections::BTreeMap;

use anyhow::Result;

use super::KernelTest;
use super::baseline::Baseline;
use super::fixed_cases::FixedCases;
use super::forms::{sort_forms, try_all_forms};
use crate::corpus::{Comparison, Example, Finding, Measurement};
use crate::device::runner::{CrashOrHang, RunError, RunResult, catch_refusal};
use crate::device::{PrepareError, PrepareResult, Refusal};
use crate::kernel::{Form, Mode, Plan};
use crate::reference::{Batch, Cause, Checker, Mismatch, Region, Worst};
use crate::triage::{Class, Explainer, Shrinker, Verdict, judge_crash};

pub struct Collector<'a> {
    pub test: &'a KernelTest,
    pub explainer: &'a Explainer<'a>,
    /// The first failure of each class in each region.
    leads: BTreeMap<(Class, Region), (Form, Mismatch)>,
    /// The largest error in each region.
    peaks: [Option<f64>; 4],
    /// One for each accepted text, if the kernel has been edited since.
    baselines: Vec<Baseline<'a>>,
    /// The first case of each class that shows the edited kernel to be worse.
    regressions: BTreeMap<Class, String>,
    pub findings: Vec<Finding>,
}

impl<'a> Collector<'a> {
    pub fn new(test: &'a KernelTest, explainer: &'a Explainer<'a>) -> Self {
        let backend = explainer.runner.backend;
        Self {
            test,
            explainer,
            leads: BTreeMap::new(),
            peaks: [None; 4],
            baselines: test
                .earlier_texts()
                .iter()
                .map(|text| Baseline::new(text, backend))
                .collect(),
            regressions: BTreeMap::new(),
            findings: Vec::new(),
        }
    }

    /// Runs a batch under a plan without constants, and notes a sample of its wrong results.
    pub fn check(
        &mut self,
        plan: &Plan,
        checker: &mut Checker,
        batch: &mut Batch,
    ) -> RunResult<()> {
        let form = Form::buffers(self.test.contract.signature.arity(), plan.mode);
        let excluded = self.explainer.runner.run(plan, batch)?;
        let wrong_before = checker.tally.wrong;
        let sample = checker.sample(batch)?;
        checker.tally.cases -= excluded;
        checker.tally.excluded += excluded;
        sample
            .into_iter()
            .try_for_each(|(_, mismatch)| self.note(form, mismatch))?;
        if checker.tally.wrong > wrong_before {
            self.note_changes(form, batch)?;
        }
        Ok(())
    }

    /// Notes a sample of the wrong results that differ from those of the accepted text.
    pub fn note_changes(&mut self, form: Form, batch: &Batch) -> RunResult<()> {
        for index in 0..self.baselines.len() {
            for mismatch in self.baselines[index].changed_failures(form, batch)? {
                self.note(form, mismatch)?;
            }
        }
        Ok(())
    }

    pub fn note(&mut self, form: Form, mismatch: Mismatch) -> RunResult<()> {
        let class = self.explainer.classify(form, &mismatch)?;
        self.leads
            .entry((class, mismatch.region))
            .or_insert((form, mismatch));
        if class.cause == Cause::Inaccurate && mismatch.error > self.peaks[mismatch.region as usize]
        {
            self.peaks[mismatch.region as usize] = mismatch.error;
        }
        // With constants, asking the accepted text would cost a pipeline for each case.
        if !form.has_constants()
            && !self.regressions.contains_key(&class)
            && let Some((accepted, baseline)) = self.baseline(class)
            && let Ok(cases) = catch_refusal(self.test.fixed_cases(self.explainer, form))?
            && let Some(why) = baseline.worsening_at(accepted, &cases, &mismatch)
        {
            self.regressions.insert(class, why);
        }
        Ok(())
    }

    /// A generated program is tried on a few cases and then dropped, so nothing more is learnt about it.
    fn is_exploring(&self) -> bool {
        self.test.contract.reference.program().is_some()
    }

    /// The accepted finding of a class with its text, if the kernel has been edited since.
    fn baseline(&self, class: Class) -> Option<(&Finding, &Baseline<'a>)> {
        let accepted = self.test.accepted(class)?;
        Some((
            accepted,
            self.baselines
                .iter()
                .find(|baseline| baseline.is_text_of(accepted))?,
        ))
    }

    /// `None` if the kernel cannot be run in that form.
    fn measurement(&self, form: Form, class: Class) -> RunResult<Option<Measurement>> {
        let cases = catch_refusal(self.test.fixed_cases(self.explainer, form))?;
        Ok(cases
            .ok()
            .map(|cases| cases.measurement(self.explainer, class)))
    }

    /// Gives a sighting its figures on the fixed cases, and says how it compares with the accepted text.
    pub fn measure(&self, finding: &mut Finding) -> RunResult<()> {
        if self.is_exploring() {
            return Ok(());
        }
        let class = finding.class;
        for form in self
            .test
            .accepted(class)
            .unwrap_or(finding)
            .measured_forms()
        {
            finding.measurements.extend(self.measurement(form, class)?);
        }
        finding.comparison = match (self.regressions.get(&class), self.baseline(class)) {
            (Some(why), _) => Comparison::Worse(why.clone()),
            (None, Some((_, baseline))) => baseline.compare(class, &finding.measurements),
            (None, None) => Comparison::NotMade,
        };
        Ok(())
    }

    /// The fixed cases are run once anything has failed, and what fails among them is a finding too.
    fn note_fixed_cases(&mut self) -> RunResult<()> {
        if self.leads.is_empty() || self.is_exploring() {
            return Ok(());
        }
        let form = self.explainer.runner.plain_form();
        if let Ok(cases) = catch_refusal(self.test.fixed_cases(self.explainer, form))? {
            for &(class, mismatch) in &cases.failures {
                self.leads
                    .entry((class, mismatch.region))
                    .or_insert((form, mismatch));
            }
        }
        Ok(())
    }

    pub fn note_peaks(&mut self, form: Form, peaks: [Option<Worst>; 4]) -> RunResult<()> {
        let confirm = |peak: Worst| Mismatch::confirm(&self.test.contract, peak.operands, peak.got);
        let confirmed: Vec<_> = peaks.into_iter().flatten().filter_map(confirm).collect();
        confirmed
            .into_iter()
            .try_for_each(|mismatch| self.note(form, mismatch))
    }

    /// Makes findings of what was noted. One that the test already knows is not shrunk again.
    pub fn conclude(&mut self) -> RunResult<()> {
        self.note_fixed_cases()?;
        let mut shrinker = Shrinker::new(self.explainer);
        let device = self.explainer.runner.backend.device();
        while let Some((&(class, region), &(form, lead))) = self.leads.first_key_value() {
            let known = self
                .test
                .known()
                .iter()
                .find(|known| known.class == class)
                .cloned();
            let example = known.as_ref().and_then(|known| {
                known
                    .examples
                    .iter()
                    .find(|example| example.region == region)
            });
            let mut finding = match (&known, example) {
                (Some(known), Some(&example)) => {
                    let forms = if known.examples[0].region == region {
                        known.forms.clone()
                    } else {
                        Default::default()
                    };
                    Finding {
                        forms,
                        ..self
                            .test
                            .finding(device, class, known.reason.clone(), example)
                    }
                }
                _ => {
                    let shrunk = shrinker.shrink(form, class, lead)?;
                    let Mismatch {
                        operands,
                        expected,
                        got,
                        ..
                    } = shrunk;
                    let example = Example {
                        region,
                        form,
                        operands,
                        expected,
                        got: Some(got),
                        largest_error: None,
                    };
                    self.test.finding(
                        device,
                        class,
                        self.explainer.judge(form, &shrunk)?.reason,
                        example,
                    )
                }
            };
            finding.examples[0].largest_error =
                self.peaks[region as usize].filter(|_| class.cause == Cause::Inaccurate);
            self.measure(&mut finding)?;
            self.leads.pop_first();
            self.add(finding);
        }
        Ok(())
    }

    fn add(&mut self, finding: Finding) {
        match self
            .findings
            .iter_mut()
            .find(|known| known.class == finding.class)
        {
            Some(known) => known.extend(&finding),
            None => self.findings.push(finding),
        }
    }

    /// Tries in every form each finding that has not been yet, or only the accusations among them.
    pub fn try_all_forms(&mut self, all: bool) -> RunResult<()> {
        let runner = &self.explainer.runner;
        let known = self.test.known().clone();
        let outranked = |finding: &Finding| {
            known.iter().any(|known| {
                known.class == finding.class
                    && known.examples[0].region < finding.examples[0].region
            })
        };
        let mut pending: Vec<_> = self
            .findings
            .iter_mut()
            .filter(|finding| {
                finding.forms.fails.is_empty() && !finding.is_crash_or_hang() && !outranked(finding)
            })
            .filter(|finding| all || finding.class.verdict <= Verdict::Compiler)
            .collect();
        if pending.is_empty() {
            return Ok(());
        }
        let outcomes = try_all_forms(
            runner,
            &pending
                .iter()
                .map(|finding| finding.examples[0].operands)
                .collect::<Vec<_>>(),
        )?;
        for (finding, outcomes) in pending.iter_mut().zip(outcomes) {
            finding.forms = sort_forms(self.explainer, finding, &outcomes)?;
        }
        Ok(())
    }

    /// Takes the outcome of work on the test. A crash or hang becomes a finding, and is left out from then on. Gives
    /// the reason if the test cannot be run, and passes any other error on.
    pub fn settle(&mut self, outcome: RunResult<()>) -> Result<Option<Refusal>> {
        let crash = match outcome {
            Ok(()) => return Ok(None),
            Err(RunError::Refusal(refusal)) => return Ok(Some(refusal)),
            Err(RunError::CrashOrHang(crash)) => *crash,
            Err(RunError::Other(error)) => return Err(error),
        };
        match self.add_crash(crash) {
            Ok(()) => Ok(None),
            Err(PrepareError::Refusal(refusal)) => Ok(Some(refusal)),
            Err(PrepareError::Other(error)) => Err(error),
        }
    }

    fn add_crash(&mut self, crash: CrashOrHang) -> PrepareResult<()> {
        let mut crashes = vec![crash];
        let measurement = if self.is_exploring() {
            None
        } else {
            Some(self.exclude(&mut crashes)?)
        };
        for crash in &crashes {
            let mut finding = self.crash_finding(crash)?;
            finding.measurements.extend(measurement.clone());
            self.add(finding);
        }
        // What was noted before is kept, unless shrinking it meets the same end.
        match self.conclude() {
            Err(RunError::Other(error)) => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Leaves out a crash or hang, and adds every other one among the fixed cases. Gives how much of those is left out.
    fn exclude(&self, crashes: &mut Vec<CrashOrHang>) -> PrepareResult<Measurement> {
        let runner = &self.explainer.runner;
        let form = Form::buffers(self.test.contract.signature.arity(), Mode::default());
        let fixed = FixedCases::new(self.explainer, form)?;
        while let Some(latest) = crashes.last() {
            self.test.exclusions.add(runner, latest)?;
            match runner.evaluate(form, &fixed.cases) {
                Ok(_) | Err(RunError::Refusal(_)) => break,
                Err(RunError::CrashOrHang(crash)) => crashes.push(*crash),
                Err(RunError::Other(error)) => return Err(error.into()),
            }
        }
        Ok(fixed.measurement_of_exclusions(self.explainer))
    }

    fn crash_finding(&self, crash: &CrashOrHang) -> PrepareResult<Finding> {
        let runner = &self.explainer.runner;
        let CrashOrHang { form, operands, .. } = *crash;
        let (cause, judgement) = judge_crash(runner, crash)?;
        let expected = runner.contract.expected(operands);
        let region = runner.contract.regions.region(operands, expected);
        let example = Example {
            region,
            form,
            operands,
            expected,
            got: None,
            largest_error: None,
        };
        let class = Class {
            verdict: judgement.verdict,
            cause,
        };
        Ok(self
            .test
            .finding(runner.backend.device(), class, judgement.reason, example))
    }
}
