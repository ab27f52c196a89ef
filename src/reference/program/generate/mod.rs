//! Random programs in the shapes that rewriting rules match.
//!
//! A rule needs several operators and constants to meet. So each program has its own small
//! [`Vocabulary`], and reuses the expressions that it has made.

mod constants;
mod expressions;
mod idioms;
mod statements;
mod vocabulary;

use arbitrary::{Error, Result, Unstructured};
use vocabulary::Vocabulary;

use super::language::Language;
use super::operator::Operator;
use super::syntax::{Expression, GeneratedProgram, Type};
use crate::number::Dtype;

/// Larger programs mostly hide a wrong value before it reaches the result.
const MAX_NODES: usize = 80;

/// What the device and the tools under test can take.
#[derive(Clone, Debug)]
pub struct Dialect {
    pub language: Language,
    pub dtypes: Vec<Dtype>,
}

impl GeneratedProgram {
    /// `None` if the bytes make one that is too large, or that is undefined for every case.
    pub fn generate(bytes: &mut Unstructured, dtype: Dtype, dialect: &Dialect) -> Option<Self> {
        let vocabulary = Vocabulary::draw(bytes, dtype, dialect).ok()?;
        let mut generator = Generator {
            bytes,
            vocabulary,
            made: Vec::new(),
            variables: Vec::new(),
            declared: 0,
        };
        let program = generator.program().ok()?;
        let is_fit = program.nodes().len() <= MAX_NODES
            && program.is_well_formed()
            && program.is_generated_in(dialect.language);
        is_fit.then_some(program)
    }
}

#[derive(Clone)]
struct Variable {
    index: usize,
    ty: Type,
    /// A loop's counter is changed only by its step.
    is_counter: bool,
}

struct Generator<'a, 'b> {
    bytes: &'a mut Unstructured<'b>,
    vocabulary: Vocabulary,
    /// Expressions that may be used again here.
    made: Vec<Expression>,
    /// Those that are in scope.
    variables: Vec<Variable>,
    declared: usize,
}

impl Generator<'_, '_> {
    /// False once the bytes have run out, so a choice that makes more work goes behind it.
    fn one_in(&mut self, count: u8) -> Result<bool> {
        Ok(self.bytes.int_in_range(1..=count)? == count)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> Result<T> {
        self.bytes.choose(choices).cloned()
    }
}

fn apply<const N: usize>(
    operator: impl Into<Operator>,
    arguments: [Expression; N],
) -> Result<Expression> {
    well_typed(Expression::apply(operator, arguments.into()))
}

fn well_typed(expression: Option<Expression>) -> Result<Expression> {
    expression.ok_or(Error::IncorrectFormat)
}
