//! What one command has seen. Each finding goes to the corpus as it comes, so that an interruption
//! loses none.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;

use super::job_result::{JobResult, Warning};
use super::kernel_test::KernelTest;
use super::summary::{Summary, Tested};
use super::work::Work;
use crate::corpus::parts;
use crate::corpus::{self, Corpus, Finding, Status};
use crate::device::DeviceId;
use crate::triage::Verdict;

pub struct Recorder<'a> {
    pub tests: &'a [KernelTest],
    pub corpus: Corpus,
    pub summary: Summary,
    /// The findings of each test.
    seen: Vec<Vec<Finding>>,
    /// Those that the corpus had of each test at the start.
    stored: Vec<Vec<Finding>>,
    /// The open findings whose kernel has been edited since.
    outdated: Vec<Finding>,
    start: Instant,
}

impl<'a> Recorder<'a> {
    /// Reads the corpus, so that a damaged file is reported before any work. With `trust_examples`,
    /// a stored example stands for its finding and is not shrunk anew.
    pub fn open(
        work: &'a Work,
        corpus: &Corpus,
        device: DeviceId,
        trust_examples: bool,
    ) -> Result<Self> {
        let start = Instant::now();
        let corpus = corpus.for_device(&device);
        let stored = corpus.load_all()?;
        corpus.note_accepted(&stored);
        let stored_by_test = findings_by_test(&work.tests, &stored, &device);
        let mut outdated = Vec::new();
        for (test, own) in work.tests.iter().zip(&stored_by_test) {
            test.set_stored(own);
            let (mut current, earlier): (Vec<_>, Vec<_>) = own
                .iter()
                .cloned()
                .partition(|finding| finding.text() == test.text());
            outdated.extend(
                earlier
                    .into_iter()
                    .filter(|finding| finding.status != Status::Fixed),
            );
            if trust_examples {
                // Those from format version 1 have yet to get a culprit and a severity.
                current.retain(|finding| finding.worst.is_some());
                test.add_known(&current);
            }
        }
        let summary = Summary {
            first_on_device: !stored
                .iter()
                .any(|finding| was_accepted_on(finding, &device)),
            outdated: 0,
            device,
            seed: None,
            seconds: 0.0,
            tested: work.tests.iter().map(Tested::not_yet).collect(),
            left_out: work.left_out.clone(),
            findings: Vec::new(),
            warnings: Vec::new(),
        };
        Ok(Self {
            tests: &work.tests,
            corpus,
            summary,
            seen: vec![Vec::new(); work.tests.len()],
            stored: stored_by_test,
            outdated,
            start,
        })
    }

    pub fn seen(&self, test: usize) -> &[Finding] {
        &self.seen[test]
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.seen.iter().flatten()
    }

    pub fn record(&mut self, result: JobResult) -> Result<()> {
        let test = &self.tests[result.test];
        self.summary.warnings.extend(result.warning);
        let tested = &mut self.summary.tested[result.test];
        tested.tally.add(&result.tally);
        tested.gap = gap(test, tested);
        tested.rejected_form = test.rejected_form.get().cloned();
        if result.refusal.is_some() {
            tested.refusal = result.refusal;
            test.stop();
        }

        let seen = &mut self.seen[result.test];
        let before = seen.clone();
        for finding in result.findings {
            add_finding(seen, &self.stored[result.test], finding);
        }
        if *seen != before {
            self.corpus.record(test.contract.label.op, seen)?;
            test.add_known(seen);
        }

        // Going round a hang takes long, and is not worth it for a kernel that fails the run
        // anyway. Generated programs go round it by avoiding its pattern.
        let new_crash = seen
            .iter()
            .find(|finding| finding.is_crash_or_hang() && finding.status == Status::New)
            .filter(|_| !test.stands_for_many_programs());
        tested.stopped_by = new_crash.cloned();
        if new_crash.is_some() {
            test.stop();
        }
        Ok(())
    }

    pub fn finish(mut self) -> Summary {
        let mut findings = self.seen.concat();
        Finding::sort(&mut findings);
        self.summary
            .warnings
            .retain(|warning| !has_shown(warning, &findings));
        self.outdated
            .retain(|old| corpus::position(&findings, old).is_err());
        Summary {
            findings,
            outdated: self.outdated.len(),
            seconds: self.start.elapsed().as_secs_f64(),
            ..self.summary
        }
    }
}

/// For each test, its stored findings that apply to the device.
fn findings_by_test(
    tests: &[KernelTest],
    stored: &[Finding],
    device: &DeviceId,
) -> Vec<Vec<Finding>> {
    let mut by_kernel = HashMap::<_, Vec<Finding>>::new();
    for finding in stored.iter().filter(|finding| finding.applies_to(device)) {
        let key = (
            finding.contract.label,
            &finding.kernel,
            &finding.configuration,
        );
        by_kernel.entry(key).or_default().push(finding.clone());
    }
    let mut by_test = Vec::new();
    for test in tests {
        let key = (test.contract.label, &test.kernel.name, &test.configuration);
        by_test.push(by_kernel.get(&key).cloned().unwrap_or_default());
    }
    by_test
}

fn was_accepted_on(finding: &Finding, device: &DeviceId) -> bool {
    let was_seen_there = finding
        .history
        .iter()
        .any(|event| event.device.key == device.key);
    finding.note.is_some() && was_seen_there
}

/// See [`Tested::gap`].
fn gap(test: &KernelTest, tested: &Tested) -> Option<String> {
    if let Some(refusal) = test.refused_form.get() {
        return Some(refusal.clone());
    }
    (tested.tally.excluded > 0).then(|| "the cases that crash or hang were not run".into())
}

fn add_finding(seen: &mut Vec<Finding>, stored: &[Finding], finding: Finding) {
    let Some(mut finding) = parts::join(seen, finding) else {
        return;
    };
    finding.part = parts::choose(&finding, seen, stored);
    finding.id = finding.current_id();
    let label = finding.contract.label;
    let example = &finding.examples[0];
    tracing::info!(
        id = finding.id,
        kernel = finding.kernel,
        "{label}: {}",
        finding.describe(example)
    );
    seen.push(finding);
}

/// Whether the kernel has failed for what it was warned of, so that the warning adds nothing.
fn has_shown(warning: &Warning, findings: &[Finding]) -> bool {
    findings.iter().any(|finding| {
        finding.class.verdict == Verdict::Undefined
            && finding.is_about(warning.contract.label, &warning.kernel)
    })
}
