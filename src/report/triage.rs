//! Stored bugs, as `triage` prints them.

use std::path::Path;

use serde_json::{Value, json};

use super::detail;
use super::diagnostic::{self, Diagnostic};
use super::text::{counted, table};
use crate::corpus::{Bug, Finding};
use crate::terminal::StyledText;

/// Of a bug with more findings, the rest have a line each.
const DETAILED_FINDINGS: usize = 3;

pub fn json(findings: &[Finding]) -> Value {
    json!({"bugs": super::json::bugs(findings), "findings": super::json::findings(findings)})
}

pub fn list(findings: &[Finding], corpus: &Path) -> String {
    if findings.is_empty() {
        return format!("no bugs in {}\n", corpus.display());
    }
    let mut header = Vec::from(diagnostic::COLUMNS);
    header.splice(1..1, ["status", "device"]);
    table(&header, Bug::group(findings).iter().map(row))
}

fn row(bug: &Bug) -> Vec<String> {
    let device = bug.device().unwrap_or("any");
    let mut cells = diagnostic::cells(bug);
    cells.splice(1..1, [bug.status.to_string(), device.into()]);
    cells
}

pub fn show(findings: &[Finding], corpus: &Path) -> StyledText {
    let mut paragraphs = Vec::new();
    for bug in Bug::group(findings) {
        paragraphs.push(Diagnostic::new(&bug, Some(corpus)).styled());
        let detailed = bug.findings.len().min(DETAILED_FINDINGS);
        let (detailed, rest) = bug.findings.split_at(detailed);
        for finding in detailed {
            paragraphs.push(detail::render(finding).into());
        }
        if !rest.is_empty() {
            let rows = rest.iter().copied().map(detail::cells);
            paragraphs.push(table(&detail::COLUMNS, rows).into());
        }
    }
    StyledText::paragraphs(paragraphs)
}

pub fn changed(verb: &str, findings: &[Finding]) -> String {
    format!("{verb} {}\n", counted(Bug::group(findings).len(), "bug"))
}
