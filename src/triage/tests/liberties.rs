//! `permitted` needs a liberty that leads to the result, and names it. Each result is worked out by
//! hand.

use crate::number::Dtype;
use crate::reference::Mismatch;
use crate::testing::{
    DEFAULT, all_controls, buffers, emulate, ideal, kernel_test, operands, results, source,
};
use crate::triage::{Judgement, Verdict};

/// The judgement on a result that does not come again, so that no one can be accused of it.
fn judge(op: &str, dtype: Dtype, body: &str, case: &str, got: &str) -> Judgement {
    let parameters = match op {
        "ldexp" => "T a, int b",
        _ if case.contains(' ') => "T a, T b",
        _ => "T a",
    };
    let kernel = source(op, dtype, &format!("T kernel({parameters}) {{ {body} }}"));
    let form = buffers(&kernel, DEFAULT);
    let operands = operands(&kernel, case);
    let got = results(&kernel, got);
    let backend = emulate(all_controls(), ideal);
    let test = kernel_test(kernel);
    let mismatch = Mismatch::confirm(&test.contract, operands, got).expect("the result is right");
    test.explainer(&backend).judge(form, &mismatch).unwrap()
}

#[test]
fn nothing_in_a_kernel_permits_five_plus_three_to_be_two() {
    for body in [
        "return a + b;",
        "return (a + b) * 2.0 * 0.5;",
        "return float(float16_t(a)) + b;",
        "return float(int(a)) + b;",
        "return float(double(a) + double(b));",
        "mediump int unused = 1; return a + b;",
        "mediump float x = a, y = b; mediump float sum = x + y; return sum;",
        "return dot(vec2(a, b), vec2(1));",
        "return mix(a, b, 0.5) * 2.0;",
        "int unused = int(sin(a)); return a + b;",
        "T unused = 0.0; if (sin(a) > 0.0) unused = 1.0; return a + b;",
        "return a + b + float(floatBitsToUint(exp(a)) >> 31);",
        "T sum = a + b; for (int i = 0; i < 9; i++) sum += float(floatBitsToUint(a / b) >> 31); return sum;",
        "T x = a + b, y = b + a; return mix(x, y, sin(a) > 0.0);",
        "return a + b + 0.0 * fract(a / a);",
    ] {
        let judgement = judge("add", Dtype::F32, body, "5 3", "2");
        assert_eq!(
            judgement.verdict,
            Verdict::Unexplained,
            "{body}: {}",
            judgement.reason
        );
    }
}

#[test]
fn a_flush_gives_zero_and_nothing_on_the_way_there() {
    for (op, body, case, permitted, between) in [
        (
            "add",
            "return a + b;",
            "0x00000005 0x00000003",
            &["0", "0x00000003", "0x00000005"][..],
            "0x00000002",
        ),
        (
            "fmin",
            "return min(a, b);",
            "0x00000005 0x00000003",
            &["0", "0x00000005"],
            "0x00000004",
        ),
        (
            "divide",
            "return a / b;",
            "0x1p-130 0x1p-120",
            &["0"],
            "0x1p-11",
        ),
        (
            "ldexp",
            "return ldexp(a, b);",
            "0x1p120 -130",
            &["0"],
            "0x1p-11",
        ),
    ] {
        let verdict = |got| judge(op, Dtype::F32, body, case, got).verdict;
        assert!(
            permitted
                .iter()
                .all(|got| verdict(got) == Verdict::Permitted),
            "{body}"
        );
        assert_eq!(verdict(between), Verdict::Unexplained, "{body}");
    }
}

#[test]
fn the_reason_names_the_liberty_that_leads_to_the_result() {
    for (op, body, case, got, reason) in [
        (
            "add",
            "T unused = exp(a); return a + b;",
            "16777216 1",
            "16777218",
            "OpFAdd may round to either neighbour",
        ),
        (
            "add",
            "T unused = a * 1e-40; return a + b;",
            "16777216 1",
            "16777218",
            "OpFAdd may round to either",
        ),
        (
            "add",
            "mediump float unused = a; return a + b;",
            "1e-38 0",
            "0",
            "OpFAdd may flush subnormals",
        ),
        (
            "add",
            "mediump float x = a; return x + b;",
            "2049 0",
            "2050",
            "RelaxedPrecision",
        ),
        (
            "add",
            "mediump float x = a, y = b; return x + y;",
            "2048 1",
            "2048",
            "RelaxedPrecision",
        ),
        (
            "add",
            "return a + b;",
            "inf 1",
            "7",
            "OpFAdd may assume that it meets no infinity",
        ),
        (
            "round",
            "return (a + 8388608.0) - 8388608.0;",
            "1.7",
            "1.7",
            "OpFAdd may round",
        ),
        (
            "multiply",
            "return a * b / 1048576.0 * 1048576.0;",
            "0x1p-120 0x1p100",
            "0",
            "OpFMul may be rearranged",
        ),
        ("abs", "return a;", "0", "-0", "a float that is only moved"),
        (
            "sin",
            "return sin(a) * 1.0;",
            "1",
            "0.8418",
            "Sin need only be within 2^-11",
        ),
    ] {
        let judgement = judge(op, Dtype::F32, body, case, got);
        assert_eq!(
            judgement.verdict,
            Verdict::Permitted,
            "{body}: {}",
            judgement.reason
        );
        assert!(
            judgement.reason.starts_with(reason),
            "{body}: {}",
            judgement.reason
        );
    }
}

#[test]
fn a_wide_range_is_followed_through_the_bits_that_narrow_it() {
    // sin(0.001) may be 2^-11 off, which is half of it.
    let verdict = |got| judge("sin", Dtype::BF16, "return sin(a);", "0.001", got).verdict;
    assert_eq!(
        ["0.0006", "0.0013", "0.002"].map(verdict),
        [Verdict::Permitted, Verdict::Permitted, Verdict::Unexplained]
    );
}
