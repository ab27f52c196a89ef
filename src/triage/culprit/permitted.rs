//! The culprit of `permitted`: the least liberty that gives the result, and the instruction that
//! takes it.
//!
//! Many instructions *may* be inexact. Where several could be at fault, the device is asked which
//! of them is.

use std::ops::ControlFlow;

use super::alone::{ProbePrograms, Prober};
use super::liberty::{Liberty, slight_changes};
use super::subject::{Subject, works_on_floats};
use super::{Culprit, accused};
use crate::device::runner::{RunError, RunResult};
use crate::number::Dtype;
use crate::reference::Results;
use crate::reference::table::Op;
use crate::spirv::{EmulatedStep, LibertyTaker, SearchOptions};
use crate::triage::{Judgement, Verdict};

const MOVED_FLOAT: &str = "a float that is only moved or packed may lose infinities, NaN \
                           and the sign of zero, and packing may flush it";

/// At most so many changes to one step are each tried in a run of their own.
const MAX_CHANGES: usize = 32;

/// A step that does not give its ideal result.
#[derive(Clone, Copy)]
struct Change {
    step: EmulatedStep,
    result: u64,
}

/// `options` are those of a search that reaches the result.
pub fn judge(
    subject: &Subject,
    programs: &ProbePrograms,
    options: SearchOptions,
) -> RunResult<Judgement> {
    let mut steps = subject.steps();
    steps.retain(works_on_floats);
    if subject.observe(|run| run.needs_relaxed_precision(options)) {
        return Ok(relaxed(subject, &steps));
    }
    if let Some(change) = change_of_only_step(subject, &steps) {
        return Ok(change.judge(subject));
    }
    let slight = slight_changes_that_explain(subject, &steps);
    if let [first, rest @ ..] = &slight[..]
        && rest.iter().all(|other| other.step.id == first.step.id)
    {
        return Ok(first.judge(subject));
    }
    if let Some(change) = change_on_device(subject, programs)?.or(slight.first().copied()) {
        return Ok(change.judge(subject));
    }
    // One instruction's liberty may cover, on paper, what another does wrong.
    if let Some(mut judgement) = accused::behind_liberty(subject, programs)? {
        judgement.reason = format!(
            "the kernel as a whole may give this, but {}",
            judgement.reason
        );
        return Ok(judgement);
    }
    by_search(subject, &steps, options)
}

impl Change {
    fn judge(&self, subject: &Subject) -> Judgement {
        let liberty = Liberty::least_for(&self.step, self.result);
        taken_by(subject, liberty, &self.step, Some(self.result))
    }
}

fn taken_by(
    subject: &Subject,
    liberty: Liberty,
    step: &EmulatedStep,
    result: Option<u64>,
) -> Judgement {
    let fault = liberty.fault(&step.instruction.to_string());
    let judgement = Verdict::Permitted.because(liberty.reason(step));
    judgement.blaming(subject.blame(fault, step, result))
}

fn relaxed(subject: &Subject, steps: &[EmulatedStep]) -> Judgement {
    let liberty = Liberty::RelaxedPrecision;
    let fault = liberty.fault("");
    let first = subject.observe(|run| steps.iter().find(|step| run.is_relaxed(step.id)));
    let culprit = match first {
        Some(step) => subject.blame(fault, step, None),
        None => Culprit::new(fault),
    };
    let reason = format!("RelaxedPrecision {}", liberty.rule());
    Verdict::Permitted.because(reason).blaming(culprit)
}

/// In a kernel that is one instruction, the observed result is that instruction's.
fn change_of_only_step(subject: &Subject, steps: &[EmulatedStep]) -> Option<Change> {
    let &[step] = steps else {
        return None;
    };
    let output = subject.runner.signature().output(0);
    let result = step.result_dtype().nearest(output.to_f64(subject.got[0]));
    let explains = result != step.ideal && subject.is_observed(subject.replay_with(&step, result));
    explains.then_some(Change { step, result })
}

fn slight_changes_that_explain(subject: &Subject, steps: &[EmulatedStep]) -> Vec<Change> {
    let mut changes = Vec::new();
    for &step in steps {
        for (_, result) in slight_changes(&step) {
            changes.push(Change { step, result });
        }
    }
    changes.truncate(MAX_CHANGES);
    changes.retain(|change| subject.is_observed(subject.replay_with(&change.step, change.result)));
    changes
}

