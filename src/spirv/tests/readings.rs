//! The readings of the specification that keep a conformant device from being accused.

use super::strictness::Strictness::*;
use crate::kernel::{Feed, Form, Plan};
use crate::number::Dtype;
use crate::reference::table::Op;
use crate::spirv::EmulatedStep;
use crate::testing::{
    DEFAULT, all_controls, emulate, expression, instruction, judge, operands, results, source,
    with_model,
};
use crate::triage::Verdict;

const F32: Dtype = Dtype::F32;

#[test]
fn division_may_multiply_by_a_reciprocal_unless_that_is_forbidden() {
    // 1 / 7 lies between 0x3e124924 and 0x3e124925; 2.5 ULP reach down to 0x3e124923, and 7 times
    // that is 1 - 2.75·2^-24.
    let divide = instruction("divide", F32);
    Plain.check(&divide, "7 7", &["0x3f7ffffd"], &["0x3f7ffffc"]);
    NoContraction.check(&divide, "7 7", &["0x3f7ffffe"], &["0x3f7ffffd"]);
    FloatControls2.check(&divide, "7 7", &["0x3f7ffffe"], &["0x3f7ffffd"]);
}

#[test]
fn bounds_end_with_their_ranges() {
    for (op, dtype, inside, outside) in [
        ("divide", F32, "4 0x1p126", "4 0x1.000002p126"),
        ("divide", Dtype::F16, "4 0x1p14", "4 0x1.004p14"),
        ("sin", F32, "0x40490fda", "0x40490fdb"),
        ("cos", Dtype::F16, "-3.14", "-3.143"),
    ] {
        NoContraction.check(&instruction(op, dtype), inside, &[], &["5"]);
        NoContraction.check(&instruction(op, dtype), outside, &["5"], &[]);
    }
}

#[test]
fn a_formula_that_may_give_nan_permits_anything_even_under_float_controls2() {
    for (op, case) in [
        ("tanh", "inf"),
        ("asin", "2"),
        ("sin", "inf"),
        ("log", "-1"),
    ] {
        FloatControls2.check(&instruction(op, F32), case, &["5", "nan"], &[]);
    }
}

#[test]
fn min_max_and_clamp_of_ranges_may_return_an_operand_that_they_flushed_to_compare() {
    for result in ["max(x, y)", "-min(-x, -y)", "clamp(x, y, 1.0)"] {
        let glsl = format!(
            "T kernel(T a) {{ T x = 1.0 * a, y = a * (a * -1.3878883e37); return {result}; }}"
        );
        let kernel = source("abs", F32, &glsl);
        NoContraction.check(&kernel, "-1e-38", &["-1e-38", "0"], &["-2e-38", "1"]);
        DenormPreserve.check(&kernel, "-1e-38", &[], &["-1e-38", "0"]);
    }
}

#[test]
fn a_range_keeps_what_lies_between_its_ends() {
    // The divisor runs from 0 to 2^-11, so it may be subnormal, where division has no bound.
    let divide = expression("add", F32, "1.0 / abs(sin(a) * b)");
    FloatControls2.check(&divide, "0 1", &["nan", "-5"], &[]);
    // Within 2^-11 of 0, times 2048: the second sine's operand reaches past π/2, where it peaks.
    let sine = expression("add", F32, "sin(sin(a) * 2048.0 + b)");
    NoContraction.check(&sine, "0 1.5", &["1", "0.48"], &["1.01", "0.4"]);
}

#[test]
fn round_may_break_a_tie_either_way_and_round_even_may_not() {
    Plain.check(
        &expression("round", F32, "round(a)"),
        "2.5",
        &["2", "3"],
        &["1", "4"],
    );
    Plain.check(&instruction("round", F32), "2.5", &["2"], &["3"]);
}

#[test]
fn a_remainder_may_be_off_by_its_divisor() {
    for op in ["remainder", "fmod"] {
        NoContraction.check(&instruction(op, F32), "7 7", &["0", "7", "-7"], &["15"]);
        NoContraction.check(
            &instruction(op, F32),
            "7 2",
            &["1"],
            &["0x3f800001", "0x3f7fffff"],
        );
    }
}

#[test]
fn f64_is_correctly_rounded_in_its_own_format() {
    let add = instruction("add", Dtype::F64);
    Plain.check(
        &add,
        "1 0x1p-60",
        &["1", "0x1.0000000000001p0"],
        &["0x1.0000000000002p0"],
    );
    TiesToEven.check(&add, "1 0x1p-60", &["1"], &["0x1.0000000000001p0"]);
    Plain.check(&add, "1e300 1e300", &["2e300"], &["inf", "0"]);
    Plain.check(&add, "1e-300 1e-300", &["2e-300"], &["0"]);
    Plain.check(
        &instruction("trunc", Dtype::F64),
        "1000000000.5",
        &["1e9"],
        &["1000000000.5"],
    );
}

