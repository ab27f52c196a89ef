//! Rebuilding one operand from the others, so that the case lands on a discontinuity of its op.

use std::f64::consts::{FRAC_PI_2, LN_2};

use super::pool::{Source, perturb};
use super::recipe::{Draw, Nudge, Recipe};
use crate::batch::Block;
use crate::number::lanes::{self, Aligned, LANES, Lanes, fill, vectorised};
use crate::number::{Dtype, power_of_two};
use crate::op::{Aim, Contract};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Relation {
    /// a = (k + offset)·b
    Multiple(f64),
    /// b = a / k
    Divisor,
    /// a = (k + offset)·step
    Grid(f64, f64),
    /// b = a
    Equal,
    /// b is an odd number of half steps of a, so that their sum is a tie.
    HalfStep,
    /// c = -a·b, or else b = limit / a
    Product,
    /// a lies half way between two values of another format.
    Tie(Dtype),
}

fn choose(aim: Aim, pick: u8) -> Relation {
    use Relation::*;
    let among = |relations: &[Relation]| relations[usize::from(pick) % relations.len()];
    match aim {
        Aim::Quotients => among(&[Multiple(0.0), Multiple(0.0), Multiple(0.0), Multiple(0.0), Multiple(0.5), Divisor]),
        Aim::Wholes => among(&[Grid(0.0, 1.0), Grid(0.5, 1.0), Grid(-0.5, 1.0)]),
        Aim::Neighbours => among(&[Equal, HalfStep]),
        Aim::Products => Product,
        Aim::Landmarks => among(&[Grid(0.0, FRAC_PI_2), Grid(0.0, LN_2 / 2.0), Grid(0.0, 0.125)]),
        Aim::Ties(target) if target.is_float() => Tie(target),
        Aim::Ties(_) => among(&[Grid(0.0, 1.0), Grid(0.5, 1.0)]),
    }
}

/// Applies the recipe's relation, and says which operand it rebuilt.
pub fn relate(
    contract: &Contract,
    source: &Source,
    recipe: &Recipe,
    noise: &Lanes<u64>,
    block: &mut Block,
) -> Option<usize> {
    let signature = contract.signature;
    let relation = choose(signature.op.row().aim, recipe.relation?);
    let (dtype, multiples) = (signature.dtype, &mut Aligned([0; LANES]).0);
    let exact = Draw { nudge: Nudge::None, signed: false, ..recipe.multiple };
    source.draw(exact, noise, multiples);
    let index = match relation {
        Relation::Equal if noise[0] & 1 == 0 && signature.arity() == 3 => 2,
        Relation::Product if signature.arity() == 3 => 2,
        Relation::Divisor | Relation::Equal | Relation::HalfStep | Relation::Product => 1,
        _ => 0,
    };
    let out = &mut Aligned([0; LANES]).0;
    match relation {
        Relation::Equal => *out = block[0],
        Relation::Tie(target) => ties(dtype, target, &block[0], out),
        _ if dtype.is_float() => floats(dtype, relation, index, block, multiples, out),
        _ => integers(dtype, relation, noise[0] & 1 == 0, block, multiples, out),
    }
    // The sign of an addend that is meant to cancel must stay.
    let signed = recipe.multiple.signed && (index != 2 || relation == Relation::Equal);
    perturb(dtype, Draw { signed, ..recipe.multiple }, noise, out);
    block[index] = *out;
    Some(index)
}

vectorised! {
    fn floats(dtype: Dtype, relation: Relation, index: usize, block: &Block, multiples: &Lanes<u64>, out: &mut Lanes<u64>) {
        let Some(format) = dtype.format() else { return };
        let [a, b, k, values] = &mut Aligned([[0.0; LANES]; 4]).0;
        lanes::decode(dtype, &block[0], a);
        lanes::decode(dtype, &block[1], b);
        lanes::decode(dtype, multiples, k);
        let (top, bottom) = (format.decode(format.max_finite()), format.min_normal());
        match relation {
            Relation::Multiple(offset) => fill(values, |i| (k[i] + offset) * b[i]),
            Relation::Divisor => fill(values, |i| a[i] / k[i]),
            Relation::Grid(offset, step) => fill(values, |i| (k[i] + offset) * step),
            Relation::HalfStep => fill(values, |i| (k[i] - 0.5) * format.ulp(a[i])),
            Relation::Product if index == 2 => fill(values, |i| -a[i] * b[i]),
            _ => fill(values, |i| (if i % 2 == 0 { top } else { bottom }) / a[i]),
        }
        lanes::encode(dtype, values, out);
    }
}

vectorised! {
    /// `nearest` takes the multiple of b next to a, which also reaches the multiples at the type's limits.
    fn integers(dtype: Dtype, relation: Relation, nearest: bool, block: &Block, k: &Lanes<u64>, out: &mut Lanes<u64>) {
        let ([a, b, _], [top, bottom]) = (block, &mut Aligned([[0; LANES]; 2]).0);
        let size = |bits: u64| dtype.magnitude(bits).max(1);
        let limit = |lane: usize| dtype.mask() >> (lane % 2);
        match relation {
            Relation::Multiple(_) if !nearest => return fill(out, |i| k[i].wrapping_mul(b[i])),
            Relation::HalfStep => return fill(out, |i| limit(i).wrapping_sub(a[i])),
            Relation::Multiple(_) | Relation::Divisor => {
                let divisors = if relation == Relation::Divisor { k } else { b };
                fill(top, |i| size(a[i]));
                fill(bottom, |i| size(divisors[i]));
            }
            Relation::Product => {
                fill(top, limit);
                fill(bottom, |i| size(a[i]));
            }
            _ => return *out = *k,
        }
        lanes::divide(dtype, top, bottom, out);
        if matches!(relation, Relation::Multiple(_)) {
            out.iter_mut().zip(bottom).for_each(|(quotient, divisor)| *quotient = quotient.wrapping_mul(*divisor));
        }
    }
}

fn ties(dtype: Dtype, target: Dtype, near: &Lanes<u64>, out: &mut Lanes<u64>) {
    let Some(format) = target.format() else { return };
    fill(out, |i| {
        let lower = format.round(dtype.to_f64(near[i]).abs());
        let half_step = format.ulp(lower * (1.0 + power_of_two(-40))) / 2.0;
        if dtype.is_float() {
            dtype.nearest(lower + half_step)
        } else {
            dtype.nearest(lower).wrapping_add(dtype.nearest(half_step)) & dtype.mask()
        }
    });
}
