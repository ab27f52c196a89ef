//! A device that takes legal liberties at random is never accused, and sound kernels are right on it.

use fastrand::Rng;

use crate::device::Backend;
use crate::kernel::{Kernel, Plan, SOUND};
use crate::reference::{Mismatch, NO_OPERANDS};
use crate::testing::{
    all_controls, buffers, built_in_kernels, emulate, kernel_test, liberal, with_float_controls2,
};
use crate::triage::{Verdict, undefined_reliance};

#[test]
fn legal_liberties_never_earn_an_accusation() {
    let (mut rng, mut permitted) = (Rng::with_seed(1), 0);
    let on_floats = |kernel: &Kernel| {
        kernel.signature.input(0).is_float() && !kernel.signature.input(0).is_fp8()
    };
    for kernel in built_in_kernels()
        .into_iter()
        .filter(|kernel| kernel.name != SOUND && on_floats(kernel))
    {
        let features = if rng.bool() {
            all_controls()
        } else {
            with_float_controls2()
        };
        let (backend, test) = (emulate(features, liberal(rng.u64(..))), kernel_test(kernel));
        let form = buffers(
            &test.kernel,
            rng.choice(backend.modes(&test.kernel).unwrap()).unwrap(),
        );
        let (explainer, cases) = (
            test.explainer(&backend),
            test.generator.sample(&mut rng, 64, 2),
        );
        let program = explainer
            .runner
            .program(&Plan::alone(form, NO_OPERANDS))
            .unwrap();
        for operands in cases {
            // This device never rearranges, so even the first of the conditions for an accusation must fail.
            let (got, name) = (
                explainer.runner.alone(form, operands).unwrap(),
                &test.kernel.name,
            );
            let case = format!(
                "{} {name} {form}: {operands:x?} gave {got:x?}",
                test.contract.label
            );
            assert!(!program.model().unwrap().forbids(operands, got), "{case}");
            let Some(mismatch) = Mismatch::confirm(&test.contract, operands, got) else {
                continue;
            };
            let verdict = explainer.judge(form, &mismatch).unwrap().verdict;
            assert_ne!(verdict, Verdict::Driver, "{case}");
            permitted += usize::from(verdict == Verdict::Permitted);
        }
    }
    assert!(
        permitted > 2000,
        "the device took only {permitted} liberties"
    );
}

#[test]
fn sound_kernels_are_right_and_defined_in_every_form() {
    let (mut rng, mut forms) = (Rng::with_seed(2), 0);
    for kernel in built_in_kernels()
        .into_iter()
        .filter(|kernel| kernel.name == SOUND)
    {
        let (backend, test) = (
            emulate(all_controls(), liberal(rng.u64(..))),
            kernel_test(kernel),
        );
        let (runner, label) = (test.explainer(&backend).runner, test.contract.label);
        let sample = test.generator.sample(&mut rng, 32, 1);
        assert_eq!(
            undefined_reliance(&runner, &sample).unwrap(),
            None,
            "{label}"
        );
        for mode in backend.modes(&test.kernel).unwrap() {
            let mut cases: Vec<_> = runner
                .forms(mode)
                .into_iter()
                .zip(test.generator.sample(&mut rng, 27, 1))
                .collect();
            forms += cases.len();
            cases.extend(
                sample
                    .iter()
                    .map(|&operands| (buffers(&test.kernel, mode), operands)),
            );
            for (&(form, operands), got) in cases.iter().zip(runner.evaluate_mixed(&cases).unwrap())
            {
                let mismatch = Mismatch::confirm(&test.contract, operands, got);
                assert!(mismatch.is_none(), "{label} {form}: {mismatch:x?}");
            }
        }
    }
    assert!(forms > 500, "only {forms} forms were tried");
}
