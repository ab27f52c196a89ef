//! The screen's own elementary functions against MPFR, within the bounds that they state.

use rug::Float;
use rug::float::Constant;

use crate::number::lanes::{LANES, Lanes};
use crate::number::power_of_two;
use crate::reference::table::screen::smooth;
use crate::reference::table::{TypedOp, oracle};
use crate::reference::test_support::{cases, plain, typed_op};
use crate::reference::{Accuracy, MAX_OPERANDS, Operands, Reference};

/// The screen's own values for up to a block of cases.
fn estimates(typed_op: TypedOp, cases: &[Operands]) -> Lanes<f64> {
    let mut values = [[0.0; LANES]; MAX_OPERANDS];
    for (lane, operands) in cases.iter().enumerate() {
        for (index, &bits) in operands.iter().enumerate() {
            values[index][lane] = typed_op.dtype.to_f64(bits);
        }
    }
    let mut estimates = [0.0; LANES];
    smooth::evaluate(&typed_op, &values, &mut estimates).unwrap();
    estimates
}

fn check(op: &str, function: fn(Float) -> Float, reach: f32, hard: impl Iterator<Item = f32>) {
    let contract = plain(typed_op(op, "f32"));
    let generated = cases(&contract, 30_000)
        .into_iter()
        .map(|[bits, ..]| f32::from_bits(bits as u32));
    let arguments: Vec<_> = hard
        .flat_map(|x| [x, -x])
        .chain(generated)
        .filter(|x| x.abs() <= reach)
        .collect();
    for arguments in arguments.chunks(LANES) {
        let cases: Vec<_> = arguments
            .iter()
            .map(|x| [x.to_bits().into(), 0, 0, 0])
            .collect();
        for (&x, got) in arguments.iter().zip(estimates(typed_op(op, "f32"), &cases)) {
            let truth = function(Float::with_val(100, x));
            let error = (truth.clone() - got).abs();
            assert!(
                error <= truth.abs() * power_of_two(-44),
                "{op}({x:e}) = {got:e} is off by {:e}",
                error.to_f64()
            );
        }
    }
}

/// For each exponent, the `f32`s nearest to multiples of π/2. Their significands are the
/// denominators of the continued fraction of 2^exponent / (π/2).
fn near_quarter_turns() -> impl Iterator<Item = f32> {
    (-23..=104).flat_map(|exponent: i32| {
        let mut rest = (Float::with_val(500, Constant::Pi).recip() << (exponent + 1)).fract();
        let mut before = 0.0;
        let mut denominator = 1.0;
        std::iter::from_fn(move || {
            rest.recip_mut();
            (before, denominator) = (denominator, rest.to_f64().floor() * denominator + before);
            rest.fract_mut();
            (denominator < power_of_two(24)).then(|| (denominator * power_of_two(exponent)) as f32)
        })
    })
}

#[test]
fn exp_holds_its_bound_where_the_reduced_argument_is_largest() {
    check(
        "exp",
        Float::exp,
        400.0,
        (0..577u16).map(|n| (f32::from(n) + 0.5) * std::f32::consts::LN_2),
    );
}

#[test]
fn sin_and_cos_hold_their_bound_beside_their_zeros() {
    assert!(
        near_quarter_turns().any(|x| f64::from(x).cos().abs() < 2e-9),
        "the worst f32 is among them"
    );
    check("sin", Float::sin, f32::MAX, near_quarter_turns());
    check("cos", Float::cos, f32::MAX, near_quarter_turns());
}

#[test]
fn every_narrow_formula_is_well_inside_the_slack_that_the_screen_allows() {
    let smooth = |typed_op: &TypedOp| {
        typed_op.dtype.name == "f32" && matches!(typed_op.op.row().accuracy, Accuracy::Ulp(_))
    };
    for typed_op in TypedOp::all().filter(smooth) {
        for cases in cases(&plain(typed_op), 20_000).chunks(LANES) {
            for (&operands, got) in cases.iter().zip(estimates(typed_op, cases)) {
                let truth = oracle::truth(typed_op, operands).value.unwrap().to_f64();
                let out_of_range =
                    |value: f64| !(power_of_two(-400)..power_of_two(400)).contains(&value.abs());
                let beyond = out_of_range(truth)
                    && out_of_range(got)
                    && (truth.abs() < 1.0) == (got.abs() < 1.0);
                let close = beyond || (got - truth).abs() <= truth.abs() * power_of_two(-41);
                let right = if truth.is_nan() {
                    got.is_nan()
                } else {
                    close && got.signum() == truth.signum()
                };
                assert!(
                    right,
                    "{} is {truth:e}, not {got:e}",
                    typed_op.show_call(operands)
                );
            }
        }
    }
}
