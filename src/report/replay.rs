//! What a replay showed.

use serde_json::{Value, json};

use super::summary::brief;
use super::text::{plain, table};
use crate::corpus::Status;
use crate::replay::{Fate, Replay, Replayed};

/// Up to so many findings are all listed; of more, only those that are news.
const LISTED: usize = 40;

/// How many met each fate, in one line.
pub fn headline(replay: &Replay) -> String {
    let fates = replay.replayed.chunk_by(|left, right| left.fate == right.fate);
    let counts: Vec<_> = fates.map(|group| format!("{} {}", group.len(), group[0].fate)).collect();
    plain(&format!(
        "{}: {}",
        replay.device,
        if counts.is_empty() { "nothing to replay".into() } else { counts.join(", ") }
    )) + "\n"
}

pub fn render(replay: &Replay) -> String {
    let is_news = |each: &&Replayed| replay.replayed.len() <= LISTED || each.changed || each.fate == Fate::NotRun;
    let row = |Replayed { finding, fate, detail, .. }: &Replayed| {
        let (class, kernel) = (finding.class, format!("{} {}", finding.signature, finding.kernel));
        [
            finding.id.clone(),
            fate.to_string(),
            finding.status.to_string(),
            format!("{}, {}", class.verdict, class.cause),
            kernel,
            detail.clone(),
        ]
    };
    let rows: Vec<_> = replay.replayed.iter().filter(is_news).map(row).collect();
    let mut text =
        if rows.is_empty() { String::new() } else { table(&["id", "replay", "status", "fault", "kernel", ""], rows) };
    for other in replay.others.iter().filter(|other| other.status == Status::New) {
        text += &format!("The kernel also fails in another way:\n{}", brief(other));
    }
    text + &headline(replay)
}

pub fn json(replay: &Replay, seconds: f64) -> Value {
    let replayed = replay.replayed.iter().map(|each| {
        let mut object = super::json::finding(&each.finding);
        (object["replay"], object["changed"], object["detail"]) =
            (json!(each.fate), json!(each.changed), json!(each.detail));
        object
    });
    let run = replay.replayed.iter().filter(|each| each.fate != Fate::NotRun);
    json!({
        "cases": run.map(|each| each.finding.examples.len()).sum::<usize>(),
        "seconds": seconds,
        "device": replay.device.key,
        "version": replay.device.version,
        "findings": replayed.chain(replay.others.iter().map(super::json::finding)).collect::<Value>(),
    })
}
