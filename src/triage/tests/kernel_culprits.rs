//! A faulty kernel's culprit is the instruction that a person would change.

use crate::number::Dtype;
use crate::reference::Mismatch;
use crate::testing::{DEFAULT, all_controls, emulate, ideal, judge, kernel_test, source};
use crate::triage::{Culprit, Judgement, Verdict};

/// The kernel's statements are on lines of their own, from line 2 on.
fn judgement(op: &str, dtype: Dtype, statements: &[&str], case: &str) -> Judgement {
    let parameters = ["T a", "T b", "T c"][..case.split(' ').count()].join(", ");
    let body = statements.join("\n");
    let text = format!("RESULT_T kernel({parameters}) {{\n{body}\n}}");
    let backend = emulate(all_controls(), ideal);
    judge(&backend, source(op, dtype, &text), DEFAULT, case)
}

fn culprit(op: &str, dtype: Dtype, statements: &[&str], case: &str) -> Culprit {
    let judgement = judgement(op, dtype, statements, case);
    assert_eq!(judgement.verdict, Verdict::Kernel, "{}", judgement.reason);
    judgement.culprit.expect(&judgement.reason)
}

#[track_caller]
fn assert_blames(culprit: &Culprit, fault: &str, line: u32) {
    let found = culprit.location.as_ref().map(|location| location.line);
    assert_eq!((&*culprit.fault, found), (fault, Some(line)), "{culprit:?}");
}

#[track_caller]
fn assert_wrong_logic(culprit: &Culprit) {
    assert_eq!(culprit.fault, "the logic is wrong");
    assert_eq!(culprit.instruction, None);
}

#[test]
fn an_overflow_is_blamed_and_not_the_rounding_before_it() {
    let kernel = [
        "T scaled = a * 0.1 * 10.0;",
        "T power = exp(scaled);",
        "return power / (1.0 + power);",
    ];
    let culprit = culprit("sigmoid", Dtype::F32, &kernel, "100.3");
    assert_blames(&culprit, "Exp overflows", 3);
    assert_eq!(culprit.result.as_deref(), Some("inf"));
    assert!(culprit.exact.unwrap().ends_with("e43"));
}

#[test]
fn an_overflow_past_even_the_wide_range_is_blamed() {
    let kernel = ["T power = exp(a);", "return log(1.0 + power);"];
    let culprit = culprit("softplus", Dtype::F32, &kernel, "1e20");
    assert_blames(&culprit, "Exp overflows", 2);
    assert_eq!(culprit.exact, None);
}

#[test]
fn the_sum_in_log_of_one_plus_is_blamed() {
    let kernel = ["T sum = 1.0 + a;", "return log(sum);"];
    for case in ["1e-10", "0.001", "-0.0003"] {
        let culprit = culprit("log1p", Dtype::F32, &kernel, case);
        assert_blames(&culprit, "OpFAdd loses precision", 2);
        assert_eq!(culprit.operands, ["1", case]);
        assert_ne!(culprit.result, culprit.exact);
    }
}

#[test]
fn a_cancellation_is_blamed_on_the_rounding_that_it_magnifies() {
    let kernel = [
        "T twice = exp(2.0 * a);",
        "return (twice - 1.0) / (twice + 1.0);",
    ];
    let culprit = culprit("tanh", Dtype::F32, &kernel, "0.0001");
    assert_blames(&culprit, "Exp loses precision", 2);
}

#[test]
fn of_two_overflows_that_must_both_go_one_is_named() {
    let kernel = ["T x = a * a;", "T y = b * b;", "return sqrt(x + y);"];
    let both = judgement("hypot", Dtype::F32, &kernel, "3e20 4e20");
    assert!(both.reason.contains("several"), "{}", both.reason);
    assert_blames(&both.culprit.unwrap(), "OpFMul overflows", 2);
    let second = culprit("hypot", Dtype::F32, &kernel, "0.1 4e20");
    assert_blames(&second, "OpFMul overflows", 3);
    let tiny = culprit("hypot", Dtype::F32, &kernel, "1e-30 4e-25");
    assert_blames(&tiny, "OpFMul underflows", 3);
}

#[test]
fn a_narrow_intermediate_is_blamed() {
    let kernel = [
        "T third = a / 3.0;",
        "float16_t small = float16_t(third);",
        "return T(small) * 3.0 * b;",
    ];
    let culprit = culprit("multiply", Dtype::F32, &kernel, "1 5");
    assert_blames(&culprit, "OpFConvert loses precision", 3);
}

#[test]
fn an_integer_that_no_float_holds_is_blamed_on_its_conversion() {
    let kernel = ["float x = float(a);", "return int(x / float(b));"];
    let culprit = culprit("trunc_divide", Dtype::I32, &kernel, "16777217 1");
    assert_blames(&culprit, "OpConvertSToF loses precision", 2);
    assert_eq!(culprit.exact.as_deref(), Some("16777217"));
}

#[test]
fn a_sum_that_wraps_is_blamed() {
    let kernel = [
        "T rest = b - 1u;",
        "T padded = a + rest;",
        "return padded / b;",
    ];
    let culprit = culprit("ceil_divide", Dtype::U32, &kernel, "4294967295 2");
    assert_blames(&culprit, "OpIAdd wraps around", 3);
    assert_eq!(culprit.result.as_deref(), Some("0"));
    assert_eq!(culprit.exact.as_deref(), Some("4294967296"));
}

