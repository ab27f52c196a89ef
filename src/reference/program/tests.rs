use std::collections::BTreeSet;

use arbitrary::Unstructured;
use fastrand::Rng;

use super::operator::ARITHMETIC;
use super::{Dialect, GeneratedProgram, Language, Latitude, Layout};
use crate::number::Dtype;

fn native_dtypes() -> Vec<Dtype> {
    Dtype::ALL
        .iter()
        .copied()
        .filter(|it| it.is_native())
        .collect()
}

/// From so many tries.
fn programs(dtype: Dtype, tries: usize) -> Vec<GeneratedProgram> {
    let dialect = Dialect {
        language: Language::Glsl,
        dtypes: native_dtypes(),
    };
    let mut rng = Rng::with_seed(1);
    let mut generate = || {
        let mut bytes = [0; 256];
        rng.fill(&mut bytes);
        GeneratedProgram::generate(&mut Unstructured::new(&bytes), dtype, &dialect)
    };
    (0..tries).filter_map(|_| generate()).collect()
}

fn parse(text: &str) -> GeneratedProgram {
    GeneratedProgram::parse(text, Dtype::I32).unwrap()
}

fn value(text: &str, a: i32, b: i32) -> Option<i32> {
    let case = [(a as u32).into(), (b as u32).into(), 0, 0];
    parse(text).evaluate(case).map(|it| it.bits as i32)
}

#[test]
fn most_bytes_make_a_program_that_reads_back() {
    for dtype in native_dtypes() {
        let programs = programs(dtype, 200);
        assert!(programs.len() > 160, "{dtype}: {}", programs.len());
        for program in programs {
            let text = program.to_string();
            assert_eq!(GeneratedProgram::parse(&text, dtype).unwrap(), program);
        }
    }
}

#[test]
fn bad_text_is_refused() {
    let deep = "negative(".repeat(5000);
    for text in [
        "remainder(a, 0)",
        "left_shift(a, 32)",
        "add(a)",
        "add(a, 1:i64)",
        "less(a, b)",
        "a b",
        "exp(a)",
        "v0",
        "break if true; a",
        "if true { let v0 = a; } v0",
        "let v0 = a; let v0 = b; v0",
        "z(vector(a, b))",
        &deep,
    ] {
        assert!(GeneratedProgram::parse(text, Dtype::I32).is_err(), "{text}");
    }
}

#[test]
fn programs_have_the_values_that_the_languages_define() {
    let sum = "let v0 = 0; let v1 = 0; while less(v1, a) { break if equal(v1, b); \
               v0 = add(v0, v1); v1 = add(v1, 1); } v0";
    for (text, a, b, expected) in [
        ("trunc_divide(a, b)", -7, 2, Some(-3)),
        ("trunc_divide(a, b)", 7, 0, None),
        ("trunc_divide(a, b)", i32::MIN, -1, None),
        ("to_i32(to_u8(a))", -2, 0, Some(254)),
        ("to_i32(to_i8(a))", 254, 0, Some(-2)),
        ("find_msb(a)", -2, 0, Some(0)),
        ("find_lsb(a)", 0, 0, Some(-1)),
        ("extract_bits(a, 4, b)", 0xa0, 4, Some(-6)),
        ("extract_bits(a, 4, b)", 0xa0, 29, None),
        ("insert_bits(a, b, 4, 4)", -1, 2, Some(-209)),
        ("y(yx(vector(a, b)))", 5, 6, Some(5)),
        ("to_i32(y(as_i16x2(a)))", 0x0007_0003, 0, Some(7)),
        ("clip(0, a, b)", 2, 1, None),
        ("lookup(to_u32(a), 5, b)", 2, 0, None),
        (sum, 5, -1, Some(10)),
        (sum, 5, 3, Some(3)),
        (sum, 1000, -1, None),
    ] {
        assert_eq!(value(text, a, b), expected, "{text} of {a}, {b}");
    }
}

#[test]
fn an_evaluation_says_how_far_a_device_may_stray() {
    let latitude = |text: &str, a: f32| {
        let program = GeneratedProgram::parse(text, Dtype::F32).unwrap();
        program
            .evaluate([a.to_bits().into(), 0, 0, 0])
            .unwrap()
            .latitude
    };
    assert_eq!(latitude("add(a, 1)", 2.0), Latitude::Exact);
    assert_eq!(latitude("add(a, 1)", 1e-20), Latitude::Rounded);
    assert_eq!(latitude("fmin(multiply(a, a), 1)", 1e30), Latitude::Special);
}

#[test]
fn the_generator_reaches_every_construct() {
    let mut programs = programs(Dtype::I32, 3000);
    programs.extend(self::programs(Dtype::F32, 1000));
    let texts: Vec<_> = programs.iter().map(ToString::to_string).collect();
    let mut wanted: Vec<_> = ARITHMETIC.iter().map(|it| format!("{it}(")).collect();
    // Only the other languages have it.
    wanted.retain(|name| name != "fmod(");
    let others =
        "select( choose( lookup( component( vector( any( spec( as_ to_i8( while else break";
    wanted.extend(others.split(' ').map(String::from));
    for word in wanted {
        assert!(texts.iter().any(|text| text.contains(&word)), "{word}");
    }
    let patterns: BTreeSet<_> = programs.iter().map(GeneratedProgram::pattern).collect();
    for shape in [
        "trunc_divide(multiply(c, x), c)",
        "right_shift(left_shift(x, ",
    ] {
        let shape = shape.replace("(c, x)", "(x, c)");
        assert!(patterns.iter().any(|it| it.contains(&shape)), "{shape}");
    }
}

#[test]
fn a_combined_program_is_each_of_its_parts() {
    let programs = programs(Dtype::I16, 40);
    let parts: Vec<_> = programs.iter().collect();
    let mut rng = Rng::with_seed(2);
    for layout in [Layout::Branches, Layout::Straight] {
        let combined = GeneratedProgram::combine(&parts, layout);
        assert!(combined.is_well_formed());
        for (position, part) in parts.iter().enumerate() {
            for case in part.draw_cases(&mut rng, 4) {
                let among = combined.evaluate(GeneratedProgram::choosing(position, case));
                let alone = part.evaluate(case);
                assert_eq!(among.map(|it| it.bits), alone.map(|it| it.bits), "{part}");
            }
        }
    }
}

#[test]
fn simpler_programs_are_smaller_and_read_back() {
    let mut rng = Rng::with_seed(3);
    for dtype in [Dtype::U8, Dtype::F32] {
        for program in programs(dtype, 12) {
            let case = program.draw_cases(&mut rng, 1)[0];
            for candidate in program.simpler(case) {
                let simpler = candidate.program;
                assert!(simpler.size() < program.size());
                let read = GeneratedProgram::parse(&simpler.to_string(), dtype).unwrap();
                assert_eq!(read, simpler);
            }
        }
    }
}

#[test]
fn a_pattern_has_operators_and_kinds_of_constants_but_no_widths() {
    let narrow = parse("to_i32(right_shift(multiply(8:u8, to_u8(b)), 3:u8))");
    let wide = parse("right_shift(multiply(a, 64), 7)");
    assert_eq!(narrow.pattern(), "right_shift(multiply(x, 2^k), c)");
    assert_eq!(wide.pattern(), narrow.pattern());

    let larger = parse("let v0 = multiply(4, not(b)); add(right_shift(v0, 1), a)");
    assert!(larger.shape().contains(&wide.shape()));
    let other = parse("right_shift(multiply(a, 63), 7)");
    assert!(!other.shape().contains(&wide.shape()));
}
