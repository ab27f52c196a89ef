//! Parting the blame between a compiler under test and the driver behind it.

use super::judgement::{Judgement, Verdict};
use crate::device::{Compilation, Fault, Program};
use crate::reference::{Operands, Results};

const UNREADABLE_OUTPUT: &str =
    "the kernel does not permit this, but the compiler's output cannot be interpreted";
const WRONG_OUTPUT: &str = "even on an ideal device, the compiler's output gives a result \
                            that its input does not permit";
const EITHER: &str = "the kernel does not permit this, but it is not certain \
                      whether the compiler or the driver did it";

/// The program's own module is rigid and forbids `got`, which the device gives for the case alone.
/// `None` if the driver is to blame.
pub fn judge(program: &dyn Program, operands: Operands, got: Results) -> Option<Judgement> {
    let (input, output) = match (program.model(), program.compilation()) {
        (_, Compilation::Direct) => return None,
        (Some(input), Compilation::Gave(Some(output))) => (input, output),
        _ => return Some(Verdict::Unexplained.because(UNREADABLE_OUTPUT)),
    };
    let ideal = output.ideal(operands);
    match ideal.op_results() {
        Ok(results) if input.forbids(operands, results) => {
            Some(Verdict::Compiler.because(WRONG_OUTPUT))
        }
        Ok(_) if ideal.is_rigid() && output.forbids(operands, got) => None,
        _ => Some(Verdict::Unexplained.because(EITHER)),
    }
}

/// The judgement on a crash or hang of this program, if a compiler under test had a part in it.
pub fn judge_crash(program: &dyn Program, fault: &Fault) -> Option<Judgement> {
    Some(match (program.compilation(), fault) {
        (Compilation::Direct, _) => return None,
        (Compilation::Failed, Fault::Hang) => {
            Verdict::Compiler.because("the compiler did not end within its time limit")
        }
        (Compilation::Failed, _) => Verdict::Compiler.because(fault),
        (Compilation::Gave(_), _) => {
            Verdict::Unexplained.because(format!("{fault}; the compiler's output may be invalid"))
        }
    })
}
