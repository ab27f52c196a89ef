//! What each float environment permits, and the readings that keep a conformant device from being accused.

use crate::kernel::{Feed, Form, Kernel, Mode, Plan};
use crate::number::Dtype;
use crate::reference::table::Op;
use crate::spirv::{EmulatedStep, Features, FloatControls};
use crate::testing::{
    DEFAULT, STRICT, all_controls, buffers, emulate, expression, instruction, judge, operands,
    results, source, with_float_controls2, with_model,
};
use crate::triage::Verdict;

const F32: Dtype = Dtype::F32;

#[derive(Clone, Copy, Debug)]
enum Environment {
    Default,
    NoContraction,
    TiesToEven,
    DenormPreserve,
    SpecialsPreserve,
    FloatControls2,
}

impl Environment {
    fn setting(self) -> (Features, Mode) {
        let none = FloatControls::default();
        let only = |controls| Features {
            controls: [16, 32, 64].map(|width| (width, controls)).into(),
            ..Features::default()
        };
        match self {
            Self::Default => (all_controls(), DEFAULT),
            Self::NoContraction => (only(none), STRICT),
            Self::TiesToEven => (
                only(FloatControls {
                    rounds_to_even: true,
                    ..none
                }),
                STRICT,
            ),
            Self::DenormPreserve => (
                only(FloatControls {
                    keeps_subnormals: true,
                    ..none
                }),
                STRICT,
            ),
            Self::SpecialsPreserve => (
                only(FloatControls {
                    keeps_specials: true,
                    ..none
                }),
                STRICT,
            ),
            Self::FloatControls2 => (with_float_controls2(), STRICT),
        }
    }

    #[track_caller]
    fn check(self, kernel: &Kernel, case: &str, permitted: &[&str], forbidden: &[&str]) {
        let ((features, mode), operands) = (self.setting(), operands(kernel, case));
        with_model(
            kernel,
            features,
            &Plan::alone(buffers(kernel, mode), operands),
            |model| {
                for result in permitted.iter().chain(forbidden) {
                    let forbids = model.forbids(operands, results(kernel, result));
                    assert_eq!(
                        forbids,
                        forbidden.contains(result),
                        "{self:?}: {} of {case} = {result}",
                        kernel.reference.label()
                    );
                }
            },
        );
    }
}

#[test]
fn only_ties_to_even_pins_the_rounding() {
    let (add, narrow) = (instruction("add", F32), instruction("to_f16", F32));
    for loose in [Environment::Default, Environment::NoContraction] {
        loose.check(
            &add,
            "16777216 1",
            &["16777216", "16777218"],
            &["16777215", "16777220"],
        );
        loose.check(&narrow, "2049", &["2048", "2050"], &["2047", "2052"]);
    }
    Environment::TiesToEven.check(&add, "16777216 1", &["16777216"], &["16777218"]);
    Environment::TiesToEven.check(&narrow, "2049", &["2048"], &["2050"]);
    Environment::TiesToEven.check(
        &instruction("divide", F32),
        "7 7",
        &["0x3f7ffffe"],
        &["0x3f7ffffd"],
    );
}

#[test]
fn division_may_multiply_by_a_reciprocal_unless_that_is_forbidden() {
    // 1 / 7 lies between 0x3e124924 and 0x3e124925; 2.5 ULP reach down to 0x3e124923, and 7 times that is 1 - 2.75·2^-24.
    let divide = instruction("divide", F32);
    Environment::Default.check(&divide, "7 7", &["0x3f7ffffd"], &["0x3f7ffffc"]);
    Environment::NoContraction.check(&divide, "7 7", &["0x3f7ffffe"], &["0x3f7ffffd"]);
    Environment::FloatControls2.check(&divide, "7 7", &["0x3f7ffffe"], &["0x3f7ffffd"]);
}

