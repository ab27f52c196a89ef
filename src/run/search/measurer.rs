//! How far a finding reaches, and whether an edit of the kernel has made it worse than what was
//! accepted.

use std::collections::BTreeMap;

use anyhow::Result;

use super::baseline::Baseline;
use super::kernel_test::KernelTest;
use crate::corpus::{Comparison, Finding};
use crate::device::runner::RunResult;
use crate::kernel::Form;
use crate::reference::{Batch, Mismatch};
use crate::triage::{Class, Explainer};

pub struct Measurer<'a> {
    test: &'a KernelTest,
    explainer: &'a Explainer<'a>,
    /// One for each accepted text, if the kernel has been edited since.
    baselines: Vec<Baseline<'a>>,
    /// For each class, how the first case that shows the edited kernel to be worse does so.
    regressions: BTreeMap<Class, String>,
}

impl<'a> Measurer<'a> {
    pub fn new(test: &'a KernelTest, explainer: &'a Explainer<'a>) -> Self {
        let backend = explainer.runner.backend;
        let baselines = test
            .earlier_texts()
            .iter()
            .map(|earlier| Baseline::new(earlier, backend))
            .collect();
        Self {
            test,
            explainer,
            baselines,
            regressions: BTreeMap::new(),
        }
    }

    /// Gives a finding its figures on the fixed cases, and says how it compares with the accepted
    /// text.
    pub fn measure(&self, finding: &mut Finding) -> RunResult<()> {
        let class = finding.class;
        // Where a kernel writes depends on the size, which the fixed cases do not vary.
        if class.cause.is_about_writes() {
            return Ok(());
        }
        let forms = self
            .test
            .accepted(class)
            .unwrap_or(finding)
            .measured_forms();
        for form in forms {
            if let Some(fixed) = self.test.fixed_results(self.explainer, form)? {
                finding.measurements.push(fixed.measurement(class));
            }
        }
        finding.comparison = match (self.regressions.get(&class), self.baseline(class)) {
            (Some(why), _) => Comparison::Worse(why.clone()),
            (None, Some((_, baseline))) => baseline.compare(class, &finding.measurements),
            (None, None) => Comparison::NotMade,
        };
        self.test.check_spread(self.explainer, finding)
    }

    /// A sample of a batch's wrong results among those that differ from an accepted text's.
    pub fn changed_failures(&self, form: Form, batch: &Batch) -> Result<Vec<Mismatch>> {
        let mut failures = Vec::new();
        for baseline in &self.baselines {
            failures.extend(baseline.changed_failures(form, batch)?);
        }
        Ok(failures)
    }

    /// Remembers it if this failure goes beyond the accepted finding of its class.
    pub fn look_for_regression(
        &mut self,
        class: Class,
        form: Form,
        mismatch: &Mismatch,
    ) -> RunResult<()> {
        // With constants, asking the accepted text would cost a pipeline for each case.
        if form.has_constants() || self.regressions.contains_key(&class) {
            return Ok(());
        }
        if let Some((accepted, baseline)) = self.baseline(class)
            && let Some(edited) = self.test.fixed_results(self.explainer, form)?
            && let Some(why) = baseline.worsening_at(accepted, &edited, mismatch)
        {
            self.regressions.insert(class, why);
        }
        Ok(())
    }

    /// The accepted finding of a class with its text, if the kernel has been edited since.
    fn baseline(&self, class: Class) -> Option<(&Finding, &Baseline<'a>)> {
        let accepted = self.test.accepted(class)?;
        let baseline = self
            .baselines
            .iter()
            .find(|baseline| baseline.is_text_of(accepted))?;
        Some((accepted, baseline))
    }
}
