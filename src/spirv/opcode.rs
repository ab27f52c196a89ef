//! The names of instructions, and the op of the table that each float instruction computes.

use std::fmt;

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use crate::reference::table::Op;

/// An instruction of SPIR-V itself, or of the extended set GLSL.std.450.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opcode {
    Core(Core),
    Glsl(Glsl),
}

impl fmt::Display for Opcode {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Opcode::Core(opcode) => write!(formatter, "Op{opcode:?}"),
            Opcode::Glsl(opcode) => write!(formatter, "{opcode:?}"),
        }
    }
}

impl Opcode {
    /// `None` unless the instruction is one float op of the table, whatever its types.
    pub(super) fn float_op(self) -> Option<Op> {
        match self {
            Opcode::Core(opcode) => core_float_op(opcode),
            Opcode::Glsl(opcode) => glsl_float_op(opcode),
        }
    }

    /// What it gives when an operand is NaN. `None` unless it is a test of floats.
    pub(super) fn truth_for_nan(self) -> Option<bool> {
        use Core::*;
        let Opcode::Core(opcode) = self else {
            return None;
        };
        match opcode {
            IsNan | FUnordEqual | FUnordNotEqual => Some(true),
            FUnordLessThan | FUnordLessThanEqual => Some(true),
            FUnordGreaterThan | FUnordGreaterThanEqual => Some(true),
            IsInf | FOrdEqual | FOrdNotEqual => Some(false),
            FOrdLessThan | FOrdLessThanEqual => Some(false),
            FOrdGreaterThan | FOrdGreaterThanEqual => Some(false),
            _ => None,
        }
    }
}

fn core_float_op(opcode: Core) -> Option<Op> {
    Some(match opcode {
        Core::FNegate => Op::Negative,
        Core::FAdd | Core::GroupNonUniformFAdd => Op::Add,
        Core::FSub => Op::Subtract,
        Core::FMul | Core::VectorTimesScalar | Core::GroupNonUniformFMul => Op::Multiply,
        Core::GroupNonUniformFMin => Op::Fmin,
        Core::GroupNonUniformFMax => Op::Fmax,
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
    })
}

fn glsl_float_op(opcode: Glsl) -> Option<Op> {
    Some(match opcode {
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
    })
}
