//! Trying shrunk cases in every form.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use crate::corpus::{Finding, Forms};
use crate::device::runner::{KernelRunner, RunResult, catch_refusal};
use crate::kernel::{Form, Mode};
use crate::reference::{Mismatch, Operands, Results};
use crate::triage::Explainer;

/// For each case, its result in every form that the device takes.
pub fn try_all_forms(
    runner: &KernelRunner,
    cases: &[Operands],
) -> RunResult<Vec<Vec<(Form, Results)>>> {
    let mut outcomes = vec![Vec::new(); cases.len()];
    for mode in runner.modes()? {
        let buffers = runner.buffer_form(mode);
        let Ok(batch) = catch_refusal(runner.evaluate(buffers, cases))? else {
            continue;
        };
        let constant_forms = runner.constant_forms(mode);
        let mut with_constants = Vec::new();
        for &operands in cases {
            with_constants.extend(constant_forms.iter().map(|&form| (form, operands)));
        }
        let results = catch_refusal(runner.evaluate_mixed(&with_constants))?;
        let mut results = results.unwrap_or_default().into_iter();
        for (lane, outcome) in outcomes.iter_mut().enumerate() {
            outcome.push((buffers, batch.results(lane)));
            outcome.extend(constant_forms.iter().copied().zip(&mut results));
        }
    }
    Ok(outcomes)
}

/// Names a set of forms, with `any` for all that a mode has.
pub fn name_forms(chosen: &[Form], all: &[(Form, Results)]) -> Vec<String> {
    let mut names = Vec::new();
    for form in chosen {
        if is_whole_mode(form.mode, chosen, all) {
            names.push(format!("any{}", form.mode));
        } else {
            names.push(form.to_string());
        }
    }
    names.dedup();
    names
}

/// Whether the mode has several forms, and all are chosen.
fn is_whole_mode(mode: Mode, chosen: &[Form], all: &[(Form, Results)]) -> bool {
    let mut forms: Vec<_> = all.iter().map(|&(form, _)| form).collect();
    forms.retain(|form| form.mode == mode);
    forms.len() > 1 && forms.iter().all(|form| chosen.contains(form))
}

/// The forms in which a finding's first example fails with its verdict, and those in which it
/// passes. A form that fails with another verdict is in neither list.
pub fn sort_forms(
    explainer: &Explainer,
    finding: &Finding,
    outcomes: &[(Form, Results)],
) -> RunResult<Forms> {
    let contract = explainer.runner.contract;
    let example = &finding.examples[0];
    let mut fails = Vec::new();
    let mut passes = Vec::new();
    // Where operands come from changes neither what a kernel means nor what Vulkan permits it.
    let mut verdicts = HashMap::new();
    for &(form, got) in outcomes {
        if form == example.form {
            fails.push(form);
            continue;
        }
        let Some(mismatch) = Mismatch::confirm(contract, example.operands, got) else {
            passes.push(form);
            continue;
        };
        let verdict = match verdicts.entry((form.mode, got)) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => *slot.insert(explainer.verdict(form, &mismatch)?),
        };
        if verdict == finding.class.verdict {
            fails.push(form);
        }
    }
    if !fails.contains(&example.form) {
        fails.push(example.form);
    }
    Ok(Forms {
        fails: name_forms(&fails, outcomes),
        passes: name_forms(&passes, outcomes),
    })
}
