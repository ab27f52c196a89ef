//! Expression trees in the shapes that folding rules match: few leaves, which recur, under few ops,
//! which recur too.

use arbitrary::{Result, Unstructured};

use super::Subtree;
use crate::number::Dtype;
use crate::reference::Reference;
use crate::reference::table::{Op, TypedOp};

const MAX_DEPTH: usize = 4;
const FAVOURITES: [f64; 10] = [1.0, 2.0, -1.0, 0.0, 3.0, 0.5, 7.0, -2.0, 10.0, 41.0];

/// Any bytes make a tree, and it is total.
pub fn tree(bytes: &mut Unstructured, dtype: Dtype) -> Result<Subtree> {
    let ops = Subtree::ops(dtype);
    let vocabulary = Vocabulary {
        dtype,
        constants: [constant(bytes, dtype)?, constant(bytes, dtype)?],
        ops: [
            *bytes.choose(ops)?,
            *bytes.choose(ops)?,
            *bytes.choose(ops)?,
        ],
    };
    vocabulary.apply(bytes, MAX_DEPTH)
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

struct Vocabulary {
    dtype: Dtype,
    constants: [u64; 2],
    ops: [Op; 3],
}

impl Vocabulary {
    fn apply(&self, bytes: &mut Unstructured, depth: usize) -> Result<Subtree> {
        let dtype = self.dtype;
        let op = *bytes.choose(&self.ops)?;
        let typed_op = TypedOp { op, dtype };
        let mut parts = vec![self.part(bytes, depth - 1)?];
        if typed_op.domain().is_some() {
            let bits = *bytes.choose(&self.constants)?;
            let safe = [bits, bits % u64::from(dtype.bits)]
                .into_iter()
                .find(|&b| typed_op.admits([dtype.sign_bit(), b, 0, 0]));
            parts.push(Subtree::Constant(safe.unwrap_or(1)));
        } else if typed_op.arity() == 2 {
            parts.push(self.part(bytes, depth.min(2) - 1)?);
            parts.rotate_left(bytes.int_in_range(0..=1)?);
        }
        Ok(Subtree::Apply(op, parts))
    }

    fn part(&self, bytes: &mut Unstructured, depth: usize) -> Result<Subtree> {
        Ok(
            match bytes.int_in_range(0..=if depth == 0 { 5 } else { 15 })? {
                0 | 1 => Subtree::Operand(0),
                2 => Subtree::Operand(1),
                3..6 => Subtree::Constant(*bytes.choose(&self.constants)?),
                _ => self.apply(bytes, depth)?,
            },
        )
    }
}
