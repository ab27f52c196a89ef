//! Integer ops, in unbounded arithmetic and then wrapped.

use rug::Integer;
use rug::ops::{DivRounding, Pow, RemRounding};

use crate::op::{Op, Operands, Results, Signature};

pub fn evaluate(signature: Signature, operands: Operands) -> Results {
    let dtype = signature.dtype;
    let [a, b, c] = operands.map(|bits| Integer::from(dtype.ordinal(bits)));
    let wrap = |value: Integer| value.to_u64_wrapping() & signature.output(0).mask();
    let result = match signature.op {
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
        Op::Pow => a.pow_mod(&b, &Integer::from(2).pow(dtype.bits)).expect("the domain has no negative power"),
        Op::Cast(_) | Op::Fold => a,
        op => unreachable!("{op} takes integers, so it needs an arm here"),
    };
    [wrap(result), 0]
}
