//! What one command has seen. Each finding goes to the corpus as it comes, so that an interruption loses none.

use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;

use super::{Unit, Work};
use crate::backend::Device;
use crate::corpus::{Corpus, Finding, Status};
use crate::explain::Verdict;
use crate::op::{Limits, Operands, Signature};
use crate::screen::Tally;

/// A kernel that is right here by luck: it relies on something undefined.
#[derive(Clone, Debug)]
pub struct Warning {
    pub signature: Signature,
    pub kernel: String,
    pub operands: Operands,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub struct Tested {
    pub signature: Signature,
    pub kernel: String,
    pub limits: Limits,
    pub tally: Tally,
    /// Why the device could not run it.
    pub unsupported: Option<String>,
    /// Why some of it was left out, though the device can run it.
    pub gap: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Summary {
    pub device: Device,
    pub seed: Option<u64>,
    pub seconds: f64,
    /// Every unit, reached or not.
    pub tested: Vec<Tested>,
    /// The signatures that have no unit, and why.
    pub left_out: Vec<(Signature, String)>,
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

    /// Why a unit was not tested, when nothing stood in its way.
    pub const NOT_REACHED: &str = "the run ended before its turn";

    /// Each signature or kernel that was not tested, with the reason.
    pub fn skipped(&self) -> Vec<(Signature, Option<&str>, &str)> {
        let broke_down =
            |tested: &Tested| self.findings.iter().any(|finding| finding.is_about(tested.signature, &tested.kernel));
        let units = self.tested.iter().filter_map(|tested| {
            let unreached = (tested.tally.cases == 0 && !broke_down(tested)).then_some(Self::NOT_REACHED);
            let reason = tested.unsupported.as_deref().or(tested.gap.as_deref()).or(unreached)?;
            Some((tested.signature, Some(tested.kernel.as_str()), reason))
        });
        units.chain(self.left_out.iter().map(|(signature, reason)| (*signature, None, reason.as_str()))).collect()
    }
}

/// What one job learnt of one unit.
pub struct Entry {
    pub unit: usize,
    pub tally: Tally,
    pub findings: Vec<Finding>,
    pub warning: Option<Warning>,
    pub unsupported: Option<String>,
}

pub struct Ledger<'a> {
    pub units: &'a [Unit],
    pub corpus: &'a Corpus,
    pub summary: Summary,
    /// The findings of each unit.
    seen: Vec<Vec<Finding>>,
    /// The open findings whose kernel has been edited since.
    outdated: Vec<Finding>,
    start: Instant,
}

impl<'a> Ledger<'a> {
    /// Reads the corpus, so that a damaged file is reported before any work. With `trust`, a stored example stands for
    /// its finding and is not shrunk anew.
    pub fn open(work: &'a Work, corpus: &'a Corpus, device: Device, trust: bool) -> Result<Self> {
        let start = Instant::now();
        let stored = corpus.load_all()?;
        for unit in work.units.iter().filter(|_| trust) {
            *unit.known() = stored.iter().filter(|finding| unit.owns(finding, &device)).cloned().collect();
        }
        let untested = |unit: &Unit| Tested {
            signature: unit.contract.signature,
            kernel: unit.kernel.name.clone(),
            limits: unit.contract.limits.clone(),
            tally: Tally::default(),
            unsupported: None,
            gap: None,
        };
        let summary = Summary {
            first_on_device: !stored.iter().any(|finding| {
                finding.note.is_some() && finding.history.iter().any(|event| event.device.key == device.key)
            }),
            outdated: 0,
            device,
            seed: None,
            seconds: 0.0,
            tested: work.units.iter().map(untested).collect(),
            left_out: work.left_out.clone(),
            findings: Vec::new(),
            warnings: Vec::new(),
        };
        let edited = |finding: &Finding| {
            work.units.iter().any(|unit| unit.is_named_in(finding) && finding.user_kernel != unit.user_kernel)
        };
        let mut outdated = stored;
        outdated.retain(|finding| {
            finding.user_kernel.is_some()
                && finding.status != Status::Fixed
                && finding.applies_to(&summary.device)
                && edited(finding)
        });
        Ok(Self { outdated, units: &work.units, corpus, summary, seen: vec![Vec::new(); work.units.len()], start })
    }

    pub fn seen(&self, unit: usize) -> &[Finding] {
        &self.seen[unit]
    }

    pub fn findings(&self) -> impl Iterator<Item = &Finding> {
        self.seen.iter().flatten()
    }

    pub fn enter(&mut self, entry: Entry) -> Result<()> {
        let (unit, tested, seen) =
            (&self.units[entry.unit], &mut self.summary.tested[entry.unit], &mut self.seen[entry.unit]);
        if entry.unsupported.is_some() || entry.findings.iter().any(Finding::is_breakdown) {
            unit.retired.store(true, Ordering::Relaxed);
        }
        tested.tally.add(&entry.tally);
        tested.gap = unit.refused_form.get().cloned();
        tested.unsupported = entry.unsupported.or(tested.unsupported.take());
        self.summary.warnings.extend(entry.warning);
        let before = seen.clone();
        for finding in entry.findings {
            match seen.iter_mut().find(|seen| seen.id == finding.id) {
                Some(seen) => seen.extend(&finding),
                None => {
                    tracing::info!(
                        id = finding.id,
                        kernel = finding.kernel,
                        "{}: {}",
                        finding.signature,
                        finding.describe(&finding.examples[0])
                    );
                    seen.push(finding);
                }
            }
        }
        if *seen != before {
            self.corpus.record(unit.contract.signature.op, seen)?;
            let mut known = unit.known();
            for finding in seen.iter() {
                match known.iter_mut().find(|known| known.id == finding.id) {
                    Some(known) => known.extend(finding),
                    None => known.push(finding.clone()),
                }
            }
        }
        Ok(())
    }

    pub fn close(mut self) -> Summary {
        let mut findings = self.seen.concat();
        findings.sort_by(|left, right| left.order().cmp(&right.order()));
        let failed_too = |warning: &Warning| {
            findings.iter().any(|finding| {
                finding.class.verdict == Verdict::Undefined && finding.is_about(warning.signature, &warning.kernel)
            })
        };
        self.summary.warnings.retain(|warning| !failed_too(warning));
        let outdated = self.outdated.iter().filter(|old| !findings.iter().any(|finding| finding.is(old))).count();
        Summary { findings, outdated, seconds: self.start.elapsed().as_secs_f64(), ..self.summary }
    }
}
