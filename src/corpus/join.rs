//! Joining corpora. Each choice is a maximum or a union, so order and repetition make no difference.

use std::cmp::{Ordering, Reverse};

use anyhow::Result;

use super::{Corpus, Example, Finding, Outcome, Status};
use crate::generate::complexity;
use crate::reference::{OpName, Signature};

impl Corpus {
    /// Takes in another corpus's findings of one op.
    pub fn join(&self, op: OpName, findings: &[Finding]) -> Result<()> {
        self.update(op, |stored| {
            stored.extend_from_slice(findings);
            Finding::sort(stored);
            stored.dedup_by(|later, kept| {
                let is_same = later.is(kept);
                if is_same {
                    *kept = join(kept, later);
                }
                is_same
            });
        })
    }
}

/// The most ordinary first, then the simplest.
fn rank(signature: Signature, example: &Example) -> impl Ord + use<> {
    (
        example.region,
        complexity(signature, example.operands),
        example.operands,
        example.form,
        example.got,
    )
}

/// Whether its history only lists where it fails, with no fix or return whose order matters.
fn only_sightings(finding: &Finding) -> bool {
    let history = &finding.history;
    history
        .iter()
        .enumerate()
        .all(|(index, event)| event.outcome == Outcome::Fails && !history[..index].contains(event))
}

fn join(left: &Finding, right: &Finding) -> Finding {
    let mut joined = join_contents(left, right);
    // An id from format version 1 may be in bug reports, and the current one works in any case.
    let oldest = std::cmp::max_by_key(left, right, |side| (side.id != side.current_id(), &side.id));
    joined.id = oldest.id.clone();
    joined.former_kernel = oldest.former_kernel.clone();
    joined.short_device_keys = left.short_device_keys || right.short_device_keys;
    joined
}

/// The later copy, reopened if the other has seen more than its acceptance covers.
fn checked_against(later: &Finding, other: &Finding) -> Finding {
    let mut later = later.clone();
    if later.status == Status::Known && other.status == Status::New {
        later.absorb(&mut other.clone());
    }
    later
}

fn join_contents(left: &Finding, right: &Finding) -> Finding {
    // A history only grows, so the longer one knows of a fix or a return that the other does not.
    let sightings = only_sightings(left) && only_sightings(right);
    match left.history.len().cmp(&right.history.len()) {
        _ if sightings => {}
        Ordering::Greater => return checked_against(left, right),
        Ordering::Less => return checked_against(right, left),
        Ordering::Equal => {}
    }
    let signature = left.contract.signature;
    // An acceptance holds, unless the other side goes beyond what was accepted.
    let standing = |side: &Finding, other: &Finding| {
        let rest = format!(
            "{:?}",
            (
                &side.note,
                &side.reopened,
                &side.user_kernel,
                &side.measurements
            )
        );
        (
            side.worsening(other).is_none(),
            side.status,
            Reverse(side.examples[0].region),
            rest,
        )
    };
    let triaged = if standing(left, right) >= standing(right, left) {
        left
    } else {
        right
    };
    // The examples and figures of one text say nothing of another.
    if !left.has_same_text(right) {
        return triaged.clone();
    }
    let clearest = std::cmp::min_by_key(left, right, |side| {
        let rest = format!(
            "{:?}",
            (
                &side.reason,
                &side.forms,
                &side.contract.limits,
                &side.user_kernel
            )
        );
        (
            rank(signature, &side.examples[0]),
            side.forms.fails.is_empty(),
            rest,
        )
    });
    let mut examples = [&left.examples[..], &right.examples].concat();
    examples.sort_by_cached_key(|example| rank(signature, example));
    examples.dedup_by(|other, kept| {
        if other.region == kept.region && other.largest_error > kept.largest_error {
            kept.largest_error = other.largest_error;
        }
        other.region == kept.region
    });
    let mut history = std::cmp::max_by_key(&left.history, &right.history, |history| {
        format!("{history:?}")
    })
    .clone();
    if sightings && left.history != right.history {
        history = [&left.history[..], &right.history].concat();
        history.sort_by_key(|event| event.device.to_string());
        history.dedup();
    }
    let Finding {
        status,
        note,
        reopened,
        as_accepted,
        mut measurements,
        ..
    } = triaged.clone();
    measurements.extend(left.measurements.iter().chain(&right.measurements).cloned());
    // The sort is stable, so of two for one driver and form, that of the side whose status holds is kept.
    measurements.sort_by_key(|measurement| (measurement.device.to_string(), measurement.form));
    measurements.dedup_by(|later, kept| later.is_of_same(kept));
    let mut joined = Finding {
        status,
        note,
        reopened,
        as_accepted,
        measurements,
        examples,
        history,
        ..clearest.clone()
    };
    joined.attach(&[&left.artifacts[..], &right.artifacts].concat());
    joined
}
