//! From a failure to a finding with a simple example and a culprit.

use std::time::Instant;

use super::fixed_cases::FixedResults;
use super::kernel_test::KernelTest;
use crate::corpus::{Badness, Example, Finding};
use crate::device::runner::RunResult;
use crate::generate::complexity;
use crate::kernel::Form;
use crate::reference::{Mismatch, Region};
use crate::triage::{Class, Explainer, Shrinker};

/// So many of a class's failures among the fixed cases get a culprit of their own.
const PROBES: usize = 32;

pub struct FindingMaker<'a> {
    test: &'a KernelTest,
    explainer: &'a Explainer<'a>,
    shrinker: Shrinker<'a>,
    /// The form that the last failure was shrunk to.
    last_form: Option<Form>,
}

impl<'a> FindingMaker<'a> {
    pub fn new(test: &'a KernelTest, explainer: &'a Explainer<'a>) -> Self {
        Self {
            test,
            explainer,
            shrinker: Shrinker::new(explainer),
            last_form: None,
        }
    }

    /// With the simplest case of the failure's class and region.
    pub fn simplest(&mut self, class: Class, form: Form, mismatch: Mismatch) -> RunResult<Finding> {
        if let Some(known) = self.known(class, mismatch.region) {
            return Ok(known);
        }
        let (form, mismatch) = self.start_of_shrinking(class, form, mismatch)?;
        let shrunk = self.shrinker.shrink(form, class, mismatch)?;
        self.at_least_size(class, form, &shrunk)
    }

    /// Operands are shrunk at the least size, where most elements fail. If any size will do, a form
    /// with no length is quicker, since it takes many cases in one call.
    fn start_of_shrinking(
        &mut self,
        class: Class,
        form: Form,
        mismatch: Mismatch,
    ) -> RunResult<(Form, Mismatch)> {
        let explainer = self.explainer;
        let Some(least) = explainer.least_size(class.verdict, form, &mismatch, self.last_form)?
        else {
            return Ok((form, mismatch));
        };
        self.last_form = Some(least.form);
        let step = explainer.runner.sizes()?.map(|sizes| sizes.step);
        if form.mode.length == 0 && step == Some(least.form.mode.length) {
            return Ok((form, mismatch));
        }
        Ok((least.form, least.failure.mismatch))
    }

    fn at_least_size(
        &mut self,
        class: Class,
        form: Form,
        mismatch: &Mismatch,
    ) -> RunResult<Finding> {
        let explainer = self.explainer;
        let Some(least) = explainer.least_size(class.verdict, form, mismatch, self.last_form)?
        else {
            return self.unshrunk(class, form, mismatch);
        };
        self.last_form = Some(least.form);
        let mut finding = self.unshrunk(class, least.form, &least.failure.mismatch)?;
        finding.examples[0].index = Some(least.failure.element as u32);
        finding.worst = Some(finding.examples[0]);
        Ok(finding)
    }

    /// A finding for this case, if it is worse than all that `found` and the test have of its class.
    pub fn worst(
        &mut self,
        class: Class,
        form: Form,
        mismatch: Mismatch,
        found: &[Finding],
    ) -> RunResult<Option<Finding>> {
        let known = self.test.known_findings(class);
        let mut others: Vec<_> = found.iter().chain(&known).collect();
        others.retain(|other| other.class == class);
        let badness = Badness::of(&self.test.contract, &Example::of(form, &mismatch));
        // An audit has hundreds of kernels, and each culprit costs experiments.
        let is_worse_than = |other: &&Finding| match self.test.user_kernel {
            Some(_) => badness > other.badness(),
            None => badness.is_clearly_above(other.badness()),
        };
        if !others.iter().all(is_worse_than) {
            return Ok(None);
        }
        let finding = self.unshrunk(class, form, &mismatch)?;
        if others.iter().all(|other| other.needs_another_fix(&finding)) {
            return self.shrunk_with_culprit(finding, mismatch).map(Some);
        }
        Ok(Some(finding))
    }

    /// Findings for the gross failures among the fixed cases whose culprit `first` does not have.
    /// Shrinking alone would show only one of two faults that look alike.
    pub fn other_culprits(
        &mut self,
        first: &Finding,
        fixed: &FixedResults,
    ) -> RunResult<Vec<Finding>> {
        let form = fixed.form();
        let mut failures: Vec<_> = fixed.failures_of(first.class).collect();
        failures.retain(|mismatch| first.is_gross(&Example::of(form, mismatch)));
        let signature = self.test.contract.signature;
        failures.sort_by_cached_key(|each| (each.region, complexity(signature, each.operands)));
        let step = failures.len().div_ceil(PROBES).max(1);
        let mut findings: Vec<Finding> = Vec::new();
        for &mismatch in failures.into_iter().step_by(step) {
            let finding = self.unshrunk(first.class, form, &mismatch)?;
            let differs = |other: &Finding| other.needs_another_fix(&finding);
            if differs(first) && findings.iter().all(differs) {
                findings.push(self.shrunk_with_culprit(finding, mismatch)?);
            }
        }
        Ok(findings)
    }

    fn shrunk_with_culprit(&mut self, finding: Finding, mismatch: Mismatch) -> RunResult<Finding> {
        let class = finding.class;
        let form = finding.examples[0].form;
        let has_culprit = |simpler: &Mismatch| {
            let other = judged(self.test, self.explainer, class, form, simpler)?;
            Ok(other.has_same_culprit(&finding))
        };
        let shrunk = self
            .shrinker
            .shrink_while(form, class, mismatch, &has_culprit)?;
        let mut simplest = self.at_least_size(class, form, &shrunk)?;
        simplest.extend(&finding);
        Ok(simplest)
    }

    /// With the example that the test has already for this class and region, which need not be
    /// shrunk again.
    fn known(&self, class: Class, region: Region) -> Option<Finding> {
        let device = self.explainer.runner.device();
        self.test.known_findings(class).iter().find_map(|known| {
            let example = known.examples.iter().find(|each| each.region == region)?;
            Some(self.test.finding_again(device, known, *example))
        })
    }

    fn unshrunk(&self, class: Class, form: Form, mismatch: &Mismatch) -> RunResult<Finding> {
        judged(self.test, self.explainer, class, form, mismatch)
    }
}

fn judged(
    test: &KernelTest,
    explainer: &Explainer,
    class: Class,
    form: Form,
    mismatch: &Mismatch,
) -> RunResult<Finding> {
    let start = Instant::now();
    let judgement = explainer.judge(form, mismatch)?;
    tracing::debug!(seconds = start.elapsed().as_secs_f64(), "culprit");
    let example = Example::of(form, mismatch);
    Ok(test.finding(explainer.runner.device(), class, judgement, example))
}
