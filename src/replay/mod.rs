//! Running stored findings again, and what becomes of them.

mod check;
mod evidence;
mod fate;

mod suspect;

use std::collections::BTreeSet;

use anyhow::Result;

pub use check::first_failure;
pub use evidence::{Trial, try_example};
pub use fate::{Fate, Replayed};
pub use suspect::{Suspect, runs_spirv};

use crate::backend::{Backend, Device};
use crate::corpus::{self, Corpus, Finding};
use crate::search::Crew;
use evidence::Evidence;

/// What a replay on one device showed.
pub struct Replay {
    pub device: Device,
    pub replayed: Vec<Replayed>,
    /// What stored examples show now, where that is another fault than before.
    pub others: Vec<Finding>,
}

impl Replay {
    pub fn new(device: &Device) -> Self {
        Self { device: device.clone(), replayed: Vec::new(), others: Vec::new() }
    }

    /// Replays the suspects on all cores, and stores what changed. Those that the deadline cuts off are not run.
    pub fn run(corpus: &Corpus, device: &Device, suspects: &[Suspect], crew: Crew) -> Result<Self> {
        let (mut replay, root) = (Self::new(device), corpus.root()?);
        let corpus = &corpus.for_device(device);
        let mut waiting: BTreeSet<_> = (0..suspects.len()).collect();
        crew.run(
            0..suspects.len(),
            |backend, index| Ok((index, evidence::gather(&suspects[index], &root, backend))),
            |(index, gathered)| {
                waiting.remove(&index);
                replay.enter(corpus, &suspects[index], gathered)
            },
        )?;
        let unreached = waiting.into_iter().flat_map(|index| &suspects[index].findings);
        replay
            .replayed
            .extend(unreached.map(|finding| Replayed::not_run(finding, "the replay ended before its turn", false)));
        replay
            .replayed
            .sort_by(|left, right| (left.fate, left.finding.order()).cmp(&(right.fate, right.finding.order())));
        Ok(replay)
    }

    /// Replays one suspect on a back end that is open already.
    pub fn add(&mut self, corpus: &Corpus, suspect: &Suspect, backend: &dyn Backend) -> Result<()> {
        self.enter(corpus, suspect, evidence::gather(suspect, &corpus.root()?, backend))
    }

    fn enter(
        &mut self,
        corpus: &Corpus,
        suspect: &Suspect,
        (evidence, mut others): (Vec<Evidence>, Vec<Finding>),
    ) -> Result<()> {
        let op = suspect.findings[0].signature.op;
        corpus.update(op, |stored| {
            for (finding, evidence) in suspect.findings.iter().zip(evidence) {
                if let Ok(index) = corpus::position(stored, finding) {
                    self.replayed.push(fate::decide(&mut stored[index], evidence, &self.device));
                }
            }
        })?;
        others.retain(|other| !suspect.findings.iter().any(|finding| finding.is(other)));
        Finding::sort(&mut others);
        others.dedup_by(|later, kept| {
            let is_same = later.is(kept);
            if is_same {
                kept.extend(later);
            }
            is_same
        });
        if !others.is_empty() {
            corpus.record(op, &mut others)?;
        }
        self.others.append(&mut others);
        Ok(())
    }

    /// The findings that showed.
    pub fn failing(&self) -> impl Iterator<Item = &Finding> {
        self.replayed.iter().filter(|each| each.fate.fails()).map(|each| &each.finding).chain(&self.others)
    }
}
