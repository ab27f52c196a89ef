//! Running stored findings again, and what becomes of them.

mod check;
mod evidence;
mod state;

mod group;

use std::collections::BTreeSet;

use anyhow::Result;
pub use check::first_failure;
use evidence::Evidence;
pub use evidence::{Trial, try_example};
pub use group::{ReplayGroup, runs_spirv};
pub use state::{ReplayState, Replayed};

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
        let (mut replay, root) = (Self::new(device), corpus.root()?);
        let corpus = &corpus.for_device(device);
        let mut waiting: BTreeSet<_> = (0..groups.len()).collect();
        pool.run(
            0..groups.len(),
            |backend, index| Ok((index, evidence::gather(&groups[index], &root, backend))),
            |(index, gathered)| {
                waiting.remove(&index);
                replay.enter(corpus, &groups[index], gathered)
            },
        )?;
        let unreached = waiting
            .into_iter()
            .flat_map(|index| &groups[index].findings);
        replay.replayed.extend(
            unreached.map(|finding| {
                Replayed::not_run(finding, "the replay ended before its turn", false)
            }),
        );
        replay.replayed.sort_by(|left, right| {
            (left.state, left.finding.order()).cmp(&(right.state, right.finding.order()))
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
        self.enter(
            corpus,
            group,
            evidence::gather(group, &corpus.root()?, backend),
        )
    }

    fn enter(
        &mut self,
        corpus: &Corpus,
        group: &ReplayGroup,
        (evidence, mut others): (Vec<Evidence>, Vec<Finding>),
    ) -> Result<()> {
        let op = group.findings[0].contract.label.op;
        corpus.update(op, |stored| {
            for (finding, evidence) in group.findings.iter().zip(evidence) {
                if let Ok(index) = corpus::position(stored, finding) {
                    self.replayed
                        .push(state::decide(&mut stored[index], evidence, &self.device));
                }
            }
        })?;
        others.retain(|other| !group.findings.iter().any(|finding| finding.is(other)));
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
        self.replayed
            .iter()
            .filter(|each| each.state.fails())
            .map(|each| &each.finding)
            .chain(&self.others)
    }
}
