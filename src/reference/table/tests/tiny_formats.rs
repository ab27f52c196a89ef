//! Every exact op on the 8-bit floats, by exhaustion, against fractions of `i128`. No MPFR or GMP
//! takes part.

use std::cmp::Ordering;

use fastrand::Rng;

use crate::number::Dtype;
use crate::reference::table::{Op, TypedOp};
use crate::reference::test_support::assert_oracle;
use crate::reference::{Accuracy, Operands};

/// Every value of both formats is a whole number of 1 / `ONE`.
const ONE: i128 = 1 << 16;

struct Tiny {
    dtype: Dtype,
    /// By bits: each finite magnitude, and then the one that would come next if the format went on.
    magnitudes: Vec<i128>,
}

impl Tiny {
    fn new(dtype: Dtype) -> Self {
        let (fraction_bits, least, count) = if dtype == Dtype::E5M2 {
            (2, 1, 0x7c)
        } else {
            (3, ONE >> 9, 0x7f)
        };
        let magnitude = |bits: i128| match (bits >> fraction_bits, bits % (1 << fraction_bits)) {
            (0, fraction) => fraction * least,
            (exponent, fraction) => (((1 << fraction_bits) + fraction) * least) << (exponent - 1),
        };
        Self {
            dtype,
            magnitudes: (0..=count).map(magnitude).collect(),
        }
    }

    fn value(&self, bits: u64) -> f64 {
        let index = bits as usize & 0x7f;
        let magnitude = match index.cmp(&(self.magnitudes.len() - 1)) {
            Ordering::Less => self.magnitudes[index] as f64 / ONE as f64,
            Ordering::Equal if self.dtype == Dtype::E5M2 => f64::INFINITY,
            _ => f64::NAN,
        };
        magnitude.copysign(if bits < 0x80 { 1.0 } else { -1.0 })
    }

    /// The bits nearest to a magnitude, given how it compares with any number of half units.
    fn nearest(&self, compare: impl Fn(i128) -> Ordering) -> u64 {
        let above = self
            .magnitudes
            .partition_point(|&magnitude| compare(2 * magnitude).is_ge());
        let Some(next) = self.magnitudes.get(above) else {
            return above as u64 - 1;
        };
        match compare(self.magnitudes[above - 1] + next) {
            Ordering::Less => above as u64 - 1,
            Ordering::Equal => above as u64 & !1,
            Ordering::Greater => above as u64,
        }
    }

    /// A fraction's bits. An exact zero is negative only if `negative_zero` says so.
    fn fraction(&self, top: i128, bottom: i128, negative_zero: bool) -> u64 {
        let negative = if top == 0 {
            negative_zero
        } else {
            (top < 0) != (bottom < 0)
        };
        self.nearest(|halves| (2 * ONE * top.abs()).cmp(&(halves * bottom.abs())))
            | u64::from(negative) << 7
    }

    /// The bits of an `f64` that is special or a whole number of units.
    fn bits(&self, value: f64) -> u64 {
        if value.is_nan() {
            0x7f
        } else {
            self.fraction(units(value.clamp(-1e9, 1e9)), ONE, value.is_sign_negative())
        }
    }

    fn results(&self, op: Op, operands: Operands) -> [u64; 2] {
        let a = self.value(operands[0]);
        match op {
            Op::Divmod => [Op::FloorDivide, Op::Remainder].map(|op| self.result(op, operands)),
            Op::Modf if a.is_infinite() => [operands[0] & 0x80, operands[0]],
            Op::Modf => [self.bits(a % 1.0), self.result(Op::Trunc, operands)],
            Op::Frexp if !a.is_normal() => [operands[0], 0],
            Op::Frexp => {
                let length = units(a).abs().ilog2() + 1;
                [
                    self.fraction(units(a), 1 << length, false),
                    length.wrapping_sub(ONE.ilog2()).into(),
                ]
            }
            _ => [self.result(op, operands), 0],
        }
    }

