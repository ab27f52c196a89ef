//! A wrong result that the oracle has confirmed.

use super::{Checked, Contract, Operands, Region, Results, Truth};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mismatch {
    pub operands: Operands,
    pub expected: Results,
    pub got: Results,
    pub region: Region,
    /// In ULP of the true value, under a tolerance.
    pub error: Option<f64>,
}

impl Mismatch {
    /// Asks the oracle. `None` unless the result is wrong for certain.
    pub fn confirm(contract: &Contract, operands: Operands, got: Results) -> Option<Self> {
        match contract.check(operands, got) {
            Checked::Wrong(truth) => Some(Self::new(contract, &truth, operands, got)),
            _ => None,
        }
    }

    pub(super) fn new(
        contract: &Contract,
        truth: &Truth,
        operands: Operands,
        got: Results,
    ) -> Self {
        Self {
            operands,
            expected: truth.expected,
            got,
            region: contract.regions.region(operands, truth.expected),
            error: contract
                .tolerance
                .and_then(|_| truth.error(contract.signature, got)),
        }
    }
}
