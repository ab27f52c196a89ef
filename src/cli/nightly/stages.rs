//! What a shift does: replay, libFuzzer, `run` and the plots.

use std::collections::{BTreeSet, HashMap};

use anyhow::{Result, ensure};
use ulpfuzz::corpus::{Finding, Status};
use ulpfuzz::device::DeviceId;
use ulpfuzz::report::{replay, summary};
use ulpfuzz::run::history::RunRecord;
use ulpfuzz::run::replay::Replay;
use ulpfuzz::run::search::{Budget, KernelTest, Work};
use ulpfuzz::terminal::write_stderr;

use super::libfuzzer::Binaries;
use super::shift::{Shift, share};
use crate::cli::config::names_kernels;
use crate::cli::docket::groups;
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
        let (device, mut work) = ((self.pool.connect)()?.device().clone(), Work::default());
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
        ensure!(!work.tests.is_empty(), "nothing was tested on {device}");

        if let Err(error) = binaries.fuzz(self, &device, share(self.end, LIBFUZZER_SHARE), record) {
            record
                .errors
                .push(format!("libFuzzer on {device}: {error:#}"));
        }

        // A campaign goes round its tests in order, so the first get whatever time the last round has.
        let mut attention = HashMap::<_, u64>::new();
        for test in self.tests_before(&device) {
            *attention
                .entry((test.label(), test.kernel.clone()))
                .or_default() += test.tally.cases;
        }
        let key = |test: &KernelTest| (test.contract.label, test.kernel.name.clone());
        work.tests
            .sort_by_cached_key(|test| attention.get(&key(test)).copied());
        let found = search(
            &work,
            self.corpus,
            self.until(RUN_SHARE),
            Budget::Time,
            self.job.settings.seed,
        )?;
        write_stderr(&summary::headline(&found));
        record.add_summary(&found);
        require_work(&found)?;
        let untested = self.job.settings.gate.untested(&found, self.corpus)?;
        record
            .errors
            .extend(untested.iter().map(|line| format!("not tested: {line}")));

        let plotted: HashMap<_, _> = self
            .tests_before(&device)
            .enumerate()
            .filter(|(_, test)| !test.plot.is_empty())
            .map(|(when, test)| ((test.label(), &test.kernel), when))
            .collect();
        record
            .tests
            .sort_by_cached_key(|test| plotted.get(&(test.label(), &test.kernel)).copied());
        record.add_plots(&work, self.until(1.0), PLOTS);

        let tested: BTreeSet<_> = work
            .tests
            .iter()
            .map(|test| (test.contract.label, &test.kernel.name, &test.configuration))
            .collect();
        let failing: BTreeSet<_> = replayed.failing().map(Finding::order).collect();
        let mut open = self.corpus.for_device(&device).load_all()?;
        open.retain(|finding| {
            let is_tested = tested.contains(&(
                finding.contract.label,
                &finding.kernel,
                &finding.configuration,
            ));
            finding.status != Status::Fixed
                && finding.applies_to(&device)
                && (is_tested || failing.contains(&finding.order()))
        });
        Ok(open)
    }

    fn replay(&self, device: &DeviceId) -> Result<Replay> {
        let mut findings = self.corpus.for_device(device).load_all()?;
        findings.retain(|finding| (self.allows)(finding.contract.label));
        // A kernel that ulpfuzz.toml no longer names is no longer the night's business.
        let unnamed = !self
            .job
            .choices
            .iter()
            .any(|choice| names_kernels(&choice.options));
        let mut groups = groups(
            self.job,
            self.jobs,
            self.root,
            device,
            &findings,
            |finding| {
                let asked_for = || {
                    self.job
                        .choices
                        .iter()
                        .any(|choice| choice.labels.contains(&finding.contract.label))
                };
                finding.user_kernel.is_some()
                    && (unnamed || (finding.contract.reference.program().is_some() && asked_for()))
            },
        );
        // If time runs short, it must not be the same ones that miss out each night.
        fastrand::shuffle(&mut groups);
        Replay::run(self.corpus, device, &groups, self.until(REPLAY_SHARE))
    }
}
