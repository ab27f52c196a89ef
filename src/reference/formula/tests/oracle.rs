use fastrand::Rng;

use super::{formula, operands, random_operands};
use crate::number::Dtype;
use crate::reference::formula::{Decision, ExactValue, Formula, NAMED_FORMULAS, Tolerance};
use crate::reference::table::{Op, TypedOp, oracle};

fn assert_truths(signature: &str, cases: &[(&str, &str, &str)]) {
    for &(text, words, wanted) in cases {
        let formula = formula(text, signature);
        let found = match formula.truth(operands(&formula, words)) {
            ExactValue::OutsideDomain => "outside".to_owned(),
            ExactValue::Undecided => "undecided".to_owned(),
            ExactValue::Known { expected, .. } => formula.output().show(expected),
        };
        let output = formula.output();
        let wanted = output
            .parse(wanted)
            .map_or(wanted.to_string(), |bits| output.show(bits));
        assert_eq!(found, wanted, "{text} at {words}");
    }
}

fn call(name: &str, arity: usize) -> String {
    format!("{name}({})", ["a", "b", "c"][..arity].join(", "))
}

#[test]
fn true_ties_and_equalities_are_settled() {
    assert_truths(
        "f32,f32->f32",
        &[
            ("a / 3 * 3 == a", "1 0", "1"),
            ("0.1 + 0.2 == 0.3", "0 0", "1"),
            ("to_f32(0.1) > 0.1", "0 0", "1"),
            ("a / 3 * 3 + b", "16777216 1", "16777216"),
            ("a / 3 * 3 + b", "16777218 1", "16777220"),
            ("round(a * 0.1)", "25 0", "2"),
            ("floor(log10(a))", "1000 0", "3"),
            ("sqrt(a / 100) == 0.3", "9 0", "1"),
            ("a ** b", "-3 3", "-27"),
            ("sin(a) - sin(a)", "1 0", "0"),
            ("ceil(exp(a))", "-1e30 0", "1"),
        ],
    );
}

#[test]
fn a_tie_is_broken_by_an_amount_that_mpfr_cannot_hold() {
    // The product is halfway between two floats, and the even one is above it.
    assert_truths(
        "f32,f32->f32",
        &[
            ("a * b / 1099511627776", "1099511758848 3", "3.0000005"),
            (
                "swiglu(a, b) / 1099511627776",
                "1099511758848 3",
                "3.0000002",
            ),
        ],
    );
}

#[test]
fn cases_outside_the_domain_are_told_from_undecided_ones() {
    assert_truths(
        "f32,f32->f32",
        &[
            ("a", "inf 0", "outside"),
            ("a", "1 nan", "outside"),
            ("a / b", "1 0", "outside"),
            ("0 * log(a)", "0 0", "outside"),
            ("lgamma(a)", "-2 0", "outside"),
            ("a ** b", "-8 0.5", "outside"),
            ("atan2(a, b)", "-0 -1", "outside"),
            ("inf - inf", "0 0", "outside"),
            ("where(a > 0, log(a), 7)", "-1 0", "7"),
            ("(a > 0) & (log(a) > 0)", "-1 0", "0"),
            ("where(a > 0, a, -inf)", "-1 0", "-inf"),
            ("exp(a)", "1e30 0", "inf"),
            ("log(exp(a) + 1)", "1e20 0", "undecided"),
            ("sin(pi * a) == 0", "1 0", "undecided"),
            ("sin(exp(a))", "1e8 0", "undecided"),
        ],
    );
    assert_truths(
        "f32->i8",
        &[
            ("a", "-128", "-128"),
            ("a", "128", "outside"),
            ("a", "0.5", "outside"),
            ("sqrt(a)", "2", "outside"),
            ("exp(a)", "1e30", "outside"),
        ],
    );
    assert_truths(
        "u64,i64->u64",
        &[("a + b", "18446744073709551615 -1", "18446744073709551614")],
    );
}

#[test]
fn functions_that_the_op_table_lacks_have_their_known_values() {
    assert_truths(
        "f64,f64,f64->f16",
        &[
            ("relu(a)", "-2", "0"),
            ("leaky_relu(a)", "-200", "-2"),
            ("elu(a)", "-1", "-0.6323"),
            ("selu(a)", "-1", "-1.111"),
            ("mish(a)", "1", "0.865"),
            ("hardswish(a)", "1.5", "1.125"),
            ("hardsigmoid(a)", "1.5", "0.75"),
            ("log_sigmoid(a)", "1", "-0.3132"),
            ("logaddexp(a, b)", "1 2", "2.312"),
            ("logit(a)", "0.75", "1.099"),
            ("xlogy(a, b)", "0 0", "0"),
            ("xlogy(a, b)", "2 3", "2.197"),
            ("lerp(a, b, c)", "1 5 0.25", "2"),
            ("swiglu(a, b)", "1 2", "1.462"),
            ("geglu(a, b)", "1 2", "1.683"),
            ("erfc(a)", "1", "0.1573"),
            ("lgamma(a)", "0.5", "0.5723"),
            ("lgamma(a / 3)", "-1", "1.401"),
            ("e ** a", "1", "2.719"),
        ],
    );
}

