//! Running stored findings again, and what becomes of them.

mod check;
mod group;
mod group_replay;
mod nearby;
mod reproduction;
mod state;
mod trial;
mod update;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use anyhow::Result;
pub use check::first_failure;
pub use group::{ReplayGroup, runs_spirv};
use group_replay::{GroupResult, replay_group};
pub use state::{ReplayState, Replayed};
pub use trial::{Trial, try_example};
use update::update;

use crate::corpus::{self, Corpus, Finding};
use crate::device::{Backend, DeviceId};
use crate::reference::OpName;
use crate::run::search::WorkerPool;

/// Storing rewrites a whole file, so results wait until it takes one part in so many of the time.
const STORING_PERIOD: u32 = 10;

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

    /// Replays the groups on all cores, and stores what changed. Those that the deadline cuts off
    /// are not run.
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
        let mut unstored = Vec::new();
        let mut next_store = Instant::now();
        let outcome = pool.run(
            0..groups.len(),
            |backend, index| Ok((index, replay_group(&groups[index], &root, backend))),
            |(index, result)| {
                waiting.remove(&index);
                unstored.push((&groups[index], result));
                let start = Instant::now();
                if start >= next_store {
                    replay.store(&corpus, std::mem::take(&mut unstored))?;
                    next_store = start + start.elapsed() * STORING_PERIOD;
                }
                Ok(())
            },
        );
        replay.store(&corpus, unstored)?;
        outcome?;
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
        self.store(corpus, vec![(group, result)])
    }

    fn store(&mut self, corpus: &Corpus, results: Vec<(&ReplayGroup, GroupResult)>) -> Result<()> {
        let mut by_op = BTreeMap::<OpName, Vec<_>>::new();
        for (group, result) in results {
            let op = group.findings[0].contract.label.op;
            by_op.entry(op).or_default().push((group, result));
        }
        for (op, results) in by_op {
            self.store_op(corpus, op, results)?;
        }
        Ok(())
    }

    fn store_op(
        &mut self,
        corpus: &Corpus,
        op: OpName,
        results: Vec<(&ReplayGroup, GroupResult)>,
    ) -> Result<()> {
        let mut others = Vec::new();
        corpus.update(op, |stored| {
            for (group, result) in results {
                for (finding, reproduction) in group.findings.iter().zip(result.reproductions) {
                    if let Ok(index) = corpus::position(stored, finding) {
                        let replayed = update(&mut stored[index], reproduction, &self.device);
                        self.replayed.push(replayed);
                    }
                }
                others.extend(result.others.into_iter().filter(|other| !group.has(other)));
            }
        })?;
        let mut others = distinct(others);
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
