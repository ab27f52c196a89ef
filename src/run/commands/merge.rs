//! `merge`: joining corpora, with their sweeps and history.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::corpus::{Corpus, Finding};
use crate::run::history::{self, RunRecord};
use crate::run::search::SweepRecord;

/// A message names at most so many shards of one run.
const LISTED_SHARDS: usize = 64;

/// What the sources hold, as it now stands. The rest of the destination is not this command's to
/// judge.
pub struct MergeOutcome {
    pub findings: Vec<Finding>,
    pub sweeps: Vec<SweepRecord>,
    /// A line for each source that could not be read, and for each run or sweep that lacks a part.
    pub missing: Vec<String>,
}

/// What has been taken from the sources so far.
#[derive(Default)]
struct Taken {
    ids: BTreeSet<String>,
    sweeps: BTreeSet<PathBuf>,
    splits: BTreeSet<SplitRun>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SplitRun {
    title: String,
    kernel_texts: String,
    shards: u64,
}

pub fn merge(sources: &[PathBuf], into: &Corpus) -> Result<MergeOutcome> {
    let mut taken = Taken::default();
    let mut missing = Vec::new();
    for source in sources {
        if let Err(error) = taken.take(&Corpus::at(source), into) {
            missing.push(format!("{error:#}"));
        }
    }
    let runs = history::load(into);
    for split in &taken.splits {
        missing.extend(split.missing_shards(&runs));
    }
    let mut sweeps = Vec::new();
    for path in &taken.sweeps {
        let sweep = SweepRecord::load(path)?;
        if !sweep.is_complete() {
            missing.push(format!(
                "the sweep of {} has {} of its {} parts",
                sweep.title,
                sweep.chunks.len(),
                sweep.total_chunks
            ));
        }
        if sweep.is_mixed() {
            let title = &sweep.title;
            missing.push(format!(
                "the parts of the sweep of {title} are from drivers that behave differently"
            ));
            continue;
        }
        sweeps.push(sweep);
    }
    let mut findings = into.load_all()?;
    findings.retain(|finding| taken.ids.contains(&finding.current_id()));
    Ok(MergeOutcome {
        findings,
        sweeps,
        missing,
    })
}

impl Taken {
    fn take(&mut self, source: &Corpus, into: &Corpus) -> Result<()> {
        let findings = source.load_all()?;
        let runs = history::load(source);
        let sweeps = source.local_records(SweepRecord::FOLDER);
        ensure!(
            !(findings.is_empty() && runs.is_empty() && sweeps.is_empty()),
            "{} holds no findings and no record of a run",
            source.folder.display()
        );
        let op = |finding: &Finding| finding.contract.label.op;
        for of_one_op in findings.chunk_by(|left, right| op(left) == op(right)) {
            into.join(op(&of_one_op[0]), of_one_op)?;
        }
        into.add_tested_dtypes(source.tested_dtypes()?)?;
        self.ids.extend(findings.iter().map(Finding::current_id));
        for path in sweeps {
            let name = path.file_name().unwrap_or_default();
            let joined = into.local(SweepRecord::FOLDER)?.join(name);
            let sweep = SweepRecord::load(&path);
            let sweep = sweep.with_context(|| format!("cannot read {}", path.display()))?;
            sweep.save(&joined)?;
            self.sweeps.insert(joined);
        }
        for run in runs {
            run.store(into)?;
            if let Some((_, shards, _)) = run.shard {
                self.splits.insert(SplitRun {
                    title: run.title,
                    kernel_texts: run.kernel_texts,
                    shards,
                });
            }
        }
        Ok(())
    }
}

impl SplitRun {
    /// `None` if every shard has finished in one of these runs.
    fn missing_shards(&self, runs: &[RunRecord]) -> Option<String> {
        let mut finished = BTreeSet::new();
        for run in runs.iter().filter(|run| run.title == self.title) {
            if let Some((index, shards, true)) = run.shard
                && shards == self.shards
                && run.kernel_texts == self.kernel_texts
            {
                finished.insert(index);
            }
        }
        let names: Vec<_> = (1..=self.shards)
            .filter(|index| !finished.contains(index))
            .take(LISTED_SHARDS)
            .map(|index| format!("{index}/{}", self.shards))
            .collect();
        if names.is_empty() {
            return None;
        }
        Some(format!("`{}` lacks shard {}", self.title, names.join(", ")))
    }
}
