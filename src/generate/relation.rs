//! Rebuilding one operand from the others, so that the case lands on a discontinuity of its op.

use std::f64::consts::{FRAC_PI_2, LN_2};

use super::pool::{Source, perturb};
use super::recipe::{Draw, Nudge, Recipe};
use crate::batch::Block;
use crate::number::lanes::{self, Aligned, LANES, Lanes, fill, vectorised};
use crate::number::{Dtype, power_of_two};
use crate::op::{Aim, Signature};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Rule {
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

fn rule(aim: Aim, pick: u8) -> Rule {
    use Rule::*;
    let among = |rules: &[Rule]| rules[usize::from(pick) % rules.len()];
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

#[derive(Clone, Copy)]
pub struct Relation {
    rule: Rule,
    /// The one that it rebuilds.
    pub operand: usize,
    /// For integers: take the multiple of b next to a, which also reaches the multiples at the type's limits.
    nearest: bool,
}

#[repr(align(64))]
pub struct Scratch {
    multiples: Lanes<u64>,
    rebuilt: Lanes<u64>,
    pub values: [Lanes<f64>; 3],
}

impl Default for Scratch {
    fn default() -> Self {
        Self { multiples: [0; LANES], rebuilt: [0; LANES], values: [[0.0; LANES]; 3] }
    }
}

/// The recipe's relation for this op, if it has one.
pub fn choose(signature: &Signature, recipe: &Recipe) -> Option<Relation> {
    let (rule, either) = (rule(signature.op.row().aim, recipe.relation?), recipe.rng().bool());
    let operand = match rule {
        Rule::Equal if either && signature.arity() == 3 => 2,
        Rule::Product if signature.arity() == 3 => 2,
        Rule::Divisor | Rule::Equal | Rule::HalfStep | Rule::Product => 1,
        _ => 0,
    };
    Some(Relation { rule, operand, nearest: either && !signature.dtype.is_float() })
}

impl Relation {
    /// Whether an operand must be drawn before it is applied, or applied `again`.
    pub fn needs(self, index: usize, again: bool) -> bool {
        let by_multiple = matches!(self.rule, Rule::Multiple(_));
        match index == self.operand {
            true => matches!(self.rule, Rule::Tie(_)) || (by_multiple && self.nearest),
            // New multiples of the same divisor are new cases.
            false => !(again && by_multiple),
        }
    }

    pub fn apply(self, source: &Source, multiple: Draw, noise: &Lanes<u64>, block: &mut Block, scratch: &mut Scratch) {
        let dtype = &source.dtype;
        source.draw(
            Draw { nudge: Nudge::None, signed: false, ..multiple },
            noise,
            &mut scratch.values[0],
            &mut scratch.multiples,
        );
        match self.rule {
            Rule::Equal => scratch.rebuilt = block[0],
            Rule::Tie(target) => ties(dtype, target, &block[0], &mut scratch.rebuilt),
            _ if dtype.is_float() => floats(dtype, self, block, scratch),
            _ => integers(dtype, self, block, &scratch.multiples, &mut scratch.rebuilt),
        }
        // The sign of an addend that is meant to cancel must stay.
        let signed = multiple.signed && (self.operand != 2 || self.rule == Rule::Equal);
        perturb(dtype, Draw { signed, ..multiple }, noise, &mut scratch.rebuilt);
        block[self.operand] = scratch.rebuilt;
    }
}

vectorised! {
    fn floats(dtype: &Dtype, relation: Relation, block: &Block, scratch: &mut Scratch) {
        let Some(format) = dtype.format() else { return };
        let [other, k, values] = &mut scratch.values;
        if !matches!(relation.rule, Rule::Grid(..)) {
            lanes::decode(dtype, &block[usize::from(relation.operand == 0)], other);
        }
        lanes::decode(dtype, if relation.operand == 2 { &block[1] } else { &scratch.multiples }, k);
        let (top, bottom) = (format.decode(format.max_finite()), format.min_normal());
        match relation.rule {
            Rule::Multiple(offset) => fill(values, |i| (k[i] + offset) * other[i]),
            Rule::Divisor => fill(values, |i| other[i] / k[i]),
            Rule::Grid(offset, step) => fill(values, |i| (k[i] + offset) * step),
            Rule::HalfStep => fill(values, |i| (k[i] - 0.5) * format.ulp(other[i])),
            Rule::Product if relation.operand == 2 => fill(values, |i| -other[i] * k[i]),
            _ => fill(values, |i| (if i % 2 == 0 { top } else { bottom }) / other[i]),
        }
        lanes::encode(dtype, values, &mut scratch.rebuilt);
    }
}

vectorised! {
    fn integers(dtype: &Dtype, relation: Relation, block: &Block, k: &Lanes<u64>, out: &mut Lanes<u64>) {
        let Relation { rule, nearest, .. } = relation;
        let ([a, b, _], [top, bottom]) = (block, &mut Aligned([[0; LANES]; 2]).0);
        let size = |bits: u64| dtype.magnitude(bits).max(1);
        let limit = |lane: usize| dtype.mask() >> (lane % 2);
        match rule {
            Rule::Multiple(_) if !nearest => return fill(out, |i| k[i].wrapping_mul(b[i]) & dtype.mask()),
            Rule::HalfStep => return fill(out, |i| limit(i).wrapping_sub(a[i]) & dtype.mask()),
            Rule::Multiple(_) | Rule::Divisor => {
                let divisors = if rule == Rule::Divisor { k } else { b };
                fill(top, |i| size(a[i]));
                fill(bottom, |i| size(divisors[i]));
            }
            Rule::Product => {
                fill(top, limit);
                fill(bottom, |i| size(a[i]));
            }
            _ => return *out = *k,
        }
        lanes::divide(dtype, top, bottom, out);
        if matches!(rule, Rule::Multiple(_)) {
            out.iter_mut().zip(bottom).for_each(|(quotient, divisor)| *quotient = quotient.wrapping_mul(*divisor));
        }
    }
}

fn ties(dtype: &Dtype, target: Dtype, near: &Lanes<u64>, out: &mut Lanes<u64>) {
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
