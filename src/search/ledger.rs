//! What one command has seen. Each finding goes to the corpus as it comes, so that an interruption loses none.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::time::Instant;

use anyhow::Result;

use super::{LeftOut, Named, Unit, Work};
use crate::backend::{Device, Fault};
use crate::corpus::{self, Corpus, Finding, Status};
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
    pub named: Named,
    pub tally: Tally,
    /// Why the device could not run it.
    pub unsupported: Option<Fault>,
    /// A crash or hang that is not accepted, after which no more of it was tested.
    pub stopped_by: Option<Finding>,
    /// Whether it is another shard's job to reach it first.
    pub is_in_other_shard: bool,
    /// Why some of it was left out, though the device can run it.
    pub gap: Option<String>,
}

impl Tested {
    /// Whether its turn never came, though nothing stood in its way.
    pub fn is_unreached(&self) -> bool {
        self.tally.cases == 0 && self.unsupported.is_none() && self.stopped_by.is_none() && !self.is_in_other_shard
    }
}

#[derive(Clone, Debug)]
pub struct Summary {
    pub device: Device,
    pub seed: Option<u64>,
    pub seconds: f64,
    /// Every unit, reached or not.
    pub tested: Vec<Tested>,
    /// The signatures that have no unit, and why.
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

    /// Why a unit was not tested, when nothing stood in its way.
    pub const NOT_REACHED: &str = "the run ended before its turn";

    /// Each signature or kernel that was not tested, with the reason.
    pub fn skipped(&self) -> Vec<(Signature, Option<&str>, &str)> {
        let mut skipped = Vec::new();
        for tested in &self.tested {
            let reason = match &tested.unsupported {
                Some(Fault::Unsupported(reason) | Fault::Refused(reason)) => Some(reason.as_str()),
                _ if tested.is_unreached() => Some(Self::NOT_REACHED),
                _ if tested.is_in_other_shard && tested.tally.cases == 0 => Some("it is in another shard"),
                _ => tested.gap.as_deref(),
            };
            skipped.extend(reason.map(|reason| (tested.signature, Some(tested.kernel.as_str()), reason)));
        }
        for LeftOut { signature, kernel, reason, .. } in &self.left_out {
            skipped.push((*signature, kernel.as_deref(), reason));
        }
        skipped
    }
}

/// What one job learnt of one unit.
pub struct Entry {
    pub unit: usize,
    pub tally: Tally,
    pub findings: Vec<Finding>,
    pub warning: Option<Warning>,
    pub unsupported: Option<Fault>,
}

pub struct Ledger<'a> {
    pub units: &'a [Unit],
    pub corpus: Corpus,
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
    pub fn open(work: &'a Work, corpus: &Corpus, device: Device, trust: bool) -> Result<Self> {
        let start = Instant::now();
        let corpus = corpus.for_device(&device);
        let stored = corpus.load_all()?;
        let mut by_kernel = HashMap::<_, Vec<_>>::new();
        for finding in stored.iter().filter(|finding| finding.applies_to(&device)) {
            by_kernel.entry((finding.signature, &finding.kernel, &finding.configuration)).or_default().push(finding);
        }
        let mut outdated = Vec::new();
        for unit in &work.units {
            let key = (unit.contract.signature, &unit.kernel.name, &unit.configuration);
            let own = by_kernel.get(&key).map_or(&[][..], Vec::as_slice).iter().copied();
            unit.set_stored(own.clone());
            let (current, earlier): (Vec<_>, Vec<_>) = own.cloned().partition(|finding| finding.text() == unit.text());
            outdated.extend(earlier.into_iter().filter(|finding| finding.status != Status::Fixed));
            if trust {
                *unit.known() = current;
            }
        }
        let untested = |unit: &Unit| Tested {
            signature: unit.contract.signature,
            kernel: unit.kernel.name.clone(),
            limits: unit.contract.limits.clone(),
            named: unit.named,
            tally: Tally::default(),
            unsupported: None,
            stopped_by: None,
            is_in_other_shard: false,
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
        if entry.unsupported.is_some() {
            unit.retired.store(true, Ordering::Relaxed);
        }
        tested.tally.add(&entry.tally);
        let excluded = (tested.tally.excluded > 0).then(|| "the cases that crash or hang were not run".into());
        tested.gap = unit.refused_form.get().cloned().or(excluded);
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
                match known.iter_mut().find(|known| known.is(finding)) {
                    Some(known) => known.extend(finding),
                    None => known.push(finding.clone()),
                }
            }
        }
        // Going round a hang takes long, and is not worth it for a kernel that fails the run anyway.
        tested.stopped_by =
            seen.iter().find(|finding| finding.is_breakdown() && finding.status == Status::New).cloned();
        if tested.stopped_by.is_some() {
            unit.retired.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    pub fn close(mut self) -> Summary {
        let mut findings = self.seen.concat();
        Finding::sort(&mut findings);
        let failed_too = |warning: &Warning| {
            findings.iter().any(|finding| {
                finding.class.verdict == Verdict::Undefined && finding.is_about(warning.signature, &warning.kernel)
            })
        };
        self.summary.warnings.retain(|warning| !failed_too(warning));
        let outdated = self.outdated.iter().filter(|old| corpus::position(&findings, old).is_err()).count();
        Summary { findings, outdated, seconds: self.start.elapsed().as_secs_f64(), ..self.summary }
    }
}
