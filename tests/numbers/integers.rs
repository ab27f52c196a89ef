//! Integer ops against `i128`.

use ulpfuzz::number::{Dtype, Kind};
use ulpfuzz::op::{Contract, Op, Signature};

use crate::support::{assert_oracle, cases};

fn value(dtype: Dtype, bits: u64) -> i128 {
    let negative = dtype.kind == Kind::Signed && bits >> (dtype.bits - 1) == 1;
    i128::from(bits) - (i128::from(negative) << dtype.bits)
}

fn power(base: i128, exponent: i128) -> i128 {
    match exponent {
        0 => 1,
        _ => power(base.wrapping_mul(base), exponent / 2).wrapping_mul(if exponent % 2 == 1 {
            base
        } else {
            1
        }),
    }
}

fn reference(op: Op, width: u32, [a, b, c]: [i128; 3]) -> [i128; 2] {
    let floor = |a: i128| (a * b.signum()).div_euclid(b.abs());
    let result = match op {
        Op::Divmod => return [floor(a), a - floor(a) * b],
        Op::FloorDivide => floor(a),
        Op::CeilDivide => -floor(-a),
        Op::TruncDivide => a / b,
        Op::Remainder => a - floor(a) * b,
        Op::Fmod => a % b,
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a.wrapping_mul(b),
        Op::MultiplyHigh => a.wrapping_mul(b) >> width,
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
        Op::LeftShift => a << b,
        Op::RightShift => a >> b,
        Op::Pow => power(a, b),
        Op::Cast(_) => a,
        _ => panic!("{op} has no reference"),
    };
    [result, 0]
}

#[test]
fn every_integer_op_wraps_the_exact_result() {
    for signature in Signature::all()
        .filter(|signature| !signature.dtype.is_float() && !signature.output(0).is_float())
    {
        let dtype = signature.dtype;
        for operands in cases(&Contract::plain(signature), 2048) {
            let exact = reference(
                signature.op,
                dtype.bits,
                operands.map(|bits| value(dtype, bits)),
            );
            assert_oracle(
                signature,
                operands,
                exact.map(|whole| whole as u64 & signature.output(0).mask()),
            );
        }
    }
}
