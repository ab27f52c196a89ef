//! Questions to the interpreter about the kernel that a runner runs.

use crate::device::runner::KernelRunner;
use crate::device::{Model, PrepareResult};
use crate::kernel::{Form, Mode, Plan};
use crate::reference::{Operands, Results};
use crate::spirv::Ideal;

/// Asks the model of the program that holds this case alone. `None` if the back end has no SPIR-V.
pub fn with_model<T>(
    runner: &KernelRunner,
    form: Form,
    operands: Operands,
    ask: impl FnOnce(&Model) -> T,
) -> PrepareResult<Option<T>> {
    let program = runner.program(&Plan::alone(form, operands))?;
    Ok(program.model().map(ask))
}

/// Constants and vectors do not change what a kernel means, so one form speaks for all of a mode.
pub fn representative(form: Form) -> Form {
    let mode = Mode {
        vector: false,
        ..form.mode
    };
    Form::buffers(form.arity, mode)
}

/// One case on an ideal device. `None` if the back end has no SPIR-V.
pub fn ideal_run(
    runner: &KernelRunner,
    form: Form,
    operands: Operands,
) -> PrepareResult<Option<Ideal>> {
    let form = representative(form);
    with_model(runner, form, operands, |model| model.ideal(operands))
}

/// The kernel's results on an ideal device, where the interpreter can tell them.
pub fn ideal_results(runner: &KernelRunner, operands: Operands) -> PrepareResult<Option<Results>> {
    let run = |model: &Model| model.ideal_at_first(operands);
    let ideal = with_model(runner, runner.plain_form(), operands, run)?;
    Ok(ideal.and_then(|ideal| ideal.op_results().ok()))
}
