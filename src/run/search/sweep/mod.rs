//! `ulpfuzz sweep`: every case of one test, in chunks whose results are kept so that it can resume.

mod chunk;
mod identity;
mod record;
mod space;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use chunk::sweep_chunk;
use identity::{behaviour, identity};
use record::Chunk;
pub use record::SweepRecord;
use space::Space;

use super::job_result::JobResult;
use super::kernel_test::KernelTest;
use super::pool::WorkerPool;
use super::recorder::Recorder;
use super::shard::Shard;
use crate::corpus::{Corpus, Finding, Status};
use crate::device::{Backend, DeviceId};

const CASES_PER_CHUNK: u64 = 1 << 24;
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
    own_chunks: Vec<u64>,
}

impl Swept {
    /// Makes the next sweep start anew. Call it once every test of the command is finished.
    pub fn close(&self) -> Result<()> {
        if self.path.exists() {
            self.record.update(&self.path, |record| {
                for (number, chunk) in &mut record.chunks {
                    chunk.closed |= self.own_chunks.contains(number);
                }
            })?;
        }
        Ok(())
    }
}

/// Sweeps the pool's share of one test, from where an unfinished sweep of it stopped. `progress`
/// gets the size of each chunk, and whether it was done just now.
pub fn sweep(
    recorder: &mut Recorder,
    index: usize,
    backend: &dyn Backend,
    pool: WorkerPool,
    mut progress: impl FnMut(u64, bool),
) -> Result<Swept> {
    let test = &recorder.tests[index];
    let sweep = TestSweep::new(test, index, backend, &recorder.corpus, pool.shard)?;
    recorder.summary.tested[index].is_in_other_shard = sweep.own_chunks.is_empty();
    let mut record = sweep.resume(recorder, |cases| progress(cases, false))?;
    let outcome = sweep.run(&mut record, recorder, pool, |cases| progress(cases, true));

    // What the device cannot run is no unfinished sweep.
    let is_refused = recorder.summary.tested[index].refusal.is_some();
    if is_refused {
        let _ = fs::remove_file(&sweep.path);
    } else {
        record.save(&sweep.path)?;
    }
    outcome?;
    Ok(Swept {
        finished: is_refused || sweep.pending_chunks(&record).is_empty(),
        record,
        path: sweep.path,
        own_chunks: sweep.own_chunks,
    })
}

/// One shard's share of the sweep of one test.
struct TestSweep<'a> {
    test: &'a KernelTest,
    /// The test's, in the command's work.
    index: usize,
    space: Space<'a>,
    /// Where its record lies.
    path: PathBuf,
    behaviour: String,
    /// In order.
    own_chunks: Vec<u64>,
}

impl<'a> TestSweep<'a> {
    fn new(
        test: &'a KernelTest,
        index: usize,
        backend: &dyn Backend,
        corpus: &Corpus,
        shard: Shard,
    ) -> Result<Self> {
        let space = Space::new(&test.contract)?;
        let folder = corpus.local(SweepRecord::FOLDER)?;
        let chunks = 0..space.size.div_ceil(CASES_PER_CHUNK);
        Ok(Self {
            test,
            index,
            space,
            path: folder.join(format!("{}.json", identity(test, backend))),
            behaviour: behaviour(test, backend),
            // The offset keeps the first shard from getting every small test.
            own_chunks: chunks
                .filter(|number| shard.owns(number + index as u64))
                .collect(),
        })
    }

    fn owns(&self, number: u64) -> bool {
        self.own_chunks.binary_search(&number).is_ok()
    }

    fn range(&self, number: u64) -> Range<u64> {
        let start = number * CASES_PER_CHUNK;
        start..self.space.size.min(start + CASES_PER_CHUNK)
    }

    fn len(&self, number: u64) -> u64 {
        let range = self.range(number);
        range.end - range.start
    }

    fn pending_chunks(&self, record: &SweepRecord) -> Vec<u64> {
        let mut pending = self.own_chunks.clone();
        pending.retain(|number| !record.chunks.contains_key(number));
        pending
    }

    fn empty_record(&self, device: &DeviceId) -> SweepRecord {
        let contract = &self.test.contract;
        let kernel = &self.test.kernel.name;
        SweepRecord {
            title: format!(
                "{} {kernel} {} on {device}",
                contract.label, contract.limits
            ),
            total_chunks: self.space.size.div_ceil(CASES_PER_CHUNK),
            chunks: BTreeMap::new(),
        }
    }

    /// The test's stored findings that are not fixed, by id.
    fn open_findings(
        &self,
        corpus: &Corpus,
        device: &DeviceId,
    ) -> Result<BTreeMap<String, Finding>> {
        let mut by_id = BTreeMap::new();
        for finding in corpus.load(self.test.contract.label.op)? {
            let is_open = finding.status != Status::Fixed;
            if is_open && self.test.is_named_in(&finding) && finding.applies_to(device) {
                by_id.entry(finding.current_id()).or_insert(finding);
            }
        }
        Ok(by_id)
    }

    /// Gives the stored record, and records again the chunks of it that need not be done anew.
    fn resume(
        &self,
        recorder: &mut Recorder,
        mut progress: impl FnMut(u64),
    ) -> Result<SweepRecord> {
        let device = &recorder.summary.device;
        let open = self.open_findings(&recorder.corpus, device)?;
        let record = self.empty_record(device).update(&self.path, |record| {
            record
                .chunks
                .retain(|&number, chunk| self.keeps(number, chunk, &open));
        })?;
        for (&number, chunk) in &record.chunks {
            if self.owns(number) {
                let findings = chunk.findings.iter().map(|id| open[id].clone()).collect();
                recorder.record(JobResult {
                    tally: chunk.tally,
                    findings,
                    ..JobResult::empty(self.index)
                })?;
                progress(self.len(number));
            }
        }
        Ok(record)
    }

    /// A finished sweep is done anew, and so is a chunk whose findings the corpus has lost.
    fn keeps(&self, number: u64, chunk: &Chunk, open: &BTreeMap<String, Finding>) -> bool {
        let has_its_findings = chunk.findings.iter().all(|id| open.contains_key(id));
        let can_resume = !chunk.closed && has_its_findings;
        chunk.behaviour == self.behaviour && (can_resume || !self.owns(number))
    }

    /// Does the chunks that the record lacks, and saves it now and then.
    fn run(
        &self,
        record: &mut SweepRecord,
        recorder: &mut Recorder,
        pool: WorkerPool,
        mut progress: impl FnMut(u64),
    ) -> Result<()> {
        let pending = self.pending_chunks(record);
        let jobs = pending.into_iter().take_while(|_| !self.test.is_stopped());
        let mut saved = Instant::now();
        pool.run(
            jobs,
            |backend, number| Ok((number, self.run_chunk(backend, number)?)),
            |(number, result)| {
                let chunk = self.chunk_of(&result);
                recorder.record(result)?;
                if !self.test.is_stopped() {
                    record.chunks.insert(number, chunk);
                }
                progress(self.len(number));
                if saved.elapsed() >= SAVE_PERIOD {
                    saved = Instant::now();
                    record.save(&self.path)?;
                }
                Ok(())
            },
        )
    }

    fn run_chunk(&self, backend: &dyn Backend, number: u64) -> Result<JobResult> {
        sweep_chunk(
            backend,
            self.test,
            self.index,
            &self.space,
            self.range(number),
        )
    }

    fn chunk_of(&self, result: &JobResult) -> Chunk {
        Chunk {
            tally: result.tally,
            findings: result.findings.iter().map(Finding::current_id).collect(),
            closed: false,
            behaviour: self.behaviour.clone(),
        }
    }
}
