//! `ulpfuzz sweep`: every case of one unit, in chunks whose results are kept so that it can resume.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::record::{Chunk, SweepRecord};
use super::space::Space;
use super::visit::BATCH;
use super::{Crew, Entry, Inquiry, Ledger, Unit};
use crate::backend::Backend;
use crate::batch::Batch;

use crate::kernel::{Feed, Mode};
use crate::screen::Checker;

const CHUNK: u64 = 1 << 24;
const SAVE_PERIOD: Duration = Duration::from_secs(1);

/// Refuses a unit whose space is too large, and gives the size of any other.
pub fn size(unit: &Unit) -> Result<u64> {
    Ok(Space::new(&unit.contract)?.size)
}

/// One unit's record after a command's work on it.
pub struct Swept {
    pub record: SweepRecord,
    /// Whether none of this shard's chunks is left to do.
    pub finished: bool,
    path: PathBuf,
    mine: Vec<u64>,
}

impl Swept {
    /// Call once every unit of the command is finished.
    pub fn close(&self) -> Result<()> {
        let close = |record: &mut SweepRecord| {
            record.chunks.iter_mut().for_each(|(chunk, done)| done.closed |= self.mine.contains(chunk))
        };
        if self.path.exists() { self.record.clone().update(&self.path, close).map(drop) } else { Ok(()) }
    }
}

/// Sweeps the crew's share of one unit, from where an unfinished sweep of it stopped. `progress` gets the size of each
/// chunk, and whether it was done just now.
pub fn sweep(ledger: &mut Ledger, index: usize, crew: Crew, mut progress: impl FnMut(u64, bool)) -> Result<Swept> {
    let unit = &ledger.units[index];
    let space = Space::new(&unit.contract)?;
    let title = format!(
        "{} {} {} on {}",
        unit.contract.signature, unit.kernel.name, unit.contract.limits, ledger.summary.device
    );
    let identity = format!("{title}\n{}\n{}", unit.kernel.standalone()?, env!("CARGO_PKG_VERSION"));
    let path =
        ledger.corpus.local(SweepRecord::FOLDER)?.join(format!("{}.json", sha1_smol::Sha1::from(identity).digest()));
    let fresh = SweepRecord { title, total_chunks: space.size.div_ceil(CHUNK), chunks: BTreeMap::new() };
    // The offset keeps the first shard from getting every small unit.
    let owns = |chunk: u64| crew.shard.owns(chunk + index as u64);
    let mine: Vec<_> = (0..fresh.total_chunks).filter(|&chunk| owns(chunk)).collect();
    if mine.is_empty() {
        ledger.summary.tested[index].gap = Some("it is in another shard".into());
    }
    let len = |chunk: u64| CHUNK.min(space.size - chunk * CHUNK);

    // A finished sweep is done anew, and so is a chunk whose findings the corpus has lost.
    let stored = ledger.corpus.load(unit.contract.signature.op)?;
    let stored = |id: &String| {
        stored.iter().find(|finding| finding.id == *id && finding.applies_to(&ledger.summary.device)).cloned()
    };
    let mut record = fresh.update(&path, |record| {
        record.chunks.retain(|&chunk, done| {
            !owns(chunk) || (!done.closed && done.findings.iter().all(|id| stored(id).is_some()))
        });
    })?;
    let resumed = |(&chunk, done): (&u64, &Chunk)| {
        progress(len(chunk), false);
        let findings = done.findings.iter().filter_map(stored).collect();
        Entry { unit: index, tally: done.tally, findings, warning: None, unsupported: None }
    };
    let resumed: Vec<_> = record.chunks.iter().filter(|(chunk, _)| owns(**chunk)).map(resumed).collect();
    resumed.into_iter().try_for_each(|entry| ledger.enter(entry))?;

    let pending: Vec<_> = mine.iter().copied().filter(|chunk| !record.chunks.contains_key(chunk)).collect();
    let jobs = pending.into_iter().take_while(|_| !unit.retired.load(Ordering::Relaxed));
    let mut saved = Instant::now();
    let work = |backend: &dyn Backend, chunk: u64| {
        Ok((chunk, sweep_chunk(backend, unit, index, &space, chunk * CHUNK..chunk * CHUNK + len(chunk))?))
    };
    let outcome = crew.run(jobs, work, |(chunk, entry): (u64, Entry)| {
        let done = Chunk {
            tally: entry.tally,
            findings: entry.findings.iter().map(|finding| finding.id.clone()).collect(),
            closed: false,
        };
        ledger.enter(entry)?;
        if !unit.retired.load(Ordering::Relaxed) {
            record.chunks.insert(chunk, done);
        }
        progress(len(chunk), true);
        if saved.elapsed() >= SAVE_PERIOD {
            saved = Instant::now();
            record.save(&path)?;
        }
        Ok(())
    });
    // What the device cannot run is no unfinished sweep.
    let kept = match ledger.summary.tested[index].unsupported {
        Some(_) => fs::remove_file(&path).or(Ok(())),
        None => record.save(&path),
    };
    let finished = unit.retired.load(Ordering::Relaxed) || mine.iter().all(|chunk| record.chunks.contains_key(chunk));
    kept.and(outcome).map(|()| Swept { record, finished, path, mine })
}

fn sweep_chunk(
    backend: &dyn Backend,
    unit: &Unit,
    index: usize,
    space: &Space,
    range: std::ops::Range<u64>,
) -> Result<Entry> {
    let explainer = unit.explainer(backend);
    let (subject, mut inquiry) = (&explainer.subject, Inquiry::new(unit, &explainer));
    let counts = space.counter.is_some() && backend.counts(&unit.kernel);
    let (feed, form) = (if counts { Feed::Index } else { Feed::Buffer }, subject.plain_form());
    let (mut checker, mut batch) = (Checker::new(&unit.contract, range.start), Batch::new(unit.contract.signature));
    let mut work = || {
        let plan = subject.plan_for(range.end - range.start, Mode::default(), feed)?;
        for first in range.clone().step_by(BATCH) {
            space.fill(first, BATCH.min((range.end - first) as usize), &mut batch);
            if !batch.is_empty() {
                subject.run(&plan, &mut batch)?;
                checker.sample(&batch)?.into_iter().try_for_each(|(_, mismatch)| inquiry.note(form, mismatch))?;
            }
        }
        inquiry.note_peaks(form, checker.peaks)?;
        inquiry.conclude()?;
        inquiry.survey(true)
    };
    let outcome = work();
    let unsupported = inquiry.settle(outcome)?;
    Ok(Entry { unit: index, tally: checker.tally, findings: inquiry.findings, warning: None, unsupported })
}
