//! The formulas from which Vulkan says that instructions inherit their precision.
//!
//! The interpreter of SPIR-V evaluates them, and the manual and the reasons of verdicts print them.

use std::fmt;

use Term::{Add, Call, Divide, Halve, Multiply, Negate, One, Square, Subtract, X, Y, Z};
use rspirv::spirv::GlslStd450Op::{
    self, Atan2, Cos, Cosh, Exp, Exp2, Floor, InverseSqrt, Log, Log2, Sin, Sinh, Sqrt, Trunc,
};

pub const REMAINDER: Term = Subtract(&X, &Multiply(&Y, &Call(Floor, &[Divide(&X, &Y)])));
pub const FMOD: Term = Subtract(&X, &Multiply(&Y, &Call(Trunc, &[Divide(&X, &Y)])));
pub const FMA: Term = Add(&Multiply(&X, &Y), &Z);
pub const SQRT: Term = Divide(&One, &Call(InverseSqrt, &[X]));
pub const POW: Term = Call(Exp2, &[Multiply(&Y, &Call(Log2, &[X]))]);
pub const TAN: Term = Divide(&Call(Sin, &[X]), &Call(Cos, &[X]));
pub const ASIN: Term = Call(Atan2, &[X, Call(Sqrt, &[Subtract(&One, &Square(&X))])]);
pub const ACOS: Term = Call(Atan2, &[Call(Sqrt, &[Subtract(&One, &Square(&X))]), X]);
pub const SINH: Term = Halve(&Subtract(&Call(Exp, &[X]), &Call(Exp, &[Negate(&X)])));
pub const COSH: Term = Halve(&Add(&Call(Exp, &[X]), &Call(Exp, &[Negate(&X)])));
pub const TANH: Term = Divide(&Call(Sinh, &[X]), &Call(Cosh, &[X]));
pub const ASINH: Term = Call(Log, &[Add(&X, &Call(Sqrt, &[Add(&Square(&X), &One)]))]);
pub const ACOSH: Term = Call(Log, &[Add(&X, &Call(Sqrt, &[Subtract(&Square(&X), &One)]))]);
pub const ATANH: Term = Halve(&Call(Log, &[Divide(&Add(&One, &X), &Subtract(&One, &X))]));

/// A formula in an instruction's operands `x`, `y` and `z`.
#[derive(Debug, PartialEq, Eq)]
pub enum Term {
    X,
    Y,
    Z,
    One,
    Negate(&'static Term),
    Square(&'static Term),
    /// A multiplication by 0.5, which is more precise than a division.
    Halve(&'static Term),
    Add(&'static Term, &'static Term),
    Subtract(&'static Term, &'static Term),
    Multiply(&'static Term, &'static Term),
    Divide(&'static Term, &'static Term),
    Call(GlslStd450Op, &'static [Term]),
}

impl Term {
    /// Its text as the operand of an operator that binds tightly.
    fn as_factor(&self) -> String {
        match self {
            X | Y | Z | One | Square(_) | Call(..) => self.to_string(),
            _ => format!("({self})"),
        }
    }

    /// Its text after a minus sign.
    fn as_subtrahend(&self) -> String {
        match self {
            Add(..) | Subtract(..) => format!("({self})"),
            _ => self.to_string(),
        }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            X => write!(out, "x"),
            Y => write!(out, "y"),
            Z => write!(out, "z"),
            One => write!(out, "1"),
            Negate(a) => write!(out, "-{}", a.as_factor()),
            Square(a) => write!(out, "{}²", a.as_factor()),
            Halve(a) => write!(out, "{} / 2", a.as_factor()),
            Add(a, b) => write!(out, "{a} + {b}"),
            Subtract(a, b) => write!(out, "{a} - {}", b.as_subtrahend()),
            Multiply(a, b) => write!(out, "{}·{}", a.as_factor(), b.as_factor()),
            Divide(a, b) => write!(out, "{} / {}", a.as_factor(), b.as_factor()),
            Call(function, arguments) => {
                let name = format!("{function:?}").to_lowercase();
                let arguments: Vec<_> = arguments.iter().map(Term::to_string).collect();
                write!(out, "{name}({})", arguments.join(", "))
            }
        }
    }
}
