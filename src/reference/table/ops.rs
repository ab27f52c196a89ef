//! The table of ops: one row each.

use std::fmt;

use super::bound::Bound;
use super::inherited;
use crate::number::Dtype;
use crate::reference::{Accuracy, OpName};

/// A group of ops. Its name selects them all in `--op`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Family {
    Division,
    Rounding,
    Arithmetic,
    Elementary,
    Cast,
}

/// The dtypes that an op takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Takes {
    Floats,
    Integers,
    Numbers,
    Anything,
}

/// How many operands and results an op has, and of which types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// So many operands, and one result of their type.
    Maps(usize),
    /// So many operands, and a `bool`.
    Tests(usize),
    /// So many operands, and two results of their type.
    Splits(usize),
    /// The second operand is an i32.
    TakesExponent,
    /// The second result is an i32.
    GivesExponent,
    /// One operand, and a result of this type.
    Converts(Dtype),
}

/// Where an op's faults live, and so where the generators aim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Aim {
    /// Near a whole quotient of `a` and `b`.
    Quotients,
    /// Near whole numbers and halves.
    Wholes,
    /// With `a` near `b` or `-b`, or half an ULP of it.
    Neighbours,
    /// With a product that cancels, overflows or underflows.
    Products,
    /// Near the points at which elementary functions turn or have zeros.
    Landmarks,
    /// Halfway between two values of this dtype.
    Ties(Dtype),
}

/// The columns of the table below, which come after the name of the op's variant.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// As `--op` takes it, and the name of its folder in `shaders/`.
    pub name: &'static str,
    pub family: Family,
    pub takes: Takes,
    pub shape: Shape,
    /// What ulpfuzz asks of a kernel.
    pub accuracy: Accuracy,
    pub aim: Aim,
    /// What Vulkan asks of a driver, if the op is an instruction. `spirv/opcode.rs` maps those.
    pub vulkan: Bound,
    pub meaning: &'static str,
}

