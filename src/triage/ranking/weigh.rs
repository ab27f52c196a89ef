//! Whether the probes bear a hypothesis out.
//!
//! A *hit* is a wrong result that it predicts. A *miss* is a wrong result that it predicts for a
//! case where the kernel gave something else.

use std::collections::BTreeSet;

use super::probes::{ProbeGroup, Probes};
use crate::reference::{Cause, Hypothesis, Observation};

/// The true hypothesis misses only where a second fault interferes.
const HITS_PER_MISS: usize = 10;

/// How a hypothesis fares on one group of probes.
pub struct HitsAndMisses {
    /// Indices into the group's wrong results.
    pub hits: BTreeSet<usize>,
    pub misses: usize,
}

pub struct CredibleHypothesis {
    pub hypothesis: Hypothesis,
    pub ordinary: HitsAndMisses,
    pub edge: HitsAndMisses,
}

/// A hypothesis is credible if it seldom misses on ordinary cases. If it has no hit there either,
/// it must hit at least as often as it misses on the edge cases.
pub fn if_credible(hypothesis: Hypothesis, probes: &Probes) -> Option<CredibleHypothesis> {
    let ordinary = count(hypothesis, probes, &probes.ordinary)?;
    if ordinary.misses * HITS_PER_MISS > ordinary.hits.len() {
        return None;
    }
    let edge = count(hypothesis, probes, &probes.edge)?;
    if ordinary.hits.is_empty() && edge.misses > edge.hits.len() {
        return None;
    }
    Some(CredibleHypothesis {
        hypothesis,
        ordinary,
        edge,
    })
}

/// `None` if the group refutes the hypothesis outright.
fn count(hypothesis: Hypothesis, probes: &Probes, group: &ProbeGroup) -> Option<HitsAndMisses> {
    let cause = hypothesis.cause;
    let hits: BTreeSet<_> = (0..group.wrong.len())
        .filter(|&index| probes.is_predicted(&group.wrong[index], cause))
        .collect();
    let misses = if !hypothesis.is_loose {
        let cases = group.right.iter().chain(&group.wrong);
        let misses = cases.filter(|case| is_miss(cause, probes, case));
        // Once the misses outnumber the hits, more of them change nothing.
        misses.take(hits.len() + 1).count()
    } else if cause == Cause::FlushToZero {
        flush_misses(probes, group, &hits)?
    } else {
        // A loose hypothesis allows the right result too, so no case speaks against it.
        0
    };
    Some(HitsAndMisses { hits, misses })
}

/// Whether the prediction is neither the result nor the right answer.
fn is_miss(cause: Cause, probes: &Probes, case: &Observation) -> bool {
    let if_right = Observation {
        got: case.expected,
        ..*case
    };
    !probes.is_predicted(case, cause) && !probes.is_predicted(&if_right, cause)
}

/// What speaks against flushing is a right result that is subnormal. `None` if that refutes it.
fn flush_misses(probes: &Probes, group: &ProbeGroup, hits: &BTreeSet<usize>) -> Option<usize> {
    let right = group.right.iter();
    let kept_subnormals = right.filter(|case| probes.has_subnormal_result(case));
    // A kernel that flushes does so always.
    if probes.are_ideal() {
        return Some(kept_subnormals.count());
    }
    // A device may flush only now and then. But a hit that is NaN or infinite is weak evidence,
    // since an overflow on a subnormal divisor gives that too.
    let is_weak = |&index: &usize| !probes.has_finite_result(&group.wrong[index]);
    let has_only_weak_hits = !hits.is_empty() && hits.iter().all(is_weak);
    if has_only_weak_hits && kept_subnormals.count() > 0 {
        return None;
    }
    Some(0)
}
