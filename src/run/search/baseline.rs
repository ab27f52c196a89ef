//! Comparing an edited kernel with the text that was accepted, by running both.

use std::sync::Arc;

use anyhow::Result;

use super::fixed_cases::{FixedResults, error_size};
use super::kernel_test::KernelTest;
use crate::corpus::{Comparison, ErrorSize, Finding, Measurement};
use crate::device::Backend;
use crate::kernel::Form;
use crate::reference::{Batch, Cause, Checker, Contract, Mismatch, Operands, Region, Results};
use crate::triage::{Class, Explainer};

/// A few dozen cases may miss the largest error nearby, so the margin is wide.
const NEARBY_ERROR_FACTOR: f64 = 64.0;

/// The accepted text of a kernel, on one thread's back end. It may not run there at all, as stored
/// Python never does, so a failure to run it only means that no comparison is made.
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

    fn fixed_results(&self, form: Form) -> Option<Arc<FixedResults>> {
        self.test
            .fixed_results(&self.explainer, form)
            .ok()
            .flatten()
    }

    /// Compares the edited kernel's failures of one class on the fixed cases with its own.
    pub fn compare(&self, class: Class, edited: &[Measurement]) -> Comparison {
        let mut worst = Comparison::NotMade;
        for measurement in edited {
            let Some(own) = self.fixed_results(measurement.form) else {
                continue;
            };
            let own = own.measurement(class);
            if own.is_comparable(measurement) {
                let worsening = measurement.worsening(&own);
                worst = worst.max(worsening.map_or(Comparison::NoWorse, Comparison::Worse));
            }
        }
        worst
    }

    /// A sample of the edited kernel's wrong results among those that the edit has changed. Sampled
    /// apart, a rare new failure is not drowned by a common accepted one.
    pub fn changed_failures(&self, form: Form, edited: &Batch) -> Result<Vec<Mismatch>> {
        let contract = &self.test.contract;
        let signature = contract.signature;
        let runner = &self.explainer.runner;
        let mut own = edited.clone();
        if runner.run_buffers(form.mode, &mut own).is_err() || has_same_bytes(&own, edited) {
            return Ok(Vec::new());
        }
        let mut changed: Vec<_> = (0..edited.len()).collect();
        changed.retain(|&lane| !signature.same(own.results(lane), edited.results(lane)));
        let sample = Checker::new(contract, 0).sample(&edited.select(signature, &changed))?;
        Ok(sample.into_iter().map(|(_, mismatch)| mismatch).collect())
    }

    /// Says how one failure of the edited kernel goes beyond an accepted finding, if it does.
    /// `edited` has that kernel's results in the same form.
    pub fn worsening_at(
        &self,
        accepted: &Finding,
        edited: &FixedResults,
        mismatch: &Mismatch,
    ) -> Option<String> {
        let signature = accepted.contract.signature;
        let error = error_size(signature, accepted.class, mismatch);
        let own = self.fixed_results(edited.form())?;
        let runner = &self.explainer.runner;
        let batch = runner.evaluate(edited.form(), &[mismatch.operands]).ok()?;
        let before = batch.results(0);
        if !error.is_clearly_above(self.own_error(accepted.class, mismatch, before)) {
            return None;
        }
        // Rearranged float arithmetic fails on other cases than before, so there it takes an error
        // that is larger than any in the region, or far larger than those nearby.
        let is_rearranged = signature.output(0).is_float() && edited.is_rearranged_from(&own);
        if is_rearranged
            && !error.is_clearly_above(largest_error(accepted, &own, mismatch.region))
            && !self.is_far_above_nearby(accepted.class, edited.form(), mismatch, error)
        {
            return None;
        }
        Some(format!(
            "{} is now {}, where the accepted kernel gives {}",
            accepted.contract.show_call(mismatch.operands),
            signature.show_results(mismatch.got),
            signature.show_results(before)
        ))
    }

    /// Whether an inaccuracy dwarfs its own around the same case. An error that is accepted where
    /// the formula cancels says nothing of a place where it was accurate.
    fn is_far_above_nearby(
        &self,
        class: Class,
        form: Form,
        edited: &Mismatch,
        error: ErrorSize,
    ) -> bool {
        let contract = &self.test.contract;
        let Some(tolerance) = contract
            .tolerance
            .filter(|_| class.cause == Cause::Inaccurate)
        else {
            return false;
        };
        let cases = nearby_cases(contract, edited.operands);
        let Ok(batch) = self.explainer.runner.evaluate(form, &cases) else {
            return false;
        };
        let mut largest = tolerance.ulp.max(1.0);
        for (lane, &operands) in cases.iter().enumerate() {
            if let Some(truth) = contract.reference.truth(operands) {
                let own = ErrorSize::of(contract.signature, truth.expected, batch.results(lane));
                largest = largest.max(own.ulp);
            }
        }
        error.ulp > largest * NEARBY_ERROR_FACTOR
    }

    /// The error of its own result for the case of the edited kernel's failure.
    fn own_error(&self, class: Class, edited: &Mismatch, own: Results) -> ErrorSize {
        let contract = &self.test.contract;
        match Mismatch::confirm(contract, edited.operands, own) {
            Some(failure) => error_size(contract.signature, class, &failure),
            None if contract.tolerance.is_none() => ErrorSize::default(),
            None => ErrorSize::of(contract.signature, edited.expected, own),
        }
    }
}

/// The case itself, and those with one float operand moved by a step of each size up to a binade.
fn nearby_cases(contract: &Contract, operands: Operands) -> Vec<Operands> {
    let mut cases = vec![operands];
    for (index, dtype) in contract.signature.inputs().enumerate() {
        let places = dtype.format().map_or(0, |format| format.fraction_bits);
        for step in (0..places).flat_map(|place| [1 << place, -1 << place]) {
            let mut case = operands;
            case[index] = dtype.at_ordinal(dtype.ordinal(operands[index]) + step);
            cases.push(case);
        }
    }
    cases.retain(|&case| contract.admits(case));
    cases
}

fn has_same_bytes(left: &Batch, right: &Batch) -> bool {
    let mut columns = left.outputs.iter().zip(&right.outputs);
    columns.all(|(left, right)| left.bytes() == right.bytes())
}

/// The largest error that the accepted text is known to have in a region: on the fixed cases, or in
/// any search.
fn largest_error(accepted: &Finding, fixed: &FixedResults, region: Region) -> ErrorSize {
    let measurement = fixed.measurement(accepted.class);
    let failures = measurement.in_region(region);
    let mut largest = failures
        .map(|failures| failures.largest())
        .unwrap_or_default();
    let example = accepted
        .examples
        .iter()
        .find(|example| example.region == region);
    if let Some(searched) = example.and_then(|example| example.largest_error) {
        largest.ulp = largest.ulp.max(searched);
    }
    largest
}
