//! The faults of findings that were stored before they had culprits.

use strum::VariantArray;

use super::liberty::Liberty;
use super::{Culprit, driver_fault, undefined};
use crate::triage::Verdict;

/// `None` where the reason does not settle the fault. That of `kernel` never does, since it named
/// the first instruction that rounded.
pub fn fault_of_old_reason(verdict: Verdict, reason: &str) -> Option<Culprit> {
    // A generated program's reason starts with the program, and a crash's with the crash.
    let reason = reason.rsplit("; ").next()?;
    let reason = match reason.strip_prefix("in ") {
        Some(rest) => after_program(rest)?,
        None => reason,
    };
    let (instruction, rule) = reason.split_once(' ')?;
    let fault = match verdict {
        Verdict::Undefined if rule.starts_with("is undefined") => undefined::fault(reason),
        Verdict::Permitted => liberty(rule)?.fault(instruction),
        Verdict::Driver => format!("{instruction} {}", driver_words(instruction, rule)?),
        _ => return None,
    };
    let mut culprit = Culprit::new(fault);
    culprit.instruction = (instruction != "RelaxedPrecision").then(|| instruction.into());
    Some(culprit)
}

/// What follows the first comma outside brackets.
fn after_program(text: &str) -> Option<&str> {
    let mut depth = 0;
    let is_outer_comma = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    let (_, rest) = text.split_once(is_outer_comma)?;
    Some(rest.trim_start())
}

fn liberty(rule: &str) -> Option<Liberty> {
    let mut all = Liberty::VARIANTS.iter().copied();
    all.find(|liberty| rule.starts_with(liberty.rule()))
}

/// Most rules were broken for several kinds of operand, which the reason does not tell apart.
fn driver_words(instruction: &str, rule: &str) -> Option<&'static str> {
    match instruction {
        _ if rule == "must be exact, or flush a subnormal to zero" => {
            Some(driver_fault::SUBNORMAL_OPERAND)
        }
        "Exp" | "Exp2" if rule.starts_with("must be within") => Some(driver_fault::INACCURATE),
        _ => None,
    }
}
