//! Parting the blame among the compilers under test and the driver behind them.

use super::culprit::Culprit;
use super::judgement::{Judgement, Verdict};
use crate::device::{Compilation, Fault, Program, Stage};
use crate::reference::{Operands, Results};
use crate::spirv::Stop;

const UNREADABLE_OUTPUT: &str =
    "the kernel does not permit this, but the compiler's output cannot be interpreted";
const EITHER: &str = "the kernel does not permit this, but it is not certain \
                      whether the compiler or the driver did it";

/// The program's own module is rigid and forbids `got`, which the device gives for the case alone.
/// Gives the first compiler whose output is wrong in the interpreter, or `None` for the driver. An
/// error says why that is in doubt.
pub fn blame(
    program: &dyn Program,
    operands: Operands,
    got: Results,
) -> Result<Option<Stage>, &'static str> {
    let outputs = match program.compilation() {
        Compilation::Direct => return Ok(None),
        Compilation::Gave(outputs) if !outputs.is_empty() => outputs,
        _ => return Err(UNREADABLE_OUTPUT),
    };
    let mut input = program.model().ok_or(UNREADABLE_OUTPUT)?;
    for (stage, output) in outputs {
        let output = output.ok_or(UNREADABLE_OUTPUT)?;
        let ideal = output.ideal(operands);
        match ideal.op_results() {
            Ok(results) if input.forbids(operands, results) => return Ok(Some(stage)),
            // Its input forbids a result, so that is defined.
            Err(Stop::Undefined(_)) => return Ok(Some(stage)),
            Ok(_) if ideal.is_rigid() && output.forbids(operands, got) => input = output,
            _ => return Err(EITHER),
        }
    }
    Ok(None)
}

/// The judgement on a crash or hang of this program, if a compiler under test had a part in it.
pub fn judge_crash(program: &dyn Program, fault: &Fault, operands: Operands) -> Option<Judgement> {
    let stage = match program.compilation() {
        Compilation::Direct => return None,
        Compilation::Failed(stage) => stage,
        compilation => {
            let last = compilation.last_output();
            if last.is_some_and(|output| output.ideal(operands).results.is_ok()) {
                return None;
            }
            let doubt = format!("{fault}; the compiler's output may be undefined or endless");
            return Some(Verdict::Unexplained.because(doubt));
        }
    };
    let (reason, does) = match fault {
        Fault::Hang => ("the compiler did not end within its time limit", "hangs"),
        Fault::Crash(reason) => (reason.as_str(), "crashes, or writes an invalid module"),
    };
    let culprit = Culprit {
        stage: Some(stage),
        ..Culprit::new(format!("the {stage} {does}"))
    };
    Some(Verdict::Compiler.because(reason).blaming(culprit))
}
