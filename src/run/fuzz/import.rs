//! libFuzzer's artifacts as findings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::fuzzer::Fuzzer;
use super::target::FuzzTarget;
use crate::corpus::{self, Corpus, Finding};
use crate::device::{Backend, Refusal};
use crate::run::replay::{Replay, ReplayGroup, ReplayState};
use crate::run::search::{JobResult, KernelTest};

const CRASH_PREFIX: &str = "crash-";
const PREFIXES: [&str; 3] = [CRASH_PREFIX, "timeout-", "oom-"];
const MATCHED: &str = "matched by hash";
const UNKNOWN: &str = "it does not show here, and may come from another generator version, device or choice of kernels";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Conclusion {
    Reproduced,
    Fixed,
    #[strum(to_string = "cannot tell")]
    CannotTell,
}

pub struct Imported {
    pub path: PathBuf,
    pub conclusion: Conclusion,
    /// The findings that it shows or, if it is fixed, showed.
    pub findings: Vec<Finding>,
    pub detail: String,
}

impl Imported {
    fn new(path: &Path, conclusion: Conclusion, findings: Vec<Finding>, detail: &str) -> Self {
        Self {
            path: path.into(),
            conclusion,
            findings,
            detail: detail.into(),
        }
    }
}

fn has_prefix(path: &Path, prefix: &str) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().starts_with(prefix)
}

/// The artifacts in a folder and, as cargo-fuzz keeps them, in a folder for each target inside it.
pub fn artifacts(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for entry in corpus::entries(folder) {
        if entry.is_dir() {
            paths.extend(corpus::entries(&entry));
        } else {
            paths.push(entry);
        }
    }
    paths.retain(|path| is_artifact(path));
    paths
}

fn is_artifact(path: &Path) -> bool {
    path.is_file() && PREFIXES.iter().any(|prefix| has_prefix(path, prefix))
}

/// The stored findings that this input of the target found.
pub fn found_by(corpus: &Corpus, target: FuzzTarget, data: &[u8]) -> Result<Vec<Finding>> {
    let own = target.artifact(data);
    let mut findings = corpus.load_all()?;
    findings.retain(|finding| {
        let mut artifacts = finding.artifacts.iter();
        artifacts.any(|artifact| artifact.sha1 == own.sha1 && artifact.target == own.target)
    });
    Ok(findings)
}

/// `tests` must be those of the process that wrote the artifact, in its order. A stored hash is
/// tried first, because the finding's operands still mean the same when the generator has changed
/// and the bytes do not.
pub fn import(
    corpus: &Corpus,
    backend: &dyn Backend,
    path: &Path,
    target: FuzzTarget,
    tests: &[KernelTest],
) -> Result<Imported> {
    let data = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let matched = found_by(corpus, target, &data)?;
    if let Some(imported) = replay_matched(corpus, backend, path, &matched)? {
        return Ok(imported);
    }

    let JobResult {
        mut findings,
        refusal,
        ..
    } = run_input(corpus, backend, target, tests, &data)?;
    for finding in &mut findings {
        if !explains(finding, path) {
            finding.artifacts.clear();
        }
    }
    store(corpus, &mut findings)?;
    if findings.iter().any(|finding| explains(finding, path)) {
        return Ok(Imported::new(path, Conclusion::Reproduced, findings, ""));
    }
    let detail = why_not_shown(refusal, &matched);
    Ok(Imported::new(
        path,
        Conclusion::CannotTell,
        findings,
        &detail,
    ))
}

/// Replays the findings that the artifact is known to have shown. `None` if none of them applies to
/// this device.
fn replay_matched(
    corpus: &Corpus,
    backend: &dyn Backend,
    path: &Path,
    matched: &[Finding],
) -> Result<Option<Imported>> {
    let device = backend.device();
    let mut replay = Replay::new(device);
    for finding in matched.iter().filter(|finding| finding.applies_to(device)) {
        replay.add(corpus, &ReplayGroup::stored(finding), backend)?;
    }
    let failing: Vec<_> = replay.failing().cloned().collect();
    let replayed = replay.replayed;
    let imported = if !failing.is_empty() {
        Imported::new(path, Conclusion::Reproduced, failing, MATCHED)
    } else if let Some(open) = replayed
        .iter()
        .find(|each| each.state != ReplayState::Fixed)
    {
        let detail = format!("{}: {}; {}", open.finding.id, open.state, open.detail);
        Imported::new(path, Conclusion::CannotTell, Vec::new(), &detail)
    } else if !replayed.is_empty() {
        let fixed = replayed.into_iter().map(|each| each.finding).collect();
        Imported::new(path, Conclusion::Fixed, fixed, MATCHED)
    } else {
        return Ok(None);
    };
    Ok(Some(imported))
}

/// Runs the bytes as the fuzz target would.
fn run_input(
    corpus: &Corpus,
    backend: &dyn Backend,
    target: FuzzTarget,
    tests: &[KernelTest],
    data: &[u8],
) -> Result<JobResult> {
    let mut stored = corpus.load_all()?;
    stored.retain(|finding| finding.applies_to(backend.device()));
    for test in tests {
        test.set_stored(stored.iter().filter(|finding| test.is_named_in(finding)));
    }
    let result = Fuzzer::new(target, backend, tests).run(data)?;
    Ok(result.unwrap_or(JobResult::empty(0)))
}

/// A wrong result does not account for running out of time or memory.
fn explains(finding: &Finding, artifact: &Path) -> bool {
    has_prefix(artifact, CRASH_PREFIX) || finding.is_crash_or_hang()
}

/// Records the findings of one test, with their artifacts even where they were known.
fn store(corpus: &Corpus, findings: &mut [Finding]) -> Result<()> {
    let Some(first) = findings.first() else {
        return Ok(());
    };
    let op = first.contract.label.op;
    corpus.record(op, findings)?;
    corpus.update(op, |all| {
        for seen in findings.iter() {
            for stored in all.iter_mut().filter(|stored| stored.is(seen)) {
                stored.attach(&seen.artifacts);
            }
        }
    })
}

fn why_not_shown(refusal: Option<Refusal>, matched: &[Finding]) -> String {
    if let Some(refusal) = refusal {
        return refusal.to_string();
    }
    match matched.iter().find_map(Finding::scope) {
        Some(key) => format!("it comes from another device, {key}"),
        None => UNKNOWN.into(),
    }
}
