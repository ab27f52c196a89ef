//! The results that Vulkan permits one float instruction ("Precision and Operation of SPIR-V Instructions").
//!
//! A span may hold too much but never too little, so that a result outside it is a sure violation.

use std::f64::consts::{FRAC_PI_2, PI};

use rug::Float;
use rug::float::Round;

use super::span::{Span, ZEROS, round};
use crate::number::{Dtype, Format, power_of_two};
use crate::reference::NO_OPERANDS;
use crate::reference::table::{Bound, Op, TypedOp, oracle};

pub const HALF: Format = Format::ieee(5, 10);

/// The float environment of one instruction. The default takes every liberty but rearrangement.
#[derive(Clone, Copy, Debug, Default)]
pub struct Liberties {
    pub keeps_specials: bool,
    /// Among the specials that it keeps is NaN.
    pub keeps_nan: bool,
    pub keeps_zero_signs: bool,
    pub keeps_subnormals: bool,
    pub rearranges: bool,
    /// A conversion may be dropped together with the one back.
    pub drops_conversion: bool,
    /// An f32 need only be as precise as an f16.
    pub relaxed: bool,
    /// `None` allows either neighbour.
    pub rounding: Option<Round>,
    /// GLSL's Round, unlike RoundEven, may break a tie either way.
    pub any_tie: bool,
}

impl Liberties {
    /// An operand or result once specials and the signs of zeros have had their due. `None` is any value.
    pub fn loosen(self, span: Span) -> Option<Span> {
        let kept = if span.is_nan() {
            self.keeps_nan
        } else {
            self.keeps_specials
        };
        (kept || span.is_finite()).then(|| {
            if span.holds_zero() && !self.keeps_zero_signs {
                span.hull(ZEROS)
            } else {
                span
            }
        })
    }

    /// What is left of them under RelaxedPrecision.
    pub fn relax(self) -> Self {
        Self {
            relaxed: true,
            rearranges: self.rearranges,
            any_tie: self.any_tie,
            ..Self::default()
        }
    }

    /// The format whose precision a value of this dtype must have.
    pub fn format(self, dtype: Dtype) -> Option<Format> {
        if self.relaxed && dtype == Dtype::F32 {
            Some(HALF)
        } else {
            dtype.format()
        }
    }
}

/// Whether one span can say what an op gives over these. If not, their members must be tried one by one.
pub fn can_bound(op: Op, spans: &[Span], liberties: Liberties) -> bool {
    let a = spans[0];
    let may_give_nan = |b: Span| match op {
        Op::Multiply => (a.holds_zero() && !b.is_finite()) || (b.holds_zero() && !a.is_finite()),
        _ => !a.is_finite() && !b.is_finite(),
    };
    match op {
        _ if spans.iter().all(|span| span.is_point()) || spans.iter().any(|span| span.is_nan()) => {
            true
        }
        Op::Frexp => false,
        Op::Fract => a.low.floor() == a.high.floor(),
        Op::Modf => a.low.trunc() == a.high.trunc(),
        _ if !liberties.keeps_specials => true,
        Op::Add | Op::Subtract | Op::Multiply => !may_give_nan(spans[1]),
        // The error grows with the operand, up to the last finite one.
        Op::Exp | Op::Exp2 => a.is_finite(),
        _ => true,
    }
}

/// What the instruction for `signature` may give for any operands in the spans. `None` is any value.
pub fn permitted(signature: TypedOp, operands: &[Span], liberties: Liberties) -> Option<Span> {
    let is_tie = |end: f64| liberties.any_tie && end.fract().abs() == 0.5;
    let mut spans = Vec::new();
    for (dtype, &Span { low, high }) in signature.inputs().zip(operands) {
        let span = Span {
            low: if is_tie(low) { low.next_down() } else { low },
            high: if is_tie(high) { high.next_up() } else { high },
        };
        spans.push(if dtype.is_float() {
            liberties.loosen(span)?
        } else {
            span
        });
    }
    let rule = Rule {
        op: signature.op,
        bound: signature.op.row().vulkan,
        input: liberties.format(signature.dtype),
        output: liberties.format(signature.output(0)),
        result: signature.output(0),
        liberties,
    };
    if spans.iter().any(|span| span.is_nan()) {
        return matches!(rule.bound, Bound::Exact | Bound::Rounded)
            .then_some(Span::point(f64::NAN));
    }
    let span = rule.stated(spans[0]).or_else(|| rule.apply(&spans))?;
    if rule.output.is_some() {
        liberties.loosen(span)
    } else {
        Some(span)
    }
}

