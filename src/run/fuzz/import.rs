//! libFuzzer's artifacts as findings.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{FuzzTarget, Fuzzer};
use crate::corpus::{self, Corpus, Finding};
use crate::device::Backend;
use crate::run::replay::{Replay, ReplayGroup, ReplayState};
use crate::run::search::KernelTest;

const PREFIXES: [&str; 3] = ["crash-", "timeout-", "oom-"];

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

fn has_prefix(path: &Path, prefixes: &[&str]) -> bool {
    path.file_name().is_some_and(|name| {
        prefixes
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
    })
}

/// The artifacts in a folder and, as cargo-fuzz keeps them, in a folder for each target inside it.
pub fn artifacts(folder: &Path) -> Vec<PathBuf> {
    let inner = corpus::entries(folder).into_iter().flat_map(|entry| {
        if entry.is_dir() {
            corpus::entries(&entry)
        } else {
            vec![entry]
        }
    });
    inner
        .filter(|path| path.is_file() && has_prefix(path, &PREFIXES))
        .collect()
}

/// The stored findings that this input of the target found.
pub fn found_by(corpus: &Corpus, target: FuzzTarget, data: &[u8]) -> Result<Vec<Finding>> {
    let (own, mut findings) = (target.artifact(data), corpus.load_all()?);
    findings.retain(|finding| {
        finding
            .artifacts
            .iter()
            .any(|artifact| (&artifact.sha1, &artifact.target) == (&own.sha1, &own.target))
    });
    Ok(findings)
}

/// `tests` must be those of the process that wrote the artifact, in its order. A stored hash is tried first, because
/// the finding's operands still mean the same when the generator has changed and the bytes do not.
pub fn import(
    corpus: &Corpus,
    backend: &dyn Backend,
    path: &Path,
    target: FuzzTarget,
    tests: &[KernelTest],
) -> Result<Imported> {
    let data = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let device = backend.device();
    let imported = |conclusion, findings, detail: &str| Imported {
        path: path.into(),
        conclusion,
        findings,
        detail: detail.into(),
    };
    let matched = found_by(corpus, target, &data)?;
    let mut replay = Replay::new(device);
    for finding in matched.iter().filter(|finding| finding.applies_to(device)) {
        replay.add(corpus, &ReplayGroup::stored(finding), backend)?;
    }
    let failing: Vec<_> = replay.failing().cloned().collect();
    if !failing.is_empty() {
        return Ok(imported(Conclusion::Reproduced, failing, "matched by hash"));
    }
    if let Some(open) = replay
        .replayed
        .iter()
        .find(|each| each.state != ReplayState::Fixed)
    {
        return Ok(imported(
            Conclusion::CannotTell,
            Vec::new(),
            &format!("{}: {}; {}", open.finding.id, open.state, open.detail),
        ));
    }
    if !replay.replayed.is_empty() {
        return Ok(imported(
            Conclusion::Fixed,
            replay
                .replayed
                .into_iter()
                .map(|each| each.finding)
                .collect(),
            "matched by hash",
        ));
    }

    let stored = corpus.load_all()?;
    for test in tests {
        test.set_stored(
            stored
                .iter()
                .filter(|finding| test.is_named_in(finding) && finding.applies_to(device)),
        );
    }
    let entry = Fuzzer::new(target, backend, tests).run(&data)?;
    let (mut findings, unsupported) = entry
        .map(|entry| (entry.findings, entry.unsupported))
        .unwrap_or_default();
    // A wrong result does not account for running out of time or memory.
    let explains =
        |finding: &Finding| has_prefix(path, &PREFIXES[..1]) || finding.is_crash_or_hang();
    findings
        .iter_mut()
        .filter(|finding| !explains(finding))
        .for_each(|finding| finding.artifacts.clear());
    if let Some(op) = findings.first().map(|finding| finding.contract.label.op) {
        corpus.record(op, &mut findings)?;
        corpus.update(op, |stored| {
            for seen in &findings {
                stored
                    .iter_mut()
                    .filter(|stored| stored.is(seen))
                    .for_each(|stored| stored.attach(&seen.artifacts));
            }
        })?;
    }
    if findings.iter().any(explains) {
        return Ok(imported(Conclusion::Reproduced, findings, ""));
    }
    let elsewhere = matched
        .iter()
        .find_map(Finding::scope)
        .map(|key| format!("it comes from another device, {key}"));
    let unknown = "it does not show here, and may come from another generator version, device or choice of kernels";
    Ok(imported(
        Conclusion::CannotTell,
        findings,
        unsupported
            .map(|fault| fault.to_string())
            .or(elsewhere)
            .as_deref()
            .unwrap_or(unknown),
    ))
}
