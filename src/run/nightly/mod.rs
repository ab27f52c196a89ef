//! `nightly`: on each device, replay the corpus and then fuzz, all within one time.

mod binaries;
mod libfuzzer;
mod schedule;
mod stages;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use binaries::FuzzBinaries;
use schedule::{TimeSlot, share};
use stages::Stages;

use super::commands::claims::Claims;
use super::commands::remember;
use super::config::{Request, Suite};
use super::history::{self, RunRecord};
use super::interrupt::is_interrupted;
use super::progress::Progress;
use crate::corpus::{Corpus, Finding};

const DEFAULT_TIME: Duration = Duration::from_secs(20 * 60);
/// This share of the night is kept for the work in hand to end and the reports to be written.
const RESERVE_SHARE: f64 = 0.05;
const LONGEST_RESERVE: Duration = Duration::from_secs(10);

/// A night that has begun. The history says that it has not finished, which stays true unless it
/// does.
pub struct Night<'a> {
    request: &'a Request,
    corpus: &'a Corpus,
    start: Instant,
    end: Instant,
    past: Vec<RunRecord>,
    unfinished: RunRecord,
    unfinished_file: Option<PathBuf>,
}

#[derive(Default)]
pub struct NightOutcome {
    /// The whole history, oldest first, with this night last.
    pub runs: Vec<RunRecord>,
    /// Those that stand against the tested kernels, whether or not this night happened to meet
    /// them.
    pub findings: Vec<Finding>,
    pub fails: bool,
    pub cases: u64,
    pub seconds: f64,
}

impl<'a> Night<'a> {
    pub fn begin(request: &'a Request, corpus: &'a Corpus) -> Result<Self> {
        ensure!(
            !request.options.has("shard"),
            "a night cannot be shared out; --shard is for `run` and `sweep`"
        );
        let start = Instant::now();
        let time = request.options.settings()?.time.unwrap_or(DEFAULT_TIME);
        let reserve = time.mul_f64(RESERVE_SHARE).min(LONGEST_RESERVE);
        let past = history::load(corpus);
        let mut unfinished = RunRecord::new(RunRecord::NIGHTLY.into());
        unfinished.errors.push("the night has not finished".into());
        Ok(Self {
            request,
            corpus,
            start,
            end: start + time - reserve,
            past,
            unfinished_file: unfinished.store(corpus).ok(),
            unfinished,
        })
    }

    /// The history as it stands until the night has finished.
    pub fn runs_so_far(&self) -> Vec<RunRecord> {
        let mut runs = self.past.clone();
        runs.push(self.unfinished.clone());
        runs
    }

    /// `fuzz_targets` is the folder of built libFuzzer targets, if the user has named one.
    pub fn run(self, fuzz_targets: Option<&Path>, progress: &dyn Progress) -> Result<NightOutcome> {
        let suites = self.request.suites()?;
        let binaries = FuzzBinaries::find(fuzz_targets)?;
        let root = self.corpus.root()?;
        let stages = Stages {
            claims: Claims {
                suites: &suites,
                root: &root,
            },
            filter: self.request.options.selection()?.filter()?,
            binaries: &binaries,
            progress,
        };
        let mut outcome = NightOutcome {
            runs: self.past.clone(),
            ..NightOutcome::default()
        };
        for (index, suite) in suites.iter().enumerate() {
            let end = share(self.end, 1.0 / (suites.len() - index) as f64);
            let mut record = RunRecord::new(RunRecord::NIGHTLY.into());
            let findings = self.run_suite(suite, end, &stages, &mut record);
            record.notes.extend(binaries.note_on_absence());
            remember(&record, self.corpus);
            outcome.fails |= suite.settings.fail_on.any_fails(&findings);
            outcome.findings.extend(findings);
            let cases = record.tests.iter().map(|test| test.tally.cases);
            outcome.cases += cases.sum::<u64>();
            outcome.runs.push(record);
        }
        if let Some(path) = &self.unfinished_file {
            // With `.local` deleted during the night, it has gone already.
            let _ = std::fs::remove_file(path);
        }
        outcome.findings = Finding::in_order(outcome.findings);
        outcome.seconds = self.start.elapsed().as_secs_f64();
        Ok(outcome)
    }

    /// An error goes in the record, and costs only this suite.
    fn run_suite(
        &self,
        suite: &Suite,
        end: Instant,
        stages: &Stages,
        record: &mut RunRecord,
    ) -> Vec<Finding> {
        let title = suite.title();
        if is_interrupted() {
            let error = format!("a signal ended the night before the work of{title}");
            record.errors.push(error);
            return Vec::new();
        }
        let slot = TimeSlot::open(suite, self.corpus, &self.past, end);
        let findings = slot.and_then(|slot| stages.run(&slot, record));
        if let Err(error) = &findings {
            record.errors.push(format!("{error:#}"));
        }
        if is_interrupted() {
            let error = format!("a signal cut short the work of{title}");
            record.errors.push(error);
        }
        findings.unwrap_or_default()
    }
}
