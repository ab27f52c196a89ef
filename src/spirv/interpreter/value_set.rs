//! The values that one result may have on conformant devices.

use super::rearrangement::Terms;
use crate::number::Dtype;
use crate::spirv::precision::Interval;

/// A set with more members is not tried one by one.
const MAX_MEMBERS: i128 = 16;

#[derive(Clone, Copy)]
pub struct ValueSet {
    pub interval: Interval,
    pub dtype: Dtype,
    /// Only the interval's whole numbers are members.
    pub whole: bool,
    /// The member that this path has picked.
    pub picked: Option<u64>,
    /// What it was computed from, if that may be rearranged.
    pub terms: Option<Terms>,
}

impl ValueSet {
    pub fn new(interval: Interval, dtype: Dtype) -> Self {
        Self {
            interval,
            dtype,
            whole: false,
            picked: None,
            terms: None,
        }
    }

    pub fn holds(&self, bits: u64) -> bool {
        let value = self.dtype.to_f64(bits);
        if self.interval.is_nan() {
            return value.is_nan();
        }
        self.interval.contains(value) && (!self.whole || value == value.trunc())
    }

    /// `None` unless there is just one. NaN has many, since its payload is free.
    pub fn only_member(&self) -> Option<u64> {
        let low = self.dtype.nearest(self.interval.low);
        let high = self.dtype.nearest(self.interval.high);
        (!self.interval.is_nan() && low == high).then_some(low)
    }

    /// `None` if there are too many.
    pub fn members(&self) -> Option<Vec<u64>> {
        let dtype = self.dtype;
        let low = dtype.ordinal(dtype.nearest(self.interval.low));
        let high = dtype.ordinal(dtype.nearest(self.interval.high));
        if self.interval.is_nan() || high - low >= MAX_MEMBERS {
            return None;
        }
        let members = (low..=high).map(|ordinal| dtype.at_ordinal(ordinal));
        Some(members.collect())
    }

    /// The members likeliest to lead to the observed results. Those are often a float's own bits or
    /// their upper half, with some sign.
    pub fn samples(&self, observed: impl Iterator<Item = u64>) -> Vec<u64> {
        let dtype = self.dtype;
        let mut samples = Vec::new();
        for result in observed {
            for bits in [result << (dtype.bits / 2), result] {
                let bits = bits & dtype.mask();
                samples.extend([bits, bits ^ dtype.sign_bit()]);
            }
        }
        samples.retain(|&bits| self.holds(bits));
        let Interval { low, high } = self.interval;
        for value in [low, high, low.midpoint(high), 0.0, -0.0] {
            let bits = dtype.nearest(value);
            let is_member = self.holds(bits) || value == low;
            if is_member && !samples.contains(&bits) {
                samples.push(bits);
            }
        }
        samples
    }
}
