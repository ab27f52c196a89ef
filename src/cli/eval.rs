//! `ulpfuzz eval`

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use ulpfuzz::device::runner::{RunError, RunResult};
use ulpfuzz::device::{Backend, PrepareError, Target};
use ulpfuzz::kernel::{Form, Framework};
use ulpfuzz::number::Dtype;
use ulpfuzz::reference::{Cause, Limits, Mismatch, Operands, Results, Semantics, Signature};
use ulpfuzz::report::json;
use ulpfuzz::report::text::{plain, table, ulp};
use ulpfuzz::run::search::{KernelChoice, KernelTest, attempt_case, name_forms};
use ulpfuzz::triage::{Explainer, Judgement, Verdict, judge_crash};

use super::reference::{ReferenceOptions, truth};
use super::shared::{Exit, Output};

/// Show one case: the right answer beside every kernel's
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  ulpfuzz eval floor_divide f32 1 0.1\n  ulpfuzz eval remainder i32 -7 2 --forms\n  ulpfuzz eval --ref 'a * a' f32 1e20 --expr 'a * a'"
)]
pub struct Eval {
    #[arg(allow_hyphen_values = true)]
    op: String,
    #[arg(allow_hyphen_values = true)]
    dtype: Option<String>,
    /// A decimal, a hex float such as 0x1.8p3, or bits such as 0x42240000
    #[arg(allow_hyphen_values = true)]
    a: Option<String>,
    #[arg(allow_hyphen_values = true)]
    b: Option<String>,
    #[arg(allow_hyphen_values = true)]
    c: Option<String>,
    #[arg(allow_hyphen_values = true)]
    d: Option<String>,
    /// Pass rounded and approximate results within this many ULP of the true value
    #[arg(long, value_name = "N")]
    ulp: Option<f64>,
    /// Also pass results within this distance of the true value
    #[arg(long, value_name = "X")]
    atol: Option<f64>,
    /// Add this share of the true value's magnitude to --atol
    #[arg(long, value_name = "X")]
    rtol: Option<f64>,
    /// Also try constant operands, strict float controls and vectors, or a framework's lengths and strides
    #[arg(long)]
    forms: bool,
    /// Also pass the result that this library defines [default: a framework's own, else exact]
    #[arg(long, ignore_case = true)]
    semantics: Option<Semantics>,
    #[command(flatten)]
    kernels: KernelChoice,
    #[command(flatten)]
    reference: ReferenceOptions,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

/// What one kernel gives in some forms, which have one verdict.
struct Answer {
    kernel: String,
    forms: Vec<String>,
    /// `None` after a crash or hang.
    got: Option<Results>,
    /// In ULP, for an op that has a tolerance.
    error: Option<f64>,
    wrong: Option<(Judgement, Cause)>,
}

/// A kernel, or some forms of it, that the device or a compiler refused.
struct RefusedKernel {
    kernel: String,
    /// Empty if it was refused in the plain form, and so in all.
    forms: Vec<String>,
    reason: String,
}

#[derive(Default)]
struct Evaluation {
    answers: Vec<Answer>,
    refusals: Vec<RefusedKernel>,
}

impl Eval {
    pub fn execute(mut self) -> Result<Exit> {
        let later = [&self.dtype, &self.a, &self.b, &self.c, &self.d]
            .into_iter()
            .flatten();
        let words: Vec<_> = [&self.op]
            .into_iter()
            .chain(later)
            .map(String::as_str)
            .collect();
        let mut words = &words[..];
        let semantics = self
            .semantics
            .or(self.target.backend.as_ref().map(Framework::semantics));
        let limits = Limits {
            semantics,
            ulp: self.ulp,
            atol: self.atol,
            rtol: self.rtol,
            ..Limits::default()
        };
        let contract = self.reference.contract(&mut words, limits)?;
        let signature = contract.signature;
        let label = contract.label;
        let operands = contract.parse_operands(words, Dtype::parse)?;
        let expected = truth(&contract, operands)?.expected;
        self.kernels.framework = self.target.backend.clone();
        let kernels = self
            .kernels
            .resolve(&Path::new(".").canonicalize()?, &contract.reference)?;
        let names: Vec<_> = kernels.iter().map(|kernel| kernel.name.as_str()).collect();
        self.kernels
            .check_names(&names, std::slice::from_ref(&contract.reference))?;
        ensure!(
            !kernels.is_empty(),
            "there is no built-in kernel for {label}; give one with --kernel or --expr, or use `ulpfuzz oracle`"
        );
        let backend = self.target.connect()?;
        let mut evaluation = Evaluation::default();
        for kernel in kernels {
            evaluation.add(
                &*backend,
                &KernelTest::new(kernel, contract.clone())?,
                operands,
                self.forms,
            )?;
        }
        let Evaluation { answers, refusals } = &evaluation;
        let device = backend.device();
        let refused: Vec<_> = refusals.iter().map(RefusedKernel::describe).collect();
        ensure!(
            !answers.is_empty(),
            "{} cannot run {label}: {}",
            plain(&device.to_string()),
            refused.join("\n")
        );

        let as_json = || {
            json!({
                "op": label.op,
                "dtype": label.dtype,
                "device": device.key,
                "inputs": json::operands(signature, operands),
                "expected": json::results(signature, expected),
                "kernels": answers.iter().map(|answer| answer.json(signature)).collect::<Vec<_>>(),
                "left_out": refusals.iter().map(RefusedKernel::json).collect::<Vec<_>>(),
            })
        };
        let as_text = || {
            let call = contract.show_call(operands);
            let (value, bits) = (
                signature.show_results(expected),
                show_bits(signature, expected),
            );
            let header = ["kernel", "form", "result", "bits", ""];
            let rows = table(&header, answers.iter().map(|answer| answer.row(signature)));
            let notes: String = refused.iter().map(|line| format!("{line}\n")).collect();
            format!(
                "{} {call} = {value} ({bits})\non {}:\n{rows}{notes}",
                label.dtype,
                plain(&device.to_string())
            )
        };
        let exit = self.output.print(as_json, as_text)?;

        let mut untested: Vec<_> = answers.iter().filter_map(Answer::crash).collect();
        let kernels_were_named = !self.kernels.kernel.is_empty() || !self.kernels.expr.is_empty();
        if kernels_were_named {
            untested.extend(refused);
        }
        ensure!(untested.is_empty(), "{}", untested.join("\n"));
        Ok(exit)
    }
}

impl Evaluation {
    fn add(
        &mut self,
        backend: &dyn Backend,
        test: &KernelTest,
        operands: Operands,
        all_forms: bool,
    ) -> Result<()> {
        let explainer = test.explainer(backend);
        let mut attempt = attempt_case(&explainer.runner, operands, all_forms)?;
        let kernel = &test.kernel.name;
        let signature = test.contract.signature;
        let truth = truth(&test.contract, operands)?;
        let mut groups: Vec<Group> = Vec::new();
        for &(form, got) in &attempt.results {
            // Judging runs the case again, in another program.
            let wrong = match explain(&explainer, form, operands, got) {
                Ok(wrong) => wrong,
                Err(error @ (RunError::Refusal(_) | RunError::Other(_))) => {
                    return Err(error.into_error());
                }
                Err(RunError::CrashOrHang(crash)) => {
                    let reason = format!("it could not be judged: {crash}");
                    if !attempt.crashes.iter().any(|known| known.form == crash.form) {
                        attempt.crashes.push(*crash);
                    }
                    Some((
                        Judgement {
                            verdict: Verdict::Unexplained,
                            reason,
                        },
                        Cause::WrongValue,
                    ))
                }
            };
            match groups
                .iter_mut()
                .find(|group| signature.same(group.got, got) && group.wrong == wrong)
            {
                Some(group) => group.forms.push(form),
                None => groups.push(Group {
                    got,
                    wrong,
                    forms: vec![form],
                }),
            }
        }
        for Group { got, wrong, forms } in groups {
            let forms = name_forms(&forms, &attempt.results);
            let error = test
                .contract
                .tolerance
                .and_then(|_| truth.error(signature, got));
            self.answers.push(Answer {
                kernel: kernel.clone(),
                forms,
                got: Some(got),
                error,
                wrong,
            });
        }
        for crash in &attempt.crashes {
            let (cause, judgement) =
                judge_crash(&explainer.runner, crash).map_err(PrepareError::into_error)?;
            let forms = vec![crash.form.to_string()];
            let wrong = Some((judgement, cause));
            self.answers.push(Answer {
                kernel: kernel.clone(),
                forms,
                got: None,
                error: None,
                wrong,
            });
        }
        for (forms, reason) in attempt.refusals {
            let forms = if attempt.results.is_empty() {
                Vec::new()
            } else {
                forms.iter().map(Form::to_string).collect()
            };
            self.refusals.push(RefusedKernel {
                kernel: kernel.clone(),
                forms,
                reason,
            });
        }
        Ok(())
    }
}

/// Forms with the same result, verdict and reason.
struct Group {
    got: Results,
    wrong: Option<(Judgement, Cause)>,
    forms: Vec<Form>,
}

/// `None` if the result is right.
fn explain(
    explainer: &Explainer,
    form: Form,
    operands: Operands,
    got: Results,
) -> RunResult<Option<(Judgement, Cause)>> {
    let Some(mismatch) = Mismatch::confirm(explainer.runner.contract, operands, got) else {
        return Ok(None);
    };
    Ok(Some((
        explainer.judge(form, &mismatch)?,
        explainer.classify(form, &mismatch)?.cause,
    )))
}

fn show_bits(signature: Signature, results: Results) -> String {
    signature.result_words(results, Dtype::show_bits).join(" ")
}

impl Answer {
    fn json(&self, signature: Signature) -> Value {
        let judgement = self.wrong.as_ref().map(|(judgement, _)| judgement);
        json!({
            "kernel": self.kernel,
            "forms": self.forms,
            "got": self.got.map(|got| json::results(signature, got)),
            "right": self.wrong.is_none(),
            "error": self.error,
            "verdict": judgement.map(|judgement| judgement.verdict),
            "reason": judgement.map(|judgement| &judgement.reason),
            "cause": self.wrong.as_ref().map(|(_, cause)| cause),
        })
    }

