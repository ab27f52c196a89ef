//! A device's fault or liberty is blamed on the instruction that has it, wherever that stands.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use crate::device::Backend;
use crate::number::Dtype;
use crate::reference::Mismatch;
use crate::spirv::{EmulatedStep, Features, Opcode};
use crate::testing::{
    DEFAULT, STRICT, all_controls, buffers, emulate, instruction, judge, kernel_test, operands,
    source,
};
use crate::triage::{Culprit, Judgement, Verdict, fault_of_old_reason};

const SIGMOID: &str = "T kernel(T a) {\nT power = exp(-a);\nreturn 1.0 / (1.0 + power);\n}";
const FLOOR_DIVIDE: &str = "T kernel(T a, T b) {\nT quotient = a / b;\nreturn floor(quotient);\n}";

/// A device that is ideal but for one instruction, which it gives `change` of its first operand and
/// its ideal result.
fn device(features: Features, opcode: Opcode, change: fn(f64, f64) -> f64) -> impl Backend {
    emulate(features, move |step: &EmulatedStep| {
        if step.instruction != opcode {
            return step.ideal;
        }
        let dtype = step.result_dtype();
        let operand = step.typed_op.dtype.to_f64(step.operands[0]);
        dtype.nearest(change(operand, dtype.to_f64(step.ideal)))
    })
}

#[track_caller]
fn assert_blames(judgement: Judgement, verdict: Verdict, fault: &str, line: u32) -> Culprit {
    assert_eq!(judgement.verdict, verdict, "{}", judgement.reason);
    let culprit = judgement.culprit.unwrap();
    let found = culprit.location.as_ref().map(|location| location.line);
    assert_eq!((&*culprit.fault, found), (fault, Some(line)), "{culprit:?}");
    culprit
}

#[test]
fn of_two_that_may_be_inexact_the_one_that_is_gets_the_blame() {
    let one_up = |_, ideal: f64| f64::from((ideal as f32).next_up());
    let kernel = "T kernel(T a, T b) {\nT root = sqrt(b * b);\nreturn a / root;\n}";
    for (opcode, fault, line) in [
        (Opcode::Glsl(Glsl::Sqrt), "Sqrt is inexact", 2),
        (Opcode::Core(Core::FDiv), "OpFDiv is inexact", 3),
    ] {
        let backend = device(all_controls(), opcode, one_up);
        let judgement = judge(
            &backend,
            source("divide", Dtype::F32, kernel),
            DEFAULT,
            "3 2",
        );
        assert_blames(judgement, Verdict::Permitted, fault, line);
    }
}

#[test]
fn a_slight_liberty_is_blamed_on_the_instruction_that_takes_it() {
    let flush = |_, ideal: f64| {
        if ideal.abs() < 1e-38 {
            0.0 * ideal
        } else {
            ideal
        }
    };
    let lose_sign = |_, ideal: f64| ideal + 0.0;
    for (change, case, fault) in [
        (
            flush as fn(f64, f64) -> f64,
            "-1e-30 1e10",
            "subnormals are flushed to zero",
        ),
        (lose_sign, "-0 1", "the sign of zero is lost"),
    ] {
        let backend = device(Features::default(), Opcode::Core(Core::FDiv), change);
        let kernel = source("floor_divide", Dtype::F32, FLOOR_DIVIDE);
        let judgement = judge(&backend, kernel, DEFAULT, case);
        let culprit = assert_blames(judgement, Verdict::Permitted, fault, 2);
        assert_eq!(culprit.instruction.as_deref(), Some("OpFDiv"));
    }
}

#[test]
fn a_fault_that_hides_behind_a_liberty_is_named() {
    let backend = device(all_controls(), Opcode::Glsl(Glsl::Floor), |a, _| {
        a.ceil() - 1.0
    });
    let kernel = source("floor_divide", Dtype::F32, FLOOR_DIVIDE);
    let judgement = judge(&backend, kernel, DEFAULT, "6 3");
    assert_blames(judgement, Verdict::Permitted, "Floor is wrong", 3);
}

