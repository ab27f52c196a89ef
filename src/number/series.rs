//! exp, log, atan2 and sin without branches, so that loops over them vectorise. Each is within a
//! relative 2^-44.
//!
//! They serve formats of at most 24 bits, whose values are all normal in `f64`.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_E, PI, SQRT_2};
use std::sync::LazyLock;

use rug::Float;
use rug::float::Constant;

use crate::number::lanes::{LANES, Lanes, vectorised};
use crate::number::power_of_two;

const INVERSE_FACTORIALS: [f64; 20] = {
    let mut terms = [1.0; 20];
    let mut n = 1;
    while n < terms.len() {
        terms[n] = terms[n - 1] / n as f64;
        n += 1;
    }
    terms
};

const INVERSE_ODDS: [f64; 18] = {
    let mut terms = [1.0; 18];
    let mut n = 1;
    while n < terms.len() {
        terms[n] = 1.0 / (2 * n + 1) as f64;
        n += 1;
    }
    terms
};

/// Added to a small number, it leaves the nearest whole number in the sum's low bits.
const SHIFTER: f64 = 1.5 * power_of_two(52);

/// e^x - `less`, which is 0 or 1.
///
/// e^x = 2^n·e^r with |r| ≤ ln 2 / 2. The rounding of ln 2 costs at most 600·2^-55, and the first
/// term left out of the series is below 2^-50 of e^r - 1. Taking 1 off is exact for n = 0, and else
/// magnifies the error by 3.5 at most. Past ±400 every narrow format has long overflowed or reached
/// zero.
#[inline(always)]
pub fn exp_less(less: f64, x: f64) -> f64 {
    let shifted = x.mul_add(LOG2_E, SHIFTER);
    let rest = (SHIFTER - shifted).mul_add(LN_2, x);
    let series = polynomial(rest, &INVERSE_FACTORIALS[1..13]);
    let scale = f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
    let value = (series * rest).mul_add(scale, scale - less);
    if x > 400.0 {
        f64::INFINITY
    } else if x < -400.0 {
        0.0 - less
    } else {
        value
    }
}

/// x = 2^n·m with m within √2 of 1, and log m = 2·atanh((m - 1) / (m + 1)). The first term left out
/// is below 2^-55, and the last sum cancels one bit at most, so this one is within 2^-50.
#[inline(always)]
pub fn log(x: f64) -> f64 {
    let whole = x.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()) as i64 >> 52;
    let near_one = f64::from_bits(x.to_bits().wrapping_sub((whole << 52) as u64));
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let value = f64::from(whole as i32).mul_add(
        LN_2,
        2.0 * ratio * polynomial(ratio * ratio, &INVERSE_ODDS[..10]),
    );
    let unbounded = if x == 0.0 {
        f64::NEG_INFINITY
    } else if x > 0.0 {
        x
    } else {
        f64::NAN
    };
    if (x > 0.0) & (x < f64::INFINITY) {
        value
    } else {
        unbounded
    }
}

/// The factor undoes the rounding of 1 + x (Kahan).
#[inline(always)]
pub fn log1p(x: f64) -> f64 {
    let sum = 1.0 + x;
    if (sum == 1.0) | (x == f64::INFINITY) {
        x
    } else {
        log(sum) * (x / (sum - 1.0))
    }
}

/// Symmetry leaves an angle within π/8 of 0 or π/4, where the first term left out is below 2^-48.
#[inline(always)]
pub fn atan2(y: f64, x: f64) -> f64 {
    let steep = y.abs() > x.abs();
    let (rise, run) = if steep {
        (x.abs(), y.abs())
    } else {
        (y.abs(), x.abs())
    };
    let slope = if rise == run {
        f64::from(run > 0.0)
    } else {
        rise / run
    };
    let (slope, start) = if slope > SQRT_2 - 1.0 {
        ((slope - 1.0) / (slope + 1.0), FRAC_PI_4)
    } else {
        (slope, 0.0)
    };
    let angle = slope.mul_add(polynomial(-slope * slope, &INVERSE_ODDS), start);
    let angle = if steep { FRAC_PI_2 - angle } else { angle };
    (if x.is_sign_negative() {
        PI - angle
    } else {
        angle
    })
    .copysign(y)
}

/// In two chains of steps that do not wait for each other.
#[inline(always)]
fn polynomial(x: f64, terms: &[f64]) -> f64 {
    let (square, [mut even, mut odd]) = (x * x, [terms[terms.len() - 2], terms[terms.len() - 1]]);
    for pair in (0..terms.len() / 2 - 1).rev() {
        (even, odd) = (
            even.mul_add(square, terms[2 * pair]),
            odd.mul_add(square, terms[2 * pair + 1]),
        );
    }
    odd.mul_add(x, even)
}

/// For each exponent e of an `f32` from -128 up, 2^(e-23) / π modulo 2, as the sum of two `f64`s.
static HALF_TURNS: LazyLock<[[f64; 256]; 2]> = LazyLock::new(|| {
    let turns = |index: usize| {
        (Float::with_val(400, Constant::Pi).recip() << (index as i32 - 128 - 23)) % 2u32
    };
    [
        std::array::from_fn(|index| turns(index).to_f64()),
        std::array::from_fn(|index| (turns(index) - turns(index).to_f64()).to_f64()),
    ]
});

vectorised! {
    /// sin(x + π·`phase`), for a phase of 0 or 1/2.
    ///
    /// x = m·2^(e-23) with m whole, so x / π modulo 2 is m times the table's entry, to within
    /// 2^-80. No `f32` is nearer than 2^-32 to a zero other than 0, so the distance to the nearest
    /// zero keeps 48 bits. The first term left out of the series is below 2^-51.
    pub fn sine(phase: f64, x: &Lanes<f64>, out: &mut Lanes<f64>) {
        let [high, low] = &*HALF_TURNS;
        for i in 0..LANES {
            let index = ((x[i].to_bits() >> 52 & 0x7ff).max(1023 - 128) - (1023 - 128)) & 255;
            let whole = x[i] * f64::from_bits((1023 + 23 + 128 - index) << 52);
            let turns = whole * high[index as usize];
            let tail = whole.mul_add(low[index as usize], whole.mul_add(high[index as usize], -turns));
            let shifted = (turns + phase) + SHIFTER;
            let angle = ((turns - ((shifted - SHIFTER) - phase)) + tail) * PI;
            let square = -angle * angle;
            let series = (0..10).rev().fold(0.0, |sum: f64, n| sum.mul_add(square, INVERSE_FACTORIALS[2 * n + 1]));
            let value = f64::from_bits((angle * series).to_bits() ^ shifted.to_bits() << 63);
            out[i] = if (x[i] == 0.0) & (phase == 0.0) { x[i] } else if x[i].is_finite() { value } else { f64::NAN };
        }
    }
}
