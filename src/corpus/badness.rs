//! Which of two wrong results is the worse.

use std::cmp::Ordering;

use super::{ErrorSize, Example, Finding};
use crate::reference::{Contract, Severity};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Badness {
    pub severity: Severity,
    pub error: ErrorSize,
}

impl Badness {
    pub fn of(contract: &Contract, example: &Example) -> Self {
        let Some(got) = example.got else {
            return Self {
                severity: Severity::Wrong,
                error: ErrorSize::default(),
            };
        };
        Self {
            severity: contract.severity(example.operands, example.expected, got),
            error: ErrorSize::of(contract.signature, example.expected, got),
        }
    }

    /// Every longer run meets a slightly larger error, which is not worth storing.
    pub fn is_clearly_above(self, other: Self) -> bool {
        self > other && (self.severity > other.severity || self.error.is_clearly_above(other.error))
    }
}

impl PartialOrd for Badness {
    /// What is only imprecise is small in any case, and is told apart by its ULP.
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let key = |badness: &Self| match badness.severity {
            Severity::Imprecise => (badness.severity, badness.error.ulp, badness.error.scaled),
            _ => (badness.severity, badness.error.scaled, badness.error.ulp),
        };
        key(self).partial_cmp(&key(other))
    }
}

impl Finding {
    pub fn badness_of(&self, example: &Example) -> Badness {
        Badness::of(&self.contract, example)
    }

    pub fn severity_of(&self, example: &Example) -> Severity {
        self.badness_of(example).severity
    }

    /// Of equals, the most ordinary.
    pub fn worst_example(&self) -> &Example {
        let mut worst = &self.examples[0];
        for example in self.examples[1..].iter().chain(&self.worst) {
            if self.badness_of(example) > self.badness_of(worst) {
                worst = example;
            }
        }
        worst
    }

    pub fn badness(&self) -> Badness {
        self.badness_of(self.worst_example())
    }

    pub fn severity(&self) -> Severity {
        self.badness().severity
    }
}
