//! Joining corpora. Each choice is a maximum or a union, so order and repetition make no difference.

use std::cmp::{Ordering, Reverse};

use anyhow::Result;

use super::{Corpus, Example, Finding, Outcome};
use crate::generate::complexity;
use crate::op::{Op, Signature};

impl Corpus {
    /// Takes in another corpus's findings of one op.
    pub fn join(&self, op: Op, findings: &[Finding]) -> Result<()> {
        self.update(op, |stored| {
            for finding in findings {
                match stored.iter_mut().find(|stored| stored.is(finding)) {
                    Some(stored) => *stored = join(stored, finding),
                    None => stored.push(finding.clone()),
                }
            }
        })
    }
}

/// The most ordinary first, then the simplest.
fn rank(signature: Signature, example: &Example) -> impl Ord + use<> {
    (example.region, complexity(signature, example.operands), example.operands, example.form, example.got)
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
    // A history only grows, so the longer one knows of a fix or a return that the other does not.
    let sightings = only_sightings(left) && only_sightings(right);
    match left.history.len().cmp(&right.history.len()) {
        _ if sightings => {}
        Ordering::Greater => return left.clone(),
        Ordering::Less => return right.clone(),
        Ordering::Equal => {}
    }
    let signature = left.signature;
    let clearest = std::cmp::min_by_key(left, right, |side| {
        let rest = format!("{:?}", (&side.reason, &side.forms, &side.limits, &side.user_kernel));
        (rank(signature, &side.examples[0]), side.forms.fails.is_empty(), rest)
    });
    // An acceptance holds, unless the other side fails in a more ordinary region, or by clearly more, than was accepted.
    let standing = |side: &Finding, other: &Finding| {
        (
            Reverse(side.examples[0].region),
            !side.is_worsened_by(other),
            side.status,
            side.note.clone(),
            side.reopened.clone(),
        )
    };
    let triaged = if standing(left, right) >= standing(right, left) { left } else { right };
    let mut examples = [&left.examples[..], &right.examples].concat();
    examples.sort_by_cached_key(|example| rank(signature, example));
    examples.dedup_by(|other, kept| {
        if other.region == kept.region && other.largest_error > kept.largest_error {
            kept.largest_error = other.largest_error;
        }
        other.region == kept.region
    });
    let mut history = std::cmp::max_by_key(&left.history, &right.history, |history| format!("{history:?}")).clone();
    if sightings && left.history != right.history {
        history = [&left.history[..], &right.history].concat();
        history.sort_by_key(|event| event.device.to_string());
        history.dedup();
    }
    let Finding { status, note, reopened, .. } = triaged.clone();
    let mut joined = Finding { status, note, reopened, examples, history, ..clearest.clone() };
    joined.attach(&[&left.artifacts[..], &right.artifacts].concat());
    joined
}
