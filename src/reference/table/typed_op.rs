//! An op on a dtype: its operand and result types, and its domain.

use anyhow::{Result, ensure};

use super::ops::Shape;
use super::{Family, Op};
use crate::number::{Dtype, Kind};
use crate::reference::{Domain, Operands};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TypedOp {
    pub op: Op,
    pub dtype: Dtype,
}

impl TypedOp {
    pub fn new(op: Op, dtype: Dtype) -> Result<Self> {
        let names = || {
            op.dtypes()
                .map(|dtype| dtype.name)
                .collect::<Vec<_>>()
                .join(", ")
        };
        ensure!(
            op.takes(dtype),
            "{op} is not defined for {dtype}; it takes {}",
            names()
        );
        Ok(Self { op, dtype })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        Op::all().flat_map(|op| op.dtypes().map(move |dtype| Self { op, dtype }))
    }

    pub fn arity(self) -> usize {
        match self.op.row().shape {
            Shape::Maps(count) | Shape::Tests(count) | Shape::Splits(count) => count,
            Shape::TakesExponent => 2,
            Shape::GivesExponent | Shape::Converts(_) => 1,
        }
    }

    pub fn input(self, index: usize) -> Dtype {
        if index == 1 && self.op.row().shape == Shape::TakesExponent {
            Dtype::I32
        } else {
            self.dtype
        }
    }

    pub fn inputs(self) -> impl ExactSizeIterator<Item = Dtype> + Clone {
        (0..self.arity()).map(move |index| self.input(index))
    }

    pub fn output(self, index: usize) -> Dtype {
        match self.op.row().shape {
            Shape::Tests(_) => Dtype::BOOL,
            Shape::Converts(target) => target,
            Shape::GivesExponent if index == 1 => Dtype::I32,
            _ => self.dtype,
        }
    }

    pub fn outputs(self) -> impl ExactSizeIterator<Item = Dtype> + Clone {
        let count = if matches!(self.op.row().shape, Shape::Splits(_) | Shape::GivesExponent) {
            2
        } else {
            1
        };
        (0..count).map(move |index| self.output(index))
    }

    /// The same operands under another op.
    pub fn with(self, op: Op) -> Self {
        Self { op, ..self }
    }

    pub fn admits(self, operands: Operands) -> bool {
        self.restriction()
            .is_none_or(|domain| domain.admits(operands))
    }

    /// `None` if every case has an answer.
    pub fn restriction(self) -> Option<Domain> {
        let Self { op, dtype } = self;
        let signed = dtype.kind == Kind::Signed;
        match op {
            Op::Cast(target) if !target.is_float() => {
                let (least, greatest) = target.finite_ordinals();
                let Some(format) = dtype.format() else {
                    return Some(Domain::Fits(dtype, least, greatest));
                };
                // What truncates to a limit lies strictly within 1 past it.
                let within = |past: i128| {
                    let inward =
                        format.round_real(&rug::Float::with_val(65, past), rug::float::Round::Zero);
                    dtype.ordinal(inward - u64::from(dtype.to_real(inward) == past))
                };
                Some(Domain::Fits(dtype, within(least - 1), within(greatest + 1)))
            }
            _ if dtype.is_float() => None,
            Op::LeftShift | Op::RightShift => Some(Domain::Count(dtype.bits.into())),
            Op::Pow => signed.then(|| Domain::Exponent(dtype.sign_bit())),
            _ if op.row().family != Family::Division => None,
            _ => Some(Domain::Divisor(if signed {
                [dtype.sign_bit(), dtype.mask()]
            } else {
                [0, 0]
            })),
        }
    }
}
