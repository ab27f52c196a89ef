//! Guesses at what the arithmetic did. Each says whether it would have given this result; none
//! needs SPIR-V.

mod evidence;
mod quotient;

use evidence::Evidence;
use rug::Float;
use rug::float::Round;

use super::{Family, Op, TypedOp, oracle};
use crate::number::{Dtype, Kind, power_of_two};
use crate::reference::{Accuracy, Cause, Checked, Contract, Hypothesis, Observation, Results};

struct Predictor {
    hypothesis: Hypothesis,
    fits: fn(&Evidence) -> bool,
}

const fn sharp(cause: Cause, fits: fn(&Evidence) -> bool) -> Predictor {
    Predictor {
        hypothesis: Hypothesis {
            cause,
            is_loose: false,
        },
        fits,
    }
}

const fn loose(cause: Cause, fits: fn(&Evidence) -> bool) -> Predictor {
    Predictor {
        hypothesis: Hypothesis {
            cause,
            is_loose: true,
        },
        fits,
    }
}

pub fn all() -> Vec<Hypothesis> {
    PREDICTORS
        .iter()
        .map(|predictor| predictor.hypothesis)
        .collect()
}

pub fn predicts(
    cause: Cause,
    typed_op: TypedOp,
    contract: &Contract,
    observation: &Observation,
) -> bool {
    let Observation {
        operands,
        expected,
        got,
    } = *observation;
    let predictor = PREDICTORS
        .iter()
        .find(|predictor| predictor.hypothesis.cause == cause);
    predictor.is_some_and(|predictor| {
        (predictor.fits)(&Evidence {
            typed_op,
            contract,
            operands,
            expected,
            got,
        })
    })
}

/// In the order that settles a tie.
static PREDICTORS: [Predictor; 20] = [
    sharp(Cause::Identity, identity),
    sharp(Cause::DividendSign, dividend_sign),
    sharp(Cause::DivisorSign, |case| {
        case.typed_op.op == Op::Fmod && case.computes(Op::Remainder)
    }),
    sharp(Cause::AssumesPositive, |case| {
        biased_dividend(case).is_some_and(|dividend| truncates(case, dividend))
    }),
    sharp(Cause::TreatedAsUnsigned, |case| {
        read_as(case, Kind::Signed, Kind::Unsigned)
    }),
    sharp(Cause::TreatedAsSigned, |case| {
        read_as(case, Kind::Unsigned, Kind::Signed)
    }),
    sharp(Cause::Truncation, |case| {
        directed(case, Op::TruncDivide, Op::Trunc, Round::Zero)
    }),
    sharp(Cause::RoundsDown, |case| {
        directed(case, Op::FloorDivide, Op::Floor, Round::Down)
    }),
    sharp(Cause::RoundsToNearest, rounds_to_nearest),
    sharp(Cause::TiesAway, |case| {
        ties(case, |below, above| if below < 0.0 { below } else { above })
    }),
    sharp(Cause::TiesToEven, |case| {
        case.typed_op.op == Op::RoundAway && case.computes(Op::Round)
    }),
    sharp(Cause::TiesTowardZero, ties_toward_zero),
    sharp(Cause::TiesUp, |case| ties(case, |_, above| above)),
    sharp(Cause::DoubleRounding, double_rounding),
    sharp(Cause::RoundedQuotient, quotient::rounded),
    sharp(Cause::ReciprocalMultiply, quotient::by_reciprocal),
    sharp(Cause::NarrowIntermediate, narrow_intermediate),
    sharp(Cause::Overflow, overflow),
    loose(Cause::ApproximateDivide, quotient::approximate),
    loose(Cause::FlushToZero, flush_to_zero),
];

fn identity(case: &Evidence) -> bool {
    let typed_op = case.typed_op;
    match typed_op.op {
        Op::Cast(_) => false,
        _ => {
            typed_op.output(0) == typed_op.dtype
                && typed_op.outputs().len() == 1
                && case.is([case.operands[0], 0])
        }
    }
}

fn dividend_sign(case: &Evidence) -> bool {
    match case.typed_op.op {
        Op::Remainder => case.computes(Op::Fmod),
        Op::Divmod => case.is([
            case.result_of(Op::TruncDivide)[0],
            case.result_of(Op::Fmod)[0],
        ]),
        _ => false,
    }
}

