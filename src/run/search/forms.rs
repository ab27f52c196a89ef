//! Trying shrunk cases in every form.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;

use crate::corpus::{Finding, Forms};
use crate::device::PrepareError;
use crate::device::runner::{CrashOrHang, KernelRunner, RunError, RunResult, catch_refusal};
use crate::kernel::Form;
use crate::reference::{Mismatch, Operands, Results};
use crate::triage::Explainer;

/// For each case, its result in every form that the device has.
pub fn try_all_forms(
    runner: &KernelRunner,
    cases: &[Operands],
) -> RunResult<Vec<Vec<(Form, Results)>>> {
    let mut outcomes = vec![Vec::new(); cases.len()];
    for mode in runner.backend.modes(runner.kernel)? {
        let forms = runner.forms(mode);
        let Ok(plain) = catch_refusal(runner.evaluate(forms[0], cases))? else {
            continue;
        };
        let others: Vec<_> = cases
            .iter()
            .flat_map(|&operands| forms[1..].iter().map(move |&form| (form, operands)))
            .collect();
        let mut results = catch_refusal(runner.evaluate_mixed(&others))?
            .unwrap_or_default()
            .into_iter();
        for (index, outcome) in outcomes.iter_mut().enumerate() {
            outcome.push((forms[0], plain.results(index)));
            outcome.extend(forms[1..].iter().copied().zip(&mut results));
        }
    }
    Ok(outcomes)
}

/// What came of one case in the forms that were tried.
#[derive(Default)]
pub struct Attempt {
    pub results: Vec<(Form, Results)>,
    /// The forms that a device or compiler refused, with its reason.
    pub refusals: Vec<(Vec<Form>, String)>,
    /// Each crash or hang. It ends the work in its mode.
    pub crashes: Vec<CrashOrHang>,
}

impl Attempt {
    /// Runs the case in forms of one mode, and says whether they gave results.
    fn add(&mut self, runner: &KernelRunner, forms: &[Form], operands: Operands) -> Result<bool> {
        let outcome = match *forms {
            [form] => runner
                .evaluate(form, &[operands])
                .map(|batch| vec![batch.results(0)]),
            _ => runner.evaluate_mixed(
                &forms
                    .iter()
                    .map(|&form| (form, operands))
                    .collect::<Vec<_>>(),
            ),
        };
        match outcome {
            Ok(results) => {
                self.results.extend(forms.iter().copied().zip(results));
                return Ok(true);
            }
            Err(RunError::Refusal(refusal)) => {
                self.refusals.push((forms.to_vec(), refusal.to_string()))
            }
            Err(RunError::CrashOrHang(crash)) => self.crashes.push(*crash),
            Err(RunError::Other(error)) => return Err(error),
        }
        Ok(false)
    }
}

/// Runs one case in the plain form, and if that works and `all_forms` is set, in the others. Unlike [`try_all_forms`], it
/// keeps what went wrong.
pub fn attempt_case(runner: &KernelRunner, operands: Operands, all_forms: bool) -> Result<Attempt> {
    let mut attempt = Attempt::default();
    let plain = runner.plain_form();
    if !attempt.add(runner, &[plain], operands)? || !all_forms {
        return Ok(attempt);
    }
    for mode in runner
        .backend
        .modes(runner.kernel)
        .map_err(PrepareError::into_error)?
    {
        let forms = runner.forms(mode);
        let (buffers, constants) = forms.split_at(1);
        if buffers == [plain] || attempt.add(runner, buffers, operands)? {
            attempt.add(runner, constants, operands)?;
        }
    }
    Ok(attempt)
}

/// Names a set of forms, with `any` for all that a mode has.
pub fn name_forms(chosen: &[Form], all: &[(Form, Results)]) -> Vec<String> {
    let whole_mode = |form: &Form| {
        let siblings = || all.iter().filter(|(other, _)| other.mode == form.mode);
        siblings().count() > 1 && siblings().all(|(other, _)| chosen.contains(other))
    };
    let mut names: Vec<_> = chosen
        .iter()
        .map(|form| {
            if whole_mode(form) {
                format!("any{}", form.mode)
            } else {
                form.to_string()
            }
        })
        .collect();
    names.dedup();
    names
}

/// The forms in which a finding's first example fails with its verdict, and those in which it passes. A form that
/// fails with another verdict is in neither list.
pub fn sort_forms(
    explainer: &Explainer,
    finding: &Finding,
    outcomes: &[(Form, Results)],
) -> RunResult<Forms> {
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
        let Some(mismatch) = Mismatch::confirm(explainer.runner.contract, example.operands, got)
        else {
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
    Ok(Forms {
        fails: name_forms(&fails, outcomes),
        passes: name_forms(&passes, outcomes),
    })
}
