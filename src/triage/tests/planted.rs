//! A fault planted in a device is found, shrunk, named and blamed on the right party.

use std::sync::atomic::AtomicBool;

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use crate::corpus::{Corpus, Finding};
use crate::device::Backend;
use crate::kernel::Mode;
use crate::number::Dtype;
use crate::reference::Cause;
use crate::reference::table::{TypedOp, oracle};
use crate::run::search::{Budget, Campaign, KernelChoice, Selection, Shard, Summary, WorkerPool};
use crate::spirv::{EmulatedStep, Features, Opcode};
use crate::testing::{DEFAULT, STRICT, all_controls, emulate, ideal, instruction, judge};
use crate::triage::{Class, Verdict};

/// Fuzzes an op's own instruction in every form.
fn campaign(op: &str, dtype: Dtype, features: Features, pick: fn(&EmulatedStep) -> u64) -> Summary {
    let folder = tempfile::tempdir().unwrap();
    let corpus = Corpus::at(&folder.path().join("corpus"));
    let selection = Selection {
        op: vec![op.into()],
        dtype: vec![dtype.to_string()],
        kernels: KernelChoice {
            kernel: vec!["instruction".into()],
            ..KernelChoice::default()
        },
        ..Selection::default()
    };
    let labels = selection.labels().unwrap();
    let work = selection.work(folder.path(), &labels).unwrap();
    let connect = || anyhow::Ok(Box::new(emulate(features.clone(), pick)) as Box<dyn Backend>);
    let pool = WorkerPool {
        connect: &connect,
        threads: 1,
        shard: Shard::WHOLE,
        deadline: None,
        interrupted: &AtomicBool::new(false),
    };
    let campaign = Campaign {
        work: &work,
        corpus: &corpus,
        pool,
        budget: Budget::Cases(6000),
        seed: 1,
    };
    campaign.run(|_| {}).unwrap()
}

fn operand(step: &EmulatedStep, index: usize) -> f32 {
    f32::from_bits(step.operands[index] as u32)
}

fn replace(step: &EmulatedStep, name: Opcode, result: impl FnOnce() -> u64) -> u64 {
    if step.instruction == name {
        result()
    } else {
        step.ideal
    }
}

fn replace_f32(step: &EmulatedStep, name: Opcode, function: fn(f32, f32) -> f32) -> u64 {
    replace(step, name, || {
        function(operand(step, 0), operand(step, 1))
            .to_bits()
            .into()
    })
}

fn listing(summary: &Summary) -> Vec<(Class, String)> {
    summary
        .findings
        .iter()
        .map(|finding| (finding.class, finding.describe(&finding.examples[0])))
        .collect()
}

#[track_caller]
fn found<'a>(summary: &'a Summary, verdict: Verdict, cause: Cause, example: &str) -> &'a Finding {
    let wanted = (Class { verdict, cause }, example.to_string());
    let position = listing(summary).iter().position(|entry| *entry == wanted);
    &summary.findings[position.unwrap_or_else(|| panic!("no {wanted:?} in {:?}", listing(summary)))]
}

#[track_caller]
fn assert_no_accusation(summary: &Summary) {
    assert!(
        summary
            .findings
            .iter()
            .all(|finding| finding.class.verdict != Verdict::Driver),
        "{:?}",
        listing(summary)
    );
}

#[test]
fn floor_as_the_identity() {
    let summary = campaign("floor", Dtype::F32, all_controls(), |step| {
        replace_f32(step, Opcode::Glsl(Glsl::Floor), |a, _| a)
    });
    let finding = found(
        &summary,
        Verdict::Driver,
        Cause::Identity,
        "floor(0.1) = 0.1, expected 0",
    );
    assert_eq!(finding.reason, "Floor must be correctly rounded");
    assert_eq!(finding.forms.passes, [""; 0]);
    assert_eq!(summary.findings.len(), 1, "{:?}", listing(&summary));
}