#[derive(Clone, Copy)]
struct Rule {
    op: Op,
    bound: Bound,
    input: Option<Format>,
    output: Option<Format>,
    result: Dtype,
    liberties: Liberties,
}

impl Rule {
    /// The results that GLSL.std.450 states for infinity and zero, where no error bound of Vulkan's undoes them.
    fn stated(self, operand: Span) -> Option<Span> {
        let x = operand.high;
        let is_stated = match self.op {
            Op::Exp | Op::Exp2 | Op::Sinh | Op::Cosh => x.is_infinite(),
            Op::Sqrt => x == f64::INFINITY || x == 0.0,
            Op::Asinh | Op::Acosh => x == f64::INFINITY,
            _ => false,
        };
        if !is_stated || !operand.is_point() || !self.liberties.keeps_specials {
            return None;
        }
        self.around(&self.truth([x, 0.0, 0.0])?, 0.0)
    }

    fn apply(self, spans: &[Span]) -> Option<Span> {
        let direct = if matches!(self.bound, Bound::Inherited(_)) {
            self.inherited(spans)?
        } else {
            self.over_corners(spans)?
        };
        let span = match spans {
            &[a, b] if self.op == Op::Divide && self.liberties.rearranges => {
                let reciprocal = self.over_corners(&[Span::point(1.0), b])?;
                direct.hull(self.step(Op::Multiply, &[a, self.flushed(reciprocal, self.output)])?)
            }
            // A device may flush the operands to compare them, and still give back one of them as it was.
            _ if matches!(self.op, Op::Fmin | Op::Fmax | Op::Clip) && direct.holds_zero() => {
                let format = self.input?;
                let flushable = spans
                    .iter()
                    .filter(|span| !self.liberties.keeps_subnormals && span.may_be_tiny(format));
                flushable.fold(direct, |all, span| all.hull(span.tiny_part(format)))
            }
            _ => direct,
        };
        Some(self.flushed(span, self.output))
    }

    fn flushed(self, span: Span, format: Option<Format>) -> Span {
        format
            .filter(|_| !self.liberties.keeps_subnormals)
            .map_or(span, |format| span.or_flushed(format))
    }

    /// An op that is monotonic in each operand, on either side of zero, has its extremes at the spans' ends and zeros.
    fn over_corners(self, spans: &[Span]) -> Option<Span> {
        let points = spans.iter().all(|span| span.is_point());
        match (self.op, spans) {
            // The ends may have a bound, though a subnormal divisor between them has none.
            (Op::Divide, [_, divisor]) if divisor.may_be_tiny(self.input?) => return None,
            (Op::Atan | Op::Atan2, _) if !spans.iter().all(|span| span.is_finite()) => return None,
            (Op::Fract | Op::Modf | Op::Frexp, _) if !can_bound(self.op, spans, self.liberties) => {
                return None;
            }
            (Op::Equal | Op::NotEqual, [a, b]) if !points && a.low <= b.high && b.low <= a.high => {
                return Some(Span {
                    low: 0.0,
                    high: 1.0,
                });
            }
            _ => {}
        }
        let mut corners = vec![[0.0; 3]];
        for (index, &span) in spans.iter().enumerate() {
            let loose = self.flushed(
                span,
                self.input.filter(|_| self.op != Op::Ldexp || index == 0),
            );
            let mut ends = vec![span.low, span.high];
            ends.extend([-0.0, 0.0].into_iter().filter(|&zero| loose.contains(zero)));
            if self.op == Op::Sin {
                ends.extend(
                    [-FRAC_PI_2, FRAC_PI_2]
                        .into_iter()
                        .filter(|&peak| span.contains(peak)),
                );
            }
            ends.sort_by(f64::total_cmp);
            ends.dedup_by_key(|end| end.to_bits());
            corners = corners
                .iter()
                .flat_map(|corner| {
                    ends.iter().map(|&end| {
                        std::array::from_fn(|at| if at == index { end } else { corner[at] })
                    })
                })
                .collect();
        }
        // Inside a span the ULP may be twice that at its nearer end.
        let results = corners
            .iter()
            .map(|&corner| self.at(corner, if points { 1.0 } else { 2.0 }))
            .collect::<Option<Vec<_>>>()?;
        let nans = results.iter().filter(|span| span.low.is_nan()).count();
        (nans == 0 || nans == results.len()).then(|| results.into_iter().reduce(Span::hull))?
    }

