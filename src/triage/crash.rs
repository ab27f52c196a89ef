//! Whose fault a crash or hang is.

use super::compiler;
use super::culprit::{Subject, accused, undefined};
use super::judgement::{Judgement, Verdict};
use super::model::{ideal_run, representative};
use super::verdict::{Ruling, stopped};
use crate::device::runner::{CrashOrHang, KernelRunner};
use crate::device::{Fault, PrepareResult};
use crate::kernel::Plan;
use crate::reference::{Cause, Results};

pub fn judge_crash(
    runner: &KernelRunner,
    crash: &CrashOrHang,
) -> PrepareResult<(Cause, Judgement)> {
    let cause = match crash.fault {
        Fault::Hang => Cause::Hang,
        Fault::Crash(_) => Cause::Crash,
    };
    let program = runner.program(&Plan::alone(crash.form, crash.operands))?;
    let judgement = match compiler::judge_crash(&*program, &crash.fault, crash.operands) {
        Some(judgement) => judgement,
        None => judge_device(runner, crash)?,
    };
    Ok((cause, judgement))
}

/// It is the driver's if one case alone brings it about, and the kernel is defined and ends for it.
fn judge_device(runner: &KernelRunner, crash: &CrashOrHang) -> PrepareResult<Judgement> {
    let fault = &crash.fault;
    let Some(ideal) = ideal_run(runner, crash.form, crash.operands)? else {
        return Ok(Verdict::Unexplained.because(fault));
    };
    let subject = |form| Subject::new(runner, form, crash.operands, Results::default());
    match ideal.results.as_ref().map_err(stopped) {
        Err(Ruling::Undefined(why)) => {
            let mut judgement = undefined::judge(&subject(representative(crash.form))?, why);
            judgement.reason = format!("{fault}; {}", judgement.reason);
            return Ok(judgement);
        }
        Err(Ruling::Unexplained(reason)) => {
            return Ok(Verdict::Unexplained.because(format!("{fault}; {reason}")));
        }
        _ => {}
    }
    // A legal difference in one float can keep a loop from ending.
    let doubt = if ideal.looped && !ideal.trace.is_empty() {
        format!("{fault}; a loop over floats need not end on every device")
    } else if !crash.alone {
        format!("{fault}, but only with several cases in one program")
    } else {
        let reason = format!("{fault}, though the kernel is defined and ends");
        let culprit = accused::of_crash(&subject(crash.form)?, fault);
        return Ok(Verdict::Driver.because(reason).blaming(culprit));
    };
    Ok(Verdict::Unexplained.because(doubt))
}
