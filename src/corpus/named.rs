//! Finding what an id names.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::{Bug, Corpus, Finding};

/// A bug, or a finding as it is stored for each device.
struct Named<'a> {
    id: String,
    findings: Vec<&'a Finding>,
}

impl Corpus {
    /// The findings with these ids and those of the bugs with these ids, or all if there are none.
    /// Accusations come first.
    pub fn named(&self, ids: &[String]) -> Result<Vec<Finding>> {
        let all = self.load_all()?;
        if ids.is_empty() {
            return Ok(Finding::in_order(all));
        }
        let bugs = bugs_by_id(&all);
        let findings = findings_by_id(&all);
        let mut found = Vec::new();
        for id in ids {
            let prefix = id.trim().to_ascii_lowercase();
            let mut matches = with_prefix(&bugs, &prefix);
            matches.extend(with_prefix(&findings, &prefix));
            matches.dedup_by(|left, right| left.id == right.id);
            match matches[..] {
                [only] => found.extend(only.findings.iter().copied().cloned()),
                [] => bail!(
                    "no bug's or finding's id starts with `{prefix}`; `ulpfuzz triage list` shows them"
                ),
                [first, other, ..] => bail!(
                    "`{prefix}` starts both {} and {}; type more of it",
                    first.id,
                    other.id
                ),
            }
        }
        Ok(Finding::in_order(found))
    }
}

fn bugs_by_id(all: &[Finding]) -> BTreeMap<String, Named<'_>> {
    let mut by_id = BTreeMap::new();
    for Bug { id, findings, .. } in Bug::group(all) {
        by_id.insert(id.clone(), Named { id, findings });
    }
    by_id
}

/// A finding also answers to the id that it would get now, unless that is another's own.
fn findings_by_id(all: &[Finding]) -> BTreeMap<String, Named<'_>> {
    let index_by = |id_of: fn(&Finding) -> String| {
        let mut by_id = BTreeMap::new();
        for finding in all {
            let named = by_id.entry(id_of(finding)).or_insert_with(|| Named {
                id: finding.id.clone(),
                findings: Vec::new(),
            });
            named.findings.push(finding);
        }
        by_id
    };
    let mut by_id = index_by(Finding::current_id);
    by_id.extend(index_by(|finding| finding.id.clone()));
    by_id
}

fn with_prefix<'a>(by_id: &'a BTreeMap<String, Named<'a>>, prefix: &str) -> Vec<&'a Named<'a>> {
    if prefix.is_empty() {
        return Vec::new();
    }
    let from_prefix = by_id.range(prefix.to_owned()..);
    let matches = from_prefix.take_while(|(id, _)| id.starts_with(prefix));
    matches.map(|(_, named)| named).collect()
}
