//! `ulpfuzz sweep`: every case of one unit, in chunks whose results are kept so that it can resume.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::fixed_cases::FixedCases;
use super::record::{Chunk, SweepRecord};
use super::space::Space;
use super::visit::BATCH;
use super::{Crew, Entry, Inquiry, Ledger, Unit};
use crate::backend::{Backend, Fault};
use crate::batch::Batch;
use crate::corpus::{Finding, Status};
use crate::kernel::{Feed, Mode, Plan};
use crate::screen::{Checker, Tally};

const CHUNK: u64 = 1 << 24;
/// For each chunk.
const CASES_AT_OTHER_LENGTHS: u64 = 512;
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

/// Names the kernel, its configuration and space, and the compiler and device that run it.
fn identity(unit: &Unit, backend: &dyn Backend) -> String {
    let Unit { contract, kernel, configuration, .. } = unit;
    let (device, text) = (backend.device(), unit.text().unwrap_or(&kernel.glsl.text));
    let version = env!("CARGO_PKG_VERSION");
    let mut hash = sha1_smol::Sha1::new();
    hash.update(format!("{:?}", (contract.signature, &kernel.name, configuration, text, device, version)).as_bytes());
    // What stops the compiler here stops the sweep too, which reports it.
    hash.update(&backend.fingerprint(kernel).unwrap_or_default());
    hash.digest().to_string()
}

/// Which of the fixed cases are wrong. A rebuilt driver, or a Python kernel's imports, can change under one identity.
fn behaviour(unit: &Unit, backend: &dyn Backend) -> String {
    let explainer = unit.explainer(backend);
    let form = explainer.subject.plain_form();
    let wrong_lanes = || {
        let batch = explainer.subject.evaluate(form, &FixedCases::new(&explainer, form)?.cases)?;
        Checker::new(&unit.contract, 0).wrong_lanes(&batch)
    };
    sha1_smol::Sha1::from(format!("{:?}", wrong_lanes().ok())).digest().to_string()
}

/// Sweeps the crew's share of one unit, from where an unfinished sweep of it stopped. `progress` gets the size of each
/// chunk, and whether it was done just now.
pub fn sweep(
    ledger: &mut Ledger,
    index: usize,
    backend: &dyn Backend,
    crew: Crew,
    mut progress: impl FnMut(u64, bool),
) -> Result<Swept> {
    let unit = &ledger.units[index];
    let space = Space::new(&unit.contract)?;
    let title = format!(
        "{} {} {} on {}",
        unit.contract.signature, unit.kernel.name, unit.contract.limits, ledger.summary.device
    );
    let path = ledger.corpus.local(SweepRecord::FOLDER)?.join(format!("{}.json", identity(unit, backend)));
    let behaviour = behaviour(unit, backend);
    let fresh = SweepRecord { title, total_chunks: space.size.div_ceil(CHUNK), chunks: BTreeMap::new() };
    // The offset keeps the first shard from getting every small unit.
    let owns = |chunk: u64| crew.shard.owns(chunk + index as u64);
    let mine: Vec<_> = (0..fresh.total_chunks).filter(|&chunk| owns(chunk)).collect();
    ledger.summary.tested[index].is_in_other_shard = mine.is_empty();
    let len = |chunk: u64| CHUNK.min(space.size - chunk * CHUNK);

    // A finished sweep is done anew, and so is a chunk whose findings the corpus has lost.
    let stored = ledger.corpus.load(unit.contract.signature.op)?;
    let stored = |id: &String| {
        let is_current = |finding: &&Finding| finding.status != Status::Fixed;
        let own = stored.iter().filter(|finding| unit.is_named_in(finding) && finding.current_id() == *id);
        own.filter(is_current).find(|finding| finding.applies_to(&ledger.summary.device)).cloned()
    };
    let mut record = fresh.update(&path, |record| {
        record.chunks.retain(|&chunk, done| {
            let can_resume = !done.closed && done.findings.iter().all(|id| stored(id).is_some());
            done.behaviour == behaviour && (can_resume || !owns(chunk))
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
            findings: entry.findings.iter().map(Finding::current_id).collect(),
            closed: false,
            behaviour: behaviour.clone(),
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
    let finished = ledger.summary.tested[index].unsupported.is_some()
        || mine.iter().all(|chunk| record.chunks.contains_key(chunk));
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
    let mut inquiry = Inquiry::new(unit, &explainer);
    loop {
        let mut checker = Checker::new(&unit.contract, range.start);
        let outcome = check_range(&mut inquiry, &mut checker, space, range.clone());
        let is_whole = outcome.is_ok();
        let unsupported = inquiry.settle(outcome)?;
        // A crash or hang is left out once it has been met, so the next try gets further.
        let is_new = |finding: &Finding| finding.is_breakdown() && unit.accepted(finding.class).is_none();
        if is_whole || unsupported.is_some() || inquiry.findings.iter().any(is_new) {
            let tally = if is_whole { checker.tally } else { Tally::default() };
            return Ok(Entry { unit: index, tally, findings: inquiry.findings, warning: None, unsupported });
        }
    }
}

fn check_range(inquiry: &mut Inquiry, checker: &mut Checker, space: &Space, range: std::ops::Range<u64>) -> Result<()> {
    let subject = &inquiry.explainer.subject;
    let form = subject.plain_form();
    if form.mode != Mode::default() {
        return Err(
            Fault::Refused("it crashes or hangs in the plain form, the only one that a sweep tries".into()).into()
        );
    }
    let counts = space.counter.is_some() && subject.backend.counts(subject.kernel);
    let feed = if counts { Feed::Index } else { Feed::Buffer };
    let plan = subject.plan_for(range.end - range.start, form.mode, feed)?;
    let mut batch = Batch::new(subject.contract.signature);
    for first in range.clone().step_by(BATCH) {
        space.fill(first, BATCH.min((range.end - first) as usize), &mut batch);
        if !batch.is_empty() {
            inquiry.check(&plan, checker, &mut batch)?;
        }
    }
    inquiry.note_peaks(form, checker.peaks)?;
    checker.tally.wrong_at_other_lengths = check_other_lengths(inquiry, space, range)?;
    inquiry.conclude()?;
    inquiry.survey(true)
}

/// A module or framework can be wrong only at some lengths, so a sample of the range is run at each of them. Gives the
/// number of wrong results.
fn check_other_lengths(inquiry: &mut Inquiry, space: &Space, range: std::ops::Range<u64>) -> Result<u64> {
    let subject = &inquiry.explainer.subject;
    let signature = subject.contract.signature;
    let mut modes = subject.backend.modes(subject.kernel)?;
    modes.retain(|mode| mode.length > 0);
    if modes.is_empty() {
        return Ok(0);
    }
    let step = (range.end - range.start).div_ceil(CASES_AT_OTHER_LENGTHS) | 1;
    let cases: Vec<_> = range.step_by(step as usize).flat_map(|index| space.enumerate(index, 1)).collect();
    let mut checker = Checker::new(subject.contract, 0);
    for mode in modes.into_iter().filter(|_| !cases.is_empty()) {
        let outcome = inquiry.check(&Plan::bulk(mode, Feed::Buffer), &mut checker, &mut Batch::of(signature, &cases));
        inquiry.unit.tolerate(outcome)?;
    }
    Ok(checker.tally.wrong)
}
