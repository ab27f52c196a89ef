//! What a replay showed.

use serde_json::{Value, json};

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
    plain(&format!(
        "{}: {}",
        replay.device,
        if counts.is_empty() {
            "nothing to replay".into()
        } else {
            counts.join(", ")
        }
    )) + "\n"
}

pub fn render(replays: &[TimedReplay]) -> String {
    let texts = replays.iter().map(|timed| render_one(&timed.replay));
    texts.collect::<Vec<_>>().join("\n")
}

pub fn json(replays: &[TimedReplay]) -> Value {
    super::json::together(replays.iter().map(json_of_one).collect())
}

fn render_one(replay: &Replay) -> String {
    let is_news = |each: &&Replayed| {
        replay.replayed.len() <= LISTED || each.changed || each.state == ReplayState::NotRun
    };
    let row = |Replayed {
                   finding,
                   state,
                   detail,
                   ..
               }: &Replayed| {
        let (class, kernel) = (
            finding.class,
            format!("{} {}", finding.contract.label, finding.kernel),
        );
        [
            finding.id.clone(),
            state.to_string(),
            finding.status.to_string(),
            format!("{}, {}", class.verdict, class.cause),
            kernel,
            detail.clone(),
        ]
    };
    let rows: Vec<_> = replay.replayed.iter().filter(is_news).map(row).collect();
    let mut text = if rows.is_empty() {
        String::new()
    } else {
        table(&["id", "replay", "status", "fault", "kernel", ""], rows)
    };
    for other in replay
        .others
        .iter()
        .filter(|other| other.status == Status::New)
    {
        text += &format!("The kernel also fails in another way:\n{}", brief(other));
    }
    text + &headline(replay)
}

fn json_of_one(TimedReplay { replay, seconds }: &TimedReplay) -> Value {
    let replayed = replay.replayed.iter().map(|each| {
        let mut object = super::json::finding(&each.finding);
        (object["replay"], object["changed"], object["detail"]) =
            (json!(each.state), json!(each.changed), json!(each.detail));
        object
    });
    let run = replay
        .replayed
        .iter()
        .filter(|each| each.state != ReplayState::NotRun);
    json!({
        "cases": run.map(|each| each.finding.examples.len()).sum::<usize>(),
        "seconds": seconds,
        "device": replay.device.key,
        "version": replay.device.version,
        "findings": replayed.chain(replay.others.iter().map(super::json::finding)).collect::<Value>(),
    })
}
