//! The culprit of `kernel`: the instruction whose rounding, overflow or wrapping makes the kernel
//! wrong on an ideal device.
//!
//! The suspects are the instructions that lost something in the ideal run. An experiment makes some
//! of them exact. What lost nothing is always exact, so a wide value is not lost on its way.

use rspirv::spirv::Word;
use rug::Float;

use super::Culprit;
use super::subject::{Subject, as_results, show_operands};
use crate::device::probes;
use crate::number::Dtype;
use crate::reference::Results;
use crate::spirv::{Loss, LossKind, ObservedRun, WideRun, Widening};
use crate::triage::{Judgement, Verdict};

const WRONG_LOGIC: &str = "the logic is wrong";
const WRONG_WHEN_EXACT: &str = "it is wrong even with unbounded precision and range, so a constant, \
                                formula or branch is at fault";
const MOSTLY_WRONG_WHEN_EXACT: &str = "most of the error stays with unbounded precision and range, \
                                       so a constant or formula is too rough";
const WRONG_WHEN_IDEAL: &str = "an ideal IEEE 754 device is wrong too";

/// Only so many suspects, those that lost most, are tried one by one.
const MAX_TRIED_ALONE: usize = 32;
/// Among so few, every pair is tried too.
const MAX_TRIED_IN_PAIRS: usize = 8;
/// A deliberate loss that is so many times the result's error is one that the kernel makes up for.
const MADE_UP_FOR: f64 = 16.0;

pub fn judge(subject: &Subject) -> Judgement {
    if subject.model().ideal(subject.operands).unwritten {
        return Verdict::Kernel.because("no invocation stores this element");
    }
    match Experiments::new(subject) {
        Some(experiments) => experiments.judge(),
        None => Verdict::Kernel.because(WRONG_WHEN_IDEAL),
    }
}

struct Experiments<'a> {
    subject: &'a Subject<'a>,
    expected: Results,
    ideal: Results,
    /// The losses that a type's limits force, in the order in which they happen.
    suspects: Vec<Loss>,
    deliberate: Vec<Loss>,
}

/// One run. Instructions are named by their result ids.
#[derive(Default)]
struct Trial {
    /// The suspects that are exact in it.
    exact: Vec<Word>,
    /// An instruction that rounds or wraps even if it is no suspect.
    relied_on: Option<Word>,
    /// One that is spared its deliberate loss.
    keeps_everything: Option<Word>,
}

impl Trial {
    fn exact(suspects: &[Word]) -> Self {
        Self {
            exact: suspects.to_vec(),
            ..Self::default()
        }
    }

    fn without(&self, suspect: Word) -> Self {
        let mut exact = self.exact.clone();
        exact.retain(|&id| id != suspect);
        Self { exact, ..*self }
    }
}

/// What speaks against a suspect, the weightiest first.
#[derive(PartialEq, PartialOrd)]
struct Evidence {
    /// One if it alone need be exact for a right result, and one if it alone need not for a wrong
    /// one.
    tests_failed: u8,
    /// The result's error when it alone is not exact.
    own_error: f64,
}

impl<'a> Experiments<'a> {
    fn new(subject: &'a Subject) -> Option<Self> {
        let mut run = subject.observe(|run| run.widened(Widening::NONE));
        run.losses.retain(|loss| !subject.is_harness(loss.id));
        let losses = run.losses.into_iter();
        let (deliberate, suspects) = losses.partition(|loss| loss.kind.is_deliberate());
        Some(Self {
            subject,
            expected: subject.runner.contract.expected(subject.operands),
            ideal: as_results(run.results)?,
            suspects,
            deliberate,
        })
    }

    fn judge(&self) -> Judgement {
        let all = self.all_suspects();
        let exact = self.run(&Trial::exact(&all));
        // If the failure is the same with no loss at all, a loss that hides it does so by luck.
        let stays = exact.is_some_and(|exact| self.is_same_failure(exact));
        let mending = if self.is_mended(exact) {
            Some(Trial::exact(&all))
        } else {
            let trials = if stays {
                self.trials_relying_on(rounds_to_whole_number)
            } else {
                self.partial_trials()
            };
            trials.into_iter().find(|trial| self.mends(trial))
        };
        if let Some(judgement) = mending.and_then(|trial| self.blame_one_of(&trial)) {
            return judgement;
        }
        if let Some(loss) = self.deliberate_culprit(&all) {
            return self.blame(loss, "and the result is right if it does not");
        }
        if !stays && let Some(loss) = self.suspects.iter().find(|loss| loss.exact.is_none()) {
            return self.blame(loss, "and the wrong result depends on that");
        }
        let reason = match exact {
            Some(exact) if self.subject.is_wrong(exact) => WRONG_WHEN_EXACT,
            Some(_) => MOSTLY_WRONG_WHEN_EXACT,
            None => return Verdict::Kernel.because(WRONG_WHEN_IDEAL),
        };
        let judgement = Verdict::Kernel.because(reason);
        judgement.blaming(Culprit::new(WRONG_LOGIC))
    }

