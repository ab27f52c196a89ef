//! Parting the blame between a compiler under test and the driver behind it.

use super::culprit::Culprit;
use super::judgement::{Judgement, Verdict};
use crate::device::{Compilation, Fault, Program};
use crate::reference::{Operands, Results};

const UNREADABLE_OUTPUT: &str =
    "the kernel does not permit this, but the compiler's output cannot be interpreted";
const EITHER: &str = "the kernel does not permit this, but it is not certain \
                      whether the compiler or the driver did it";

/// The program's own module is rigid and forbids `got`, which the device gives for the case alone.
/// Says who is to blame, or why that is in doubt.
pub fn blame(
    program: &dyn Program,
    operands: Operands,
    got: Results,
) -> Result<Verdict, &'static str> {
    let (input, output) = match (program.model(), program.compilation()) {
        (_, Compilation::Direct) => return Ok(Verdict::Driver),
        (Some(input), Compilation::Gave(Some(output))) => (input, output),
        _ => return Err(UNREADABLE_OUTPUT),
    };
    let ideal = output.ideal(operands);
    match ideal.op_results() {
        Ok(results) if input.forbids(operands, results) => Ok(Verdict::Compiler),
        Ok(_) if ideal.is_rigid() && output.forbids(operands, got) => Ok(Verdict::Driver),
        _ => Err(EITHER),
    }
}

/// The judgement on a crash or hang of this program, if a compiler under test had a part in it.
pub fn judge_crash(program: &dyn Program, fault: &Fault, operands: Operands) -> Option<Judgement> {
    Some(match (program.compilation(), fault) {
        (Compilation::Direct, _) => return None,
        (Compilation::Failed, Fault::Hang) => Verdict::Compiler
            .because("the compiler did not end within its time limit")
            .blaming(Culprit::new("the compiler hangs")),
        (Compilation::Failed, _) => Verdict::Compiler
            .because(fault)
            .blaming(Culprit::new("the compiler crashes")),
        (Compilation::Gave(Some(output)), _) if output.ideal(operands).results.is_ok() => {
            return None;
        }
        (Compilation::Gave(_), _) => Verdict::Unexplained.because(format!(
            "{fault}; the compiler's output may be undefined or endless"
        )),
    })
}
