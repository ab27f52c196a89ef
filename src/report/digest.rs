//! The corpus and its history, arranged as every report needs them.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use super::text::counted;
use crate::corpus::{Finding, Outcome, Status};
use crate::device::DeviceId;
use crate::reference::{Label, Tally};
use crate::run::history::{Point, RunRecord};
use crate::run::replay::ReplayState;
use crate::run::search::Summary;

/// One kernel on one device.
#[derive(Default)]
pub struct Cell {
    pub tally: Tally,
    pub plot: Vec<Point>,
    /// Positions in [`Digest::findings`] of those that are not fixed.
    pub findings: Vec<usize>,
    pub skipped: Option<String>,
}

/// What is known of the latest version of one device.
pub struct Coverage {
    pub device: DeviceId,
    /// When the first and the last run on it started.
    pub period: Option<(SystemTime, SystemTime)>,
    pub cells: BTreeMap<(Label, String), Cell>,
    /// The labels that had no kernel to run, and why.
    pub left_out: BTreeMap<Label, String>,
    pub fuzzed: BTreeMap<String, f64>,
}

pub struct News {
    /// Its position in [`Digest::findings`].
    pub finding: usize,
    /// `None` for one that is simply new.
    pub state: Option<ReplayState>,
    pub detail: String,
}

impl News {
    pub fn label(&self) -> String {
        self.state.map_or("new".into(), |state| state.to_string())
    }
}

pub struct Digest {
    /// Accusations first.
    pub findings: Vec<Finding>,
    pub news: Vec<News>,
    pub devices: Vec<Coverage>,
    /// From the latest night.
    pub notes: Vec<String>,
    pub errors: Vec<String>,
}

impl Digest {
    /// `runs` are oldest first.
    pub fn new(mut findings: Vec<Finding>, runs: &[RunRecord]) -> Self {
        Finding::sort(&mut findings);
        let night = runs
            .iter()
            .rfind(|run| run.title == RunRecord::NIGHTLY)
            .map(|run| run.started);
        let of_night = |list: fn(&RunRecord) -> &Vec<String>| {
            let mut lines: Vec<_> = runs
                .iter()
                .filter(|run| Some(run.started) == night)
                .flat_map(list)
                .cloned()
                .collect();
            lines.sort();
            lines.dedup();
            lines
        };
        let (news, devices) = (news(&findings, runs), coverage(&findings, runs));
        Self {
            news,
            devices,
            notes: of_night(|run| &run.notes),
            errors: of_night(|run| &run.errors),
            findings,
        }
    }

    /// `2 new, 1 fixed`, or that nothing changed.
    pub fn headline(&self) -> String {
        let groups = self.news.chunk_by(|left, right| left.state == right.state);
        let mut parts: Vec<_> = groups
            .map(|group| format!("{} {}", group.len(), group[0].label()))
            .collect();
        parts.extend((!self.errors.is_empty()).then(|| counted(self.errors.len(), "error")));
        if parts.is_empty() {
            "nothing changed".into()
        } else {
            parts.join(", ")
        }
    }

    /// The cell's findings that fail a run.
    pub fn new_in<'a>(&'a self, cell: &'a Cell) -> impl Iterator<Item = &'a Finding> {
        cell.findings
            .iter()
            .map(|&index| &self.findings[index])
            .filter(|finding| finding.status == Status::New)
    }
}

/// What each device's latest replay found changed, and whatever else is not yet triaged.
fn news(findings: &[Finding], runs: &[RunRecord]) -> Vec<News> {
    let replays = || {
        runs.iter()
            .filter_map(|run| Some((run.device.as_ref()?, run.started, run.changes.as_ref()?)))
    };
    let latest: HashMap<_, _> = replays()
        .map(|(device, started, _)| (&device.key, started))
        .collect();
    let mut changes = HashMap::<_, Vec<_>>::new();
    for (device, _, list) in
        replays().filter(|(device, started, _)| latest[&device.key] == *started)
    {
        list.iter().for_each(|change| {
            changes
                .entry(&change.id)
                .or_default()
                .push((device, change))
        });
    }
    let mut news = Vec::new();
    for (index, finding) in findings.iter().enumerate() {
        // Triage since the replay may have overtaken it.
        let holds = |state: ReplayState| match state {
            ReplayState::Fixed => finding.status == Status::Fixed,
            ReplayState::BackAgain | ReplayState::StillFailing => false,
            _ => true,
        };
        let told = changes
            .get(&finding.id)
            .into_iter()
            .flatten()
            .filter(|(device, change)| finding.applies_to(device) && holds(change.state));
        news.extend(told.map(|(device, change)| {
            News {
                finding: index,
                state: Some(change.state),
                detail: format!("{}: {}", device.key, change.detail)
                    .trim_end_matches(": ")
                    .into(),
            }
        }));
        if finding.status == Status::New {
            let device = finding.last_failure();
            let is_back = finding
                .last_turn(&device.key)
                .is_some_and(|(_, to)| to.outcome == Outcome::Fails);
            let detail = finding
                .reopened
                .as_ref()
                .map_or(device.to_string(), |why| format!("{device}: {why}"));
            news.push(News {
                finding: index,
                state: is_back.then_some(ReplayState::BackAgain),
                detail,
            });
        }
    }
    news.sort_by_key(|news| news.state);
    news
}

