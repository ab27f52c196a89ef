//! Failures of one kernel that share a verdict and a cause, yet need two fixes, are two findings.
//! Each is one part of its class.

use super::Finding;

/// Adds a sighting to the finding that it is part of. Gives it back if there is none.
pub fn join(findings: &mut [Finding], sighting: Finding) -> Option<Finding> {
    let candidates: Vec<_> = findings.iter().collect();
    let Some(index) = closest(&candidates, &sighting) else {
        return Some(sighting);
    };
    findings[index].extend(&sighting);
    None
}

/// The part for a sighting that is none of those `seen` so far: that of the `stored` finding that it
/// repeats, or else one that is free.
pub fn choose(sighting: &Finding, seen: &[Finding], stored: &[Finding]) -> u8 {
    let is_sibling = |other: &&Finding| is_of_same_class(other, sighting);
    let seen_parts: Vec<_> = seen
        .iter()
        .filter(is_sibling)
        .map(|each| each.part)
        .collect();
    let mut unseen: Vec<_> = stored.iter().filter(is_sibling).collect();
    unseen.retain(|finding| !seen_parts.contains(&finding.part));
    if let Some(index) = closest(&unseen, sighting) {
        return unseen[index].part;
    }
    // An edit may have rewritten the culprit's line, and an old corpus has none.
    let may_be_it =
        |finding: &&&Finding| !finding.has_same_text(sighting) || finding.worst.is_none();
    if let Some(finding) = unseen.iter().find(may_be_it) {
        return finding.part;
    }
    let stored_parts = unseen.iter().map(|finding| finding.part);
    let last = stored_parts.chain(seen_parts).max();
    last.map_or(0, |last| last.saturating_add(1))
}

/// Marks the findings whose class has several parts. They must be in order.
pub(super) fn mark_split(findings: &mut [Finding]) {
    for class in findings.chunk_by_mut(|left, right| left.is_part_of_same(right)) {
        let is_split = class.len() > 1 || class[0].part > 0;
        class.iter_mut().for_each(|part| part.is_split = is_split);
    }
}

/// Gives another corpus's findings the parts that their culprits have among the `stored` ones, since
/// parts are numbered as they are found. Both must be in order.
pub(super) fn renumber(incoming: &mut [Finding], stored: &[Finding]) {
    for class in incoming.chunk_by_mut(|left, right| left.is_part_of_same(right)) {
        let key = class[0].order().0;
        let start = stored.partition_point(|other| other.order().0 < key);
        let count = stored[start..].partition_point(|other| other.order().0 == key);
        let siblings = &stored[start..start + count];
        if siblings.is_empty() {
            continue;
        }
        // Those whose culprit is stored choose first.
        class.sort_by_key(|part| !siblings.iter().any(|other| other.has_same_culprit(part)));
        for index in 0..class.len() {
            let part = choose(&class[index], &class[..index], siblings);
            if part != class[index].part {
                class[index].part = part;
                class[index].id = class[index].current_id();
            }
        }
    }
}

fn closest(candidates: &[&Finding], sighting: &Finding) -> Option<usize> {
    let position = |fits: &dyn Fn(&Finding) -> bool| {
        let mut candidates = candidates.iter();
        candidates.position(|other| is_of_same_class(other, sighting) && fits(other))
    };
    position(&|other| other.has_same_culprit(sighting))
        .or_else(|| position(&|other| !other.needs_another_fix(sighting)))
}

/// One test's generated programs have many names.
fn is_of_same_class(left: &Finding, right: &Finding) -> bool {
    left.class == right.class && left.kernel == right.kernel
}
