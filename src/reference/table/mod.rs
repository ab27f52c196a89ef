//! The op table as a reference: functions with IEEE 754's rules for zeros, infinities and NaN.
//!
//! The interpreter of SPIR-V computes its instructions with this table's oracle too.

mod aim;
mod bound;
mod hypotheses;
mod inherited;
mod ops;
pub mod oracle;
mod screen;
#[cfg(test)]
mod tests;
mod typed_op;

pub use bound::{AllowedError, Bound};
pub use inherited::Term;
pub use ops::{Aim, Family, Op};
pub use typed_op::TypedOp;

use super::{
    Accuracy, Aimer, Cause, Checked, Contract, Domain, Hypothesis, Label, Limits, Mismatch,
    Observation, Operands, Reference, Results, Screen, Semantics, Signature, Tolerance, Truth,
    cause,
};
use crate::number::Dtype;

impl Reference for TypedOp {
    fn label(&self) -> Label {
        Label {
            op: self.op.name(),
            dtype: self.dtype,
        }
    }

    fn signature(&self) -> Signature {
        let inputs: Vec<_> = self.inputs().collect();
        let outputs: Vec<_> = self.outputs().collect();
        Signature::new(&inputs, &outputs)
    }

    fn meaning(&self) -> String {
        self.op.row().meaning.into()
    }

    fn show_call(&self, operands: Operands) -> String {
        let operator = match self.op {
            Op::FloorDivide => " // ",
            Op::Remainder => " % ",
            Op::Divide => " / ",
            op => return self.signature().show_call(&op.name(), operands),
        };
        self.signature()
            .operand_words(operands, Dtype::show_operand)
            .join(operator)
    }

    fn domain(&self) -> Option<Domain> {
        self.restriction()
    }

    fn divides(&self) -> bool {
        self.op.row().aim == Aim::Quotients
    }

    fn aimer(&self) -> Box<dyn Aimer> {
        Box::new(aim::TableAimer::new(*self))
    }

    fn truth(&self, operands: Operands) -> Option<Truth> {
        Some(oracle::truth(*self, operands))
    }

    fn tolerance(&self, limits: &Limits) -> Option<Tolerance> {
        if !self.output(0).is_float() || self.outputs().len() > 1 {
            return None;
        }
        let ulp = match self.op.row().accuracy {
            Accuracy::Exact | Accuracy::Whole => None,
            Accuracy::Rounded => limits.ulp,
            Accuracy::Ulp(default) => Some(limits.ulp.unwrap_or(default)),
        };
        ulp.or(limits.atol).or(limits.rtol)?;
        Some(Tolerance {
            ulp: ulp.unwrap_or(0.0),
            absolute: limits.atol.unwrap_or(0.0),
            relative: limits.rtol.unwrap_or(0.0),
        })
    }

    fn is_exact(&self) -> bool {
        matches!(self.op.row().accuracy, Accuracy::Exact | Accuracy::Whole)
    }

    fn has_semantics(&self, semantics: Semantics) -> bool {
        semantics.applies_to(*self)
    }

    fn check(&self, contract: &Contract, operands: Operands, got: Results) -> Checked {
        let truth = oracle::truth(*self, operands);
        let is_defined = || {
            contract
                .limits
                .semantics
                .is_some_and(|library| library.defines(*self, operands, got))
        };
        if contract.signature.same(truth.expected, got)
            || is_close(contract, &truth, got)
            || is_defined()
        {
            Checked::Right(Some(truth))
        } else {
            Checked::Wrong(truth)
        }
    }

    fn screen<'a>(&'a self, contract: &'a Contract) -> Box<dyn Screen + 'a> {
        Box::new(screen::TableScreen::new(*self, contract))
    }

    fn symptom(&self, contract: &Contract, mismatch: &Mismatch) -> Cause {
        cause::symptom(contract, self.op.row().accuracy, mismatch)
    }

    fn hypotheses(&self) -> Vec<Hypothesis> {
        hypotheses::all()
    }

    fn predicts(&self, cause: Cause, contract: &Contract, observation: &Observation) -> bool {
        hypotheses::predicts(cause, *self, contract, observation)
    }

    fn shader_folder(&self) -> Option<&'static str> {
        Some(self.op.row().name)
    }
}

fn is_close(contract: &Contract, truth: &Truth, got: Results) -> bool {
    let Some(tolerance) = contract.tolerance else {
        return false;
    };
    let Some(format) = contract.signature.output(0).format() else {
        return false;
    };
    let Some(distance) = truth.distance(format, got[0]) else {
        return false;
    };
    let magnitude = truth
        .value
        .as_ref()
        .map_or(0.0, |value| value.to_f64().abs().min(f64::MAX));
    let allowed = tolerance.absolute + tolerance.relative * magnitude;
    // A distance of zero between unequal results is the other zero, which only `--atol` forgives.
    (allowed > 0.0 && distance.absolute <= allowed)
        || (distance.ulp > 0.0 && distance.ulp <= tolerance.ulp)
}
