//! Searching for a fault that has only moved to another form, or to other operands, and so is not
//! fixed.

use std::collections::HashSet;

use super::trial::admitted_examples;
use crate::corpus::Finding;
use crate::device::runner::RunResult;
use crate::kernel::Mode;
use crate::reference::{Mismatch, Operands};
use crate::run::search::{
    Collector, KernelTest, OtherForms, Sampler, SimpleCases, Variation, try_all_forms,
};
use crate::triage::{Class, Explainer};

const CASES_PER_VARIATION: u64 = 1 << 18;

/// The searches for all of one kernel's findings.
pub struct NearbySearch<'a> {
    test: &'a KernelTest,
    explainer: &'a Explainer<'a>,
    /// These do not depend on the finding, so each is sampled once.
    sampled: HashSet<Variation>,
    pub found: Vec<Finding>,
}

impl<'a> NearbySearch<'a> {
    pub fn new(test: &'a KernelTest, explainer: &'a Explainer<'a>) -> Self {
        Self {
            test,
            explainer,
            sampled: HashSet::new(),
            found: Vec::new(),
        }
    }

    pub fn found_of(&self, class: Class) -> impl Iterator<Item = &Finding> {
        self.found.iter().filter(move |found| found.class == class)
    }

    /// Tries the finding's examples in every form, and then samples every variation.
    pub fn search(&mut self, finding: &Finding) -> RunResult<()> {
        let examples = admitted_examples(&self.test.contract, finding);
        let cases: Vec<_> = examples.map(|example| example.operands).collect();
        self.collect(|collector| check_in_every_form(collector, &cases))?;

        let mut variations = vec![Variation::Buffers(Mode::default())];
        variations.extend(Variation::all(&self.explainer.runner)?);
        for variation in variations {
            if self.sampled.insert(variation) {
                self.collect(|collector| sample(collector, variation))?;
            }
        }
        Ok(())
    }

    fn collect(
        &mut self,
        work: impl FnOnce(&mut Collector) -> RunResult<()>,
    ) -> anyhow::Result<()> {
        let mut collector = Collector::new(self.test, self.explainer);
        collector.collect(|collector| {
            work(collector)?;
            Ok(OtherForms::Skip)
        })?;
        self.found.append(&mut collector.findings);
        Ok(())
    }
}

fn check_in_every_form(collector: &mut Collector, cases: &[Operands]) -> RunResult<()> {
    let runner = collector.runner;
    for (&operands, outcomes) in cases.iter().zip(try_all_forms(runner, cases)?) {
        for (form, got) in outcomes {
            if let Some(mismatch) = Mismatch::confirm(runner.contract, operands, got) {
                collector.add_failure(form, mismatch)?;
            }
        }
    }
    Ok(())
}

fn sample(collector: &mut Collector, variation: Variation) -> RunResult<()> {
    let mut sampler = Sampler::new(collector, 0, CASES_PER_VARIATION);
    match variation {
        Variation::Buffers(mode) => sampler.finish_with_buffers(mode, SimpleCases::First),
        _ => sampler.try_variation(variation),
    }
}
