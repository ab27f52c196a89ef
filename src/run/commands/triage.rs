//! `triage`: choosing stored findings, and accepting or reopening them.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Result, ensure};

use crate::corpus::{Bug, Corpus, Finding, Status};
use crate::number::Dtype;
use crate::reference::{Cause, OpName, Severity, names_for};
use crate::run::search::names_meant_by;
use crate::triage::Verdict;

/// A list that is empty, or a text that is absent, lets every finding through.
#[derive(Default)]
pub struct FindingFilter {
    /// Ops or families.
    pub ops: Vec<String>,
    pub dtypes: Vec<Dtype>,
    /// Part of the kernel's name.
    pub kernel: Option<String>,
    /// Part of the device's name. A finding that belongs to its kernel is on every device.
    pub device: Option<String>,
    pub verdicts: Vec<Verdict>,
    pub causes: Vec<Cause>,
    /// Of the finding's bug.
    pub severities: Vec<Severity>,
    pub statuses: Vec<Status>,
}

/// The findings with these ids, or all if there are none, that pass every filter.
pub fn select(corpus: &Corpus, ids: &[String], filters: &[FindingFilter]) -> Result<Vec<Finding>> {
    let mut findings = corpus.named(ids)?;
    for filter in filters {
        let ops = filter.op_names(&findings)?;
        findings.retain(|finding| filter.passes(finding, &ops));
        if !filter.severities.is_empty() {
            let mut bugs = Bug::group(&findings);
            bugs.retain(|bug| filter.severities.contains(&bug.severity));
            let passing = bugs.into_iter().flat_map(|bug| bug.findings);
            findings = Finding::in_order(passing.cloned().collect());
        }
    }
    ensure!(
        ids.is_empty() || !findings.is_empty(),
        "the filters leave none of those findings"
    );
    Ok(findings)
}

/// What `accept --all` takes: the new findings, but for those of a kernel that has been edited since
/// they were seen. The edit may have mended them, and undoing it would then fail no run.
pub fn current_news(corpus: &Corpus, mut findings: Vec<Finding>) -> Result<Vec<Finding>> {
    let root = corpus.root()?;
    let mut edited = HashMap::new();
    findings.retain(|finding| finding.status == Status::New);
    findings.retain(|finding| {
        let text = finding.text().map(String::from);
        let key = (finding.contract.label, finding.kernel.clone(), text);
        !*edited
            .entry(key)
            .or_insert_with(|| is_edited(finding, &root))
    });
    Ok(findings)
}

/// False if that cannot be told.
fn is_edited(finding: &Finding, root: &Path) -> bool {
    let Some(user) = &finding.user_kernel else {
        return false;
    };
    if user.digest.is_none() || user.origin.file().is_none() {
        return false;
    }
    let Ok(kernel) = user.origin.load_confined(root, &finding.contract.reference) else {
        return false;
    };
    user.digest != Some(kernel.source_digest())
        && kernel.standalone().is_ok_and(|text| text != user.copy)
}

/// Gives the findings as they then stand.
pub fn accept(corpus: &Corpus, findings: &[Finding], note: Option<&str>) -> Result<Vec<Finding>> {
    amend(corpus, findings, |finding| finding.accept(note))
}

/// Gives the findings as they then stand.
pub fn reopen(corpus: &Corpus, findings: &[Finding]) -> Result<Vec<Finding>> {
    amend(corpus, findings, |finding| finding.reopen("by hand"))
}

/// Removes the findings of built-in kernels that an accepted bug does not need, and gives their
/// number.
pub fn prune(corpus: &Corpus) -> Result<usize> {
    let findings = corpus.load_all()?;
    let mut spare = Vec::new();
    for bug in Bug::group(&findings) {
        if bug.status == Status::Known {
            spare.extend(bug.spare_findings());
        }
    }
    let chosen: BTreeSet<_> = spare.iter().map(|finding| finding.order()).collect();
    let ops: BTreeSet<_> = spare.iter().copied().map(op_of).collect();
    for op in ops {
        corpus.update(op, |stored| {
            let kept = std::mem::take(stored).into_iter();
            stored.extend(
                kept.filter(|each| each.status == Status::New || !chosen.contains(&each.order())),
            );
        })?;
    }
    Ok(spare.len())
}

/// Applies a change to the findings as they are stored now, which may not be as they were read.
fn amend(
    corpus: &Corpus,
    findings: &[Finding],
    change: impl Fn(&mut Finding),
) -> Result<Vec<Finding>> {
    let chosen: BTreeSet<_> = findings.iter().map(Finding::order).collect();
    let ops: BTreeSet<_> = findings.iter().map(op_of).collect();
    let mut amended = Vec::new();
    for op in ops {
        corpus.update(op, |stored| {
            for finding in stored {
                if chosen.contains(&finding.order()) {
                    change(finding);
                    amended.push(finding.clone());
                }
            }
        })?;
    }
    Ok(amended)
}

impl FindingFilter {
    fn op_names(&self, findings: &[Finding]) -> Result<Vec<OpName>> {
        let mut ops = Vec::new();
        for word in &self.ops {
            let names = names_meant_by(word);
            // Only the corpus knows the names that users have given their formulas.
            let is_stored = findings.iter().any(|each| names.contains(&op_of(each)));
            if !is_stored {
                names_for(word)?;
            }
            ops.extend(names);
        }
        Ok(ops)
    }

    fn passes(&self, finding: &Finding, ops: &[OpName]) -> bool {
        let device = finding.scope();
        allows(ops, op_of(finding))
            && allows(&self.dtypes, finding.contract.label.dtype)
            && allows(&self.verdicts, finding.class.verdict)
            && allows(&self.causes, finding.class.cause)
            && allows(&self.statuses, finding.status)
            && contains(&finding.kernel, self.kernel.as_deref())
            && device.is_none_or(|device| contains(device, self.device.as_deref()))
    }
}

fn op_of(finding: &Finding) -> OpName {
    finding.contract.label.op
}

fn allows<T: PartialEq>(list: &[T], value: T) -> bool {
    list.is_empty() || list.contains(&value)
}

fn contains(text: &str, part: Option<&str>) -> bool {
    part.is_none_or(|part| text.to_lowercase().contains(&part.to_lowercase()))
}
