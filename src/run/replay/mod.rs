//! Running stored findings again, and what becomes of them.

mod check;
mod group;
mod group_replay;
mod nearby;
mod reproduction;
mod state;
mod trial;
mod update;

use std::collections::BTreeSet;

use anyhow::Result;
pub use check::first_failure;
pub use group::{ReplayGroup, runs_spirv};
use group_replay::{GroupResult, replay_group};
pub use state::{ReplayState, Replayed};
pub use trial::{Trial, try_example};
use update::update;

use crate::corpus::{self, Corpus, Finding};
use crate::device::{Backend, DeviceId};
use crate::run::search::WorkerPool;

/// What a replay on one device showed.
pub struct Replay {
    pub device: DeviceId,
    pub replayed: Vec<Replayed>,
    /// What stored examples show now, where that is another fault than before.
    pub others: Vec<Finding>,
}

impl Replay {
    pub fn new(device: &DeviceId) -> Self {
        Self {
            device: device.clone(),
            replayed: Vec::new(),
            others: Vec::new(),
        }
    }

    /// Replays the groups on all cores, and stores what changed. Those that the deadline cuts off are not run.
    pub fn run(
        corpus: &Corpus,
        device: &DeviceId,
        groups: &[ReplayGroup],
        pool: WorkerPool,
    ) -> Result<Self> {
        let root = corpus.root()?;
        let corpus = corpus.for_device(device);
        let mut replay = Self::new(device);
        let mut waiting: BTreeSet<_> = (0..groups.len()).collect();
        pool.run(
            0..groups.len(),
            |backend, index| Ok((index, replay_group(&groups[index], &root, backend))),
            |(index, result)| {
                waiting.remove(&index);
                replay.store(&corpus, &groups[index], result)
            },
        )?;
        for index in waiting {
            for finding in &groups[index].findings {
                replay.replayed.push(Replayed::unreached(finding));
            }
        }
        replay.replayed.sort_by(|left, right| {
            let by_finding = left.finding.order().cmp(&right.finding.order());
            left.state.cmp(&right.state).then(by_finding)
        });
        Ok(replay)
    }

    /// Replays one group on a back end that is open already.
    pub fn add(
        &mut self,
        corpus: &Corpus,
        group: &ReplayGroup,
        backend: &dyn Backend,
    ) -> Result<()> {
        let result = replay_group(group, &corpus.root()?, backend);
        self.store(corpus, group, result)
    }

    fn store(&mut self, corpus: &Corpus, group: &ReplayGroup, result: GroupResult) -> Result<()> {
        let op = group.findings[0].contract.label.op;
        corpus.update(op, |stored| {
            for (finding, reproduction) in group.findings.iter().zip(result.reproductions) {
                if let Ok(index) = corpus::position(stored, finding) {
                    let replayed = update(&mut stored[index], reproduction, &self.device);
                    self.replayed.push(replayed);
                }
            }
        })?;
        let mut others = distinct(result.others);
        others.retain(|other| !group.has(other));
        if !others.is_empty() {
            corpus.record(op, &mut others)?;
        }
        self.others.append(&mut others);
        Ok(())
    }

    /// The findings that showed.
    pub fn failing(&self) -> impl Iterator<Item = &Finding> {
        self.replayed
            .iter()
            .filter(|each| each.state.fails())
            .map(|each| &each.finding)
            .chain(&self.others)
    }
}

/// In order, with the sightings of each finding joined.
fn distinct(mut sightings: Vec<Finding>) -> Vec<Finding> {
    Finding::sort(&mut sightings);
    let mut findings: Vec<Finding> = Vec::new();
    for sighting in sightings {
        match findings.last_mut() {
            Some(last) if last.is(&sighting) => last.extend(&sighting),
            _ => findings.push(sighting),
        }
    }
    findings
}