fn read_as(case: &Evidence, actual: Kind, mistaken: Kind) -> bool {
    let typed_op = case.typed_op;
    let other =
        Dtype::find(mistaken, typed_op.dtype.bits).filter(|_| typed_op.dtype.kind == actual);
    other
        .map(|dtype| TypedOp { dtype, ..typed_op })
        .is_some_and(|other| {
            other.admits(case.operands) && case.is(oracle::expected(other, case.operands))
        })
}

fn directed(case: &Evidence, division: Op, rounding: Op, round: Round) -> bool {
    let typed_op = case.typed_op;
    let row = case.typed_op.op.row();
    match (typed_op.op, row.accuracy, typed_op.output(0).format()) {
        (Op::FloorDivide | Op::TruncDivide | Op::CeilDivide, ..) => case.computes(division),
        _ if row.family == Family::Rounding => case.computes(rounding),
        (_, Accuracy::Rounded, Some(format)) => oracle::truth(typed_op, case.operands)
            .value
            .is_some_and(|value| case.is([format.round_real(&value, round), 0])),
        _ => false,
    }
}

fn rounds_to_nearest(case: &Evidence) -> bool {
    let value = match case.typed_op.op {
        Op::Floor | Op::Ceil | Op::Trunc => case.value(0),
        Op::Cast(target) if !target.is_float() && case.typed_op.dtype.is_float() => case.value(0),
        Op::FloorDivide | Op::CeilDivide | Op::TruncDivide => case.value(0) / case.value(1),
        _ => return false,
    };
    case.is_value(value.round_ties_even()) || case.is_value(value.round())
}

/// It comes of adding a little under a half and truncating, which also takes in what is just past a
/// tie.
fn ties_toward_zero(case: &Evidence) -> bool {
    let just_past = matches!(case.typed_op.op, Op::Round | Op::RoundAway)
        && (0.5..0.5 + power_of_two(-23)).contains(&case.value(0).fract().abs());
    ties(case, |below, above| if below < 0.0 { above } else { below })
        || (just_past && case.is_value(case.value(0).trunc()))
}

/// Rounds to nearest, and lets `pick` choose between the two neighbours of a tie.
fn ties(case: &Evidence, pick: fn(f64, f64) -> f64) -> bool {
    let typed_op = case.typed_op;
    let (below, value, above) = match (typed_op.op, typed_op.output(0).format()) {
        (Op::Round | Op::RoundAway, _) => (
            case.value(0).floor(),
            typed_op.dtype.to_real(case.operands[0]),
            case.value(0).ceil(),
        ),
        (op, Some(format)) if op.row().accuracy == Accuracy::Rounded => {
            let Some(value) = oracle::truth(typed_op, case.operands).value else {
                return false;
            };
            let [below, above] = [Round::Down, Round::Up]
                .map(|round| format.decode(format.round_real(&value, round)));
            (below, value, above)
        }
        _ => return false,
    };
    if (Float::with_val(64, below) + above) / 2u32 == value {
        case.is_value(pick(below, above))
    } else {
        case.is(case.expected)
    }
}

fn double_rounding(case: &Evidence) -> bool {
    let (typed_op, [a, b, c]) = (case.typed_op, [0, 1, 2].map(|index| case.value(index)));
    let round = |value: f64| typed_op.dtype.working_format().round(value);
    match typed_op.op {
        Op::Round | Op::RoundAway => {
            case.is_value(round(a.abs() + 0.5).floor().copysign(a))
                || case.is_value(round(a + 0.5).floor())
        }
        Op::Fma => case.is_value(round(round(a * b) + c)) || case.is_value(round(a.mul_add(b, c))),
        Op::FloorDivide | Op::Divmod if typed_op.dtype.is_float() => quotient::as_python(case),
        Op::Cast(target) if target.is_float() => {
            [Dtype::F32, Dtype::F64, Dtype::F16].iter().any(|between| {
                let first = oracle::expected(typed_op.with(Op::Cast(between)), case.operands)[0];
                between.bits > target.bits && case.is_value(between.to_f64(first))
            })
        }
        _ => false,
    }
}

