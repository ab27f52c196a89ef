//! `ulpfuzz replay`

use std::time::Instant;

use anyhow::{Result, bail, ensure};
use ulpfuzz::backend::Target;
use ulpfuzz::corpus::{Corpus, Finding};

use ulpfuzz::history::RunRecord;

use ulpfuzz::replay::{self, Replayed, first_failure};
use ulpfuzz::report::text::plain;
use ulpfuzz::report::{self, json};
use ulpfuzz::search::Selection;

use super::config::{Config, Job, names_kernels};
use super::docket::suspects;
use super::options::Given;
use super::progress::progress;
use super::shared::{Exit, Gate, Output, Store, remember};

/// Run stored findings again, and say what is still failing, fixed, back again or flaky
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  ulpfuzz replay
  ulpfuzz replay 3fa --device build/lvp_icd.json
  git bisect run ulpfuzz replay 3fa --check")]
pub struct Replay {
    /// Only these findings; any unique start of an id will do
    ids: Vec<String>,
    /// Write nothing and ignore status: exit with 0 if right, 1 if it fails, 125 if it could not be run
    #[arg(long, requires = "ids")]
    check: bool,
    #[command(flatten)]
    selection: Given<Selection>,
    #[command(flatten)]
    config: Config,
    #[command(flatten)]
    target: Given<Target>,
    #[command(flatten)]
    store: Store,
    #[command(flatten)]
    gate: Given<Gate>,
    #[command(flatten)]
    output: Output,
}

impl Replay {
    pub fn execute(self) -> Result<Exit> {
        if !self.check {
            return self.replay();
        }
        let (exit, result, detail) = match self.check() {
            Ok(None) => (Exit::Clean, "right", String::new()),
            Ok(Some(failure)) => (Exit::NewFinding, "fails", failure),
            Err(error) => (Exit::CannotCheck, "could not be run", format!("{error:#}")),
        };
        let text = || plain(format!("{result}: {detail}").trim_end_matches(": ")) + "\n";
        self.output.print(|| serde_json::json!({"result": result, "detail": detail}), text).map(|_| exit)
    }

    fn docket(&self, corpus: &Corpus) -> Result<(Vec<Job>, Vec<Finding>)> {
        let settings = self.target.options.clone().into_iter().chain(self.gate.options.clone()).collect();
        let (jobs, signatures) =
            (self.config.jobs(&self.selection.options, &settings)?, self.selection.value.allowed()?);
        let mut findings = corpus.named(&self.ids)?;
        findings.retain(|finding| signatures.contains(&finding.signature));
        Ok((jobs, findings))
    }

    /// Whether a finding is replayed though neither the options nor ulpfuzz.toml name its kernel.
    fn wants(&self, finding: &Finding) -> bool {
        !self.ids.is_empty() || (finding.user_kernel.is_some() && !names_kernels(&self.selection.options))
    }

    fn replay(&self) -> Result<Exit> {
        let corpus = self.store.open();
        let ((jobs, findings), root) = (self.docket(&corpus)?, corpus.root()?);
        let (mut replays, mut exit) = (Vec::new(), Exit::Clean);
        let bar = progress("{spinner} {elapsed} replaying", 0)?;
        for job in &jobs {
            let (effort, start) = (&job.settings.effort, Instant::now());
            let connect = || effort.target.connect();
            let device = connect()?.device().clone();
            let suspects = suspects(job, &jobs, &root, &device, &findings, |finding| self.wants(finding));
            let mut replay = replay::Replay::run(&corpus, &device, &suspects, effort.crew(&connect))?;
            let foreign = findings.iter().filter(|finding| !self.ids.is_empty() && !finding.applies_to(&device));
            replay.replayed.extend(foreign.map(|finding| Replayed::not_run(finding, &elsewhere(finding))));
            exit = exit.max(job.settings.gate.exit(replay.failing()));
            replays.push((replay, start.elapsed().as_secs_f64()));
        }
        drop(bar);
        let all = || replays.iter().flat_map(|(replay, _)| &replay.replayed);
        ensure!(
            all().next().is_some(),
            "{} has no finding for these kernels and devices; `ulpfuzz triage` lists what it has",
            corpus.folder.display()
        );
        for (replay, _) in &replays {
            let mut record = RunRecord::new("replay".into());
            record.add_replay(replay);
            remember(&record, &corpus);
        }
        self.output.print(
            || json::together(replays.iter().map(|(replay, seconds)| report::replay::json(replay, *seconds)).collect()),
            || replays.iter().map(|(replay, _)| report::replay::render(replay)).collect::<Vec<_>>().join("\n"),
        )?;
        ensure!(
            exit == Exit::NewFinding || all().any(|each| each.fate != replay::Fate::NotRun),
            "none of the findings could be run"
        );
        Ok(exit)
    }

    /// The first failure.
    fn check(&self) -> Result<Option<String>> {
        let corpus = self.store.open();
        let ((jobs, findings), root) = (self.docket(&corpus)?, corpus.root()?);
        let (mut checked, mut trouble) = (Vec::new(), None);
        for job in &jobs {
            let backend = job.settings.effort.target.connect()?;
            for suspect in suspects(job, &jobs, &root, backend.device(), &findings, |_| true) {
                match first_failure(&suspect, &root, &*backend) {
                    Ok(None) => checked.extend(suspect.findings.into_iter().map(|finding| finding.id)),
                    Err(error) => trouble = Some(error),
                    failure => return failure,
                }
            }
        }
        trouble.map_or(Ok(()), Err)?;
        if let Some(finding) = findings.iter().find(|finding| !checked.contains(&finding.id)) {
            bail!(elsewhere(finding));
        }
        ensure!(!checked.is_empty(), "--op and --dtype leave none of those findings");
        Ok(None)
    }
}

fn elsewhere(finding: &Finding) -> String {
    format!("{} belongs to {}; choose that with --device", finding.id, finding.scope().unwrap_or("another device"))
}
