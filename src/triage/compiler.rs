//! Parting the blame between a compiler under test and the driver behind it.

use super::{Judgement, Verdict};
use crate::device::{Compilation, Fault, Program};
use crate::reference::{Operands, Results};

/// The program's own module is rigid and forbids `got`, which the device gives alone. `None` if the driver is to blame.
pub fn intervene(program: &dyn Program, operands: Operands, got: Results) -> Option<Judgement> {
    let unsure = |reason: &str| {
        Some(Judgement {
            verdict: Verdict::Unexplained,
            reason: reason.into(),
        })
    };
    let (original, compiled) = match (program.model(), program.compilation()) {
        (_, Compilation::Direct) => return None,
        (Some(original), Compilation::Gave(Some(compiled))) => (original, compiled),
        _ => {
            return unsure(
                "the kernel does not permit this, but the compiler's output cannot be interpreted",
            );
        }
    };
    let ideal = compiled.ideal(operands);
    match ideal.op_results() {
        Ok(results) if original.forbids(operands, results) => Some(Judgement {
            verdict: Verdict::Compiler,
            reason: "even on an ideal device, the compiler's output gives a result that its input does not permit"
                .into(),
        }),
        Ok(_) if ideal.is_rigid() && compiled.forbids(operands, got) => None,
        _ => unsure("the kernel does not permit this, but it is not certain whether the compiler or the driver did it"),
    }
}

/// The judgement on a crash or hang of this program, if a compiler under test had a part in it.
pub fn crash(program: &dyn Program, fault: &Fault) -> Option<Judgement> {
    let (verdict, reason) = match (program.compilation(), fault) {
        (Compilation::Direct, _) => return None,
        (Compilation::Broke, Fault::Hang) => (
            Verdict::Compiler,
            "the compiler did not end within its time limit".into(),
        ),
        (Compilation::Broke, _) => (Verdict::Compiler, fault.to_string()),
        (Compilation::Gave(_), _) => (
            Verdict::Unexplained,
            format!("{fault}; the compiler's output may be invalid"),
        ),
    };
    Some(Judgement { verdict, reason })
}
