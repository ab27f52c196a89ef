//! `ulpfuzz sweep`: every case of one test, in chunks whose results are kept so that it can resume.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::fixed_cases::FixedCases;
use super::record::{Chunk, SweepRecord};
use super::sampler::BATCH;
use super::space::Space;
use super::{Collector, JobResult, KernelTest, Recorder, WorkerPool};
use crate::corpus::{Finding, Status};
use crate::device::runner::RunResult;
use crate::device::{Backend, Refusal};
use crate::kernel::{Feed, Mode, Plan};
use crate::reference::{Batch, Checker, Tally};

const CHUNK: u64 = 1 << 24;
/// For each chunk.
const CASES_AT_OTHER_LENGTHS: u64 = 512;
const SAVE_PERIOD: Duration = Duration::from_secs(1);

/// Refuses a test whose space is too large, and gives the size of any other.
pub fn size(test: &KernelTest) -> Result<u64> {
    Ok(Space::new(&test.contract)?.size)
}

/// One test's record after a command's work on it.
pub struct Swept {
    pub record: SweepRecord,
    /// Whether none of this shard's chunks is left to do.
    pub finished: bool,
    path: PathBuf,
    mine: Vec<u64>,
}

impl Swept {
    /// Call once every test of the command is finished.
    pub fn close(&self) -> Result<()> {
        let close = |record: &mut SweepRecord| {
            record
                .chunks
                .iter_mut()
                .for_each(|(chunk, done)| done.closed |= self.mine.contains(chunk))
        };
        if self.path.exists() {
            self.record.clone().update(&self.path, close).map(drop)
        } else {
            Ok(())
        }
    }
}

/// Names the kernel, its configuration and space, and the compiler and device that run it.
fn identity(test: &KernelTest, backend: &dyn Backend) -> String {
    let KernelTest {
        contract,
        kernel,
        configuration,
        ..
    } = test;
    let device = backend.device();
    let built_in_text = kernel.glsl().map_or("", |glsl| &glsl.text);
    let text = test.text().unwrap_or(built_in_text);
    let version = env!("CARGO_PKG_VERSION");
    let mut hash = sha1_smol::Sha1::new();
    hash.update(
        format!(
            "{:?}",
            (
                contract.label,
                &kernel.name,
                configuration,
                text,
                device,
                version
            )
        )
        .as_bytes(),
    );
    // What stops the compiler here stops the sweep too, which reports it.
    hash.update(&backend.fingerprint(kernel).unwrap_or_default());
    hash.digest().to_string()
}

/// Which of the fixed cases are wrong. A rebuilt driver, or a Python kernel's imports, can change under one identity.
fn behaviour(test: &KernelTest, backend: &dyn Backend) -> String {
    let explainer = test.explainer(backend);
    let form = explainer.runner.plain_form();
    let wrong_lanes = || {
        let batch = explainer
            .runner
            .evaluate(form, &FixedCases::new(&explainer, form)?.cases)?;
        RunResult::Ok(Checker::new(&test.contract, 0).wrong_lanes(&batch)?)
    };
    sha1_smol::Sha1::from(format!("{:?}", wrong_lanes().ok()))
        .digest()
        .to_string()
}

