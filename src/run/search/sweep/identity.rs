//! What must be unchanged for a sweep to go on where an earlier one stopped.

use sha1_smol::Sha1;

use crate::device::Backend;
use crate::reference::Checker;
use crate::run::search::fixed_cases::FixedCases;
use crate::run::search::kernel_test::KernelTest;

/// A hash of the kernel, its configuration and space, and the compiler and device that run it.
pub fn identity(test: &KernelTest, backend: &dyn Backend) -> String {
    let kernel = &test.kernel;
    let built_in_text = kernel.glsl().map_or("", |glsl| &glsl.text);
    let parts = (
        test.contract.label,
        &kernel.name,
        &test.configuration,
        test.text().unwrap_or(built_in_text),
        backend.device(),
        env!("CARGO_PKG_VERSION"),
    );
    let mut hash = Sha1::from(format!("{parts:?}"));
    // What stops the compiler here stops the sweep too, which reports it.
    hash.update(&backend.compiler_output(kernel).unwrap_or_default());
    hash.digest().to_string()
}

/// A hash of which fixed cases are wrong. A rebuilt driver, or a Python kernel's imports, can
/// change under one identity.
pub fn behaviour(test: &KernelTest, backend: &dyn Backend) -> String {
    let wrong = wrong_fixed_cases(test, backend);
    Sha1::from(format!("{wrong:?}")).digest().to_string()
}

/// Each by its lane and region. `None` if they cannot be run, which the sweep will meet and report.
fn wrong_fixed_cases(test: &KernelTest, backend: &dyn Backend) -> Option<Vec<(usize, usize)>> {
    let explainer = test.explainer(backend);
    let runner = &explainer.runner;
    let fixed = FixedCases::choose(&explainer, runner.plain_form()).ok()??;
    let batch = runner.evaluate(fixed.form, &fixed.cases).ok()?;
    Checker::new(&test.contract, 0).wrong_lanes(&batch).ok()
}
