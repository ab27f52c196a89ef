//! A search runs a module once for each way in which conformant devices may part.

use std::ops::Range;

/// Which liberties a search takes, and how it treats what it cannot bound.
#[derive(Clone, Copy, Debug)]
pub struct SearchOptions {
    /// It tries examples of what it cannot bound. It can then show that a result is permitted, but
    /// not the opposite.
    pub(super) samples: bool,
    /// A flush is a path of its own. Otherwise one interval holds the value, zero, and all between.
    pub(super) splits_flushes: bool,
    pub(super) rearranges: bool,
    pub(super) relaxes: bool,
    /// Instructions that only move a float take their liberties too.
    pub(super) loosens_moves: bool,
    /// So many float instructions at the start of the run take no liberty.
    pub(super) ideal_steps: usize,
}

impl SearchOptions {
    /// Covers all that a device may do with the instructions as they stand.
    pub(super) const BOUNDS: Self = Self {
        samples: false,
        splits_flushes: false,
        rearranges: false,
        relaxes: true,
        loosens_moves: true,
        ideal_steps: 0,
    };
    pub(super) const SAMPLES: Self = Self {
        samples: true,
        ..Self::BOUNDS
    };
    pub(super) const REARRANGEMENTS: Self = Self {
        rearranges: true,
        ..Self::SAMPLES
    };
}

/// Walks the tree of choices depth first, one path a run.
#[derive(Default)]
pub struct Forks {
    path: Vec<Fork>,
    /// How many forks this run has passed.
    depth: usize,
    /// The depths of those on which its results do not depend.
    idle: Vec<Range<usize>>,
}

struct Fork {
    taken: usize,
    ways: usize,
    /// Whether the results have depended on it, on any path that has passed it.
    matters: bool,
}

impl Forks {
    /// Which of so many ways this path takes.
    pub fn choose(&mut self, ways: usize) -> usize {
        if self.depth == self.path.len() {
            self.path.push(Fork {
                taken: 0,
                ways,
                matters: false,
            });
        }
        let taken = self.path[self.depth].taken;
        self.depth += 1;
        taken
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    /// The other ways of these forks need not be tried, unless another path depends on them.
    pub fn set_idle(&mut self, depths: Vec<Range<usize>>) {
        self.idle = depths;
    }

    /// Moves to the next path, unless that was the last.
    pub fn advance(&mut self) -> bool {
        let mut is_idle = vec![false; self.path.len()];
        for depths in self.idle.drain(..) {
            is_idle[depths].fill(true);
        }
        for (fork, is_idle) in self.path.iter_mut().zip(is_idle) {
            fork.matters |= !is_idle;
        }
        self.depth = 0;
        while let Some(mut fork) = self.path.pop() {
            fork.taken += 1;
            if fork.matters && fork.taken < fork.ways {
                self.path.push(fork);
                return true;
            }
        }
        false
    }
}