#[test]
fn bounds_end_with_their_ranges() {
    for (op, dtype, inside, outside) in [
        ("divide", F32, "4 0x1p126", "4 0x1.000002p126"),
        ("divide", Dtype::F16, "4 0x1p14", "4 0x1.004p14"),
        ("sin", F32, "0x40490fda", "0x40490fdb"),
        ("cos", Dtype::F16, "-3.14", "-3.143"),
    ] {
        Environment::NoContraction.check(&instruction(op, dtype), inside, &[], &["5"]);
        Environment::NoContraction.check(&instruction(op, dtype), outside, &["5"], &[]);
    }
}

#[test]
fn denorm_preserve_binds_only_the_listed_instructions() {
    let (multiply, tiny) = (instruction("multiply", F32), "0x00000002");
    Environment::Default.check(
        &multiply,
        "0x00000001 2",
        &[tiny, "0", "-0"],
        &["0x00000003"],
    );
    Environment::DenormPreserve.check(&multiply, "0x00000001 2", &[tiny], &["0"]);
    Environment::DenormPreserve.check(&instruction("abs", F32), tiny, &[tiny], &["0"]);
    Environment::DenormPreserve.check(&instruction("ceil", F32), tiny, &["1", "0"], &["2"]);
    Environment::DenormPreserve.check(&instruction("divide", F32), "0x00000100 1", &["0"], &["1"]);
    Environment::DenormPreserve.check(
        &expression("abs", F32, "step(0.0, a)"),
        "0x80000001",
        &["0", "1"],
        &["2"],
    );
}

#[test]
fn a_result_that_would_round_up_to_normal_may_flush() {
    let case = "0x1p-126 0x1.fffffep-1";
    Environment::TiesToEven.check(
        &instruction("multiply", F32),
        case,
        &["0x1p-126", "0"],
        &["0x00800001"],
    );
}

#[test]
fn specials_and_zero_signs_are_free_until_preserved() {
    let multiply = instruction("multiply", F32);
    for (case, right, wrong) in [
        ("inf 2", "inf", "1"),
        ("nan 2", "nan", "1"),
        ("-0 2", "-0", "0"),
        ("1e30 1e30", "inf", "1"),
    ] {
        Environment::Default.check(&multiply, case, &[right, wrong], &[]);
        Environment::SpecialsPreserve.check(&multiply, case, &[right], &[wrong]);
        Environment::FloatControls2.check(&multiply, case, &[right], &[wrong]);
    }
}

#[test]
fn only_float_controls2_reaches_glsl_instructions() {
    for (op, case, permitted, forbidden) in [
        ("floor", "inf", &["inf"][..], &["1"][..]),
        ("floor", "nan", &["nan"], &["1"]),
        ("floor", "-0", &["-0"], &["0"]),
        ("ceil", "-0.5", &["-0"], &["0"]),
        ("abs", "-inf", &["inf"], &["nan"]),
        ("ldexp", "inf -253", &["inf", "0"], &["nan", "-inf"]),
        ("fmin", "0 -0", &["-0"], &["0"]),
        ("fmin", "nan 3", &["3"], &["nan", "2"]),
        ("minimum", "nan 3", &["3", "nan"], &["2"]),
        ("sign", "nan", &["1", "-1", "0", "-0"], &["nan", "0.5"]),
        ("exp", "-inf", &["0"], &["nan", "1"]),
        ("exp", "1000", &["inf", "0x7f7fffff"], &["nan", "1"]),
        ("log", "0", &["-inf"], &["nan", "0"]),
        ("sqrt", "inf", &["inf"], &["nan", "0"]),
        ("rsqrt", "inf", &["0"], &["nan", "1"]),
    ] {
        let kernel = instruction(op, F32);
        Environment::FloatControls2.check(&kernel, case, permitted, forbidden);
        Environment::SpecialsPreserve.check(&kernel, case, forbidden, &[]);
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
        Environment::FloatControls2.check(&instruction(op, F32), case, &["5", "nan"], &[]);
    }
}

