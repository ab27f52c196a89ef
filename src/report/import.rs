//! What became of libFuzzer's artifacts.

use serde_json::{Value, json};

use super::diagnostic;
use super::text::{counted, table};
use crate::corpus::Bug;
use crate::run::commands::import::ImportOutcome;
use crate::run::fuzz::import::{Conclusion, Imported};

pub fn json(outcome: &ImportOutcome) -> Value {
    json!({
        "artifacts": outcome.artifacts.iter().map(artifact).collect::<Value>(),
        "bugs": super::json::bugs(&outcome.findings),
        "findings": super::json::findings(&outcome.findings),
    })
}

fn artifact(imported: &Imported) -> Value {
    json!({
        "path": imported.path.to_string_lossy(),
        "conclusion": imported.conclusion,
        "bugs": bug_ids(imported),
        "findings": ids(imported),
        "detail": imported.detail,
    })
}

fn ids(imported: &Imported) -> Vec<&str> {
    imported.findings.iter().map(|each| &*each.id).collect()
}

fn bug_ids(imported: &Imported) -> Vec<String> {
    let bugs = Bug::group(&imported.findings);
    bugs.into_iter().map(|bug| bug.id).collect()
}

pub fn render(outcome: &ImportOutcome) -> String {
    let mut counts = Vec::new();
    for conclusion in [
        Conclusion::Reproduced,
        Conclusion::Fixed,
        Conclusion::CannotTell,
    ] {
        let artifacts = outcome.artifacts.iter();
        let count = artifacts
            .filter(|each| each.conclusion == conclusion)
            .count();
        counts.push(format!("{count} {conclusion}"));
    }
    let rows = outcome.artifacts.iter().map(row);
    let mut text = table(&["artifact", "", "bugs", ""], rows);
    let bugs = Bug::group(&outcome.findings);
    if !bugs.is_empty() {
        text += &diagnostic::lines(&bugs);
    }
    text + &format!("{}; {}\n", counts.join(", "), counted(bugs.len(), "bug"))
}

fn row(imported: &Imported) -> Vec<String> {
    vec![
        imported.path.display().to_string(),
        imported.conclusion.to_string(),
        bug_ids(imported).join(" "),
        imported.detail.clone(),
    ]
}
