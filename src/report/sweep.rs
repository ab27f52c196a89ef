//! What a sweep showed.

use std::path::Path;

use serde_json::Value;

use super::summary;
use super::text::{count, plain};
use crate::run::commands::sweep::SweepOutcome;
use crate::run::search::SweepRecord;
use crate::terminal::StyledText;

pub fn json(outcome: &SweepOutcome) -> Value {
    let mut object = super::json::summary(&outcome.summary);
    object["complete"] = outcome.is_complete().into();
    object
}

pub fn render(outcome: &SweepOutcome, corpus: &Path) -> StyledText {
    let mut text = StyledText::default();
    for (tested, record) in outcome.swept() {
        // Other shards may have done some of the parts.
        let tally = record.tally();
        let mut line = format!(
            "{} {}: {}",
            tested.contract.label,
            tested.kernel,
            result(record)
        );
        if tally.outside_domain > 0 {
            line += &format!(
                "; {} more are outside the domain",
                count(tally.outside_domain)
            );
        }
        if tally.undecided > 0 {
            line += &format!("; {} more could not be decided", count(tally.undecided));
        }
        text.push_str(&(plain(&line) + "\n"));
    }
    text.push(&summary::render(&outcome.summary, corpus));
    text
}

fn result(record: &SweepRecord) -> String {
    let tally = record.tally();
    let cases = count(tally.cases);
    let wrong = count(tally.wrong);
    if !record.is_complete() {
        let parts = format!("{} of {} parts", record.chunks.len(), record.total_chunks);
        format!("wrong on {wrong} of {cases} inputs so far, with {parts} done")
    } else if tally.excluded > 0 {
        let more = count(tally.excluded);
        format!("wrong on {wrong} of {cases} inputs; {more} more crash or hang, and were not run")
    } else if tally.wrong > 0 {
        format!("wrong on {wrong} of all {cases} inputs")
    } else if tally.wrong_at_other_lengths > 0 {
        "wrong at some lengths of its arrays".into()
    } else if tally.undecided > 0 {
        format!("right on {cases} inputs")
    } else {
        format!("right on all {cases} inputs")
    }
}
