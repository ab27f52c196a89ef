//! `ulpfuzz run`: visits to every unit in rounds, breadth first.
//!
//! Round 0 tries buffer operands in the default mode. Each later round is longer, and also takes one other step.

use std::sync::atomic::Ordering;

use anyhow::Result;

use super::{CASES_PER_TREE, Crew, Entry, Grove, Inquiry, Ledger, Step, Summary, Unit, Visit, Work};
use crate::backend::Backend;
use crate::corpus::Corpus;
use crate::kernel::Mode;

/// So many rounds after the first take every step; for a kernel with more steps, some rounds take several.
const STEPS: u64 = 7;
/// After so many rounds with a step each, only every fourth has one: a pipeline costs as much as 2^24 cases.
const ROUNDS_WITH_STEPS: u64 = 2 * STEPS;
const TREES_PER_VISIT: u64 = 8;
const FIRST_VISIT: u64 = 1 << 16;
const LONGEST_VISIT: u64 = 1 << 26;
/// With more units, reaching them all comes before detail: stored examples are trusted, and surveys wait for round 1.
const FEW_UNITS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Budget {
    /// Every form of every unit once.
    Pass,
    /// In all, shared evenly among the units.
    Cases(u64),
    /// Until the crew's deadline.
    Time,
}

pub struct Campaign<'a> {
    pub work: &'a Work,
    pub corpus: &'a Corpus,
    pub crew: Crew<'a>,
    pub budget: Budget,
    pub seed: u64,
}

#[derive(Clone, Copy)]
struct Job {
    unit: usize,
    round: u64,
    cases: u64,
}

impl Campaign<'_> {
    /// `progress` is called after each visit.
    pub fn run(&self, mut progress: impl FnMut(&Ledger)) -> Result<Summary> {
        let device = (self.crew.connect)()?.device().clone();
        let mut ledger = Ledger::open(self.work, self.corpus, device, self.work.units.len() > FEW_UNITS)?;
        ledger.summary.seed = Some(self.seed);
        for (index, tested) in ledger.summary.tested.iter_mut().enumerate() {
            tested.is_in_other_shard = !self.crew.shard.owns(index as u64);
        }
        self.crew.run(
            self.jobs(),
            |backend, job| self.visit(backend, job),
            |entry| {
                ledger.enter(entry)?;
                progress(&ledger);
                Ok(())
            },
        )?;
        Ok(ledger.close())
    }

    fn jobs(&self) -> impl Iterator<Item = Job> + Send {
        let (units, budget, shard) = (&self.work.units, self.budget, self.crew.shard);
        let count = units.len() as u64;
        let quota = move |unit: u64| {
            if let Budget::Cases(cases) = budget { cases / count + u64::from(unit < cases % count) } else { u64::MAX }
        };
        let mut left: Vec<_> = (0..count).map(quota).collect();
        let live = move |unit: usize| !units[unit].retired.load(Ordering::Relaxed);
        let rounds = (0..if budget == Budget::Pass { STEPS + 1 } else { u64::MAX }).map_while(move |round| {
            let mut jobs = Vec::new();
            for (unit, left) in left.iter_mut().enumerate().filter(|(unit, left)| **left > 0 && live(*unit)) {
                // Even a small quota is spread over enough rounds to reach every form.
                let cases = (FIRST_VISIT << round.saturating_sub(2).min(16))
                    .min(LONGEST_VISIT)
                    .min(quota(unit as u64).div_ceil(STEPS + 1))
                    .min(*left);
                *left -= cases;
                jobs.push(Job { unit, round, cases });
            }
            (!jobs.is_empty()).then_some(jobs)
        });
        rounds.flatten().filter(move |job| shard.owns(job.unit as u64 + job.round) && live(job.unit))
    }

    fn visit(&self, backend: &dyn Backend, job: Job) -> Result<Entry> {
        let unit = &self.work.units[job.unit];
        let _span = tracing::debug_span!("visit", signature = %unit.contract.signature, kernel = unit.kernel.name, round = job.round).entered();
        if unit.contract.formula.is_some() && unit.kernel.origin.is_none() {
            let most =
                if matches!(self.budget, Budget::Cases(_)) { u64::MAX } else { TREES_PER_VISIT * CASES_PER_TREE };
            let grove = Grove::new(backend, unit, job.unit);
            return grove.search(self.hash(unit, job.round), job.cases.min(most), &|| self.crew.should_stop());
        }
        let explainer = unit.explainer(backend);
        let mut visit = Visit::new(Inquiry::new(unit, &explainer), self.hash(unit, job.round), job.cases);
        let outcome = self.spend(&mut visit, job);
        let unsupported = visit.inquiry.settle(outcome)?;
        tracing::debug!(cases = visit.tally.cases, wrong = visit.tally.wrong, asked = visit.tally.asked, "done");
        Ok(Entry {
            unit: job.unit,
            tally: visit.tally,
            findings: visit.inquiry.findings,
            warning: visit.warning,
            unsupported,
        })
    }

    fn spend(&self, visit: &mut Visit, job: Job) -> Result<()> {
        let (unit, stop, few) = (visit.inquiry.unit, &|| self.crew.should_stop(), self.work.units.len() <= FEW_UNITS);
        if job.round == 0 {
            visit.inspect()?;
        } else if job.round <= ROUNDS_WITH_STEPS || job.round.is_multiple_of(4) {
            let steps = Step::all(&visit.inquiry.explainer.subject)?;
            // With many units a run may end in round 1, so there the seed picks which step comes first.
            let turn = (job.round - 1).min(ROUNDS_WITH_STEPS + job.round / 4)
                + if few { 0 } else { self.hash(unit, u64::MAX) >> 8 };
            let period = steps.len().clamp(1, STEPS as usize);
            for &step in steps.iter().skip(turn as usize % period).step_by(period) {
                visit.take_step(step, stop)?;
            }
        }
        let programs = if visit.inquiry.explainer.subject.backend.has_compiler() { job.round.min(8) } else { 0 };
        if programs > 0 && visit.inquiry.explainer.subject.forms(Mode::default()).len() > 1 {
            (0..2 * programs)
                .take_while(|_| !stop())
                .try_for_each(|_| visit.take_step(Step::Constants(Mode::default()), stop))?;
        }
        let main_mode = visit.inquiry.explainer.subject.plain_form().mode;
        visit.search(main_mode, job.round <= 1, visit.left(), stop)?;
        visit.inquiry.conclude()?;
        visit.inquiry.survey(few || (job.round > 0 && !stop()))
    }

    /// A unit's cases do not depend on what else is being tested.
    fn hash(&self, unit: &Unit, round: u64) -> u64 {
        let digest =
            sha1_smol::Sha1::from(format!("{} {} {round}", self.seed, unit.contract.signature)).digest().bytes();
        bytemuck::pod_read_unaligned(&digest[..8])
    }
}
