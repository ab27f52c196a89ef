//! `ulpfuzz replay`

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use ulpfuzz::corpus::{Corpus, Finding};
use ulpfuzz::device::{DeviceId, Target};
use ulpfuzz::report::text::plain;
use ulpfuzz::report::{self, json};
use ulpfuzz::run::history::RunRecord;
use ulpfuzz::run::replay::{self, ReplayState, Replayed, first_failure};
use ulpfuzz::run::search::Selection;

use super::config::{Config, Job, names_kernels};
use super::docket::groups;
use super::options::Given;
use super::progress::progress;
use super::shared::{Exit, Gate, Output, Store, remember, require_whole};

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
        self.output
            .print(
                || serde_json::json!({"result": result, "detail": detail}),
                text,
            )
            .map(|_| exit)
    }

    fn jobs(&self) -> Result<Vec<Job>> {
        let settings = self
            .target
            .options
            .clone()
            .into_iter()
            .chain(self.gate.options.clone())
            .collect();
        self.config.jobs(&self.selection.options, &settings)
    }

    fn findings(&self, corpus: &Corpus) -> Result<Vec<Finding>> {
        let allows = self.selection.value.filter()?;
        let mut findings = corpus.named(&self.ids)?;
        if let Some(finding) = findings
            .iter()
            .find(|finding| !allows(finding.contract.label))
        {
            ensure!(
                self.ids.is_empty(),
                "--op and --dtype leave out {}",
                finding.id
            );
        }
        findings.retain(|finding| allows(finding.contract.label));
        Ok(findings)
    }

    /// The findings that were asked for and not run. One that is named by its id must run on at least one device.
    fn missed(&self, replays: &[(replay::Replay, f64)]) -> Vec<String> {
        let all = || {
            replays.iter().flat_map(|(replay, _)| {
                replay
                    .replayed
                    .iter()
                    .map(move |each| (&replay.device, each))
            })
        };
        let ran: BTreeSet<_> = all()
            .filter(|(_, each)| each.state != ReplayState::NotRun)
            .map(|(_, each)| &each.finding.id)
            .collect();
        let missed = all().filter(|(device, each)| {
            let is_named = !self.ids.is_empty() && !ran.contains(&each.finding.id);
            is_named || each.is_missed(device)
        });
        let line = |(
            device,
            Replayed {
                finding, detail, ..
            },
        ): (&DeviceId, &Replayed)| {
            format!(
                "{} of {} {} on {}: {detail}",
                finding.id, finding.contract.label, finding.kernel, device.key
            )
        };
        missed.map(line).collect()
    }

    /// Whether a finding is replayed though neither the options nor ulpfuzz.toml name its kernel.
    fn wants(&self, finding: &Finding) -> bool {
        !self.ids.is_empty()
            || (finding.user_kernel.is_some() && !names_kernels(&self.selection.options))
    }

    fn replay(&self) -> Result<Exit> {
        let corpus = self.store.open();
        let (jobs, root) = (self.jobs()?, corpus.root()?);
        let (mut replays, mut exit) = (Vec::new(), Exit::Clean);
        let bar = progress("{spinner} {elapsed} replaying", 0)?;
        for job in &jobs {
            let (effort, start) = (&job.settings.effort, Instant::now());
            let connect = || effort.target.connect();
            let device = connect()?.device().clone();
            let findings = self.findings(&corpus.for_device(&device))?;
            let groups = groups(job, &jobs, &root, &device, &findings, |finding| {
                self.wants(finding)
            });
            let mut replay = replay::Replay::run(&corpus, &device, &groups, effort.pool(&connect))?;
            let foreign = findings
                .iter()
                .filter(|finding| !self.ids.is_empty() && !finding.applies_to(&device));
            replay.replayed.extend(
                foreign.map(|finding| Replayed::not_run(finding, &elsewhere(finding), true)),
            );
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
            || {
                json::together(
                    replays
                        .iter()
                        .map(|(replay, seconds)| report::replay::json(replay, *seconds))
                        .collect(),
                )
            },
            || {
                replays
                    .iter()
                    .map(|(replay, _)| report::replay::render(replay))
                    .collect::<Vec<_>>()
                    .join("\n")
            },
        )?;
        require_whole(&self.missed(&replays))?;
        ensure!(
            exit == Exit::NewFinding || all().any(|each| each.state != ReplayState::NotRun),
            "none of the findings could be run"
        );
        Ok(exit)
    }

    /// The first failure.
    fn check(&self) -> Result<Option<String>> {
        let corpus = self.store.open();
        let (jobs, root) = (self.jobs()?, corpus.root()?);
        let (mut checked, mut trouble) = (Vec::new(), None);
        for job in &jobs {
            let backend = job.settings.effort.target.connect()?;
            let findings = self.findings(&corpus.for_device(backend.device()))?;
            for group in groups(job, &jobs, &root, backend.device(), &findings, |_| true) {
                match first_failure(&group, &root, &*backend) {
                    Ok(None) => {
                        checked.extend(group.findings.into_iter().map(|finding| finding.id))
                    }
                    Err(error) => trouble = Some(error),
                    failure => return failure,
                }
            }
        }
        trouble.map_or(Ok(()), Err)?;
        if let Some(finding) = self
            .findings(&corpus)?
            .iter()
            .find(|finding| !checked.contains(&finding.id))
        {
            bail!(elsewhere(finding));
        }
        Ok(None)
    }
}

fn elsewhere(finding: &Finding) -> String {
    format!(
        "{} belongs to {}; choose that with --device",
        finding.id,
        finding.scope().unwrap_or("another device")
    )
}
