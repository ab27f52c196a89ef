//! `sweep`: every case of each chosen kernel.

use anyhow::{Result, ensure};

use super::completeness::{require_whole, require_work, untested};
use super::remember;
use crate::corpus::Corpus;
use crate::device::Backend;
use crate::run::config::KernelSet;
use crate::run::history::RunRecord;
use crate::run::options::{Options, Topic};
use crate::run::progress::Progress;
use crate::run::search::{self, Recorder, Summary, SweepRecord, Swept, Tested, WorkerPool};
use crate::run::settings::FailOn;

pub struct SweepOutcome {
    pub summary: Summary,
    /// One for each test that was started, in the summary's order.
    records: Vec<SweepRecord>,
    /// Whether this shard has nothing left to do.
    is_finished: bool,
    /// What was named and not tested.
    untested: Vec<String>,
    fail_on: FailOn,
}

pub fn sweep(options: &Options, corpus: &Corpus, progress: &dyn Progress) -> Result<SweepOutcome> {
    ensure!(
        options.selection()?.names_a_reference(),
        "say with --op or --ref, and --dtype what to sweep"
    );
    let settings = options.settings()?;
    let connect = || settings.connect();
    let pool = settings.pool(&connect);
    let work = KernelSet::new(options.clone())?.work(corpus)?;
    let sizes = work.tests.iter().map(search::sweep_size);
    let cases = sizes.sum::<Result<u64>>()?;
    let backend = connect()?;
    let mut recorder = Recorder::open(&work, corpus, backend.device().clone(), false)?;

    progress.sweep_started(cases / pool.shard.count);
    let swept = sweep_tests(&mut recorder, &*backend, pool, progress)?;
    let is_finished = swept.len() == work.tests.len() && swept.iter().all(|test| test.finished);
    if is_finished {
        swept.iter().try_for_each(Swept::close)?;
    }
    let summary = recorder.finish();
    progress.searched(&summary);

    let mut record = RunRecord::new(format!("sweep{}", options.only(Topic::SELECTION)));
    record.add_summary(&summary);
    let untested = untested(&summary, corpus, &settings.fail_on)?;
    record.add_shard(pool.shard, &work, is_finished && untested.is_empty());
    remember(&record, corpus);
    require_work(&summary)?;
    Ok(SweepOutcome {
        summary,
        records: swept.into_iter().map(|test| test.record).collect(),
        is_finished,
        untested,
        fail_on: settings.fail_on.clone(),
    })
}

/// However short the time, it goes on until it has run something, so that repeating it gets done.
fn sweep_tests(
    recorder: &mut Recorder,
    backend: &dyn Backend,
    pool: WorkerPool,
    progress: &dyn Progress,
) -> Result<Vec<Swept>> {
    let mut swept = Vec::new();
    let mut has_worked = false;
    for test in 0..recorder.tests.len() {
        if has_worked && pool.should_stop() {
            break;
        }
        let advance = |cases, just_now| {
            if just_now {
                has_worked = true;
                progress.swept(cases);
            } else {
                progress.sweep_resumed(cases);
            }
        };
        swept.push(search::sweep(recorder, test, backend, pool, advance)?);
    }
    Ok(swept)
}

impl SweepOutcome {
    /// The tests that were started and that the device can run.
    pub fn swept(&self) -> impl Iterator<Item = (&Tested, &SweepRecord)> {
        let started = self.summary.tested.iter().zip(&self.records);
        started.filter(|(tested, _)| tested.refusal.is_none())
    }

    /// Whether all shards together have tried every case.
    pub fn is_complete(&self) -> bool {
        let has_started_all = self.records.len() == self.summary.tested.len();
        has_started_all && self.swept().all(|(_, record)| record.is_complete())
    }

    pub fn fails(&self) -> bool {
        self.fail_on.any_fails(&self.summary.findings)
    }

    /// Fails if named work was not tested, or if time ran out.
    pub fn require_conclusion(&self) -> Result<()> {
        let tested = &self.summary.tested;
        let was_stopped = tested.iter().any(|test| test.stopped_by.is_some());
        if self.is_finished || was_stopped {
            require_whole(&self.untested)?;
        }
        ensure!(
            self.is_finished || (was_stopped && self.fails()),
            "the sweep is not finished; run the same command to resume it"
        );
        Ok(())
    }
}
