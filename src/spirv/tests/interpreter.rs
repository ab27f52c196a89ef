//! What the interpreter models, and what it declines to.

use crate::device::Fault;
use crate::device::runner::CrashOrHang;
use crate::kernel::{Feed, Form, Plan};
use crate::number::Dtype;
use crate::reference::NO_OPERANDS;
use crate::spirv::Features;
use crate::testing::{
    DEFAULT, all_controls, buffers, emulate, expression, ideal, judge, kernel_test, operands,
    results, source, with_model,
};
use crate::triage::{Verdict, judge_crash};

/// Zero, the ends of each range, and for floats the subnormals, infinities and NaN, with both
/// signs.
fn edge_values(dtype: Dtype) -> Vec<u64> {
    let magnitudes = match dtype.format() {
        Some(format) => {
            let normal = 1 << format.fraction_bits;
            [
                0,
                1,
                normal - 1,
                normal,
                dtype.nearest(0.1),
                format.max_finite(),
                format.overflow(),
                format.nan(),
            ]
            .into()
        }
        None => vec![0, 1, dtype.sign_bit() - 2, dtype.sign_bit() - 1],
    };
    magnitudes
        .into_iter()
        .flat_map(|bits| [bits, bits | dtype.sign_bit()])
        .collect()
}

#[test]
fn constant_operands_reach_the_kernel_bit_for_bit() {
    let backend = emulate(all_controls(), ideal);
    for &dtype in Dtype::ALL {
        // Types that GLSL lacks come back as integers, since the harness would round a float
        // result.
        let kernel = match dtype {
            Dtype::BF16 => source(
                "to_u32",
                dtype,
                "uint kernel(T a) { return floatBitsToUint(a) >> 16; }",
            ),
            _ if dtype.is_fp8() => source("to_u32", dtype, "uint kernel(T a) { return a; }"),
            _ => expression("abs", dtype, "a"),
        };
        let test = kernel_test(kernel);
        let cases: Vec<_> = edge_values(dtype)
            .into_iter()
            .map(|bits| [bits, 0, 0, 0])
            .collect();
        for feed in [Feed::Literal, Feed::Spec] {
            let form = Form::all(1, DEFAULT, &[feed])[0];
            let batch = test
                .explainer(&backend)
                .runner
                .evaluate(form, &cases)
                .unwrap();
            for (lane, case) in cases.iter().enumerate() {
                assert_eq!(batch.results(lane)[0], case[0], "{dtype} {form}");
            }
        }
    }
}

#[test]
fn an_unmodelled_instruction_is_unexplained() {
    let kernel = expression("hypot", Dtype::F32, "length(vec2(a, b))");
    let judgement = judge(&emulate(all_controls(), ideal), kernel, DEFAULT, "3 4");
    assert_eq!(
        (judgement.verdict, &*judgement.reason),
        (
            Verdict::Unexplained,
            "the interpreter does not model Length"
        )
    );
}

#[test]
fn a_kernel_that_is_wrong_on_an_ideal_device_takes_the_blame() {
    let kernel = expression("floor_divide", Dtype::F32, "floor(a / b)");
    let judgement = judge(&emulate(all_controls(), ideal), kernel, DEFAULT, "1 0.1");
    assert_eq!(judgement.verdict, Verdict::Kernel);
    assert_eq!(
        judgement.reason,
        "OpFDiv loses precision, and the result is right if it does not"
    );
}

#[test]
fn instructions_defined_by_a_formula_have_an_ideal_result_and_no_bound() {
    let quantize = "spirv_instruction(id = 116) float quantize(float a);\nT kernel(T a, T b) { return quantize(a) + quantize(b); }";
    for (kernel, case, expected) in [
        (expression("add", Dtype::F32, "mix(a, b, 0.25)"), "4 8", "5"),
        (
            expression("add", Dtype::F32, "radians(a)"),
            "180 0",
            "3.1415927",
        ),
        (
            expression("add", Dtype::F32, "degrees(a)"),
            "1 0",
            "57.29578",
        ),
        (
            expression("add", Dtype::F32, "dot(vec3(a, b, a), vec3(2, 3, 5))"),
            "1 10",
            "37",
        ),
        (source("add", Dtype::F32, quantize), "1.0001 1e-5", "1"),
    ] {
        let operands = operands(&kernel, case);
        let [expected, _] = results(&kernel, expected);
        let far_off = results(&kernel, "1000");
        let plan = Plan::alone(buffers(&kernel, DEFAULT), operands);
        let name = &kernel.name;
        with_model(&kernel, Features::default(), &plan, |model| {
            assert_eq!(model.ideal(operands).results, Ok(vec![expected]), "{name}");
            assert!(!model.forbids(operands, far_off), "{name}");
        });
    }
}

#[test]
fn debug_instructions_are_ignored() {
    let glsl = "#extension GL_EXT_debug_printf : enable\nT kernel(T a) { debugPrintfEXT(\"%d\", a); return -a; }";
    let kernel = source("negative", Dtype::I32, glsl);
    let plan = Plan::alone(buffers(&kernel, DEFAULT), NO_OPERANDS);
    let ideal = with_model(&kernel, Features::default(), &plan, |model| {
        model.ideal(operands(&kernel, "-5"))
    });
    assert_eq!(ideal.results, Ok(vec![5]));
}

#[test]
fn a_hang_is_the_drivers_only_if_every_device_must_finish() {
    let verdict = |dtype: Dtype| {
        let kernel = source(
            "abs",
            dtype,
            "T kernel(T a) { while (a != T(1)) a /= T(3); return a; }",
        );
        let crash = CrashOrHang {
            fault: Fault::Hang,
            form: buffers(&kernel, DEFAULT),
            operands: operands(&kernel, "9"),
            alone: true,
        };
        let backend = emulate(all_controls(), ideal);
        let test = kernel_test(kernel);
        let (_, judgement) = judge_crash(&test.explainer(&backend).runner, &crash).unwrap();
        judgement.verdict
    };
    assert_eq!(
        [Dtype::U32, Dtype::F32].map(verdict),
        [Verdict::Driver, Verdict::Unexplained]
    );
}
