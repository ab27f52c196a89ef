//! The constants that rules single out, or forget.

use arbitrary::{Result, Unstructured};

use crate::number::Dtype;

const WIDTHS: [u32; 5] = [8, 16, 24, 32, 64];
const FAVOURITE_FLOATS: [f64; 12] = [
    1.0, 2.0, -1.0, 0.0, 3.0, 0.5, 7.0, -2.0, 10.0, 0.1, -0.0, 255.0,
];

/// A float is finite.
pub fn draw(bytes: &mut Unstructured, dtype: Dtype) -> Result<u64> {
    if dtype.is_float() {
        draw_float(bytes, dtype)
    } else {
        Ok(draw_integer(bytes, dtype)? & dtype.mask())
    }
}

fn draw_integer(bytes: &mut Unstructured, dtype: Dtype) -> Result<u64> {
    let (least, greatest) = dtype.finite_ordinals();
    let power = 1u64 << bytes.int_in_range(0..=dtype.bits - 1)?;
    let nudge = *bytes.choose(&[0, 0, -1, 1])?;
    Ok(match bytes.int_in_range(0..=15)? {
        0..3 => *bytes.choose(&[1, 0, u64::MAX, 2])?,
        3..6 => bytes.int_in_range(-9i64..=17)? as u64,
        6 | 7 => dtype.at_ordinal(*bytes.choose(&[least, least, greatest, least + 1])?),
        8 => dtype.sign_bit().wrapping_add_signed(nudge),
        9 => 1 << bytes.int_in_range(1..=5)?,
        10 => power.wrapping_add_signed(nudge),
        11 => power.wrapping_neg(),
        12 => (power - 1) << bytes.int_in_range(0..=dtype.bits - 1)?,
        13 | 14 => {
            let bits = (*bytes.choose(&WIDTHS)?).min(dtype.bits);
            let half = 1i128 << (bits - 1);
            *bytes.choose(&[2 * half - 1, half - 1, half, -half, 2 * half])? as u64
        }
        _ => bytes.arbitrary::<u64>()? >> bytes.int_in_range(0..=63)?,
    })
}

fn draw_float(bytes: &mut Unstructured, dtype: Dtype) -> Result<u64> {
    let (least, greatest) = dtype.finite_ordinals();
    let value = match bytes.int_in_range(0..=9)? {
        0..5 => *bytes.choose(&FAVOURITE_FLOATS)?,
        5 | 6 => f64::from(bytes.int_in_range(-8..=dtype.bits as i32 - 1)?).exp2(),
        7 => f64::from(bytes.int_in_range(-1000..=1000)?) / 2.0,
        8 => return Ok(dtype.at_ordinal(*bytes.choose(&[least, greatest, greatest - 1])?)),
        _ => return Ok(dtype.at_ordinal(bytes.int_in_range(least..=greatest)?)),
    };
    Ok(finite(dtype, dtype.nearest(value)))
}

/// One that a rule for `bits` might also take, or compute from it.
pub fn related(bytes: &mut Unstructured, dtype: Dtype, bits: u64) -> Result<u64> {
    let ordinal = dtype.ordinal(bits);
    let related = match bytes.int_in_range(0..=3)? {
        0 => dtype.at_ordinal(ordinal + 1),
        1 => dtype.at_ordinal(ordinal - 1),
        2 if dtype.is_float() => dtype.nearest(dtype.to_f64(bits).recip()),
        2 => dtype.at_ordinal(!ordinal),
        _ if dtype.is_float() => bits ^ dtype.sign_bit(),
        _ => dtype.at_ordinal(-ordinal),
    };
    Ok(finite(dtype, related))
}

/// About the same number in another dtype.
pub fn convert(from: Dtype, bits: u64, to: Dtype) -> u64 {
    if from.is_float() || to.is_float() {
        finite(to, to.nearest(from.to_f64(bits)))
    } else {
        to.at_ordinal(from.ordinal(bits))
    }
}

fn finite(dtype: Dtype, bits: u64) -> u64 {
    let (least, greatest) = dtype.finite_ordinals();
    dtype.at_ordinal(dtype.ordinal(bits).clamp(least, greatest))
}