#[test]
fn a_difference_that_wraps_is_followed_through_a_sign_mask() {
    let kernel = ["T gap = a - b;", "return a - (gap & (gap >> 31));"];
    for case in ["-2147483000 649", "2147483000 -649"] {
        let culprit = culprit("maximum", Dtype::I32, &kernel, case);
        assert_blames(&culprit, "OpISub wraps around", 2);
    }
}

#[test]
fn a_product_that_wraps_is_followed_through_shifts() {
    let kernel = ["T product = a * b;", "return product >> 16 >> 16;"];
    let culprit = culprit("multiply_high", Dtype::U32, &kernel, "65536 196608");
    assert_blames(&culprit, "OpIMul wraps around", 2);
}

#[test]
fn a_rounding_that_the_kernel_relies_on_is_innocent() {
    let kernel = [
        "precise T quotient = a / b;",
        "precise T nearest = (quotient + 12582912.0) - 12582912.0;",
        "return nearest > quotient ? nearest - 1.0 : nearest;",
    ];
    let culprit = culprit("floor_divide", Dtype::F32, &kernel, "1 0.1");
    assert_blames(&culprit, "OpFDiv loses precision", 2);
}

#[test]
fn a_rounding_before_that_of_the_harness_is_blamed() {
    let kernel = ["T product = a * b;", "return product + c;"];
    let culprit = culprit("fma", Dtype::BF16, &kernel, "1.0625 1.0625 1e-20");
    assert_blames(&culprit, "OpFAdd loses precision", 3);
}

#[test]
fn a_rounding_by_masks_is_blamed() {
    let kernel = [
        "T sum = a + b;",
        "return uintBitsToFloat(floatBitsToUint(sum) & 0xffff0000u);",
    ];
    let culprit = culprit("add", Dtype::F32, &kernel, "1000 1");
    assert_blames(&culprit, "the kernel cuts off a float's low bits", 3);
}

#[test]
fn a_fraction_that_is_dropped_is_blamed() {
    let kernel = ["int whole = int(b);", "return a + T(whole);"];
    let culprit = culprit("add", Dtype::F32, &kernel, "1 2.5");
    assert_blames(&culprit, "OpConvertFToS drops the fraction", 2);
}

#[test]
fn an_instruction_in_a_loop_is_blamed_once() {
    let kernel = [
        "T sum = 0.0;",
        "for (int i = 0; i < int(b); i++)",
        "  sum += a;",
        "return sum;",
    ];
    let culprit = culprit("multiply", Dtype::F32, &kernel, "0.1 100");
    assert_blames(&culprit, "OpFAdd loses precision", 4);
}

#[test]
fn a_wrong_constant_sign_or_branch_has_no_instruction() {
    for (op, statement, case) in [
        ("exp", "return exp2(a * 1.4427);", "10"),
        ("sigmoid", "return 1.0 / (1.0 + exp(a));", "0.3"),
        ("sigmoid", "return 0.9 / (1.0 + exp(-a));", "1e20"),
        ("floor_divide", "return trunc(a / b);", "-1 3"),
        ("round", "return floor(a / 3.0 * 3.0 + 0.5);", "2.5"),
    ] {
        assert_wrong_logic(&culprit(op, Dtype::F32, &[statement], case));
    }
}

#[test]
fn a_truncation_that_the_kernel_makes_up_for_is_innocent() {
    let kernel = [
        "T whole = T(int(a));",
        "T rest = a - whole;",
        "return exp2(whole) * (1.0 + rest * (0.6565 + rest * 0.3435));",
    ];
    assert_wrong_logic(&culprit("exp2", Dtype::F32, &kernel, "1.3"));
}

/// Rounding takes some of these across the tolerance, and the constant all of the way there.
#[test]
fn a_rounding_that_only_tips_the_scale_is_innocent() {
    let kernel = source(
        "exp",
        Dtype::F32,
        "T kernel(T a) { return exp(a) * 1.0000002384; }",
    );
    let test = kernel_test(kernel);
    let backend = emulate(all_controls(), ideal);
    let explainer = test.explainer(&backend);
    let form = explainer.runner.plain_form();
    let mut failures = 0;
    for step in 0..100 {
        let operands = [Dtype::F32.nearest(0.2 + f64::from(step) / 300.0), 0, 0, 0];
        let got = explainer.runner.alone(form, operands).unwrap();
        if let Some(mismatch) = Mismatch::confirm(&test.contract, operands, got) {
            failures += 1;
            assert_wrong_logic(&explainer.judge(form, &mismatch).unwrap().culprit.unwrap());
        }
    }
    assert!((1..100).contains(&failures), "{failures}");
}

#[test]
fn an_undefined_value_is_blamed_where_it_arises() {
    let kernel = ["T less = a - b;", "T rest = less % b;", "return rest * 2;"];
    let judgement = judgement("remainder", Dtype::I32, &kernel, "1 3");
    assert_eq!(judgement.verdict, Verdict::Undefined);
    let culprit = judgement.culprit.unwrap();
    assert_blames(&culprit, "OpSMod is undefined for a negative operand", 3);
    assert_eq!(culprit.operands, ["-2", "3"]);
}
