//! How far a crash or hang reaches, found by varying the operands of its case.

use std::ops::RangeInclusive;

use anyhow::Result;

use super::KernelRunner;
use super::error::CrashOrHang;
use crate::generate::simple_cases;
use crate::kernel::Form;
use crate::number::Dtype;
use crate::reference::{MAX_OPERANDS, Operands, Signature};

/// A range's end is found in steps from the safe side, since only a step that hangs costs time.
const STEPS_TO_AN_END: i128 = 256;

/// The cases whose operands all lie within some ordinals. `None` stands for any value, so the
/// default is every case.
#[derive(Clone, Debug, Default)]
pub struct CaseRanges([Option<RangeInclusive<i128>>; MAX_OPERANDS]);

impl CaseRanges {
    fn only(signature: Signature, operands: Operands) -> Self {
        let mut ranges = Self::default();
        for (index, dtype) in signature.inputs().enumerate() {
            let ordinal = dtype.ordinal(operands[index]);
            ranges.0[index] = Some(ordinal..=ordinal);
        }
        ranges
    }

    pub fn is_every_case(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    pub fn holds(&self, signature: Signature, operands: Operands) -> bool {
        self.0.iter().enumerate().all(|(index, range)| match range {
            Some(range) => range.contains(&signature.input(index).ordinal(operands[index])),
            None => true,
        })
    }
}

/// The cases that are taken to crash or hang like this one, which does so alone.
pub fn reach(runner: &KernelRunner, crash: &CrashOrHang) -> Result<CaseRanges> {
    let signature = runner.signature();
    let simple = simple_cases(runner.contract);
    let mut ranges = CaseRanges::default();
    let mut free = Vec::new();
    for (index, dtype) in signature.inputs().enumerate() {
        let probe = OperandProbe {
            runner,
            form: crash.form,
            operands: crash.operands,
            index,
            dtype,
        };
        match probe.failing_range(&simple)? {
            Some(range) => ranges.0[index] = Some(range),
            None => free.push(index),
        }
    }
    if free.len() < 2 {
        return Ok(ranges);
    }
    // Each operand was varied alone, so a case that differs in all that seem not to matter must
    // fail too.
    for case in simple {
        let differs = free
            .iter()
            .all(|&index| case[index] != crash.operands[index]);
        if differs && ranges.holds(signature, case) {
            if !runner.crashes_or_hangs(crash.form, case)? {
                return Ok(CaseRanges::only(signature, crash.operands));
            }
            break;
        }
    }
    Ok(ranges)
}

/// Varies one operand of a case that crashes or hangs. Its values are ordinals.
struct OperandProbe<'a> {
    runner: &'a KernelRunner<'a>,
    form: Form,
    operands: Operands,
    index: usize,
    dtype: Dtype,
}

impl OperandProbe<'_> {
    fn case_at(&self, value: i128) -> Operands {
        let mut operands = self.operands;
        operands[self.index] = self.dtype.at_ordinal(value);
        operands
    }

    fn is_admitted(&self, value: i128) -> bool {
        self.runner.contract.admits(self.case_at(value))
    }

    fn fails_at(&self, value: i128) -> Result<bool> {
        self.runner.crashes_or_hangs(self.form, self.case_at(value))
    }

    /// `None` if the operand seems not to matter. Other values are taken from `cases`.
    fn failing_range(&self, cases: &[Operands]) -> Result<Option<RangeInclusive<i128>>> {
        let own = self.dtype.ordinal(self.operands[self.index]);
        let values = self.values_in(cases);
        // Each side goes outward from the failing value.
        let below: Vec<_> = values
            .iter()
            .rev()
            .copied()
            .filter(|&value| value < own)
            .collect();
        let above: Vec<_> = values
            .iter()
            .copied()
            .filter(|&value| value > own)
            .collect();
        let least = below.last().copied().unwrap_or(own);
        let greatest = above.last().copied().unwrap_or(own);
        Ok(match (self.safe_value(&below)?, self.safe_value(&above)?) {
            (None, None) => None,
            (Some(safe), None) => Some(self.end(safe, own)?..=greatest),
            (None, Some(safe)) => Some(least..=self.end(safe, own)?),
            (Some(_), Some(_)) => Some(own..=own),
        })
    }

    /// The operand's numbers in these cases that it may have here too, in order.
    fn values_in(&self, cases: &[Operands]) -> Vec<i128> {
        let mut values = Vec::new();
        for case in cases {
            let bits = case[self.index];
            if !self.dtype.to_f64(bits).is_nan() {
                values.push(self.dtype.ordinal(bits));
            }
        }
        values.sort_unstable();
        values.dedup();
        values.retain(|&value| self.is_admitted(value));
        values
    }

    /// Tries the middle and the farthest of the values on one side, and gives the first that runs.
    fn safe_value(&self, side: &[i128]) -> Result<Option<i128>> {
        let Some(&farthest) = side.last() else {
            return Ok(None);
        };
        let middle = side[side.len() / 2];
        for value in [middle, farthest] {
            if !self.fails_at(value)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// The failing value that is nearest to a safe one.
    fn end(&self, mut safe: i128, mut failing: i128) -> Result<i128> {
        // With constants, every step would cost a pipeline.
        if self.form.has_constants() {
            return Ok(failing);
        }
        while safe.abs_diff(failing) > 1 {
            let step = match (failing - safe) / STEPS_TO_AN_END {
                0 => (failing - safe).signum(),
                step => step,
            };
            while (failing - safe).abs() > step.abs() {
                let next = safe + step;
                if self.is_admitted(next) && self.fails_at(next)? {
                    failing = next;
                } else {
                    safe = next;
                }
            }
        }
        Ok(failing)
    }
}
