//! Expressions of a given type.

use arbitrary::Result;

use super::{Generator, apply, constants, well_typed};
use crate::number::{Dtype, Kind};
use crate::reference::program::language::Language;
use crate::reference::program::operator::{COMPARISONS, Operator};
use crate::reference::program::syntax::{Expression, Node, Type};
use crate::reference::table::Op;

/// A larger expression is not used twice.
const MAX_REUSED_NODES: usize = 8;

impl Generator<'_, '_> {
    /// At most about `depth` operators deep.
    pub(super) fn expression(&mut self, ty: Type, depth: usize) -> Result<Expression> {
        if let Some(reused) = self.reused(ty)? {
            return Ok(reused);
        }
        let expression = if ty.is_bool() {
            self.condition(ty, depth.saturating_sub(1))?
        } else if depth == 0 {
            return self.leaf(ty);
        } else {
            self.number(ty, depth - 1)?
        };
        if expression.nodes().len() <= MAX_REUSED_NODES {
            self.made.push(expression.clone());
        }
        Ok(expression)
    }

    fn reused(&mut self, ty: Type) -> Result<Option<Expression>> {
        let mut fitting = self.made.clone();
        fitting.retain(|made| made.ty == ty);
        if fitting.is_empty() || !self.one_in(4)? {
            return Ok(None);
        }
        self.pick(&fitting).map(Some)
    }

    /// `depth` is that of its arguments, as in all that follows.
    fn number(&mut self, ty: Type, depth: usize) -> Result<Expression> {
        if self.vocabulary.lanes > 1 && self.one_in(if ty.is_scalar() { 2 } else { 4 })? {
            return self.vector_operation(ty, depth);
        }
        if self.vocabulary.dtypes.len() > 1 && self.one_in(3)? {
            return self.conversion(ty, depth);
        }
        if self.vocabulary.has_conditions && self.one_in(3)? {
            return self.choice(ty, depth);
        }
        if self.vocabulary.has_memory && self.one_in(3)? {
            return self.lookup(ty, depth);
        }
        if self.one_in(5)? {
            return self.idiom(ty, depth);
        }
        let first = self.expression(ty, depth)?;
        self.operation_on(first, depth)
    }

    /// One of the vocabulary's operators, with this as its main argument.
    pub(super) fn operation_on(&mut self, first: Expression, depth: usize) -> Result<Expression> {
        let operators = self.vocabulary.operators_for(first.ty);
        if operators.is_empty() {
            return Ok(first);
        }
        let operator = self.pick(&operators)?;
        self.operation(operator, first, depth)
    }

    pub(super) fn operation(
        &mut self,
        operator: Operator,
        first: Expression,
        depth: usize,
    ) -> Result<Expression> {
        use Op::*;
        let ty = first.ty;
        match operator {
            Operator::Table(TruncDivide | Remainder | Fmod) if ty.is_integer() => {
                self.division(operator, first, depth)
            }
            Operator::Table(LeftShift | RightShift) => self.shift(operator, first, depth),
            Operator::Table(Clip) => self.clip(first, depth),
            Operator::ExtractBits | Operator::InsertBits => self.bit_field(operator, first, depth),
            _ => {
                let mut arguments = vec![first];
                while Some(arguments.len()) < operator.arity() {
                    arguments.push(self.partner(ty, depth)?);
                }
                if self.one_in(3)? {
                    arguments.rotate_left(1);
                }
                well_typed(Expression::apply(operator, arguments))
            }
        }
    }

    /// The second argument of an operator: often a constant, and seldom deep.
    pub(super) fn partner(&mut self, ty: Type, depth: usize) -> Result<Expression> {
        match self.bytes.int_in_range(0..=7)? {
            0..4 => self.constant(ty),
            4 | 5 => self.expression(ty, 0),
            6 => self.expression(ty, depth.min(1)),
            _ => self.expression(ty, depth),
        }
    }

    fn leaf(&mut self, ty: Type) -> Result<Expression> {
        if !self.one_in(self.vocabulary.leaves_per_operand)? {
            return self.constant(ty);
        }
        let mut variables = self.variables.clone();
        variables.retain(|variable| !variable.ty.is_bool());
        if variables.is_empty() || self.one_in(3)? {
            return self.operand(ty);
        }
        let variable = self.pick(&variables)?;
        self.cast(Expression::variable(variable.index, variable.ty), ty)
    }

