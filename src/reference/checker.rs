//! Checks evaluated batches: the screen first, the oracle for the rest, and an audit of the screen
//! by the oracle.

use anyhow::{Result, ensure};
use fastrand::Rng;
use serde::{Deserialize, Deserializer, Serialize};

use super::buckets::{BUCKETS, WrongLanes};
use super::screen::{ASK, OUTSIDE_DOMAIN, RIGHT, WRONG};
use super::{
    Batch, Checked, Contract, Mismatch, NO_OPERANDS, Operands, Results, Screen, ScreenedBlock,
    Truth,
};
use crate::number::lanes::{LANES, Lanes, vectorised};

/// One block in so many has a lane of each sure answer audited.
const AUDIT_PERIOD: u32 = 128;

/// The largest error of a finite result, whether or not it passes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worst {
    pub error: f64,
    #[serde(deserialize_with = "padded_operands")]
    pub operands: Operands,
    pub got: Results,
}

/// The history of a version 1 corpus has fewer operands in a case.
fn padded_operands<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Operands, D::Error> {
    let mut operands = NO_OPERANDS;
    for (slot, bits) in operands.iter_mut().zip(Vec::deserialize(deserializer)?) {
        *slot = bits;
    }
    Ok(operands)
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// Those that were found right or wrong.
    pub cases: u64,
    pub wrong: u64,
    /// Cases that the screen left to the oracle.
    pub asked: u64,
    /// Cases that were not run, and are not counted above, because they crash or hang.
    pub excluded: u64,
    /// In a sweep, the wrong results among the sample that is also run at other lengths.
    pub wrong_at_other_lengths: u64,
    /// Cases that have no right answer.
    pub outside_domain: u64,
    /// Cases of which the oracle could not be certain.
    pub undecided: u64,
    /// The generated programs that the cases belong to.
    pub programs: u64,
    pub worst: Option<Worst>,
}

impl Tally {
    /// All cases, with those that were not judged.
    pub fn tried(&self) -> u64 {
        self.cases + self.excluded + self.outside_domain + self.undecided
    }

    pub fn add(&mut self, other: &Tally) {
        self.cases += other.cases;
        self.wrong += other.wrong;
        self.asked += other.asked;
        self.excluded += other.excluded;
        self.wrong_at_other_lengths += other.wrong_at_other_lengths;
        self.outside_domain += other.outside_domain;
        self.undecided += other.undecided;
        self.programs += other.programs;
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
    screen: Box<dyn Screen + 'a>,
    /// The block that was checked last.
    pub screened: Box<ScreenedBlock>,
    /// The wrong lanes of the block in the screen.
    pub wrong_lanes: Box<WrongLanes>,
    pub tally: Tally,
    /// Wrong results seen so far in each bucket.
    counts: [u32; BUCKETS],
    /// Under a tolerance, the wrong result with the largest error in each region, as the screen
    /// measures it.
    pub peaks: [Option<Worst>; 4],
    /// The largest error that the oracle was asked about. Past the last right digit, the oracle's
    /// own figure is less.
    screened_record: f64,
    rng: Rng,
}

impl<'a> Checker<'a> {
    pub fn new(contract: &'a Contract, seed: u64) -> Self {
        Self {
            contract,
            screen: contract.reference.screen(contract),
            screened: Box::default(),
            wrong_lanes: Box::default(),
            tally: Tally::default(),
            counts: [0; BUCKETS],
            peaks: [None; 4],
            screened_record: 0.0,
            rng: Rng::with_seed(seed),
        }
    }

    /// Counts every wrong result, and returns a sample with their lanes: from each region, size of
    /// error and set of signs the 1st, 4th, 16th and so on, so that a rare fault is not drowned by
    /// a common one.
    pub fn sample(&mut self, batch: &Batch) -> Result<Vec<(usize, Mismatch)>> {
        let mut sample = Vec::new();
        for block in 0..batch.blocks() {
            self.sample_block(batch, block, &mut sample)?;
        }
        Ok(sample)
    }

    /// [`Self::sample`] for one block, which stays in the screen.
    pub fn sample_block(
        &mut self,
        batch: &Batch,
        block: usize,
        sample: &mut Vec<(usize, Mismatch)>,
    ) -> Result<()> {
        self.check_block(batch, block)?;
        if self.contract.tolerance.is_some() {
            self.track_peaks(batch, block * LANES);
        }
        for (position, bucket) in self.wrong_lanes.wrong() {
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
            self.check_block(batch, block)?;
            wrong.extend(
                self.wrong_lanes
                    .wrong()
                    .map(|(lane, bucket)| (block * LANES + lane, bucket.region())),
            );
        }
        Ok(wrong)
    }