macro_rules! ops {
    ($($variant:ident $name:literal $family:ident $takes:ident $shape:expr, $accuracy:expr, $aim:ident, $vulkan:expr, $meaning:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $($variant,)*
            Cast(&'static Dtype),
        }

        impl Op {
            pub fn all() -> impl Iterator<Item = Op> {
                [$(Op::$variant),*].into_iter().chain(Dtype::ALL.iter().map(Op::Cast))
            }

            #[inline]
            pub fn row(self) -> Row {
                use {Accuracy::{Exact, Rounded, Ulp, Whole}, Bound as Vk, Shape::*};
                match self {
                    $(Op::$variant => Row {
                        name: $name,
                        family: Family::$family,
                        takes: Takes::$takes,
                        shape: $shape,
                        accuracy: $accuracy,
                        aim: Aim::$aim,
                        vulkan: $vulkan,
                        meaning: $meaning,
                    },)*
                    Op::Cast(&target) => Row {
                        name: "cast",
                        family: Family::Cast,
                        takes: Takes::Anything,
                        shape: Converts(target),
                        accuracy: if target.is_float() { Rounded } else { Whole },
                        aim: Aim::Ties(target),
                        vulkan: if target.is_native() { Vk::Rounded } else { Vk::NoInstruction },
                        meaning: if target.is_float() { "a, rounded once" } else { "a, truncated; it must fit" },
                    },
                }
            }
        }
    };
}

// Tolerances are OpenCL's full-profile bounds. It has none for the activations, which get that of
// erf.
ops! {
    FloorDivide "floor_divide" Division Numbers Maps(2), Whole, Quotients, Vk::NoInstruction, "the exact quotient, rounded down to a whole number";
    Remainder "remainder" Division Numbers Maps(2), Exact, Quotients, Vk::Inherited(&inherited::REMAINDER), "Python's `%`: the divisor's sign, zeros too";
    Divmod "divmod" Division Numbers Splits(2), Whole, Quotients, Vk::NoInstruction, "floor_divide and remainder together";
    TruncDivide "trunc_divide" Division Numbers Maps(2), Whole, Quotients, Vk::NoInstruction, "the exact quotient, rounded toward zero";
    Fmod "fmod" Division Numbers Maps(2), Exact, Quotients, Vk::Inherited(&inherited::FMOD), "C's remainder: the dividend's sign";
    CeilDivide "ceil_divide" Division Numbers Maps(2), Whole, Quotients, Vk::NoInstruction, "the exact quotient, rounded up";
    Divide "divide" Division Floats Maps(2), Rounded, Quotients, Vk::Division, "a / b";
    Round "round" Rounding Floats Maps(1), Whole, Wholes, Vk::Rounded, "the nearest whole number, ties to even";
    RoundAway "round_away" Rounding Floats Maps(1), Whole, Wholes, Vk::NoInstruction, "the nearest whole number, ties away from zero";
    Floor "floor" Rounding Floats Maps(1), Whole, Wholes, Vk::Rounded, "a, rounded down";
    Ceil "ceil" Rounding Floats Maps(1), Whole, Wholes, Vk::Rounded, "a, rounded up";
    Trunc "trunc" Rounding Floats Maps(1), Whole, Wholes, Vk::Rounded, "a, rounded toward zero";
    Add "add" Arithmetic Numbers Maps(2), Rounded, Neighbours, Vk::Rounded, "a + b";
    Subtract "subtract" Arithmetic Numbers Maps(2), Rounded, Neighbours, Vk::Rounded, "a - b";
    Multiply "multiply" Arithmetic Numbers Maps(2), Rounded, Products, Vk::Rounded, "a·b";
    Fma "fma" Arithmetic Floats Maps(3), Rounded, Products, Vk::Inherited(&inherited::FMA), "a·b + c, rounded once";
    Negative "negative" Arithmetic Numbers Maps(1), Exact, Wholes, Vk::Exact, "-a";
    Reciprocal "reciprocal" Arithmetic Floats Maps(1), Rounded, Landmarks, Vk::NoInstruction, "1 / a";
    Sqrt "sqrt" Arithmetic Floats Maps(1), Rounded, Landmarks, Vk::Inherited(&inherited::SQRT), "the square root";
    Rsqrt "rsqrt" Arithmetic Floats Maps(1), Ulp(2.0), Landmarks, Vk::InverseRoot, "1 / sqrt(a); -0 gives -inf";
    Abs "abs" Arithmetic Numbers Maps(1), Exact, Wholes, Vk::Exact, "the magnitude";
    Sign "sign" Arithmetic Numbers Maps(1), Exact, Wholes, Vk::Exact, "-1, +0 or 1; NaN stays NaN";
    Copysign "copysign" Arithmetic Floats Maps(2), Exact, Neighbours, Vk::NoInstruction, "a with the sign bit of b";
    Minimum "minimum" Arithmetic Numbers Maps(2), Exact, Neighbours, Vk::Exact, "the lesser; NaN wins, and -0 is below +0";
    Maximum "maximum" Arithmetic Numbers Maps(2), Exact, Neighbours, Vk::Exact, "the greater; NaN wins, and -0 is below +0";
    Fmin "fmin" Arithmetic Floats Maps(2), Exact, Neighbours, Vk::Exact, "minimum, but a number wins over NaN";
    Fmax "fmax" Arithmetic Floats Maps(2), Exact, Neighbours, Vk::Exact, "maximum, but a number wins over NaN";
    Clip "clip" Arithmetic Numbers Maps(3), Exact, Neighbours, Vk::Exact, "minimum(maximum(a, b), c)";
    Fract "fract" Arithmetic Floats Maps(1), Exact, Wholes, Vk::Rounded, "a - floor(a), rounded once";
    Ldexp "ldexp" Arithmetic Floats TakesExponent, Rounded, Wholes, Vk::Rounded, "a·2^b, where b is an i32";
    Frexp "frexp" Arithmetic Floats GivesExponent, Exact, Wholes, Vk::Exact, "a significand in [0.5, 1) and an i32 exponent, which is 0 for 0, inf and NaN";
    Modf "modf" Arithmetic Floats Splits(1), Exact, Wholes, Vk::Rounded, "the fractional and the whole part, both with the sign of a";
    Nextafter "nextafter" Arithmetic Floats Maps(2), Exact, Neighbours, Vk::NoInstruction, "the next value after a, toward b";
    IeeeRemainder "ieee_remainder" Arithmetic Floats Maps(2), Exact, Quotients, Vk::NoInstruction, "a - n·b, where n is the exact quotient rounded to even";
    Equal "equal" Arithmetic Numbers Tests(2), Exact, Neighbours, Vk::Exact, "a == b";
    NotEqual "not_equal" Arithmetic Numbers Tests(2), Exact, Neighbours, Vk::Exact, "a != b; true for NaN";
    Less "less" Arithmetic Numbers Tests(2), Exact, Neighbours, Vk::Exact, "a < b";
    LessEqual "less_equal" Arithmetic Numbers Tests(2), Exact, Neighbours, Vk::Exact, "a <= b";
    Greater "greater" Arithmetic Numbers Tests(2), Exact, Neighbours, Vk::Exact, "a > b";
    GreaterEqual "greater_equal" Arithmetic Numbers Tests(2), Exact, Neighbours, Vk::Exact, "a >= b";
    Isnan "isnan" Arithmetic Floats Tests(1), Exact, Wholes, Vk::Exact, "whether a is NaN";
    Isinf "isinf" Arithmetic Floats Tests(1), Exact, Wholes, Vk::Exact, "whether a is infinite";
    LeftShift "left_shift" Arithmetic Integers Maps(2), Exact, Wholes, Vk::Exact, "a << b, for b from 0 to below the width";
    RightShift "right_shift" Arithmetic Integers Maps(2), Exact, Wholes, Vk::Exact, "a >> b, keeping the sign of a signed a";
    MultiplyHigh "multiply_high" Arithmetic Integers Maps(2), Exact, Products, Vk::Exact, "the upper half of the double-width product";
    Exp "exp" Elementary Floats Maps(1), Ulp(3.0), Landmarks, Vk::Exponential, "e^a";
    Exp2 "exp2" Elementary Floats Maps(1), Ulp(3.0), Landmarks, Vk::Exponential, "2^a";
    Expm1 "expm1" Elementary Floats Maps(1), Ulp(3.0), Landmarks, Vk::NoInstruction, "e^a - 1";
    Log "log" Elementary Floats Maps(1), Ulp(3.0), Landmarks, Vk::Logarithm, "the natural logarithm";
    Log2 "log2" Elementary Floats Maps(1), Ulp(3.0), Landmarks, Vk::Logarithm, "the logarithm to base 2";
    Log10 "log10" Elementary Floats Maps(1), Ulp(3.0), Landmarks, Vk::NoInstruction, "the logarithm to base 10";
    Log1p "log1p" Elementary Floats Maps(1), Ulp(2.0), Landmarks, Vk::NoInstruction, "log(1 + a)";
    Pow "pow" Elementary Numbers Maps(2), Ulp(16.0), Landmarks, Vk::Inherited(&inherited::POW), "a^b, as in C; for integers it is exact, and b is not negative";
    Hypot "hypot" Elementary Floats Maps(2), Ulp(4.0), Neighbours, Vk::NoInstruction, "sqrt(a² + b²)";
    Cbrt "cbrt" Elementary Floats Maps(1), Ulp(2.0), Landmarks, Vk::NoInstruction, "the cube root";
    Erf "erf" Elementary Floats Maps(1), Ulp(16.0), Landmarks, Vk::NoInstruction, "the error function";
    Sin "sin" Elementary Floats Maps(1), Ulp(4.0), Landmarks, Vk::Sinusoid, "the sine";
    Cos "cos" Elementary Floats Maps(1), Ulp(4.0), Landmarks, Vk::Sinusoid, "the cosine";
    Tan "tan" Elementary Floats Maps(1), Ulp(5.0), Landmarks, Vk::Inherited(&inherited::TAN), "the tangent";
    Asin "asin" Elementary Floats Maps(1), Ulp(4.0), Landmarks, Vk::Inherited(&inherited::ASIN), "the inverse sine";
    Acos "acos" Elementary Floats Maps(1), Ulp(4.0), Landmarks, Vk::Inherited(&inherited::ACOS), "the inverse cosine";
    Atan "atan" Elementary Floats Maps(1), Ulp(5.0), Landmarks, Vk::Arctangent, "the inverse tangent";
    Atan2 "atan2" Elementary Floats Maps(2), Ulp(6.0), Neighbours, Vk::Arctangent, "the angle of the point (b, a)";
    Sinh "sinh" Elementary Floats Maps(1), Ulp(4.0), Landmarks, Vk::Inherited(&inherited::SINH), "the hyperbolic sine";
    Cosh "cosh" Elementary Floats Maps(1), Ulp(4.0), Landmarks, Vk::Inherited(&inherited::COSH), "the hyperbolic cosine";
    Tanh "tanh" Elementary Floats Maps(1), Ulp(5.0), Landmarks, Vk::Inherited(&inherited::TANH), "the hyperbolic tangent";
    Asinh "asinh" Elementary Floats Maps(1), Ulp(4.0), Landmarks, Vk::Inherited(&inherited::ASINH), "the inverse of sinh";
    Acosh "acosh" Elementary Floats Maps(1), Ulp(4.0), Landmarks, Vk::Inherited(&inherited::ACOSH), "the inverse of cosh";
    Atanh "atanh" Elementary Floats Maps(1), Ulp(5.0), Landmarks, Vk::Inherited(&inherited::ATANH), "the inverse of tanh";
    Sigmoid "sigmoid" Elementary Floats Maps(1), Ulp(16.0), Landmarks, Vk::NoInstruction, "1 / (1 + e^-a)";
    Softplus "softplus" Elementary Floats Maps(1), Ulp(16.0), Landmarks, Vk::NoInstruction, "log(1 + e^a)";
    Silu "silu" Elementary Floats Maps(1), Ulp(16.0), Landmarks, Vk::NoInstruction, "a·sigmoid(a); -inf gives -0";
    Gelu "gelu" Elementary Floats Maps(1), Ulp(16.0), Landmarks, Vk::NoInstruction, "a·(1 + erf(a / √2)) / 2; -inf gives -0";
    GeluTanh "gelu_tanh" Elementary Floats Maps(1), Ulp(16.0), Landmarks, Vk::NoInstruction, "a·(1 + tanh(√(2/π)·(a + 0.044715·a³))) / 2; -inf gives -0";
}

/// Other names that NumPy and the array API use.
const ALIASES: &[(&str, Op)] = &[
    ("true_divide", Op::Divide),
    ("mod", Op::Remainder),
    ("rint", Op::Round),
    ("absolute", Op::Abs),
    ("power", Op::Pow),
    ("bitwise_left_shift", Op::LeftShift),
    ("bitwise_right_shift", Op::RightShift),
];

impl Op {
    pub fn cast_to(target: Dtype) -> Option<Op> {
        Dtype::ALL
            .iter()
            .find(|&&dtype| dtype == target)
            .map(Op::Cast)
    }

    pub fn takes(self, dtype: Dtype) -> bool {
        let float = dtype.is_float() && !dtype.is_fp8();
        match self.row().takes {
            Takes::Floats => float,
            Takes::Integers => !dtype.is_float(),
            Takes::Numbers => !dtype.is_fp8(),
            Takes::Anything => Some(self) != Op::cast_to(dtype),
        }
    }

    pub fn dtypes(self) -> impl Iterator<Item = Dtype> {
        Dtype::ALL
            .iter()
            .copied()
            .filter(move |&dtype| self.takes(dtype))
    }

    pub fn name(self) -> OpName {
        OpName::known(&self.to_string())
    }

    /// The op that has exactly this name.
    pub fn named(name: &str) -> Option<Op> {
        match name.strip_prefix("to_") {
            Some(target) => Dtype::ALL
                .iter()
                .find(|dtype| dtype.name == target)
                .map(Op::Cast),
            None => Op::all().find(|op| op.row().name == name && !matches!(op, Op::Cast(_))),
        }
    }

    /// The op that has this name, or that NumPy or the array API calls so.
    pub fn spelt(name: &str) -> Option<Op> {
        let cast = || Op::cast_to(name.strip_prefix("to_")?.parse().ok()?);
        let alias = || {
            ALIASES
                .iter()
                .find(|(alias, _)| *alias == name)
                .map(|&(_, op)| op)
        };
        Op::named(&name.replace("arc", "a"))
            .or_else(cast)
            .or_else(alias)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Op::Cast(target) => formatter.pad(&format!("to_{target}")),
            _ => formatter.pad(self.row().name),
        }
    }
}
