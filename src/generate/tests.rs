//! The generators keep to the contract, repeat from a seed, and reach what they aim at.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::generate::{Generator, simple_cases};
use crate::number::Dtype;
use crate::number::lanes::LANES;
use crate::reference::table::{Op, TypedOp};
use crate::reference::test_support::{cases, contract, plain, typed_op};
use crate::reference::{Batch, Operands, Reference};

#[test]
fn every_lane_is_admitted_padding_too() {
    let options = [
        (1, ""),
        (1, "--finite"),
        (1, "--fix a=7"),
        (1, "--range a=-8..8"),
        (2, "--fix b=7"),
        (2, "--range b=-3..5"),
    ];
    for typed_op in TypedOp::all() {
        for (_, options) in options
            .iter()
            .filter(|(arity, _)| *arity <= typed_op.arity())
        {
            let contract = contract(typed_op, options);
            let mut batch = Batch::new(typed_op.signature());
            Generator::new(&contract).unwrap().fill(
                &mut Rng::with_seed(1),
                12 * LANES - 7,
                &mut batch,
            );
            for operands in (0..batch.blocks() * LANES).map(|lane| batch.operands(lane)) {
                assert!(
                    contract.admits(operands),
                    "{typed_op:?} {options}: {}",
                    typed_op.show_call(operands)
                );
            }
        }
    }
}

#[test]
fn limits_bound_the_values_and_both_ends_are_reached() {
    let contract = contract(
        typed_op("fma", "f32"),
        "--range a=-8..0.5 --fix b=7 --finite",
    );
    let all = [cases(&contract, 20_000), simple_cases(&contract)].concat();
    let span = |index: usize| {
        let values = all
            .iter()
            .map(|operands| Dtype::F32.to_f64(operands[index]));
        [
            values.clone().min_by(f64::total_cmp),
            values.max_by(f64::total_cmp),
        ]
        .map(|end| end.unwrap() as f32)
    };
    assert_eq!(
        [span(0), span(1), span(2)],
        [[-8.0, 0.5], [7.0, 7.0], [f32::MIN, f32::MAX]]
    );
}

#[test]
fn limits_that_leave_no_case_are_refused() {
    let error = Generator::new(&contract(typed_op("remainder", "i32"), "--fix b=0")).unwrap_err();
    assert!(error.to_string().contains("division by zero"), "{error}");
}

#[test]
fn a_seed_repeats_and_another_differs() {
    for typed_op in TypedOp::all() {
        let sample = |seed| {
            Generator::new(&plain(typed_op))
                .unwrap()
                .sample(&mut Rng::with_seed(seed), 64, 16)
        };
        assert_eq!(sample(1), sample(1), "{typed_op:?}");
        assert_ne!(sample(1), sample(2), "{typed_op:?}");
    }
}

#[test]
fn every_region_is_reached() {
    for typed_op in
        TypedOp::all().filter(|typed_op| typed_op.dtype.is_float() && typed_op.op == Op::Divmod)
    {
        let contract = plain(typed_op);
        let region = |operands| contract.region(operands);
        assert_eq!(
            cases(&contract, 2048)
                .into_iter()
                .map(region)
                .collect::<BTreeSet<_>>()
                .len(),
            4,
            "{typed_op:?}"
        );
    }
}

/// Asserts that at least one case in `odds` hits the aim.
#[track_caller]
fn assert_reaches(op: &str, dtype: &str, odds: usize, hits: impl Fn([f64; 4]) -> bool) {
    const COUNT: usize = 40_000;
    let typed_op = typed_op(op, dtype);
    let values = |operands: Operands| operands.map(|bits| typed_op.dtype.to_f64(bits));
    let count = cases(&plain(typed_op), COUNT)
        .into_iter()
        .filter(|&case| hits(values(case)))
        .count();
    assert!(
        count * odds >= COUNT,
        "{typed_op:?}: {count} of {COUNT} cases hit"
    );
}

