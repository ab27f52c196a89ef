//! `ulpfuzz eval`

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use ulpfuzz::backend::{Backend, Fault, Target};
use ulpfuzz::explain::{Cause, Judgement};
use ulpfuzz::kernel::{Form, Framework};
use ulpfuzz::number::Dtype;
use ulpfuzz::op::{Contract, Limits, Op, Operands, Results, Semantics, Signature};
use ulpfuzz::oracle;
use ulpfuzz::report::json;
use ulpfuzz::report::text::{table, ulp};
use ulpfuzz::screen::Mismatch;
use ulpfuzz::search::{KernelChoice, Unit, name_forms, survey};

use super::shared::{Exit, Output};

/// Show one case: the right answer beside every kernel's
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  ulpfuzz eval floor_divide f32 1 0.1\n  ulpfuzz eval remainder i32 -7 2 --forms")]
pub struct Eval {
    #[arg(value_parser = Op::parse_single)]
    op: Op,
    dtype: Dtype,
    /// A decimal, a hex float such as 0x1.8p3, or bits such as 0x42240000
    #[arg(allow_hyphen_values = true)]
    a: String,
    #[arg(allow_hyphen_values = true)]
    b: Option<String>,
    #[arg(allow_hyphen_values = true)]
    c: Option<String>,
    /// Also try constant operands, strict float controls and vectors, or a framework's lengths and strides
    #[arg(long)]
    forms: bool,
    /// Also pass the result that this library defines [default: a framework's own, else exact]
    #[arg(long, ignore_case = true)]
    semantics: Option<Semantics>,
    #[command(flatten)]
    kernels: KernelChoice,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

/// What one kernel gives in some forms.
struct Answer {
    kernel: String,
    forms: Vec<String>,
    got: Results,
    wrong: Option<(Judgement, Cause)>,
}

impl Eval {
    pub fn execute(mut self) -> Result<Exit> {
        let signature = Signature::new(self.op, self.dtype)?;
        let words: Vec<_> = [&self.a].into_iter().chain(&self.b).chain(&self.c).collect();
        let operands = signature.parse_operands(&words, Dtype::parse)?;
        let semantics = self.semantics.or(self.target.backend.as_ref().map(Framework::semantics));
        let contract = Contract::new(signature, &Limits { semantics, ..Limits::default() })?;
        self.kernels.framework = self.target.backend.clone();
        let kernels = self.kernels.resolve(&Path::new(".").canonicalize()?, signature)?;
        self.kernels
            .check_names(&kernels.iter().map(|kernel| kernel.name.as_str()).collect::<Vec<_>>(), &[signature])?;
        ensure!(
            !kernels.is_empty(),
            "there is no built-in kernel for {signature}; give one with --kernel or --expr, or use `ulpfuzz oracle`"
        );
        let backend = self.target.connect()?;
        let (mut answers, mut skipped) = (Vec::new(), Vec::new());
        for kernel in kernels {
            let unit = Unit::new(kernel, contract.clone())?;
            match self.answers(&*backend, &unit, operands) {
                Ok(some) => answers.extend(some),
                Err(error) => {
                    skipped.push(format!("{} was left out: {}\n", unit.kernel.name, error.downcast::<Fault>()?))
                }
            }
        }
        ensure!(!answers.is_empty(), "{} cannot run {signature}: {}", backend.device(), skipped.concat().trim_end());

        let truth = oracle::truth(signature, operands);
        let error = |answer: &Answer| contract.tolerance.and_then(|_| truth.error(signature, answer.got));
        let as_json = |answer: &Answer| {
            let wrong = answer.wrong.as_ref();
            json!({
                "kernel": answer.kernel, "forms": answer.forms, "got": json::results(signature, answer.got), "right": wrong.is_none(), "error": error(answer),
                "verdict": wrong.map(|wrong| wrong.0.verdict), "reason": wrong.map(|wrong| &wrong.0.reason), "cause": wrong.map(|wrong| wrong.1),
            })
        };
        let bits = |results| signature.result_words(results, Dtype::show_bits).join(" ");
        let as_row = |answer: &Answer| {
            let mut outcome = answer
                .wrong
                .as_ref()
                .map_or("right".into(), |(judgement, cause)| format!("WRONG: {}, {cause}", judgement.verdict));
            outcome.extend(error(answer).map(|error| format!(", {}", ulp(error))));
            [
                answer.kernel.clone(),
                answer.forms.join(" "),
                signature.show_results(answer.got),
                bits(answer.got),
                outcome,
            ]
        };
        self.output.print(
            || json!({
                "op": self.op, "dtype": self.dtype, "device": backend.device().key, "inputs": json::operands(signature, operands),
                "expected": json::results(signature, truth.expected), "kernels": answers.iter().map(as_json).collect::<Vec<_>>(),
            }),
            || {
                let (call, expected) = (signature.show_call(operands), signature.show_results(truth.expected));
                let rows = table(&["kernel", "form", "result", "bits", ""], answers.iter().map(as_row));
                format!("{} {call} = {expected} ({})\non {}:\n{rows}{}", self.dtype, bits(truth.expected), backend.device(), skipped.concat())
            },
        )
    }

    fn answers(&self, backend: &dyn Backend, unit: &Unit, operands: Operands) -> Result<Vec<Answer>> {
        let explainer = unit.explainer(backend);
        let (subject, plain) = (&explainer.subject, explainer.subject.plain_form());
        let outcomes = vec![(plain, subject.evaluate(plain, &[operands])?.results(0))];
        let outcomes = if self.forms { survey(subject, &[operands])?.concat() } else { outcomes };
        let mut groups: Vec<(Results, Vec<Form>)> = Vec::new();
        for &(form, got) in &outcomes {
            match groups.iter_mut().find(|(other, _)| unit.contract.signature.same(*other, got)) {
                Some((_, forms)) => forms.push(form),
                None => groups.push((got, vec![form])),
            }
        }
        let answer = |(got, forms): (Results, Vec<Form>)| {
            let explain = |mismatch| {
                anyhow::Ok((explainer.judge(forms[0], &mismatch)?, explainer.classify(forms[0], &mismatch)?.cause))
            };
            let wrong = Mismatch::confirm(&unit.contract, operands, got).map(explain).transpose()?;
            Ok(Answer { kernel: unit.kernel.name.clone(), forms: name_forms(&forms, &outcomes), got, wrong })
        };
        groups.into_iter().map(answer).collect()
    }
}
