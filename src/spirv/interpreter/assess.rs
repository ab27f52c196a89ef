//! Whether a conformant device may give a result, and by which liberty.

use rspirv::spirv::Word;

use super::ideal::Ideal;
use super::invocation::{Invocation, Place};
use super::machine::{DeviceModel, Machine};
use super::search::{Forks, SearchOptions};
use super::trace::{TraceStep, is_rigid};
use super::value::Scalar;
use crate::spirv::module::Module;
use crate::spirv::stop::Stop;

/// A search gives up after this many ways for conformant devices to part.
const MAX_PATHS: usize = 64;

#[derive(Clone, Debug)]
pub enum Assessment {
    /// This search found a way to the result.
    Permitted(SearchOptions),
    /// The instructions as they stand cannot give it.
    Forbidden,
    /// No way to it was found, but this could not be followed to its end.
    Unknown(String),
}

/// What must take a liberty, or a permitted result is out of reach.
#[derive(Clone, Copy, Debug)]
pub enum LibertyTaker {
    /// A load, a store or another instruction that only moves a float.
    Move,
    Rearrangement(TraceStep),
    Instruction(TraceStep),
}

/// Whether a path, or any path of a search, stores the observed results.
enum SearchResult {
    /// The flag says that an interval on the way ran to zero only because of a flush.
    Reached { spans_a_flush: bool },
    /// The flag says that there was no room to rearrange.
    Missed { rigid: bool },
    /// This could not be followed.
    Unknown(String),
}

/// One invocation, and the bits that a device stored in each place.
pub struct ObservedRun<'a> {
    pub(super) module: &'a Module,
    pub(super) invocation: &'a Invocation<'a>,
    pub(super) results: &'a [(Place, u64)],
}

