//! A reference that the user writes, in NumPy's syntax. `docs/formulas.md` is its manual.
//!
//! Text is parsed, then lowered to a graph of a few primitives. Three things read the graph: the
//! oracle, which is certain; the screen, which is fast; and the aims, which choose operands.

mod aim;
mod approximate;
mod diagnostic;
mod functions;
mod graph;
mod lower;
mod oracle;
mod parse;
mod reference;
mod screen;
mod size;
mod syntax;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::Arc;

use aim::{AimScratch, Aims};
use diagnostic::{Diagnostic, Problem};
pub use functions::{NAMED_FORMULAS, NamedFormula};
use graph::{Graph, OperandSet};
use oracle::{Decision, ExactValue};
pub use reference::FormulaReference;
use screen::{Answer, FormulaScreen};
pub use size::{Shape, SizeExpression, split_list};

use super::{OPERAND_NAMES, Operands, Tolerance};
use crate::number::Dtype;
use crate::number::lanes::Lanes;

/// A function over the reals, with the dtypes of its operands and result. Clones are cheap.
#[derive(Clone)]
pub struct Formula {
    text: Arc<str>,
    warnings: Arc<[Diagnostic]>,
    graph: Arc<Graph>,
    aims: Arc<Aims>,
}

impl Formula {
    /// Reads a formula whose operands have the dtypes `inputs`, of which there are one to four.
    pub fn parse(text: &str, inputs: &[Dtype], output: Dtype) -> Result<Self, Diagnostic> {
        if !(1..=OPERAND_NAMES.len()).contains(&inputs.len()) {
            let message = format!(
                "a formula has 1 to 4 operands, but the signature has {}",
                inputs.len()
            );
            return Err(Problem::new(&(0..text.len()), message).locate(text));
        }
        let locate = |problem: Problem| problem.locate(text);
        let expression = parse::parse(text).map_err(locate)?;
        let lowered = lower::lower(&expression, inputs, output).map_err(locate)?;
        Ok(Self {
            text: expression.to_string().into(),
            warnings: lowered.warnings.into_iter().map(locate).collect(),
            aims: Arc::new(Aims::new(&lowered.graph)),
            graph: Arc::new(lowered.graph),
        })
    }

    /// How many operands the text needs: up to the last that it names, and at least one.
    pub fn arity_of(text: &str) -> Result<usize, Diagnostic> {
        let expression = parse::parse(text).map_err(|problem| problem.locate(text))?;
        Ok(expression.arity().max(1))
    }

    /// The operands' dtypes.
    pub fn inputs(&self) -> &[Dtype] {
        &self.graph.inputs
    }

    /// The result's dtype.
    pub fn output(&self) -> Dtype {
        self.graph.output
    }

    /// The places where the text may not mean what its author thinks.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The right answer to one case.
    pub fn truth(&self, operands: Operands) -> ExactValue {
        oracle::truth(&self.graph, operands)
    }

    /// Whether a result passes. If it is [`Decision::Wrong`], then [`Self::truth`] is known.
    pub fn judge(&self, operands: Operands, got: u64, tolerance: Tolerance) -> Decision {
        oracle::judge(&self.graph, operands, got, tolerance)
    }

    /// A fast stand-in for [`Self::judge`], for one thread.
    pub fn screen(&self, tolerance: Tolerance) -> FormulaScreen {
        FormulaScreen::new(&self.graph, tolerance)
    }

    /// How many ways there are to aim operands. It may be zero.
    pub fn aim_count(&self) -> usize {
        self.aims.len()
    }

    /// Moves a block of drawn operands to a place where kernels go wrong, and returns the operands
    /// that it changed. `pick` chooses the place, modulo [`Self::aim_count`]; `noise` is random.
    pub fn aim(
        &self,
        pick: usize,
        noise: &Lanes<u64>,
        block: &mut [Lanes<u64>; 4],
        scratch: &mut AimScratch,
    ) -> OperandSet {
        self.aims.apply(pick, noise, block, scratch)
    }
}

/// The canonical text, which has one spacing, one name for each function, and no spare parentheses.
impl fmt::Display for Formula {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.text)
    }
}

impl fmt::Debug for Formula {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let inputs: Vec<_> = self.inputs().iter().map(|dtype| dtype.name).collect();
        write!(
            formatter,
            "Formula({self}: {}->{})",
            inputs.join(","),
            self.output()
        )
    }
}