#[test]
fn named_formulas_are_decided_over_the_whole_range() {
    let rng = &mut Rng::with_seed(3);
    for named in NAMED_FORMULAS {
        for dtype in [Dtype::F32, Dtype::F64] {
            let formula = Formula::parse(
                &call(named.name, named.arity),
                &vec![dtype; named.arity],
                dtype,
            )
            .unwrap();
            for _ in 0..500 {
                let operands = random_operands(rng, &formula);
                assert_ne!(
                    formula.truth(operands),
                    ExactValue::Undecided,
                    "{formula} {dtype} {operands:x?}"
                );
            }
        }
    }
}

#[test]
fn the_tolerance_includes_its_limit_and_no_more() {
    let none = Tolerance::EXACT;
    for (text, operand, got, tolerance, passes) in [
        ("a", "0", "-0", none, true),
        ("a / 3", "1", "0.33333334", none, true),
        ("a / 3", "1", "0.3333333", none, false),
        (
            "a / 3",
            "1",
            "0.3333333",
            Tolerance { ulp: 0.67, ..none },
            true,
        ),
        (
            "a / 3",
            "1",
            "0.3333333",
            Tolerance { ulp: 0.66, ..none },
            false,
        ),
        (
            "a",
            "4",
            "5.5",
            Tolerance {
                absolute: 0.5,
                relative: 0.25,
                ..none
            },
            true,
        ),
        (
            "a",
            "4",
            "5.5000005",
            Tolerance {
                absolute: 0.5,
                relative: 0.25,
                ..none
            },
            false,
        ),
        ("a", "1", "1.0000001", Tolerance { ulp: 1.0, ..none }, false),
        (
            "a",
            "3.4028235e38",
            "inf",
            Tolerance {
                relative: 9.0,
                ..none
            },
            false,
        ),
        (
            "a",
            "1",
            "nan",
            Tolerance {
                absolute: 1e300,
                ..none
            },
            false,
        ),
        (
            "2 * a",
            "1.8e38",
            "3.4e38",
            Tolerance {
                relative: 0.1,
                ..none
            },
            true,
        ),
        ("exp(a)", "1e30", "inf", none, true),
        ("a + 1e31", "3.4028235e38", "inf", none, false),
        (
            "a + 1e31",
            "3.4028235e38",
            "inf",
            Tolerance::assert_close(Dtype::F32),
            true,
        ),
        (
            "a + 1e31",
            "3.4028235e38",
            "-inf",
            Tolerance::assert_close(Dtype::F32),
            false,
        ),
        (
            "exp(a)",
            "1000",
            "3e38",
            Tolerance::assert_close(Dtype::F32),
            false,
        ),
        (
            "exp(a)",
            "1e30",
            "3e38",
            Tolerance::assert_close(Dtype::F32),
            false,
        ),
    ] {
        let formula = formula(text, "f32->f32");
        let judgement = formula.judge(
            operands(&formula, operand),
            Dtype::F32.parse(got).unwrap(),
            tolerance,
        );
        let wanted = if passes {
            Decision::Right
        } else {
            Decision::Wrong
        };
        assert_eq!(judgement, wanted, "{text} at {operand} gave {got}");
    }
}

#[test]
fn it_agrees_with_the_op_table() {
    let rng = &mut Rng::with_seed(4);
    for signature in TypedOp::all().filter(|signature| signature.outputs().len() == 1) {
        let inputs: Vec<_> = signature.inputs().collect();
        let output = signature.output(0);
        let formula = Formula::parse(
            &call(&signature.op.to_string(), inputs.len()),
            &inputs,
            output,
        )
        .unwrap();
        let mut compared = 0;
        for _ in 0..150 {
            let operands = random_operands(rng, &formula);
            if !signature.admits(operands) {
                continue;
            }
            let table = oracle::truth(signature, operands);
            let case = format!("{signature:?}: {operands:x?}");
            match formula.truth(operands) {
                ExactValue::Known { expected, value } => {
                    let both_zero =
                        output.to_f64(expected) == 0.0 && output.to_f64(table.expected[0]) == 0.0;
                    assert!(
                        both_zero || output.same(expected, table.expected[0]),
                        "{case}"
                    );
                    // A cast's value is the rounded one in a formula, and the operand in the table.
                    let is_cast = matches!(signature.op, Op::Cast(_));
                    let exact = table
                        .value
                        .filter(|_| !is_cast && output.to_f64(expected).is_finite());
                    if let Some((exact, format)) = exact.zip(output.format()) {
                        let ulp = format.ulp_of_real(&exact);
                        assert!((value.unwrap() - exact).abs() / ulp < 1e-5, "{case}");
                    }
                    compared += 1;
                }
                ExactValue::Undecided => panic!("{case} is undecided"),
                // The table also defines infinities, NaN, signed zeros and wrapped integers.
                ExactValue::OutsideDomain => {
                    let values = inputs
                        .iter()
                        .zip(operands)
                        .map(|(dtype, bits)| dtype.to_f64(bits));
                    let is_special = values
                        .chain([output.to_f64(table.expected[0])])
                        .any(|value| !value.is_finite());
                    let needs_sign = matches!(signature.op, Op::Copysign | Op::Atan2);
                    assert!(is_special || needs_sign || !output.is_float(), "{case}");
                }
            }
        }
        assert!(compared >= 3, "{signature:?}");
    }
}
