//! What a replay showed.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use serde_json::{Value, json};

use super::text::{plain, table};
use super::{diagnostic, listing};
use crate::corpus::{Bug, Finding, Status};
use crate::run::commands::replay::TimedReplay;
use crate::run::replay::{Replay, ReplayState, Replayed};
use crate::terminal::StyledText;

/// Up to so many bugs are all listed; of more, only those that are news.
const LISTED: usize = 40;

struct ReplayedBug<'a> {
    bug: Bug<'a>,
    state: ReplayState,
    /// Never empty.
    findings: Vec<&'a Replayed>,
}

impl<'a> ReplayedBug<'a> {
    /// The worst news first.
    fn all(replay: &'a Replay) -> Vec<Self> {
        let mut by_id = HashMap::<_, Vec<_>>::new();
        for replayed in &replay.replayed {
            let id = replayed.finding.bug_id();
            by_id.entry(id).or_default().push(replayed);
        }
        let mut bugs = Vec::new();
        for bug in Bug::group(replay.replayed.iter().map(|each| &each.finding)) {
            let findings = by_id.remove(&bug.id).unwrap_or_default();
            if let Some(state) = ReplayState::of_bug(findings.iter().map(|each| each.state)) {
                bugs.push(Self {
                    bug,
                    state,
                    findings,
                });
            }
        }
        bugs.sort_by_key(|bug| bug.state);
        bugs
    }

    fn news(&self) -> impl Iterator<Item = &'a Replayed> {
        let findings = self.findings.iter().copied();
        findings.filter(|each| each.changed || each.state == ReplayState::NotRun)
    }

    /// What is known of its own state, and what became of the findings that fared otherwise.
    fn detail(&self) -> String {
        let own = self.findings.iter().filter(|each| each.state == self.state);
        let own = own.map(|each| &each.detail).find(|text| !text.is_empty());
        let mut parts = Vec::from_iter(own.cloned());
        let mut others = BTreeMap::<_, Vec<_>>::new();
        for other in self.news().filter(|each| each.state != self.state) {
            others.entry(other.state).or_default().push(&other.detail);
        }
        for (state, details) in others {
            let share = format!("{} of its {} findings", details.len(), self.findings.len());
            let part = format!("{share} {state}: {}", details[0]);
            parts.push(part.trim_end_matches(": ").into());
        }
        parts.join("; ")
    }

    fn row(&self) -> Vec<String> {
        let bug = &self.bug;
        vec![
            bug.id.clone(),
            self.state.to_string(),
            bug.status.to_string(),
            bug.verdict.to_string(),
            diagnostic::place(bug),
            diagnostic::title(bug),
            self.detail(),
        ]
    }
}

/// How many bugs met each state, in one line.
pub fn headline(replay: &Replay) -> String {
    let bugs = ReplayedBug::all(replay);
    let states = bugs.chunk_by(|left, right| left.state == right.state);
    let counts: Vec<_> = states
        .map(|group| format!("{} {}", group.len(), group[0].state))
        .collect();
    let device = plain(&replay.device.to_string());
    if counts.is_empty() {
        return format!("{device}: nothing to replay\n");
    }
    format!("{device}: {}\n", counts.join(", "))
}

pub fn render(replays: &[TimedReplay], corpus: &Path) -> StyledText {
    let texts = replays.iter().map(|each| render_one(&each.replay, corpus));
    StyledText::paragraphs(texts)
}

pub fn json(replays: &[TimedReplay]) -> Value {
    let findings = replays.iter().flat_map(|each| findings(&each.replay));
    super::json::together(replays.iter().map(json_of_one).collect(), findings)
}

fn findings(replay: &Replay) -> impl Iterator<Item = &Finding> {
    let replayed = replay.replayed.iter().map(|each| &each.finding);
    replayed.chain(&replay.others)
}

fn render_one(replay: &Replay, corpus: &Path) -> StyledText {
    let mut bugs = ReplayedBug::all(replay);
    if bugs.len() > LISTED {
        bugs.retain(|bug| bug.news().next().is_some());
    }
    let mut text = StyledText::default();
    if !bugs.is_empty() {
        let header = ["id", "replay", "status", "verdict", "where", "what", ""];
        text.push_str(&table(&header, bugs.iter().map(ReplayedBug::row)));
    }
    let mut others = Bug::group(&replay.others);
    others.retain(|bug| bug.status == Status::New);
    if !others.is_empty() {
        text.push_str("The kernel also fails in another way:\n");
        text.push(&listing::render(&others, Some(corpus)));
    }
    text.push_str(&headline(replay));
    text
}

fn json_of_one(TimedReplay { replay, seconds }: &TimedReplay) -> Value {
    let mut bugs = super::json::bugs(findings(replay));
    let states = ReplayedBug::all(replay).into_iter();
    let states: HashMap<_, _> = states.map(|each| (each.bug.id, each.state)).collect();
    for bug in bugs.as_array_mut().into_iter().flatten() {
        bug["replay"] = json!(bug["id"].as_str().and_then(|id| states.get(id)));
    }
    let mut findings = Vec::new();
    let mut cases = 0;
    for replayed in &replay.replayed {
        let mut object = super::json::finding(&replayed.finding);
        object["replay"] = json!(replayed.state);
        object["changed"] = json!(replayed.changed);
        object["detail"] = json!(replayed.detail);
        findings.push(object);
        if replayed.state != ReplayState::NotRun {
            cases += replayed.finding.examples.len();
        }
    }
    findings.extend(replay.others.iter().map(super::json::finding));
    json!({
        "cases": cases,
        "seconds": seconds,
        "device": replay.device.key,
        "version": replay.device.version,
        "bugs": bugs,
        "findings": findings,
    })
}
