//! A binary float format as data, with branch-free conversions to and from `f64` so that loops over
//! them vectorise.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Format {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
    /// Without it, as in E4M3, the top exponent holds finite values and overflow gives NaN.
    pub has_infinity: bool,
}

/// 2^exponent, for exponents in the normal range of `f64`.
#[inline(always)]
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

const F64_EXPONENT: u64 = 0x7ff << 52;

impl Format {
    pub const fn ieee(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self {
            exponent_bits,
            fraction_bits,
            has_infinity: true,
        }
    }

    pub const fn without_infinity(exponent_bits: u32, fraction_bits: u32) -> Self {
        Self {
            exponent_bits,
            fraction_bits,
            has_infinity: false,
        }
    }

    #[inline(always)]
    pub const fn bits(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    #[inline(always)]
    pub const fn precision(self) -> u32 {
        self.fraction_bits + 1
    }

    #[inline(always)]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The smallest normal value is 2 to this power.
    #[inline(always)]
    pub const fn min_exponent(self) -> i32 {
        2 - (1 << (self.exponent_bits - 1))
    }

    /// The largest finite value is just under twice 2 to this power.
    #[inline(always)]
    pub const fn max_exponent(self) -> i32 {
        1 - self.min_exponent() + !self.has_infinity as i32
    }

    /// The bits that a positive overflow gives: infinity, or NaN where there is none.
    #[inline(always)]
    pub const fn overflow(self) -> u64 {
        if self.has_infinity {
            self.sign_bit() - (1 << self.fraction_bits)
        } else {
            self.sign_bit() - 1
        }
    }

    #[inline(always)]
    pub const fn max_finite(self) -> u64 {
        self.overflow() - 1
    }

    #[inline(always)]
    pub const fn nan(self) -> u64 {
        self.overflow() | 1 << (self.fraction_bits - 1)
    }

    #[inline(always)]
    pub const fn min_normal(self) -> f64 {
        power_of_two(self.min_exponent())
    }

    /// Exact. A NaN keeps its sign.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        let magnitude = bits & (self.sign_bit() - 1);
        let rebiased = (magnitude << (52 - self.fraction_bits))
            + (((1022 + self.min_exponent()) as u64) << 52);
        let subnormal = f64::from_bits(rebiased.wrapping_add(1 << 52)) - self.min_normal();
        let finite = if magnitude >> self.fraction_bits == 0 {
            subnormal
        } else {
            f64::from_bits(rebiased)
        };
        let special = if self.has_infinity & (magnitude == self.overflow()) {
            f64::INFINITY
        } else {
            f64::NAN
        };
        let value = if magnitude >= self.overflow() {
            special
        } else {
            finite
        };
        f64::from_bits(value.to_bits() | (bits & self.sign_bit()) << (64 - self.bits()))
    }

    /// Rounds once, to nearest even.
    #[inline(always)]
    pub fn encode(self, value: f64) -> u64 {
        if self.fraction_bits == 52 {
            return value.to_bits();
        }
        let limit = power_of_two(self.max_exponent() + 1);
        let magnitude = if value.abs() < limit {
            value.abs()
        } else {
            limit
        };
        let lowest_binade = self.min_normal().to_bits();
        let binade = (magnitude.to_bits() & F64_EXPONENT).max(lowest_binade);
        // The sum's last place is this format's last place, so the addition does the rounding.
        let shifter = binade + (u64::from(52 - self.fraction_bits) << 52);
        let significand = (magnitude + f64::from_bits(shifter))
            .to_bits()
            .wrapping_sub(shifter);
        let rounded = ((binade - lowest_binade) >> (52 - self.fraction_bits))
            .wrapping_add(significand)
            .min(self.overflow());
        let unsigned = if value.is_nan() { self.nan() } else { rounded };
        unsigned | (value.to_bits() >> 63) << (self.bits() - 1)
    }

    #[inline(always)]
    pub fn round(self, value: f64) -> f64 {
        self.decode(self.encode(value))
    }

    /// The gap between the floats around `value`: at a power of two the smaller one, past the range
    /// the top one.
    #[inline(always)]
    pub fn ulp(self, value: f64) -> f64 {
        let below = value.abs().to_bits().saturating_sub(1) & F64_EXPONENT;
        let binade = below
            .max(self.min_normal().to_bits())
            .min(power_of_two(self.max_exponent()).to_bits());
        f64::from_bits(binade) * power_of_two(-(self.fraction_bits as i32))
    }
}
