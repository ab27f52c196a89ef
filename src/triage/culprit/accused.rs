//! The culprit of `driver` and `compiler`: the instruction that is wrong when it runs alone, on the
//! operands that it had and in the form that it had.

use std::ops::ControlFlow;

use super::alone::{Answer, InstructionAlone, ProbePrograms, Prober};
use super::subject::{Subject, works_on_floats};
use super::{Culprit, driver_fault};
use crate::device::runner::RunResult;
use crate::device::{Fault, Stage};
use crate::kernel::Feed;
use crate::spirv::EmulatedStep;
use crate::triage::{Judgement, Verdict};

const NONE_ALONE: &str =
    "no error that Vulkan permits gives this result, but no instruction failed alone";

/// A fault names at most this many instructions.
const MAX_NAMED: usize = 3;

/// A step whose instruction, run alone, gives what Vulkan forbids.
struct Proof {
    step: EmulatedStep,
    answer: Answer,
}

impl Proof {
    fn judge(
        &self,
        subject: &Subject,
        prober: &mut Prober,
        verdict: Verdict,
    ) -> RunResult<Judgement> {
        let Self { step, answer } = self;
        let fault = driver_fault::name(prober, step, answer)?;
        let result = (!answer.was_never_stored()).then_some(answer.result);
        let judgement = verdict.because(driver_fault::broken_rule(step, result));
        Ok(judgement.blaming(subject.blame(fault, step, result)))
    }
}

/// `stage` is that of the guilty compiler, or `None` for the driver.
pub fn verdict(stage: Option<Stage>) -> Verdict {
    match stage {
        Some(_) => Verdict::Compiler,
        None => Verdict::Driver,
    }
}

pub fn judge(
    subject: &Subject,
    programs: &ProbePrograms,
    stage: Option<Stage>,
) -> RunResult<Judgement> {
    let verdict = verdict(stage);
    let mut prober = Prober::new(subject, programs);
    let mut judgement = match prove(subject, &mut prober)? {
        Some(proof) => proof.judge(subject, &mut prober, verdict)?,
        None => only_within_kernel(subject, verdict),
    };
    if let (Some(stage), Some(culprit)) = (stage, &mut judgement.culprit) {
        culprit.stage = Some(stage);
        judgement.reason = format!(
            "even on an ideal device, the {stage}'s output gives a result that its input does not permit"
        );
    }
    Ok(judgement)
}

/// For a permitted result that comes from an instruction which is wrong alone, if it does.
pub fn behind_liberty(subject: &Subject, programs: &ProbePrograms) -> RunResult<Option<Judgement>> {
    let mut prober = Prober::new(subject, programs);
    let mut proof = None;
    prober.replay(works_on_floats, |step, answer| {
        let result = answer.result;
        if answer.is_forbidden() && subject.is_observed(subject.replay_with(step, result)) {
            proof = Some(Proof {
                step: *step,
                answer,
            });
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(result)
    })?;
    let judge = |proof: Proof| proof.judge(subject, &mut prober, Verdict::Permitted);
    proof.map(judge).transpose()
}

pub fn instruction_alone(
    subject: &Subject,
    programs: &ProbePrograms,
) -> RunResult<Option<InstructionAlone>> {
    let proof = prove(subject, &mut Prober::new(subject, programs))?;
    Ok(proof.map(|proof| proof.answer.case))
}

/// The kernel brings about a crash or hang, though it is defined and ends.
pub fn of_crash(subject: &Subject, fault: &Fault) -> Culprit {
    let does = match fault {
        Fault::Crash(_) => "crashes",
        Fault::Hang => "hangs",
    };
    let programs = ProbePrograms::default();
    let mut prober = Prober::new(subject, &programs);
    // If the device fails in some other way meanwhile, the crash is still a finding.
    let _ = prober.replay(|_| true, |step, _| ControlFlow::Continue(step.ideal));
    match prober.crashed {
        Some((step, own)) if (own == Fault::Hang) == (*fault == Fault::Hang) => {
            let fault = format!("{} {does} the driver", step.instruction);
            subject.blame(fault, &step, None)
        }
        _ => Culprit::new(format!("the driver {does}")),
    }
}

fn prove(subject: &Subject, prober: &mut Prober) -> RunResult<Option<Proof>> {
    let mut idle = None;
    let mut decisive = None;
    prober.replay(
        |_| true,
        |step, answer| {
            let result = answer.result;
            if !answer.is_forbidden() {
                return ControlFlow::Continue(result);
            }
            let proof = Proof {
                step: *step,
                answer,
            };
            if !is_idle(subject, step, result) {
                decisive = Some(proof);
                return ControlFlow::Break(());
            }
            idle.get_or_insert(proof);
            ControlFlow::Continue(result)
        },
    )?;
    if decisive.is_none() {
        decisive = prove_with_folded_operand(subject, prober)?;
    }
    // A wrong result is often an undefined one to the compiler, which may spoil what reads it.
    Ok(decisive.or(idle))
}

/// Whether the kernel's results are the ideal ones even if the step gives this.
fn is_idle(subject: &Subject, step: &EmulatedStep, result: u64) -> bool {
    subject.replay_with(step, result) == subject.replay(|step| step.ideal)
}

/// A compiler finds constants of its own, as in `a - a`. So this tries each zero as a constant.
fn prove_with_folded_operand(subject: &Subject, prober: &mut Prober) -> RunResult<Option<Proof>> {
    for step in subject.steps() {
        for (index, (dtype, bits)) in step.typed_operands().enumerate() {
            let mut form = prober.form_of(&step);
            if dtype.to_f64(bits) != 0.0 || form.feeds[index].is_constant() {
                continue;
            }
            form.feeds[index] = Feed::Literal;
            form.mode.vector = false;
            if let Some(answer) = prober.run(&step, form)?
                && answer.is_forbidden()
                && (answer.was_never_stored()
                    || subject.is_observed(subject.replay_with(&step, answer.result)))
            {
                return Ok(Some(Proof { step, answer }));
            }
        }
    }
    Ok(None)
}

/// No instruction was seen to fail alone.
fn only_within_kernel(subject: &Subject, verdict: Verdict) -> Judgement {
    if let Some(program) = subject.runner.contract.reference.program() {
        let culprit = Culprit::new(format!("{} is miscompiled", program.pattern()));
        return verdict.because(NONE_ALONE).blaming(culprit);
    }
    let mut steps = subject.steps();
    // Beside floats, integers mostly count and index.
    if steps.iter().any(works_on_floats) {
        steps.retain(works_on_floats);
    }
    let mut names: Vec<_> = steps.iter().map(|it| it.instruction.to_string()).collect();
    names.sort();
    names.dedup();
    let is_one_instruction = steps.iter().all(|step| step.id == steps[0].id);
    let culprit = match &names[..] {
        [] => Culprit::new("moves or bit operations are wrong"),
        [only] if is_one_instruction => {
            subject.blame(format!("{only} is wrong within a kernel"), &steps[0], None)
        }
        [only] => Culprit::new(format!("several {only} are wrong together")),
        [most @ .., last] if names.len() <= MAX_NAMED => {
            Culprit::new(format!("{} and {last} are wrong together", most.join(", ")))
        }
        _ => Culprit::new("several instructions are wrong together"),
    };
    verdict.because(NONE_ALONE).blaming(culprit)
}
