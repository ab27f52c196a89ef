//! Blocks of values, small enough to stay in cache while vectorised loops pass over them.

use super::{Dtype, Kind, power_of_two};

pub const LANES: usize = 256;
pub type Lanes<T> = [T; LANES];

/// Puts lanes on a cache line's boundary; a vector that straddles two lines takes twice as long to
/// move.
#[repr(align(64))]
pub struct Aligned<T>(pub T);

/// Compiles a function once for each instruction set, and picks one at run time. libFuzzer's
/// counters keep loops from vectorising, so its build gets one set fewer.
macro_rules! vectorised {
    ($function:item) => {
        #[cfg_attr(
            not(fuzzing),
            multiversion::multiversion(targets(
                "x86_64+avx512f+avx512dq+avx512bw+avx512vl+avx512cd+avx2+fma+bmi2",
                "x86_64+avx2+fma+bmi2",
            ))
        )]
        #[cfg_attr(fuzzing, multiversion::multiversion(targets("x86_64+avx2+fma+bmi2")))]
        $function
    };
}
pub(crate) use vectorised;

/// Sets every lane from its index. Inlined, so that it takes its caller's instruction set.
#[inline(always)]
pub fn fill<T>(out: &mut Lanes<T>, mut lane: impl FnMut(usize) -> T) {
    for (index, slot) in out.iter_mut().enumerate() {
        *slot = lane(index);
    }
}

vectorised! {
    /// [`Dtype::to_f64`] on every lane.
    pub fn decode(dtype: &Dtype, bits: &Lanes<u64>, out: &mut Lanes<f64>) {
        decode_from(dtype, |i| bits[i], out)
    }
}

/// [`decode`] for bits that lie anywhere.
#[inline(always)]
pub fn decode_from(dtype: &Dtype, bits: impl Fn(usize) -> u64, out: &mut Lanes<f64>) {
    match (dtype.kind, dtype.bits) {
        (Kind::Float(_), 64) => fill(out, |i| f64::from_bits(bits(i))),
        // With f32's exponent, a value is the top of an f32.
        (Kind::Float(format), width) if format.exponent_bits == 8 => fill(out, |i| {
            f32::from_bits((bits(i) as u32) << (32 - width)).into()
        }),
        (Kind::Float(format), _) => fill(out, |i| format.decode(bits(i))),
        _ => fill(out, |i| dtype.to_f64(bits(i))),
    }
}

vectorised! {
    /// [`Dtype::nearest`] on every lane.
    pub fn encode(dtype: &Dtype, values: &Lanes<f64>, out: &mut Lanes<u64>) {
        match (dtype.kind, dtype.bits) {
            (Kind::Float(_), 32) => fill(out, |i| (values[i] as f32).to_bits().into()),
            (Kind::Float(format), _) => fill(out, |i| format.encode(values[i])),
            (Kind::Unsigned, 64) => fill(out, |i| dtype.at_ordinal(values[i] as i128)),
            _ => fill(out, |i| values[i] as i64 as u64 & dtype.mask()),
        }
    }
}

vectorised! {
    /// The whole quotients of magnitudes of this dtype. No divisor may be zero.
    pub fn divide(dtype: &Dtype, dividends: &Lanes<u64>, divisors: &Lanes<u64>, out: &mut Lanes<u64>) {
        if dtype.bits == 64 {
            return fill(out, |i| dividends[i] / divisors[i].max(1));
        }
        // A quotient of 32-bit numbers that is not whole is over 2^-32 from whole, so `f64` cannot
        // round it onto one. Adding 2^52 leaves a whole number in the low bits.
        let whole = |i: usize| (f64::from(dividends[i] as u32) / f64::from(divisors[i] as u32)).floor();
        fill(out, |i| (whole(i) + power_of_two(52)).to_bits() & u64::from(u32::MAX));
    }
}