    fn result(&self, op: Op, operands: Operands) -> u64 {
        let [a, b, c, _] = operands.map(|bits| self.value(bits));
        let either_nan = a.is_nan() || b.is_nan();
        let [lesser, greater] = if a.total_cmp(&b).is_le() {
            [0, 1]
        } else {
            [1, 0]
        }
        .map(|index| operands[index]);
        match op {
            Op::Negative => operands[0] ^ 0x80,
            Op::Abs => operands[0] & 0x7f,
            Op::Copysign => operands[0] & 0x7f | operands[1] & 0x80,
            Op::Sign => self.bits(if a == 0.0 { 0.0 } else { a.signum() }),
            Op::Minimum | Op::Maximum | Op::Nextafter if either_nan => 0x7f,
            Op::Fmin | Op::Fmax if either_nan => operands[usize::from(a.is_nan())],
            Op::Minimum | Op::Fmin => lesser,
            Op::Maximum | Op::Fmax => greater,
            Op::Clip => self.result(
                Op::Minimum,
                [self.result(Op::Maximum, operands), operands[2], 0, 0],
            ),
            Op::Nextafter if a == b => operands[1],
            Op::Nextafter if a == 0.0 => 1 | operands[1] & 0x80,
            Op::Nextafter if (b > a) == (a > 0.0) => operands[0] + 1,
            Op::Nextafter => operands[0] - 1,
            Op::Equal => (a == b).into(),
            Op::NotEqual => (a != b).into(),
            Op::Less => (a < b).into(),
            Op::LessEqual => (a <= b).into(),
            Op::Greater => (a > b).into(),
            Op::GreaterEqual => (a >= b).into(),
            Op::Isnan => a.is_nan().into(),
            Op::Isinf => a.is_infinite().into(),
            Op::Reciprocal => self.result(Op::Divide, [self.bits(1.0), operands[0], 0, 0]),
            Op::Sqrt if a.is_normal() && a > 0.0 => {
                self.nearest(|halves| (4 * ONE * units(a)).cmp(&halves.pow(2)))
            }
            Op::Sqrt => self.bits(a.sqrt()),
            Op::Ldexp if !a.is_normal() => operands[0],
            Op::Ldexp => match operands[1] as i32 {
                up @ 0.. => self.fraction(units(a) << up, ONE, false),
                down => self.fraction(units(a), ONE << -down, false),
            },
            _ if [a, b, c].iter().any(|value| !value.is_finite()) || (divides(op) && b == 0.0) => {
                self.bits(special(op, a, b, c))
            }
            _ => self.finite(op, [a, b, c]),
        }
    }

    fn finite(&self, op: Op, values: [f64; 3]) -> u64 {
        let ([a, b, c], [a_minus, b_minus, c_minus]) =
            (values.map(units), values.map(f64::is_sign_negative));
        let opposed = a_minus != b_minus;
        match op {
            Op::Add => self.fraction(a + b, ONE, a_minus && b_minus),
            Op::Subtract => self.fraction(a - b, ONE, a_minus && !b_minus),
            Op::Multiply => self.fraction(a * b, ONE * ONE, opposed),
            Op::Fma => self.fraction(a * b + c * ONE, ONE * ONE, opposed && c_minus),
            Op::Divide => self.fraction(a, b, opposed),
            Op::FloorDivide => self.fraction(floor(a, b), 1, opposed),
            Op::CeilDivide => self.fraction(-floor(-a, b), 1, opposed),
            Op::TruncDivide => self.fraction(a / b, 1, opposed),
            Op::Remainder => self.fraction(a - floor(a, b) * b, ONE, b_minus),
            Op::Fmod => self.fraction(a % b, ONE, a_minus),
            Op::IeeeRemainder => self.fraction(a - half_even(a, b) * b, ONE, a_minus),
            Op::Floor => self.fraction(floor(a, ONE), 1, a_minus),
            Op::Ceil => self.fraction(-floor(-a, ONE), 1, a_minus),
            Op::Trunc => self.fraction(a / ONE, 1, a_minus),
            Op::Round => self.fraction(half_even(a, ONE), 1, a_minus),
            Op::RoundAway => self.fraction((a + a.signum() * ONE / 2) / ONE, 1, a_minus),
            Op::Fract => self.fraction(a.rem_euclid(ONE), ONE, false),
            _ => panic!("{op} has no reference"),
        }
    }
}

