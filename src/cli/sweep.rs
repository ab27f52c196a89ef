//! `ulpfuzz sweep`

use anyhow::{Result, ensure};
use serde_json::json;
use ulpfuzz::history::RunRecord;
use ulpfuzz::report::text::{count, plain};
use ulpfuzz::report::{json, summary};
use ulpfuzz::search::{Ledger, Selection, SweepRecord, Swept, Tested, sweep, sweep_size};

use super::options::{Given, show};
use super::progress::progress;
use super::shared::{Effort, Exit, Gate, Output, Store, remember, require_whole, require_work};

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
        ensure!(!self.selection.value.op.is_empty(), "say with --op and --dtype what to sweep");
        let (corpus, connect) = (self.store.open(), || self.effort.target.connect());
        let crew = self.effort.crew(&connect);
        let work = self.selection.value.work(&corpus.root()?, &self.selection.value.signatures()?)?;
        let total = work.units.iter().map(sweep_size).sum::<Result<u64>>()?;
        let backend = connect()?;
        let mut ledger = Ledger::open(&work, &corpus, backend.device().clone(), false)?;
        let bar = progress("{elapsed} {wide_bar} {percent}%, {eta} left", total / crew.shard.count)?;
        let (mut records, mut worked) = (Vec::new(), false);
        while records.len() < work.units.len() && !(worked && crew.should_stop()) {
            records.push(sweep(&mut ledger, records.len(), &*backend, crew, |cases, just_now| {
                bar.inc(cases);
                worked |= just_now;
                if !just_now {
                    bar.reset_eta();
                }
            })?);
        }
        let finished = records.len() == work.units.len() && records.iter().all(|swept| swept.finished);
        if finished {
            records.iter().try_for_each(Swept::close)?;
        }
        drop(bar);
        let summary = ledger.close();
        let mut record = RunRecord::new(format!("sweep{}", show(&self.selection.options)));
        record.add_summary(&summary);
        record.add_shard(crew.shard, finished);
        remember(&record, &corpus);
        require_work(&summary)?;
        let swept = || {
            summary
                .tested
                .iter()
                .zip(records.iter().map(|swept| &swept.record))
                .filter(|(tested, _)| tested.unsupported.is_none())
        };
        let complete = records.len() == work.units.len() && swept().all(|(_, record)| record.is_complete());
        let with_completeness = || {
            let mut object = json::summary(&summary);
            object["complete"] = json!(complete);
            object
        };
        let outcomes = || swept().map(|(tested, record)| outcome(tested, record)).collect::<String>();
        self.output.print(with_completeness, || outcomes() + &summary::render(&summary, &corpus.folder))?;
        let exit = self.gate.exit(&summary.findings);
        let was_stopped = summary.tested.iter().any(|tested| tested.stopped_by.is_some());
        if finished || was_stopped {
            require_whole(&self.gate.untested(&summary, &corpus)?)?;
        }
        ensure!(
            finished || (exit == Exit::NewFinding && !crew.is_interrupted()),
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
        (true, 0) if tally.wrong_at_other_lengths > 0 => "wrong at some lengths of its arrays".into(),
        (true, 0) => format!("right on all {cases} inputs"),
        (true, _) => format!("wrong on {} of all {cases} inputs", count(wrong)),
        (false, _) => format!(
            "wrong on {} of {cases} inputs so far, with {} of {} parts done",
            count(wrong),
            record.chunks.len(),
            record.total_chunks
        ),
    };
    plain(&format!("{} {}: {outcome}", tested.signature, tested.kernel)) + "\n"
}
