//! Trying shrunk cases in every form.

use anyhow::Result;

use crate::backend::supported;
use crate::corpus::Forms;
use crate::kernel::Form;
use crate::op::{Operands, Results};
use crate::screen::Mismatch;
use crate::subject::Subject;

/// For each case, its result in every form that the device has.
pub fn survey(subject: &Subject, cases: &[Operands]) -> Result<Vec<Vec<(Form, Results)>>> {
    let mut outcomes = vec![Vec::new(); cases.len()];
    for mode in subject.backend.modes(subject.kernel)? {
        let forms = subject.forms(mode);
        let Ok(plain) = supported(subject.evaluate(forms[0], cases))? else { continue };
        let others: Vec<_> =
            cases.iter().flat_map(|&operands| forms[1..].iter().map(move |&form| (form, operands))).collect();
        let mut results = supported(subject.evaluate_mixed(&others))?.unwrap_or_default().into_iter();
        for (index, outcome) in outcomes.iter_mut().enumerate() {
            outcome.push((forms[0], plain.results(index)));
            outcome.extend(forms[1..].iter().copied().zip(&mut results));
        }
    }
    Ok(outcomes)
}

/// Names a set of forms, with `any` for all that a mode has.
pub fn name_forms(chosen: &[Form], all: &[(Form, Results)]) -> Vec<String> {
    let whole_mode = |form: &Form| {
        let siblings = || all.iter().filter(|(other, _)| other.mode == form.mode);
        siblings().count() > 1 && siblings().all(|(other, _)| chosen.contains(other))
    };
    let mut names: Vec<_> = chosen
        .iter()
        .map(|form| if whole_mode(form) { format!("any{}", form.mode) } else { form.to_string() })
        .collect();
    names.dedup();
    names
}

/// Parts the forms into those that fail and those that pass. The one in which the case was found fails.
pub fn sort_forms(subject: &Subject, found_in: Form, operands: Operands, outcomes: &[(Form, Results)]) -> Forms {
    let fails = |&(form, got): &(Form, Results)| {
        form == found_in || Mismatch::confirm(subject.contract, operands, got).is_some()
    };
    let named = |failing: bool| {
        name_forms(
            &outcomes.iter().filter(|outcome| fails(outcome) == failing).map(|outcome| outcome.0).collect::<Vec<_>>(),
            outcomes,
        )
    };
    Forms { fails: named(true), passes: named(false) }
}
