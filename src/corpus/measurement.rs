//! How often, and by how much, a kernel fails on a fixed set of cases. An acceptance covers that
//! much and no more.

use serde::{Deserialize, Serialize};

use crate::device::DeviceId;
use crate::kernel::Form;
use crate::number::Dtype;
use crate::reference::{Region, Results, Signature};

/// Rearranging a kernel's arithmetic moves its largest error, so only growth by this factor counts.
pub const LARGEST_ERROR_FACTOR: f64 = 4.0;
/// The median moves far less, once it rests on `MEDIAN_CASES`.
const MEDIAN_ERROR_FACTOR: f64 = 2.0;
const MEDIAN_CASES: u32 = 32;
/// Rearranging also moves the number of failures, by about its square root.
const STANDARD_DEVIATIONS: f64 = 3.0;

/// How wrong one result is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ErrorSize {
    pub ulp: f64,
    /// Absolute below 1 and relative above. It tells a wrong formula from cancellation, which is
    /// huge in ULP too.
    pub scaled: f64,
}

impl ErrorSize {
    /// The largest error among a case's results.
    pub fn of(signature: Signature, expected: Results, got: Results) -> Self {
        let mut size = Self::default();
        for (index, dtype) in signature.outputs().enumerate() {
            size = size.max(Self::of_value(dtype, expected[index], got[index]));
        }
        size
    }

    fn of_value(dtype: Dtype, expected: u64, got: u64) -> Self {
        if dtype.same(expected, got) {
            return Self::default();
        }
        let right = dtype.to_f64(expected);
        let (distance, ulp) = match dtype.format() {
            Some(format) => ((dtype.to_f64(got) - right).abs(), format.ulp(right)),
            None => (
                dtype.ordinal(expected).abs_diff(dtype.ordinal(got)) as f64,
                1.0,
            ),
        };
        // `min` also turns the distance from a NaN into the ceiling.
        Self {
            ulp: (distance / ulp).min(Self::ceiling(dtype)),
            scaled: (distance / right.abs().max(1.0)).min(1.0),
        }
    }

    /// The error in ULP past which no bit of a result is right, so that one error is as bad as
    /// another.
    pub fn ceiling(dtype: Dtype) -> f64 {
        f64::from(
            dtype
                .format()
                .map_or(dtype.bits, |format| format.fraction_bits),
        )
        .exp2()
    }

    pub fn max(self, other: Self) -> Self {
        Self {
            ulp: self.ulp.max(other.ulp),
            scaled: self.scaled.max(other.scaled),
        }
    }

    pub fn is_clearly_above(self, other: Self) -> bool {
        self.ulp > other.ulp * LARGEST_ERROR_FACTOR
            || self.scaled > other.scaled * LARGEST_ERROR_FACTOR
    }
}

/// One finding's failures among the fixed cases of one region.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RegionFailures {
    pub region: Region,
    pub cases: u32,
    pub failed: u32,
    pub median_ulp: f64,
    pub largest_ulp: f64,
    pub largest_scaled: f64,
}

impl RegionFailures {
    /// `None` if nothing failed.
    pub fn new(region: Region, cases: u32, mut errors: Vec<ErrorSize>) -> Option<Self> {
        errors.sort_by(|left, right| left.ulp.total_cmp(&right.ulp));
        let largest = errors.iter().copied().reduce(ErrorSize::max)?;
        Some(Self {
            region,
            cases,
            failed: errors.len() as u32,
            median_ulp: three_digits(errors[errors.len() / 2].ulp),
            largest_ulp: three_digits(largest.ulp),
            largest_scaled: three_digits(largest.scaled),
        })
    }

    pub fn largest(&self) -> ErrorSize {
        ErrorSize {
            ulp: self.largest_ulp,
            scaled: self.largest_scaled,
        }
    }

    /// Says how these are worse than the accepted failures of the same region, if they are.
    fn worsening(&self, accepted: Option<&Self>) -> Option<String> {
        let Self {
            region,
            cases,
            failed,
            ..
        } = *self;
        let Some(accepted) = accepted else {
            return Some(format!("it now fails on {region} cases too"));
        };
        let before = f64::from(accepted.failed);
        let spread = (before * (1.0 - before / f64::from(cases.max(1))))
            .max(0.0)
            .sqrt();
        if f64::from(failed) > before + STANDARD_DEVIATIONS * spread {
            return Some(format!(
                "it now fails on {failed} of {cases} {region} cases, up from {}",
                accepted.failed
            ));
        }
        let growth = |what: &str, now: f64, before: f64| {
            Some(format!(
                "on {region} cases its {what} is now {now:?}, up from {before:?}"
            ))
        };
        if self.largest_ulp > accepted.largest_ulp * LARGEST_ERROR_FACTOR {
            return growth(
                "largest error in ULP",
                self.largest_ulp,
                accepted.largest_ulp,
            );
        }
        if self.largest_scaled > accepted.largest_scaled * LARGEST_ERROR_FACTOR {
            return growth(
                "largest scaled error",
                self.largest_scaled,
                accepted.largest_scaled,
            );
        }
        // Mending the small errors alone raises the median too, so it counts only while about as
        // many cases fail.
        let as_many =
            failed >= MEDIAN_CASES && f64::from(failed) >= before - STANDARD_DEVIATIONS * spread;
        if as_many && self.median_ulp > accepted.median_ulp * MEDIAN_ERROR_FACTOR {
            return growth("median error in ULP", self.median_ulp, accepted.median_ulp);
        }
        None
    }
}

/// One finding's failures on the fixed cases, in one form on one version of one driver.
#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub device: DeviceId,
    pub form: Form,
    /// A hash of the fixed cases, since a later release may choose others.
    pub case_set: String,
    /// Only the regions in which something failed, the most ordinary first.
    pub regions: Vec<RegionFailures>,
    /// How many fixed cases there are. Not on record for every finding.
    pub cases: Option<u32>,
    /// For each operand, the ranges that hold its values in the cases that failed, as `-8..-0.5`.
    pub ranges: Vec<Vec<String>>,
}

impl Measurement {
    pub fn failed(&self) -> u32 {
        self.regions.iter().map(|failures| failures.failed).sum()
    }

    pub fn in_region(&self, region: Region) -> Option<&RegionFailures> {
        self.regions
            .iter()
            .find(|failures| failures.region == region)
    }

    /// Whether both are of the same cases and form on the same device, whatever its driver's
    /// version.
    pub fn is_comparable(&self, other: &Self) -> bool {
        self.device.key == other.device.key
            && self.form == other.form
            && self.case_set == other.case_set
    }

    /// Whether one would take the other's place.
    pub fn is_of_same(&self, other: &Self) -> bool {
        self.device == other.device && self.form == other.form
    }

    /// Says how it is worse than an accepted one, if it is.
    pub fn worsening(&self, accepted: &Self) -> Option<String> {
        self.regions
            .iter()
            .find_map(|failures| failures.worsening(accepted.in_region(failures.region)))
    }
}

/// Rounded as it is stored, so that what is read back equals what is measured again.
pub fn three_digits(value: f64) -> f64 {
    format!("{:.2e}", value.min(1e300)).parse().unwrap_or(value)
}
