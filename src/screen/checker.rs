//! Checks evaluated batches: the screen first, the oracle for the rest, and an audit of the screen by the oracle.

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::buckets::{BUCKETS, Sorter};
use super::{ASK, RIGHT, Screen, WRONG};
use crate::batch::Batch;
use crate::number::lanes::{LANES, Lanes, vectorised};
use crate::op::{Contract, Operands, Region, Results, Semantics};
use crate::oracle::{self, Truth};

/// One block in so many has a lane of each sure answer audited.
const AUDIT_PERIOD: u32 = 128;

/// A wrong result that the oracle has confirmed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mismatch {
    pub operands: Operands,
    pub expected: Results,
    pub got: Results,
    pub region: Region,
    /// In ULP of the true value, under a tolerance.
    pub error: Option<f64>,
}

impl Mismatch {
    /// Asks the oracle. `None` if the result is right.
    pub fn confirm(contract: &Contract, operands: Operands, got: Results) -> Option<Self> {
        Self::against(&oracle::truth_under(contract, operands), contract, operands, got)
    }

    fn against(truth: &Truth, contract: &Contract, operands: Operands, got: Results) -> Option<Self> {
        (!truth.accepts(contract, got)).then(|| Self {
            operands,
            expected: truth.expected,
            got,
            region: contract.regions.region(operands, truth.expected),
            error: contract.tolerance.and_then(|_| truth.error(contract.signature, got)),
        })
    }
}

/// The largest error of a finite result, whether or not it passes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worst {
    pub error: f64,
    pub operands: Operands,
    pub got: Results,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub cases: u64,
    pub wrong: u64,
    /// Cases that the screen left to the oracle.
    pub asked: u64,
    /// Cases that were not run, and are not counted above, because they crash or hang.
    #[serde(default)]
    pub excluded: u64,
    /// In a sweep, the wrong results among the sample that is also run at other lengths.
    #[serde(default)]
    pub wrong_at_other_lengths: u64,
    pub worst: Option<Worst>,
}

impl Tally {
    pub fn add(&mut self, other: &Tally) {
        self.cases += other.cases;
        self.wrong += other.wrong;
        self.asked += other.asked;
        self.excluded += other.excluded;
        self.wrong_at_other_lengths += other.wrong_at_other_lengths;
        self.note(other.worst);
    }

    fn note(&mut self, candidate: Option<Worst>) {
        if candidate.map(|worst| worst.error) > self.worst.map(|worst| worst.error) {
            self.worst = candidate;
        }
    }
}

pub struct Checker<'a> {
    contract: &'a Contract,
    /// A library's meaning, if it differs from the exact one for this signature.
    semantics: Option<Semantics>,
    pub screen: Box<Screen<'a>>,
    /// The wrong lanes of the block in the screen.
    pub sorter: Box<Sorter>,
    pub tally: Tally,
    /// Wrong results seen so far in each bucket.
    counts: [u32; BUCKETS],
    /// Under a tolerance, the wrong result with the largest error in each region, as the screen measures it.
    pub peaks: [Option<Worst>; 4],
    /// The largest error that the oracle was asked about. Past the last right digit, the oracle's own figure is less.
    screened_record: f64,
    rng: Rng,
}

impl<'a> Checker<'a> {
    pub fn new(contract: &'a Contract, seed: u64) -> Self {
        Self {
            contract,
            semantics: contract.limits.semantics.filter(|semantics| semantics.applies_to(contract.signature)),
            screen: Box::new(Screen::new(contract)),
            sorter: Box::default(),
            tally: Tally::default(),
            counts: [0; BUCKETS],
            peaks: [None; 4],
            screened_record: 0.0,
            rng: Rng::with_seed(seed),
        }
    }

    /// Counts every wrong result, and returns a sample with their lanes: from each region, size of error and set of
    /// signs the 1st, 4th, 16th and so on, so that a rare fault is not drowned by a common one.
    pub fn sample(&mut self, batch: &Batch) -> Result<Vec<(usize, Mismatch)>> {
        let mut sample = Vec::new();
        for block in 0..batch.blocks() {
            self.sample_block(batch, block, &mut sample)?;
        }
        Ok(sample)
    }

    /// [`Self::sample`] for one block, which stays in the screen.
    pub fn sample_block(&mut self, batch: &Batch, block: usize, sample: &mut Vec<(usize, Mismatch)>) -> Result<()> {
        self.settle(batch, block)?;
        if self.contract.tolerance.is_some() {
            self.track_peaks(batch, block * LANES);
        }
        for (position, bucket) in self.sorter.wrong() {
            let lane = block * LANES + position;
            let count = &mut self.counts[bucket.index()];
            *count = count.wrapping_add(1);
            // A power of four, without the bit count that baseline x86-64 lacks.
            if *count & count.wrapping_sub(1) == 0 && *count & 0x5555_5555 != 0 {
                sample.extend(self.audit(batch, lane, WRONG)?.map(|found| (lane, found)));
            }
        }
        Ok(())
    }