    fn row(&self, signature: Signature) -> [String; 5] {
        let mut outcome = match &self.wrong {
            Some((judgement, cause)) => format!("WRONG: {}, {cause}", judgement.verdict),
            None => "right".into(),
        };
        outcome.extend(self.error.map(|error| format!(", {}", ulp(error))));
        let result = self
            .got
            .map_or("none".into(), |got| signature.show_results(got));
        let bits = self
            .got
            .map(|got| show_bits(signature, got))
            .unwrap_or_default();
        [
            self.kernel.clone(),
            self.forms.join(" "),
            result,
            bits,
            outcome,
        ]
    }

    /// Says what happened, if it was a crash or hang.
    fn crash(&self) -> Option<String> {
        let (judgement, cause) = self.wrong.as_ref().filter(|_| self.got.is_none())?;
        let form = self.forms.join(" ");
        Some(plain(&format!(
            "{} ended in a {cause} in the form {form}: {}",
            self.kernel, judgement.reason
        )))
    }
}

impl RefusedKernel {
    fn json(&self) -> Value {
        json!({ "kernel": self.kernel, "forms": self.forms, "reason": self.reason })
    }

    fn describe(&self) -> String {
        let forms = if self.forms.is_empty() {
            String::new()
        } else {
            format!(" as {}", self.forms.join(" "))
        };
        plain(&format!(
            "{} was left out{forms}: {}",
            self.kernel, self.reason
        ))
    }
}