#[test]
fn a_bound_in_ulp_allows_f64_the_relative_error_of_f32() {
    NoContraction.check(
        &instruction("divide", Dtype::F64),
        "1e300 1e300",
        &["0.9999999"],
        &["0.999999"],
    );
    // 2.4 ULP of f32 below 1, and so below the last f32 within the bound.
    NoContraction.check(
        &instruction("divide", Dtype::F64),
        "7 7",
        &["0.999999857"],
        &["0.9999997"],
    );
}

#[test]
fn what_a_liberty_can_make_undefined_permits_anything() {
    Plain.check(
        &instruction("atan2", F32),
        "0x00000001 0x00000001",
        &["100"],
        &[],
    );
    // Sin has no bound at 10, so the conversion and the division may be undefined, though neither
    // is used.
    for unused in ["int(sin(a))", "1 / floatBitsToInt(sin(a))"] {
        let kernel = source(
            "abs",
            F32,
            &format!("T kernel(T a) {{ int unused = {unused}; return a; }}"),
        );
        Plain.check(&kernel, "10", &["5"], &[]);
    }
    Plain.check(
        &source("abs", F32, "T kernel(T a) { T unused = sin(a); return a; }"),
        "10",
        &[],
        &["5"],
    );
}

#[test]
fn relaxed_precision_reaches_only_what_it_decorates() {
    let integer = source(
        "abs",
        Dtype::I32,
        "T kernel(T a) { mediump int low = a; return low; }",
    );
    Plain.check(&integer, "65537", &["65537", "1"], &[]);
    Plain.check(&integer, "32767", &["32767"], &["1"]);
    let float = source(
        "abs",
        F32,
        "T kernel(T a) { mediump float low = a; return low; }",
    );
    Plain.check(&float, "2049", &["2048", "2049", "2050"], &["2047", "2051"]);
    Plain.check(&float, "16384", &["inf", "1"], &[]);
    Plain.check(&float, "1e-5", &["0"], &["1e-4"]);
    let member = source(
        "abs",
        F32,
        "struct S { mediump float low; };\nT kernel(T a) { return S(a).low; }",
    );
    Plain.check(&member, "2049", &["2048", "2050"], &["2051"]);
    let unused = source(
        "abs",
        F32,
        "T kernel(T a) { mediump float low = a; return a; }",
    );
    Plain.check(&unused, "2049", &["2049"], &["2048"]);
}

#[test]
fn constants_have_the_bounds_of_buffers() {
    let add = instruction("add", F32);
    let case = operands(&add, "16777216 1");
    for form in Form::all(2, DEFAULT, &[Feed::Literal, Feed::Spec]) {
        let forbidden = with_model(&add, all_controls(), &Plan::alone(form, case), |model| {
            ["16777215", "16777216", "16777218", "16777220"]
                .map(|result| model.forbids(case, results(&add, result)))
        });
        assert_eq!(forbidden, [true, false, false, true], "{form}");
    }
}

#[test]
fn rearrangement_on_a_branch_that_only_flushing_reaches_is_not_forbidden() {
    let glsl = "T kernel(T a, T b) { if (a == 0.0) return (b + 8388608.0) - 8388608.0; return a; }";
    Plain.check(
        &source("add", F32, glsl),
        "0x00000001 17.5",
        &["0x00000001", "18", "5"],
        &[],
    );
}

#[test]
fn a_wrong_result_among_several_instructions_is_the_drivers_only_if_it_survives_strictness() {
    let add_one_more = |step: &EmulatedStep| match step.typed_op.op {
        Op::Add => F32.nearest(F32.to_f64(step.ideal) + 1.0),
        _ => step.ideal,
    };
    let backend = emulate(all_controls(), add_one_more);
    let judgement = judge(
        &backend,
        expression("fma", F32, "a * b + c"),
        DEFAULT,
        "2 3 4",
    );
    assert_eq!(judgement.verdict, Verdict::Driver);
    assert_eq!(judgement.reason, "OpFAdd must be correctly rounded");

    let judgement = judge(
        &backend,
        expression("add", F32, "float(float16_t(a)) + b"),
        DEFAULT,
        "2 3",
    );
    assert_eq!(judgement.verdict, Verdict::Driver);
}
