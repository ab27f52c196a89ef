//! The oracle against LLVM's software floats, on the formats that devices have.

use rustc_apfloat::ieee::{BFloat, Double, Float8E4M3FN, Float8E5M2, Half, Quad, Single};
use rustc_apfloat::{Float, FloatConvert, Round};

use crate::number::Dtype;
use crate::reference::Operands;
use crate::reference::table::{Op, TypedOp};
use crate::reference::test_support::{assert_oracle, cases, floats, plain, values};

/// Evaluates the body with `$float` as the software type of a float dtype.
macro_rules! with_float {
    ($dtype:expr, $float:ident => $body:expr) => {
        with_float!($dtype, $float => $body; F16 Half, BF16 BFloat, F32 Single, F64 Double, E4M3 Float8E4M3FN, E5M2 Float8E5M2)
    };
    ($dtype:expr, $float:ident => $body:expr; $($name:ident $type:ty),*) => {
        match $dtype {
            $(Dtype::$name => { type $float = $type; $body })*
            other => panic!("{other} has no software type"),
        }
    };
}

/// Exact: binary128 holds every value of every dtype.
fn widen(dtype: Dtype, bits: u64) -> Quad {
    if !dtype.is_float() {
        return Quad::from_i128(dtype.ordinal(bits)).value;
    }
    with_float!(dtype, F => F::from_bits(bits.into()).convert(&mut false).value)
}

fn narrow(dtype: Dtype, value: Quad) -> u64 {
    with_float!(dtype, F => FloatConvert::<F>::convert(value, &mut false).value.to_bits() as u64)
}

fn evaluate<F: Float>(op: Op, operands: Operands) -> u64 {
    let [a, b, c, _] = operands.map(|bits| F::from_bits(bits.into()));
    let result = match op {
        Op::Add => (a + b).value,
        Op::Subtract => (a - b).value,
        Op::Multiply => (a * b).value,
        Op::Divide => (a / b).value,
        Op::Fma => a.mul_add(b, c).value,
        Op::Fmod => a.c_fmod(b).value,
        Op::IeeeRemainder => a.ieee_rem(b).value,
        Op::Floor => a.round_to_integral(Round::TowardNegative).value,
        Op::Ceil => a.round_to_integral(Round::TowardPositive).value,
        Op::Trunc => a.round_to_integral(Round::TowardZero).value,
        Op::Round => a.round_to_integral(Round::NearestTiesToEven).value,
        Op::RoundAway => a.round_to_integral(Round::NearestTiesToAway).value,
        Op::Minimum => a.minimum(b),
        Op::Maximum => a.maximum(b),
        Op::Ldexp => a.scalbn(operands[1] as i32),
        _ => panic!("{op} has no software version"),
    };
    result.to_bits() as u64
}

#[test]
fn ieee_operations() {
    use Op::*;
    let rounding = [Floor, Ceil, Trunc, Round, RoundAway];
    for op in [
        Add,
        Subtract,
        Multiply,
        Divide,
        Fma,
        Fmod,
        IeeeRemainder,
        Minimum,
        Maximum,
        Ldexp,
    ]
    .iter()
    .chain(&rounding)
    {
        for typed_op in op
            .dtypes()
            .filter(|dtype| dtype.is_float())
            .map(|dtype| TypedOp { op: *op, dtype })
        {
            for operands in cases(&plain(typed_op), 8192) {
                assert_oracle(
                    typed_op,
                    operands,
                    [
                        with_float!(typed_op.dtype, F => evaluate::<F>(*op, operands)),
                        0,
                    ],
                );
            }
        }
    }
}

#[test]
fn every_cast() {
    for typed_op in TypedOp::all() {
        let Op::Cast(&target) = typed_op.op else {
            continue;
        };
        for operands in cases(&plain(typed_op), 2048) {
            let value = widen(typed_op.dtype, operands[0]);
            let wanted = match target.is_float() {
                true => narrow(target, value),
                false => value.to_i128(128).value as u64 & target.mask(),
            };
            assert_oracle(typed_op, operands, [wanted, 0]);
        }
    }
}

#[test]
fn encoding_an_f64_without_mpfr() {
    for bits in values(Dtype::F64) {
        let value = f64::from_bits(bits);
        for dtype in floats() {
            assert!(
                dtype.same(dtype.nearest(value), narrow(dtype, widen(Dtype::F64, bits))),
                "{dtype} {value:e}"
            );
        }
    }
}
