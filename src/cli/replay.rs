//! `ulpfuzz replay`

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use ulpfuzz::backend::{Backend, Device, Target};
use ulpfuzz::corpus::{Corpus, Finding};
use ulpfuzz::fuzz::FuzzTarget;
use ulpfuzz::history::RunRecord;
use ulpfuzz::op::Limits;
use ulpfuzz::replay::{self, Replayed, Suspect, Trial, runs_spirv, try_example};
use ulpfuzz::report::text::plain;
use ulpfuzz::report::{self, json};
use ulpfuzz::search::Selection;
use ulpfuzz::subject::Subject;

use super::config::{Choice, Config, Job, names_kernels};
use super::options::Given;
use super::shared::{Exit, Gate, Output, Store, progress, remember};
use super::triage::named;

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
            (self.config.jobs(&self.selection.options, &settings)?, self.selection.value.signatures()?);
        let mut findings = named(corpus, &self.ids)?;
        let trees = FuzzTarget::Fold.complete(self.selection.value.clone()).signatures()?;
        let trees = if self.selection.value.op.is_empty() { &trees[..] } else { &[] };
        findings.retain(|finding| signatures.contains(&finding.signature) || trees.contains(&finding.signature));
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

    /// The first failure. Only the stored examples are run, so that every step of a bisection asks the same question.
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

fn first_failure(suspect: &Suspect, root: &Path, backend: &dyn Backend) -> Result<Option<String>> {
    let unit = suspect.unit(root, runs_spirv(backend))?;
    let (subject, mut outcome) = (Subject::new(backend, &unit.kernel, &unit.contract), Ok(None));
    for finding in &suspect.findings {
        for example in finding.examples.iter().filter(|example| unit.contract.admits(example.operands)) {
            let got = match try_example(&subject, example) {
                Ok(Trial::Right) => continue,
                Ok(Trial::Wrong(mismatch, _)) => Some(mismatch.got),
                Ok(Trial::Broke(_)) => None,
                Err(error) => {
                    outcome = Err(error);
                    continue;
                }
            };
            return Ok(Some(format!(
                "{} on {}",
                finding.describe(&ulpfuzz::corpus::Example { got, ..*example }),
                backend.device()
            )));
        }
    }
    outcome
}

/// The findings that are one job's to replay: those of the kernels that it names, and the `wanted` ones among those
/// that no job names.
pub fn suspects(
    job: &Job,
    jobs: &[Job],
    root: &Path,
    device: &Device,
    findings: &[Finding],
    wanted: impl Fn(&Finding) -> bool,
) -> Vec<Suspect> {
    let suspect = |finding: &Finding| {
        let unclaimed = || wanted(finding) && jobs.iter().all(|job| claim(job, root, finding).is_none());
        claim(job, root, finding).or_else(|| unclaimed().then(|| Suspect::stored(finding)))
    };
    Suspect::group(findings.iter().filter(|finding| finding.applies_to(device)).filter_map(suspect))
}

/// The finding with the job's kernel of that name, if it has one, and under the job's limits, if it sets any.
pub fn claim(job: &Job, root: &Path, finding: &Finding) -> Option<Suspect> {
    let claim = |Choice { selection, .. }: &Choice| {
        let kernels = selection.kernels.resolve(root, finding.signature).ok()?;
        let given = kernels.into_iter().find(|kernel| kernel.name == finding.kernel)?;
        let limits = if selection.limits.is_default() { &finding.limits } else { &selection.limits };
        let limits = Limits { semantics: limits.semantics.or(finding.limits.semantics), ..limits.clone() };
        Some(Suspect { given: Some(given), limits, findings: vec![finding.clone()] })
    };
    let choices = job.choices.iter().filter(|choice| choice.signatures.contains(&finding.signature));
    choices.filter_map(claim).min_by_key(|suspect| suspect.limits != finding.limits)
}