fn coverage(findings: &[Finding], runs: &[RunRecord]) -> Vec<Coverage> {
    let blank = |device: &DeviceId| Coverage {
        device: device.clone(),
        period: None,
        cells: BTreeMap::new(),
        left_out: BTreeMap::new(),
        fuzzed: BTreeMap::new(),
    };
    let events = findings
        .iter()
        .flat_map(|finding| &finding.history)
        .map(|event| &event.device);
    let seen = events.chain(runs.iter().filter_map(|run| run.device.as_ref()));
    let latest: BTreeMap<_, _> = seen.map(|device| (&device.key, device)).collect();
    let cover =
        |device: &DeviceId| {
            let mut coverage = blank(device);
            runs.iter()
                .filter(|run| run.device.as_ref() == Some(device))
                .for_each(|run| coverage.add(run));
            for (index, finding) in findings.iter().enumerate().filter(|(_, finding)| {
                finding.status != Status::Fixed && finding.applies_to(device)
            }) {
                let key = (finding.contract.label, finding.kernel.clone());
                if coverage
                    .cells
                    .get(&key)
                    .is_some_and(|cell| cell.tally.cases > 0)
                    || finding.has_met(device)
                {
                    coverage.cells.entry(key).or_default().findings.push(index);
                }
            }
            coverage
        };
    latest.into_values().map(cover).collect()
}

impl Coverage {
    fn add(&mut self, run: &RunRecord) {
        self.period = Some((
            self.period.map_or(run.started, |(first, _)| first),
            run.started,
        ));
        for skip in &run.skipped {
            let label = Label {
                op: skip.op,
                dtype: skip.dtype,
            };
            let Some(kernel) = &skip.kernel else {
                self.left_out.insert(label, skip.reason.clone());
                continue;
            };
            let cell = self.cells.entry((label, kernel.clone())).or_default();
            if cell.tally.cases == 0
                && (cell.skipped.is_none() || skip.reason != Summary::NOT_REACHED)
            {
                cell.skipped = Some(skip.reason.clone());
            }
        }
        for test in &run.tests {
            let cell = self
                .cells
                .entry((test.label(), test.kernel.clone()))
                .or_default();
            // Errors are the latest run's, since a kernel may have been mended.
            (cell.tally, cell.skipped) = (
                Tally {
                    cases: cell.tally.cases + test.tally.cases,
                    ..test.tally
                },
                None,
            );
            if !test.plot.is_empty() || (test.tally.wrong == 0 && test.tally.worst.is_none()) {
                cell.plot = test.plot.clone();
            }
        }
        for (spell, seconds) in &run.fuzzed {
            *self
                .fuzzed
                .entry(spell.split(' ').next().unwrap_or(spell).into())
                .or_default() += seconds;
        }
    }

    /// What was not tested, by reason.
    pub fn skipped(&self) -> BTreeMap<&str, Vec<String>> {
        let mut reasons = BTreeMap::<_, Vec<_>>::new();
        for ((label, kernel), cell) in &self.cells {
            cell.skipped.iter().for_each(|reason| {
                reasons
                    .entry(reason.as_str())
                    .or_default()
                    .push(format!("{label} {kernel}"))
            });
        }
        self.left_out
            .iter()
            .for_each(|(label, reason)| reasons.entry(reason).or_default().push(label.to_string()));
        reasons
    }

    /// How much was tested, in a sentence.
    pub fn effort(&self) -> String {
        let Some((first, last)) = self.period else {
            return "No run is on record here, so only findings are shown.".into();
        };
        let tested = || {
            self.cells
                .values()
                .map(|cell| cell.tally.cases)
                .filter(|&cases| cases > 0)
        };
        let [first, last] =
            [first, last].map(|time| humantime::format_rfc3339_seconds(time).to_string());
        let period = if first == last {
            format!("at {last}")
        } else {
            format!("in all runs from {first} to {last}")
        };
        let fuzzed: Vec<_> = self
            .fuzzed
            .iter()
            .map(|(target, seconds)| format!("{target} {seconds:.0} s"))
            .collect();
        let fuzzed = if fuzzed.is_empty() {
            String::new()
        } else {
            format!(" Under libFuzzer: {}.", fuzzed.join(", "))
        };
        format!(
            "{} cases on {}, {period}.{fuzzed}",
            super::text::count(tested().sum()),
            counted(tested().count(), "kernel")
        )
    }
}
