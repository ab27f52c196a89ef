//! Whether a compiler's accepted fault has spread to other forms.
//!
//! A compiler has no version to go by, so the accepted example is tried again in every form.

use super::forms::{sort_forms, try_all_forms};
use crate::corpus::{Comparison, Finding, Forms};
use crate::device::PrepareResult;
use crate::device::runner::{KernelRunner, RunError, RunResult};
use crate::kernel::Form;
use crate::reference::{Cause, Operands};
use crate::triage::{Explainer, Verdict};

/// The forms in which an accepted finding's first example fails and passes now. `None` if they are
/// not compared. Each hang would cost a time limit.
pub fn forms_now(explainer: &Explainer, accepted: &Finding) -> RunResult<Option<Forms>> {
    let is_compared = accepted.class.verdict == Verdict::Compiler
        && accepted.class.cause != Cause::Hang
        && !accepted.forms.fails.is_empty();
    if !is_compared {
        return Ok(None);
    }
    let operands = accepted.examples[0].operands;
    if accepted.is_crash_or_hang() {
        return Ok(Some(crashing_forms(&explainer.runner, operands)?));
    }
    let outcomes = try_all_forms(&explainer.runner, &[operands])?;
    sort_forms(explainer, accepted, &outcomes[0]).map(Some)
}

/// The forms in which a case crashes. Those with constants share a program for each mode.
pub fn crashing_forms(runner: &KernelRunner, operands: Operands) -> PrepareResult<Forms> {
    // The given runner leaves out what is known to crash.
    let runner = KernelRunner::new(runner.backend, runner.kernel, runner.contract);
    let mut forms = Forms::default();
    for mode in runner.modes()? {
        for group in [vec![runner.buffer_form(mode)], runner.constant_forms(mode)] {
            let cases: Vec<_> = group.iter().map(|&form| (form, operands)).collect();
            let names = group.iter().map(ToString::to_string);
            match runner.evaluate_mixed(&cases) {
                Ok(_) => forms.passes.extend(names),
                Err(RunError::CrashOrHang(_)) => forms.fails.extend(names),
                Err(RunError::Refusal(_)) => {}
                Err(RunError::Other(error)) => return Err(error.into()),
            }
        }
    }
    Ok(forms)
}

/// Marks a sighting as worse if the accepted example fails in a form in which it did not. The
/// sighting then takes that example, so that a new acceptance is of the forms as they are now.
pub fn compare(seen: &mut Finding, accepted: &Finding, now: Forms) {
    let mut failing = now.fails.iter();
    let Some(form) = failing.find(|form| !accepted.forms.fails_as(form)) else {
        return;
    };
    let forms = Form::named(form, seen.contract.signature.arity());
    let words = forms.first().map_or(form.clone(), |form| form.in_words());
    let mut worse = Finding {
        comparison: Comparison::Worse(format!("it now also fails {words}")),
        examples: vec![accepted.examples[0]],
        forms: now.clone(),
        ..seen.clone()
    };
    worse.extend(seen);
    *seen = worse;
}
