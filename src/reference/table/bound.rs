//! The precision that Vulkan asks of an op's own instruction ("Precision of Individual Operations").

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bound {
    NoInstruction,
    Exact,
    Rounded,
    Division,
    InverseRoot,
    Exponential,
    Logarithm,
    Sinusoid,
    Arctangent,
    Inherited(&'static str),
}

impl fmt::Display for Bound {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Bound::NoInstruction => "no instruction",
            Bound::Exact => "correct result",
            Bound::Rounded => "correctly rounded",
            Bound::Division => "2.5 ULP, for a divisor and reciprocal that are normal",
            Bound::InverseRoot => "2 ULP",
            Bound::Exponential => "3 + 2·abs(x) ULP (f16: 1 + 2·abs(x))",
            Bound::Logarithm => "3 ULP, or 2^-21 (f16: 2^-7) on [0.5, 2]",
            Bound::Sinusoid => "2^-11 (f16: 2^-7), on [-π, π] only",
            Bound::Arctangent => "4096 ULP (f16: 5)",
            Bound::Inherited(formula) => return write!(formatter, "inherited from {formula}"),
        })
    }
}
