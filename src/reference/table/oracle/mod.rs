//! The table's source of truth: every op's meaning, on MPFR and GMP.

mod float;
mod integer;
mod semantics;

pub use float::of_reals;
use rug::Float;
use rug::float::Round;
pub use semantics::python_divmod;

use super::TypedOp;
use crate::reference::{Operands, Results, Truth};

/// The case must be in the op's domain.
pub fn truth(typed_op: TypedOp, operands: Operands) -> Truth {
    if !typed_op.dtype.is_float() && !typed_op.output(0).is_float() {
        return Truth {
            expected: integer::evaluate(typed_op, operands),
            value: None,
        };
    }
    let (first, second) = float::evaluate(typed_op, operands);
    let store = |index: usize, value: &Float| {
        let dtype = typed_op.output(index);
        match dtype.format() {
            Some(format) => format.round_real(value, Round::Nearest),
            None => value
                .to_integer_round(Round::Zero)
                .map_or(0, |(whole, _)| whole.to_u64_wrapping() & dtype.mask()),
        }
    };
    let expected = [store(0, &first), second.map_or(0, |value| store(1, &value))];
    Truth {
        expected,
        value: typed_op.output(0).is_float().then_some(first),
    }
}

pub fn expected(typed_op: TypedOp, operands: Operands) -> Results {
    truth(typed_op, operands).expected
}
