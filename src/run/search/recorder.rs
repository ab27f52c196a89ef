//! What one command has seen. Each finding goes to the corpus as it comes, so that an interruption loses none.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;

use super::{KernelTest, LeftOut, Named, Work};
use crate::corpus::{self, Corpus, Finding, Status};
use crate::device::{DeviceId, Refusal};
use crate::reference::{Contract, Label, Operands, Tally};
use crate::triage::Verdict;

/// A kernel that is right here by luck: it relies on something undefined.
#[derive(Clone, Debug)]
pub struct Warning {
    pub contract: Contract,
    pub kernel: String,
    pub operands: Operands,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct Tested {
    pub contract: Contract,
    pub kernel: String,
    pub named: Named,
    pub tally: Tally,
    /// Why the device could not run it.
    pub unsupported: Option<Refusal>,
    /// A crash or hang that is not accepted, after which no more of it was tested.
    pub stopped_by: Option<Finding>,
    /// Whether it is another shard's job to reach it first.
    pub is_in_other_shard: bool,
    /// Why some of it was left out, though the device can run it.
    pub gap: Option<String>,
}

impl Tested {
    pub const NO_ANSWERS: &str = "no case that was tried has an answer that the oracle can decide";

    /// Whether it was run, and no result could be judged.
    pub fn has_no_answers(&self) -> bool {
        self.tally.cases == 0 && self.tally.outside_domain + self.tally.undecided > 0
    }

    /// Whether its turn never came, though nothing stood in its way.
    pub fn is_unreached(&self) -> bool {
        self.tally.tried() == 0
            && self.unsupported.is_none()
            && self.stopped_by.is_none()
            && !self.is_in_other_shard
    }
}

#[derive(Clone, Debug)]
pub struct Summary {
    pub device: DeviceId,
    pub seed: Option<u64>,
    pub seconds: f64,
    /// Every test, reached or not.
    pub tested: Vec<Tested>,
    /// The signatures that have no test, and why.
    pub left_out: Vec<LeftOut>,
    /// All that was seen, accepted or not, accusations first.
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
    /// Whether the corpus had nothing accepted for this device.
    pub first_on_device: bool,
    /// How many open findings are about an earlier text of a tested kernel, and were not seen.
    pub outdated: usize,
}

impl Summary {
    pub fn cases(&self) -> u64 {
        self.tested.iter().map(|tested| tested.tally.cases).sum()
    }

    /// Why a test was not tested, when nothing stood in its way.
    pub const NOT_REACHED: &str = "the run ended before its turn";

    /// Each signature or kernel that was not tested, with the reason.
    pub fn skipped(&self) -> Vec<(Label, Option<&str>, &str)> {
        let mut skipped = Vec::new();
        for tested in &self.tested {
            let reason = match &tested.unsupported {
                Some(refusal) => Some(refusal.reason()),
                _ if tested.has_no_answers() => Some(Tested::NO_ANSWERS),
                _ if tested.is_unreached() => Some(Self::NOT_REACHED),
                _ if tested.is_in_other_shard && tested.tally.cases == 0 => {
                    Some("it is in another shard")
                }
                _ => tested.gap.as_deref(),
            };
            skipped.extend(
                reason.map(|reason| (tested.contract.label, Some(tested.kernel.as_str()), reason)),
            );
        }
        for LeftOut {
            label,
            kernel,
            reason,
            ..
        } in &self.left_out
        {
            skipped.push((*label, kernel.as_deref(), reason));
        }
        skipped
    }
}

/// What one job learnt of one test.
pub struct JobResult {
    pub test: usize,
    pub tally: Tally,
    pub findings: Vec<Finding>,
    pub warning: Option<Warning>,
    pub unsupported: Option<Refusal>,
}

pub struct Recorder<'a> {
    pub tests: &'a [KernelTest],
    pub corpus: Corpus,
    pub summary: Summary,
    /// The findings of each test.
    seen: Vec<Vec<Finding>>,
    /// The open findings whose kernel has been edited since.
    outdated: Vec<Finding>,
    start: Instant,
}