    fn truth(self, operands: [f64; 3]) -> Option<Float> {
        let signature = TypedOp {
            op: self.op,
            dtype: Dtype::F64,
        };
        let mut bits = NO_OPERANDS;
        for (index, value) in operands.into_iter().enumerate() {
            bits[index] = signature.input(index).nearest(value);
        }
        let truth = signature
            .admits(bits)
            .then(|| oracle::truth(signature, bits))?;
        Some(
            truth
                .value
                .unwrap_or_else(|| self.result.to_real(truth.expected[0])),
        )
    }

    fn at(self, operands: [f64; 3], margin: f64) -> Option<Span> {
        let ([x, y, _], value) = (operands, self.truth(operands)?);
        let Some(format) = self.output else {
            return Some(Span::point(value.to_f64()));
        };
        let by_width = |single: f64, half: f64| if format.bits() == 16 { half } else { single };
        // A bound in ULP allows f64 the relative error that it allows f32.
        let coarser = if format.bits() == 64 {
            power_of_two(29)
        } else {
            1.0
        };
        let ulps = |count: f64| count * format.ulp_of_real(&value) * coarser;
        let error = match self.bound {
            Bound::Exact | Bound::Rounded => {
                let tiny = !value.is_zero()
                    && *value.as_abs() < format.min_normal()
                    && !self.liberties.keeps_subnormals;
                // IEEE 754 makes x - x negative zero when rounding down, which an unspecified mode may be.
                let opposed = x.is_sign_negative() != y.is_sign_negative();
                let cancels = value.is_zero()
                    && self.liberties.rounding.is_none()
                    && self.op == if opposed { Op::Add } else { Op::Subtract };
                // An exact op leaves the range of its format only after a dropped conversion.
                let rounding = self
                    .liberties
                    .rounding
                    .filter(|_| self.bound == Bound::Rounded);
                let end = |direction| round(format, &value, rounding.unwrap_or(direction));
                let span = Span {
                    low: end(Round::Down),
                    high: end(Round::Up),
                };
                return Some(if tiny || cancels {
                    span.hull(ZEROS)
                } else {
                    span
                });
            }
            Bound::Division
                if y == 0.0
                    || (format.min_normal()..=1.0 / format.min_normal()).contains(&y.abs()) =>
            {
                ulps(2.5)
            }
            Bound::InverseRoot => ulps(2.0),
            Bound::Exponential => ulps(by_width(3.0, 1.0) + 2.0 * x.abs()),
            Bound::Logarithm if (0.5..=2.0).contains(&x) => {
                by_width(power_of_two(-21), power_of_two(-7))
            }
            // A span may have its ends outside [0.5, 2] and still cross it.
            Bound::Logarithm => {
                ulps(3.0).max((margin - 1.0) * by_width(power_of_two(-21), power_of_two(-7)))
            }
            Bound::Sinusoid if x.abs() <= PI => by_width(power_of_two(-11), power_of_two(-7)),
            // Flushing can make both operands zero, for which Atan2 is undefined.
            Bound::Arctangent if self.op != Op::Atan2 || x != 0.0 || y != 0.0 => {
                ulps(by_width(4096.0, 5.0))
            }
            _ => return None,
        };
        self.around(&value, error * margin)
    }

    /// One step of a formula. A formula may always be rearranged, and NaN or infinity on the way permits anything.
    fn step(self, op: Op, spans: &[Span]) -> Option<Span> {
        let keeps_subnormals = self.liberties.keeps_subnormals;
        let liberties = Liberties {
            rearranges: true,
            keeps_subnormals,
            ..Liberties::default()
        };
        liberties.loosen(
            Rule {
                op,
                bound: op.row().vulkan,
                liberties,
                ..self
            }
            .apply(spans)?,
        )
    }