    /// Leaves no lane of the block in doubt, and the wrong ones in `wrong_lanes`.
    fn check_block(&mut self, batch: &Batch, block: usize) -> Result<()> {
        let first = block * LANES;
        let len = (batch.len() - first).min(LANES);
        let is_all_right = self.screen.check(batch, block, &mut self.screened);
        if self.tally.tried() == 0 || self.rng.u32(..AUDIT_PERIOD) == 0 {
            let start = self.rng.usize(..len);
            for answer in [RIGHT, WRONG, OUTSIDE_DOMAIN] {
                if let Some(lane) = (start..len)
                    .chain(0..start)
                    .find(|&lane| self.screened.answers[lane] == answer)
                {
                    self.audit(batch, first + lane, answer)?;
                }
            }
        }
        self.tally.cases += len as u64;
        if self.contract.tolerance.is_some() {
            self.track_worst(batch, first, len);
        }
        if is_all_right {
            self.wrong_lanes.clear();
            return Ok(());
        }
        self.screened.answers[len..].fill(RIGHT);
        let counts = count_answers(&self.screened.answers);
        self.tally.wrong += counts.wrong;
        self.tally.asked += counts.asked;
        self.tally.outside_domain += counts.outside_domain;
        self.tally.cases -= counts.outside_domain;
        if counts.asked > 0 {
            for lane in 0..len {
                if self.screened.answers[lane] == ASK {
                    self.screened.answers[lane] = self.ask(batch, first + lane);
                }
            }
        }
        self.wrong_lanes.sort(self.contract, &self.screened);
        Ok(())
    }

    fn track_peaks(&mut self, batch: &Batch, first: usize) {
        for (position, bucket) in self.wrong_lanes.wrong() {
            let lane = first + position;
            let error = self.screened.errors[position];
            let peak = &mut self.peaks[bucket.region()];
            if error > peak.map_or(0.0, |peak| peak.error) {
                *peak = Some(Worst {
                    error,
                    operands: batch.operands(lane),
                    got: batch.results(lane),
                });
            }
        }
    }

    /// The screen's errors are lower bounds, so the oracle is asked only about a lane that surely
    /// beats the record.
    fn track_worst(&mut self, batch: &Batch, first: usize, len: usize) {
        let record = self
            .tally
            .worst
            .map_or(0.0, |worst| worst.error)
            .max(self.screened_record)
            * (1.0 + 1e-9);
        let errors = &self.screened.errors;
        if any_above(errors, record) {
            let lane = (0..len).max_by(|&left, &right| errors[left].total_cmp(&errors[right]));
            self.screened_record = errors[lane.unwrap_or(0)];
            let lane = first + lane.unwrap_or(0);
            if let Some(truth) = self.contract.reference.truth(batch.operands(lane)) {
                self.note_error(&truth, batch.operands(lane), batch.results(lane));
            }
        }
    }

    /// Asks the oracle about a lane, counts its word, and gives that as a screen's answer.
    fn ask(&mut self, batch: &Batch, lane: usize) -> u64 {
        let operands = batch.operands(lane);
        let got = batch.results(lane);
        match self.contract.check(operands, got) {
            Checked::Right(truth) => {
                truth.inspect(|truth| self.note_error(truth, operands, got));
                return RIGHT;
            }
            Checked::Wrong(truth) => {
                self.note_error(&truth, operands, got);
                self.screened.expected[0][lane % LANES] = truth.expected[0];
                self.tally.wrong += 1;
                return WRONG;
            }
            Checked::OutsideDomain => self.tally.outside_domain += 1,
            Checked::Undecided => self.tally.undecided += 1,
        }
        self.tally.cases -= 1;
        OUTSIDE_DOMAIN
    }

    fn note_error(&mut self, truth: &Truth, operands: Operands, got: Results) {
        let signature = self.contract.signature;
        // Past the format's range a finite result is wrong by any amount one likes.
        if self.contract.tolerance.is_some()
            && signature.output(0).to_f64(truth.expected[0]).is_finite()
        {
            self.tally
                .note(truth.error(signature, got).map(|error| Worst {
                    error,
                    operands,
                    got,
                }));
        }
    }

    /// Has the oracle confirm a sure answer of the screen. Gives the mismatch if the result is
    /// wrong.
    fn audit(&self, batch: &Batch, lane: usize, answer: u64) -> Result<Option<Mismatch>> {
        let contract = self.contract;
        let operands = batch.operands(lane);
        let got = batch.results(lane);
        let (own_answer, mismatch) = match contract.check(operands, got) {
            Checked::Right(_) => (RIGHT, None),
            Checked::Wrong(truth) => (WRONG, Some(Mismatch::new(contract, &truth, operands, got))),
            Checked::OutsideDomain => (OUTSIDE_DOMAIN, None),
            Checked::Undecided => return Ok(None),
        };
        ensure!(
            own_answer == answer,
            "the screen and MPFR disagree on whether {} {} = {} is right; this is a fault in ulpfuzz, please report it",
            contract.label.dtype,
            contract.show_call(operands),
            contract.signature.show_results(got),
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

#[derive(Default)]
struct AnswerCounts {
    wrong: u64,
    asked: u64,
    outside_domain: u64,
}

vectorised! {
    fn count_answers(answers: &Lanes<u64>) -> AnswerCounts {
        let mut counts = AnswerCounts::default();
        for answer in answers {
            counts.wrong = counts.wrong.wrapping_add(answer & WRONG);
            counts.asked = counts.asked.wrapping_add((answer & ASK) / ASK);
            counts.outside_domain = counts.outside_domain.wrapping_add(answer / OUTSIDE_DOMAIN);
        }
        counts
    }
}
