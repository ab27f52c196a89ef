//! What a shift does: replay, libFuzzer, `run` and the plots.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use ulpfuzz::backend::Device;
use ulpfuzz::corpus::{Finding, Status};
use ulpfuzz::history::RunRecord;
use ulpfuzz::op::Op;
use ulpfuzz::replay::Replay;
use ulpfuzz::report::{replay, summary};
use ulpfuzz::search::{Budget, Unit, Work};
use ulpfuzz::terminal::write_stderr;

use super::libfuzzer::Binaries;
use super::shift::{Shift, share};
use crate::cli::config::names_kernels;
use crate::cli::docket::suspects;
use crate::cli::progress::search;
use crate::cli::shared::require_work;

/// Each stage may take this share of the time that is left when it starts. The plots have the rest.
const REPLAY_SHARE: f64 = 0.5;
const LIBFUZZER_SHARE: f64 = 0.4;
const RUN_SHARE: f64 = 0.97;
const PLOTS: usize = 64;

impl Shift<'_> {
    /// Gives the findings that stand against the job's kernels, whether or not this night happened to meet them.
    pub fn work(&self, binaries: &Binaries, record: &mut RunRecord) -> Result<Vec<Finding>> {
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
        write_stderr(&replay::headline(&replayed));
        ensure!(!work.units.is_empty(), "nothing was tested on {device}");

        if let Err(error) = binaries.fuzz(self, &device, share(self.end, LIBFUZZER_SHARE), record) {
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
        write_stderr(&summary::headline(&found));
        record.add_summary(&found);
        require_work(&found)?;
        let untested = self.job.settings.gate.untested(&found, self.corpus)?;
        record.errors.extend(untested.iter().map(|line| format!("not tested: {line}")));

        let plotted: HashMap<_, _> = self
            .units_before(&device)
            .enumerate()
            .filter(|(_, unit)| !unit.plot.is_empty())
            .map(|(when, unit)| ((unit.signature(), &unit.kernel), when))
            .collect();
        record.units.sort_by_cached_key(|unit| plotted.get(&(unit.signature(), &unit.kernel)).copied());
        record.add_plots(&work, self.until(1.0), PLOTS);

        let tested: BTreeSet<_> =
            work.units.iter().map(|unit| (unit.contract.signature, &unit.kernel.name, &unit.configuration)).collect();
        let failing: BTreeSet<_> = replayed.failing().map(Finding::order).collect();
        let mut open = self.corpus.for_device(&device).load_all()?;
        open.retain(|finding| {
            let is_tested = tested.contains(&(finding.signature, &finding.kernel, &finding.configuration));
            finding.status != Status::Fixed
                && finding.applies_to(&device)
                && (is_tested || failing.contains(&finding.order()))
        });
        Ok(open)
    }

    fn replay(&self, device: &Device) -> Result<Replay> {
        let mut findings = self.corpus.for_device(device).load_all()?;
        findings.retain(|finding| self.signatures.contains(&finding.signature));
        // A kernel that ulpfuzz.toml no longer names is no longer the night's business.
        let unnamed = !self.job.choices.iter().any(|choice| names_kernels(&choice.options));
        let mut suspects = suspects(self.job, self.jobs, self.root, device, &findings, |finding| {
            let asked_for = || self.job.choices.iter().any(|choice| choice.signatures.contains(&finding.signature));
            finding.user_kernel.is_some() && (unnamed || (finding.signature.op == Op::Fold && asked_for()))
        });
        // If time runs short, it must not be the same ones that miss out each night.
        fastrand::shuffle(&mut suspects);
        Replay::run(self.corpus, device, &suspects, self.until(REPLAY_SHARE))
    }
}
