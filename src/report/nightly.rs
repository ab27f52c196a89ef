//! What a night prints when it ends.

use std::path::Path;

use serde_json::{Value, json};

use super::digest::Digest;
use super::listing;
use super::text::{command, plain};
use crate::corpus::{Bug, Status};
use crate::run::nightly::NightOutcome;
use crate::terminal::StyledText;

pub fn json(night: &NightOutcome, digest: &Digest, html: &Path) -> Value {
    let mut changes = Vec::new();
    for news in &digest.news {
        changes.push(json!({
            "id": news.finding.id,
            "bug": digest.bugs[news.bug].id,
            "change": news.label(),
            "detail": news.detail,
        }));
    }
    json!({
        "cases": night.cases,
        "seconds": night.seconds,
        "bugs": super::json::bugs(&night.findings),
        "findings": super::json::findings(&night.findings),
        "changes": changes,
        "notes": digest.notes,
        "errors": digest.errors,
        "html": html.to_string_lossy(),
    })
}

pub fn render(night: &NightOutcome, digest: &Digest, html: &Path, corpus: &Path) -> StyledText {
    let mut new = Bug::group(&night.findings);
    new.retain(|bug| bug.status == Status::New);
    let mut text = listing::render(&new, Some(corpus));
    if !new.is_empty() {
        text.push_str("\n");
    }
    for note in &digest.notes {
        text.push_str(&format!("note: {}\n", plain(note)));
    }
    text.push_str(&format!(
        "Tonight: {}. The report is {}\n",
        digest.headline(),
        html.display()
    ));
    if !new.is_empty() {
        let triage = command(&["triage", "--status", "new"], corpus);
        text.push_str(&format!("Triage with: {triage}\n"));
    }
    text
}
