//! Looking behind an undefined result for a fault that defined cases have too.

use super::{Explainer, Verdict};
use crate::device::runner::RunResult;
use crate::kernel::Form;
use crate::reference::{Mismatch, Operands, Signature};

impl Explainer<'_> {
    /// Tries the undefined ones among these failures of one mode again with their operands' magnitudes, and gives
    /// those that still fail. Few constants are ever tried, so a folding fault may be met only where it proves nothing.
    pub fn defined_relatives(
        &self,
        failures: &[(Form, Mismatch)],
    ) -> RunResult<Vec<(Form, Mismatch)>> {
        let contract = self.runner.contract;
        let mut cases = Vec::new();
        for (form, mismatch) in failures {
            let relative = magnitudes(contract.signature, mismatch.operands);
            let is_new_case = relative != mismatch.operands && contract.admits(relative);
            if is_new_case && self.verdict(*form, mismatch)? == Verdict::Undefined {
                cases.push((*form, relative));
            }
        }
        let results = self.runner.evaluate_mixed(&cases)?;
        let confirm =
            |((form, operands), got)| Some((form, Mismatch::confirm(contract, operands, got)?));
        Ok(cases.into_iter().zip(results).filter_map(confirm).collect())
    }
}

fn magnitudes(signature: Signature, mut operands: Operands) -> Operands {
    for (dtype, bits) in signature.inputs().zip(&mut operands) {
        *bits = if dtype.is_float() {
            *bits & !dtype.sign_bit()
        } else {
            dtype.at_ordinal(dtype.ordinal(*bits).abs())
        };
    }
    operands
}
