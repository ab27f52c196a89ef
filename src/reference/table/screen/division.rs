//! Whole quotients and remainders of floats, exactly, in `f64`.

use crate::number::lanes::{Aligned, LANES, Lanes, fill, vectorised};
use crate::number::power_of_two;
use crate::reference::screen::ASK;

/// Up to here every whole number is an `f64`.
const WHOLE_LIMIT: f64 = power_of_two(53);

vectorised! {
    /// `sign`·floor(`sign`·a / b), or the truncated quotient if `sign` is zero.
    ///
    /// Rounding is monotonic, so below 2^53 the floor of the rounded quotient is the true floor or
    /// one more. The fused a - n·b is a multiple of the smallest subnormal, so it keeps its true
    /// sign, and that sign tells which.
    ///
    /// Above 2^53 the rounded quotient stands for the floor unless a midpoint of the format lies
    /// within 1 of the true quotient. With p-bit operands a quotient q is over q·2^-(2p+1) from
    /// every midpoint, which for p ≤ 24 rules that out, and for `f64` leaves the quotients below
    /// 2^108 to the oracle.
    pub fn whole_quotient(sign: f64, wide: bool, a: &Lanes<f64>, b: &Lanes<f64>, out: &mut Lanes<f64>, answers: &mut Lanes<u64>) {
        let truncating = sign == 0.0;
        for i in 0..LANES {
            let flip = if truncating { 1f64.copysign(a[i]) * 1f64.copysign(b[i]) } else { sign };
            let a = a[i] * flip;
            let b = b[i];
            let quotient = a / b;
            let guess = quotient.floor();
            // With an infinite divisor the guess is zero, and a itself is what is left.
            let left = if guess == 0.0 { a } else { (-guess).mul_add(b, a) };
            let overshot = (left != 0.0) & ((left < 0.0) != (b < 0.0)) & (quotient.abs() < WHOLE_LIMIT);
            let floor = if overshot { guess - 1.0 } else { guess };
            out[i] = if a.is_infinite() & (b != 0.0) & !truncating { f64::NAN } else { floor * flip };
            if wide & (quotient.abs() >= WHOLE_LIMIT) & (quotient.abs() < power_of_two(108)) {
                answers[i] = ASK;
            }
        }
    }
}

vectorised! {
    /// C's `fmod`, by long division with 50 bits a step.
    ///
    /// Each step divides by b·2^k, with k such that the quotient is below 2^51, so its floor is the
    /// true one or one more. The fused difference is then a multiple of that divisor's last place
    /// and smaller than it, hence exact.
    pub fn fmod(a: &Lanes<f64>, b: &Lanes<f64>, out: &mut Lanes<f64>) {
        let [rest, divisor] = &mut Aligned([[0.0; LANES]; 2]).0;
        let defined = |i: usize| a[i].is_finite() & (b[i].abs() > 0.0);
        fill(rest, |i| if defined(i) { a[i].abs() } else { 0.0 });
        fill(divisor, |i| if defined(i) { b[i].abs() } else { 1.0 });
        // A subnormal is read as 2^54 times itself, so that its significand and exponent are those
        // of a normal number.
        let biased = |x: f64| if x < f64::MIN_POSITIVE { (x * power_of_two(54)).to_bits() as i64 - (54 << 52) } else { x.to_bits() as i64 };
        let mut unfinished = true;
        while unfinished {
            unfinished = false;
            for i in 0..LANES {
                let x = rest[i];
                let y = divisor[i];
                let shift = (((biased(x) >> 52) - (biased(y) >> 52)) - 50).max(0);
                // In three factors, because the shift may pass the largest exponent.
                let third = (shift * 21_845) >> 16;
                let factor = |exponent: i64| f64::from_bits(((exponent + 1023) as u64) << 52);
                let scaled = y * factor(third) * factor(third) * factor(shift - 2 * third);
                let left = (-(x / scaled).floor()).mul_add(scaled, x);
                rest[i] = if x < y { x } else if left < 0.0 { left + scaled } else { left };
                unfinished |= rest[i] >= y;
            }
        }
        fill(out, |i| if defined(i) { rest[i].copysign(a[i]) } else { f64::NAN });
    }
}

vectorised! {
    /// Python's `%`: one addition after the exact `fmod`.
    pub fn remainder(a: &Lanes<f64>, b: &Lanes<f64>, out: &mut Lanes<f64>) {
        let truncated = &mut Aligned([0.0; LANES]).0;
        fmod(a, b, truncated);
        fill(out, |i| {
            let rest = truncated[i];
            let b = b[i];
            if rest == 0.0 { 0f64.copysign(b) } else if (rest < 0.0) != (b < 0.0) { rest + b } else { rest }
        });
    }
}