    pub(super) fn operand(&mut self, ty: Type) -> Result<Expression> {
        let mut lanes = Vec::new();
        for _ in 0..ty.lanes {
            let index = self.bytes.choose_index(self.vocabulary.operands)?;
            lanes.push(Expression::operand(index, self.vocabulary.dtypes[0]));
        }
        self.cast(vector_of(lanes)?, ty)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Result<Expression> {
        self.constant_by(ty, |generator| generator.constant_bits(ty.dtype))
    }

    pub(super) fn constant_bits(&mut self, dtype: Dtype) -> Result<u64> {
        let bits = self.pick(&self.vocabulary.constants_for(dtype))?;
        if self.one_in(6)? {
            return constants::related(self.bytes, dtype, bits);
        }
        Ok(bits)
    }

    /// Half of all constant vectors have one value in every lane.
    pub(super) fn constant_by(
        &mut self,
        ty: Type,
        mut draw: impl FnMut(&mut Self) -> Result<u64>,
    ) -> Result<Expression> {
        let is_splat = ty.is_scalar() || self.one_in(2)?;
        let mut lanes = Vec::new();
        for _ in 0..if is_splat { 1 } else { ty.lanes } {
            let bits = draw(self)?;
            let mut lane = Expression::literal(ty.dtype, bits);
            if self.vocabulary.has_specs && self.can_be_spec(ty.dtype, bits) && self.one_in(2)? {
                lane.node = Node::Spec(bits & ty.dtype.mask());
            }
            lanes.push(lane);
        }
        well_typed(vector_of(lanes)?.converted(ty))
    }

    fn can_be_spec(&self, dtype: Dtype, bits: u64) -> bool {
        let has_type = self.vocabulary.language == Language::Glsl || dtype.bits == 32;
        let is_decimal = !dtype.is_subnormal(bits) && bits != dtype.sign_bit();
        has_type && (!dtype.is_float() || is_decimal)
    }

    fn division(
        &mut self,
        operator: Operator,
        value: Expression,
        depth: usize,
    ) -> Result<Expression> {
        let ty = value.ty;
        let one = exactly(ty, 1)?;
        let divisor = match self.bytes.int_in_range(0..=9)? {
            0..6 => self.constant_by(ty, |it| Ok(it.constant_bits(ty.dtype)?.max(1)))?,
            6 => return apply(operator, [self.constant(ty)?, value]),
            7 => apply(Operator::Or, [self.expression(ty, depth.min(1))?, one])?,
            _ => self.expression(ty, depth.min(1))?,
        };
        apply(operator, [value, divisor])
    }

    fn shift(&mut self, operator: Operator, value: Expression, depth: usize) -> Result<Expression> {
        let ty = value.ty;
        let mask = exactly(ty, (ty.dtype.bits - 1).into())?;
        let count = match self.bytes.int_in_range(0..=9)? {
            0..6 => self.constant_by(ty, |it| it.bit_position(ty.dtype))?,
            6 => {
                return apply(
                    operator,
                    [self.constant(ty)?, apply(Operator::And, [value, mask])?],
                );
            }
            7 | 8 => apply(Operator::And, [self.expression(ty, depth.min(1))?, mask])?,
            _ => self.expression(ty, depth.min(1))?,
        };
        apply(operator, [value, count])
    }

    /// Below the dtype's width.
    pub(super) fn bit_position(&mut self, dtype: Dtype) -> Result<u64> {
        let width = u64::from(dtype.bits);
        let position = match self.bytes.int_in_range(0..=5)? {
            0 | 1 => self.constant_bits(dtype)?,
            2 => self.pick(&[1, width - 1, width / 2, 2])?,
            3 => 8 * self.bytes.int_in_range(1..=7)?,
            _ => self.bytes.int_in_range(0..=width - 1)?,
        };
        Ok(position % width)
    }

    fn clip(&mut self, value: Expression, depth: usize) -> Result<Expression> {
        let ty = value.ty;
        if self.one_in(4)? {
            let least = self.partner(ty, depth.min(1))?;
            return apply(Op::Clip, [value, least, self.partner(ty, 0)?]);
        }
        let mut bounds = [self.constant_bits(ty.dtype)?, self.constant_bits(ty.dtype)?];
        bounds.sort_by_key(|&bits| ty.dtype.ordinal(bits));
        let [least, greatest] = bounds;
        apply(
            Op::Clip,
            [value, exactly(ty, least)?, exactly(ty, greatest)?],
        )
    }

    fn bit_field(
        &mut self,
        operator: Operator,
        base: Expression,
        depth: usize,
    ) -> Result<Expression> {
        let ty = base.ty;
        let mut arguments = vec![base];
        if operator == Operator::InsertBits {
            arguments.push(self.partner(ty, depth)?);
        }
        let offset = self.bit_position(ty.dtype)? * u64::from(!self.one_in(4)?);
        let room = u64::from(ty.dtype.bits) - offset;
        let count = match self.one_in(4)? {
            true => room,
            false => self.bit_position(ty.dtype)?.min(room),
        };
        for greatest in [offset, count] {
            let mut argument = exactly(ty, greatest)?;
            if self.one_in(4)? {
                argument = apply(Operator::And, [self.expression(ty, 0)?, argument])?;
            }
            arguments.push(argument);
        }
        well_typed(Expression::apply(operator, arguments))
    }

    pub(super) fn any_type(&mut self, lanes: usize) -> Result<Type> {
        let dtype = *self.bytes.choose(&self.vocabulary.dtypes)?;
        Ok(Type { dtype, lanes })
    }

    fn conversion(&mut self, ty: Type, depth: usize) -> Result<Expression> {
        let mut others = self.vocabulary.dtypes.clone();
        others.retain(|&dtype| dtype != ty.dtype);
        let dtype = self.pick(&others)?;
        // As many lanes as make up the same bits.
        let lanes = (ty.bits() / dtype.bits as usize).clamp(1, 4);
        let same_bits = Type { dtype, lanes };
        let bitcast = Operator::Bitcast(ty);
        let can_bitcast = bitcast.result_type(&[same_bits]).is_some()
            && self.vocabulary.language.generates(bitcast, same_bits);
        if can_bitcast && self.one_in(4)? {
            return apply(bitcast, [self.expression(same_bits, depth)?]);
        }
        // A cast costs no depth, or there would be little room for arithmetic between two.
        let own_depth = depth + usize::from(self.one_in(2)?);
        let value = self.expression(ty.of(dtype), own_depth)?;
        self.cast(value, ty)
    }

    /// A float is often clamped first, so that more cases fit an integer.
    pub(super) fn cast(&mut self, mut value: Expression, ty: Type) -> Result<Expression> {
        let from = value.ty;
        if from.dtype.is_float() && ty.is_integer() && (value.is_constant() || self.one_in(2)?) {
            let greatest = f64::from(ty.dtype.bits.min(from.dtype.bits) - 2).exp2();
            let least = if ty.dtype.kind == Kind::Signed {
                -greatest
            } else {
                0.0
            };
            let bound = |value: f64| exactly(from, from.dtype.nearest(value));
            value = apply(Op::Clip, [value, bound(least)?, bound(greatest)?])?;
        }
        well_typed(value.converted(ty))
    }

    fn choice(&mut self, ty: Type, depth: usize) -> Result<Expression> {
        let kind = self.bytes.int_in_range(0..=4)?;
        if kind < 2 && ty.is_integer() {
            let condition = self.expression(ty.of(Dtype::BOOL), depth + 1)?;
            return apply(Operator::cast(ty.dtype), [condition]);
        }
        let (operator, condition_type) = match kind {
            4 => (Operator::Choose, Type::BOOL),
            _ => (Operator::Select, ty.of(Dtype::BOOL)),
        };
        let condition = self.expression(condition_type, depth + 1)?;
        // Rules look for the compared values among the chosen ones, as in a minimum.
        let mut compared = condition.arguments().to_vec();
        compared.retain(|argument| argument.ty == ty);
        let mut branch = || match !compared.is_empty() && self.one_in(2)? {
            true => self.pick(&compared),
            false => self.partner(ty, depth),
        };
        let chosen = branch()?;
        let otherwise = branch()?;
        apply(operator, [condition, chosen, otherwise])
    }

    fn condition(&mut self, ty: Type, depth: usize) -> Result<Expression> {
        let lanes = self.vocabulary.lanes;
        if ty.is_scalar() && lanes > 1 && self.one_in(3)? {
            let operator = self.pick(&[Operator::Any, Operator::All])?;
            return apply(operator, [self.condition(Type { lanes, ..ty }, depth)?]);
        }
        if self.one_in(10)? {
            return apply(Operator::Not, [self.condition(ty, depth)?]);
        }
        let first = self.comparison(ty, depth)?;
        if !ty.is_scalar() || !self.one_in(4)? {
            return Ok(first);
        }
        // Two tests of one value are what a rule would merge.
        let second = match self.one_in(3)? {
            true => self.expression(ty, depth)?,
            false => {
                let shared = self.pick(first.arguments())?;
                self.compare(shared, 0)?
            }
        };
        let operator = self.pick(&[Operator::And, Operator::Or, Operator::And, Operator::Xor])?;
        apply(operator, [first, second])
    }

    fn comparison(&mut self, ty: Type, depth: usize) -> Result<Expression> {
        let compared_type = self.any_type(ty.lanes)?;
        let own_depth = depth + usize::from(self.one_in(2)?);
        let value = self.expression(compared_type, own_depth)?;
        self.compare(value, depth)
    }

    fn compare(&mut self, value: Expression, depth: usize) -> Result<Expression> {
        let ty = value.ty;
        let other = match self.bytes.int_in_range(0..=7)? {
            0 => exactly(ty, 0)?,
            1 | 2 => self.end_of_range(&value)?,
            3 | 4 => self.relative_of(&value)?,
            _ => self.partner(ty, depth)?,
        };
        let comparison = self.pick(&COMPARISONS)?;
        match self.one_in(4)? {
            true => apply(comparison, [other, value]),
            false => apply(comparison, [value, other]),
        }
    }

    fn vector_operation(&mut self, ty: Type, depth: usize) -> Result<Expression> {
        if !ty.is_scalar() && self.one_in(2)? {
            let mut lanes = Vec::new();
            for _ in 0..ty.lanes {
                lanes.push(self.partner(Type::scalar(ty.dtype), depth.min(1))?);
            }
            return vector_of(lanes);
        }
        let lanes = self.vocabulary.lanes;
        let own_depth = depth + usize::from(ty.is_scalar());
        let vector = self.expression(Type { lanes, ..ty }, own_depth)?;
        if ty.is_scalar() && self.one_in(6)? {
            return apply(Operator::Component, [vector, self.index(lanes)?]);
        }
        let mut chosen = Vec::new();
        for _ in 0..ty.lanes {
            chosen.push(self.bytes.choose_index(lanes)?);
        }
        apply(Operator::swizzle(&chosen), [vector])
    }

    fn lookup(&mut self, ty: Type, depth: usize) -> Result<Expression> {
        let length = self.bytes.int_in_range(2..=4)?;
        let mut arguments = vec![self.index(length)?];
        for _ in 0..length {
            arguments.push(self.partner(ty, depth)?);
        }
        well_typed(Expression::apply(Operator::Lookup, arguments))
    }

    /// A u32 below `length`.
    fn index(&mut self, length: usize) -> Result<Expression> {
        let ty = Type::scalar(Dtype::U32);
        let operator = self.pick(&[Operator::And, Op::Minimum.into()])?;
        apply(
            operator,
            [self.expression(ty, 0)?, exactly(ty, length as u64 - 1)?],
        )
    }
}

/// A literal with these bits in every lane.
pub(super) fn exactly(ty: Type, bits: u64) -> Result<Expression> {
    well_typed(Expression::literal(ty.dtype, bits).splat(ty.lanes))
}

/// One scalar stays as it is.
fn vector_of(mut lanes: Vec<Expression>) -> Result<Expression> {
    match lanes.len() {
        1 => Ok(lanes.remove(0)),
        _ => well_typed(Expression::apply(Operator::Vector, lanes)),
    }
}