#[test]
fn denorm_preserve_binds_fma() {
    let (fma, case) = (instruction("fma", F32), "0x00000003 2 0x00000001");
    Environment::NoContraction.check(&fma, case, &["0x00000007", "0"], &["1"]);
    Environment::DenormPreserve.check(
        &fma,
        case,
        &["0x00000007"],
        &["0", "0x00000001", "0x00000006"],
    );
}

#[test]
fn min_max_and_clamp_of_ranges_may_return_an_operand_that_they_flushed_to_compare() {
    for result in ["max(x, y)", "-min(-x, -y)", "clamp(x, y, 1.0)"] {
        let glsl = format!(
            "T kernel(T a) {{ T x = 1.0 * a, y = a * (a * -1.3878883e37); return {result}; }}"
        );
        let kernel = source("abs", F32, &glsl);
        Environment::NoContraction.check(&kernel, "-1e-38", &["-1e-38", "0"], &["-2e-38", "1"]);
        Environment::DenormPreserve.check(&kernel, "-1e-38", &[], &["-1e-38", "0"]);
    }
}

#[test]
fn a_range_keeps_what_lies_between_its_ends() {
    // The divisor runs from 0 to 2^-11, so it may be subnormal, where division has no bound.
    let divide = expression("add", F32, "1.0 / abs(sin(a) * b)");
    Environment::FloatControls2.check(&divide, "0 1", &["nan", "-5"], &[]);
    // Within 2^-11 of 0, times 2048: the second sine's operand reaches past π/2, where it peaks.
    let sine = expression("add", F32, "sin(sin(a) * 2048.0 + b)");
    Environment::NoContraction.check(&sine, "0 1.5", &["1", "0.48"], &["1.01", "0.4"]);
}

#[test]
fn a_conversion_may_cancel_with_the_one_back_until_float_controls2() {
    let kernel = expression("abs", F32, "float(float16_t(a))");
    Environment::TiesToEven.check(&kernel, "2049", &["2048", "2049"], &["2050", "2048.5"]);
    Environment::FloatControls2.check(&kernel, "2049", &["2048"], &["2049", "2050"]);
}

#[test]
fn cancellation_gives_either_zero_unless_the_rounding_is_pinned() {
    let subtract = instruction("subtract", F32);
    Environment::SpecialsPreserve.check(&subtract, "1 1", &["0", "-0"], &[]);
    Environment::SpecialsPreserve.check(&subtract, "0 -0", &["0"], &["-0"]);
    Environment::FloatControls2.check(&subtract, "1 1", &["0"], &["-0"]);
}

#[test]
fn round_may_break_a_tie_either_way_and_round_even_may_not() {
    Environment::Default.check(
        &expression("round", F32, "round(a)"),
        "2.5",
        &["2", "3"],
        &["1", "4"],
    );
    Environment::Default.check(&instruction("round", F32), "2.5", &["2"], &["3"]);
}

