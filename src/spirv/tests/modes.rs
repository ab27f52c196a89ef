//! What each float control permits.

use super::strictness::Strictness::*;
use crate::number::Dtype;
use crate::testing::{expression, instruction, source};

const F32: Dtype = Dtype::F32;

#[test]
fn only_ties_to_even_pins_the_rounding() {
    let add = instruction("add", F32);
    let narrow = instruction("to_f16", F32);
    for loose in [Plain, NoContraction] {
        loose.check(
            &add,
            "16777216 1",
            &["16777216", "16777218"],
            &["16777215", "16777220"],
        );
        loose.check(&narrow, "2049", &["2048", "2050"], &["2047", "2052"]);
    }
    TiesToEven.check(&add, "16777216 1", &["16777216"], &["16777218"]);
    TiesToEven.check(&narrow, "2049", &["2048"], &["2050"]);
    TiesToEven.check(
        &instruction("divide", F32),
        "7 7",
        &["0x3f7ffffe"],
        &["0x3f7ffffd"],
    );
}

#[test]
fn denorm_preserve_binds_only_the_listed_instructions() {
    let multiply = instruction("multiply", F32);
    let tiny = "0x00000002";
    Plain.check(
        &multiply,
        "0x00000001 2",
        &[tiny, "0", "-0"],
        &["0x00000003"],
    );
    DenormPreserve.check(&multiply, "0x00000001 2", &[tiny], &["0"]);
    DenormPreserve.check(&instruction("abs", F32), tiny, &[tiny], &["0"]);
    DenormPreserve.check(&instruction("ceil", F32), tiny, &["1", "0"], &["2"]);
    DenormPreserve.check(&instruction("divide", F32), "0x00000100 1", &["0"], &["1"]);
    DenormPreserve.check(
        &expression("abs", F32, "step(0.0, a)"),
        "0x80000001",
        &["0", "1"],
        &["2"],
    );
}

#[test]
fn a_result_that_would_round_up_to_normal_may_flush() {
    let case = "0x1p-126 0x1.fffffep-1";
    TiesToEven.check(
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
        Plain.check(&multiply, case, &[right, wrong], &[]);
        SpecialsPreserve.check(&multiply, case, &[right], &[wrong]);
        FloatControls2.check(&multiply, case, &[right], &[wrong]);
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
        FloatControls2.check(&kernel, case, permitted, forbidden);
        SpecialsPreserve.check(&kernel, case, forbidden, &[]);
    }
}

#[test]
fn denorm_preserve_binds_fma() {
    let fma = instruction("fma", F32);
    let case = "0x00000003 2 0x00000001";
    NoContraction.check(&fma, case, &["0x00000007", "0"], &["1"]);
    DenormPreserve.check(
        &fma,
        case,
        &["0x00000007"],
        &["0", "0x00000001", "0x00000006"],
    );
}

#[test]
fn a_conversion_may_cancel_with_the_one_back_until_float_controls2() {
    let kernel = expression("abs", F32, "float(float16_t(a))");
    TiesToEven.check(&kernel, "2049", &["2048", "2049"], &["2050", "2048.5"]);
    FloatControls2.check(&kernel, "2049", &["2048"], &["2049", "2050"]);
}

#[test]
fn cancellation_gives_either_zero_unless_the_rounding_is_pinned() {
    let subtract = instruction("subtract", F32);
    SpecialsPreserve.check(&subtract, "1 1", &["0", "-0"], &[]);
    SpecialsPreserve.check(&subtract, "0 -0", &["0"], &["-0"]);
    FloatControls2.check(&subtract, "1 1", &["0"], &["-0"]);
}

#[test]
fn packing_or_unpacking_a_double_may_flush_it() {
    let unpack = source(
        "to_u32",
        Dtype::F64,
        "uint kernel(T a) { return unpackDouble2x32(a).x; }",
    );
    NoContraction.check(&unpack, "0x0000000000000005", &["5", "0"], &["4"]);
    DenormPreserve.check(&unpack, "0x0000000000000005", &["5"], &["0"]);
    let pack = source(
        "to_f64",
        Dtype::U32,
        "double kernel(T a) { return packDouble2x32(uvec2(a, 0)); }",
    );
    NoContraction.check(
        &pack,
        "5",
        &["0x0000000000000005", "0", "-0"],
        &["0x0000000000000004"],
    );
    DenormPreserve.check(&pack, "5", &["0x0000000000000005"], &["0"]);
}

#[test]
fn a_double_packed_from_words_keeps_no_infinity() {
    let kernel = expression(
        "abs",
        Dtype::F64,
        "packDouble2x32(uvec2(0, a > 0.0 ? 0x7ff00000u : 0x3ff00000u))",
    );
    FloatControls2.check(&kernel, "1", &["inf", "5"], &[]);
    FloatControls2.check(&kernel, "-1", &["1"], &["5"]);
}
