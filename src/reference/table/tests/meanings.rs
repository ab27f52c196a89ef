//! The documented meanings, as literal cases.

use crate::number::Dtype;
use crate::reference::Reference;
use crate::reference::table::oracle;
use crate::reference::test_support::{operands, plain, typed_op};

/// Each row reads `op operands = results`.
fn check(dtypes: &[&str], rows: &[&str]) {
    for (dtype, row) in dtypes
        .iter()
        .flat_map(|dtype| rows.iter().map(move |row| (dtype, row)))
    {
        let (call, wanted) = row.split_once(" = ").unwrap();
        let (op, words) = call.split_once(' ').unwrap();
        let typed_op = typed_op(op, dtype);
        let results = oracle::expected(typed_op, operands(typed_op, words));
        assert_eq!(
            typed_op
                .signature()
                .result_words(results, Dtype::show)
                .join(" "),
            wanted,
            "{dtype} {call}"
        );
    }
}

const FLOATS: &[&str] = &["f16", "bf16", "f32", "f64"];

#[test]
fn special_operands_follow_numpy() {
    check(
        FLOATS,
        &[
            "floor_divide 1 0 = inf",
            "floor_divide 1 -0 = -inf",
            "floor_divide 0 0 = nan",
            "floor_divide inf 0 = inf",
            "floor_divide inf 2 = nan",
            "floor_divide -1 inf = -1",
            "floor_divide 1 inf = 0",
            "trunc_divide inf 2 = inf",
            "trunc_divide -1 inf = -0",
            "ceil_divide inf 2 = nan",
            "ceil_divide 1 inf = 1",
            "ceil_divide -1 inf = -0",
            "remainder 1 0 = nan",
            "remainder inf 1 = nan",
            "remainder -1 inf = inf",
            "remainder 1 inf = 1",
            "fmod -1 inf = -1",
            "divmod -1 inf = -1 inf",
            "minimum 1 nan = nan",
            "fmin 1 nan = 1",
            "frexp -inf = -inf 0",
            "modf -inf = -0 -inf",
            "copysign 1 -nan = -1",
            "pow nan 0 = 1",
            "hypot nan -inf = inf",
            "silu -inf = -0",
            "gelu -inf = -0",
            "gelu_tanh -inf = -0",
        ],
    );
}

#[test]
fn zeros_have_signs() {
    check(
        FLOATS,
        &[
            "floor_divide 0 -3 = -0",
            "floor_divide -1 -3 = 0",
            "trunc_divide -1 3 = -0",
            "ceil_divide -1 3 = -0",
            "remainder 6 -3 = -0",
            "remainder -6 3 = 0",
            "fmod -6 3 = -0",
            "round -0.5 = -0",
            "ceil -0.5 = -0",
            "minimum 0 -0 = -0",
            "maximum -0 0 = 0",
            "sign -0 = 0",
            "rsqrt -0 = -inf",
        ],
    );
}

#[test]
fn the_exact_result_is_rounded_once() {
    check(
        FLOATS,
        &[
            "round 2.5 = 2",
            "round 1.5 = 2",
            "round_away 2.5 = 3",
            "divmod -7 2 = -4 1",
        ],
    );
    check(
        &["f32", "f64"],
        &[
            "floor_divide 1 0.1 = 9",
            "remainder -1e-30 1 = 1",
            "trunc_divide 14.999999 3 = 4",
        ],
    );
    check(&["bf16"], &["floor_divide 560 3 = 186"]);
    check(
        &["f64"],
        &[
            "to_f16 0x1.002000001p0 = 1.001",
            "to_f32 0x1.00000001p-150 = 1e-45",
            "to_f32 0x1p-150 = 0",
        ],
    );
    check(
        &["f32"],
        &[
            "to_e4m3 464 = 448",
            "to_e4m3 465 = nan",
            "to_e5m2 61440 = inf",
            "to_i8 -128.9 = -128",
        ],
    );
}

#[test]
fn integers_floor_and_wrap() {
    check(
        &["i8", "i16", "i32", "i64"],
        &[
            "divmod -7 2 = -4 1",
            "fmod -7 2 = -1",
            "ceil_divide -7 2 = -3",
        ],
    );
    check(
        &["i8"],
        &[
            "add 127 1 = -128",
            "abs -128 = -128",
            "to_u8 127 = 127",
            "pow 0 0 = 1",
        ],
    );
}

#[test]
fn cases_outside_the_domain_are_refused() {
    for (op, dtype, words) in [
        ("floor_divide", "i32", &["1", "0"][..]),
        ("remainder", "i8", &["-128", "-1"]),
        ("to_i8", "f32", &["128"]),
        ("to_u8", "f32", &["nan"]),
        ("to_u64", "f64", &["0x1p64"]),
        ("left_shift", "u8", &["1", "8"]),
        ("pow", "i32", &["2", "-1"]),
    ] {
        let error = plain(typed_op(op, dtype))
            .parse_operands(words, Dtype::parse)
            .unwrap_err();
        assert!(
            error.to_string().contains("outside the domain"),
            "{op}: {error}"
        );
    }
}
