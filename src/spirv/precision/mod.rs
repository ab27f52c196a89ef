//! The results that Vulkan permits one float instruction ("Precision and Operation of SPIR-V
//! Instructions"). The numbers and formulas are those of the op table's [`Bound`].
//!
//! An interval may hold too much but never too little, so a result outside it is a sure violation.
//! Throughout, `None` in place of an interval is any value.
//!
//! [`Bound`]: crate::reference::table::Bound

mod interval;
mod liberties;
mod over_intervals;
mod rule;

pub use interval::{Interval, ZEROS, is_tiny};
pub use liberties::{HALF, Liberties};
pub use over_intervals::can_bound;
use rule::PrecisionRule;

use crate::reference::table::TypedOp;

/// What the instruction for an op may give, for any operands in these intervals.
pub fn permitted(
    typed_op: TypedOp,
    operands: &[Interval],
    liberties: Liberties,
) -> Option<Interval> {
    let mut loosened = Vec::new();
    for (dtype, &operand) in typed_op.inputs().zip(operands) {
        let mut operand = liberties.with_ties(operand);
        if dtype.is_float() {
            operand = liberties.loosen(operand)?;
        }
        loosened.push(operand);
    }
    let rule = PrecisionRule::new(typed_op, liberties);
    if loosened.iter().any(|operand| operand.is_nan()) {
        let gives_nan = rule.bound().is_exact_or_rounded();
        return gives_nan.then_some(Interval::point(f64::NAN));
    }
    let result = match rule.stated_result(loosened[0]) {
        Some(stated) => stated,
        None => rule.apply(&loosened)?,
    };
    if typed_op.output(0).is_float() {
        liberties.loosen(result)
    } else {
        Some(result)
    }
}
