//! A device that takes legal liberties at random is never accused, and sound kernels are right on it.

use fastrand::Rng;
use ulpfuzz::device::Backend;
use ulpfuzz::kernel::{self, Kernel, Plan, SOUND};
use ulpfuzz::op::Signature;
use ulpfuzz::screen::Mismatch;
use ulpfuzz::triage::{Verdict, undefined_reliance};

use crate::bench::{buffers, test};
use crate::emulator::{all_controls, emulate, liberal, with_float_controls2};

fn built_in() -> impl Iterator<Item = Kernel> {
    Signature::all().flat_map(kernel::built_in)
}

#[test]
fn legal_liberties_never_earn_an_accusation() {
    let (mut rng, mut permitted) = (Rng::with_seed(1), 0);
    let on_floats =
        |kernel: &Kernel| kernel.signature.dtype.is_float() && !kernel.signature.dtype.is_fp8();
    for kernel in built_in().filter(|kernel| kernel.name != SOUND && on_floats(kernel)) {
        let features = if rng.bool() {
            all_controls()
        } else {
            with_float_controls2()
        };
        let (backend, test) = (emulate(features, liberal(rng.u64(..))), test(kernel));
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
            .program(&Plan::alone(form, [0; 3]))
            .unwrap();
        for operands in cases {
            // This device never rearranges, so even the first of the conditions for an accusation must fail.
            let (got, name) = (
                explainer.runner.alone(form, operands).unwrap(),
                &test.kernel.name,
            );
            let case = format!(
                "{} {name} {form}: {operands:x?} gave {got:x?}",
                test.contract.signature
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
    for kernel in built_in().filter(|kernel| kernel.name == SOUND) {
        let (backend, test) = (emulate(all_controls(), liberal(rng.u64(..))), test(kernel));
        let (runner, signature) = (test.explainer(&backend).runner, test.contract.signature);
        let sample = test.generator.sample(&mut rng, 32, 1);
        assert_eq!(
            undefined_reliance(&runner, &sample).unwrap(),
            None,
            "{signature}"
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
                assert!(mismatch.is_none(), "{signature} {form}: {mismatch:x?}");
            }
        }
    }
    assert!(forms > 500, "only {forms} forms were tried");
}
