//! Integer ops against `i128`.

use crate::number::{Dtype, Kind};
use crate::reference::table::{Op, TypedOp};
use crate::reference::test_support::{assert_oracle, cases, plain};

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

fn reference(op: Op, width: u32, [a, b, c, _]: [i128; 4]) -> [i128; 2] {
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
    for typed_op in TypedOp::all()
        .filter(|typed_op| !typed_op.dtype.is_float() && !typed_op.output(0).is_float())
    {
        let dtype = typed_op.dtype;
        for operands in cases(&plain(typed_op), 2048) {
            let exact = reference(
                typed_op.op,
                dtype.bits,
                operands.map(|bits| value(dtype, bits)),
            );
            assert_oracle(
                typed_op,
                operands,
                exact.map(|whole| whole as u64 & typed_op.output(0).mask()),
            );
        }
    }
}
