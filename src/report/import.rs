//! What became of libFuzzer's artifacts.

use serde_json::{Value, json};

use super::text::{counted, table};
use crate::run::commands::import::ImportOutcome;
use crate::run::fuzz::import::{Conclusion, Imported};

pub fn json(outcome: &ImportOutcome) -> Value {
    json!({
        "artifacts": outcome.artifacts.iter().map(artifact).collect::<Value>(),
        "findings": super::json::findings(&outcome.findings),
    })
}

fn artifact(imported: &Imported) -> Value {
    json!({
        "path": imported.path.to_string_lossy(),
        "conclusion": imported.conclusion,
        "findings": ids(imported),
        "detail": imported.detail,
    })
}

fn ids(imported: &Imported) -> Vec<&str> {
    imported.findings.iter().map(|each| &*each.id).collect()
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
    let findings = counted(outcome.findings.len(), "finding");
    table(&["artifact", "", "findings", ""], rows) + &format!("{}; {findings}\n", counts.join(", "))
}

fn row(imported: &Imported) -> Vec<String> {
    vec![
        imported.path.display().to_string(),
        imported.conclusion.to_string(),
        ids(imported).join(" "),
        imported.detail.clone(),
    ]
}