impl<'a> Recorder<'a> {
    /// Reads the corpus, so that a damaged file is reported before any work. With `trust`, a stored example stands for
    /// its finding and is not shrunk anew.
    pub fn open(work: &'a Work, corpus: &Corpus, device: DeviceId, trust: bool) -> Result<Self> {
        let start = Instant::now();
        let corpus = corpus.for_device(&device);
        let stored = corpus.load_all()?;
        let mut by_kernel = HashMap::<_, Vec<_>>::new();
        for finding in stored.iter().filter(|finding| finding.applies_to(&device)) {
            by_kernel
                .entry((
                    finding.contract.label,
                    &finding.kernel,
                    &finding.configuration,
                ))
                .or_default()
                .push(finding);
        }
        let mut outdated = Vec::new();
        for test in &work.tests {
            let key = (test.contract.label, &test.kernel.name, &test.configuration);
            let own = by_kernel
                .get(&key)
                .map_or(&[][..], Vec::as_slice)
                .iter()
                .copied();
            test.set_stored(own.clone());
            let (current, earlier): (Vec<_>, Vec<_>) = own
                .cloned()
                .partition(|finding| finding.text() == test.text());
            outdated.extend(
                earlier
                    .into_iter()
                    .filter(|finding| finding.status != Status::Fixed),
            );
            if trust {
                *test.known() = current;
            }
        }
        let untested = |test: &KernelTest| Tested {
            contract: test.contract.clone(),
            kernel: test.kernel.name.clone(),
            named: test.named,
            tally: Tally::default(),
            unsupported: None,
            stopped_by: None,
            is_in_other_shard: false,
            gap: None,
        };
        let summary = Summary {
            first_on_device: !stored.iter().any(|finding| {
                finding.note.is_some()
                    && finding
                        .history
                        .iter()
                        .any(|event| event.device.key == device.key)
            }),
            outdated: 0,
            device,
            seed: None,
            seconds: 0.0,
            tested: work.tests.iter().map(untested).collect(),
            left_out: work.left_out.clone(),
            findings: Vec::new(),
            warnings: Vec::new(),
        };
        Ok(Self {
            outdated,
            tests: &work.tests,
            corpus,
            summary,
            seen: vec![Vec::new(); work.tests.len()],
            start,
        })
    }

    pub fn seen(&self, test: usize) -> &[Finding] {
        &self.seen[test]
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.seen.iter().flatten()
    }

    pub fn enter(&mut self, entry: JobResult) -> Result<()> {
        let (test, tested, seen) = (
            &self.tests[entry.test],
            &mut self.summary.tested[entry.test],
            &mut self.seen[entry.test],
        );
        if entry.unsupported.is_some() {
            test.retired.store(true, Ordering::Relaxed);
        }
        tested.tally.add(&entry.tally);
        let excluded =
            (tested.tally.excluded > 0).then(|| "the cases that crash or hang were not run".into());
        tested.gap = test.refused_form.get().cloned().or(excluded);
        tested.unsupported = entry.unsupported.or(tested.unsupported.take());
        self.summary.warnings.extend(entry.warning);
        let before = seen.clone();
        for finding in entry.findings {
            match seen.iter_mut().find(|seen| seen.is(&finding)) {
                Some(seen) => seen.extend(&finding),
                None => {
                    tracing::info!(
                        id = finding.id,
                        kernel = finding.kernel,
                        "{}: {}",
                        finding.contract.label,
                        finding.describe(&finding.examples[0])
                    );
                    seen.push(finding);
                }
            }
        }
        if *seen != before {
            self.corpus.record(test.contract.label.op, seen)?;
            let mut known = test.known();
            for finding in seen.iter() {
                match known.iter_mut().find(|known| known.is(finding)) {
                    Some(known) => known.extend(finding),
                    None => known.push(finding.clone()),
                }
            }
        }
        // Going round a hang takes long, and is not worth it for a kernel that fails the run anyway.
        tested.stopped_by = seen
            .iter()
            .find(|finding| finding.is_crash_or_hang() && finding.status == Status::New)
            .cloned();
        if tested.stopped_by.is_some() {
            test.retired.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn close(mut self) -> Summary {
        let mut findings = self.seen.concat();
        Finding::sort(&mut findings);
        let failed_too = |warning: &Warning| {
            findings.iter().any(|finding| {
                finding.class.verdict == Verdict::Undefined
                    && finding.is_about(warning.contract.label, &warning.kernel)
            })
        };
        self.summary.warnings.retain(|warning| !failed_too(warning));
        let outdated = self
            .outdated
            .iter()
            .filter(|old| corpus::position(&findings, old).is_err())
            .count();
        Summary {
            findings,
            outdated,
            seconds: self.start.elapsed().as_secs_f64(),
            ..self.summary
        }
    }
}
