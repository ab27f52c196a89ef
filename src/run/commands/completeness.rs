//! Whether a command did all that was asked. One that did not must never pass.

use anyhow::{Result, bail, ensure};

use crate::corpus::Corpus;
use crate::run::interrupt::is_interrupted;
use crate::run::search::{Summary, Tested};
use crate::run::settings::FailOn;

/// A message names at most so many things that were not tested.
const LISTED: usize = 20;

/// What was named and not tested. What was tested is stored, so that it is missed if a later run
/// leaves it out.
pub fn untested(summary: &Summary, corpus: &Corpus, fail_on: &FailOn) -> Result<Vec<String>> {
    let tested_before = corpus.tested_dtypes()?;
    let untested = summary.untested(&tested_before, |finding| fail_on.fails(finding));
    corpus.add_tested_dtypes(summary.tested_dtypes())?;
    Ok(untested)
}

/// Having tested nothing is an error, unless it is all other shards' work.
pub fn require_work(summary: &Summary) -> Result<()> {
    let is_others_work = summary.tested.iter().all(|test| test.is_in_other_shard);
    if is_others_work || summary.cases() > 0 || !summary.findings.is_empty() {
        return Ok(());
    }
    match summary.skipped().first() {
        Some((label, _, Tested::NO_ANSWERS)) => bail!(
            "nothing was tested for {label}, because {}",
            Tested::NO_ANSWERS
        ),
        Some((label, _, reason)) => bail!(
            "nothing was tested on {}, for {label} because {reason}; \
             `ulpfuzz devices` shows what each device takes",
            summary.device
        ),
        None => Ok(()),
    }
}

/// Fails if any of the work was left undone, or a signal has cut it short.
pub fn require_whole(untested: &[String]) -> Result<()> {
    if untested.is_empty() {
        ensure!(!is_interrupted(), "a signal cut the work short");
        return Ok(());
    }
    let mut lines = String::new();
    for line in untested.iter().take(LISTED) {
        lines += &format!("\n  {line}");
    }
    if untested.len() > LISTED {
        lines += &format!("\n  and {} more", untested.len() - LISTED);
    }
    if is_interrupted() {
        bail!("a signal cut the work short, and this was not tested:{lines}");
    }
    bail!("this was asked for and not tested:{lines}")
}
