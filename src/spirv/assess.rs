//! Whether a conformant device may give a result, and by which liberty.

use super::interpret::{Interpreter, Invocation, Place};
use super::machine::{Device, Forks, Machine};
use super::trace::{Step, is_rigid};
use super::value::{Scalar, Stop};

/// A search gives up after this many ways for conformant devices to part.
const MAX_PATHS: usize = 64;

/// Which liberties a search takes, and how it treats what it cannot bound.
#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// It tries examples of what it cannot bound. It can then show that a result is permitted, but not the opposite.
    pub(super) samples: bool,
    /// A flush is a path of its own. Otherwise one span holds the value, zero, and all that lies between.
    pub(super) splits_flushes: bool,
    pub(super) rearranges: bool,
    pub(super) relaxes: bool,
    /// Instructions that only move a float take their liberties too.
    pub(super) loosens_moves: bool,
    /// So many float instructions at the start of the run take no liberty.
    pub(super) ideal_steps: usize,
}

impl Search {
    /// Covers all that a device may do with the instructions as they stand.
    const BOUNDS: Self = Self {
        samples: false,
        splits_flushes: false,
        rearranges: false,
        relaxes: true,
        loosens_moves: true,
        ideal_steps: 0,
    };
    const SAMPLES: Self = Self {
        samples: true,
        ..Self::BOUNDS
    };
    const REARRANGEMENTS: Self = Self {
        rearranges: true,
        ..Self::SAMPLES
    };
}

#[derive(Clone, Debug)]
pub enum Assessment {
    /// This search found a way to the result.
    Permitted(Search),
    /// The instructions as they stand cannot give it.
    Forbidden,
    /// No way to it was found, but this could not be followed to its end.
    Unknown(String),
}

/// The liberty without which a permitted result is out of reach.
#[derive(Clone, Copy, Debug)]
pub enum Liberty {
    RelaxedPrecision,
    /// That of loads, stores and other instructions that only move a float.
    Move,
    Rearrangement(Step),
    Instruction(Step),
}

enum Outcome {
    Reached { by_flush_span: bool },
    Missed { rigid: bool },
    Unknown(String),
}

/// One invocation, and the bits that a device stored in each place.
pub struct Observation<'a> {
    pub(super) interpreter: &'a Interpreter,
    pub(super) invocation: &'a Invocation<'a>,
    pub(super) results: &'a [(Place, u64)],
}

impl Observation<'_> {
    /// Whether it is certain that no conformant device, running the instructions as they stand, stores the results.
    pub fn is_forbidden(&self) -> bool {
        matches!(self.explore(Search::BOUNDS), Outcome::Missed { rigid } if self.is_conclusive(rigid))
    }

    /// What the instructions as they stand allow.
    pub fn assess(&self) -> Assessment {
        match self.explore(Search::BOUNDS) {
            Outcome::Reached { by_flush_span } => self.confirm(Search::BOUNDS, by_flush_span),
            Outcome::Missed { rigid } if self.is_conclusive(rigid) => Assessment::Forbidden,
            Outcome::Missed { .. } => {
                Assessment::Unknown("a branch whose instructions may be rearranged".into())
            }
            Outcome::Unknown(what) => match self.explore(Search::SAMPLES) {
                Outcome::Reached { by_flush_span } => self.confirm(Search::SAMPLES, by_flush_span),
                _ => Assessment::Unknown(what),
            },
        }
    }

    /// A search that reaches the results by regrouping the arithmetic, if there is one.
    pub fn rearranged(&self) -> Option<Search> {
        let is_reached = match self.explore(Search::REARRANGEMENTS) {
            Outcome::Reached { by_flush_span } => {
                !by_flush_span || !self.lies_between_flushes(Search::REARRANGEMENTS)
            }
            _ => false,
        };
        is_reached.then_some(Search::REARRANGEMENTS)
    }

    /// Takes liberties away from a search that reached the results, until it no longer does.
    pub fn liberty(&self, search: Search) -> Liberty {
        let reaches = |search| matches!(self.explore(search), Outcome::Reached { .. });
        let search = Search {
            relaxes: false,
            ..search
        };
        if self.interpreter.module.relaxed && !reaches(search) {
            return Liberty::RelaxedPrecision;
        }
        let search = Search {
            loosens_moves: false,
            ..search
        };
        let trace = self.interpreter.ideal(self.invocation, &[]).trace;
        let prefixes: Vec<_> = (0..trace.len()).collect();
        let reaching = prefixes.partition_point(|&ideal_steps| {
            reaches(Search {
                ideal_steps,
                ..search
            })
        });
        match reaching.checked_sub(1).map(|last| trace[last]) {
            None => Liberty::Move,
            Some(step) if search.rearranges => Liberty::Rearrangement(step),
            Some(step) => Liberty::Instruction(step),
        }
    }

    /// Callers learn of room to rearrange from the ideal run, so none may hide on a path that it missed.
    fn is_conclusive(&self, rigid: bool) -> bool {
        rigid || !self.interpreter.ideal(self.invocation, &[]).is_rigid()
    }

    fn confirm(&self, search: Search, by_flush_span: bool) -> Assessment {
        if by_flush_span && self.lies_between_flushes(search) {
            return Assessment::Unknown("all that a flush may lead to".into());
        }
        Assessment::Permitted(search)
    }

    /// Whether the results are reached only by a value between a subnormal and zero, which no flush gives.
    fn lies_between_flushes(&self, search: Search) -> bool {
        matches!(
            self.explore(Search {
                splits_flushes: true,
                ..search
            }),
            Outcome::Missed { .. }
        )
    }

    fn explore(&self, search: Search) -> Outcome {
        let mut forks = Forks::default();
        let mut rigid = true;
        let mut unknown = None;
        for _ in 0..MAX_PATHS {
            let device = Device::Conformant {
                forks: &mut forks,
                search,
                observed: self.results,
            };
            let mut machine = Machine::new(&self.interpreter.module, self.invocation, device);
            match self.run_path(&mut machine) {
                Ok(true) => {
                    return Outcome::Reached {
                        by_flush_span: machine.made_flush_span,
                    };
                }
                Ok(false) => rigid &= is_rigid(&machine.trace),
                Err(what) if search.samples => unknown = Some(what),
                Err(what) => return Outcome::Unknown(what),
            }
            if !forks.advance() {
                return unknown.map_or(Outcome::Missed { rigid }, Outcome::Unknown);
            }
        }
        Outcome::Unknown(format!("over {MAX_PATHS} ways for devices to differ"))
    }

    /// Whether this path may store the results. The error is what could not be followed.
    fn run_path(&self, machine: &mut Machine) -> Result<bool, String> {
        machine.run().map_err(|stop| match stop {
            Stop::Undefined(why) => format!("a path on which {why}"),
            Stop::Unbounded => {
                "a run that a value with no bound may steer or make undefined".into()
            }
            Stop::Unmodelled(what) => what,
        })?;
        let mut outcome = Ok(true);
        for (place, bits) in self.results {
            match machine.stored.get(place) {
                Some(&(Scalar::Bits(stored), dtype)) if !dtype.same(stored, *bits) => {
                    return Ok(false);
                }
                Some(&(Scalar::Within(index), _)) if !machine.ranges[index].holds(*bits) => {
                    return Ok(false);
                }
                Some((Scalar::Unknown(what), _)) => outcome = Err(what.to_string()),
                _ => {}
            }
        }
        outcome
    }
}
