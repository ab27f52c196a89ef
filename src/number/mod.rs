//! Types and values. A value is its bits, in the low end of a `u64`; a [`Dtype`] says what they
//! mean.

mod dtype;
mod format;
mod glsl;
pub mod lanes;
mod literal;
mod real;
pub(crate) mod series;
#[cfg(test)]
mod tests;
mod text;

pub use dtype::{Dtype, Kind};
pub use format::{Format, power_of_two};
pub use real::to_odd;

/// The bits that up to eight bytes of a buffer hold.
pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rfold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
