//! Ranks first the hypothesis that explains most failures, then the one that explains most of the
//! rest, and so on.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::probes::Probes;
use super::weigh::CredibleHypothesis;
use crate::reference::Cause;

/// The weight of a loose hypothesis's hits, so that a sharp one that explains nearly as much wins.
const LOOSE_PERCENT: usize = 90;
/// A hypothesis must explain so many ordinary failures for each one that nothing explains.
const EXPLAINED_PER_UNEXPLAINED: usize = 2;

/// The edge cases only break a tie on the ordinary ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RankScore {
    ordinary: usize,
    edge: usize,
}

struct RankedCause {
    cause: Cause,
    /// How many ordinary failures it explains that no better one does.
    explained: usize,
}

/// The wrong results that no ranked hypothesis predicts, by their index in each group of probes.
struct Unexplained {
    ordinary: BTreeSet<usize>,
    edge: BTreeSet<usize>,
}

impl Unexplained {
    fn all(probes: &Probes) -> Self {
        Self {
            ordinary: (0..probes.ordinary.wrong.len()).collect(),
            edge: (0..probes.edge.wrong.len()).collect(),
        }
    }

    fn ordinary_hits(&self, candidate: &CredibleHypothesis) -> usize {
        self.ordinary.intersection(&candidate.ordinary.hits).count()
    }

    fn edge_hits(&self, candidate: &CredibleHypothesis) -> usize {
        self.edge.intersection(&candidate.edge.hits).count()
    }

    /// A candidate's hits among these, less its misses.
    fn score(&self, candidate: &CredibleHypothesis) -> RankScore {
        let percent = if candidate.hypothesis.is_loose {
            LOOSE_PERCENT
        } else {
            100
        };
        let weighted = |hits: usize, misses: usize| hits.saturating_sub(misses) * percent;
        RankScore {
            ordinary: weighted(self.ordinary_hits(candidate), candidate.ordinary.misses),
            edge: weighted(self.edge_hits(candidate), candidate.edge.misses),
        }
    }

    fn remove_hits(&mut self, candidate: &CredibleHypothesis) {
        self.ordinary = &self.ordinary - &candidate.ordinary.hits;
        self.edge = &self.edge - &candidate.edge.hits;
    }

    /// How many of the ordinary ones have a finite result.
    fn finite_count(&self, probes: &Probes) -> usize {
        let wrong = &probes.ordinary.wrong;
        let is_finite = |&&index: &&usize| probes.has_finite_result(&wrong[index]);
        self.ordinary.iter().filter(is_finite).count()
    }
}

/// Of candidates that do equally well, the earlier comes first.
pub fn best_first(mut candidates: Vec<CredibleHypothesis>, probes: &Probes) -> Vec<Cause> {
    let mut unexplained = Unexplained::all(probes);
    let mut ranking = Vec::new();
    while let Some(best) = take_best(&mut candidates, &unexplained) {
        let cause = best.hypothesis.cause;
        let explained = unexplained.ordinary_hits(&best);
        // A rough quotient can excuse any failure near a whole one, so it must explain some
        // ordinary ones.
        if cause == Cause::ApproximateDivide && explained == 0 {
            continue;
        }
        unexplained.remove_hits(&best);
        ranking.push(RankedCause { cause, explained });
    }

    // One that explains a few failures, among many that nothing explains, has only met a part of
    // some other fault. A device's flushing, though, goes on beside any other fault.
    let least = EXPLAINED_PER_UNEXPLAINED * unexplained.finite_count(probes);
    ranking.retain(|ranked| {
        let is_device_flush = ranked.cause == Cause::FlushToZero && !probes.are_ideal();
        ranked.explained >= least || is_device_flush
    });
    ranking.iter().map(|ranked| ranked.cause).collect()
}

fn take_best(
    candidates: &mut Vec<CredibleHypothesis>,
    unexplained: &Unexplained,
) -> Option<CredibleHypothesis> {
    let score_then_order = |&index: &usize| (unexplained.score(&candidates[index]), Reverse(index));
    let best = (0..candidates.len()).max_by_key(score_then_order)?;
    Some(candidates.remove(best))
}
