//! Generated programs as a reference. A program is also the kernel under test, so only a compiler
//! or a driver can be wrong about it.

mod cases;
mod check;
mod combine;
mod evaluate;
mod generate;
mod language;
mod operator;
mod pattern;
mod simplify;
mod source;
mod syntax;
#[cfg(test)]
mod tests;
mod text;

use anyhow::{Result, ensure};
pub use combine::Layout;
pub use evaluate::{Evaluation, Latitude};
pub use generate::Dialect;
pub use language::{Language, enclosed};
pub use pattern::Shape;
pub use simplify::Candidate;
use syntax::Expression;
pub use syntax::GeneratedProgram;

use super::screen::{ASK, RIGHT};
use super::table::{Op, TypedOp};
use super::{
    Aimer, Batch, Cause, Checked, Contract, Domain, FOLD, Label, Limits, Mismatch, OpName,
    Operands, Reference, Results, Screen, ScreenedBlock, Signature, Tolerance, Truth,
};
use crate::number::Dtype;
use crate::number::lanes::LANES;

impl GeneratedProgram {
    /// With no text it returns its first operand, and stands for all that a search generates.
    pub fn new(dtype: Dtype, text: Option<&str>) -> Result<Self> {
        ensure!(
            dtype.is_native(),
            "{FOLD} is not defined for {dtype}, which GLSL has no type for"
        );
        match text {
            Some(text) => Self::parse(text, dtype),
            None => Ok(Self::returning(Expression::operand(0, dtype))),
        }
    }
}

impl Reference for GeneratedProgram {
    fn label(&self) -> Label {
        Label {
            op: OpName::known(FOLD),
            dtype: self.dtype(),
        }
    }

    fn signature(&self) -> Signature {
        self.operand_types()
    }

    fn meaning(&self) -> String {
        "a generated program, with every operation rounded once".into()
    }

    fn domain(&self) -> Option<Domain> {
        None
    }

    /// Folding rules go wrong at whole numbers and halves, as the roundings do.
    fn aimer(&self) -> Box<dyn Aimer> {
        TypedOp {
            op: Op::Negative,
            dtype: self.dtype(),
        }
        .aimer()
    }

    fn truth(&self, operands: Operands) -> Option<Truth> {
        Some(Truth {
            expected: [self.evaluate(operands)?.bits, 0],
            value: None,
        })
    }

    fn tolerance(&self, _: &Limits) -> Option<Tolerance> {
        None
    }

    fn check(&self, _: &Contract, operands: Operands, got: Results) -> Checked {
        match self.truth(operands) {
            Some(truth) if !self.dtype().same(truth.expected[0], got[0]) => Checked::Wrong(truth),
            Some(truth) => Checked::Right(Some(truth)),
            None => Checked::OutsideDomain,
        }
    }

    fn screen<'a>(&'a self, _: &'a Contract) -> Box<dyn Screen + 'a> {
        Box::new(self)
    }

    /// Its findings are told apart by their programs.
    fn symptom(&self, _: &Contract, _: &Mismatch) -> Cause {
        Cause::WrongValue
    }

    /// Its one kernel returns the first operand, and stands for the programs that are generated.
    fn shader_folder(&self) -> Option<&'static str> {
        Some(FOLD)
    }

    fn program(&self) -> Option<&GeneratedProgram> {
        Some(self)
    }
}

/// A program sees few cases, so its screen is the oracle itself.
impl Screen for &GeneratedProgram {
    fn check(&mut self, batch: &Batch, block: usize, out: &mut ScreenedBlock) -> bool {
        for (column, values) in batch.inputs.iter().zip(&mut out.values) {
            column.read_values(block, values);
        }
        batch.outputs[0].read(block, &mut out.got[0]);
        for lane in 0..LANES {
            let operands = batch.operands(block * LANES + lane);
            let expected = self.evaluate(operands).map(|evaluation| evaluation.bits);
            let is_right = expected.is_some_and(|bits| self.dtype().same(bits, out.got[0][lane]));
            out.expected[0][lane] = expected.unwrap_or(0);
            out.answers[lane] = if is_right { RIGHT } else { ASK };
        }
        !out.answers.contains(&ASK)
    }
}
