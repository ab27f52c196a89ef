//! Running a kernel on a fixed set of cases, so that two texts or two drivers can be compared.

use fastrand::Rng;

use crate::corpus::{ErrorSize, Measurement, RegionFailures};
use crate::device::PrepareResult;
use crate::device::runner::RunResult;
use crate::generate::simple_cases;
use crate::kernel::Form;
use crate::reference::{Checker, Mismatch, Operands, Region, Results, Signature};
use crate::triage::{Class, Explainer, Verdict};

/// Each failure needs a verdict, and an audit has hundreds of built-in kernels, which only a driver can change.
const USER_KERNEL_CASES: usize = 4096;
const BUILT_IN_CASES: usize = 256;
const CASES_PER_RECIPE: usize = 2;

/// The fixed cases of one form, and those of them that fail.
pub struct FixedCases {
    pub form: Form,
    pub cases: Vec<Operands>,
    /// The region of each case.
    regions: Vec<Region>,
    results: Vec<Results>,
    is_wrong: Vec<bool>,
    pub failures: Vec<(Class, Mismatch)>,
}

impl FixedCases {
    /// The cases, not yet run.
    pub fn new(explainer: &Explainer, form: Form) -> PrepareResult<Self> {
        let runner = &explainer.runner;
        let contract = runner.contract;
        let count = if runner.kernel.origin.is_some() {
            USER_KERNEL_CASES
        } else {
            BUILT_IN_CASES
        };
        let rng = &mut Rng::with_seed(0);
        let mut cases = match form.has_constants() {
            true => {
                let slots = vec![form.constants(); runner.slots()?];
                explainer
                    .generator
                    .table(&mut rng.fork(), rng, &slots, count)
                    .concat()
            }
            false => {
                let mut cases = simple_cases(contract);
                cases.truncate(count / 4);
                cases.extend(explainer.generator.sample(
                    rng,
                    count - cases.len(),
                    CASES_PER_RECIPE,
                ));
                cases
            }
        };
        cases.sort_unstable();
        cases.dedup();
        let regions = cases
            .iter()
            .map(|&operands| contract.region(operands))
            .collect();
        Ok(Self {
            form,
            regions,
            cases,
            results: Vec::new(),
            is_wrong: Vec::new(),
            failures: Vec::new(),
        })
    }

    pub fn run(mut self, explainer: &Explainer) -> RunResult<Self> {
        let contract = explainer.runner.contract;
        let batch = explainer.runner.evaluate(self.form, &self.cases)?;
        self.results = (0..batch.len()).map(|lane| batch.results(lane)).collect();
        self.is_wrong = vec![false; batch.len()];
        for (lane, _) in Checker::new(contract, 0).wrong_lanes(&batch)? {
            if let Some(mismatch) =
                Mismatch::confirm(contract, self.cases[lane], batch.results(lane))
            {
                self.is_wrong[lane] = true;
                self.failures
                    .push((explainer.classify(self.form, &mismatch)?, mismatch));
            }
        }
        Ok(self)
    }

    /// Whether an edit has moved errors about, and has not only mended some cases or only broken some.
    pub fn is_rearranged_from(&self, before: &Self, signature: Signature) -> bool {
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

    /// The failures of one class.
    pub fn measurement(&self, explainer: &Explainer, class: Class) -> Measurement {
        let own = self.failures.iter().filter(|(other, _)| *other == class);
        self.summarise(
            explainer,
            own.map(|(_, mismatch)| (mismatch.region, error_size(explainer, class, mismatch))),
        )
    }

    /// The cases that are left out because they crash or hang.
    pub fn measurement_of_exclusions(&self, explainer: &Explainer) -> Measurement {
        let runner = &explainer.runner;
        let excluded = runner.excluded(self.form);
        let cases = self.cases.iter().zip(&self.regions);
        let left_out =
            cases.filter(|&(&operands, _)| excluded.holds(runner.contract.signature, operands));
        self.summarise(
            explainer,
            left_out.map(|(_, &region)| (region, ErrorSize::default())),
        )
    }

    fn summarise(
        &self,
        explainer: &Explainer,
        failures: impl Iterator<Item = (Region, ErrorSize)>,
    ) -> Measurement {
        let mut failures: Vec<_> = failures.collect();
        failures.sort_by_key(|(region, _)| *region);
        let regions = failures
            .chunk_by(|left, right| left.0 == right.0)
            .filter_map(|failures| {
                let region = failures[0].0;
                let cases = self
                    .regions
                    .iter()
                    .filter(|&&other| other == region)
                    .count();
                RegionFailures::new(
                    region,
                    cases as u32,
                    failures.iter().map(|&(_, error)| error).collect(),
                )
            });
        let arity = self.form.arity;
        let bytes: Vec<_> = self
            .cases
            .iter()
            .flat_map(|case| &case[..arity])
            .flat_map(|bits| bits.to_le_bytes())
            .collect();
        let hash = sha1_smol::Sha1::from(bytes).digest().to_string();
        Measurement {
            device: explainer.runner.backend.device().clone(),
            form: self.form,
            case_set: hash[..8].into(),
            regions: regions.collect(),
        }
    }
}

/// What an undefined instruction leaves is as bad as can be, whatever it happens to be this time.
pub fn error_size(explainer: &Explainer, class: Class, mismatch: &Mismatch) -> ErrorSize {
    let signature = explainer.runner.contract.signature;
    match class.verdict {
        Verdict::Undefined => ErrorSize {
            ulp: ErrorSize::ceiling(signature.output(0)),
            scaled: 1.0,
        },
        _ => ErrorSize::of(signature, mismatch.expected, mismatch.got),
    }
}