/// Runs the kernel with each instruction giving what the device gives for it alone. If that leads
/// to the observed result, or most of the way, this is the instruction that moves it furthest.
fn change_on_device(subject: &Subject, programs: &ProbePrograms) -> RunResult<Option<Change>> {
    let mut prober = Prober::new(subject, programs);
    let mut changes = Vec::new();
    let replayed = prober.replay(
        |step| works_on_floats(step) && step.is_free(),
        |step, answer| {
            let result = answer.result;
            if !step.result_dtype().same(result, step.ideal) {
                changes.push(Change {
                    step: *step,
                    result,
                });
            }
            ControlFlow::Continue(result)
        },
    )?;
    let (Some(replayed), Some(ideal)) = (replayed, subject.replay(|step| step.ideal)) else {
        return Ok(None);
    };
    let still_to_go = subject.distance(replayed, subject.got);
    let is_near = still_to_go < subject.distance(ideal, subject.got) / 2.0;
    if !is_near && !subject.is_observed(Some(replayed)) {
        return Ok(None);
    }
    let mut furthest: Option<((bool, f64), Change)> = None;
    for change in changes.into_iter().take(MAX_CHANGES) {
        let results = subject.replay_with(&change.step, change.result);
        let moved = results.map_or(0.0, |results| subject.distance(results, ideal));
        let effect = (subject.is_observed(results), moved);
        if furthest.is_none_or(|(most, _)| effect > most) {
            furthest = Some((effect, change));
        }
    }
    Ok(furthest.map(|(_, change)| change))
}

/// No instruction alone shows the liberty, so this names the last that the result needs.
fn by_search(
    subject: &Subject,
    steps: &[EmulatedStep],
    options: SearchOptions,
) -> RunResult<Judgement> {
    let (taker, liberty) = match subject.observe(|run| run.liberty_taker(options)) {
        LibertyTaker::Move => return Ok(moved(subject)),
        LibertyTaker::Rearrangement(taker) => (taker, Liberty::Rearrangement),
        LibertyTaker::Instruction(taker) => (taker, Liberty::likeliest_for(&taker)),
    };
    let converts = |step: &&EmulatedStep| matches!(step.typed_op.op, Op::Cast(_));
    let may_cancel = taker.may_drop && steps.iter().filter(converts).count() > 1;
    let liberty = match liberty {
        Liberty::Rounding if may_cancel => Liberty::DroppedConversion,
        Liberty::Rounding | Liberty::Inexact if steps.len() > 1 && strict_differs(subject)? => {
            Liberty::Rearrangement
        }
        other => other,
    };
    Ok(match steps.iter().rfind(|step| step.id == taker.id) {
        Some(step) => taken_by(subject, liberty, step, None),
        None => moved(subject),
    })
}

/// Whether the device gives another result once it may not rearrange.
fn strict_differs(subject: &Subject) -> RunResult<bool> {
    let mut strict = subject.form;
    strict.mode.strict = true;
    let run = |form| match subject.runner.alone(form, subject.operands) {
        Ok(results) => Ok(Some(results)),
        Err(RunError::Refusal(_) | RunError::CrashOrHang(_)) => Ok(None::<Results>),
        Err(error) => Err(error),
    };
    let as_observed = subject.is_observed(run(subject.form)?);
    Ok(as_observed && run(strict)?.is_some_and(|results| !subject.is_observed(Some(results))))
}

fn moved(subject: &Subject) -> Judgement {
    let contract = subject.runner.contract;
    let signature = contract.signature;
    let expected = contract.expected(subject.operands);
    let mut values: Vec<_> = signature.inputs().zip(subject.operands).collect();
    values.extend(signature.outputs().zip(expected));
    let is_special = |&(dtype, bits): &(Dtype, u64)| !dtype.to_f64(bits).is_finite();
    let liberty = if subject.distance(expected, subject.got) == 0.0 {
        Liberty::ZeroSign
    } else if values.iter().any(is_special) {
        Liberty::Specials
    } else if values.iter().any(|&(dtype, bits)| dtype.is_subnormal(bits)) {
        Liberty::Flush
    } else {
        Liberty::ZeroSign
    };
    let judgement = Verdict::Permitted.because(MOVED_FLOAT);
    judgement.blaming(Culprit::new(liberty.fault("")))
}
