//! How a run's cases are shared among its tests: in rounds, breadth first, each round longer than
//! the last.

use super::kernel_test::KernelTest;

/// So many rounds after the first try every variation. For a kernel that has more, some rounds try
/// several.
pub const ROUNDS_FOR_ALL_VARIATIONS: u64 = 7;
const ROUNDS_IN_A_PASS: u64 = ROUNDS_FOR_ALL_VARIATIONS + 1;
const SHORTEST_JOB: u64 = 1 << 16;
const LONGEST_JOB: u64 = 1 << 26;
/// After this round, each has twice the cases of the one before.
const LAST_SHORT_ROUND: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// Every form of every test once.
    Pass,
    /// In all, shared evenly among the tests.
    Cases(u64),
    /// Until the pool's deadline.
    Time,
}

/// One test's part of one round.
#[derive(Clone, Copy)]
pub struct SamplingJob {
    /// The test's index.
    pub test: usize,
    pub round: u64,
    pub cases: u64,
}

/// Gives the jobs of one round after another, until no test has cases left.
pub struct Schedule<'a> {
    tests: &'a [KernelTest],
    budget: Budget,
    /// For each test.
    cases_given: Vec<u64>,
    round: u64,
}

impl<'a> Schedule<'a> {
    pub fn new(tests: &'a [KernelTest], budget: Budget) -> Self {
        Self {
            tests,
            budget,
            cases_given: vec![0; tests.len()],
            round: 0,
        }
    }

    /// How many cases a test gets in all.
    fn quota(&self, test: usize) -> u64 {
        let Budget::Cases(cases) = self.budget else {
            return u64::MAX;
        };
        let tests = self.tests.len() as u64;
        let gets_a_spare = (test as u64) < cases % tests;
        cases / tests + u64::from(gets_a_spare)
    }

    /// How many cases a test gets in this round.
    fn job_size(&self, test: usize) -> u64 {
        let doublings = self.round.saturating_sub(LAST_SHORT_ROUND).min(16);
        let full_size = (SHORTEST_JOB << doublings).min(LONGEST_JOB);
        let quota = self.quota(test);
        // Even a small quota is spread over enough rounds to reach every form.
        let share = quota.div_ceil(ROUNDS_IN_A_PASS);
        let left = quota - self.cases_given[test];
        full_size.min(share).min(left)
    }
}

impl Iterator for Schedule<'_> {
    type Item = Vec<SamplingJob>;

    fn next(&mut self) -> Option<Vec<SamplingJob>> {
        if self.budget == Budget::Pass && self.round == ROUNDS_IN_A_PASS {
            return None;
        }
        let mut jobs = Vec::new();
        for (index, test) in self.tests.iter().enumerate() {
            let cases = self.job_size(index);
            if cases > 0 && !test.is_stopped() {
                self.cases_given[index] += cases;
                jobs.push(SamplingJob {
                    test: index,
                    round: self.round,
                    cases,
                });
            }
        }
        self.round += 1;
        (!jobs.is_empty()).then_some(jobs)
    }
}
