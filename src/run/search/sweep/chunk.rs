//! One job of a sweep: every case in a range.

use std::ops::Range;

use anyhow::Result;

use super::space::Space;
use crate::device::runner::RunResult;
use crate::device::{Backend, Refusal};
use crate::kernel::{Feed, Mode, Plan};
use crate::reference::{Batch, Checker, Tally};
use crate::run::search::buffer_search::BATCH;
use crate::run::search::collector::{Collector, Ending, OtherForms};
use crate::run::search::job_result::JobResult;
use crate::run::search::kernel_test::KernelTest;

/// For each chunk.
const CASES_AT_OTHER_LENGTHS: u64 = 512;

/// `index` is the test's in the command's work. The cases are counted only if all were run.
pub fn sweep_chunk(
    backend: &dyn Backend,
    test: &KernelTest,
    index: usize,
    space: &Space,
    range: Range<u64>,
) -> Result<JobResult> {
    let explainer = test.explainer(backend);
    let mut collector = Collector::new(test, &explainer);
    loop {
        let mut tally = Tally::default();
        let ending = collector.collect(|collector| {
            tally = check_range(collector, space, range.clone())?;
            tally.wrong_at_other_lengths = check_other_lengths(collector, space, range.clone())?;
            Ok(OtherForms::AllFindings)
        })?;
        match ending {
            Ending::Finished => collector.tally = tally,
            // It is left out once it has been met, so the next try gets further.
            Ending::CrashedOrHung(_) if has_only_accepted_crashes(&collector) => continue,
            Ending::CrashedOrHung(_) | Ending::Refused(_) => {}
        }
        return Ok(collector.into_result(index));
    }
}

fn has_only_accepted_crashes(collector: &Collector) -> bool {
    let mut crashes = collector
        .findings
        .iter()
        .filter(|finding| finding.is_crash_or_hang());
    crashes.all(|crash| collector.test.accepted(crash.class).is_some())
}

fn check_range(collector: &mut Collector, space: &Space, range: Range<u64>) -> RunResult<Tally> {
    let runner = collector.runner;
    let form = runner.plain_form();
    if form.mode != Mode::default() {
        let reason = "it crashes or hangs in the plain form, the only one that a sweep tries";
        return Err(Refusal::Excluded(reason.into()).into());
    }
    let feed = if space.can_be_counted() && runner.backend.can_feed_index(runner.kernel) {
        Feed::Index
    } else {
        Feed::Buffer
    };
    let plan = runner.plan_for(range.end - range.start, form.mode, feed)?;
    let mut checker = Checker::new(runner.contract, range.start);
    let mut batch = Batch::new(runner.signature());
    for first in range.clone().step_by(BATCH) {
        let len = BATCH.min((range.end - first) as usize);
        space.fill(first, len, &mut batch);
        if !batch.is_empty() {
            collector.check(&plan, &mut checker, &mut batch)?;
        }
    }
    collector.add_peaks(form, &checker)?;
    Ok(checker.tally)
}

/// A module or framework can be wrong only at some lengths, so a sample of the range is run at each
/// of them. Gives the number of wrong results.
fn check_other_lengths(
    collector: &mut Collector,
    space: &Space,
    range: Range<u64>,
) -> RunResult<u64> {
    let runner = collector.runner;
    let mut modes = runner.modes()?;
    modes.retain(|mode| mode.length > 0);
    // Odd, so that the low bits of an operand vary too.
    let step = (range.end - range.start).div_ceil(CASES_AT_OTHER_LENGTHS) | 1;
    let cases: Vec<_> = range
        .step_by(step as usize)
        .flat_map(|index| space.enumerate(index, 1))
        .collect();
    if modes.is_empty() || cases.is_empty() {
        return Ok(0);
    }
    let mut checker = Checker::new(runner.contract, 0);
    for mode in modes {
        let plan = Plan::bulk(mode, Feed::Buffer);
        let mut batch = Batch::of(runner.signature(), &cases);
        let outcome = collector.check(&plan, &mut checker, &mut batch);
        collector.test.allow_refused_form(outcome)?;
    }
    Ok(checker.tally.wrong)
}