#[test]
fn a_remainder_may_be_off_by_its_divisor() {
    for op in ["remainder", "fmod"] {
        Environment::NoContraction.check(&instruction(op, F32), "7 7", &["0", "7", "-7"], &["15"]);
        Environment::NoContraction.check(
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
    Environment::Default.check(
        &add,
        "1 0x1p-60",
        &["1", "0x1.0000000000001p0"],
        &["0x1.0000000000002p0"],
    );
    Environment::TiesToEven.check(&add, "1 0x1p-60", &["1"], &["0x1.0000000000001p0"]);
    Environment::Default.check(&add, "1e300 1e300", &["2e300"], &["inf", "0"]);
    Environment::Default.check(&add, "1e-300 1e-300", &["2e-300"], &["0"]);
    Environment::Default.check(
        &instruction("trunc", Dtype::F64),
        "1000000000.5",
        &["1e9"],
        &["1000000000.5"],
    );
}

#[test]
fn a_bound_in_ulp_allows_f64_the_relative_error_of_f32() {
    Environment::NoContraction.check(
        &instruction("divide", Dtype::F64),
        "1e300 1e300",
        &["0.9999999"],
        &["0.999999"],
    );
    // 2.4 ULP of f32 below 1, and so below the last f32 within the bound.
    Environment::NoContraction.check(
        &instruction("divide", Dtype::F64),
        "7 7",
        &["0.999999857"],
        &["0.9999997"],
    );
}

#[test]
fn what_a_liberty_can_make_undefined_permits_anything() {
    Environment::Default.check(
        &instruction("atan2", F32),
        "0x00000001 0x00000001",
        &["100"],
        &[],
    );
    // Sin has no bound at 10, so the conversion and the division may be undefined, though neither is used.
    for unused in ["int(sin(a))", "1 / floatBitsToInt(sin(a))"] {
        let kernel = source(
            "abs",
            F32,
            &format!("T kernel(T a) {{ int unused = {unused}; return a; }}"),
        );
        Environment::Default.check(&kernel, "10", &["5"], &[]);
    }
    Environment::Default.check(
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
    Environment::Default.check(&integer, "65537", &["65537", "1"], &[]);
    Environment::Default.check(&integer, "32767", &["32767"], &["1"]);
    let float = source(
        "abs",
        F32,
        "T kernel(T a) { mediump float low = a; return low; }",
    );
    Environment::Default.check(&float, "2049", &["2048", "2049", "2050"], &["2047", "2051"]);
    Environment::Default.check(&float, "16384", &["inf", "1"], &[]);
    Environment::Default.check(&float, "1e-5", &["0"], &["1e-4"]);
    let member = source(
        "abs",
        F32,
        "struct S { mediump float low; };\nT kernel(T a) { return S(a).low; }",
    );
    Environment::Default.check(&member, "2049", &["2048", "2050"], &["2051"]);
    let unused = source(
        "abs",
        F32,
        "T kernel(T a) { mediump float low = a; return a; }",
    );
    Environment::Default.check(&unused, "2049", &["2049"], &["2048"]);
}

#[test]
fn packing_or_unpacking_a_double_may_flush_it() {
    let unpack = source(
        "to_u32",
        Dtype::F64,
        "uint kernel(T a) { return unpackDouble2x32(a).x; }",
    );
    Environment::NoContraction.check(&unpack, "0x0000000000000005", &["5", "0"], &["4"]);
    Environment::DenormPreserve.check(&unpack, "0x0000000000000005", &["5"], &["0"]);
    let pack = source(
        "to_f64",
        Dtype::U32,
        "double kernel(T a) { return packDouble2x32(uvec2(a, 0)); }",
    );
    Environment::NoContraction.check(
        &pack,
        "5",
        &["0x0000000000000005", "0", "-0"],
        &["0x0000000000000004"],
    );
    Environment::DenormPreserve.check(&pack, "5", &["0x0000000000000005"], &["0"]);
}

#[test]
fn a_double_packed_from_words_keeps_no_infinity() {
    let kernel = expression(
        "abs",
        Dtype::F64,
        "packDouble2x32(uvec2(0, a > 0.0 ? 0x7ff00000u : 0x3ff00000u))",
    );
    Environment::FloatControls2.check(&kernel, "1", &["inf", "5"], &[]);
    Environment::FloatControls2.check(&kernel, "-1", &["1"], &["5"]);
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
    Environment::Default.check(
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
    assert_eq!(
        judgement.reason,
        "no error that Vulkan permits in OpFMul and OpFAdd gives this result"
    );

    let judgement = judge(
        &backend,
        expression("add", F32, "float(float16_t(a)) + b"),
        DEFAULT,
        "2 3",
    );
    assert_eq!(judgement.verdict, Verdict::Driver);
}
