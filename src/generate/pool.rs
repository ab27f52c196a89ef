//! Drawing one operand's values from a pool.

use std::f64::consts::{E, FRAC_PI_2, PI};
use std::sync::Arc;

use super::recipe::{Draw, Nudge, Pool, remix};
use crate::number::lanes::{self, Lanes, fill, vectorised};
use crate::number::{Dtype, Format, Kind, power_of_two};

/// Draws values of one dtype.
#[derive(Clone, Debug)]
pub struct ValueSource {
    pub dtype: Dtype,
    limits: Arc<[u64; 256]>,
    specials: [u64; 8],
}

impl ValueSource {
    pub fn new(dtype: Dtype) -> Self {
        let limits = limits(dtype);
        Self {
            dtype,
            limits: Arc::new(std::array::from_fn(|index| limits[index % limits.len()])),
            specials: specials(dtype),
        }
    }

    pub fn draw(
        &self,
        draw: Draw,
        noise: &Lanes<u64>,
        scratch: &mut Lanes<f64>,
        out: &mut Lanes<u64>,
    ) {
        match (draw.pool, self.dtype.format()) {
            (Pool::Limit, _) => fill(out, |i| self.limits[noise[i] as u8 as usize]),
            (Pool::Special, _) => fill(out, |i| self.specials[noise[i] as usize % 8]),
            (pool, Some(format)) => floats(&self.dtype, format, pool, noise, scratch, out),
            (pool, None) => integers(&self.dtype, pool, noise, out),
        }
        perturb(&self.dtype, draw, noise, out);
    }
}

/// The magnitudes at which some format or integer type ends, or some function overflows or turns.
pub fn limits(dtype: Dtype) -> Vec<u64> {
    let mut values = vec![1.0, 0.5, 2.0, E, FRAC_PI_2, PI];
    for other in Dtype::ALL {
        let greatest = other.to_f64(other.at_ordinal(other.finite_ordinals().1));
        values.extend([greatest, greatest + 1.0, greatest / 2.0, greatest.sqrt()]);
        if let Some(format) = other.format() {
            let normal = format.min_normal();
            let least = format.decode(1);
            let exact = power_of_two(format.precision() as i32);
            values.extend([
                exact,
                exact / 2.0,
                1.0 / exact,
                normal,
                normal.sqrt(),
                least,
                least / 2.0,
            ]);
            values.extend(
                [greatest, normal, least]
                    .iter()
                    .flat_map(|end| [end.ln().abs(), end.log2().abs()]),
            );
        }
    }
    let top = dtype.at_ordinal(dtype.finite_ordinals().1);
    let mut bits: Vec<_> = values
        .into_iter()
        .filter(|&value| value < dtype.to_f64(top))
        .map(|value| dtype.nearest(value))
        .collect();
    bits.push(top);
    bits.sort_unstable();
    bits.dedup();
    bits
}

pub fn specials(dtype: Dtype) -> [u64; 8] {
    match dtype.format() {
        Some(format) => {
            let signalling_nan = (format.overflow() + 1).min(format.nan());
            [
                0,
                format.overflow(),
                format.nan(),
                1,
                format.max_finite(),
                format.encode(1.0),
                1 << format.fraction_bits,
                signalling_nan,
            ]
        }
        None => [
            0,
            1,
            2,
            dtype.mask(),
            dtype.mask() - 1,
            dtype.sign_bit(),
            dtype.sign_bit() - 1,
            dtype.sign_bit() + 1,
        ],
    }
}

/// A value in [1, 2), from the top 52 bits of the noise.
#[inline(always)]
pub fn unit(noise: u64) -> f64 {
    f64::from_bits(1f64.to_bits() | noise >> 12)
}

/// A number below `count`, from the low 12 bits of the noise.
#[inline(always)]
fn below(noise: u64, count: u32) -> u64 {
    ((noise & 0xfff) * u64::from(count)) >> 12
}

#[inline(always)]
fn binade(noise: u64, least: i32, count: u32) -> f64 {
    f64::from_bits((below(noise, count) + (least + 1023) as u64) << 52)
}

#[inline(always)]
fn one_to(noise: u64, greatest: f64) -> f64 {
    ((unit(noise) - 1.0) * greatest).floor() + 1.0
}

#[inline(always)]
fn power_of_ten(noise: u64) -> f64 {
    (if noise & 1 == 0 { 10.0 } else { 100.0 }) * (if noise & 6 == 0 { 100.0 } else { 1.0 })
}