/// Sweeps the pool's share of one test, from where an unfinished sweep of it stopped. `progress` gets the size of each
/// chunk, and whether it was done just now.
pub fn sweep(
    recorder: &mut Recorder,
    index: usize,
    backend: &dyn Backend,
    pool: WorkerPool,
    mut progress: impl FnMut(u64, bool),
) -> Result<Swept> {
    let test = &recorder.tests[index];
    let space = Space::new(&test.contract)?;
    let title = format!(
        "{} {} {} on {}",
        test.contract.label, test.kernel.name, test.contract.limits, recorder.summary.device
    );
    let path = recorder
        .corpus
        .local(SweepRecord::FOLDER)?
        .join(format!("{}.json", identity(test, backend)));
    let behaviour = behaviour(test, backend);
    let fresh = SweepRecord {
        title,
        total_chunks: space.size.div_ceil(CHUNK),
        chunks: BTreeMap::new(),
    };
    // The offset keeps the first shard from getting every small test.
    let owns = |chunk: u64| pool.shard.owns(chunk + index as u64);
    let mine: Vec<_> = (0..fresh.total_chunks)
        .filter(|&chunk| owns(chunk))
        .collect();
    recorder.summary.tested[index].is_in_other_shard = mine.is_empty();
    let len = |chunk: u64| CHUNK.min(space.size - chunk * CHUNK);

    // A finished sweep is done anew, and so is a chunk whose findings the corpus has lost.
    let stored = recorder.corpus.load(test.contract.label.op)?;
    let stored = |id: &String| {
        let is_current = |finding: &&Finding| finding.status != Status::Fixed;
        let own = stored
            .iter()
            .filter(|finding| test.is_named_in(finding) && finding.current_id() == *id);
        own.filter(is_current)
            .find(|finding| finding.applies_to(&recorder.summary.device))
            .cloned()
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
        JobResult {
            test: index,
            tally: done.tally,
            findings,
            warning: None,
            unsupported: None,
        }
    };
    let resumed: Vec<_> = record
        .chunks
        .iter()
        .filter(|(chunk, _)| owns(**chunk))
        .map(resumed)
        .collect();
    resumed
        .into_iter()
        .try_for_each(|entry| recorder.enter(entry))?;

    let pending: Vec<_> = mine
        .iter()
        .copied()
        .filter(|chunk| !record.chunks.contains_key(chunk))
        .collect();
    let jobs = pending
        .into_iter()
        .take_while(|_| !test.retired.load(Ordering::Relaxed));
    let mut saved = Instant::now();
    let work = |backend: &dyn Backend, chunk: u64| {
        Ok((
            chunk,
            sweep_chunk(
                backend,
                test,
                index,
                &space,
                chunk * CHUNK..chunk * CHUNK + len(chunk),
            )?,
        ))
    };
    let outcome = pool.run(jobs, work, |(chunk, entry): (u64, JobResult)| {
        let done = Chunk {
            tally: entry.tally,
            findings: entry.findings.iter().map(Finding::current_id).collect(),
            closed: false,
            behaviour: behaviour.clone(),
        };
        recorder.enter(entry)?;
        if !test.retired.load(Ordering::Relaxed) {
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
    let kept = match recorder.summary.tested[index].unsupported {
        Some(_) => fs::remove_file(&path).or(Ok(())),
        None => record.save(&path),
    };
    let finished = recorder.summary.tested[index].unsupported.is_some()
        || mine.iter().all(|chunk| record.chunks.contains_key(chunk));
    kept.and(outcome).map(|()| Swept {
        record,
        finished,
        path,
        mine,
    })
}

fn sweep_chunk(
    backend: &dyn Backend,
    test: &KernelTest,
    index: usize,
    space: &Space,
    range: std::ops::Range<u64>,
) -> Result<JobResult> {
    let explainer = test.explainer(backend);
    let mut collector = Collector::new(test, &explainer);
    loop {
        let mut checker = Checker::new(&test.contract, range.start);
        let outcome = check_range(&mut collector, &mut checker, space, range.clone());
        let is_whole = outcome.is_ok();
        let unsupported = collector.settle(outcome)?;
        // A crash or hang is left out once it has been met, so the next try gets further.
        let is_new = |finding: &Finding| {
            finding.is_crash_or_hang() && test.accepted(finding.class).is_none()
        };
        if is_whole || unsupported.is_some() || collector.findings.iter().any(is_new) {
            let tally = if is_whole {
                checker.tally
            } else {
                Tally::default()
            };
            return Ok(JobResult {
                test: index,
                tally,
                findings: collector.findings,
                warning: None,
                unsupported,
            });
        }
    }
}

fn check_range(
    collector: &mut Collector,
    checker: &mut Checker,
    space: &Space,
    range: std::ops::Range<u64>,
) -> RunResult<()> {
    let runner = &collector.explainer.runner;
    let form = runner.plain_form();
    if form.mode != Mode::default() {
        return Err(Refusal::Rejected(
            "it crashes or hangs in the plain form, the only one that a sweep tries".into(),
        )
        .into());
    }
    let counts = space.can_be_counted() && runner.backend.counts(runner.kernel);
    let feed = if counts { Feed::Index } else { Feed::Buffer };
    let plan = runner.plan_for(range.end - range.start, form.mode, feed)?;
    let mut batch = Batch::new(runner.contract.signature);
    for first in range.clone().step_by(BATCH) {
        space.fill(first, BATCH.min((range.end - first) as usize), &mut batch);
        if !batch.is_empty() {
            collector.check(&plan, checker, &mut batch)?;
        }
    }
    collector.note_peaks(form, checker.peaks)?;
    checker.tally.wrong_at_other_lengths = check_other_lengths(collector, space, range)?;
    collector.conclude()?;
    collector.try_all_forms(true)
}

/// A module or framework can be wrong only at some lengths, so a sample of the range is run at each of them. Gives the
/// number of wrong results.
fn check_other_lengths(
    collector: &mut Collector,
    space: &Space,
    range: std::ops::Range<u64>,
) -> RunResult<u64> {
    let runner = &collector.explainer.runner;
    let signature = runner.contract.signature;
    let mut modes = runner.backend.modes(runner.kernel)?;
    modes.retain(|mode| mode.length > 0);
    if modes.is_empty() {
        return Ok(0);
    }
    let step = (range.end - range.start).div_ceil(CASES_AT_OTHER_LENGTHS) | 1;
    let cases: Vec<_> = range
        .step_by(step as usize)
        .flat_map(|index| space.enumerate(index, 1))
        .collect();
    let mut checker = Checker::new(runner.contract, 0);
    for mode in modes.into_iter().filter(|_| !cases.is_empty()) {
        let outcome = collector.check(
            &Plan::bulk(mode, Feed::Buffer),
            &mut checker,
            &mut Batch::of(signature, &cases),
        );
        collector.test.tolerate(outcome)?;
    }
    Ok(checker.tally.wrong)
}
