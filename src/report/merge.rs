//! What a merge brought together.

use std::path::Path;

use serde_json::{Value, json};

use super::text::{count, counted, plain};
use crate::corpus::{Bug, Status};
use crate::run::commands::merge::MergeOutcome;
use crate::run::search::SweepRecord;

pub fn json(outcome: &MergeOutcome) -> Value {
    json!({
        "bugs": super::json::bugs(&outcome.findings),
        "findings": super::json::findings(&outcome.findings),
        "sweeps": outcome.sweeps.iter().map(sweep).collect::<Value>(),
        "missing": outcome.missing,
    })
}

fn sweep(sweep: &SweepRecord) -> Value {
    let tally = sweep.tally();
    json!({
        "title": sweep.title,
        "complete": sweep.is_complete(),
        "cases": tally.cases,
        "wrong": tally.wrong,
    })
}

pub fn render(outcome: &MergeOutcome, corpus: &Path) -> String {
    let mut text = String::new();
    for sweep in outcome.sweeps.iter().filter(|sweep| sweep.is_complete()) {
        let tally = sweep.tally();
        text += &format!(
            "{}: wrong on {} of all {} inputs",
            plain(&sweep.title),
            count(tally.wrong),
            count(tally.cases)
        );
        if tally.excluded > 0 {
            text += " that neither crash nor hang";
        }
        text += "\n";
    }
    let bugs = Bug::group(&outcome.findings);
    let new = bugs.iter().filter(|each| each.status == Status::New);
    text + &format!(
        "merged {}, {} of them new, into {}\n",
        counted(bugs.len(), "bug"),
        new.count(),
        corpus.display()
    )
}
