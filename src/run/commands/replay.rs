//! `replay`: the chosen findings, on the device of each suite.

use std::collections::BTreeSet;
use std::time::Instant;

use anyhow::{Result, bail, ensure};

use super::claims::Claims;
use super::completeness::require_whole;
use super::remember;
use crate::corpus::{Corpus, Finding};
use crate::device::DeviceId;
use crate::run::config::{Request, Suite};
use crate::run::history::RunRecord;
use crate::run::replay::{Replay, ReplayState, Replayed, first_failure};

pub struct ReplayRequest<'a> {
    pub request: &'a Request,
    /// The starts of the findings' ids. If there are none, the options choose.
    pub ids: &'a [String],
    pub corpus: &'a Corpus,
}

pub struct TimedReplay {
    pub replay: Replay,
    pub seconds: f64,
}

pub struct ReplayOutcome {
    /// One for each suite.
    pub replays: Vec<TimedReplay>,
    pub fails: bool,
    /// Whether the findings were named by their ids.
    were_named: bool,
}

impl ReplayRequest<'_> {
    /// Replays the findings, and stores what has changed.
    pub fn execute(&self) -> Result<ReplayOutcome> {
        let suites = self.request.suites()?;
        let root = self.corpus.root()?;
        let claims = Claims {
            suites: &suites,
            root: &root,
        };
        let mut outcome = ReplayOutcome {
            replays: Vec::new(),
            fails: false,
            were_named: !self.ids.is_empty(),
        };
        for suite in &suites {
            let start = Instant::now();
            let replay = self.replay_suite(suite, claims)?;
            let seconds = start.elapsed().as_secs_f64();
            outcome.fails |= suite.settings.fail_on.any_fails(replay.failing());
            outcome.replays.push(TimedReplay { replay, seconds });
        }
        ensure!(
            outcome.replayed().next().is_some(),
            "{} has no finding for these kernels and devices; `ulpfuzz triage` lists what it has",
            self.corpus.folder.display()
        );
        for timed in &outcome.replays {
            let mut record = RunRecord::new("replay".into());
            record.add_replay(&timed.replay);
            remember(&record, self.corpus);
        }
        Ok(outcome)
    }

    fn replay_suite(&self, suite: &Suite, claims: Claims) -> Result<Replay> {
        let connect = || suite.settings.connect();
        let device = connect()?.device().clone();
        let findings = self.findings(&self.corpus.for_device(&device))?;
        let groups = claims.groups(suite, &device, &findings, |finding| self.wants(finding));
        let pool = suite.settings.pool(&connect);
        let mut replay = Replay::run(self.corpus, &device, &groups, pool)?;
        for finding in &findings {
            if !self.ids.is_empty() && !finding.applies_to(&device) {
                let not_run = Replayed::not_run(finding, &elsewhere(finding), true);
                replay.replayed.push(not_run);
            }
        }
        Ok(replay)
    }

    /// Runs only the stored examples, and writes nothing. `None` if all were run and are right.
    pub fn first_failure(&self) -> Result<Option<String>> {
        let suites = self.request.suites()?;
        let root = self.corpus.root()?;
        let claims = Claims {
            suites: &suites,
            root: &root,
        };
        let mut right = BTreeSet::new();
        let mut trouble = None;
        for suite in &suites {
            let backend = suite.settings.connect()?;
            let device = backend.device();
            let findings = self.findings(&self.corpus.for_device(device))?;
            for group in claims.groups(suite, device, &findings, |_| true) {
                match first_failure(&group, &root, &*backend) {
                    Ok(Some(failure)) => return Ok(Some(failure)),
                    Ok(None) => right.extend(group.findings.into_iter().map(|each| each.id)),
                    Err(error) => trouble = Some(error),
                }
            }
        }
        if let Some(error) = trouble {
            return Err(error);
        }
        for finding in self.findings(self.corpus)? {
            ensure!(right.contains(&finding.id), elsewhere(&finding));
        }
        Ok(None)
    }

    fn findings(&self, corpus: &Corpus) -> Result<Vec<Finding>> {
        let filter = self.request.options.selection()?.filter()?;
        let mut findings = Vec::new();
        for finding in corpus.named(self.ids)? {
            if filter.allows(finding.contract.label) {
                findings.push(finding);
            } else if !self.ids.is_empty() {
                bail!("--op and --dtype leave out {}", finding.id);
            }
        }
        Ok(findings)
    }

    /// Whether a finding is replayed though neither the options nor ulpfuzz.toml name its kernel.
    fn wants(&self, finding: &Finding) -> bool {
        let names_kernels = self.request.options.names_kernels();
        !self.ids.is_empty() || (finding.user_kernel.is_some() && !names_kernels)
    }
}

impl ReplayOutcome {
    fn replayed(&self) -> impl Iterator<Item = (&DeviceId, &Replayed)> {
        let mut all = Vec::new();
        for TimedReplay { replay, .. } in &self.replays {
            all.extend(replay.replayed.iter().map(|each| (&replay.device, each)));
        }
        all.into_iter()
    }

    /// Fails if a finding was asked for and not run. One that is named by its id must run on at
    /// least one device.
    pub fn require_conclusion(&self) -> Result<()> {
        let ran: BTreeSet<_> = self
            .replayed()
            .filter(|(_, each)| each.state != ReplayState::NotRun)
            .map(|(_, each)| &each.finding.id)
            .collect();
        let mut missed = Vec::new();
        for (device, each) in self.replayed() {
            let finding = &each.finding;
            if each.is_missed(device) || (self.were_named && !ran.contains(&finding.id)) {
                missed.push(each.describe_miss(device));
            }
        }
        require_whole(&missed)?;
        ensure!(
            self.fails || !ran.is_empty(),
            "none of the findings could be run"
        );
        Ok(())
    }
}

fn elsewhere(finding: &Finding) -> String {
    format!(
        "{} belongs to {}; choose that with --device",
        finding.id,
        finding.scope().unwrap_or("another device")
    )
}
