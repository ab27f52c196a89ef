//! What a night prints when it ends.

use std::path::Path;

use serde_json::{Value, json};

use super::digest::Digest;
use super::text::{command, plain};
use crate::corpus::Status;
use crate::run::nightly::NightOutcome;

pub fn json(night: &NightOutcome, digest: &Digest, html: &Path) -> Value {
    let mut changes = Vec::new();
    for news in &digest.news {
        let id = &digest.findings[news.finding].id;
        changes.push(json!({"id": id, "change": news.label(), "detail": news.detail}));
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

pub fn render(night: &NightOutcome, digest: &Digest, html: &Path, corpus: &Path) -> String {
    let mut text = String::new();
    for note in &digest.notes {
        text += &format!("note: {}\n", plain(note));
    }
    text += &format!(
        "Tonight: {}. The report is {}\n",
        digest.headline(),
        html.display()
    );
    if night.findings.iter().any(|each| each.status == Status::New) {
        let triage = command(&["triage", "--status", "new"], corpus);
        text += &format!("Triage with: {triage}\n");
    }
    text
}