#[test]
fn round_even_with_ties_away() {
    let summary = campaign("round", Dtype::F32, all_controls(), |step| {
        replace_f32(step, Opcode::Glsl(Glsl::RoundEven), |a, _| a.round())
    });
    found(
        &summary,
        Verdict::Driver,
        Cause::TiesAway,
        "round(0.5) = 1, expected 0",
    );
    assert_eq!(summary.findings.len(), 1, "{:?}", listing(&summary));
}

fn divide_four_ulp_off(step: &EmulatedStep) -> u64 {
    replace_f32(step, Opcode::Core(Core::FDiv), |a, b| {
        let off = f32::from_bits((a / b).to_bits().wrapping_sub(4));
        if (a / b).is_normal() && off.is_normal() {
            off
        } else {
            a / b
        }
    })
}

#[test]
fn division_four_ulp_off() {
    let summary = campaign("divide", Dtype::F32, all_controls(), divide_four_ulp_off);
    let finding = found(
        &summary,
        Verdict::Driver,
        Cause::ApproximateDivide,
        "1 / 1 = 0.99999976, expected 1",
    );
    assert!(
        finding.reason.starts_with("OpFDiv must be within 2.5 ULP"),
        "{}",
        finding.reason
    );
}

#[test]
fn a_vector_is_judged_as_its_components_are() {
    let backend = emulate(all_controls(), |step| {
        replace_f32(step, Opcode::Core(Core::FAdd), |a, b| a + b + 1.0)
    });
    let judgement = judge(
        &backend,
        instruction("add", Dtype::F32),
        Mode {
            vector: true,
            ..DEFAULT
        },
        "1 2",
    );
    assert_eq!(judgement.verdict, Verdict::Driver);
}

#[test]
fn division_by_a_reciprocal_is_permitted() {
    let summary = campaign("divide", Dtype::F32, all_controls(), |step| {
        replace_f32(step, Opcode::Core(Core::FDiv), |a, b| a * (1.0 / b))
    });
    found(
        &summary,
        Verdict::Permitted,
        Cause::ReciprocalMultiply,
        "5 / 3 = 1.6666667, expected 1.6666666",
    );
    assert_no_accusation(&summary);
}

fn modulo_with_dividend_sign(step: &EmulatedStep) -> u64 {
    replace(step, Opcode::Core(Core::SMod), || {
        (step.operands[0] as i32 % step.operands[1] as i32) as u32 as u64
    })
}

#[test]
fn modulo_with_the_dividend_sign_is_undefined_without_maintenance8() {
    let summary = campaign(
        "remainder",
        Dtype::I32,
        Features::default(),
        modulo_with_dividend_sign,
    );
    let finding = found(
        &summary,
        Verdict::Undefined,
        Cause::DividendSign,
        "-1 % 2 = -1, expected 1",
    );
    assert_eq!(
        finding.reason,
        "OpSMod is undefined for a negative operand, unless the maintenance8 feature is enabled"
    );
    assert_no_accusation(&summary);
    assert!(summary.warnings.is_empty());
}

#[test]
fn modulo_with_the_dividend_sign_breaks_maintenance8() {
    let summary = campaign(
        "remainder",
        Dtype::I32,
        all_controls(),
        modulo_with_dividend_sign,
    );
    let finding = found(
        &summary,
        Verdict::Driver,
        Cause::DividendSign,
        "-1 % 2 = -1, expected 1",
    );
    assert!(finding.examples[0].form.mode.maintenance8);
    assert_eq!(
        finding.reason,
        "SPIR-V defines the result of OpSMod exactly"
    );
    found(
        &summary,
        Verdict::Undefined,
        Cause::DividendSign,
        "-1 % 2 = -1, expected 1",
    );
}

#[test]
fn a_remainder_that_is_right_by_luck_is_a_warning_and_no_finding() {
    let summary = campaign("fmod", Dtype::I32, Features::default(), ideal);
    assert_eq!(listing(&summary), []);
    let [warning] = &summary.warnings[..] else {
        panic!("{:?}", summary.warnings)
    };
    assert!(
        warning
            .reason
            .starts_with("OpSRem is undefined for a negative operand"),
        "{warning:?}"
    );
    assert!(warning.operands.iter().any(|&bits| (bits as i32) < 0));
}

