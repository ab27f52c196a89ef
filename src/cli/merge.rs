//! `ulpfuzz merge`

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use ulpfuzz::corpus::{Corpus, Finding, Status};
use ulpfuzz::report::json;
use ulpfuzz::report::text::{count, counted, plain};
use ulpfuzz::run::history::{self, RunRecord};
use ulpfuzz::run::search::SweepRecord;

use super::shared::{Exit, Gate, Output, Store};

/// Join other corpora into this one, with their sweeps and history. Order and repetition make no difference
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  ulpfuzz merge shards/*\n\nIf a shard is missing, it merges the rest and exits with 2."
)]
pub struct Merge {
    /// The corpora to take from; they are left as they are
    #[arg(required = true, value_name = "CORPUS")]
    sources: Vec<PathBuf>,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    gate: Gate,
    #[command(flatten)]
    output: Output,
}

/// What the sources hold. The rest of the destination is not this command's to judge.
#[derive(Default)]
struct Taken {
    ids: BTreeSet<String>,
    sweeps: BTreeSet<PathBuf>,
    /// The title and number of shards of each split run.
    splits: BTreeSet<(String, u64)>,
}

impl Merge {
    pub fn execute(self) -> Result<Exit> {
        let (corpus, mut taken, mut missing) = (self.store.open(), Taken::default(), Vec::new());
        for source in &self.sources {
            missing.extend(
                taken
                    .take(&Corpus::at(source), &corpus)
                    .err()
                    .map(|error| format!("{error:#}")),
            );
        }
        missing.extend(missing_shards(&taken.splits, &history::load(&corpus)));
        let sweeps = taken
            .sweeps
            .iter()
            .map(|path| SweepRecord::load(path))
            .collect::<Result<Vec<_>>>()?;
        for sweep in sweeps.iter().filter(|sweep| !sweep.is_complete()) {
            missing.push(format!(
                "the sweep of {} has {} of its {} parts",
                sweep.title,
                sweep.chunks.len(),
                sweep.total_chunks
            ));
        }
        let mut findings = corpus.load_all()?;
        findings.retain(|finding| taken.ids.contains(&finding.current_id()));
        let object = |sweep: &SweepRecord| {
            let tally = sweep.tally();
            json!({"title": sweep.title, "complete": sweep.is_complete(), "cases": tally.cases, "wrong": tally.wrong})
        };
        let line = |sweep: &SweepRecord| {
            let tally = sweep.tally();
            let which = if tally.excluded == 0 {
                "inputs"
            } else {
                "inputs that neither crash nor hang"
            };
            plain(&format!(
                "{}: wrong on {} of all {} {which}",
                sweep.title,
                count(tally.wrong),
                count(tally.cases)
            )) + "\n"
        };
        self.output.print(
            || json!({"findings": findings.iter().map(json::finding).collect::<Vec<_>>(), "sweeps": sweeps.iter().map(object).collect::<Vec<_>>(), "missing": missing}),
            || {
                let new = findings.iter().filter(|finding| finding.status == Status::New).count();
                let swept: String = sweeps.iter().filter(|sweep| sweep.is_complete()).map(line).collect();
                format!("{swept}merged {}, {new} of them new, into {}\n", counted(findings.len(), "finding"), corpus.folder.display())
            },
        )?;
        let lines: String = missing
            .iter()
            .map(|line| format!("\n  {}", plain(line)))
            .collect();
        ensure!(
            missing.is_empty(),
            "the rest is merged; run what is missing, and merge again:{lines}"
        );
        Ok(self.gate.exit(&findings))
    }
}

impl Taken {
    fn take(&mut self, source: &Corpus, into: &Corpus) -> Result<()> {
        let (findings, runs, sweeps) = (
            source.load_all()?,
            history::load(source),
            source.local_records(SweepRecord::FOLDER),
        );
        ensure!(
            !(findings.is_empty() && runs.is_empty() && sweeps.is_empty()),
            "{} holds no findings and no record of a run",
            source.folder.display()
        );
        for of_op in
            findings.chunk_by(|left, right| left.contract.label.op == right.contract.label.op)
        {
            into.join(of_op[0].contract.label.op, of_op)?;
        }
        into.add_tested_dtypes(source.tested_dtypes()?)?;
        self.ids.extend(findings.iter().map(Finding::current_id));
        for path in sweeps {
            let joined = into
                .local(SweepRecord::FOLDER)?
                .join(path.file_name().unwrap_or_default());
            SweepRecord::load(&path)
                .with_context(|| format!("cannot read {}", path.display()))?
                .save(&joined)?;
            self.sweeps.insert(joined);
        }
        for run in runs {
            run.store(into)?;
            self.splits
                .extend(run.shard.map(|(_, count, _)| (run.title, count)));
        }
        Ok(())
    }
}

fn missing_shards(splits: &BTreeSet<(String, u64)>, runs: &[RunRecord]) -> Vec<String> {
    let mut finished = BTreeMap::<_, BTreeSet<_>>::new();
    for run in runs {
        if let Some((index, count, true)) = run.shard {
            finished
                .entry((run.title.clone(), count))
                .or_default()
                .insert(index);
        }
    }
    let lacks = |split @ (title, count): &(String, u64)| {
        let absent = (1..=*count)
            .filter(|index| finished.get(split).is_none_or(|done| !done.contains(index)));
        let names: Vec<_> = absent
            .take(64)
            .map(|index| format!("{index}/{count}"))
            .collect();
        (!names.is_empty()).then(|| format!("`{title}` lacks shard {}", names.join(", ")))
    };
    splits.iter().filter_map(lacks).collect()
}
