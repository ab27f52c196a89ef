//! Integer ops, in unbounded arithmetic and then wrapped.

use rug::Integer;
use rug::ops::{DivRounding, Pow, RemRounding};

use crate::reference::table::{Op, TypedOp};
use crate::reference::{Operands, Results};

pub fn evaluate(typed_op: TypedOp, operands: Operands) -> Results {
    let dtype = typed_op.dtype;
    let [a, b, c, _] = operands.map(|bits| Integer::from(dtype.ordinal(bits)));
    let wrap = |value: Integer| value.to_u64_wrapping() & typed_op.output(0).mask();
    let result = match typed_op.op {
        Op::Divmod => {
            let (quotient, remainder) = a.div_rem_floor(b);
            return [wrap(quotient), wrap(remainder)];
        }
        Op::FloorDivide => a.div_floor(b),
        Op::TruncDivide => a.div_trunc(b),
        Op::CeilDivide => a.div_ceil(b),
        Op::Remainder => a.rem_floor(b),
        Op::Fmod => a.rem_trunc(b),
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a * b,
        Op::MultiplyHigh => (a * b) >> dtype.bits,
        Op::Negative => -a,
        Op::Abs => a.abs(),
        Op::Sign => a.signum(),
        Op::Minimum => a.min(b),
        Op::Maximum => a.max(b),
        Op::Clip => a.max(b).min(c),
        Op::Equal => (a == b).into(),
        Op::NotEqual => (a != b).into(),
        Op::Less => (a < b).into(),
        Op::LessEqual => (a <= b).into(),
        Op::Greater => (a > b).into(),
        Op::GreaterEqual => (a >= b).into(),
        Op::LeftShift => a << b.to_u32_wrapping(),
        Op::RightShift => a >> b.to_u32_wrapping(),
        Op::Pow => a
            .pow_mod(&b, &Integer::from(2).pow(dtype.bits))
            .expect("the domain has no negative power"),
        Op::Cast(_) => a,
        // Listed one by one, so that a new op does not compile until it has a place.
        Op::Divide
        | Op::Round
        | Op::RoundAway
        | Op::Floor
        | Op::Ceil
        | Op::Trunc
        | Op::Fma
        | Op::Reciprocal
        | Op::Sqrt
        | Op::Rsqrt
        | Op::Copysign
        | Op::Fmin
        | Op::Fmax
        | Op::Fract
        | Op::Ldexp
        | Op::Frexp
        | Op::Modf
        | Op::Nextafter
        | Op::IeeeRemainder
        | Op::Isnan
        | Op::Isinf
        | Op::Exp
        | Op::Exp2
        | Op::Expm1
        | Op::Log
        | Op::Log2
        | Op::Log10
        | Op::Log1p
        | Op::Hypot
        | Op::Cbrt
        | Op::Erf
        | Op::Sin
        | Op::Cos
        | Op::Tan
        | Op::Asin
        | Op::Acos
        | Op::Atan
        | Op::Atan2
        | Op::Sinh
        | Op::Cosh
        | Op::Tanh
        | Op::Asinh
        | Op::Acosh
        | Op::Atanh
        | Op::Sigmoid
        | Op::Softplus
        | Op::Silu
        | Op::Gelu
        | Op::GeluTanh => unreachable!("{} takes only floats", typed_op.op),
    };
    [wrap(result), 0]
}
