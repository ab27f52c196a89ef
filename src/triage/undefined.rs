//! Cases for which a kernel is undefined: finding one, and looking behind one for a real fault.

use super::explainer::Explainer;
use super::judgement::Verdict;
use super::model::with_model;
use crate::device::PrepareResult;
use crate::device::runner::{KernelRunner, RunResult};
use crate::kernel::{Form, Plan};
use crate::reference::{Contract, Mismatch, NO_OPERANDS, Operands, Signature};
use crate::spirv::{Stop, Store, Undefined};

/// The first of these cases that has finite operands and an answer, yet leaves the kernel
/// undefined.
pub fn undefined_reliance(
    runner: &KernelRunner,
    cases: &[Operands],
) -> PrepareResult<Option<(Operands, Undefined)>> {
    let program = runner.program(&Plan::alone(runner.plain_form(), NO_OPERANDS))?;
    let Some(model) = program.model() else {
        return Ok(None);
    };
    let mut cases = cases.to_vec();
    cases.retain(|&operands| is_finite_with_answer(runner.contract, operands));
    if let Some(&operands) = cases.first()
        && let Some(why) = memory_fault(runner, operands)?
    {
        return Ok(Some((operands, why)));
    }
    for operands in cases {
        let ideal = model.ideal_at_first(operands);
        let is_store_unknown = matches!(ideal.results, Err(Stop::Unmodelled(_)));
        if let Err(Stop::Undefined(why)) = ideal.results {
            return Ok(Some((operands, why)));
        }
        // Each further case would take another search of the whole dispatch.
        if model.shader.launch.is_some() && (ideal.unwritten || is_store_unknown) {
            break;
        }
    }
    Ok(None)
}

/// Looks at the plain size, and at the least, where most invocations have no element.
fn memory_fault(runner: &KernelRunner, operands: Operands) -> PrepareResult<Option<Undefined>> {
    let plain = runner.plain_form();
    let least = runner.sizes()?.map(|sizes| plain.with_length(sizes.step));
    for form in [plain].into_iter().chain(least) {
        let fault = with_model(runner, form, operands, |model| model.memory_fault(operands))?;
        if let Some(why) = fault.flatten() {
            return Ok(Some(why));
        }
    }
    // In other languages such a store is a finding.
    let Some(least) = least.filter(|_| runner.kernel.is_wgsl()) else {
        return Ok(None);
    };
    let store = with_model(runner, least, operands, |model| {
        model.store_beyond_guards(operands)
    })?;
    Ok(store.flatten().map(Store::as_overrun))
}

fn is_finite_with_answer(contract: &Contract, operands: Operands) -> bool {
    let mut inputs = contract.signature.inputs().zip(operands);
    let is_finite = inputs.all(|(dtype, bits)| dtype.to_f64(bits).is_finite());
    is_finite && contract.reference.truth(operands).is_some()
}

impl Explainer<'_> {
    /// Tries the undefined ones among these failures of one mode again with their operands'
    /// magnitudes, and gives those that still fail. Few constants are ever tried, so a fault in
    /// constant folding may be met only where it proves nothing.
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
        let mut still_failing = Vec::new();
        for ((form, operands), got) in cases.into_iter().zip(results) {
            if let Some(mismatch) = Mismatch::confirm(contract, operands, got) {
                still_failing.push((form, mismatch));
            }
        }
        Ok(still_failing)
    }
}

fn magnitudes(signature: Signature, operands: Operands) -> Operands {
    signature.case(|index, dtype| {
        if dtype.is_float() {
            operands[index] & !dtype.sign_bit()
        } else {
            dtype.at_ordinal(dtype.ordinal(operands[index]).abs())
        }
    })
}
