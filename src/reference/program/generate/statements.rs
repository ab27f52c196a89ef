//! Locals, branches and loops.

use arbitrary::Result;

use super::expressions::exactly;
use super::{Generator, Variable, apply};
use crate::number::Dtype;
use crate::reference::program::operator::Operator;
use crate::reference::program::syntax::{Block, Expression, GeneratedProgram, Statement, Type};
use crate::reference::table::Op;

const MAX_NESTING: usize = 2;
/// A loop is meant to take at most so many turns.
const MAX_TURNS: i128 = 9;

impl Generator<'_, '_> {
    pub(super) fn program(&mut self) -> Result<GeneratedProgram> {
        let ty = Type::scalar(self.vocabulary.dtypes[0]);
        if !self.one_in(4)? {
            let depth = self.pick(&[2, 2, 3, 3, 4])?;
            return Ok(GeneratedProgram::returning(self.expression(ty, depth)?));
        }
        let mut body = Block::new();
        for _ in 0..self.bytes.int_in_range(1..=2)? {
            body.push(self.declaration()?);
        }
        for _ in 0..self.bytes.int_in_range(1..=2)? {
            self.statement(&mut body, MAX_NESTING)?;
        }
        let result = self.result(ty)?;
        Ok(GeneratedProgram { body, result })
    }

    /// Every variable has a part in it.
    fn result(&mut self, ty: Type) -> Result<Expression> {
        let join = match ty.is_integer() {
            true => self.pick(&[Operator::Xor, Op::Add.into(), Op::Subtract.into()])?,
            false if self.vocabulary.allows(Op::Add, ty) => Op::Add.into(),
            false => Op::Fmax.into(),
        };
        let mut parts = Vec::new();
        for variable in self.variables.clone() {
            let mut part = Expression::variable(variable.index, variable.ty);
            if self.one_in(3)? {
                part = self.operation_on(part, 0)?;
            }
            parts.push(self.cast(part, ty)?);
        }
        let first = parts.remove(0);
        parts
            .into_iter()
            .try_fold(first, |sum, part| apply(join, [sum, part]))
    }

    fn declare(&mut self, value: Expression, is_counter: bool) -> Statement {
        let index = self.declared;
        self.declared += 1;
        self.variables.push(Variable {
            index,
            ty: value.ty,
            is_counter,
        });
        Statement::Let(index, value)
    }

    fn declaration(&mut self) -> Result<Statement> {
        let lanes = self.pick(&[1, self.vocabulary.lanes])?;
        let ty = self.any_type(lanes)?;
        let value = self.partner(ty, 2)?;
        Ok(self.declare(value, false))
    }

    fn statement(&mut self, block: &mut Block, nesting: usize) -> Result<()> {
        let kinds = match nesting {
            0 => 0..=0,
            MAX_NESTING => 3..=7,
            _ => 0..=5,
        };
        match self.bytes.int_in_range(kinds)? {
            0..4 => block.push(self.assignment()?),
            4 | 6 => block.push(self.branch(nesting - 1)?),
            _ => self.counted_loop(block, nesting - 1)?,
        }
        Ok(())
    }

    fn assignment(&mut self) -> Result<Statement> {
        let mut variables = self.variables.clone();
        variables.retain(|variable| !variable.is_counter);
        let Variable { index, ty, .. } = self.pick(&variables)?;
        let value = match self.bytes.int_in_range(0..=3)? {
            0 | 1 => self.operation_on(Expression::variable(index, ty), 1)?,
            2 => self.partner(ty, 1)?,
            _ => self.expression(ty, 2)?,
        };
        Ok(Statement::Set(index, value))
    }

    fn branch(&mut self, nesting: usize) -> Result<Statement> {
        let condition = self.expression(Type::BOOL, 1)?;
        let then = self.block(nesting)?;
        let otherwise = match self.one_in(2)? {
            true => self.block(nesting)?,
            false => Block::new(),
        };
        Ok(Statement::If(condition, then, otherwise))
    }

    fn block(&mut self, nesting: usize) -> Result<Block> {
        let variables = self.variables.len();
        let made = self.made.len();
        let mut block = Block::new();
        for _ in 0..self.pick(&[1, 1, 2])? {
            self.statement(&mut block, nesting)?;
        }
        self.variables.truncate(variables);
        self.made.truncate(made);
        Ok(block)
    }

    /// A loop whose turns a compiler would count. It may start near the end of its dtype, and wrap.
    fn counted_loop(&mut self, block: &mut Block, nesting: usize) -> Result<()> {
        let mut ty = self.any_type(1)?;
        if !ty.is_integer() {
            ty = Type::scalar(Dtype::I32);
        }
        let dtype = ty.dtype;
        let stride = match self.one_in(4)? {
            true => dtype.ordinal(self.constant_bits(dtype)?.max(1)),
            false => self.pick(&[1, 1, -1, 2, 3, -2])?,
        };
        let start = match self.one_in(2)? {
            true => self.constant_bits(dtype)?,
            false => 0,
        };
        let turns = self.bytes.int_in_range(0..=MAX_TURNS)?;
        let slack = self.pick(&[0, 0, 1, -1])?;
        let end = dtype.at_ordinal(dtype.ordinal(start) + turns * stride + slack);
        let (first, bound) = self.loop_ends(exactly(ty, start)?, exactly(ty, end)?)?;

        let index = self.declared;
        let counter = Expression::variable(index, ty);
        block.push(self.declare(first, true));
        let comparison = match self.bytes.int_in_range(0..=5)? {
            0..3 if stride > 0 => Op::Less,
            0..3 => Op::Greater,
            3 | 4 if stride > 0 => Op::LessEqual,
            3 | 4 => Op::GreaterEqual,
            _ => Op::NotEqual,
        };
        let condition = apply(comparison, [counter.clone(), bound])?;
        let mut body = self.block(nesting)?;
        if self.one_in(4)? {
            let position = self.pick(&[0, body.len()])?;
            body.insert(
                position,
                Statement::BreakIf(self.expression(Type::BOOL, 1)?),
            );
        }
        let step = self.loop_step(counter, dtype.at_ordinal(stride))?;
        let position = self.pick(&[body.len(), body.len(), 0])?;
        body.insert(position, Statement::Set(index, step));
        block.push(Statement::While(condition, body));
        Ok(())
    }

    /// Either end may be known only at run time.
    fn loop_ends(
        &mut self,
        start: Expression,
        end: Expression,
    ) -> Result<(Expression, Expression)> {
        let ty = start.ty;
        let few = apply(Operator::And, [self.operand(ty)?, exactly(ty, 7)?])?;
        Ok(match self.bytes.int_in_range(0..=7)? {
            0..4 => (start, end),
            4 => (start.clone(), apply(Op::Add, [few, start])?),
            5 => (start, apply(Op::Minimum, [self.operand(ty)?, end])?),
            6 => (start, self.operand(ty)?),
            _ => (self.operand(ty)?, end),
        })
    }

    fn loop_step(&mut self, counter: Expression, stride: u64) -> Result<Expression> {
        let ty = counter.ty;
        match self.bytes.int_in_range(0..=7)? {
            0..5 => apply(Op::Add, [counter, exactly(ty, stride)?]),
            5 => apply(Op::Subtract, [counter, exactly(ty, stride.wrapping_neg())?]),
            _ => {
                let op = self.pick(&[Op::Multiply, Op::LeftShift, Op::RightShift])?;
                apply(op, [counter, exactly(ty, self.bytes.int_in_range(1..=3)?)?])
            }
        }
    }
}
