//! Generated programs as a reference: small trees of the table's ops over two operands and
//! constants.

mod expression;
mod generate;
mod glsl;
#[cfg(test)]
mod tests;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use anyhow::{Result, ensure};
use arbitrary::Unstructured;
use expression::Subtree;

use super::screen::{RIGHT, WRONG};
use super::table::{Op, TypedOp};
use super::{
    Aimer, Batch, Cause, Checked, Contract, Domain, FOLD, GeneratedProgram, Label, Limits,
    Mismatch, OpName, Operands, Reference, Results, Screen, ScreenedBlock, Signature, Tolerance,
    Truth,
};
use crate::number::Dtype;
use crate::number::lanes::LANES;

#[derive(Debug)]
pub struct Tree {
    dtype: Dtype,
    expression: Subtree,
}

impl Tree {
    /// With no text it is the first operand, from which a search generates others.
    pub fn new(dtype: Dtype, text: Option<&str>) -> Result<Self> {
        ensure!(
            dtype.is_native(),
            "{FOLD} is not defined for {dtype}, which GLSL has no type for"
        );
        let expression =
            text.map_or(Ok(Subtree::Operand(0)), |text| Subtree::parse(text, dtype))?;
        Ok(Self { dtype, expression })
    }

    fn expected(&self, operands: Operands) -> Truth {
        Truth {
            expected: [self.expression.evaluate(self.dtype, operands), 0],
            value: None,
        }
    }
}

impl Reference for Tree {
    fn label(&self) -> Label {
        Label {
            op: OpName::known(FOLD),
            dtype: self.dtype,
        }
    }

    fn signature(&self) -> Signature {
        Signature::new(&[self.dtype; 2], &[self.dtype])
    }

    fn meaning(&self) -> String {
        "an expression tree in a and b, with every node rounded once".into()
    }

    fn domain(&self) -> Option<Domain> {
        None
    }

    /// Folding rules go wrong at whole numbers and halves, as the roundings do.
    fn aimer(&self) -> Box<dyn Aimer> {
        TypedOp {
            op: Op::Negative,
            dtype: self.dtype,
        }
        .aimer()
    }

    fn truth(&self, operands: Operands) -> Option<Truth> {
        Some(self.expected(operands))
    }

    fn tolerance(&self, _: &Limits) -> Option<Tolerance> {
        None
    }

    fn check(&self, _: &Contract, operands: Operands, got: Results) -> Checked {
        let truth = self.expected(operands);
        if self.dtype.same(truth.expected[0], got[0]) {
            Checked::Right(None)
        } else {
            Checked::Wrong(truth)
        }
    }

    fn screen<'a>(&'a self, _: &'a Contract) -> Box<dyn Screen + 'a> {
        Box::new(self)
    }

    /// A tree's findings are told apart by its ops alone.
    fn symptom(&self, _: &Contract, _: &Mismatch) -> Cause {
        Cause::WrongValue
    }

    /// Its one kernel returns the first operand, and stands for the programs that are generated.
    fn shader_folder(&self) -> Option<&'static str> {
        Some(FOLD)
    }

    fn program(&self) -> Option<&dyn GeneratedProgram> {
        Some(self)
    }
}

/// A tree sees few cases, so its screen is the oracle itself.
impl Screen for &Tree {
    fn check(&mut self, batch: &Batch, block: usize, out: &mut ScreenedBlock) -> bool {
        for (column, values) in batch.inputs.iter().zip(&mut out.values) {
            column.read_values(block, values);
        }
        batch.outputs[0].read(block, &mut out.got[0]);
        for lane in 0..LANES {
            let expected = self
                .expression
                .evaluate(self.dtype, batch.operands(block * LANES + lane));
            out.expected[0][lane] = expected;
            out.answers[lane] = if self.dtype.same(expected, out.got[0][lane]) {
                RIGHT
            } else {
                WRONG
            };
        }
        !out.answers.contains(&WRONG)
    }
}

impl GeneratedProgram for Tree {
    fn text(&self) -> String {
        self.expression.show(self.dtype)
    }

    fn glsl(&self) -> String {
        glsl::glsl(&self.expression, self.dtype)
    }

    fn generate(&self, bytes: &mut Unstructured) -> Result<String> {
        Ok(generate::tree(bytes, self.dtype)?.show(self.dtype))
    }

    fn simpler(&self) -> Vec<String> {
        let mut trees = self.expression.simpler();
        trees.retain(|tree| matches!(tree, Subtree::Apply(..)) && tree.is_total(self.dtype));
        trees.iter().map(|tree| tree.show(self.dtype)).collect()
    }

    fn features(&self) -> Vec<u64> {
        let mut features = Vec::new();
        describe_nodes(&self.expression, &mut features);
        features
    }
}

/// Hashes each node with what lies right below it, which is about as far as a folding rule looks.
fn describe_nodes(expression: &Subtree, features: &mut Vec<u64>) {
    let Subtree::Apply(op, parts) = expression else {
        return;
    };
    let mut below = Vec::new();
    for part in parts {
        let part_op = if let Subtree::Apply(op, _) = part {
            Some(*op)
        } else {
            None
        };
        below.push((std::mem::discriminant(part), part_op));
        describe_nodes(part, features);
    }
    features.push(BuildHasherDefault::<DefaultHasher>::default().hash_one((op, below)));
}
