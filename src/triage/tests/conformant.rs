//! A device that takes legal liberties at random is never accused, and sound kernels are right on
//! it.

use fastrand::Rng;

use crate::device::Backend;
use crate::kernel::{Kernel, Plan, SOUND};
use crate::reference::{Mismatch, NO_OPERANDS};
use crate::testing::{
    all_controls, buffers, built_in_kernels, emulate, kernel_test, liberal, with_float_controls2,
};
use crate::triage::{Verdict, undefined_reliance};

fn is_on_floats(kernel: &Kernel) -> bool {
    let dtype = kernel.signature.input(0);
    dtype.is_float() && !dtype.is_fp8()
}

/// Runs a kernel in one form, and counts the wrong results that are judged permitted.
fn count_liberties(kernel: Kernel, rng: &mut Rng) -> usize {
    let features = if rng.bool() {
        all_controls()
    } else {
        with_float_controls2()
    };
    let backend = emulate(features, liberal(rng.u64(..)));
    let mode = rng.choice(backend.modes(&kernel).unwrap()).unwrap();
    let form = buffers(&kernel, mode);
    let name = format!("{} {} {form}", kernel.reference.label(), kernel.name);
    let test = kernel_test(kernel);
    let explainer = test.explainer(&backend);
    let runner = &explainer.runner;
    let program = runner.program(&Plan::alone(form, NO_OPERANDS)).unwrap();
    let mut permitted = 0;
    for operands in test.generator.sample(rng, 64, 2) {
        let got = runner.alone(form, operands).unwrap();
        let case = format!("{name}: {operands:x?} gave {got:x?}");
        // This device never rearranges, so even the first condition for an accusation must fail.
        assert!(!program.model().unwrap().forbids(operands, got), "{case}");
        if let Some(mismatch) = Mismatch::confirm(&test.contract, operands, got) {
            let verdict = explainer.judge(form, &mismatch).unwrap().verdict;
            assert_ne!(verdict, Verdict::Driver, "{case}");
            permitted += usize::from(verdict == Verdict::Permitted);
        }
    }
    permitted
}

#[test]
fn legal_liberties_never_earn_an_accusation() {
    let mut rng = Rng::with_seed(1);
    let mut permitted = 0;
    for kernel in built_in_kernels() {
        if kernel.name != SOUND && is_on_floats(&kernel) {
            permitted += count_liberties(kernel, &mut rng);
        }
    }
    assert!(
        permitted > 2000,
        "the device took only {permitted} liberties"
    );
}

/// Asserts that a kernel is right and defined, and counts the forms that it was tried in.
fn check_sound(kernel: Kernel, rng: &mut Rng) -> usize {
    let backend = emulate(all_controls(), liberal(rng.u64(..)));
    let test = kernel_test(kernel);
    let label = test.contract.label;
    let runner = test.explainer(&backend).runner;
    let sample = test.generator.sample(rng, 32, 1);
    let undefined = undefined_reliance(&runner, &sample).unwrap();
    assert_eq!(undefined, None, "{label}");
    let mut form_count = 0;
    for mode in backend.modes(&test.kernel).unwrap() {
        let one_for_each_form = test.generator.sample(rng, 27, 1);
        let forms = std::iter::once(runner.buffer_form(mode)).chain(runner.constant_forms(mode));
        let mut cases: Vec<_> = forms.zip(one_for_each_form).collect();
        form_count += cases.len();
        let from_buffers = buffers(&test.kernel, mode);
        cases.extend(sample.iter().map(|&operands| (from_buffers, operands)));
        let results = runner.evaluate_mixed(&cases).unwrap();
        for ((form, operands), got) in cases.into_iter().zip(results) {
            let mismatch = Mismatch::confirm(&test.contract, operands, got);
            assert!(mismatch.is_none(), "{label} {form}: {mismatch:x?}");
        }
    }
    form_count
}

#[test]
fn sound_kernels_are_right_and_defined_in_every_form() {
    let mut rng = Rng::with_seed(2);
    let mut forms = 0;
    for kernel in built_in_kernels() {
        if kernel.name == SOUND {
            forms += check_sound(kernel, &mut rng);
        }
    }
    assert!(forms > 500, "only {forms} forms were tried");
}