#[test]
fn signed_division_as_unsigned() {
    let summary = campaign("trunc_divide", Dtype::I32, all_controls(), |step| {
        let unsigned = TypedOp {
            dtype: Dtype::U32,
            ..step.typed_op
        };
        replace(step, Opcode::Core(Core::SDiv), || {
            oracle::expected(unsigned, step.operands)[0]
        })
    });
    found(
        &summary,
        Verdict::Driver,
        Cause::TreatedAsUnsigned,
        "trunc_divide(1, -1) = 0, expected -1",
    );
    assert_eq!(summary.findings.len(), 1, "{:?}", listing(&summary));
}

fn flush(step: &EmulatedStep) -> u64 {
    let dtype = step.typed_op.dtype;
    dtype.flushed(oracle::expected(step.typed_op, step.operands.map(|bits| dtype.flushed(bits)))[0])
}

#[test]
fn flushing_is_permitted_without_denorm_preserve() {
    let summary = campaign("multiply", Dtype::F32, Features::default(), flush);
    let finding = found(
        &summary,
        Verdict::Permitted,
        Cause::FlushToZero,
        "multiply(1e-38, 1) = 0, expected 1e-38",
    );
    assert_eq!(finding.reason, "OpFMul may flush subnormals to zero");
    assert_no_accusation(&summary);
}

#[test]
fn flushing_breaks_denorm_preserve() {
    let summary = campaign("multiply", Dtype::F32, all_controls(), flush);
    let finding = found(
        &summary,
        Verdict::Driver,
        Cause::FlushToZero,
        "multiply(1e-38, 1) = 0, expected 1e-38",
    );
    assert!(
        finding
            .examples
            .iter()
            .all(|example| example.form.mode.strict)
    );
}

#[test]
fn exp_far_off() {
    let summary = campaign("exp", Dtype::F32, all_controls(), |step| {
        replace(step, Opcode::Glsl(Glsl::Exp), || {
            (f32::from_bits(step.ideal as u32) * 1.001).to_bits().into()
        })
    });
    found(
        &summary,
        Verdict::Driver,
        Cause::Inaccurate,
        "exp(1) = 2.7210002, expected 2.7182817",
    );
}

#[test]
fn a_rare_fault_shows_behind_a_common_one() {
    let summary = campaign("floor", Dtype::F32, all_controls(), |step| {
        replace_f32(step, Opcode::Glsl(Glsl::Floor), |a, _| {
            if a == 7.0 { 6.0 } else { a.trunc() }
        })
    });
    found(
        &summary,
        Verdict::Driver,
        Cause::Truncation,
        "floor(-0.1) = -0, expected -1",
    );
    found(
        &summary,
        Verdict::Driver,
        Cause::OffByOne,
        "floor(7) = 6, expected 7",
    );
}

#[test]
fn f64_has_no_leeway_on_a_tie_that_f32_holds() {
    let backend = emulate(all_controls(), |_| 1f64.to_bits());
    let judgement = judge(&backend, instruction("round", Dtype::F64), DEFAULT, "1.5");
    assert_eq!(
        (judgement.verdict, &*judgement.reason),
        (Verdict::Driver, "RoundEven must be correctly rounded")
    );
}

#[test]
fn frexp_of_a_subnormal_is_exact_or_flushed() {
    let frexp = |significand: f32| {
        let backend = emulate(all_controls(), move |_| significand.to_bits().into());
        judge(&backend, instruction("frexp", Dtype::F32), STRICT, "1e-38").verdict
    };
    assert_eq!(
        [0.0, 1e-38, 0.5, 0.925_352_93].map(frexp),
        [
            Verdict::Permitted,
            Verdict::Permitted,
            Verdict::Driver,
            Verdict::Driver
        ]
    );
}