    /// Every wrong lane of the batch, with its region as the screen sees it.
    pub fn wrong_lanes(&mut self, batch: &Batch) -> Result<Vec<(usize, usize)>> {
        let mut wrong = Vec::new();
        for block in 0..batch.blocks() {
            self.settle(batch, block)?;
            wrong.extend(self.sorter.wrong().map(|(lane, bucket)| (block * LANES + lane, bucket.region())));
        }
        Ok(wrong)
    }

    /// Leaves each lane of the block right or wrong, and the wrong ones in the sorter.
    fn settle(&mut self, batch: &Batch, block: usize) -> Result<()> {
        let (first, len) = (block * LANES, (batch.len() - block * LANES).min(LANES));
        let all_right = self.screen.pass(batch, block);
        if let (false, Some(semantics)) = (all_right, self.semantics) {
            self.excuse(semantics, batch, first);
        }
        if self.tally.cases == 0 || self.rng.u32(..AUDIT_PERIOD) == 0 {
            let start = self.rng.usize(..len);
            for answer in [RIGHT, WRONG] {
                if let Some(lane) = (start..len).chain(0..start).find(|&lane| self.screen.answers[lane] == answer) {
                    self.audit(batch, first + lane, answer)?;
                }
            }
        }
        self.tally.cases += len as u64;
        if self.contract.tolerance.is_some() {
            self.track_worst(batch, first, len);
        }
        if all_right {
            self.sorter.clear();
            return Ok(());
        }
        self.screen.answers[len..].fill(RIGHT);
        let (mut wrong, asked) = count_answers(&self.screen.answers);
        self.tally.asked += asked;
        for lane in
            (0..if asked > 0 { len } else { 0 }).filter(|&lane| self.screen.answers[lane] == ASK).collect::<Vec<_>>()
        {
            let is_wrong = self.ask(batch, first + lane).is_some();
            self.screen.answers[lane] = if is_wrong { WRONG } else { RIGHT };
            wrong += u64::from(is_wrong);
        }
        self.tally.wrong += wrong;
        self.sorter.sort(self.contract, &self.screen);
        Ok(())
    }

    /// The screen knows only the exact meaning, so what the library defines is passed here.
    fn excuse(&mut self, semantics: Semantics, batch: &Batch, first: usize) {
        for (lane, answer) in (first..).zip(&mut self.screen.answers).filter(|(_, answer)| **answer != RIGHT) {
            if semantics.defines(self.contract.signature, batch.operands(lane), batch.results(lane)) {
                *answer = RIGHT;
            }
        }
    }

    fn track_peaks(&mut self, batch: &Batch, first: usize) {
        for (position, bucket) in self.sorter.wrong() {
            let (lane, error, peak) =
                (first + position, self.screen.errors[position], &mut self.peaks[bucket.region()]);
            if error > peak.map_or(0.0, |peak| peak.error) {
                *peak = Some(Worst { error, operands: batch.operands(lane), got: batch.results(lane) });
            }
        }
    }

    /// The screen's errors are lower bounds, so the oracle is asked only about a lane that surely beats the record.
    fn track_worst(&mut self, batch: &Batch, first: usize, len: usize) {
        let record = self.tally.worst.map_or(0.0, |worst| worst.error).max(self.screened_record) * (1.0 + 1e-9);
        let errors = &self.screen.errors;
        if any_above(errors, record) {
            let lane = (0..len).max_by(|&left, &right| errors[left].total_cmp(&errors[right]));
            self.screened_record = errors[lane.unwrap_or(0)];
            self.ask(batch, first + lane.unwrap_or(0));
        }
    }

    fn ask(&mut self, batch: &Batch, lane: usize) -> Option<Mismatch> {
        let (operands, got) = (batch.operands(lane), batch.results(lane));
        let truth = oracle::truth_under(self.contract, operands);
        // Past the format's range a finite result is wrong by any amount one likes.
        if self.contract.tolerance.is_some() && self.contract.signature.output(0).to_f64(truth.expected[0]).is_finite()
        {
            self.tally.note(truth.error(self.contract.signature, got).map(|error| Worst { error, operands, got }));
        }
        Mismatch::against(&truth, self.contract, operands, got)
    }

    fn audit(&self, batch: &Batch, lane: usize, answer: u64) -> Result<Option<Mismatch>> {
        let (signature, operands, got) = (self.contract.signature, batch.operands(lane), batch.results(lane));
        let mismatch = Mismatch::confirm(self.contract, operands, got);
        ensure!(
            mismatch.is_some() == (answer == WRONG),
            "the screen and MPFR disagree on whether {} {} = {} is right; this is a fault in ulpfuzz, please report it",
            signature.dtype,
            signature.show_call(operands),
            signature.show_results(got),
        );
        Ok(mismatch)
    }
}

vectorised! {
    fn any_above(errors: &Lanes<f64>, record: f64) -> bool {
        let mut any = 0;
        for &error in errors {
            any |= u64::from(error > record);
        }
        any != 0
    }
}

vectorised! {
    fn count_answers(answers: &Lanes<u64>) -> (u64, u64) {
        let (mut wrong, mut asked) = (0u64, 0u64);
        for answer in answers {
            (wrong, asked) = (wrong.wrapping_add(answer & WRONG), asked.wrapping_add(answer / ASK));
        }
        (wrong, asked)
    }
}
