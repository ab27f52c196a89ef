//! `ulpfuzz nightly`

mod libfuzzer;
mod shift;
mod stages;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use libfuzzer::Binaries;
use serde_json::json;
use shift::{Shift, share};
use ulpfuzz::corpus::{Corpus, Finding, Status};
use ulpfuzz::report::digest::Digest;
use ulpfuzz::report::json;
use ulpfuzz::report::text::{command, plain};
use ulpfuzz::run::history::{self, RunRecord};
use ulpfuzz::run::search::Selection;

use super::config::Config;
use super::options::Given;
use super::report::Destination;
use super::shared::{Effort, Exit, Gate, Output, Store, remember};

const DEFAULT_TIME: Duration = Duration::from_secs(20 * 60);
/// Of the night, for the work in hand to end and the reports to be written; but no more than this long.
const RESERVE: (f64, Duration) = (0.05, Duration::from_secs(10));

/// On each device: replay the corpus, fuzz for --time (20m unless given) in all, write the reports, and exit by what is new
#[derive(clap::Args)]
#[command(mut_arg("shard", |shard| shard.hide(true)),
    after_help = "Examples:\n  ulpfuzz nightly --time 2h\n  ulpfuzz nightly --device nvidia --fail-on driver,kernel --out report"
)]
pub struct Nightly {
    #[command(flatten)]
    selection: Given<Selection>,
    #[command(flatten)]
    config: Config,
    #[command(flatten)]
    effort: Given<Effort>,
    /// The folder of built libFuzzer targets [default: in a checkout of ulpfuzz, where `cargo fuzz build` puts them]
    #[arg(long, value_name = "DIR", help_heading = "Effort")]
    fuzz_targets: Option<PathBuf>,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    gate: Given<Gate>,
    #[command(flatten)]
    output: Output,
}

impl Nightly {
    /// Makes the history and the reports say that the night did not finish, which stays true unless it does. Gives the
    /// file that says so in the history.
    fn report_unfinished(&self, corpus: &Corpus, past: &[RunRecord]) -> Result<Option<PathBuf>> {
        let mut record = RunRecord::new(RunRecord::NIGHTLY.into());
        record.errors.push("the night has not finished".into());
        let path = record.store(corpus).ok();
        // A damaged file is reported now, and not after the night.
        let findings = corpus.load_all();
        let digest = Digest::new(
            findings.as_ref().cloned().unwrap_or_default(),
            &[past, &[record]].concat(),
        );
        self.destination.write(corpus, &digest)?;
        findings.map(|_| path)
    }

    pub fn execute(self) -> Result<Exit> {
        ensure!(
            !self.effort.options.contains_key("shard"),
            "a night cannot be shared out; --shard is for `run` and `sweep`"
        );
        let (start, time) = (
            Instant::now(),
            self.effort.value.time.unwrap_or(DEFAULT_TIME),
        );
        let end = start + time - time.mul_f64(RESERVE.0).min(RESERVE.1);
        let settings = self
            .effort
            .options
            .clone()
            .into_iter()
            .chain(self.gate.options.clone())
            .collect();
        let corpus = self.store.open();
        let past = history::load(&corpus);
        let unfinished = self.report_unfinished(&corpus, &past)?;
        let jobs = self.config.jobs(&self.selection.options, &settings)?;
        let binaries = Binaries::find(self.fuzz_targets.as_deref())?;
        let allows = self.selection.value.filter()?;
        let root = corpus.root()?;

        let (mut records, mut findings, mut exit) = (Vec::new(), Vec::new(), Exit::Clean);
        for (index, job) in jobs.iter().enumerate() {
            let connect = || job.settings.effort.target.connect();
            let pool = job.settings.effort.pool(&connect);
            let mut record = RunRecord::new(RunRecord::NIGHTLY.into());
            if pool.is_interrupted() {
                record.errors.push(format!(
                    "a signal ended the night before the work of{}",
                    job.title()
                ));
            } else {
                let end = share(end, 1.0 / (jobs.len() - index) as f64);
                let shift = Shift {
                    job,
                    jobs: &jobs,
                    allows: &allows,
                    corpus: &corpus,
                    root: &root,

                    past: &past,
                    pool,
                    end,
                };
                match shift.work(&binaries, &mut record) {
                    Ok(open) => {
                        exit = exit.max(job.settings.gate.exit(&open));
                        findings.extend(open);
                    }
                    Err(error) => record.errors.push(format!("{error:#}")),
                }
                if pool.is_interrupted() {
                    record
                        .errors
                        .push(format!("a signal cut short the work of{}", job.title()));
                }
            }
            record.notes.extend(binaries.absence());
            remember(&record, &corpus);
            records.push(record);
        }

        if let Some(path) = unfinished {
            // With `.local` deleted during the night, it has gone already.
            let _ = std::fs::remove_file(path);
        }

        let cases: u64 = records
            .iter()
            .flat_map(|record| &record.tests)
            .map(|test| test.tally.cases)
            .sum();
        let digest = Digest::new(corpus.load_all()?, &[past, records].concat());
        let [html, ..] = self.destination.write(&corpus, &digest)?;
        let findings = Finding::in_order(findings);
        let object = || {
            let changes: Vec<_> = digest.news.iter().map(|news| json!({"id": digest.findings[news.finding].id, "change": news.label(), "detail": news.detail})).collect();
            let findings: Vec<_> = findings.iter().map(json::finding).collect();
            json!({"cases": cases, "seconds": start.elapsed().as_secs_f64(), "findings": findings, "changes": changes, "notes": digest.notes, "errors": digest.errors, "html": html.to_string_lossy()})
        };
        let text = || {
            let notes: String = digest
                .notes
                .iter()
                .map(|note| format!("note: {}\n", plain(note)))
                .collect();
            let new = findings.iter().any(|finding| finding.status == Status::New);
            let next = if new {
                format!(
                    "Triage with: {}\n",
                    command(&["triage", "--status", "new"], &corpus.folder)
                )
            } else {
                String::new()
            };
            format!(
                "{notes}Tonight: {}. The report is {}\n{next}",
                digest.headline(),
                html.display()
            )
        };
        self.output.print(object, text)?;
        ensure!(
            digest.errors.is_empty(),
            "part of the night's work was not done: {}",
            digest.errors.join("\n")
        );
        Ok(exit)
    }
}
