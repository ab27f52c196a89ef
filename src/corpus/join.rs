//! Joining corpora. Each choice is a maximum or a union, so order and repetition make no
//! difference.

use std::cmp::{Ordering, Reverse};

use anyhow::Result;

use super::{
    Comparison, Corpus, Event, Example, Finding, Measurement, Outcome, Status, migration, parts,
};
use crate::generate::complexity;
use crate::reference::{OpName, Signature};

impl Corpus {
    /// Takes in another corpus's findings of one op.
    pub fn join(&self, op: OpName, findings: &[Finding]) -> Result<()> {
        self.update(op, |stored| {
            let mut incoming = Finding::in_order(findings.to_vec());
            parts::renumber(&mut incoming, stored);
            stored.append(&mut incoming);
            Finding::sort(stored);
            stored.dedup_by(|later, kept| {
                let is_same = later.is(kept);
                if is_same {
                    *kept = join(kept, later);
                }
                is_same
            });
            migration::separate_ids(stored);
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
        let mut seen = other.clone();
        if is_uncompared_edit(&later, other) {
            let why = "a merged corpus has another text of the kernel, which was never run beside this one";
            seen.comparison = Comparison::Worse(why.into());
        }
        later.absorb(&mut seen);
    }
    later
}

/// Whether `other` is of a text that was tested with no knowledge of this acceptance. The fixed
/// cases alone would miss a rare new fault.
fn is_uncompared_edit(accepted: &Finding, other: &Finding) -> bool {
    accepted.status == Status::Known
        && other.status == Status::New
        && other.reopened.is_none()
        && !accepted.has_same_text(other)
        && !accepted.is_about_another_program(other)
}

fn join_contents(left: &Finding, right: &Finding) -> Finding {
    if is_uncompared_edit(left, right) {
        return checked_against(left, right);
    }
    if is_uncompared_edit(right, left) {
        return checked_against(right, left);
    }
    // A history only grows, so the longer one knows of a fix or a return that the other does not.
    let sightings = only_sightings(left) && only_sightings(right);
    match left.history.len().cmp(&right.history.len()) {
        _ if sightings => {}
        Ordering::Greater => return checked_against(left, right),
        Ordering::Less => return checked_against(right, left),
        Ordering::Equal => {}
    }
    let triaged = if standing(left, right) >= standing(right, left) {
        left
    } else {
        right
    };
    // The examples and figures of one text say nothing of another.
    if !left.has_same_text(right) {
        return triaged.clone();
    }
    let clearest = std::cmp::min_by_key(left, right, |side| clarity(side));
    let mut joined = Finding {
        status: triaged.status,
        note: triaged.note.clone(),
        reopened: triaged.reopened.clone(),
        as_accepted: triaged.as_accepted.clone(),
        measurements: join_measurements([triaged, left, right]),
        examples: join_examples(left, right),
        worst: join_worst(left, right),
        history: join_histories(left, right),
        ..clearest.clone()
    };
    joined.attach(&[&left.artifacts[..], &right.artifacts].concat());
    joined
}

/// The greater side's status holds. An acceptance does, unless the other side goes beyond it.
fn standing(side: &Finding, other: &Finding) -> impl Ord + use<> {
    let covers_other = side.worsening(other).is_none();
    let rest = (
        &side.note,
        &side.reopened,
        &side.user_kernel,
        &side.measurements,
    );
    (
        covers_other,
        side.status,
        Reverse(side.examples[0].region),
        format!("{rest:?}"),
    )
}

/// The lesser side has the better first example.
fn clarity(side: &Finding) -> impl Ord + use<> {
    let example = rank(side.contract.signature, &side.examples[0]);
    let rest = (
        side.culprit.is_none(),
        &side.reason,
        &side.culprit,
        &side.forms,
        &side.contract.limits,
        &side.user_kernel,
    );
    (example, side.forms.fails.is_empty(), format!("{rest:?}"))
}

/// The best of each region, with the largest error that either side has seen there.
fn join_examples(left: &Finding, right: &Finding) -> Vec<Example> {
    let mut examples = [&left.examples[..], &right.examples].concat();
    examples.sort_by_cached_key(|example| rank(left.contract.signature, example));
    examples.dedup_by(|other, kept| {
        if other.region == kept.region && other.largest_error > kept.largest_error {
            kept.largest_error = other.largest_error;
        }
        other.region == kept.region
    });
    examples
}

fn join_worst(left: &Finding, right: &Finding) -> Option<Example> {
    let mut cases = Vec::from_iter(left.worst.into_iter().chain(right.worst));
    cases.sort_by_cached_key(|example| rank(left.contract.signature, example));
    cases.into_iter().reduce(|worst, other| {
        if left.badness_of(&other) > left.badness_of(&worst) {
            other
        } else {
            worst
        }
    })
}

fn join_histories(left: &Finding, right: &Finding) -> Vec<Event> {
    if left.history == right.history || !only_sightings(left) || !only_sightings(right) {
        let side = std::cmp::max_by_key(left, right, |side| format!("{:?}", side.history));
        return side.history.clone();
    }
    let mut history = [&left.history[..], &right.history].concat();
    history.sort_by_key(|event| event.device.to_string());
    history.dedup();
    history
}

/// Of two for one driver and form, that of the earlier side is kept.
fn join_measurements(sides: [&Finding; 3]) -> Vec<Measurement> {
    let mut measurements = sides.map(|side| &side.measurements[..]).concat();
    measurements.sort_by_key(|measurement| (measurement.device.to_string(), measurement.form));
    measurements.dedup_by(|later, kept| later.is_of_same(kept));
    measurements
}
