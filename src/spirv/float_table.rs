//! Which op each float instruction is, and where it is undefined.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use super::span::Span;
use super::value::Name;
use crate::reference::table::{Op, TypedOp};

/// When the instruction is undefined for some of these operands, says for which.
pub fn undefined(name: Name, signature: TypedOp, spans: &[Span]) -> Option<&'static str> {
    let dtype = signature.dtype;
    let (applies, when) = match (signature.op, spans) {
        (Op::Cast(_), [a]) if dtype.is_float() => (
            ![a.low, a.high]
                .iter()
                .all(|&end| signature.admits([dtype.nearest(end), 0, 0, 0])),
            "for a value that does not fit",
        ),
        (Op::Remainder | Op::Fmod, [_, b]) => (b.holds_zero(), "for a zero divisor"),
        (Op::Pow, [a, b]) => (
            a.low < 0.0 || (a.holds_zero() && b.low <= 0.0),
            "for a negative base, and for 0 to a power of 0 or less",
        ),
        (Op::Atan2, [a, b]) => (
            a.holds_zero() && b.holds_zero(),
            "when both operands are zero",
        ),
        (Op::Frexp, [a]) => (!a.is_finite(), "for infinity and NaN"),
        (Op::Clip, [_, low, high]) => (low.high > high.low, "for a minimum above the maximum"),
        (Op::Ldexp, [a, exponent]) if name == Name::Glsl(Glsl::Ldexp) => {
            let format = dtype.format()?;
            let largest_finite = a.magnitude().min(format.decode(format.max_finite()));
            let is_special = a.is_nan() || (a.is_point() && !a.is_finite());
            let overflows = !is_special
                && format
                    .round(libm::scalbn(largest_finite, exponent.high as i32))
                    .is_infinite();
            (
                overflows || exponent.high > f64::from(format.max_exponent() + 1),
                "for an overflow, or an exponent past the format's",
            )
        }
        _ => return None,
    };
    applies.then_some(when)
}

pub fn gives_whole_numbers(op: Op) -> bool {
    matches!(op, Op::Floor | Op::Ceil | Op::Trunc | Op::Round | Op::Sign)
}

pub fn comparison_with_nan(name: Name) -> Option<bool> {
    let Name::Core(opcode) = name else {
        return None;
    };
    // The twelve comparisons are numbered in a row, each ordered one just before its unordered twin.
    let comparisons = Core::FOrdEqual as u32..=Core::FUnordGreaterThanEqual as u32;
    match opcode {
        Core::IsNan | Core::IsInf => Some(opcode == Core::IsNan),
        _ => comparisons
            .contains(&(opcode as u32))
            .then(|| (opcode as u32 - comparisons.start()) % 2 == 1),
    }
}

pub fn float_op(name: Name) -> Option<Op> {
    Some(match name {
        Name::Core(opcode) => match opcode {
            Core::FNegate => Op::Negative,
            Core::FAdd => Op::Add,
            Core::FSub => Op::Subtract,
            Core::FMul | Core::VectorTimesScalar => Op::Multiply,
            Core::FDiv => Op::Divide,
            Core::FRem => Op::Fmod,
            Core::FMod => Op::Remainder,
            Core::IsNan => Op::Isnan,
            Core::IsInf => Op::Isinf,
            Core::FOrdEqual | Core::FUnordEqual => Op::Equal,
            Core::FOrdNotEqual | Core::FUnordNotEqual => Op::NotEqual,
            Core::FOrdLessThan | Core::FUnordLessThan => Op::Less,
            Core::FOrdLessThanEqual | Core::FUnordLessThanEqual => Op::LessEqual,
            Core::FOrdGreaterThan | Core::FUnordGreaterThan => Op::Greater,
            Core::FOrdGreaterThanEqual | Core::FUnordGreaterThanEqual => Op::GreaterEqual,
            _ => return None,
        },
        Name::Glsl(instruction) => match instruction {
            Glsl::Round | Glsl::RoundEven => Op::Round,
            Glsl::Trunc => Op::Trunc,
            Glsl::Floor => Op::Floor,
            Glsl::Ceil => Op::Ceil,
            Glsl::Fract => Op::Fract,
            Glsl::FAbs => Op::Abs,
            Glsl::FSign => Op::Sign,
            Glsl::FMin | Glsl::NMin => Op::Fmin,
            Glsl::FMax | Glsl::NMax => Op::Fmax,
            Glsl::FClamp | Glsl::NClamp => Op::Clip,
            Glsl::Fma => Op::Fma,
            Glsl::Frexp | Glsl::FrexpStruct => Op::Frexp,
            Glsl::Ldexp => Op::Ldexp,
            Glsl::Sqrt => Op::Sqrt,
            Glsl::InverseSqrt => Op::Rsqrt,
            Glsl::Exp => Op::Exp,
            Glsl::Exp2 => Op::Exp2,
            Glsl::Log => Op::Log,
            Glsl::Log2 => Op::Log2,
            Glsl::Pow => Op::Pow,
            Glsl::Sin => Op::Sin,
            Glsl::Cos => Op::Cos,
            Glsl::Tan => Op::Tan,
            Glsl::Asin => Op::Asin,
            Glsl::Acos => Op::Acos,
            Glsl::Atan => Op::Atan,
            Glsl::Atan2 => Op::Atan2,
            Glsl::Sinh => Op::Sinh,
            Glsl::Cosh => Op::Cosh,
            Glsl::Tanh => Op::Tanh,
            Glsl::Asinh => Op::Asinh,
            Glsl::Acosh => Op::Acosh,
            Glsl::Atanh => Op::Atanh,
            _ => return None,
        },
    })
}
