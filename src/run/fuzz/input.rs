//! What a libFuzzer input means: a test, a form, and recipes that expand to a batch.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use anyhow::Result;
use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;

use super::{FuzzTarget, features};
use crate::device::Backend;
use crate::device::runner::RunResult;
use crate::generate::Recipe;
use crate::kernel::{Form, Mode};
use crate::number::lanes::LANES;
use crate::reference::{Batch, Cause, Checker, Mismatch, Region};
use crate::run::search::{
    CASES_PER_TREE, Collector, JobResult, KernelTest, ProgramSearch, Sampler, Step,
};
use crate::triage::{Explainer, Verdict};

const RECIPES: usize = 8;
/// A dispatch and libFuzzer's own bookkeeping cost as much as thousands of cases.
const BLOCKS_PER_RECIPE: usize = 8;
/// One input in so many leaves the plain form.
const STEP_ODDS: u8 = 8;
/// Constants come from one of so many seeds, since each set costs a pipeline.
const TABLES: u8 = 2;
const TABLE_CASES: u64 = 2048;
/// After so many verdicts on one cause in one region and form, only one input in `LATER_ODDS` gets more.
const EARLY_VERDICTS: u32 = 64;
const LATER_ODDS: u32 = 16;

#[derive(Debug)]
struct Input {
    test: u16,
    /// Which step from the plain form, and which table of constants.
    step: Option<(u8, u8)>,
    recipes: [Recipe; RECIPES],
}

impl<'a> Arbitrary<'a> for Input {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        // libFuzzer starts with very short inputs, so what one lacks is drawn from its hash.
        let data = bytes.bytes(bytes.len())?;
        let mut rng = Rng::with_seed(bytemuck::pod_read_unaligned(
            &sha1_smol::Sha1::from(data).digest().bytes()[..8],
        ));
        let padded: Vec<_> = data
            .iter()
            .copied()
            .chain(std::iter::repeat_with(|| rng.u8(..)))
            .take(32 * RECIPES)
            .collect();
        let (test, odds, step, recipes): (u16, u8, (u8, u8), _) =
            Unstructured::new(&padded).arbitrary()?;
        Ok(Self {
            test,
            step: (odds % STEP_ODDS == STEP_ODDS - 1).then_some((step.0, step.1 % TABLES)),
            recipes,
        })
    }
}

struct Prepared<'a> {
    explainer: Explainer<'a>,
    steps: Option<Vec<Step>>,
    /// How many inputs have had a failure of each kind.
    seen: HashMap<(Form, Region, Cause), u32>,
}

/// Runs the inputs of one target. An input always finds, in a new fuzzer, all that it ever finds.
pub struct Fuzzer<'a> {
    target: FuzzTarget,
    tests: &'a [KernelTest],
    prepared: Vec<Prepared<'a>>,
}

impl<'a> Fuzzer<'a> {
    pub fn new(target: FuzzTarget, backend: &'a dyn Backend, tests: &'a [KernelTest]) -> Self {
        let prepared = tests
            .iter()
            .map(|test| Prepared {
                explainer: test.explainer(backend),
                steps: None,
                seen: HashMap::new(),
            })
            .collect();
        Self {
            target,
            tests,
            prepared,
        }
    }

    /// What the input finds, shrunk and marked with its hash. `None` if its test is retired.
    pub fn run(&mut self, data: &[u8]) -> Result<Option<JobResult>> {
        let mut entry = if self.target == FuzzTarget::Fold {
            self.run_tree(data)?
        } else {
            self.run_recipes(data)?
        };
        for finding in entry.iter_mut().flat_map(|entry| &mut entry.findings) {
            finding.artifacts = vec![self.target.artifact(data)];
        }
        Ok(entry)
    }

