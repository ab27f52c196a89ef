//! The results on which hypotheses are weighed.

use fastrand::Rng;

use crate::device::PrepareResult;
use crate::device::runner::{KernelRunner, RunResult};
use crate::generate::Generator;
use crate::kernel::Form;
use crate::reference::{
    Cause, Checker, Contract, Mismatch, Observation, Operands, Region, Results,
};
use crate::triage::model::ideal_results;

const PROBE_COUNT: usize = 2048;

/// Whose results a ranking is about.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ResultSource {
    Device(Form),
    /// The interpreter's, so that a kernel's own fault has the same cause on every real device.
    IdealDevice,
}

#[derive(Default)]
pub struct ProbeGroup {
    pub right: Vec<Observation>,
    pub wrong: Vec<Observation>,
}

/// A kernel's results on a fixed sample. Ordinary cases tell most, so they are kept apart.
pub struct Probes<'a> {
    contract: &'a Contract,
    source: ResultSource,
    pub ordinary: ProbeGroup,
    /// The tiny and the extreme cases.
    pub edge: ProbeGroup,
}

impl<'a> Probes<'a> {
    pub fn run(
        runner: &KernelRunner<'a>,
        generator: &Generator,
        source: ResultSource,
    ) -> RunResult<Self> {
        let contract = runner.contract;
        let form = match source {
            ResultSource::Device(form) => form,
            ResultSource::IdealDevice => runner.plain_form(),
        };
        let mut cases = sample(runner, generator, form)?;
        // A fault in a tail would else seem to spare most of the cases that it predicts.
        let batch = runner.evaluate_everywhere(form, &cases)?;
        cases.truncate(batch.len());
        let mut fails_on_device = vec![false; cases.len()];
        for (lane, _region) in Checker::new(contract, 0).wrong_lanes(&batch)? {
            fails_on_device[lane] = true;
        }

        let mut probes = Self {
            contract,
            source,
            ordinary: ProbeGroup::default(),
            edge: ProbeGroup::default(),
        };
        for (lane, &operands) in cases.iter().enumerate() {
            // The interpreter is slow, so under a tolerance the ideal device is taken to be right
            // where the real one is.
            let needs_interpreter =
                probes.are_ideal() && (fails_on_device[lane] || contract.tolerance.is_none());
            if needs_interpreter {
                if let Some(got) = ideal_results(runner, operands)? {
                    probes.check_and_add(operands, got);
                }
            } else if fails_on_device[lane] {
                probes.check_and_add(operands, batch.results(lane));
            } else {
                probes.add_right(operands, batch.results(lane));
            }
        }
        Ok(probes)
    }

    fn check_and_add(&mut self, operands: Operands, got: Results) {
        match Mismatch::confirm(self.contract, operands, got) {
            Some(mismatch) => self.add(Observation {
                operands,
                expected: mismatch.expected,
                got,
            }),
            None => self.add_right(operands, got),
        }
    }

    fn add_right(&mut self, operands: Operands, got: Results) {
        self.add(Observation {
            operands,
            expected: got,
            got,
        });
    }

    fn add(&mut self, case: Observation) {
        let group = match self.contract.regions.region(case.operands, case.expected) {
            Region::Ordinary => &mut self.ordinary,
            // Infinities and NaN follow rules of their own.
            Region::Special => return,
            _ => &mut self.edge,
        };
        // The wrong zero counts as right here, since that is a cause of its own.
        if case.matches(self.contract.signature, case.expected) {
            group.right.push(case);
        } else {
            group.wrong.push(case);
        }
    }

    pub fn are_ideal(&self) -> bool {
        self.source == ResultSource::IdealDevice
    }

    /// Whether a kernel with this cause would give the case's result.
    pub fn is_predicted(&self, case: &Observation, cause: Cause) -> bool {
        self.contract.reference.predicts(cause, self.contract, case)
    }

    pub fn has_subnormal_result(&self, case: &Observation) -> bool {
        let dtype = self.contract.signature.output(0);
        dtype.is_subnormal(case.got[0])
    }

    pub fn has_finite_result(&self, case: &Observation) -> bool {
        let dtype = self.contract.signature.output(0);
        dtype.to_f64(case.got[0]).is_finite()
    }
}

/// The same cases every time. With constants, they all fit in one program.
fn sample(
    runner: &KernelRunner,
    generator: &Generator,
    form: Form,
) -> PrepareResult<Vec<Operands>> {
    let mut rng = Rng::with_seed(0);
    if !form.has_constants() {
        return Ok(generator.sample(&mut rng, PROBE_COUNT, 8));
    }
    let mut constants_rng = rng.fork();
    let slots = vec![form.constants(); runner.slots()?];
    let cases_by_slot = generator.table(&mut constants_rng, &mut rng, &slots, PROBE_COUNT);
    Ok(cases_by_slot.concat())
}
