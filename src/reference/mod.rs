//! What a kernel is judged against: which cases exist, how to aim at them, what is right, and what
//! passes.
//!
//! [`Reference`] is the seam. Each kind of reference is a folder here, and [`build`] is the only
//! function that tells them apart.

mod aim;
mod batch;
mod buckets;
mod cause;
mod checker;
mod choice;
mod contract;
mod domain;
mod formula;
mod label;
mod limits;
mod mismatch;
pub mod program;
mod region;
mod screen;
mod severity;
mod signature;
pub mod table;
#[cfg(test)]
pub mod test_support;
mod truth;

use std::fmt;

pub use aim::{Aimed, Aimer, Nudged};
pub use batch::{Batch, Block, Column, Counter};
pub use cause::{Accuracy, Cause, Hypothesis, Observation};
pub use checker::{Checker, Tally, Worst};
pub use choice::{FOLD, FORMULA, build, default_names, dtypes_of, names_for, selectable_names};
pub use contract::Contract;
pub use domain::Domain;
pub use formula::{NAMED_FORMULAS, NamedFormula, Shape, SizeExpression, split_list};
pub use label::{Label, OpName};
pub use limits::{Limits, Semantics};
pub use mismatch::Mismatch;
pub use region::{Region, RegionMap};
pub use screen::{Screen, ScreenedBlock};
pub use severity::Severity;
pub use signature::{MAX_OPERANDS, NO_OPERANDS, OPERAND_NAMES, Operands, Results, Signature};
pub use truth::{Checked, Distance, Tolerance, Truth};

use crate::number::Dtype;

/// One function on fixed dtypes, such as `floor` on f32.
pub trait Reference: fmt::Debug + Send + Sync {
    /// What reports and the corpus call it.
    fn label(&self) -> Label;

    fn signature(&self) -> Signature;

    /// What it computes, for a person to read.
    fn meaning(&self) -> String;

    /// What tells it from other references with its label. Empty if the label says it all.
    fn definition(&self) -> String {
        String::new()
    }

    /// Where its definition may not mean what the user thinks.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// One case as a person writes it: `round(1.5)`, `41 // 41`.
    fn show_call(&self, operands: Operands) -> String {
        self.signature().show_call(&self.label().op, operands)
    }

    /// The rule that keeps some cases from ever reaching a device. `None` if all may.
    fn domain(&self) -> Option<Domain>;

    /// Whether its faults lie near whole quotients of `a` and `b`.
    fn divides(&self) -> bool {
        false
    }

    /// Moves drawn operands to where kernels go wrong.
    fn aimer(&self) -> Box<dyn Aimer>;

    /// The right answer to a case in the domain. `None` if it has none, or none that is certain.
    fn truth(&self, operands: Operands) -> Option<Truth>;

    /// How far off a result may be under the user's limits. `None` compares bit for bit.
    fn tolerance(&self, limits: &Limits) -> Option<Tolerance>;

    /// Whether its results need no rounding, so that no error in them is small.
    fn is_exact(&self) -> bool {
        false
    }

    /// Whether a library's meaning passes any result that the exact one does not.
    fn has_semantics(&self, _: Semantics) -> bool {
        false
    }

    /// The certain word on one result.
    fn check(&self, contract: &Contract, operands: Operands, got: Results) -> Checked;

    /// A fast stand-in for [`Self::check`], for one thread.
    fn screen<'a>(&'a self, contract: &'a Contract) -> Box<dyn Screen + 'a>;

    /// What a wrong result looks like, for when no hypothesis names its cause.
    fn symptom(&self, contract: &Contract, mismatch: &Mismatch) -> Cause;

    /// The guesses at what a wrong kernel did, in the order that settles a tie.
    fn hypotheses(&self) -> Vec<Hypothesis> {
        Vec::new()
    }

    /// Whether a kernel with the cause of one of [`Self::hypotheses`] would give this result.
    fn predicts(&self, _: Cause, _: &Contract, _: &Observation) -> bool {
        false
    }

    /// The folder of `shaders/` that holds its built-in kernels. `None` if it has none.
    fn shader_folder(&self) -> Option<&'static str> {
        None
    }

    /// The program that it stands for. `None` unless it is its own kernel.
    fn program(&self) -> Option<&program::GeneratedProgram> {
        None
    }
}

/// The case in which every operand has the value nearest to this one.
pub fn uniform_case(signature: Signature, value: f64) -> Operands {
    signature.case(|_, dtype: Dtype| dtype.nearest(value))
}
