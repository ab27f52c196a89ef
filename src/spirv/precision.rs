//! The results that Vulkan permits one float instruction ("Precision and Operation of SPIR-V Instructions").
//!
//! A span may hold too much but never too little, so that a result outside it is a sure violation.

use std::f64::consts::PI;

use rug::Float;
use rug::float::Round;

use crate::number::{Dtype, Format, power_of_two};
use crate::op::{Bound, Op, Signature};
use crate::oracle;

/// Every value from `low` to `high`, with -0 below +0; or NaN, at both ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub low: f64,
    pub high: f64,
}

const ZEROS: Span = Span { low: -0.0, high: 0.0 };

impl Span {
    pub fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    pub fn of(dtype: Dtype, bits: u64) -> Self {
        let real = dtype.to_real(bits);
        Self { low: real.to_f64_round(Round::Down), high: real.to_f64_round(Round::Up) }
    }

    pub fn contains(self, value: f64) -> bool {
        self.low.total_cmp(&value).is_le() && value.total_cmp(&self.high).is_le()
    }

    fn is_point(self) -> bool {
        self.low == self.high
    }

    fn reaches_below(self, magnitude: f64) -> bool {
        self.low < magnitude && self.high > -magnitude
    }

    fn hull(self, other: Span) -> Self {
        Self {
            low: std::cmp::min_by(self.low, other.low, f64::total_cmp),
            high: std::cmp::max_by(self.high, other.high, f64::total_cmp),
        }
    }

    /// From the float of `format` at or below the span to the one at or above it.
    fn outward(self, format: Format) -> Self {
        Self {
            low: round(format, &Float::with_val(53, self.low), Round::Down),
            high: round(format, &Float::with_val(53, self.high), Round::Up),
        }
    }
}

/// The float environment of one instruction. The default takes every liberty but rearrangement.
#[derive(Clone, Copy, Debug, Default)]
pub struct Liberties {
    pub keeps_specials: bool,
    /// Among the specials that it keeps is NaN.
    pub keeps_nan: bool,
    pub keeps_zero_signs: bool,
    pub keeps_subnormals: bool,
    pub rearranges: bool,
    /// `None` allows either neighbour.
    pub rounding: Option<Round>,
    /// GLSL's Round, unlike RoundEven, may break a tie either way.
    pub any_tie: bool,
}

impl Liberties {
    /// An operand or result once specials and the signs of zeros have had their due. `None` is any value.
    pub fn loosen(self, span: Span) -> Option<Span> {
        let has_zero = span.low <= 0.0 && span.high >= 0.0;
        let kept = if span.low.is_nan() { self.keeps_nan } else { self.keeps_specials };
        (kept || (span.low.is_finite() && span.high.is_finite()))
            .then(|| if has_zero && !self.keeps_zero_signs { span.hull(ZEROS) } else { span })
    }
}

fn round(format: Format, value: &Float, direction: Round) -> f64 {
    format.decode(format.round_real(value, direction))
}

