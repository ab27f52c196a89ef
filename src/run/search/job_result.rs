//! What one job learnt of one test.

use crate::corpus::Finding;
use crate::device::Refusal;
use crate::reference::{Contract, Operands, Tally};

pub struct JobResult {
    /// The test's index in the command's work.
    pub test: usize,
    pub tally: Tally,
    pub findings: Vec<Finding>,
    pub warning: Option<Warning>,
    /// Why the device could not run it.
    pub refusal: Option<Refusal>,
}

impl JobResult {
    pub fn empty(test: usize) -> Self {
        Self {
            test,
            tally: Tally::default(),
            findings: Vec::new(),
            warning: None,
            refusal: None,
        }
    }
}

/// A kernel that is right here by luck: it relies on something undefined.
#[derive(Clone, Debug)]
pub struct Warning {
    pub contract: Contract,
    pub kernel: String,
    pub operands: Operands,
    pub reason: String,
}
