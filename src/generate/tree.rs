//! Expression trees in the shapes that folding rules match: few leaves, which recur, under few ops, which recur too.

use arbitrary::{Result, Unstructured};

use crate::number::Dtype;
use crate::op::{Formula, Op, Signature};

const MAX_DEPTH: usize = 4;
const FAVOURITES: [f64; 10] = [1.0, 2.0, -1.0, 0.0, 3.0, 0.5, 7.0, -2.0, 10.0, 41.0];

/// Any bytes make a tree, and it is total.
pub fn tree(bytes: &mut Unstructured, dtype: Dtype) -> Result<Formula> {
    let ops = Formula::ops(dtype);
    let stock = Stock {
        dtype,
        constants: [constant(bytes, dtype)?, constant(bytes, dtype)?],
        ops: [*bytes.choose(ops)?, *bytes.choose(ops)?, *bytes.choose(ops)?],
    };
    stock.apply(bytes, MAX_DEPTH)
}

fn constant(bytes: &mut Unstructured, dtype: Dtype) -> Result<u64> {
    let (least, greatest) = dtype.finite_ordinals();
    Ok(match bytes.int_in_range(0..=7)? {
        0..3 => dtype.nearest(*bytes.choose(&FAVOURITES)?),
        3 => dtype.nearest(f64::from(bytes.int_in_range(0..=dtype.bits - 1)?).exp2()),
        4 => dtype.nearest(f64::from(bytes.int_in_range(-1000..=1000)?)),
        5 => dtype.at_ordinal(*bytes.choose(&[least, least + 1, greatest - 1, greatest])?),
        _ => dtype.at_ordinal(bytes.int_in_range(least..=greatest)?),
    })
}

struct Stock {
    dtype: Dtype,
    constants: [u64; 2],
    ops: [Op; 3],
}

impl Stock {
    fn apply(&self, bytes: &mut Unstructured, depth: usize) -> Result<Formula> {
        let (dtype, op) = (self.dtype, *bytes.choose(&self.ops)?);
        let (signature, mut parts) = (Signature { op, dtype }, vec![self.part(bytes, depth - 1)?]);
        if signature.restriction().is_some() {
            let bits = *bytes.choose(&self.constants)?;
            let safe =
                [bits, bits % u64::from(dtype.bits)].into_iter().find(|&b| signature.admits([dtype.sign_bit(), b, 0]));
            parts.push(Formula::Constant(safe.unwrap_or(1)));
        } else if signature.arity() == 2 {
            parts.push(self.part(bytes, depth.min(2) - 1)?);
            parts.rotate_left(bytes.int_in_range(0..=1)?);
        }
        Ok(Formula::Apply(op, parts))
    }

    fn part(&self, bytes: &mut Unstructured, depth: usize) -> Result<Formula> {
        Ok(match bytes.int_in_range(0..=if depth == 0 { 5 } else { 15 })? {
            0 | 1 => Formula::Operand(0),
            2 => Formula::Operand(1),
            3..6 => Formula::Constant(*bytes.choose(&self.constants)?),
            _ => self.apply(bytes, depth)?,
        })
    }
}
