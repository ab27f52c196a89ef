//! Integer ops in machine words. 128 bits hold every operand with its sign, and wrapping keeps the
//! low bits exact.

use crate::number::lanes::{self, Aligned, LANES, Lanes, fill, vectorised};
use crate::number::{Dtype, Kind};
use crate::reference::Block;
use crate::reference::table::{Op, TypedOp};

vectorised! {
    /// Says whether it knows the op.
    pub fn evaluate(typed_op: &TypedOp, operands: &Block, results: &mut [Lanes<u64>; 2]) -> bool {
        let [a, b, c, _] = operands;
        let dtype = typed_op.dtype;
        if let Op::FloorDivide | Op::TruncDivide | Op::CeilDivide | Op::Remainder | Op::Fmod | Op::Divmod = typed_op.op {
            divide(typed_op.op, dtype, a, b, results);
            return true;
        }
        let out = &mut results[0];
        let mask = typed_op.output(0).mask();
        let value = |bits: u64| dtype.ordinal(bits);
        match typed_op.op {
            Op::Add => fill(out, |i| a[i].wrapping_add(b[i])),
            Op::Subtract => fill(out, |i| a[i].wrapping_sub(b[i])),
            Op::Multiply => fill(out, |i| a[i].wrapping_mul(b[i])),
            Op::MultiplyHigh => fill(out, |i| (value(a[i]).wrapping_mul(value(b[i])) >> dtype.bits) as u64),
            Op::Negative => fill(out, |i| a[i].wrapping_neg()),
            Op::Abs => fill(out, |i| value(a[i]).unsigned_abs() as u64),
            Op::Sign => fill(out, |i| value(a[i]).signum() as u64),
            Op::Minimum => fill(out, |i| value(a[i]).min(value(b[i])) as u64),
            Op::Maximum => fill(out, |i| value(a[i]).max(value(b[i])) as u64),
            Op::Clip => fill(out, |i| value(a[i]).max(value(b[i])).min(value(c[i])) as u64),
            Op::Equal => fill(out, |i| (a[i] == b[i]).into()),
            Op::NotEqual => fill(out, |i| (a[i] != b[i]).into()),
            Op::Less => fill(out, |i| (value(a[i]) < value(b[i])).into()),
            Op::LessEqual => fill(out, |i| (value(a[i]) <= value(b[i])).into()),
            Op::Greater => fill(out, |i| (value(a[i]) > value(b[i])).into()),
            Op::GreaterEqual => fill(out, |i| (value(a[i]) >= value(b[i])).into()),
            Op::LeftShift => fill(out, |i| a[i].wrapping_shl(b[i] as u32)),
            Op::RightShift => fill(out, |i| value(a[i]).wrapping_shr(b[i] as u32) as u64),
            Op::Pow => fill(out, |i| power(a[i], b[i])),
            Op::Cast(_) => fill(out, |i| value(a[i]) as u64),
            _ => return false,
        }
        out.iter_mut().for_each(|bits| *bits &= mask);
        true
    }
}

fn power(base: u64, exponent: u64) -> u64 {
    (0..64 - exponent.leading_zeros())
        .rev()
        .fold(1, |product: u64, bit| {
            product
                .wrapping_mul(product)
                .wrapping_mul(if exponent >> bit & 1 == 0 { 1 } else { base })
        })
}

/// Divides the magnitudes, then mends the signs.
#[inline(always)]
fn divide(
    op: Op,
    dtype: Dtype,
    a: &Lanes<u64>,
    b: &Lanes<u64>,
    [first, second]: &mut [Lanes<u64>; 2],
) {
    let sign = if dtype.kind == Kind::Signed {
        dtype.sign_bit()
    } else {
        0
    };
    let negate_if = |negative: bool, bits: u64| {
        (if negative { bits.wrapping_neg() } else { bits }) & dtype.mask()
    };
    let [dividends, divisors, quotients] = &mut Aligned([[0; LANES]; 3]).0;
    fill(dividends, |i| dtype.magnitude(a[i]));
    fill(divisors, |i| dtype.magnitude(b[i]));
    lanes::divide(&dtype, dividends, divisors, quotients);
    let floors = matches!(op, Op::FloorDivide | Op::Remainder | Op::Divmod);
    let ceils = op == Op::CeilDivide;
    let keeps_rest = matches!(op, Op::Remainder | Op::Fmod);
    for i in 0..LANES {
        let negative = (a[i] ^ b[i]) & sign != 0;
        let inexact = quotients[i].wrapping_mul(divisors[i]) != dividends[i];
        let away = inexact & if negative { floors } else { ceils };
        let quotient = negate_if(negative, quotients[i].wrapping_add(away.into()));
        second[i] = a[i].wrapping_sub(quotient.wrapping_mul(b[i])) & dtype.mask();
        first[i] = if keeps_rest { second[i] } else { quotient };
    }
}
