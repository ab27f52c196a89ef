//! The op `fold`: many small trees with few cases each, since a folding rule goes wrong for a shape.
//!
//! Nobody means a random tree to be right, so only accusations, crashes and hangs are findings.

use std::path::Path;

use anyhow::{Context, Result};
use arbitrary::Unstructured;
use fastrand::Rng;

use super::{Collector, JobResult, KernelTest};
use crate::corpus::Finding;
use crate::device::{Backend, PrepareError, PrepareResult};
use crate::generate::simple_cases;
use crate::kernel::{Form, Origin, Source};
use crate::reference::{Contract, GeneratedProgram, Limits, Mismatch, Operands, Tally};
use crate::triage::Verdict;

pub const CASES_PER_TREE: u64 = 256;
const VERDICTS_PER_TREE: usize = 64;
const BYTES_PER_TREE: usize = 96;

/// Tries trees in place of one test's kernel.
pub struct ProgramSearch<'a> {
    backend: &'a dyn Backend,
    root: &'a KernelTest,
    pub entry: JobResult,
}

/// A verdict, and whether it is about a crash or hang.
type Symptom = (Verdict, bool);

impl<'a> ProgramSearch<'a> {
    pub fn new(backend: &'a dyn Backend, root: &'a KernelTest, index: usize) -> Self {
        let entry = JobResult {
            test: index,
            tally: Tally::default(),
            findings: Vec::new(),
            warning: None,
            unsupported: None,
        };
        Self {
            backend,
            root,
            entry,
        }
    }

    /// Tries random trees, at least one, until the cases are spent or `stop` says so.
    pub fn search(mut self, seed: u64, cases: u64, stop: &dyn Fn() -> bool) -> Result<JobResult> {
        let mut rng = Rng::with_seed(seed);
        for spent in (0..cases).step_by(CASES_PER_TREE as usize) {
            let bytes: [u8; BYTES_PER_TREE] = std::array::from_fn(|_| rng.u8(..));
            self.try_tree(
                &mut Unstructured::new(&bytes),
                CASES_PER_TREE.min(cases - spent),
            )?;
            if self.entry.unsupported.is_some() || stop() {
                break;
            }
        }
        Ok(self.entry)
    }

    /// Tries the program that these bytes make, and gives its [`GeneratedProgram::features`].
    pub fn try_tree(&mut self, bytes: &mut Unstructured, cases: u64) -> Result<Vec<u64>> {
        let seed: u16 = bytes.arbitrary()?;
        let text = program_of(self.root)?.generate(bytes)?;
        let test = self.test(&text)?;
        let features = program_of(&test)?.features();
        if let Err(error) = self.pursue(test, &mut Rng::with_seed(seed.into()), cases) {
            // A compiler that refuses one tree may take the next, unless it refuses a bare leaf too.
            let refusal = match error {
                PrepareError::Refusal(refusal) => refusal,
                PrepareError::Other(error) => return Err(error),
            };
            let leaf = self.root.explainer(self.backend).runner;
            tracing::info!(text, "{refusal}");
            if leaf
                .alone(leaf.plain_form(), self.root.generator.fallback)
                .is_err()
            {
                self.entry.unsupported = Some(refusal);
            }
        }
        Ok(features)
    }

    fn pursue(&mut self, mut test: KernelTest, rng: &mut Rng, count: u64) -> PrepareResult<()> {
        let modes = self.backend.modes(&test.kernel)?;
        let form = Form::buffers(2, modes[rng.usize(..modes.len())]);
        let (mut cases, rungs) = (
            self.root.generator.sample(rng, count as usize, 4),
            simple_cases(&self.root.contract),
        );
        for case in cases.iter_mut().step_by(2) {
            *case = rng.choice(&rungs).copied().unwrap_or(*case);
        }
        let (symptom, _) = self.examine(&test, form, &cases, false)?;
        self.entry.tally.cases += count;
        if symptom.is_none() {
            return Ok(());
        }
        'shrinking: loop {
            for text in program_of(&test)?.simpler() {
                let simpler = self.test(&text)?;
                if self.examine(&simpler, form, &cases, false)?.0 == symptom {
                    test = simpler;
                    continue 'shrinking;
                }
            }
            break;
        }
        for mut finding in self.examine(&test, form, &cases, true)?.1 {
            finding.reason = format!("in {}, {}", program_of(&test)?.text(), finding.reason);
            self.entry.tally.wrong += 1;
            self.entry.findings.push(finding);
        }
        Ok(())
    }

    fn test(&self, text: &str) -> Result<KernelTest> {
        let limits = Limits {
            tree: Some(text.into()),
            ..self.root.contract.limits.clone()
        };
        let contract = Contract::new(self.root.contract.label, &limits)?;
        let kernel =
            Origin::from(Source::Program(text.into())).load(Path::new(""), &contract.reference)?;
        KernelTest::new(kernel, contract)
    }

    /// The first thing worth a report that the tree does, and with `conclude` its finding, with the operands shrunk.
    fn examine(
        &self,
        test: &KernelTest,
        form: Form,
        cases: &[Operands],
        conclude: bool,
    ) -> PrepareResult<(Option<Symptom>, Vec<Finding>)> {
        let explainer = test.explainer(self.backend);
        let (mut collector, mut accused) = (Collector::new(test, &explainer), None);
        let mut work = || {
            let batch = explainer.runner.evaluate(form, cases)?;
            let confirm =
                |lane| Mismatch::confirm(&test.contract, cases[lane], batch.results(lane));
            let mut wrong: Vec<_> = (0..cases.len()).filter_map(confirm).collect();
            wrong.sort_by_key(|mismatch| mismatch.region);
            for mismatch in wrong.into_iter().take(VERDICTS_PER_TREE) {
                if let verdict @ (Verdict::Driver | Verdict::Compiler) =
                    explainer.verdict(form, &mismatch)?
                {
                    accused = Some((verdict, false));
                    if conclude {
                        collector.note(form, mismatch)?;
                        collector.conclude()?;
                    }
                    break;
                }
            }
            Ok(())
        };
        let outcome = work();
        if let Some(refusal) = collector.settle(outcome)? {
            return Err(refusal.into());
        }
        let broke_down = collector
            .findings
            .first()
            .map(|finding| (finding.class.verdict, true));
        Ok((accused.or(broke_down), collector.findings))
    }
}

fn program_of(test: &KernelTest) -> Result<&dyn GeneratedProgram> {
    test.contract
        .reference
        .program()
        .with_context(|| format!("{} is no generated program", test.contract.label))
}
