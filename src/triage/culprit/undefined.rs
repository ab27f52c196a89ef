//! The culprit of `undefined`: the instruction that leaves the value undefined.

use super::Culprit;
use super::subject::{Subject, show_operands};
use crate::spirv::{Undefined, Widening};
use crate::triage::{Judgement, Verdict};

/// `why` must come from the subject's own module.
pub fn judge(subject: &Subject, why: Undefined) -> Judgement {
    let reason = why.to_string();
    let mut culprit = Culprit::new(fault(&reason));
    culprit.instruction = Some(why.instruction.to_string());
    if let Some(id) = why.id {
        let mut run = subject.observe(|run| run.widened(Widening::NONE));
        culprit.operands = show_operands(run.undefined_operands.remove(&id).unwrap_or_default());
        culprit.location = subject.location(id);
    }
    Verdict::Undefined.because(reason).blaming(culprit)
}

/// The reason without its way out. The kinds of clamp share one rule, and one name in every language.
pub(super) fn fault(reason: &str) -> String {
    let rule = reason.split(", unless").next().unwrap_or(reason);
    match rule.split_once(' ') {
        Some((instruction, rest)) if instruction.ends_with("Clamp") => format!("Clamp {rest}"),
        _ => rule.into(),
    }
}
