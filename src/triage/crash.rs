//! Whose fault a crash or hang is.

use super::judgement::{Judgement, Verdict};
use super::model::ideal_run;
use super::{compiler, reasons};
use crate::device::runner::{CrashOrHang, KernelRunner};
use crate::device::{Fault, PrepareResult};
use crate::kernel::{Code, Plan};
use crate::reference::Cause;
use crate::spirv::Stop;

pub fn judge_crash(
    runner: &KernelRunner,
    crash: &CrashOrHang,
) -> PrepareResult<(Cause, Judgement)> {
    let cause = match crash.fault {
        Fault::Hang => Cause::Hang,
        Fault::Crash(_) => Cause::Crash,
    };
    let program = runner.program(&Plan::alone(crash.form, crash.operands))?;
    let judgement = match compiler::judge_crash(&*program, &crash.fault) {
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
    if let Err(stop) = &ideal.results {
        let verdict = match stop {
            Stop::Undefined(_) => Verdict::Undefined,
            _ => Verdict::Unexplained,
        };
        return Ok(verdict.because(format!("{fault}; {}", reasons::stopped(stop))));
    }
    // A legal difference in one float can keep a loop from ending.
    let doubt = if ideal.looped && !ideal.trace.is_empty() {
        format!("{fault}; a loop over floats need not end on every device")
    } else if matches!(runner.kernel.code, Code::Module { .. }) {
        format!("{fault}; see whether the module passes spirv-val")
    } else if !crash.alone {
        format!("{fault}, but only with several cases in one program")
    } else {
        let reason = format!("{fault}, though the kernel is defined and ends");
        return Ok(Verdict::Driver.because(reason));
    };
    Ok(Verdict::Unexplained.because(doubt))
}