vectorised! {
    fn floats(
        dtype: &Dtype,
        format: Format,
        pool: Pool,
        noise: &Lanes<u64>,
        values: &mut Lanes<f64>,
        out: &mut Lanes<u64>,
    ) {
        let precision = format.precision();
        let fraction = (1 << format.fraction_bits) - 1;
        let reach = format.max_exponent().min(32);
        match pool {
            Pool::UpToSixteen => fill(values, |i| one_to(noise[i], 16.0)),
            Pool::UpToThousand => fill(values, |i| one_to(noise[i], 1000.0)),
            Pool::Whole => fill(values, |i| {
                (unit(noise[i]) * binade(noise[i], 0, precision + 3)).floor()
            }),
            Pool::Decimal => fill(values, |i| {
                let greatest = if noise[i] & 8 == 0 { 30.0 } else { 1000.0 };
                one_to(noise[i], greatest) / power_of_ten(noise[i])
            }),
            Pool::NearOne => fill(values, |i| {
                let scale = binade(noise[i], -(precision as i32), precision + 1);
                1.0 + (unit(noise[i]) - 1.5) * scale
            }),
            Pool::Moderate => fill(values, |i| unit(noise[i]) * binade(noise[i], -8, 16)),
            Pool::Broad => fill(values, |i| {
                unit(noise[i]) * binade(noise[i], -reach, 2 * reach as u32)
            }),
            Pool::Sparse => fill(values, |i| {
                let leading_bits = !(u64::MAX >> (noise[i] >> 12 & 15));
                unit(noise[i] & leading_bits) * binade(noise[i], -4, 16)
            }),
            Pool::PowerOfTwo => fill(values, |i| {
                let is_near = noise[i] >> 63 == 0;
                let reach = if is_near { 12.min(reach) } else { format.max_exponent() - 1 };
                binade(noise[i], -reach, 2 * reach as u32 + 2)
            }),
            Pool::Subnormal => {
                let shift = |i: usize| below(noise[i], precision - 1);
                return fill(out, |i| (noise[i] >> 12 & fraction) >> shift(i));
            }
            Pool::Raw | Pool::Limit | Pool::Special => {
                return fill(out, |i| noise[i] & dtype.mask());
            }
        }
        lanes::encode(dtype, values, out);
    }
}

vectorised! {
    fn integers(dtype: &Dtype, pool: Pool, noise: &Lanes<u64>, out: &mut Lanes<u64>) {
        let mask = dtype.mask();
        let top = 1 << 63;
        let shortened = |bits: u64, noise: u64| bits >> (63 - below(noise, dtype.bits));
        match pool {
            Pool::UpToSixteen | Pool::NearOne => fill(out, |i| below(noise[i], 17)),
            Pool::UpToThousand => fill(out, |i| below(noise[i], 1001) & mask),
            Pool::Moderate => fill(out, |i| (noise[i] >> 48 >> below(noise[i], 12)) & mask),
            Pool::Whole | Pool::Broad => fill(out, |i| shortened(noise[i] | top, noise[i])),
            Pool::Decimal => fill(out, |i| {
                let scale = power_of_ten(noise[i]) * power_of_ten(noise[i] >> 3);
                (one_to(noise[i], 99.0) * scale) as u64 & mask
            }),
            Pool::PowerOfTwo => fill(out, |i| shortened(top, noise[i])),
            Pool::Sparse => fill(out, |i| shortened(noise[i] & 0xf << 60 | top, noise[i])),
            Pool::Subnormal | Pool::Raw | Pool::Limit | Pool::Special => {
                fill(out, |i| noise[i] & mask)
            }
        }
    }
}

vectorised! {
    /// Applies a draw's nudge and signs.
    pub fn perturb(dtype: &Dtype, draw: Draw, noise: &Lanes<u64>, lanes: &mut Lanes<u64>) {
        let places = dtype.format().map_or(dtype.bits / 2, |format| format.fraction_bits);
        let flip = u64::from(draw.signed && dtype.kind != Kind::Unsigned);
        // All ones or zero, and one or zero, so that the loop has no branch.
        let few = u64::from(draw.nudge == Nudge::Few).wrapping_neg();
        let power = u64::from(draw.nudge == Nudge::Power);
        let sign = dtype.sign_bit();
        let mask = dtype.mask();
        let float = dtype.is_float();
        if draw.nudge == Nudge::None && flip == 0 {
            return;
        }
        if draw.nudge == Nudge::None {
            // The commonest draw by far. Two bits that lie far apart make a sign that no pool's
            // magnitude predicts.
            for (bits, &noise) in lanes.iter_mut().zip(noise) {
                let negated = if float { *bits ^ sign } else { bits.wrapping_neg() & mask };
                *bits = if (noise >> 4 ^ noise >> 21) & 1 == 0 { *bits } else { negated };
            }
            return;
        }
        for (bits, &noise) in lanes.iter_mut().zip(noise) {
            let noise = remix(noise);
            let small_size = (noise >> 12 & 3) >> (noise >> 14 & 1);
            let size = (small_size & few) | power << below(noise, places);
            let step = if noise >> 15 & 1 == 0 { size } else { size.wrapping_neg() };
            let negate = noise >> 16 & flip != 0;
            *bits = if float {
                let moved = (*bits & !sign).wrapping_add(step) as i64;
                let magnitude = moved.unsigned_abs() & (sign - 1);
                magnitude | (*bits & sign) ^ if negate { sign } else { 0 }
            } else {
                (if negate { bits.wrapping_neg() } else { *bits }).wrapping_add(step) & mask
            };
        }
    }
}
