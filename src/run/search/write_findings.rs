//! Findings from unwritten elements and stray writes.

use strum::VariantArray;

use super::kernel_test::KernelTest;
use crate::corpus::{Example, Finding};
use crate::device::runner::{KernelRunner, RunResult};
use crate::kernel::Form;
use crate::reference::{Cause, Operands};
use crate::triage::{Class, Verdict, judge_write, least_size};

/// For a case that writes wrongly in this way, in this form. One finding stands for all the sizes
/// that show it, with the least as its example. `None` if it turns out not to.
pub fn write_finding(
    test: &KernelTest,
    runner: &KernelRunner,
    cause: Cause,
    form: Form,
    operands: Operands,
) -> RunResult<Option<Finding>> {
    for &verdict in Verdict::VARIANTS {
        if let Some(known) = test.known_findings(Class { verdict, cause }).first() {
            let finding = test.finding_again(runner.device(), known, known.examples[0]);
            return Ok(Some(finding));
        }
    }
    let fails = |form| runner.write_fault(form, operands, cause);
    let Some(least) = least_size(runner, form, fails)? else {
        return Ok(None);
    };
    let Some(judgement) = judge_write(runner, least.form, operands, &least.failure)? else {
        return Ok(None);
    };
    let class = Class {
        verdict: judgement.verdict,
        cause,
    };
    let example = Example {
        index: Some(least.failure.element as u32),
        ..Example::without_result(&test.contract, least.form, operands)
    };
    let mut finding = test.finding(runner.device(), class, judgement, example);
    finding.forms.fails = vec![least.form.to_string()];
    Ok(Some(finding))
}
