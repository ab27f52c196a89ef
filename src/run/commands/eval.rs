//! `eval`: one case on each chosen kernel, and the verdict on each wrong result.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::device::runner::{CrashOrHang, RunError, RunResult};
use crate::device::{Backend, DeviceId, PrepareError};
use crate::kernel::Form;
use crate::reference::{
    Cause, Checked, Contract, Label, Limits, Mismatch, OpName, Operands, Results, Truth, names_for,
};
use crate::run::config::warn_of;
use crate::run::options::Options;
use crate::run::search::{Attempt, KernelTest, attempt_case, name_forms};
use crate::triage::{Explainer, Judgement, Verdict, judge_crash};

/// Which forms of each kernel are run.
#[derive(Clone, Copy, PartialEq)]
pub enum FormsToTry {
    Plain,
    All,
}

pub struct EvalOutcome {
    pub contract: Contract,
    pub operands: Operands,
    pub truth: Truth,
    pub device: DeviceId,
    pub results: Vec<KernelResult>,
    pub refusals: Vec<RefusedKernel>,
}

/// What one kernel gives in some forms, which have one verdict.
pub struct KernelResult {
    pub kernel: String,
    pub forms: Vec<String>,
    /// `None` after a crash or hang.
    pub got: Option<Results>,
    /// In ULP, for an op that has a tolerance.
    pub error: Option<f64>,
    /// `None` if it is right.
    pub blame: Option<Blame>,
}

#[derive(PartialEq)]
pub struct Blame {
    pub judgement: Judgement,
    pub cause: Cause,
}

/// A kernel, or some forms of it, that the device or a compiler refused.
pub struct RefusedKernel {
    pub kernel: String,
    /// Empty if it was refused in the plain form, and so in all.
    pub forms: Vec<String>,
    pub reason: String,
}

/// Forms with the same result and blame.
struct AlikeForms {
    got: Results,
    blame: Option<Blame>,
    forms: Vec<Form>,
}

/// The op that a word names, under any of its spellings.
pub fn single_op(word: &str) -> Result<OpName> {
    match names_for(word)?[..] {
        [name] => Ok(name),
        _ => bail!("`{word}` is a family of ops; name one of them"),
    }
}

/// The contract of a label that stands for one function.
pub fn single_contract(label: Label, limits: &Limits) -> Result<Contract> {
    let contract = Contract::new(label, limits)?;
    ensure!(
        contract.reference.program().is_none(),
        "{} stands for many programs, which only `run` and its fuzz target make",
        label.op
    );
    warn_of(&*contract.reference);
    Ok(contract)
}

/// The right answer to a case, or why there is none.
pub fn truth(contract: &Contract, operands: Operands) -> Result<Truth> {
    contract.reference.truth(operands).with_context(|| {
        let call = contract.show_call(operands);
        match contract.check(operands, Results::default()) {
            Checked::OutsideDomain => {
                format!("{call} is outside the domain: it has no value that the result can hold")
            }
            _ => format!("the oracle cannot decide {call} within its limits"),
        }
    })
}

/// The options choose the kernels and the device.
pub fn eval(
    contract: Contract,
    operands: Operands,
    options: &Options,
    forms: FormsToTry,
) -> Result<EvalOutcome> {
    let truth = truth(&contract, operands)?;
    let choice = options.selection()?.kernels;
    let kernels = choice.resolve(&Path::new(".").canonicalize()?, &contract.reference)?;
    let names: Vec<_> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
    choice.check_names(&names, std::slice::from_ref(&contract.reference))?;
    ensure!(
        !kernels.is_empty(),
        "there is no built-in kernel for {}; give one with --kernel or --expr, \
         or use `ulpfuzz oracle`",
        contract.label
    );
    let backend = options.settings()?.connect()?;
    let mut outcome = EvalOutcome {
        contract,
        operands,
        truth,
        device: backend.device().clone(),
        results: Vec::new(),
        refusals: Vec::new(),
    };
    for kernel in kernels {
        let test = KernelTest::new(kernel, outcome.contract.clone())?;
        outcome.add(&test, &*backend, forms)?;
    }
    Ok(outcome)
}

impl EvalOutcome {
    fn add(&mut self, test: &KernelTest, backend: &dyn Backend, forms: FormsToTry) -> Result<()> {
        let kernel = &test.kernel.name;
        let explainer = test.explainer(backend);
        let all_forms = forms == FormsToTry::All;
        let mut attempt = attempt_case(&explainer.runner, self.operands, all_forms)?;
        for alike in self.group_forms(&explainer, &mut attempt)? {
            let error = self.truth.error(self.contract.signature, alike.got);
            self.results.push(KernelResult {
                kernel: kernel.clone(),
                forms: name_forms(&alike.forms, &attempt.results),
                got: Some(alike.got),
                error: self.contract.tolerance.and(error),
                blame: alike.blame,
            });
        }
        for crash in &attempt.crashes {
            let (cause, judgement) =
                judge_crash(&explainer.runner, crash).map_err(PrepareError::into_error)?;
            self.results.push(KernelResult {
                kernel: kernel.clone(),
                forms: vec![crash.form.to_string()],
                got: None,
                error: None,
                blame: Some(Blame { judgement, cause }),
            });
        }
        for (mut forms, reason) in attempt.refusals {
            if attempt.results.is_empty() {
                forms.clear();
            }
            self.refusals.push(RefusedKernel {
                kernel: kernel.clone(),
                forms: forms.iter().map(Form::to_string).collect(),
                reason,
            });
        }
        Ok(())
    }

    /// Judging runs the case again, in another program, so it may add to the attempt's crashes.
    fn group_forms(&self, explainer: &Explainer, attempt: &mut Attempt) -> Result<Vec<AlikeForms>> {
        let signature = self.contract.signature;
        let mut groups: Vec<AlikeForms> = Vec::new();
        for &(form, got) in &attempt.results {
            let blame = match self.blame(explainer, form, got) {
                Ok(blame) => blame,
                Err(RunError::CrashOrHang(crash)) => {
                    let blame = Blame::not_judged(&crash);
                    if !attempt.crashes.iter().any(|known| known.form == crash.form) {
                        attempt.crashes.push(*crash);
                    }
                    Some(blame)
                }
                Err(error) => return Err(error.into_error()),
            };
            let is_alike =
                |group: &AlikeForms| signature.same(group.got, got) && group.blame == blame;
            match groups.iter().position(is_alike) {
                Some(index) => groups[index].forms.push(form),
                None => groups.push(AlikeForms {
                    got,
                    blame,
                    forms: vec![form],
                }),
            }
        }
        Ok(groups)
    }

    /// `None` if the result is right.
    fn blame(&self, explainer: &Explainer, form: Form, got: Results) -> RunResult<Option<Blame>> {
        let Some(mismatch) = Mismatch::confirm(&self.contract, self.operands, got) else {
            return Ok(None);
        };
        Ok(Some(Blame {
            judgement: explainer.judge(form, &mismatch)?,
            cause: explainer.classify(form, &mismatch)?.cause,
        }))
    }
}

impl Blame {
    fn not_judged(crash: &CrashOrHang) -> Self {
        Self {
            judgement: Judgement {
                culprit: None,
                verdict: Verdict::Unexplained,
                reason: format!("it could not be judged: {crash}"),
            },
            cause: Cause::WrongValue,
        }
    }
}
