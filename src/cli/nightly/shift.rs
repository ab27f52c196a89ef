//! One job's part of the night.

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use ulpfuzz::backend::Device;
use ulpfuzz::corpus::{Corpus, Finding, Status};
use ulpfuzz::history::{RunRecord, UnitRecord};
use ulpfuzz::op::Signature;
use ulpfuzz::replay::Replay;
use ulpfuzz::report::{replay, summary};
use ulpfuzz::search::{Budget, Crew, Unit, Work};

use super::libfuzzer::Binaries;
use super::share;
use crate::cli::config::{Job, names_kernels};
use crate::cli::replay::suspects;
use crate::cli::run::search;
use crate::cli::shared::require_work;

/// Each stage may take this share of the time that is left when it starts. The plots have the rest.
const REPLAY_SHARE: f64 = 0.5;
const LIBFUZZER_SHARE: f64 = 0.4;
const RUN_SHARE: f64 = 0.97;
const PLOTS: usize = 64;

pub struct Shift<'a> {
    pub job: &'a Job,
    pub jobs: &'a [Job],
    /// Those that the command line allows.
    pub signatures: &'a [Signature],
    pub corpus: &'a Corpus,
    pub root: &'a Path,
    pub binaries: &'a Binaries,
    pub past: &'a [RunRecord],
    pub crew: Crew<'a>,
    pub end: Instant,
}

impl Shift<'_> {
    /// Gives the findings that stand against the job's kernels, whether or not this night happened to meet them.
    pub fn work(&self, record: &mut RunRecord) -> Result<Vec<Finding>> {
        let (device, mut work) = ((self.crew.connect)()?.device().clone(), Work::default());
        for choice in &self.job.choices {
            // One kernel that does not compile costs only itself.
            match choice.work(self.corpus) {
                Ok(more) => work.extend(more),
                Err(error) => record.errors.push(format!("{error:#}")),
            }
        }
        let replayed = self.replay(&device)?;
        record.add_replay(&replayed);
        eprint!("{}", replay::headline(&replayed));
        ensure!(!work.units.is_empty(), "nothing was tested on {device}");

        if let Err(error) = self.binaries.fuzz(self, &device, share(self.end, LIBFUZZER_SHARE), record) {
            record.errors.push(format!("libFuzzer on {device}: {error:#}"));
        }

        // A campaign goes round its units in order, so the first get whatever time the last round has.
        let mut attention = HashMap::<_, u64>::new();
        for unit in self.units_before(&device) {
            *attention.entry((unit.signature(), unit.kernel.clone())).or_default() += unit.tally.cases;
        }
        let key = |unit: &Unit| (unit.contract.signature, unit.kernel.name.clone());
        work.units.sort_by_cached_key(|unit| attention.get(&key(unit)).copied());
        let found = search(&work, self.corpus, self.until(RUN_SHARE), Budget::Time, self.job.settings.seed)?;
        eprint!("{}", summary::headline(&found));
        record.add_summary(&found);
        require_work(&found)?;

        let plotted: HashMap<_, _> = self
            .units_before(&device)
            .enumerate()
            .filter(|(_, unit)| !unit.plot.is_empty())
            .map(|(when, unit)| ((unit.signature(), &unit.kernel), when))
            .collect();
        record.units.sort_by_cached_key(|unit| plotted.get(&(unit.signature(), &unit.kernel)).copied());
        record.add_plots(&work, self.until(1.0), PLOTS);

        let is_tested = |finding: &Finding| {
            work.units
                .iter()
                .any(|unit| unit.contract.signature == finding.signature && unit.kernel.name == finding.kernel)
        };
        let mut open = self.corpus.load_all()?;
        open.retain(|finding| {
            finding.status != Status::Fixed
                && finding.applies_to(&device)
                && (is_tested(finding) || replayed.failing().any(|failing| failing.is(finding)))
        });
        Ok(open)
    }

    fn until(&self, part: f64) -> Crew<'_> {
        Crew { deadline: Some(share(self.end, part)), ..self.crew }
    }

    /// The earlier runs on this version of the driver, so that a new one starts afresh.
    pub fn runs_before<'a>(&'a self, device: &'a Device) -> impl Iterator<Item = &'a RunRecord> {
        self.past.iter().filter(move |run| run.device.as_ref() == Some(device))
    }

    fn units_before<'a>(&'a self, device: &'a Device) -> impl Iterator<Item = &'a UnitRecord> {
        self.runs_before(device).flat_map(|run| &run.units)
    }

    fn replay(&self, device: &Device) -> Result<Replay> {
        let mut findings = self.corpus.load_all()?;
        findings.retain(|finding| self.signatures.contains(&finding.signature));
        // A kernel that ulpfuzz.toml no longer names is no longer the night's business.
        let unnamed = !self.job.choices.iter().any(|choice| names_kernels(&choice.options));
        let mut suspects = suspects(self.job, self.jobs, self.root, device, &findings, |finding| {
            unnamed && finding.user_kernel.is_some()
        });
        // If time runs short, it must not be the same ones that miss out each night.
        fastrand::shuffle(&mut suspects);
        Replay::run(self.corpus, device, &suspects, self.until(REPLAY_SHARE))
    }
}