fn units(value: f64) -> i128 {
    ((value * ONE as f64) as i64).into()
}

fn floor(top: i128, bottom: i128) -> i128 {
    (top * bottom.signum()).div_euclid(bottom.abs())
}

fn half_even(top: i128, bottom: i128) -> i128 {
    let half_up = floor(2 * top + bottom, 2 * bottom);
    if (2 * top + bottom) % (2 * bottom) == 0 {
        half_up & !1
    } else {
        half_up
    }
}

fn divides(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Divide | FloorDivide | CeilDivide | TruncDivide | Remainder | Fmod | IeeeRemainder
    )
}

/// The result for an infinite or NaN operand, or a zero divisor.
fn special(op: Op, a: f64, b: f64, c: f64) -> f64 {
    let across_zero = a.is_normal() && b.is_infinite() && (a < 0.0) != (b < 0.0);
    match op {
        Op::Add => a + b,
        Op::Subtract => a - b,
        Op::Multiply => a * b,
        Op::Fma => a * b + c,
        Op::FloorDivide if a.is_infinite() && b != 0.0 => f64::NAN,
        Op::FloorDivide if across_zero => -1.0,
        Op::Divide | Op::FloorDivide | Op::TruncDivide => a / b,
        Op::CeilDivide => -special(Op::FloorDivide, -a, b, c),
        Op::Remainder if across_zero => b,
        Op::Remainder => (a % b).copysign(b),
        Op::Fmod | Op::IeeeRemainder => a % b,
        Op::Floor | Op::Ceil | Op::Trunc | Op::Round | Op::RoundAway => a,
        Op::Fract => f64::NAN,
        _ => panic!("{op} has no reference"),
    }
}

fn check_exact_ops(dtype: Dtype) {
    let tiny = Tiny::new(dtype);
    let mut rng = Rng::with_seed(1);
    let exact = |op: &Op| {
        !matches!(
            (op, op.row().accuracy),
            (Op::Cast(_), _) | (_, Accuracy::Ulp(_))
        )
    };
    for op in Op::all().filter(|op| op.takes(Dtype::F32)).filter(exact) {
        let typed_op = TypedOp { op, dtype };
        let seconds: Vec<u64> = match (op, typed_op.arity()) {
            (Op::Ldexp, _) => (-40..=40).map(|shift: i32| (shift as u32).into()).collect(),
            (_, 1) => vec![0],
            _ => (0..256).collect(),
        };
        for (a, &b) in (0..256).flat_map(|a| seconds.iter().map(move |b| (a, b))) {
            // All 2^24 triples take too long, so each pair meets one third operand.
            let operands = [
                a,
                b,
                if typed_op.arity() == 3 {
                    rng.u64(..256)
                } else {
                    0
                },
                0,
            ];
            assert_oracle(typed_op, operands, tiny.results(op, operands));
        }
    }
}

#[test]
fn exact_ops_on_e5m2() {
    check_exact_ops(Dtype::E5M2);
}

#[test]
fn exact_ops_on_e4m3() {
    check_exact_ops(Dtype::E4M3);
}

#[test]
fn casts_between_the_two() {
    for (from, to) in [(&Dtype::E4M3, &Dtype::E5M2), (&Dtype::E5M2, &Dtype::E4M3)] {
        let source = Tiny::new(*from);
        let target = Tiny::new(*to);
        for bits in 0..256 {
            let wanted = target.bits(source.value(bits));
            assert_oracle(
                TypedOp {
                    op: Op::Cast(to),
                    dtype: *from,
                },
                [bits, 0, 0, 0],
                [wanted, 0],
            );
        }
    }
}