    fn run_tree(&self, data: &[u8]) -> Result<Option<JobResult>> {
        let bytes = &mut Unstructured::new(data);
        let index = usize::from(bytes.arbitrary::<u8>()?) % self.tests.len();
        if self.tests[index].retired.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut programs = ProgramSearch::new(
            self.prepared[index].explainer.runner.backend,
            &self.tests[index],
            index,
        );
        features::record_tree(index, &programs.try_tree(bytes, CASES_PER_TREE)?);
        Ok(Some(programs.entry))
    }

    fn run_recipes(&mut self, data: &[u8]) -> Result<Option<JobResult>> {
        let input = Input::arbitrary(&mut Unstructured::new(data))?;
        let index = usize::from(input.test) % self.tests.len();
        let (
            test,
            Prepared {
                explainer,
                steps,
                seen,
            },
        ) = (&self.tests[index], &mut self.prepared[index]);
        if test.retired.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut sampler = Sampler::new(Collector::new(test, explainer), 0, TABLE_CASES);
        let mut work = || {
            if input.step.is_some() && steps.is_none() {
                *steps = Some(Step::all(&explainer.runner)?);
            }
            let step = input
                .step
                .zip(steps.as_ref())
                .and_then(|((pick, table), steps)| {
                    Some((*steps.iter().cycle().nth(pick.into())?, table))
                });
            let outcome = match step {
                Some((Step::Constants(mode), table)) => sampler.try_constants(
                    mode,
                    &mut Rng::with_seed(table.into()),
                    &mut input.recipes[0].rng(),
                ),
                Some((Step::Identities(mode), _)) => sampler.try_identities(mode),
                Some((Step::Buffers(mode), _)) => {
                    check(&mut sampler, index, mode, &input.recipes, seen)
                }
                None => check(
                    &mut sampler,
                    index,
                    explainer.runner.plain_form().mode,
                    &input.recipes,
                    seen,
                ),
            };
            if step.is_some() {
                test.tolerate(outcome)?
            } else {
                outcome?
            }
            sampler.collector.conclude()?;
            sampler.collector.try_all_forms(true)
        };
        let outcome = work();
        let unsupported = sampler.collector.settle(outcome)?;
        let findings = sampler.collector.findings;
        Ok(Some(JobResult {
            test: index,
            tally: sampler.tally,
            findings,
            warning: None,
            unsupported,
        }))
    }
}

fn check(
    sampler: &mut Sampler,
    index: usize,
    mode: Mode,
    recipes: &[Recipe],
    seen: &mut HashMap<(Form, Region, Cause), u32>,
) -> RunResult<()> {
    let (test, explainer) = (sampler.collector.test, sampler.collector.explainer);
    let mut batch = Batch::new(test.contract.signature);
    batch.resize(recipes.len() * BLOCKS_PER_RECIPE * LANES);
    test.generator
        .write(recipes.iter().cloned(), BLOCKS_PER_RECIPE, &mut batch);
    explainer.runner.run_buffers(mode, &mut batch)?;
    let (mut checker, mut sample) = (
        Checker::new(&test.contract, recipes[0].rng().u64(..)),
        Vec::<(usize, Mismatch)>::new(),
    );
    for position in 0..batch.blocks() {
        checker.sample_block(&batch, position, &mut sample)?;
        if position % BLOCKS_PER_RECIPE == 0 {
            features::record(index, mode, &test.contract, &checker);
        }
    }
    sampler.tally.add(&checker.tally);
    let form = Form::buffers(test.contract.signature.arity(), mode);
    if checker.tally.wrong > 0 {
        sampler.collector.note_changes(form, &batch)?;
    }
    let mut due = HashMap::new();
    for (_, mismatch) in sample {
        let kind = (
            form,
            mismatch.region,
            explainer.cause(Verdict::Unexplained, form, &mismatch)?,
        );
        let is_due = due.entry(kind).or_insert_with(|| {
            let count = seen
                .entry(kind)
                .and_modify(|count| *count = count.wrapping_add(1))
                .or_default();
            *count < EARLY_VERDICTS || count.is_multiple_of(LATER_ODDS)
        });
        if *is_due {
            sampler.collector.note(form, mismatch)?;
        }
    }
    Ok(())
}
