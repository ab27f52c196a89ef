//! Stored findings, as `triage` prints them.

use std::path::Path;

use serde_json::{Value, json};

use super::detail;
use super::text::{counted, table};
use crate::corpus::Finding;

pub fn json(findings: &[Finding]) -> Value {
    json!({"bugs": super::json::bugs(findings), "findings": super::json::findings(findings)})
}

pub fn list(findings: &[Finding], corpus: &Path) -> String {
    if findings.is_empty() {
        return format!("no findings in {}\n", corpus.display());
    }
    let header = [
        "id", "status", "verdict", "cause", "device", "kernel", "example",
    ];
    table(&header, findings.iter().map(row))
}

fn row(finding: &Finding) -> Vec<String> {
    let contract = &finding.contract;
    let kernel = format!("{} {} {}", contract.label, finding.kernel, contract.limits);
    vec![
        finding.id.clone(),
        finding.status.to_string(),
        finding.class.verdict.to_string(),
        finding.class.cause.to_string(),
        finding.scope().unwrap_or("any").into(),
        kernel.trim_end().into(),
        finding.describe(&finding.examples[0]),
    ]
}

pub fn show(findings: &[Finding]) -> String {
    let texts: Vec<_> = findings.iter().map(detail::render).collect();
    texts.join("\n")
}

pub fn changed(verb: &str, findings: &[Finding]) -> String {
    format!("{verb} {}\n", counted(findings.len(), "finding"))
}
