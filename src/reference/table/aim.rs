//! Rebuilding one operand from the others, so that the case lands on a discontinuity of its op.

use std::f64::consts::{FRAC_PI_2, LN_2};

use fastrand::Rng;

use super::{Aim, TypedOp};
use crate::number::lanes::{self, Aligned, LANES, Lanes, fill, vectorised};
use crate::number::{Dtype, power_of_two};
use crate::reference::{Aimed, Aimer, Block, Nudged};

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
        Aim::Quotients => among(&[
            Multiple(0.0),
            Multiple(0.0),
            Multiple(0.0),
            Multiple(0.0),
            Multiple(0.5),
            Divisor,
        ]),
        Aim::Wholes => among(&[Grid(0.0, 1.0), Grid(0.5, 1.0), Grid(-0.5, 1.0)]),
        Aim::Neighbours => among(&[Equal, HalfStep]),
        Aim::Products => Product,
        Aim::Landmarks => among(&[
            Grid(0.0, FRAC_PI_2),
            Grid(0.0, LN_2 / 2.0),
            Grid(0.0, 0.125),
        ]),
        Aim::Ties(target) if target.is_float() => Tie(target),
        Aim::Ties(_) => among(&[Grid(0.0, 1.0), Grid(0.5, 1.0)]),
    }
}

#[derive(Clone, Copy)]
struct Relation {
    rule: Rule,
    /// The one that it rebuilds.
    operand: usize,
    /// For integers: take the multiple of b next to a, which also reaches the multiples at the
    /// type's limits.
    nearest: bool,
}

#[repr(C, align(64))]
pub struct TableAimer {
    rebuilt: Lanes<u64>,
    values: [Lanes<f64>; 3],
    typed_op: TypedOp,
    relation: Relation,
}

impl TableAimer {
    pub fn new(typed_op: TypedOp) -> Self {
        let relation = Relation {
            rule: Rule::Equal,
            operand: 0,
            nearest: false,
        };
        Self {
            rebuilt: [0; LANES],
            values: [[0.0; LANES]; 3],
            typed_op,
            relation,
        }
    }
}

impl Aimer for TableAimer {
    fn choose(&mut self, pick: u8, rng: &mut Rng) -> bool {
        let rule = rule(self.typed_op.op.row().aim, pick);
        let either = rng.bool();
        let has_three = self.typed_op.arity() == 3;
        let operand = match rule {
            Rule::Equal if either && has_three => 2,
            Rule::Product if has_three => 2,
            Rule::Divisor | Rule::Equal | Rule::HalfStep | Rule::Product => 1,
            _ => 0,
        };
        self.relation = Relation {
            rule,
            operand,
            nearest: either && !self.typed_op.dtype.is_float(),
        };
        true
    }

    fn needs(&self, operand: usize, again: bool) -> bool {
        let Relation { rule, nearest, .. } = self.relation;
        let by_multiple = matches!(rule, Rule::Multiple(_));
        match operand == self.relation.operand {
            true => matches!(rule, Rule::Tie(_)) || (by_multiple && nearest),
            // New multiples of the same divisor are new cases.
            false => !(again && by_multiple),
        }
    }

    fn aim(&mut self, _: &Lanes<u64>, multiples: &Lanes<u64>, block: &mut Block) -> Aimed {
        let dtype = &self.typed_op.dtype;
        let Relation { rule, operand, .. } = self.relation;
        match rule {
            Rule::Equal => self.rebuilt = block[0],
            Rule::Tie(target) => ties(dtype, target, &block[0], &mut self.rebuilt),
            _ if dtype.is_float() => floats(
                dtype,
                self.relation,
                block,
                multiples,
                &mut self.values,
                &mut self.rebuilt,
            ),
            _ => integers(dtype, self.relation, block, multiples, &mut self.rebuilt),
        }
        block[operand] = self.rebuilt;
        // The sign of an addend that is meant to cancel must stay.
        let may_negate = operand != 2 || rule == Rule::Equal;
        Aimed {
            changed: std::array::from_fn(|index| index == operand),
            nudged: Some(Nudged {
                operand,
                may_negate,
            }),
        }
    }
}

vectorised! {
    fn floats(dtype: &Dtype, relation: Relation, block: &Block, multiples: &Lanes<u64>, scratch: &mut [Lanes<f64>; 3], out: &mut Lanes<u64>) {
        let Some(format) = dtype.format() else { return };
        let [other, k, values] = scratch;
        if !matches!(relation.rule, Rule::Grid(..)) {
            lanes::decode(dtype, &block[usize::from(relation.operand == 0)], other);
        }
        lanes::decode(dtype, if relation.operand == 2 { &block[1] } else { multiples }, k);
        let top = format.decode(format.max_finite());
        let bottom = format.min_normal();
        match relation.rule {
            Rule::Multiple(offset) => fill(values, |i| (k[i] + offset) * other[i]),
            Rule::Divisor => fill(values, |i| other[i] / k[i]),
            Rule::Grid(offset, step) => fill(values, |i| (k[i] + offset) * step),
            Rule::HalfStep => fill(values, |i| (k[i] - 0.5) * format.ulp(other[i])),
            Rule::Product if relation.operand == 2 => fill(values, |i| -other[i] * k[i]),
            _ => fill(values, |i| (if i % 2 == 0 { top } else { bottom }) / other[i]),
        }
        lanes::encode(dtype, values, out);
    }
}

vectorised! {
    fn integers(dtype: &Dtype, relation: Relation, block: &Block, k: &Lanes<u64>, out: &mut Lanes<u64>) {
        let Relation { rule, nearest, .. } = relation;
        let [a, b, ..] = block;
        let [top, bottom] = &mut Aligned([[0; LANES]; 2]).0;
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
    let Some(format) = target.format() else {
        return;
    };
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
