//! Running a kernel on a fixed set of cases, so that two texts or two drivers can be compared.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::ranges::ranges;
use crate::corpus::{ErrorSize, Measurement, RegionFailures};
use crate::device::runner::{KernelRunner, RunResult};
use crate::device::{DeviceId, PrepareResult};
use crate::generate::simple_cases;
use crate::kernel::Form;
use crate::reference::{Checker, Mismatch, Operands, Region, Results, Signature};
use crate::triage::{Class, Explainer, Verdict};

/// Each failure needs a verdict, and an audit has hundreds of built-in kernels, which only a driver
/// can change.
const USER_KERNEL_CASES: usize = 4096;
const BUILT_IN_CASES: usize = 256;
/// In a form with a length.
const MAX_CALLS: usize = 256;
const CASES_PER_RECIPE: usize = 2;

type ErrorsByRegion = BTreeMap<Region, Vec<ErrorSize>>;

/// The fixed cases of one form, on one device.
pub struct FixedCases {
    pub form: Form,
    pub cases: Vec<Operands>,
    /// The region of each case.
    regions: Vec<Region>,
    signature: Signature,
    device: DeviceId,
}

/// What a kernel made of them.
pub struct FixedResults {
    cases: FixedCases,
    /// One for each case.
    results: Vec<Results>,
    is_wrong: Vec<bool>,
    pub failures: Vec<(Class, Mismatch)>,
}

impl FixedCases {
    /// `None` for a generated program. Nobody edits one or means it to be right, so how often it
    /// fails says nothing.
    pub fn choose(explainer: &Explainer, form: Form) -> PrepareResult<Option<Self>> {
        let runner = &explainer.runner;
        let contract = runner.contract;
        if contract.reference.program().is_some() {
            return Ok(None);
        }
        let mut cases = draw_cases(explainer, form)?;
        cases.sort_unstable();
        cases.dedup();
        let regions = cases
            .iter()
            .map(|&operands| contract.region(operands))
            .collect();
        Ok(Some(Self {
            form,
            cases,
            regions,
            signature: contract.signature,
            device: runner.device().clone(),
        }))
    }

    pub fn run(self, explainer: &Explainer) -> RunResult<FixedResults> {
        let runner = &explainer.runner;
        let batch = runner.evaluate(self.form, &self.cases)?;
        let results: Vec<_> = (0..batch.len()).map(|lane| batch.results(lane)).collect();
        let mut is_wrong = vec![false; batch.len()];
        let mut failures = Vec::new();
        for (lane, _) in Checker::new(runner.contract, 0).wrong_lanes(&batch)? {
            if let Some(mismatch) =
                Mismatch::confirm(runner.contract, self.cases[lane], results[lane])
            {
                is_wrong[lane] = true;
                failures.push((explainer.classify(self.form, &mismatch)?, mismatch));
            }
        }
        Ok(FixedResults {
            cases: self,
            results,
            is_wrong,
            failures,
        })
    }

    /// Measures the cases that are left out because they crash or hang.
    pub fn measure_exclusions(&self, runner: &KernelRunner) -> Measurement {
        let excluded = runner.excluded(self.form);
        let mut errors = ErrorsByRegion::new();
        for (&operands, &region) in self.cases.iter().zip(&self.regions) {
            if excluded.holds(self.signature, operands) {
                errors.entry(region).or_default().push(ErrorSize::default());
            }
        }
        self.measurement(errors)
    }

    fn measurement(&self, errors: ErrorsByRegion) -> Measurement {
        let mut regions = Vec::new();
        for (region, errors) in errors {
            let cases = self
                .regions
                .iter()
                .filter(|&&other| other == region)
                .count();
            regions.extend(RegionFailures::new(region, cases as u32, errors));
        }
        Measurement {
            device: self.device.clone(),
            form: self.form,
            case_set: self.hash(),
            regions,
            cases: Some(self.cases.len() as u32),
            ranges: Vec::new(),
        }
    }

    /// Tells this set from those of other versions of the generator.
    fn hash(&self) -> String {
        let mut hash = sha1_smol::Sha1::new();
        for case in &self.cases {
            for bits in &case[..self.form.arity] {
                hash.update(&bits.to_le_bytes());
            }
        }
        hash.digest().to_string()[..8].into()
    }
}

fn draw_cases(explainer: &Explainer, form: Form) -> PrepareResult<Vec<Operands>> {
    let runner = &explainer.runner;
    let generator = explainer.generator;
    let count = match runner.kernel.origin {
        Some(_) => USER_KERNEL_CASES,
        None => BUILT_IN_CASES,
    };
    let count = match form.mode.length as usize {
        0 => count,
        length => count.min(length * MAX_CALLS),
    };
    let rng = &mut Rng::with_seed(0);
    if form.has_constants() {
        let slots = vec![form.constants(); runner.slots()?];
        return Ok(generator
            .table(&mut rng.fork(), rng, &slots, count)
            .concat());
    }
    let mut cases = simple_cases(runner.contract);
    cases.truncate(count / 4);
    cases.extend(generator.sample(rng, count - cases.len(), CASES_PER_RECIPE));
    Ok(cases)
}

impl FixedResults {
    pub fn form(&self) -> Form {
        self.cases.form
    }

    /// Measures the failures of one class.
    pub fn measurement(&self, class: Class) -> Measurement {
        let mut errors = ErrorsByRegion::new();
        for mismatch in self.failures_of(class) {
            let error = error_size(self.cases.signature, class, mismatch);
            errors.entry(mismatch.region).or_default().push(error);
        }
        let mut measurement = self.cases.measurement(errors);
        if measurement.failed() > 0 {
            for (index, dtype) in self.cases.signature.inputs().enumerate() {
                let values = self.failures_of(class).map(|each| each.operands[index]);
                measurement.ranges.push(ranges(dtype, values));
            }
        }
        measurement
    }

    pub fn failures_of(&self, class: Class) -> impl Iterator<Item = &Mismatch> {
        let failures = self.failures.iter();
        failures.filter_map(move |(other, mismatch)| (*other == class).then_some(mismatch))
    }

    /// Whether an edit has moved errors about, and has not only mended some cases or only broken
    /// some.
    pub fn is_rearranged_from(&self, before: &Self) -> bool {
        let signature = self.cases.signature;
        let mut has_mended = false;
        let mut has_broken = false;
        for (lane, (&now, &earlier)) in self.results.iter().zip(&before.results).enumerate() {
            match (before.is_wrong[lane], self.is_wrong[lane]) {
                (true, false) => has_mended = true,
                (false, true) => has_broken = true,
                _ if !signature.same(now, earlier) => return true,
                _ => {}
            }
        }
        has_mended && has_broken
    }
}

/// What an undefined instruction leaves is as bad as can be, whatever it happens to be this time.
pub fn error_size(signature: Signature, class: Class, mismatch: &Mismatch) -> ErrorSize {
    match class.verdict {
        Verdict::Undefined => ErrorSize {
            ulp: ErrorSize::ceiling(signature.output(0)),
            scaled: 1.0,
        },
        _ => ErrorSize::of(signature, mismatch.expected, mismatch.got),
    }
}