/// What the instruction for `signature` may give for any operands in the spans. `None` is any value.
pub fn permitted(signature: Signature, operands: &[Span], mut liberties: Liberties) -> Option<Span> {
    let (op, bound) = (signature.op, signature.op.row().vulkan);
    // f64 is promised only the precision of f32, so its operands and result are those of an f32 instruction.
    let narrowed = bound != Bound::Exact && [signature.dtype, signature.output(0)].contains(&Dtype::F64);
    let format_of = |dtype: Dtype| if narrowed && dtype == Dtype::F64 { Dtype::F32.format() } else { dtype.format() };
    if narrowed {
        (liberties.keeps_subnormals, liberties.rounding) = (false, None);
    }
    let mut spans = Vec::new();
    for (dtype, &span) in signature.inputs().zip(operands) {
        let span = if liberties.any_tie { Span { low: span.low.next_down(), high: span.high.next_up() } } else { span };
        spans.push(match format_of(dtype) {
            Some(format) if narrowed => liberties.loosen(span.outward(format))?,
            Some(_) => liberties.loosen(span)?,
            None => span,
        });
    }
    let rule = Rule {
        op,
        bound,
        input: format_of(signature.dtype),
        output: format_of(signature.output(0)),
        result: signature.output(0),
        liberties,
    };
    if spans.iter().any(|span| span.low.is_nan()) {
        return matches!(bound, Bound::Exact | Bound::Rounded).then_some(Span::point(f64::NAN));
    }
    let mut span = rule.apply(&spans)?;
    // An f64 within an error bound may lie past the last f32 that is.
    if narrowed && bound != Bound::Rounded {
        span = Span { low: span.low.next_down(), high: span.high.next_up() }.outward(rule.output?);
    }
    if rule.output.is_some() { liberties.loosen(span) } else { Some(span) }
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
    fn apply(self, spans: &[Span]) -> Option<Span> {
        let direct =
            if matches!(self.bound, Bound::Inherited(_)) { self.inherited(spans)? } else { self.over_corners(spans)? };
        let span = match spans {
            &[a, b] if self.op == Op::Divide && self.liberties.rearranges => {
                let reciprocal = self.over_corners(&[Span::point(1.0), b])?;
                direct.hull(self.step(Op::Multiply, &[a, self.flushed(reciprocal, self.output)])?)
            }
            // A device may flush the operands to compare them, and still give back one of them as it was.
            _ if matches!(self.op, Op::Fmin | Op::Fmax | Op::Clip) && direct.contains(0.0) => spans
                .iter()
                .filter(|&&span| self.flushed(span, self.input) != span)
                .fold(direct, |all, &span| all.hull(span)),
            _ => direct,
        };
        Some(self.flushed(span, self.output))
    }

    /// The sign of a flushed zero is not specified.
    fn flushed(self, span: Span, format: Option<Format>) -> Span {
        let subnormal = format.is_some_and(|format| span.reaches_below(format.min_normal()))
            && (span.low != 0.0 || span.high != 0.0);
        if subnormal && !self.liberties.keeps_subnormals { span.hull(ZEROS) } else { span }
    }

    /// An op that is monotonic in each operand, on either side of zero, has its extremes at the spans' ends and zeros.
    fn over_corners(self, spans: &[Span]) -> Option<Span> {
        let points = spans.iter().all(|span| span.is_point());
        match (self.op, spans) {
            (Op::Sin | Op::Cos | Op::Atan2 | Op::Fract | Op::Modf | Op::Frexp, _)
                if !points && !self.within_one_piece(spans) =>
            {
                return None;
            }
            (Op::Equal | Op::NotEqual, [a, b]) if !points && a.low <= b.high && b.low <= a.high => {
                return Some(Span { low: 0.0, high: 1.0 });
            }
            _ => {}
        }
        let mut corners = vec![[0.0; 3]];
        for (index, &span) in spans.iter().enumerate() {
            let loose = self.flushed(span, self.input.filter(|_| self.op != Op::Ldexp || index == 0));
            let mut ends = vec![span.low, span.high];
            ends.extend([-0.0, 0.0].into_iter().filter(|&zero| loose.contains(zero)));
            ends.sort_by(f64::total_cmp);
            ends.dedup_by_key(|end| end.to_bits());
            corners = corners
                .iter()
                .flat_map(|corner| {
                    ends.iter().map(|&end| std::array::from_fn(|at| if at == index { end } else { corner[at] }))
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

    /// Whether an op that is only piecewise monotonic is monotonic over these spans.
    fn within_one_piece(self, spans: &[Span]) -> bool {
        match (self.op, spans) {
            (Op::Atan2, [y, x]) => !(y.low <= 0.0 && y.high >= 0.0) || x.low > 0.0,
            _ => false,
        }
    }

    fn truth(self, operands: [f64; 3]) -> Option<Float> {
        let signature = Signature { op: self.op, dtype: Dtype::F64 };
        let bits = [0, 1, 2].map(|index| signature.input(index).nearest(operands[index]));
        let truth = signature.admits(bits).then(|| oracle::truth(signature, bits))?;
        Some(truth.value.unwrap_or_else(|| self.result.to_real(truth.expected[0])))
    }

    fn at(self, operands: [f64; 3], margin: f64) -> Option<Span> {
        let ([x, y, _], value) = (operands, self.truth(operands)?);
        let Some(format) = self.output else { return Some(Span::point(value.to_f64())) };
        let by_width = |single: f64, half: f64| if format.bits() == 16 { half } else { single };
        let ulps = |count: f64| count * format.ulp_of_real(&value);
        let error = match self.bound {
            Bound::Exact | Bound::Rounded => {
                // GLSL.std.450 lets Ldexp flush whenever its exponent is below the format's least.
                let flushes = self.op == Op::Ldexp && y < f64::from(format.min_exponent());
                let tiny =
                    !value.is_zero() && *value.as_abs() < format.min_normal() && !self.liberties.keeps_subnormals;
                // IEEE 754 makes x - x negative zero when rounding down, which an unspecified mode may be.
                let opposed = x.is_sign_negative() != y.is_sign_negative();
                let cancels = value.is_zero()
                    && self.liberties.rounding.is_none()
                    && self.op == if opposed { Op::Add } else { Op::Subtract };
                let end = |direction| round(format, &value, self.liberties.rounding.unwrap_or(direction));
                let span = Span { low: end(Round::Down), high: end(Round::Up) };
                return Some(if flushes || tiny || cancels { span.hull(ZEROS) } else { span });
            }
            Bound::Division if y == 0.0 || (format.min_normal()..=1.0 / format.min_normal()).contains(&y.abs()) => {
                ulps(2.5)
            }
            Bound::InverseRoot => ulps(2.0),
            Bound::Exponential => ulps(by_width(3.0, 1.0) + 2.0 * x.abs()),
            Bound::Logarithm if (0.5..=2.0).contains(&x) => by_width(power_of_two(-21), power_of_two(-7)),
            // A span may have its ends outside [0.5, 2] and still cross it.
            Bound::Logarithm => ulps(3.0).max((margin - 1.0) * by_width(power_of_two(-21), power_of_two(-7))),
            Bound::Sinusoid if x.abs() <= PI => by_width(power_of_two(-11), power_of_two(-7)),
            // Flushing can make both operands zero, for which Atan2 is undefined.
            Bound::Arctangent if self.op != Op::Atan2 || x != 0.0 || y != 0.0 => ulps(by_width(4096.0, 5.0)),
            _ => return None,
        };
        around(format, &value, error * margin)
    }

    /// One step of a formula. A formula may always be rearranged, and NaN or infinity on the way permits anything.
    fn step(self, op: Op, spans: &[Span]) -> Option<Span> {
        let liberties = Liberties { rearranges: true, ..Liberties::default() };
        liberties.loosen(Rule { op, bound: op.row().vulkan, liberties, ..self }.apply(spans)?)
    }

    /// "Inherited from": as far from the true value, either way, as the formula can get.
    fn inherited(self, spans: &[Span]) -> Option<Span> {
        let (x, y, one, half) = (spans[0], *spans.get(1).unwrap_or(&ZEROS), Span::point(1.0), Span::point(0.5));
        let unary = |op: Op, a: Option<Span>| self.step(op, &[a?]);
        let binary = |op: Op, a: Option<Span>, b: Option<Span>| self.step(op, &[a?, b?]);
        let (x, y, one, half) = (Some(x), Some(y), Some(one), Some(half));
        let root_of = |op: Op, a: Option<Span>, b: Option<Span>| unary(Op::Sqrt, binary(op, a, b));
        let square = || binary(Op::Multiply, x, x);
        let hyperbolic =
            |op: Op| binary(Op::Multiply, binary(op, unary(Op::Exp, x), unary(Op::Exp, unary(Op::Negative, x))), half);
        let rest = |whole: Op| binary(Op::Subtract, x, binary(Op::Multiply, y, unary(whole, binary(Op::Divide, x, y))));
        let reach = match self.op {
            Op::Fma => binary(Op::Add, binary(Op::Multiply, x, y), Some(spans[2])),
            Op::Sqrt => {
                Rule { op: Op::Divide, bound: Bound::Division, ..self }.over_corners(&[one?, unary(Op::Rsqrt, x)?])
            }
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
            Op::Acosh => unary(Op::Log, binary(Op::Add, x, root_of(Op::Subtract, square(), one))),
            Op::Atanh => binary(
                Op::Multiply,
                unary(Op::Log, binary(Op::Divide, binary(Op::Add, one, x), binary(Op::Subtract, one, x))),
                half,
            ),
            _ => None,
        }?;
        // The longer formulas have equivalent forms that count too; twice the error stands in for them.
        let margin = if matches!(self.op, Op::Fma | Op::Sqrt) { 1.0 } else { 2.0 };
        let format = self.output?;
        if !spans.iter().all(|span| span.is_point()) {
            let error = (reach.high - reach.low) * margin;
            return Some(around(format, &Float::with_val(53, reach.low), error)?.hull(around(
                format,
                &Float::with_val(53, reach.high),
                error,
            )?));
        }
        let value = self.truth(std::array::from_fn(|index| spans.get(index).map_or(0.0, |span| span.high)))?;
        let distance = |end: f64| Float::with_val(128, &value - end).abs().to_f64_round(Round::Up);
        // The hull keeps the formula's own ends inside, however the subtractions round.
        Some(around(format, &value, distance(reach.low).max(distance(reach.high)) * margin)?.hull(reach))
    }
}

/// The floats within `error` of `value`. Past the largest finite one, both it and infinity are allowed.
fn around(format: Format, value: &Float, error: f64) -> Option<Span> {
    let largest = format.decode(format.max_finite());
    let (low, high) = (Float::with_val(128, value - error), Float::with_val(128, value + error));
    let span = Span {
        low: if low < -largest { f64::NEG_INFINITY } else { round(format, &low, Round::Up).min(largest) },
        high: if high > largest { f64::INFINITY } else { round(format, &high, Round::Down).max(-largest) },
    };
    let tiny = low < format.min_normal() && high > -format.min_normal();
    (!low.is_nan() && !high.is_nan()).then(|| if tiny { span.hull(ZEROS) } else { span })
}