    fn all_suspects(&self) -> Vec<Word> {
        self.suspects.iter().map(|loss| loss.id).collect()
    }

    fn run_with_losses(&self, trial: &Trial) -> WideRun {
        let subject = self.subject;
        let is_suspect = |id| self.suspects.iter().any(|loss| loss.id == id);
        let is_exact = |id| {
            let is_held = is_suspect(id) || subject.is_harness(id) || trial.relied_on == Some(id);
            trial.exact.contains(&id) || !is_held
        };
        let widening = Widening {
            is_exact: &is_exact,
            keeps_everything: trial.keeps_everything,
            rounds_again: subject.runner.signature().output(0).is_widened(),
        };
        subject.observe(|run| run.widened(widening))
    }

    fn run(&self, trial: &Trial) -> Option<Results> {
        as_results(self.run_with_losses(trial).results)
    }

    fn mends(&self, trial: &Trial) -> bool {
        self.is_mended(self.run(trial))
    }

    fn error(&self, results: Option<Results>) -> f64 {
        results.map_or(f64::INFINITY, |results| {
            self.subject.distance(results, self.expected)
        })
    }

    /// To pass is not enough: any small change may take a result that barely fails across the line.
    fn is_mended(&self, results: Option<Results>) -> bool {
        let passes = results.is_some_and(|results| !self.subject.is_wrong(results));
        let error = self.error(results);
        let ideal_error = self.error(Some(self.ideal));
        // A zero's sign that is still wrong is another fault.
        let has_right_value = error == 0.0 && ideal_error > 0.0;
        has_right_value || (passes && error <= ideal_error / 2.0)
    }

    fn is_same_failure(&self, results: Results) -> bool {
        let moved = self.subject.distance(results, self.ideal);
        let is_approximate = self.subject.runner.contract.tolerance.is_some();
        moved == 0.0 || (is_approximate && moved < self.error(Some(self.ideal)) / 2.0)
    }

    /// A kernel may rely on some rounding or wrapping, as `x + 2^23 - 2^23` and hashes do. These
    /// trials each leave some in place.
    fn partial_trials(&self) -> Vec<Trial> {
        let all = self.all_suspects();
        let tried: Vec<_> = self.tried(&all).iter().map(|loss| loss.id).collect();
        let floats = self.suspects.iter().filter(|loss| loss.dtype.is_float());
        let floats: Vec<_> = floats.map(|loss| loss.id).collect();
        let mut trials = vec![Trial::exact(&floats)];
        trials.extend(self.trials_relying_on(|_| true));
        trials.extend(tried.iter().map(|&id| Trial::exact(&[id])));
        if tried.len() <= MAX_TRIED_IN_PAIRS {
            for (position, &first) in tried.iter().enumerate() {
                for &second in &tried[..position] {
                    trials.push(Trial::exact(&[second, first]));
                }
            }
        }
        trials
    }

    /// Each leaves one loss in place, of those that pass the test, and makes all else exact.
    fn trials_relying_on(&self, test: fn(&Loss) -> bool) -> Vec<Trial> {
        let all_exact = Trial::exact(&self.all_suspects());
        let losses = self.run_with_losses(&all_exact).losses;
        let mut trials = Vec::new();
        for loss in losses.into_iter().filter(test).take(MAX_TRIED_ALONE) {
            trials.push(Trial {
                relied_on: Some(loss.id),
                ..all_exact.without(loss.id)
            });
        }
        trials
    }

    /// Those of these suspects that are tried one by one, in the order in which they happen.
    fn tried(&self, ids: &[Word]) -> Vec<&Loss> {
        let among = self.suspects.iter().filter(|loss| ids.contains(&loss.id));
        let mut ranked: Vec<_> = among.enumerate().collect();
        ranked.sort_by(|(_, a), (_, b)| b.relative_error().total_cmp(&a.relative_error()));
        ranked.truncate(MAX_TRIED_ALONE);
        ranked.sort_by_key(|&(position, _)| position);
        ranked.into_iter().map(|(_, loss)| loss).collect()
    }

