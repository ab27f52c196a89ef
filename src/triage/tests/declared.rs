//! Built-in kernels are wrong on an ideal device just as their headers declare.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use crate::device::Backend;
use crate::kernel::Kernel;
use crate::number::Dtype;
use crate::reference::{Cause, Mismatch, Operands};
use crate::testing::{
    all_controls, buffers, built_in_kernels, emulate, ideal, kernel_test, operands,
};
use crate::triage::Verdict;

struct Declaration {
    cause: String,
    /// The op and the dtype.
    label: String,
    operands: String,
}

fn declarations(kernel: &Kernel) -> Vec<Declaration> {
    let parse = |line: &str| {
        let (cause, case) = line.split_once(": ").unwrap();
        let words: Vec<_> = case.split(' ').collect();
        Declaration {
            cause: cause.into(),
            label: words[..2].join(" "),
            operands: words[2..].join(" "),
        }
    };
    kernel.declarations().map(parse).collect()
}

/// The cases that the kernel itself gets wrong, with their causes.
fn own_failures(kernel: &Kernel, cases: &[Operands]) -> Vec<(Operands, Cause)> {
    let backend = emulate(all_controls(), ideal);
    let test = kernel_test(kernel.clone());
    let explainer = test.explainer(&backend);
    // Without maintenance8, a remainder of negative numbers is undefined, and so not wrong.
    let modes = backend.modes(kernel).unwrap();
    let mode = modes.into_iter().find(|mode| mode.maintenance8);
    let form = buffers(kernel, mode.unwrap_or_default());
    let mut failures = Vec::new();
    for &case in cases {
        let got = explainer.runner.alone(form, case).unwrap();
        if let Some(mismatch) = Mismatch::confirm(&test.contract, case, got)
            && explainer.verdict(form, &mismatch).unwrap() == Verdict::Kernel
        {
            failures.push((case, explainer.classify(form, &mismatch).unwrap().cause));
        }
    }
    failures
}

#[test]
fn every_declared_case_is_wrong_for_its_cause() {
    let mut unchecked = BTreeSet::new();
    let mut checked = Vec::new();
    let mut mistakes = Vec::new();
    for kernel in built_in_kernels() {
        for declared in declarations(&kernel) {
            let path = &kernel.glsl().unwrap().path;
            let line = format!(
                "{path}: {}: {} {}",
                declared.cause, declared.label, declared.operands
            );
            if declared.label != kernel.reference.label().to_string() {
                unchecked.insert(line);
                continue;
            }
            let failures = own_failures(&kernel, &[operands(&kernel, &declared.operands)]);
            let cause = failures.first().map(|(_, cause)| cause.to_string());
            if cause.as_ref() != Some(&declared.cause) {
                mistakes.push(format!("{line} is {cause:?}"));
            }
            checked.push(line);
        }
    }
    unchecked.retain(|line| !checked.contains(line));
    assert!(mistakes.is_empty(), "{mistakes:#?}");
    assert!(unchecked.is_empty(), "no kernel takes {unchecked:#?}");
    assert!(checked.len() > 50, "only {} were declared", checked.len());
}

#[test]
fn no_built_in_kernel_is_wrong_in_a_way_that_it_does_not_declare() {
    let mut rng = Rng::with_seed(3);
    let mut undeclared = BTreeMap::new();
    for kernel in built_in_kernels() {
        let declared = declarations(&kernel);
        let test = kernel_test(kernel.clone());
        let cases = test.generator.sample(&mut rng, 32, 1);
        for (case, cause) in own_failures(&kernel, &cases) {
            if declared.iter().all(|each| each.cause != cause.to_string()) {
                let words = kernel.signature.operand_words(case, Dtype::show_exact);
                let line = format!(
                    "// wrong, {cause}: {} {}",
                    test.contract.label,
                    words.join(" ")
                );
                undeclared.insert((kernel.glsl().unwrap().path.clone(), cause), line);
            }
        }
    }
    assert!(undeclared.is_empty(), "{undeclared:#?}");
}
