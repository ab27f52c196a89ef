//! exp, sin and cos in vectorised `f64`, for operands of at most 24 bits. Each is within a relative 2^-44.

use std::f64::consts::{LN_2, LOG2_E, PI};
use std::sync::LazyLock;

use rug::Float;
use rug::float::Constant;

use crate::number::lanes::{LANES, Lanes, fill, vectorised};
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

/// Added to a small number, it leaves the nearest whole number in the sum's low bits.
const SHIFTER: f64 = 1.5 * power_of_two(52);

vectorised! {
    /// e^x = 2^n·e^r with |r| ≤ ln 2 / 2. The rounding of ln 2 costs at most 600·2^-55, and the first term left out
    /// of the series is below 2^-46. Past ±400 every narrow format has long overflowed or reached zero.
    pub fn exp(x: &Lanes<f64>, out: &mut Lanes<f64>) {
        fill(out, |i| {
            let shifted = x[i].mul_add(LOG2_E, SHIFTER);
            let rest = (SHIFTER - shifted).mul_add(LN_2, x[i]);
            let series = INVERSE_FACTORIALS[..12].iter().rev().fold(0.0, |sum: f64, term| sum.mul_add(rest, *term));
            let value = series * f64::from_bits(shifted.to_bits().wrapping_add(1023) << 52);
            if x[i] > 400.0 { f64::INFINITY } else if x[i] < -400.0 { 0.0 } else { value }
        })
    }
}

/// For each exponent e of an `f32` from -128 up, 2^(e-23) / π modulo 2, as the sum of two `f64`s.
static HALF_TURNS: LazyLock<[[f64; 256]; 2]> = LazyLock::new(|| {
    let turns = |index: usize| (Float::with_val(400, Constant::Pi).recip() << (index as i32 - 128 - 23)) % 2u32;
    [
        std::array::from_fn(|index| turns(index).to_f64()),
        std::array::from_fn(|index| (turns(index) - turns(index).to_f64()).to_f64()),
    ]
});

vectorised! {
    /// sin(x + π·`phase`), for a phase of 0 or 1/2.
    ///
    /// x = m·2^(e-23) with m whole, so x / π modulo 2 is m times the table's entry, to within 2^-80. No `f32` is nearer
    /// than 2^-32 to a zero other than 0, so the distance to the nearest zero keeps 48 bits. The first term left out of
    /// the series is below 2^-51.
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