    /// The result is right in this trial. `None` if no suspect is exact in it.
    fn blame_one_of(&self, mending: &Trial) -> Option<Judgement> {
        let mends_alone = |loss: &Loss| {
            self.mends(&Trial {
                exact: vec![loss.id],
                ..*mending
            })
        };
        let mut worst: Option<(Evidence, &Loss)> = None;
        for loss in self.tried(&mending.exact) {
            let left_inexact = self.run(&mending.without(loss.id));
            let fails_alone = left_inexact.is_none_or(|results| self.subject.is_wrong(results));
            let evidence = Evidence {
                tests_failed: u8::from(mends_alone(loss)) + u8::from(fails_alone),
                own_error: self.error(left_inexact),
            };
            if worst.as_ref().is_none_or(|(most, _)| evidence > *most) {
                worst = Some((evidence, loss));
            }
        }
        let (_, loss) = worst?;
        let shown = if mends_alone(loss) {
            "and the result is right if it does not"
        } else {
            "and adds most to an error that goes if several instructions are exact"
        };
        Some(self.blame(loss, shown))
    }

    fn deliberate_culprit(&self, all: &[Word]) -> Option<&Loss> {
        let size = self.subject.distance(self.expected, Results::default());
        let relative_error = self.error(Some(self.ideal)) / size;
        let mut losses = self.deliberate.iter().take(MAX_TRIED_ALONE);
        losses.find(|loss| {
            let is_made_up_for = relative_error * MADE_UP_FOR < loss.relative_error();
            let trial = Trial {
                keeps_everything: Some(loss.id),
                ..Trial::exact(all)
            };
            !is_made_up_for && self.mends(&trial) && !self.ignores_operands(loss)
        })
    }

    /// Whether a whole shader has the very same loss for other cases. Such arithmetic is on sizes and
    /// indices, where a fraction that is kept mends a result only by steering round the fault.
    fn ignores_operands(&self, loss: &Loss) -> bool {
        let subject = self.subject;
        let has_same_loss = |run: &ObservedRun| {
            let mut losses = run.widened(Widening::NONE).losses.into_iter();
            losses.any(|other| other.id == loss.id && other.operands == loss.operands)
        };
        let model = subject.model();
        probes(subject.runner.signature()).into_iter().all(|probe| {
            model.observe_with_operands(subject.operands, probe, has_same_loss) == Some(true)
        })
    }

    fn blame(&self, loss: &Loss, shown: &str) -> Judgement {
        let instruction = loss.instruction;
        let fault = match loss.kind {
            LossKind::Rounding => format!("{instruction} loses precision"),
            LossKind::Underflow => format!("{instruction} underflows"),
            LossKind::Overflow => format!("{instruction} overflows"),
            LossKind::Wrap => format!("{instruction} wraps around"),
            LossKind::Fraction => format!("{instruction} drops the fraction"),
            LossKind::LowBits => "the kernel cuts off a float's low bits".into(),
        };
        let judgement = Verdict::Kernel.because(format!("{fault}, {shown}"));
        judgement.blaming(Culprit {
            stage: None,
            fault,
            instruction: Some(instruction.to_string()),
            operands: show_operands(loss.operands.iter().copied()),
            result: Some(show_result(loss)),
            exact: loss.exact.as_ref().map(|exact| show_precisely(exact, loss)),
            location: self.subject.location(loss.id),
        })
    }
}

/// As `x + 2^23` is meant to.
fn rounds_to_whole_number(loss: &Loss) -> bool {
    let format = loss.dtype.format();
    format.is_some_and(|format| format.ulp(format.decode(loss.result).abs()) == 1.0)
}

/// The shortest text for a rounded result may be the very exact one, as for 1 + 0.001.
fn show_result(loss: &Loss) -> String {
    match loss.kind {
        LossKind::Rounding => show_precisely(&loss.dtype.to_real(loss.result), loss),
        _ => loss.dtype.show(loss.result),
    }
}

/// With as many digits as show the loss.
fn show_precisely(value: &Float, loss: &Loss) -> String {
    const MAX_DIGITS: f64 = 40.0;
    let needed = 2.0 - loss.relative_error().log10().floor();
    let digits = needed.clamp(9.0, MAX_DIGITS) as usize;
    if let Some(whole) = value.to_integer().filter(|_| value.is_integer()) {
        let text = whole.to_string();
        if !loss.dtype.is_float() || text.len() <= digits {
            return text;
        }
    }
    let text = value.to_string_radix(10, Some(digits));
    match text.parse::<f64>() {
        Ok(double) if double.is_normal() && digits <= f64::DIGITS as usize => {
            Dtype::F64.show(double.to_bits())
        }
        _ => text,
    }
}
