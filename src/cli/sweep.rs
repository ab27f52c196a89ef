//! `ulpfuzz sweep`

use anyhow::{Result, ensure};
use serde_json::json;
use ulpfuzz::report::text::{count, plain};
use ulpfuzz::report::{json, summary};
use ulpfuzz::run::history::RunRecord;
use ulpfuzz::run::search::{Recorder, Selection, SweepRecord, Swept, Tested, sweep, sweep_size};

use super::options::{Given, show};
use super::progress::progress;
use super::shared::{
    Effort, Exit, Gate, Output, Store, remember, require_whole, require_work, warn_of,
};

/// Try every input of a space; the same command resumes one that was interrupted
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ulpfuzz sweep --op floor --dtype f32
  ulpfuzz sweep --op floor_divide --dtype f32 --kernel sound --fix b=7
  ulpfuzz sweep --op exp --dtype f32 --range a=-10..10")]
pub struct Sweep {
    #[command(flatten)]
    selection: Given<Selection>,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
}

impl Sweep {
    pub fn execute(mut self) -> Result<Exit> {
        self.selection.value.kernels.framework = self.effort.target.backend.clone();
        ensure!(
            self.selection.value.names_a_reference(),
            "say with --op or --ref, and --dtype what to sweep"
        );
        let (corpus, connect) = (self.store.open(), || self.effort.target.connect());
        let pool = self.effort.pool(&connect);
        let work = self
            .selection
            .value
            .work(&corpus.root()?, &self.selection.value.labels()?)?;
        work.references().for_each(warn_of);
        let total = work.tests.iter().map(sweep_size).sum::<Result<u64>>()?;
        let backend = connect()?;
        let mut recorder = Recorder::open(&work, &corpus, backend.device().clone(), false)?;
        let bar = progress(
            "{elapsed} {wide_bar} {percent}%, {eta} left",
            total / pool.shard.count,
        )?;
        let (mut records, mut worked) = (Vec::new(), false);
        while records.len() < work.tests.len() && !(worked && pool.should_stop()) {
            records.push(sweep(
                &mut recorder,
                records.len(),
                &*backend,
                pool,
                |cases, just_now| {
                    bar.inc(cases);
                    worked |= just_now;
                    if !just_now {
                        bar.reset_eta();
                    }
                },
            )?);
        }
        let finished =
            records.len() == work.tests.len() && records.iter().all(|swept| swept.finished);
        if finished {
            records.iter().try_for_each(Swept::close)?;
        }
        drop(bar);
        let summary = recorder.close();
        let mut record = RunRecord::new(format!("sweep{}", show(&self.selection.options)));
        record.add_summary(&summary);
        record.add_shard(pool.shard, finished);
        remember(&record, &corpus);
        require_work(&summary)?;
        let swept = || {
            summary
                .tested
                .iter()
                .zip(records.iter().map(|swept| &swept.record))
                .filter(|(tested, _)| tested.unsupported.is_none())
        };
        let complete =
            records.len() == work.tests.len() && swept().all(|(_, record)| record.is_complete());
        let with_completeness = || {
            let mut object = json::summary(&summary);
            object["complete"] = json!(complete);
            object
        };
        let outcomes = || {
            swept()
                .map(|(tested, record)| outcome(tested, record))
                .collect::<String>()
        };
        self.output.print(with_completeness, || {
            outcomes() + &summary::render(&summary, &corpus.folder)
        })?;
        let exit = self.gate.exit(&summary.findings);
        let was_stopped = summary
            .tested
            .iter()
            .any(|tested| tested.stopped_by.is_some());
        if finished || was_stopped {
            require_whole(&self.gate.untested(&summary, &corpus)?)?;
        }
        ensure!(
            finished || (exit == Exit::NewFinding && !pool.is_interrupted()),
            "the sweep is not finished; run the same command to resume it"
        );
        Ok(exit)
    }
}

fn outcome(tested: &Tested, record: &SweepRecord) -> String {
    // Other shards may have done some of the parts.
    let tally = record.tally();
    let (cases, wrong) = (count(tally.cases), tally.wrong);
    let outcome = match (record.is_complete(), wrong) {
        (true, _) if tally.excluded > 0 => {
            format!(
                "wrong on {} of {cases} inputs; {} more crash or hang, and were not run",
                count(wrong),
                count(tally.excluded)
            )
        }
        (true, 0) if tally.wrong_at_other_lengths > 0 => {
            "wrong at some lengths of its arrays".into()
        }
        (true, 0) if tally.undecided > 0 => format!("right on {cases} inputs"),
        (true, 0) => format!("right on all {cases} inputs"),
        (true, _) => format!("wrong on {} of all {cases} inputs", count(wrong)),
        (false, _) => format!(
            "wrong on {} of {cases} inputs so far, with {} of {} parts done",
            count(wrong),
            record.chunks.len(),
            record.total_chunks
        ),
    };
    let skipped = [
        (tally.outside_domain, "are outside the domain"),
        (tally.undecided, "could not be decided"),
    ];
    let skipped = skipped.into_iter().filter(|&(cases, _)| cases > 0);
    let skipped: String = skipped
        .map(|(cases, why)| format!("; {} more {why}", count(cases)))
        .collect();
    plain(&format!(
        "{} {}: {outcome}{skipped}",
        tested.contract.label, tested.kernel
    )) + "\n"
}