fn narrow_intermediate(case: &Evidence) -> bool {
    let typed_op = case.typed_op;
    let narrower: &[Dtype] = match typed_op.dtype {
        Dtype::F64 => &[Dtype::F32],
        Dtype::F32 => &[Dtype::F16, Dtype::BF16],
        dtype if dtype.is_widened() => return quotient::in_own_format(case),
        Dtype::I64 => &[Dtype::I32],
        Dtype::U64 => &[Dtype::U32],
        _ => &[],
    };
    narrower.iter().any(|&dtype| {
        let narrow = TypedOp { dtype, ..typed_op };
        let convert = |from: Dtype, to: Dtype, bits| {
            if from.is_float() {
                to.nearest(from.to_f64(bits))
            } else {
                to.at_ordinal(from.ordinal(bits))
            }
        };
        let operands = case
            .contract
            .signature
            .case(|index, dtype| convert(dtype, narrow.input(index), case.operands[index]));
        if case.contract.tolerance.is_some() {
            // The narrow function has its own error, so the sign is a result that the narrow type
            // holds.
            let got = typed_op.output(0).to_f64(case.got[0]);
            return dtype.to_f64(dtype.nearest(got)) == got;
        }
        let widened = |results: Results| {
            [0, 1]
                .map(|index| convert(narrow.output(index), typed_op.output(index), results[index]))
        };
        narrow.admits(operands) && case.is(widened(oracle::expected(narrow, operands)))
    })
}

/// a + b - 1, the dividend of the usual integer ceiling, before any wrapping.
fn biased_dividend(case: &Evidence) -> Option<i128> {
    let TypedOp { op, dtype } = case.typed_op;
    (op == Op::CeilDivide && !dtype.is_float())
        .then(|| dtype.ordinal(case.operands[0]) + dtype.ordinal(case.operands[1]) - 1)
}

fn truncates(case: &Evidence, dividend: i128) -> bool {
    let dtype = case.typed_op.dtype;
    case.is([
        dtype.at_ordinal(dividend / dtype.ordinal(case.operands[1])),
        0,
    ])
}

/// The usual lowerings whose intermediate integer wraps or saturates. Where none would, it predicts
/// nothing.
fn overflow(case: &Evidence) -> bool {
    let TypedOp { op, dtype } = case.typed_op;
    let wrapped = |value: i128| {
        Some(dtype.ordinal(dtype.at_ordinal(value))).filter(|&wrapped| wrapped != value)
    };
    let prediction = match op {
        _ if op.row().family == Family::Rounding => {
            let size = case.value(0).abs();
            let got = dtype.to_f64(case.got[0]).abs();
            let saturates = |limit: f64| size >= limit && got <= limit && got >= limit * 0.99;
            (size >= power_of_two(31))
                .then(|| saturates(power_of_two(31)) || saturates(power_of_two(63)))
        }
        Op::Remainder if !dtype.is_float() => {
            let [a, b, ..] = case.operands.map(|bits| dtype.ordinal(bits));
            wrapped(a % b + b).map(|sum| case.is([dtype.at_ordinal(sum % b), 0]))
        }
        _ => biased_dividend(case)
            .and_then(wrapped)
            .map(|dividend| truncates(case, dividend)),
    };
    prediction.unwrap_or_else(|| case.is(case.expected))
}

fn flush_to_zero(case: &Evidence) -> bool {
    let typed_op = case.typed_op;

    let flushed =
        |results: Results| [0, 1].map(|index| typed_op.output(index).flushed(results[index]));
    let below_normal = |value: f64| {
        typed_op
            .output(0)
            .format()
            .is_some_and(|format| value.abs() <= format.min_normal())
    };
    // A result that only rounds up to the smallest normal value counts as subnormal.
    let flushes_result =
        below_normal(typed_op.output(0).to_f64(case.expected[0])) && case.is([0, case.expected[1]]);
    let flushes_product = typed_op.op == Op::Fma
        && below_normal(case.value(0) * case.value(1))
        && case.is_value(case.value(2));
    if case.is(flushed(case.expected))
        || flushes_result
        || flushes_product
        || quotient::flushed(case)
    {
        return true;
    }
    // A constant may have been folded before any flush, so each operand is tried both ways.
    let flushing = |chosen: u8| {
        case.contract.signature.case(|index, dtype| {
            if chosen >> index & 1 == 1 {
                dtype.flushed(case.operands[index])
            } else {
                case.operands[index]
            }
        })
    };
    (1..1 << typed_op.arity())
        .map(flushing)
        .filter(|&operands| operands != case.operands)
        .any(|operands| {
            let Checked::Wrong(truth) = case.contract.check(operands, case.got) else {
                return true;
            };
            let after = Evidence {
                operands,
                expected: truth.expected,
                ..*case
            };
            after.is(flushed(truth.expected)) || quotient::approximate(&after)
        })
}
