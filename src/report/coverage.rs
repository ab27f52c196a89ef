//! What has been tested on each device, over all the runs on record.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::SystemTime;

use super::text::{count, counted};
use crate::corpus::{Bug, Finding, Status};
use crate::device::DeviceId;
use crate::reference::{Label, Tally};
use crate::run::history::{Point, RunRecord, Skip, TestRecord};
use crate::run::search::Summary;

/// One kernel on one device.
#[derive(Default)]
pub struct Cell<'a> {
    pub tally: Tally,
    pub plot: Vec<Point>,
    /// Those that are not fixed.
    pub findings: Vec<&'a Finding>,
    pub skipped: Option<String>,
}

impl<'a> Cell<'a> {
    /// As they show in this kernel, the worst first.
    pub fn bugs(&self) -> Vec<Bug<'a>> {
        Bug::group(self.findings.iter().copied())
    }

    /// Those that fail a run.
    pub fn new_bugs(&self) -> Vec<Bug<'a>> {
        let mut bugs = self.bugs();
        bugs.retain(|bug| bug.status == Status::New);
        bugs
    }
}

/// What is known of the latest version of one device.
pub struct Coverage<'a> {
    pub device: DeviceId,
    /// When the first and the last run on it started.
    pub period: Option<RangeInclusive<SystemTime>>,
    pub cells: BTreeMap<(Label, String), Cell<'a>>,
    /// The labels that had no kernel to run, and why.
    pub left_out: BTreeMap<Label, String>,
    /// Seconds under libFuzzer, by target.
    pub fuzzed: BTreeMap<String, f64>,
}

impl<'a> Coverage<'a> {
    /// `runs` are oldest first.
    pub fn of_each_device(findings: &'a [Finding], runs: &[RunRecord]) -> Vec<Self> {
        let mut latest = BTreeMap::new();
        for event in findings.iter().flat_map(|finding| &finding.history) {
            latest.insert(&event.device.key, &event.device);
        }
        for device in runs.iter().filter_map(|run| run.device.as_ref()) {
            latest.insert(&device.key, device);
        }
        let cover = |device| Self::new(device, findings, runs);
        latest.into_values().map(cover).collect()
    }

    fn new(device: &DeviceId, findings: &'a [Finding], runs: &[RunRecord]) -> Self {
        let mut coverage = Self {
            device: device.clone(),
            period: None,
            cells: BTreeMap::new(),
            left_out: BTreeMap::new(),
            fuzzed: BTreeMap::new(),
        };
        for run in runs {
            if run.device.as_ref() == Some(device) {
                coverage.add_run(run);
            }
        }
        for finding in findings {
            if finding.status != Status::Fixed && finding.applies_to(device) {
                coverage.add_finding(finding);
            }
        }
        coverage
    }

    fn add_run(&mut self, run: &RunRecord) {
        let first = self.period.as_ref().map(|period| *period.start());
        self.period = Some(first.unwrap_or(run.started)..=run.started);
        for skip in &run.skipped {
            self.add_skip(skip);
        }
        for test in &run.tests {
            self.add_test(test);
        }
        for (task, seconds) in &run.fuzzed {
            let target = task.split(' ').next().unwrap_or(task);
            *self.fuzzed.entry(target.into()).or_default() += seconds;
        }
    }

    fn add_skip(&mut self, skip: &Skip) {
        let label = Label {
            op: skip.op,
            dtype: skip.dtype,
        };
        let Some(kernel) = &skip.kernel else {
            self.left_out.insert(label, skip.reason.clone());
            return;
        };
        let cell = self.cells.entry((label, kernel.clone())).or_default();
        let says_more = cell.skipped.is_none() || skip.reason != Summary::NOT_REACHED;
        if cell.tally.cases == 0 && says_more {
            cell.skipped = Some(skip.reason.clone());
        }
    }

    fn add_test(&mut self, test: &TestRecord) {
        let key = (test.label(), test.kernel.clone());
        let cell = self.cells.entry(key).or_default();
        // Errors are the latest run's, since a kernel may have been mended.
        cell.tally = Tally {
            cases: cell.tally.cases + test.tally.cases,
            ..test.tally
        };
        cell.skipped = None;
        let has_no_error = test.tally.wrong == 0 && test.tally.worst.is_none();
        if !test.plot.is_empty() || has_no_error {
            cell.plot = test.plot.clone();
        }
    }

    fn add_finding(&mut self, finding: &'a Finding) {
        let key = (finding.contract.label, finding.kernel.clone());
        let cell = self.cells.get(&key);
        if cell.is_some_and(|cell| cell.tally.cases > 0) || finding.has_met(&self.device) {
            self.cells.entry(key).or_default().findings.push(finding);
        }
    }

    /// What was not tested, by reason.
    pub fn skipped(&self) -> BTreeMap<&str, Vec<String>> {
        let mut reasons = BTreeMap::<&str, Vec<_>>::new();
        for ((label, kernel), cell) in &self.cells {
            if let Some(reason) = &cell.skipped {
                let name = format!("{label} {kernel}");
                reasons.entry(reason).or_default().push(name);
            }
        }
        for (label, reason) in &self.left_out {
            reasons.entry(reason).or_default().push(label.to_string());
        }
        reasons
    }

    /// How much was tested, in a sentence.
    pub fn effort(&self) -> String {
        let Some(period) = &self.period else {
            return "No run is on record here, so only bugs are shown.".into();
        };
        let first = humantime::format_rfc3339_seconds(*period.start()).to_string();
        let last = humantime::format_rfc3339_seconds(*period.end()).to_string();
        let when = if first == last {
            format!("at {last}")
        } else {
            format!("in all runs from {first} to {last}")
        };
        let counts = self.cells.values().map(|cell| cell.tally.cases);
        let cases = count(counts.clone().sum());
        let kernels = counted(counts.filter(|&cases| cases > 0).count(), "kernel");
        let mut text = format!("{cases} cases on {kernels}, {when}.");
        if !self.fuzzed.is_empty() {
            let time = |(target, seconds)| format!("{target} {seconds:.0} s");
            let times: Vec<_> = self.fuzzed.iter().map(time).collect();
            text += &format!(" Under libFuzzer: {}.", times.join(", "));
        }
        text
    }
}