    /// "Inherited from": as far from the true value, either way, as the formula can get.
    fn inherited(self, spans: &[Span]) -> Option<Span> {
        let (x, y, one, half) = (
            spans[0],
            *spans.get(1).unwrap_or(&ZEROS),
            Span::point(1.0),
            Span::point(0.5),
        );
        let unary = |op: Op, a: Option<Span>| self.step(op, &[a?]);
        let binary = |op: Op, a: Option<Span>, b: Option<Span>| self.step(op, &[a?, b?]);
        let (x, y, one, half) = (Some(x), Some(y), Some(one), Some(half));
        let root_of = |op: Op, a: Option<Span>, b: Option<Span>| unary(Op::Sqrt, binary(op, a, b));
        let square = || binary(Op::Multiply, x, x);
        let hyperbolic = |op: Op| {
            binary(
                Op::Multiply,
                binary(
                    op,
                    unary(Op::Exp, x),
                    unary(Op::Exp, unary(Op::Negative, x)),
                ),
                half,
            )
        };
        let rest = |whole: Op| {
            binary(
                Op::Subtract,
                x,
                binary(Op::Multiply, y, unary(whole, binary(Op::Divide, x, y))),
            )
        };
        let reach = match self.op {
            Op::Fma => binary(Op::Add, binary(Op::Multiply, x, y), Some(spans[2])),
            Op::Sqrt => Rule {
                op: Op::Divide,
                bound: Bound::Division,
                ..self
            }
            .over_corners(&[one?, unary(Op::Rsqrt, x)?]),
            Op::Remainder => rest(Op::Floor),
            Op::Fmod => rest(Op::Trunc),
            Op::Pow => unary(Op::Exp2, binary(Op::Multiply, y, unary(Op::Log2, x))),
            Op::Tan => binary(Op::Divide, unary(Op::Sin, x), unary(Op::Cos, x)),
            Op::Asin => binary(Op::Atan2, x, root_of(Op::Subtract, one, square())),
            Op::Acos => binary(Op::Atan2, root_of(Op::Subtract, one, square()), x),
            Op::Sinh => hyperbolic(Op::Subtract),
            Op::Cosh => hyperbolic(Op::Add),
            Op::Tanh => binary(Op::Divide, unary(Op::Sinh, x), unary(Op::Cosh, x)),
            Op::Asinh => unary(Op::Log, binary(Op::Add, x, root_of(Op::Add, square(), one))),
            Op::Acosh => unary(
                Op::Log,
                binary(Op::Add, x, root_of(Op::Subtract, square(), one)),
            ),
            Op::Atanh => binary(
                Op::Multiply,
                unary(
                    Op::Log,
                    binary(
                        Op::Divide,
                        binary(Op::Add, one, x),
                        binary(Op::Subtract, one, x),
                    ),
                ),
                half,
            ),
            _ => None,
        }?;
        // The longer formulas have equivalent forms that count too; twice the error stands in for them.
        let margin = if matches!(self.op, Op::Fma | Op::Sqrt) {
            1.0
        } else {
            2.0
        };
        if !spans.iter().all(|span| span.is_point()) {
            let error = (reach.high - reach.low) * margin;
            let around = |end: f64| self.around(&Float::with_val(53, end), error);
            return Some(around(reach.low)?.hull(around(reach.high)?));
        }
        let value = self.truth(std::array::from_fn(|index| {
            spans.get(index).map_or(0.0, |span| span.high)
        }))?;
        let distance = |end: f64| {
            Float::with_val(128, &value - end)
                .abs()
                .to_f64_round(Round::Up)
        };
        // The hull keeps the formula's own ends inside, however the subtractions round.
        Some(
            self.around(
                &value,
                distance(reach.low).max(distance(reach.high)) * margin,
            )?
            .hull(reach),
        )
    }

    /// The floats within `error` of `value`. Past the largest finite one, both it and infinity are allowed.
    fn around(self, value: &Float, error: f64) -> Option<Span> {
        let format = self.output?;
        let largest = format.decode(format.max_finite());
        let (low, high) = (
            Float::with_val(128, value - error),
            Float::with_val(128, value + error),
        );
        let span = Span {
            low: if low < -largest {
                f64::NEG_INFINITY
            } else {
                round(format, &low, Round::Up).min(largest)
            },
            high: if high > largest {
                f64::INFINITY
            } else {
                round(format, &high, Round::Down).max(-largest)
            },
        };
        let flushes = low < format.min_normal()
            && high > -format.min_normal()
            && !self.liberties.keeps_subnormals;
        (!low.is_nan() && !high.is_nan()).then(|| if flushes { span.hull(ZEROS) } else { span })
    }
}
