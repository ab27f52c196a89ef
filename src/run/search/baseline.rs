//! Comparing an edited kernel with the text that was accepted, by running both.

use anyhow::Result;

use super::KernelTest;
use super::fixed_cases::{FixedCases, error_size};
use crate::corpus::{Comparison, ErrorSize, Finding, Measurement};
use crate::device::Backend;
use crate::kernel::Form;
use crate::reference::{Batch, Checker, Mismatch};
use crate::triage::{Class, Explainer};

/// The accepted text of a kernel, on one thread's back end. It may not run there at all, as stored Python never does,
/// so a failure to run it only means that no comparison is made.
pub struct Baseline<'a> {
    test: &'a KernelTest,
    explainer: Explainer<'a>,
}

impl<'a> Baseline<'a> {
    pub fn new(test: &'a KernelTest, backend: &'a dyn Backend) -> Self {
        Self {
            test,
            explainer: test.explainer(backend),
        }
    }

    /// Whether this is the text that a finding is about.
    pub fn is_text_of(&self, finding: &Finding) -> bool {
        self.test.text() == finding.text()
    }

    fn measurement(&self, form: Form, class: Class) -> Option<Measurement> {
        Some(
            self.test
                .fixed_cases(&self.explainer, form)
                .ok()?
                .measurement(&self.explainer, class),
        )
    }

    /// Compares the edited kernel's failures of one class on the fixed cases with its own.
    pub fn compare(&self, class: Class, edited: &[Measurement]) -> Comparison {
        let mut comparison = Comparison::NotMade;
        for measurement in edited {
            let own = self.measurement(measurement.form, class);
            if let Some(own) = own.filter(|own| own.is_comparable(measurement)) {
                comparison = comparison.max(
                    measurement
                        .worsening(&own)
                        .map_or(Comparison::NoWorse, Comparison::Worse),
                );
            }
        }
        comparison
    }

    /// A sample of the edited kernel's wrong results among those that the edit has changed. Sampled apart, a rare new
    /// failure is not drowned by a common accepted one.
    pub fn changed_failures(&self, form: Form, edited: &Batch) -> Result<Vec<Mismatch>> {
        let contract = &self.test.contract;
        let mut own = edited.clone();
        if self
            .explainer
            .runner
            .run_buffers(form.mode, &mut own)
            .is_err()
        {
            return Ok(Vec::new());
        }
        if own
            .outputs
            .iter()
            .zip(&edited.outputs)
            .all(|(own, edited)| own.bytes() == edited.bytes())
        {
            return Ok(Vec::new());
        }
        let mut lanes: Vec<_> = (0..edited.len()).collect();
        lanes.retain(|&lane| {
            !contract
                .signature
                .same(own.results(lane), edited.results(lane))
        });
        let sample =
            Checker::new(contract, 0).sample(&edited.select(contract.signature, &lanes))?;
        Ok(sample.into_iter().map(|(_, mismatch)| mismatch).collect())
    }

    /// Says how one failure of the edited kernel goes beyond an accepted finding, if it does. `edited` has that
    /// kernel's results in the same form.
    pub fn worsening_at(
        &self,
        accepted: &Finding,
        edited: &FixedCases,
        mismatch: &Mismatch,
    ) -> Option<String> {
        let signature = accepted.contract.signature;
        let error = error_size(&self.explainer, accepted.class, mismatch);
        let own = self.test.fixed_cases(&self.explainer, edited.form).ok()?;
        // Rearranged float arithmetic fails on other cases than before, so there only a larger error says anything.
        if signature.output(0).is_float() && edited.is_rearranged_from(&own, signature) {
            let own = own.measurement(&self.explainer, accepted.class);
            let mut largest = own
                .in_region(mismatch.region)
                .map(|failures| failures.largest())
                .unwrap_or_default();
            let example = accepted
                .examples
                .iter()
                .find(|example| example.region == mismatch.region);
            largest.ulp = largest.ulp.max(
                example
                    .and_then(|example| example.largest_error)
                    .unwrap_or_default(),
            );
            if !error.is_clearly_above(largest) {
                return None;
            }
        }
        let before = self
            .explainer
            .runner
            .evaluate(edited.form, &[mismatch.operands])
            .ok()?
            .results(0);
        let error_before = match Mismatch::confirm(&self.test.contract, mismatch.operands, before) {
            Some(failure) => error_size(&self.explainer, accepted.class, &failure),
            None if self.test.contract.tolerance.is_none() => ErrorSize::default(),
            None => ErrorSize::of(signature, mismatch.expected, before),
        };
        error.is_clearly_above(error_before).then(|| {
            format!(
                "{} is now {}, where the accepted kernel gives {}",
                accepted.contract.show_call(mismatch.operands),
                signature.show_results(mismatch.got),
                signature.show_results(before)
            )
        })
    }
}
