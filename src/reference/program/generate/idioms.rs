//! Shapes that invite a compiler to simplify, and that chance would seldom make.

use arbitrary::Result;

use super::expressions::exactly;
use super::{Generator, apply, constants, well_typed};
use crate::reference::program::operator::Operator;
use crate::reference::program::syntax::{Expression, Node, Type};
use crate::reference::table::Op;

/// Each undoes the other, for most values.
const INVERSES: &[(Op, Op)] = &[
    (Op::Add, Op::Subtract),
    (Op::Multiply, Op::TruncDivide),
    (Op::Multiply, Op::Divide),
    (Op::Multiply, Op::Remainder),
    (Op::Multiply, Op::Fmod),
    (Op::LeftShift, Op::RightShift),
    (Op::Minimum, Op::Maximum),
    (Op::Fmin, Op::Fmax),
];

impl Generator<'_, '_> {
    pub(super) fn idiom(&mut self, ty: Type, depth: usize) -> Result<Expression> {
        let value = self.expression(ty, depth.saturating_sub(1))?;
        match self.bytes.int_in_range(0..=9)? {
            0..3 => self.beside_inverse(value),
            3 | 4 => self.twice(value),
            5 | 6 => self.with_relative(value),
            7 => self.between_negations(value),
            8 if ty.is_integer() => self.rotation(value),
            _ => self.round_trip(value),
        }
    }

    /// `(x * c) / c`
    fn beside_inverse(&mut self, value: Expression) -> Result<Expression> {
        let ty = value.ty;
        let allows = |op: Op| self.vocabulary.allows(op, ty);
        let mut pairs = INVERSES.to_vec();
        pairs.retain(|&(first, second)| allows(first) && allows(second));
        let (mut inner, mut outer) = self.pick(&pairs)?;
        if self.one_in(2)? {
            std::mem::swap(&mut inner, &mut outer);
        }
        let done = self.operation(inner.into(), value, 0)?;
        if self.one_in(3)? {
            return self.operation(outer.into(), done, 0);
        }
        let partner = done.arguments()[1].clone();
        apply(outer, [done, partner])
    }

    /// `(x >> c) >> k`
    fn twice(&mut self, value: Expression) -> Result<Expression> {
        let once = self.operation_on(value, 0)?;
        match once.operator() {
            Some(operator) if self.vocabulary.operators_for(once.ty).contains(&operator) => {
                self.operation(operator, once, 0)
            }
            _ => Ok(once),
        }
    }

    /// `x * c - x * k`
    fn with_relative(&mut self, value: Expression) -> Result<Expression> {
        let first = self.operation_on(value, 0)?;
        let second = self.relative_of(&first)?;
        let mut operators = self.vocabulary.operators_for(first.ty);
        operators.retain(|operator| operator.arity() == Some(2));
        if operators.is_empty() {
            return Ok(first);
        }
        apply(self.pick(&operators)?, [first, second])
    }

    /// `-(-x / c)`, or one half of it.
    fn between_negations(&mut self, value: Expression) -> Result<Expression> {
        let mut negations = vec![Op::Negative.into(), Op::Negative.into(), Operator::Not];
        negations.push(Op::Abs.into());
        negations.retain(|&operator| self.vocabulary.allows(operator, value.ty));
        let negation = self.pick(&negations)?;
        let inner = match self.one_in(2)? {
            true => apply(negation, [value])?,
            false => value,
        };
        apply(negation, [self.operation_on(inner, 0)?])
    }

    /// `x << c | x >> (width - c)`, which is no rotation if x is signed.
    fn rotation(&mut self, value: Expression) -> Result<Expression> {
        let ty = value.ty;
        let count = self.bit_position(ty.dtype)?.max(1);
        let rest = u64::from(ty.dtype.bits) - count;
        let high = apply(Op::LeftShift, [value.clone(), exactly(ty, count)?])?;
        let low = apply(Op::RightShift, [value, exactly(ty, rest)?])?;
        let join = self.pick(&[Operator::Or, Operator::Xor, Op::Add.into()])?;
        apply(join, [high, low])
    }

    /// Through another dtype and back, perhaps with one operation there.
    fn round_trip(&mut self, value: Expression) -> Result<Expression> {
        let ty = value.ty;
        let other = self.any_type(ty.lanes)?;
        let mut there = self.cast(value, other)?;
        if other == ty || self.one_in(2)? {
            there = self.operation_on(there, 0)?;
        }
        self.cast(there, ty)
    }

    /// A part of an expression, or the same with one argument changed, as in `x + 1 > x`.
    pub(super) fn relative_of(&mut self, expression: &Expression) -> Result<Expression> {
        let Node::Apply(operator, arguments) = &expression.node else {
            return self.operation_on(expression.clone(), 0);
        };
        let position = self.bytes.choose_index(arguments.len())?;
        let argument = &arguments[position];
        if argument.ty == expression.ty && !argument.is_constant() && self.one_in(2)? {
            return Ok(argument.clone());
        }
        let mut changed = arguments.clone();
        changed[position] = match argument.node {
            Node::Literal(bits) if !argument.ty.is_bool() => {
                let bits = constants::related(self.bytes, argument.ty.dtype, bits)?;
                exactly(argument.ty, bits)?
            }
            _ => self.expression(argument.ty, 0)?,
        };
        well_typed(Expression::apply(*operator, changed))
    }

    /// A constant at or next to the least or greatest value of an expression, against which a range
    /// analysis would fold a comparison.
    pub(super) fn end_of_range(&mut self, expression: &Expression) -> Result<Expression> {
        let ty = expression.ty;
        let own = self.vocabulary.dtypes[0];
        let (least, greatest) = own.finite_ordinals();
        let mut samples = vec![least, greatest, 0, 1, -1];
        samples.extend((1..own.bits).step_by(8).map(|bit| 1 << (own.bits - bit)));
        samples.extend(
            (1..own.bits)
                .step_by(8)
                .map(|bit| (1 << (own.bits - bit)) - 1),
        );
        let mut values = Vec::new();
        for ordinal in samples {
            let bits = own.at_ordinal(ordinal);
            values.extend(expression.value([bits, bits, bits, 0]).unwrap_or_default());
        }
        values.retain(|&bits| ty.dtype.to_f64(bits).is_finite());
        values.sort_by_key(|&bits| ty.dtype.ordinal(bits));
        let (Some(&lowest), Some(&highest)) = (values.first(), values.last()) else {
            return self.constant(ty);
        };
        let mut end = self.pick(&[lowest, highest])?;
        if self.one_in(3)? {
            end = constants::related(self.bytes, ty.dtype, end)?;
        }
        exactly(ty, end)
    }
}
