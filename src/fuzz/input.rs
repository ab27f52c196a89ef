//! What a libFuzzer input means: a unit, a form, and recipes that expand to a batch.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use anyhow::Result;
use arbitrary::{Arbitrary, Unstructured};
use fastrand::Rng;

use super::{FuzzTarget, features};
use crate::backend::Backend;
use crate::batch::Batch;

use crate::explain::{Cause, Explainer, Verdict};
use crate::generate::Recipe;
use crate::kernel::{Form, Mode};
use crate::number::lanes::LANES;
use crate::op::Region;
use crate::screen::{Checker, Mismatch};
use crate::search::{CASES_PER_TREE, Entry, Grove, Inquiry, Step, Unit, Visit};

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
    unit: u16,
    /// Which step from the plain form, and which table of constants.
    step: Option<(u8, u8)>,
    recipes: [Recipe; RECIPES],
}

impl<'a> Arbitrary<'a> for Input {
    fn arbitrary(bytes: &mut Unstructured<'a>) -> arbitrary::Result<Self> {
        // libFuzzer starts with very short inputs, so what one lacks is drawn from its hash.
        let data = bytes.bytes(bytes.len())?;
        let mut rng = Rng::with_seed(bytemuck::pod_read_unaligned(&sha1_smol::Sha1::from(data).digest().bytes()[..8]));
        let padded: Vec<_> =
            data.iter().copied().chain(std::iter::repeat_with(|| rng.u8(..))).take(32 * RECIPES).collect();
        let (unit, odds, step, recipes): (u16, u8, (u8, u8), _) = Unstructured::new(&padded).arbitrary()?;
        Ok(Self { unit, step: (odds % STEP_ODDS == STEP_ODDS - 1).then_some((step.0, step.1 % TABLES)), recipes })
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
    units: &'a [Unit],
    prepared: Vec<Prepared<'a>>,
}

impl<'a> Fuzzer<'a> {
    pub fn new(target: FuzzTarget, backend: &'a dyn Backend, units: &'a [Unit]) -> Self {
        let prepared = units
            .iter()
            .map(|unit| Prepared { explainer: unit.explainer(backend), steps: None, seen: HashMap::new() })
            .collect();
        Self { target, units, prepared }
    }

    /// What the input finds, shrunk and marked with its hash. `None` if its unit is retired.
    pub fn run(&mut self, data: &[u8]) -> Result<Option<Entry>> {
        let mut entry = if self.target == FuzzTarget::Fold { self.run_tree(data)? } else { self.run_recipes(data)? };
        for finding in entry.iter_mut().flat_map(|entry| &mut entry.findings) {
            finding.artifacts = vec![self.target.artifact(data)];
        }
        Ok(entry)
    }

    fn run_tree(&self, data: &[u8]) -> Result<Option<Entry>> {
        let bytes = &mut Unstructured::new(data);
        let index = usize::from(bytes.arbitrary::<u8>()?) % self.units.len();
        if self.units[index].retired.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut grove = Grove::new(self.prepared[index].explainer.subject.backend, &self.units[index], index);
        features::record_tree(index, &grove.try_tree(bytes, CASES_PER_TREE)?);
        Ok(Some(grove.entry))
    }

    fn run_recipes(&mut self, data: &[u8]) -> Result<Option<Entry>> {
        let input = Input::arbitrary(&mut Unstructured::new(data))?;
        let index = usize::from(input.unit) % self.units.len();
        let (unit, Prepared { explainer, steps, seen }) = (&self.units[index], &mut self.prepared[index]);
        if unit.retired.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let mut visit = Visit::new(Inquiry::new(unit, explainer), 0, TABLE_CASES);
        let mut work = || {
            if input.step.is_some() && steps.is_none() {
                *steps = Some(Step::all(&explainer.subject)?);
            }
            let step = input
                .step
                .zip(steps.as_ref())
                .and_then(|((pick, table), steps)| Some((*steps.iter().cycle().nth(pick.into())?, table)));
            let outcome = match step {
                Some((Step::Constants(mode), table)) => {
                    visit.try_constants(mode, &mut Rng::with_seed(table.into()), &mut input.recipes[0].rng())
                }
                Some((Step::Identities(mode), _)) => visit.try_identities(mode),
                Some((Step::Buffers(mode), _)) => check(&mut visit, index, mode, &input.recipes, seen),
                None => check(&mut visit, index, explainer.subject.plain_form().mode, &input.recipes, seen),
            };
            if step.is_some() {
                unit.tolerate(outcome)?
            } else {
                outcome?
            }
            visit.inquiry.conclude()?;
            visit.inquiry.survey(true)
        };
        let outcome = work();
        let unsupported = visit.inquiry.settle(outcome)?;
        let findings = visit.inquiry.findings;
        Ok(Some(Entry { unit: index, tally: visit.tally, findings, warning: None, unsupported }))
    }
}

fn check(
    visit: &mut Visit,
    index: usize,
    mode: Mode,
    recipes: &[Recipe],
    seen: &mut HashMap<(Form, Region, Cause), u32>,
) -> Result<()> {
    let (unit, explainer) = (visit.inquiry.unit, visit.inquiry.explainer);
    let mut batch = Batch::new(unit.contract.signature);
    batch.resize(recipes.len() * BLOCKS_PER_RECIPE * LANES);
    unit.generator.write(recipes.iter().cloned(), BLOCKS_PER_RECIPE, &mut batch);
    explainer.subject.run_buffers(mode, &mut batch)?;
    let (mut checker, mut sample) =
        (Checker::new(&unit.contract, recipes[0].rng().u64(..)), Vec::<(usize, Mismatch)>::new());
    for position in 0..batch.blocks() {
        checker.sample_block(&batch, position, &mut sample)?;
        if position % BLOCKS_PER_RECIPE == 0 {
            features::record(index, mode, &unit.contract, &checker);
        }
    }
    visit.tally.add(&checker.tally);
    let form = Form::buffers(unit.contract.signature.arity(), mode);
    if checker.tally.wrong > 0 {
        visit.inquiry.note_changes(form, &batch)?;
    }
    let mut due = HashMap::new();
    for (_, mismatch) in sample {
        let kind = (form, mismatch.region, explainer.cause(Verdict::Unexplained, form, &mismatch)?);
        let is_due = due.entry(kind).or_insert_with(|| {
            let count = seen.entry(kind).and_modify(|count| *count = count.wrapping_add(1)).or_default();
            *count < EARLY_VERDICTS || count.is_multiple_of(LATER_ODDS)
        });
        if *is_due {
            visit.inquiry.note(form, mismatch)?;
        }
    }
    Ok(())
}
