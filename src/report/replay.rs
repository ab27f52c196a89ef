//! What a replay showed.

use serde_json::{Value, json};

use super::detail::{fault, subject};
use super::summary::brief;
use super::text::{plain, table};
use crate::corpus::Status;
use crate::run::commands::replay::TimedReplay;
use crate::run::replay::{Replay, ReplayState, Replayed};

/// Up to so many findings are all listed; of more, only those that are news.
const LISTED: usize = 40;

/// How many met each state, in one line.
pub fn headline(replay: &Replay) -> String {
    let states = replay
        .replayed
        .chunk_by(|left, right| left.state == right.state);
    let counts: Vec<_> = states
        .map(|group| format!("{} {}", group.len(), group[0].state))
        .collect();
    let device = plain(&replay.device.to_string());
    if counts.is_empty() {
        return format!("{device}: nothing to replay\n");
    }
    format!("{device}: {}\n", counts.join(", "))
}

pub fn render(replays: &[TimedReplay]) -> String {
    let texts = replays.iter().map(|timed| render_one(&timed.replay));
    texts.collect::<Vec<_>>().join("\n")
}

pub fn json(replays: &[TimedReplay]) -> Value {
    super::json::together(replays.iter().map(json_of_one).collect())
}

fn render_one(replay: &Replay) -> String {
    let lists_all = replay.replayed.len() <= LISTED;
    let is_listed =
        |each: &&Replayed| lists_all || each.changed || each.state == ReplayState::NotRun;
    let rows: Vec<_> = replay.replayed.iter().filter(is_listed).map(row).collect();
    let mut text = String::new();
    if !rows.is_empty() {
        text += &table(&["id", "replay", "status", "fault", "kernel", ""], rows);
    }
    for other in &replay.others {
        if other.status == Status::New {
            text += &format!("The kernel also fails in another way:\n{}", brief(other));
        }
    }
    text + &headline(replay)
}

fn row(replayed: &Replayed) -> Vec<String> {
    let finding = &replayed.finding;
    vec![
        finding.id.clone(),
        replayed.state.to_string(),
        finding.status.to_string(),
        fault(finding),
        subject(finding),
        replayed.detail.clone(),
    ]
}

fn json_of_one(TimedReplay { replay, seconds }: &TimedReplay) -> Value {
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
        "findings": findings,
    })
}
