//! Running one case for a person to see, with all that went wrong.

use anyhow::Result;

use crate::device::PrepareError;
use crate::device::runner::{CrashOrHang, KernelRunner, RunError, RunResult};
use crate::kernel::Form;
use crate::reference::{Operands, Results};

/// What came of one case in the forms that were tried.
#[derive(Default)]
pub struct Attempt {
    pub results: Vec<(Form, Results)>,
    /// The forms that a device or compiler refused, with its reason.
    pub refusals: Vec<(Vec<Form>, String)>,
    /// Each crash or hang. It ends the work in its mode.
    pub crashes: Vec<CrashOrHang>,
}

/// Runs one case in the plain form, and if that works and `all_forms` is set, in the others.
pub fn attempt_case(runner: &KernelRunner, operands: Operands, all_forms: bool) -> Result<Attempt> {
    let mut attempt = Attempt::default();
    let plain = runner.plain_form();
    let plain_runs = attempt.add(runner, &[plain], operands)?;
    if !plain_runs || !all_forms {
        return Ok(attempt);
    }
    for mode in runner.modes().map_err(PrepareError::into_error)? {
        let buffers = runner.buffer_form(mode);
        let buffers_run = buffers == plain || attempt.add(runner, &[buffers], operands)?;
        if buffers_run {
            attempt.add(runner, &runner.constant_forms(mode), operands)?;
        }
    }
    Ok(attempt)
}

impl Attempt {
    /// Runs the case in forms of one mode, and says whether they gave results.
    fn add(&mut self, runner: &KernelRunner, forms: &[Form], operands: Operands) -> Result<bool> {
        match evaluate(runner, forms, operands) {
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

fn evaluate(runner: &KernelRunner, forms: &[Form], operands: Operands) -> RunResult<Vec<Results>> {
    if let &[form] = forms {
        let batch = runner.evaluate(form, &[operands])?;
        return Ok(vec![batch.results(0)]);
    }
    let cases: Vec<_> = forms.iter().map(|&form| (form, operands)).collect();
    runner.evaluate_mixed(&cases)
}
