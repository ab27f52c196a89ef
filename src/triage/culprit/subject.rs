//! One failure, as the experiments see it.

use std::rc::Rc;

use anyhow::anyhow;
use rspirv::spirv::Word;

use super::Culprit;
use crate::device::runner::KernelRunner;
use crate::device::{Model, PrepareResult, Program};
use crate::kernel::{Form, Plan};
use crate::number::Dtype;
use crate::reference::{Mismatch, Operands, Results};
use crate::spirv::{EmulatedStep, Location, ObservedRun, OrStop};

pub struct Subject<'a> {
    pub runner: &'a KernelRunner<'a>,
    pub form: Form,
    pub operands: Operands,
    pub got: Results,
    /// For the form without vectors, whose components would only repeat each step.
    program: Rc<dyn Program>,
}

impl<'a> Subject<'a> {
    /// Fails if the kernel has no SPIR-V.
    pub fn new(
        runner: &'a KernelRunner<'a>,
        form: Form,
        operands: Operands,
        got: Results,
    ) -> PrepareResult<Self> {
        let mut scalar_form = form;
        scalar_form.mode.vector = false;
        let program = runner.program(&Plan::alone(scalar_form, operands))?;
        if program.model().is_none() {
            return Err(anyhow!("the module for the form {form} cannot be interpreted").into());
        }
        Ok(Self {
            runner,
            form,
            operands,
            got,
            program,
        })
    }

    pub fn model(&self) -> &Model {
        self.program.model().expect("`new` has checked for one")
    }

    pub fn observe<T>(&self, ask: impl FnOnce(&ObservedRun) -> T) -> T {
        self.model().observe(self.operands, self.got, ask)
    }

    pub fn location(&self, id: Word) -> Option<Location> {
        self.model().shader.locations.get(id).cloned()
    }

    /// Whether the instruction is ulpfuzz's own, around the kernel.
    pub fn is_harness(&self, id: Word) -> bool {
        let shader = &self.model().shader;
        shader.launch.is_none() && shader.locations.get(id).is_none()
    }

    /// The results if `pick` decides each arithmetic step of the kernel itself. `None` if the kernel
    /// is then undefined.
    pub fn replay(&self, mut pick: impl FnMut(&EmulatedStep) -> u64) -> Option<Results> {
        let mut pick_own = |step: &EmulatedStep| {
            if self.is_harness(step.id) {
                step.ideal
            } else {
                pick(step)
            }
        };
        as_results(self.observe(|run| run.replay(&mut pick_own)))
    }

    /// The results if one step gives this, and all others are ideal.
    pub fn replay_with(&self, changed: &EmulatedStep, result: u64) -> Option<Results> {
        self.replay(|step| {
            let is_changed = step.id == changed.id
                && step.typed_op == changed.typed_op
                && step.operands == changed.operands;
            if is_changed { result } else { step.ideal }
        })
    }

    /// The kernel's arithmetic on the ideal device, in order.
    pub fn steps(&self) -> Vec<EmulatedStep> {
        let mut steps = Vec::new();
        self.replay(|step| {
            steps.push(*step);
            step.ideal
        });
        steps
    }

    pub fn is_observed(&self, results: Option<Results>) -> bool {
        results.is_some_and(|results| self.runner.signature().same(results, self.got))
    }

    pub fn is_wrong(&self, results: Results) -> bool {
        Mismatch::confirm(self.runner.contract, self.operands, results).is_some()
    }

    /// The largest difference between two sets of results. It is infinite between unlike results
    /// of which one is not finite.
    pub fn distance(&self, left: Results, right: Results) -> f64 {
        let mut largest: f64 = 0.0;
        for (index, dtype) in self.runner.signature().outputs().enumerate() {
            if !dtype.same(left[index], right[index]) {
                let difference = (dtype.to_real(left[index]) - dtype.to_real(right[index])).abs();
                if difference.is_nan() {
                    return f64::INFINITY;
                }
                largest = largest.max(difference.to_f64());
            }
        }
        largest
    }

    /// A fault at a step, which gave `result` if that is known.
    pub fn blame(&self, fault: impl ToString, step: &EmulatedStep, result: Option<u64>) -> Culprit {
        let dtype = step.result_dtype();
        Culprit {
            stage: None,
            fault: fault.to_string(),
            instruction: Some(step.instruction.to_string()),
            operands: show_operands(step.typed_operands()),
            result: result.map(|bits| dtype.show(bits)),
            exact: Some(dtype.show(step.ideal)),
            location: self.location(step.id),
        }
    }
}

pub fn as_results(stored: OrStop<Vec<u64>>) -> Option<Results> {
    let mut results = Results::default();
    for (result, bits) in results.iter_mut().zip(stored.ok()?) {
        *result = bits;
    }
    Some(results)
}

pub fn show_operands(operands: impl IntoIterator<Item = (Dtype, u64)>) -> Vec<String> {
    let operands = operands.into_iter();
    operands
        .map(|(dtype, bits)| dtype.show_operand(bits))
        .collect()
}

pub fn works_on_floats(step: &EmulatedStep) -> bool {
    step.typed_op.dtype.is_float() || step.result_dtype().is_float()
}