impl ObservedRun<'_> {
    /// Whether it is certain that no conformant device, running the instructions as they stand,
    /// stores the results.
    pub fn is_forbidden(&self) -> bool {
        self.is_sure_miss(&self.search(SearchOptions::BOUNDS))
    }

    /// What the instructions as they stand allow.
    pub fn assess(&self) -> Assessment {
        let mut options = SearchOptions::BOUNDS;
        let mut reach = self.search(options);
        if self.is_sure_miss(&reach) {
            return Assessment::Forbidden;
        }
        if let SearchResult::Unknown(_) = reach
            && let sampled @ SearchResult::Reached { .. } = self.search(SearchOptions::SAMPLES)
        {
            options = SearchOptions::SAMPLES;
            reach = sampled;
        }
        match reach {
            SearchResult::Reached { .. } if self.is_sure_hit(&reach, options) => {
                Assessment::Permitted(options)
            }
            SearchResult::Reached { .. } => {
                Assessment::Unknown("all that a flush may lead to".into())
            }
            SearchResult::Missed { .. } => {
                Assessment::Unknown("a branch whose instructions may be rearranged".into())
            }
            SearchResult::Unknown(what) => Assessment::Unknown(what),
        }
    }

    /// A search that reaches the results by regrouping the arithmetic, if there is one.
    pub fn rearranged(&self) -> Option<SearchOptions> {
        let options = SearchOptions::REARRANGEMENTS;
        let reach = self.search(options);
        self.is_sure_hit(&reach, options).then_some(options)
    }

    /// Whether a search that reached the results does so only by RelaxedPrecision.
    pub fn needs_relaxed_precision(&self, mut options: SearchOptions) -> bool {
        options.relaxes = false;
        self.module.has_relaxed_precision && !self.reaches(options)
    }

    pub fn is_relaxed(&self, id: Word) -> bool {
        self.module.is_relaxed(id, None)
    }

    /// Takes liberties away from a search that reached the results, until it no longer does.
    pub fn liberty_taker(&self, mut options: SearchOptions) -> LibertyTaker {
        options.relaxes = false;
        options.loosens_moves = false;
        // The step that matters is the last before which all steps can be ideal.
        let trace = Ideal::run(self.module, self.invocation, &[]).trace;
        let positions: Vec<_> = (0..trace.len()).collect();
        let reaching = positions.partition_point(|&position| {
            options.ideal_steps = position;
            self.reaches(options)
        });
        match trace[..reaching].last() {
            None => LibertyTaker::Move,
            Some(&step) if options.rearranges => LibertyTaker::Rearrangement(step),
            Some(&step) => LibertyTaker::Instruction(step),
        }
    }

    pub(super) fn places(&self) -> Vec<Place> {
        self.results.iter().map(|&(place, _)| place).collect()
    }

    fn ideal(&self) -> Ideal {
        Ideal::run(self.module, self.invocation, &self.places())
    }

    fn reaches(&self, options: SearchOptions) -> bool {
        matches!(self.search(options), SearchResult::Reached { .. })
    }

    /// Callers learn of room to rearrange from the ideal run, so none may hide on another path.
    fn is_sure_miss(&self, reach: &SearchResult) -> bool {
        match *reach {
            SearchResult::Missed { rigid } => rigid || !self.ideal().is_rigid(),
            _ => false,
        }
    }

    /// It is no hit if it needs a value between a subnormal and zero, which no flush gives.
    fn is_sure_hit(&self, reach: &SearchResult, mut options: SearchOptions) -> bool {
        let SearchResult::Reached { spans_a_flush } = *reach else {
            return false;
        };
        options.splits_flushes = true;
        !spans_a_flush || !matches!(self.search(options), SearchResult::Missed { .. })
    }

    fn search(&self, options: SearchOptions) -> SearchResult {
        let mut forks = Forks::default();
        let mut all_rigid = true;
        let mut unknown = None;
        for _ in 0..MAX_PATHS {
            match self.run_path(options, &mut forks) {
                SearchResult::Missed { rigid } => all_rigid &= rigid,
                // Another example may still reach the results.
                reach @ SearchResult::Unknown(_) if options.samples => unknown = Some(reach),
                reach => return reach,
            }
            if !forks.advance() {
                return unknown.unwrap_or(SearchResult::Missed { rigid: all_rigid });
            }
        }
        SearchResult::Unknown(format!("over {MAX_PATHS} ways for devices to differ"))
    }

    fn run_path(&self, options: SearchOptions, forks: &mut Forks) -> SearchResult {
        let device = DeviceModel::Conformant {
            forks,
            options,
            observed: self.results,
        };
        let mut machine = Machine::new(self.module, self.invocation, device);
        let results = match machine.run().and_then(|()| machine.results(&self.places())) {
            Ok(results) => results,
            Err(stop) => return SearchResult::Unknown(describe(stop)),
        };
        let spans_a_flush = machine.spans_a_flush;
        let mut reach = SearchResult::Reached { spans_a_flush };
        for (&(_, bits), stored) in self.results.iter().zip(results) {
            // A result that was never stored is whatever lay there.
            let Some(stored) = stored else {
                continue;
            };
            let may_be_observed = match stored.scalar {
                Scalar::Bits(own) => stored.dtype.same(own, bits),
                Scalar::OneOf(set) => machine.value_sets[set].holds(bits),
                Scalar::Free | Scalar::Poison(_) | Scalar::Wide(_) => true,
                Scalar::Unknown(what) => {
                    reach = SearchResult::Unknown(what.into());
                    true
                }
            };
            if !may_be_observed {
                if let Some(what) = machine.doubt {
                    return SearchResult::Unknown(what.into());
                }
                let rigid = is_rigid(&machine.trace);
                return SearchResult::Missed { rigid };
            }
        }
        reach
    }
}

/// Completes "the interpreter cannot bound".
fn describe(stop: Stop) -> String {
    match stop {
        Stop::Undefined(why) => format!("a path on which {why}"),
        Stop::Unbounded => "a run that a value with no bound may steer or make undefined".into(),
        Stop::Unmodelled(what) => what,
    }
}
