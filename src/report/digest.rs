//! The corpus and its history, arranged as every report needs them.

use std::collections::{BTreeSet, HashMap};

use super::coverage::{Cell, Coverage};
use super::text::counted;
use crate::corpus::{Finding, Outcome, Status};
use crate::device::DeviceId;
use crate::run::history::{Change, RunRecord};
use crate::run::replay::ReplayState;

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
        let latest_night = runs.iter().rfind(|run| run.title == RunRecord::NIGHTLY);
        let started = latest_night.map(|run| run.started);
        let mut notes = BTreeSet::new();
        let mut errors = BTreeSet::new();
        for run in runs.iter().filter(|run| Some(run.started) == started) {
            notes.extend(run.notes.iter().cloned());
            errors.extend(run.errors.iter().cloned());
        }
        Self {
            news: news(&findings, runs),
            devices: Coverage::of_each_device(&findings, runs),
            notes: Vec::from_iter(notes),
            errors: Vec::from_iter(errors),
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
    let changes = latest_changes(runs);
    let mut news = Vec::new();
    for (index, finding) in findings.iter().enumerate() {
        for (device, change) in changes.get(&finding.id).into_iter().flatten() {
            if finding.applies_to(device) && still_holds(change, finding) {
                let detail = format!("{}: {}", device.key, change.detail);
                news.push(News {
                    finding: index,
                    state: Some(change.state),
                    detail: detail.trim_end_matches(": ").into(),
                });
            }
        }
        if finding.status == Status::New {
            news.push(not_triaged(index, finding));
        }
    }
    news.sort_by_key(|news| news.state);
    news
}

/// By finding's id, what the latest replay on each device found.
fn latest_changes(runs: &[RunRecord]) -> HashMap<&String, Vec<(&DeviceId, &Change)>> {
    let mut latest = HashMap::new();
    for run in runs {
        if let (Some(device), Some(_)) = (&run.device, &run.changes) {
            latest.insert(&device.key, run.started);
        }
    }
    let mut by_id = HashMap::<_, Vec<_>>::new();
    for run in runs {
        if let (Some(device), Some(changes)) = (&run.device, &run.changes)
            && latest[&device.key] == run.started
        {
            for change in changes {
                by_id.entry(&change.id).or_default().push((device, change));
            }
        }
    }
    by_id
}

/// Triage since the replay may have overtaken it.
fn still_holds(change: &Change, finding: &Finding) -> bool {
    match change.state {
        ReplayState::Fixed => finding.status == Status::Fixed,
        ReplayState::BackAgain | ReplayState::StillFailing => false,
        _ => true,
    }
}

fn not_triaged(index: usize, finding: &Finding) -> News {
    let device = finding.last_failure();
    let last_turn = finding.last_turn(&device.key);
    let is_back = last_turn.is_some_and(|(_, to)| to.outcome == Outcome::Fails);
    News {
        finding: index,
        state: is_back.then_some(ReplayState::BackAgain),
        detail: match &finding.reopened {
            Some(why) => format!("{device}: {why}"),
            None => device.to_string(),
        },
    }
}
