//! The corpus and its history, arranged as every report needs them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::coverage::Coverage;
use super::text::counted;
use crate::corpus::{Bug, Finding, Outcome, Status};
use crate::device::DeviceId;
use crate::run::history::{Change, RunRecord};
use crate::run::replay::ReplayState;

pub struct News<'a> {
    /// Its position in [`Digest::bugs`].
    pub bug: usize,
    /// The finding that shows the change.
    pub finding: &'a Finding,
    /// `None` for one that is simply new.
    pub state: Option<ReplayState>,
    pub detail: String,
}

impl News<'_> {
    pub fn label(&self) -> String {
        self.state.map_or("new".into(), |state| state.to_string())
    }
}

pub struct Digest<'a> {
    /// The worst first.
    pub bugs: Vec<Bug<'a>>,
    pub news: Vec<News<'a>>,
    pub devices: Vec<Coverage<'a>>,
    /// From the latest night.
    pub notes: Vec<String>,
    pub errors: Vec<String>,
}

impl<'a> Digest<'a> {
    /// `runs` are oldest first.
    pub fn new(findings: &'a [Finding], runs: &[RunRecord]) -> Self {
        let bugs = Bug::group(findings);
        let latest_night = runs.iter().rfind(|run| run.title == RunRecord::NIGHTLY);
        let started = latest_night.map(|run| run.started);
        let mut notes = BTreeSet::new();
        let mut errors = BTreeSet::new();
        for run in runs.iter().filter(|run| Some(run.started) == started) {
            notes.extend(run.notes.iter().cloned());
            errors.extend(run.errors.iter().cloned());
        }
        Self {
            news: news(&bugs, runs),
            devices: Coverage::of_each_device(findings, runs),
            notes: Vec::from_iter(notes),
            errors: Vec::from_iter(errors),
            bugs,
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
}

/// By finding's id, what the latest replay on each device found.
type Changes<'a> = HashMap<&'a String, Vec<(&'a DeviceId, &'a Change)>>;

/// What each device's latest replay found changed, and whatever else is not yet triaged.
fn news<'a>(bugs: &[Bug<'a>], runs: &[RunRecord]) -> Vec<News<'a>> {
    let changes = latest_changes(runs);
    let mut news = Vec::new();
    for (index, bug) in bugs.iter().enumerate() {
        news.extend(replay_news(index, bug, &changes));
        news.extend(not_triaged(index, bug));
    }
    news.sort_by_key(|news| news.state);
    news
}

/// At most one for each device.
fn replay_news<'a>(index: usize, bug: &Bug<'a>, changes: &Changes) -> Vec<News<'a>> {
    let mut by_device = BTreeMap::<_, Vec<_>>::new();
    for &finding in &bug.findings {
        for &(device, change) in changes.get(&finding.id).into_iter().flatten() {
            if finding.applies_to(device) && still_holds(change, finding) {
                let on_device = by_device.entry(&device.key).or_default();
                on_device.push((finding, change));
            }
        }
    }
    let mut news = Vec::new();
    for (device, changed) in by_device {
        let state = ReplayState::of_bug(changed.iter().map(|(_, change)| change.state));
        let shows_state = changed
            .iter()
            .find(|(_, change)| Some(change.state) == state);
        let Some(&(finding, change)) = shows_state else {
            continue;
        };
        // Good news of some findings is none of the bug, while others go on failing.
        let is_open = |finding: &Finding| finding.status != Status::Fixed;
        let open = bug.findings.iter().filter(|each| is_open(each)).count();
        let is_of_all = open == changed.iter().filter(|(each, _)| is_open(each)).count();
        if is_of_all || change.state.fails() || change.state == ReplayState::NotRun {
            let detail = format!("{device}: {}", change.detail);
            news.push(News {
                bug: index,
                finding,
                state,
                detail: detail.trim_end_matches(": ").into(),
            });
        }
    }
    news
}

fn latest_changes(runs: &[RunRecord]) -> Changes<'_> {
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

fn not_triaged<'a>(index: usize, bug: &Bug<'a>) -> Option<News<'a>> {
    let findings = bug.findings.iter().copied();
    let mut new = findings.filter(|finding| finding.status == Status::New);
    let back = new.clone().find(|finding| is_back(finding));
    let finding = back.or_else(|| new.next())?;
    let device = finding.last_failure();
    Some(News {
        bug: index,
        finding,
        state: back.map(|_| ReplayState::BackAgain),
        detail: match bug.reopened() {
            Some(why) => format!("{device}: {why}"),
            None => device.to_string(),
        },
    })
}

fn is_back(finding: &Finding) -> bool {
    let last_turn = finding.last_turn(&finding.last_failure().key);
    last_turn.is_some_and(|(_, to)| to.outcome == Outcome::Fails)
}