#[test]
fn a_drivers_fault_has_the_same_words_in_every_kernel_and_region() {
    let backend = device(all_controls(), Opcode::Glsl(Glsl::Exp), |_, ideal| {
        ideal * 1.01
    });
    let fault = "Exp is less accurate than Vulkan requires";
    let within = judge(
        &backend,
        source("sigmoid", Dtype::F32, SIGMOID),
        STRICT,
        "-1",
    );
    let culprit = assert_blames(within, Verdict::Driver, fault, 2);
    assert_eq!(culprit.operands, ["1"]);
    assert_eq!(culprit.exact.as_deref(), Some("2.7182817"));
    for (dtype, case) in [(Dtype::F32, "0"), (Dtype::F32, "1e-40"), (Dtype::F16, "1")] {
        let alone = judge(&backend, instruction("exp", dtype), DEFAULT, case);
        assert_eq!(alone.culprit.unwrap().fault, fault);
    }
}

#[test]
fn two_faults_of_one_instruction_have_different_words() {
    let backend = device(all_controls(), Opcode::Glsl(Glsl::RoundEven), |a, _| {
        if a > 1000.0 { a } else { a.round() }
    });
    for (case, fault) in [
        ("0.5", "RoundEven is wrong on ties"),
        ("-2.5", "RoundEven is wrong on ties"),
        ("2000.1", "RoundEven returns its operand unrounded"),
        ("2000.5", "RoundEven returns its operand unrounded"),
    ] {
        let judgement = judge(&backend, instruction("round", Dtype::F32), DEFAULT, case);
        assert_eq!(judgement.culprit.unwrap().fault, fault);
    }
}

#[test]
fn the_instruction_alone_fails_by_itself_with_its_constants() {
    let backend = device(all_controls(), Opcode::Core(Core::FMul), |_, ideal| {
        ideal + 1.0
    });
    let text = "T kernel(T a, T b) { T two = 2.0; return (a + b) * (two + two) / 4.0; }";
    let kernel = source("add", Dtype::F32, text);
    let form = buffers(&kernel, STRICT);
    let case = operands(&kernel, "1 2");
    let test = kernel_test(kernel);
    let explainer = test.explainer(&backend);
    let got = explainer.runner.alone(form, case).unwrap();
    let mismatch = Mismatch::confirm(&test.contract, case, got).unwrap();
    let alone = explainer
        .instruction_alone(form, &mismatch)
        .unwrap()
        .unwrap();
    assert_eq!(alone.form.to_string(), "buffer,literal+strict");
    assert_eq!(alone.contract.show_call(alone.operands), "multiply(3, 4)");
    let again = judge(&backend, alone.kernel, STRICT, "3 4");
    assert_eq!(again.culprit.unwrap().fault, "OpFMul is wrong");
}

#[test]
fn old_reasons_get_todays_words() {
    use Verdict::{Driver, Kernel, Permitted, Undefined};
    let fault = |verdict, reason| fault_of_old_reason(verdict, reason).map(|it| it.fault);
    for (verdict, reason, expected) in [
        (
            Permitted,
            "Floor may flush subnormals to zero",
            "subnormals are flushed to zero",
        ),
        (
            Permitted,
            "in min(a, b), FMin may give either zero",
            "the sign of zero is lost",
        ),
        (
            Permitted,
            "Tan need only be as accurate as sin(x) / cos(x)",
            "Tan is inexact",
        ),
        (
            Undefined,
            "OpSMod is undefined for a negative operand, unless the maintenance8 feature is enabled",
            "OpSMod is undefined for a negative operand",
        ),
        (
            Driver,
            "FrexpStruct must be exact, or flush a subnormal to zero",
            "FrexpStruct is wrong for a subnormal operand",
        ),
    ] {
        assert_eq!(fault(verdict, reason).as_deref(), Some(expected));
    }
    assert_eq!(fault(Driver, "OpFAdd must be correctly rounded"), None);
    assert_eq!(
        fault(
            Kernel,
            "Exp must round, so an ideal IEEE 754 device is wrong too"
        ),
        None
    );
}