#[test]
fn a_reciprocal_multiply_is_soon_wrong_on_a_small_quotient() {
    assert_reaches("floor_divide", "f32", 50, |[a, b, ..]| {
        let exact = (a / b).floor();
        let modelled = (a as f32 * (1.0 / b as f32)).floor();
        (1.0..=1000.0).contains(&exact.abs()) && (f64::from(modelled) - exact).abs() == 1.0
    });
}

#[test]
fn ties_are_reached() {
    for dtype in ["f16", "bf16", "f32", "f64"] {
        assert_reaches("round", dtype, 15, |[a, ..]| a.fract().abs() == 0.5);
    }
    let is_f32_tie = |value: f64| value.is_normal() && value.to_bits() << 35 == 1 << 63;
    assert_reaches("add", "f32", 15, |[a, b, ..]| is_f32_tie(a + b));
    assert_reaches("to_f32", "f64", 10, |[a, ..]| is_f32_tie(a));
    assert_reaches("to_f32", "i32", 25, |[a, ..]| is_f32_tie(a));
}

#[test]
fn double_rounding_and_cancellation_are_reached() {
    assert_reaches("to_f16", "f64", 20, |[a, ..]| {
        a.is_finite() && Dtype::F16.nearest(a) != Dtype::F16.nearest((a as f32).into())
    });
    assert_reaches("fma", "f32", 10, |values| {
        let [a, b, c, _] = values.map(|value| value as f32);
        (a.mul_add(b, c) - (a * b + c)).abs() > a.mul_add(b, c).abs() / 100.0
    });
}

#[test]
fn limits_subnormals_and_specials_are_reached() {
    assert_reaches("divide", "f32", 40, |[_, b, ..]| (b as f32).is_subnormal());
    assert_reaches("divide", "f32", 500, |[_, b, ..]| b.is_nan());
    assert_reaches("divide", "f32", 500, |[_, b, ..]| b.is_infinite());
    assert_reaches("divide", "f32", 1000, |[_, b, ..]| {
        b == 0.0 && b.is_sign_negative()
    });
    assert_reaches("divide", "f32", 500, |[_, b, ..]| {
        b.abs() == f64::from(f32::MAX)
    });
    assert_reaches("to_i32", "f32", 10_000, |[a, ..]| a == f64::from(i32::MIN));
    assert_reaches("remainder", "i32", 500, |[a, ..]| a == f64::from(i32::MIN));
    assert_reaches("remainder", "i32", 15, |[a, b, ..]| {
        a.abs() > b.abs() && b.abs() > 1.0 && a % b == 0.0
    });
}

#[test]
fn a_long_batch_repeats_no_more_cases_than_short_ones_do() {
    for (op, dtype) in [
        ("divide", "f32"),
        ("remainder", "i32"),
        ("add", "f64"),
        ("fma", "f32"),
        ("floor", "f32"),
    ] {
        let typed_op = typed_op(op, dtype);
        let generator = Generator::new(&plain(typed_op)).unwrap();
        let mut batch = Batch::new(typed_op.signature());
        let mut distinct = |len: usize| {
            let mut rng = Rng::with_seed(1);
            let mut seen = std::collections::HashSet::new();
            for _ in 0..(1 << 20) / len {
                generator.fill(&mut rng, len, &mut batch);
                seen.extend((0..len).map(|lane| batch.operands(lane)));
            }
            seen.len() as f64
        };
        let long = distinct(1 << 18);
        let short = distinct(1 << 16);
        assert!(long >= 0.95 * short, "{typed_op:?}: {long} against {short}");
    }
}

#[test]
fn no_value_has_bits_past_its_width() {
    for typed_op in TypedOp::all() {
        for operands in
            Generator::new(&plain(typed_op))
                .unwrap()
                .sample(&mut Rng::with_seed(1), 1024, 8)
        {
            assert!(
                typed_op
                    .inputs()
                    .zip(operands)
                    .all(|(dtype, bits)| bits <= dtype.mask()),
                "{typed_op:?}"
            );
        }
    }
}
