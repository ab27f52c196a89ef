//! Hypotheses about an inexact quotient, and what the usual lowerings then make of it.

use super::evidence::Evidence;
use crate::number::Format;
use crate::reference::table::{Aim, Op, oracle};

/// Vulkan allows 2.5 ULP, and a reciprocal that is as far off about twice that.
const APPROXIMATE_STEPS: i64 = 5;

/// A division in one format, which may flush.
struct Division<'a> {
    case: &'a Evidence<'a>,
    format: Format,
    flushes: bool,
    a: f64,
    b: f64,
}

impl<'a> Division<'a> {
    fn of(case: &'a Evidence<'a>, format: Format, flushes: bool) -> Option<Self> {
        let typed_op = case.typed_op;
        let blank = Self {
            case,
            format,
            flushes,
            a: 1.0,
            b: 1.0,
        };
        let divisor = case.value(usize::from(typed_op.op != Op::Reciprocal));
        match typed_op.op {
            // Nothing is rounded in x / 0, so what a driver leaves there could fit only by chance.
            _ if divisor == 0.0 => None,
            Op::Reciprocal => Some(Self {
                b: blank.round(divisor),
                ..blank
            }),
            op if op.row().aim == Aim::Quotients => Some(Self {
                a: blank.round(case.value(0)),
                b: blank.round(divisor),
                ..blank
            }),
            _ => None,
        }
    }

    fn working(case: &'a Evidence<'a>) -> Option<Self> {
        Self::of(case, case.typed_op.dtype.working_format(), false)
    }

    fn round(&self, value: f64) -> f64 {
        let rounded = self.format.round(value);
        if self.flushes && rounded.abs() < self.format.min_normal() {
            0f64.copysign(rounded)
        } else {
            rounded
        }
    }

    fn by_reciprocal(&self) -> f64 {
        self.round(self.a * self.round(1.0 / self.b))
    }

    /// a - b·whole, with the product rounded and with it fused.
    fn rests(&self, whole: f64) -> [f64; 2] {
        [
            self.round(self.a - self.round(self.b * whole)),
            self.round((-self.b).mul_add(whole, self.a)),
        ]
    }

    fn python(&self, rest: f64) -> [f64; 2] {
        oracle::python_divmod(self.a, self.b, rest, |value| self.round(value))
    }

    fn gives(&self, [whole, rest]: [f64; 2]) -> bool {
        let typed_op = self.case.typed_op;
        match typed_op.op {
            Op::Divmod => self
                .case
                .is([whole, rest].map(|value| typed_op.dtype.nearest(value))),
            Op::Remainder | Op::Fmod | Op::IeeeRemainder => self.case.is_value(rest),
            _ => self.case.is_value(whole),
        }
    }

    /// Whether some usual lowering turns this quotient into the result.
    fn explains(&self, quotient: f64) -> bool {
        let op = self.case.typed_op.op;
        let whole = match op {
            Op::FloorDivide | Op::Remainder | Op::Divmod => quotient.floor(),
            Op::TruncDivide | Op::Fmod => quotient.trunc(),
            Op::CeilDivide => quotient.ceil(),
            Op::IeeeRemainder => quotient.round_ties_even(),
            _ => quotient,
        };
        let adjusted = || {
            self.rests(quotient.trunc())
                .into_iter()
                .any(|rest| self.gives(self.python(rest)))
        };
        self.rests(whole)
            .into_iter()
            .any(|rest| self.gives([whole, rest]))
            || (matches!(op, Op::FloorDivide | Op::Remainder | Op::Divmod) && adjusted())
    }

    fn explains_roughly(&self) -> bool {
        let quotient = self.round(self.a / self.b);
        // Stepping the bits follows the gaps, which change at a power of two.
        let near = |steps: i64| {
            self.round(
                self.format
                    .decode(self.format.encode(quotient).saturating_add_signed(steps)),
            )
        };
        (-APPROXIMATE_STEPS..=APPROXIMATE_STEPS).any(|steps| self.explains(near(steps)))
    }
}

pub fn rounded(case: &Evidence) -> bool {
    Division::working(case)
        .is_some_and(|division| division.explains(division.round(division.a / division.b)))
}

pub fn by_reciprocal(case: &Evidence) -> bool {
    Division::working(case).is_some_and(|division| division.explains(division.by_reciprocal()))
}

pub fn approximate(case: &Evidence) -> bool {
    Division::working(case).is_some_and(|division| {
        division.explains_roughly() || division.explains(division.by_reciprocal())
    })
}

/// Python's algorithm on the exact remainder, which rounds a difference and then a quotient.
pub fn as_python(case: &Evidence) -> bool {
    Division::working(case)
        .is_some_and(|division| division.gives(division.python(division.a % division.b)))
}

/// Every step is rounded to the dtype itself, though the kernel could have kept f32.
pub fn in_own_format(case: &Evidence) -> bool {
    let division = case
        .typed_op
        .dtype
        .format()
        .and_then(|format| Division::of(case, format, false));
    division.is_some_and(|division| {
        let quotient = division.round(division.a / division.b);
        let rest = division.a % division.b;
        // The remainder may also be given the divisor's sign first, which leaves Python's algorithm
        // nothing to adjust.
        let floored = if rest != 0.0 && (rest < 0.0) != (division.b < 0.0) {
            rest + division.b
        } else {
            rest
        };
        let whole = division.round(division.round(division.a - floored) / division.b);
        let from_floored = [whole.floor(), (whole + 0.5).floor()]
            .into_iter()
            .any(|whole| division.gives([whole, floored]));
        division.explains(quotient) || division.gives(division.python(rest)) || from_floored
    })
}

/// Flushing some step gives the result, and not flushing does not.
pub fn flushed(case: &Evidence) -> bool {
    let explains = |division: Division| {
        division.explains(division.round(division.a / division.b))
            || division.explains(division.by_reciprocal())
    };
    let flushing = |flushes| {
        Division::of(case, case.typed_op.dtype.working_format(), flushes).is_some_and(explains)
    };
    flushing(true) && !flushing(false)
}
