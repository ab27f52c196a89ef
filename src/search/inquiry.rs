//! Turns wrong results into findings: explain, shrink, then try every form.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Unit;
use super::survey::{sort_forms, survey};
use crate::backend::supported;
use crate::corpus::{Example, Finding};
use crate::explain::{Cause, Class, Explainer, Verdict, judge_breakdown};
use crate::kernel::Form;
use crate::op::Region;
use crate::oracle;
use crate::screen::{Mismatch, Worst};
use crate::shrink::Shrinker;
use crate::subject::Breakdown;

pub struct Inquiry<'a> {
    pub unit: &'a Unit,
    pub explainer: &'a Explainer<'a>,
    /// The first failure of each class in each region.
    leads: BTreeMap<(Class, Region), (Form, Mismatch)>,
    /// The largest error in each region.
    peaks: [Option<f64>; 4],
    pub findings: Vec<Finding>,
}

impl<'a> Inquiry<'a> {
    pub fn new(unit: &'a Unit, explainer: &'a Explainer<'a>) -> Self {
        Self { unit, explainer, leads: BTreeMap::new(), peaks: [None; 4], findings: Vec::new() }
    }

    pub fn note(&mut self, form: Form, mismatch: Mismatch) -> Result<()> {
        let class = self.explainer.classify(form, &mismatch)?;
        self.leads.entry((class, mismatch.region)).or_insert((form, mismatch));
        if class.cause == Cause::Inaccurate && mismatch.error > self.peaks[mismatch.region as usize] {
            self.peaks[mismatch.region as usize] = mismatch.error;
        }
        Ok(())
    }

    pub fn note_peaks(&mut self, form: Form, peaks: [Option<Worst>; 4]) -> Result<()> {
        let confirm = |peak: Worst| Mismatch::confirm(&self.unit.contract, peak.operands, peak.got);
        let confirmed: Vec<_> = peaks.into_iter().flatten().filter_map(confirm).collect();
        confirmed.into_iter().try_for_each(|mismatch| self.note(form, mismatch))
    }

    /// Makes findings of what was noted. One that the unit already knows is not shrunk again.
    pub fn conclude(&mut self) -> Result<()> {
        let mut shrinker = Shrinker::new(self.explainer);
        let device = self.explainer.subject.backend.device();
        while let Some((&(class, region), &(form, lead))) = self.leads.first_key_value() {
            let known = self.unit.known().iter().find(|known| known.class == class).cloned();
            let example =
                known.as_ref().and_then(|known| known.examples.iter().find(|example| example.region == region));
            let mut finding = match (&known, example) {
                (Some(known), Some(&example)) => {
                    let forms =
                        if known.examples[0].region == region { known.forms.clone() } else { Default::default() };
                    Finding { forms, ..self.unit.finding(device, class, known.reason.clone(), example) }
                }
                _ => {
                    let shrunk = shrinker.shrink(form, class, lead)?;
                    let Mismatch { operands, expected, got, .. } = shrunk;
                    let example = Example { region, form, operands, expected, got: Some(got), largest_error: None };
                    self.unit.finding(device, class, self.explainer.judge(form, &shrunk)?.reason, example)
                }
            };
            finding.examples[0].largest_error =
                self.peaks[region as usize].filter(|_| class.cause == Cause::Inaccurate);
            self.leads.pop_first();
            self.add(finding);
        }
        Ok(())
    }

    fn add(&mut self, finding: Finding) {
        match self.findings.iter_mut().find(|known| known.class == finding.class) {
            Some(known) => known.extend(&finding),
            None => self.findings.push(finding),
        }
    }

    /// Tries in every form each finding that has not been yet, or only the accusations among them.
    pub fn survey(&mut self, all: bool) -> Result<()> {
        let subject = &self.explainer.subject;
        let known = self.unit.known().clone();
        let outranked = |finding: &Finding| {
            known
                .iter()
                .any(|known| known.class == finding.class && known.examples[0].region < finding.examples[0].region)
        };
        let mut pending: Vec<_> = self
            .findings
            .iter_mut()
            .filter(|finding| finding.forms.fails.is_empty() && !finding.is_breakdown() && !outranked(finding))
            .filter(|finding| all || finding.class.verdict <= Verdict::Compiler)
            .collect();
        if pending.is_empty() {
            return Ok(());
        }
        let outcomes =
            survey(subject, &pending.iter().map(|finding| finding.examples[0].operands).collect::<Vec<_>>())?;
        for (finding, outcomes) in pending.iter_mut().zip(outcomes) {
            finding.forms = sort_forms(self.explainer, finding, &outcomes)?;
        }
        Ok(())
    }

    /// Takes the outcome of work on the unit. A crash or hang becomes a finding. Gives the reason if the device does
    /// not support the unit, and passes any other error on.
    pub fn settle(&mut self, outcome: Result<()>) -> Result<Option<String>> {
        let breakdown = match supported(outcome) {
            Ok(outcome) => return Ok(outcome.err()),
            Err(error) => error.downcast::<Breakdown>()?,
        };
        let (subject, Breakdown { form, operands, .. }) = (&self.explainer.subject, &breakdown);
        let (cause, judgement) = judge_breakdown(subject, &breakdown)?;
        let expected = oracle::truth_under(subject.contract, *operands).expected;
        let region = subject.contract.regions.region(*operands, expected);
        let example = Example { region, form: *form, operands: *operands, expected, got: None, largest_error: None };
        self.add(self.unit.finding(
            subject.backend.device(),
            Class { verdict: judgement.verdict, cause },
            judgement.reason,
            example,
        ));
        // What was noted before is kept, unless shrinking it meets the same end.
        self.conclude().or_else(|error| error.downcast::<Breakdown>().map(drop))?;
        Ok(None)
    }
}
