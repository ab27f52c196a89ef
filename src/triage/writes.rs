//! Whose fault an unwritten element or a stray write is.

use super::culprit::Culprit;
use super::judgement::{Judgement, Verdict};
use super::model::ideal_run;
use crate::device::runner::{KernelRunner, RunResult};
use crate::device::{Model, PrepareResult, WriteFault, is_poison};
use crate::kernel::{Code, Form, Launch, Plan};
use crate::reference::{Cause, Mismatch, Operands};
use crate::spirv::{OrStop, Stop, Store};

/// Whether a wrong result is only what its element held before.
pub fn is_unwritten(runner: &KernelRunner, form: Form, mismatch: &Mismatch) -> RunResult<bool> {
    if !matches!(runner.kernel.code, Code::Module { .. }) {
        return Ok(false);
    }
    let signature = runner.signature();
    let operands = mismatch.operands;
    let mut results = signature.outputs().zip(mismatch.got);
    if results.any(|(dtype, bits)| is_poison(dtype, bits)) {
        let least = runner.least_alike(form, operands, mismatch.got)?;
        let fault = runner.write_fault(least, operands, Cause::Unwritten)?;
        return Ok(fault.is_some());
    }
    let program = runner.program(&Plan::alone(form, operands))?;
    let launch = program.model().and_then(|it| it.shader.launch.as_ref());
    if !launch.is_some_and(|launch| is_an_old_operand(launch, mismatch)) {
        return Ok(false);
    }
    let ideal = ideal_run(runner, form, operands)?;
    Ok(ideal.is_some_and(|ideal| ideal.unwritten))
}

fn is_an_old_operand(launch: &Launch, mismatch: &Mismatch) -> bool {
    let mut results = launch.results.iter().zip(mismatch.got);
    results.any(|(layout, got)| {
        let operand = launch.operand_under(layout);
        operand.is_some_and(|index| mismatch.operands[index] == got)
    })
}

/// `None` if it is no fault of writing after all: in place, the kernel stores the operand again.
pub fn judge_write(
    runner: &KernelRunner,
    form: Form,
    operands: Operands,
    fault: &WriteFault,
) -> PrepareResult<Option<Judgement>> {
    let program = runner.program(&Plan::alone(form, operands))?;
    let seen = describe(fault);
    let unexplained = |why: &str| Some(Verdict::Unexplained.because(format!("{seen}; {why}")));
    let Some(model) = program.model() else {
        return Ok(unexplained("there is no SPIR-V to reason about"));
    };
    let store = match ideal_store(model, operands, fault) {
        Ok(store) => store,
        Err(Stop::Undefined(why)) => {
            return Ok(Some(Verdict::Undefined.because(format!("{seen}; {why}"))));
        }
        Err(_) => return Ok(unexplained("the interpreter cannot follow the stores")),
    };
    if shows(fault, store) {
        return Ok(Some(blame_kernel(model, fault, store)));
    }
    if let Some(compiled) = program.compilation().last_output()
        && ideal_store(compiled, operands, fault).is_ok_and(|store| shows(fault, store))
    {
        let reason = format!("{seen} by the compiler's output, and not by its input");
        return Ok(Some(Verdict::Compiler.because(reason)));
    }
    let is_in_place = model
        .shader
        .launch
        .as_ref()
        .is_some_and(Launch::is_in_place);
    if fault.cause == Cause::Unwritten && is_in_place {
        return Ok(None);
    }
    Ok(unexplained("on an ideal device that does not happen"))
}

/// The store to the fault's place on an ideal device.
fn ideal_store(model: &Model, operands: Operands, fault: &WriteFault) -> OrStop<Option<Store>> {
    match (&model.shader.launch, fault.place) {
        (Some(launch), Some(place)) => model.store_at(&launch.contents_of(operands), place),
        _ => Err(Stop::Unmodelled("the dispatch of a function".into())),
    }
}

/// Whether the fault happens with this store, or with none.
fn shows(fault: &WriteFault, store: Option<Store>) -> bool {
    store.is_none() == (fault.cause == Cause::Unwritten)
}

fn blame_kernel(model: &Model, fault: &WriteFault, store: Option<Store>) -> Judgement {
    let seen = describe(fault);
    let Some(store) = store else {
        return Verdict::Kernel.because(format!("{seen}: no invocation stores it"));
    };
    let overrun = store.as_overrun();
    let (verdict, words) = match fault.cause {
        Cause::WritePastEnd => (Verdict::Undefined, overrun.to_string()),
        _ => (Verdict::Kernel, "it writes into an operand".into()),
    };
    let mut culprit = Culprit::new(words);
    culprit.instruction = Some(overrun.instruction.to_string());
    culprit.location = model.shader.locations.get(store.id).cloned();
    verdict.because(seen).blaming(culprit)
}

fn describe(fault: &WriteFault) -> String {
    let WriteFault { array, element, .. } = fault;
    match fault.cause {
        Cause::Unwritten => format!("element {element} of `{array}` is left unwritten"),
        Cause::WritePastEnd => format!("element {element} of `{array}`, past its end, is written"),
        _ => format!("element {element} of the operand `{array}` is overwritten"),
    }
}
