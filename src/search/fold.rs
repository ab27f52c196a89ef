//! The op `fold`: many small trees with few cases each, since a folding rule goes wrong for a shape.
//!
//! Nobody means a random tree to be right, so only accusations, crashes and hangs are findings.

use std::path::Path;

use anyhow::Result;
use arbitrary::Unstructured;
use fastrand::Rng;

use super::{Entry, Inquiry, Unit};
use crate::backend::{Backend, Fault};
use crate::corpus::Finding;
use crate::explain::Verdict;
use crate::generate::{ladder, tree};
use crate::kernel::{Form, Origin};
use crate::op::{Contract, Formula, Limits, Operands};
use crate::screen::{Mismatch, Tally};

pub const CASES_PER_TREE: u64 = 256;
const VERDICTS_PER_TREE: usize = 64;
const BYTES_PER_TREE: usize = 96;

/// Tries trees in place of one unit's kernel.
pub struct Grove<'a> {
    backend: &'a dyn Backend,
    root: &'a Unit,
    pub entry: Entry,
}

/// A verdict, and whether it is about a crash or hang.
type Symptom = (Verdict, bool);

impl<'a> Grove<'a> {
    pub fn new(backend: &'a dyn Backend, root: &'a Unit, index: usize) -> Self {
        let entry =
            Entry { unit: index, tally: Tally::default(), findings: Vec::new(), warning: None, unsupported: None };
        Self { backend, root, entry }
    }

    /// Tries random trees, at least one, until the cases are spent or `stop` says so.
    pub fn search(mut self, seed: u64, cases: u64, stop: &dyn Fn() -> bool) -> Result<Entry> {
        let mut rng = Rng::with_seed(seed);
        for spent in (0..cases).step_by(CASES_PER_TREE as usize) {
            let bytes: [u8; BYTES_PER_TREE] = std::array::from_fn(|_| rng.u8(..));
            self.try_tree(&mut Unstructured::new(&bytes), CASES_PER_TREE.min(cases - spent))?;
            if self.entry.unsupported.is_some() || stop() {
                break;
            }
        }
        Ok(self.entry)
    }

    /// Tries the tree that these bytes make, and gives it.
    pub fn try_tree(&mut self, bytes: &mut Unstructured, cases: u64) -> Result<Formula> {
        let seed: u16 = bytes.arbitrary()?;
        let formula = tree(bytes, self.root.contract.signature.dtype)?;
        if let Err(error) = self.pursue(formula.clone(), &mut Rng::with_seed(seed.into()), cases) {
            // A compiler that refuses one tree may take the next, unless it refuses a bare leaf too.
            let (refusal, leaf) = (error.downcast::<Fault>()?, self.root.explainer(self.backend).subject);
            tracing::info!(tree = formula.show(self.root.contract.signature.dtype), "{refusal}");
            if leaf.alone(leaf.plain_form(), self.root.generator.fallback).is_err() {
                self.entry.unsupported = Some(refusal);
            }
        }
        Ok(formula)
    }

    fn pursue(&mut self, mut formula: Formula, rng: &mut Rng, count: u64) -> Result<()> {
        let modes = self.backend.modes(&self.unit(&formula)?.kernel)?;
        let form = Form::buffers(2, modes[rng.usize(..modes.len())]);
        let (mut cases, rungs) = (self.root.generator.sample(rng, count as usize, 4), ladder(&self.root.contract));
        for case in cases.iter_mut().step_by(2) {
            *case = rng.choice(&rungs).copied().unwrap_or(*case);
        }
        let (symptom, _) = self.examine(&formula, form, &cases, false)?;
        self.entry.tally.cases += count;
        if symptom.is_none() {
            return Ok(());
        }
        let dtype = self.root.contract.signature.dtype;
        'shrinking: loop {
            for simpler in
                formula.simpler().into_iter().filter(|tree| matches!(tree, Formula::Apply(..)) && tree.is_total(dtype))
            {
                if self.examine(&simpler, form, &cases, false)?.0 == symptom {
                    formula = simpler;
                    continue 'shrinking;
                }
            }
            break;
        }
        for mut finding in self.examine(&formula, form, &cases, true)?.1 {
            finding.reason = format!("in {}, {}", formula.show(dtype), finding.reason);
            self.entry.tally.wrong += 1;
            self.entry.findings.push(finding);
        }
        Ok(())
    }

    fn unit(&self, formula: &Formula) -> Result<Unit> {
        let Contract { signature, ref limits, .. } = self.root.contract;
        let tree = Some(formula.show(signature.dtype));
        let kernel = Origin { tree: tree.clone(), ..Origin::default() }.load(Path::new(""), signature)?;
        Unit::new(kernel, Contract::new(signature, &Limits { tree, ..limits.clone() })?)
    }

    /// The first thing worth a report that the tree does, and with `conclude` its finding, with the operands shrunk.
    fn examine(
        &self,
        formula: &Formula,
        form: Form,
        cases: &[Operands],
        conclude: bool,
    ) -> Result<(Option<Symptom>, Vec<Finding>)> {
        let unit = self.unit(formula)?;
        let explainer = unit.explainer(self.backend);
        let (mut inquiry, mut accused) = (Inquiry::new(&unit, &explainer), None);
        let mut work = || {
            let batch = explainer.subject.evaluate(form, cases)?;
            let confirm = |lane| Mismatch::confirm(&unit.contract, cases[lane], batch.results(lane));
            let mut wrong: Vec<_> = (0..cases.len()).filter_map(confirm).collect();
            wrong.sort_by_key(|mismatch| mismatch.region);
            for mismatch in wrong.into_iter().take(VERDICTS_PER_TREE) {
                if let verdict @ (Verdict::Driver | Verdict::Compiler) = explainer.verdict(form, &mismatch)? {
                    accused = Some((verdict, false));
                    if conclude {
                        inquiry.note(form, mismatch)?;
                        inquiry.conclude()?;
                    }
                    break;
                }
            }
            Ok(())
        };
        let outcome = work();
        if let Some(refusal) = inquiry.settle(outcome)? {
            return Err(refusal.into());
        }
        let broke_down = inquiry.findings.first().map(|finding| (finding.class.verdict, true));
        Ok((accused.or(broke_down), inquiry.findings))
    }
}
