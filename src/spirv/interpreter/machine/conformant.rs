//! One float instruction on every conformant device at once.

use rspirv::spirv::GlslStd450Op as Glsl;

use super::Machine;
use crate::reference::table::{Bound, Op};
use crate::spirv::interpreter::operation::FloatOperation;
use crate::spirv::interpreter::rearrangement::Terms;
use crate::spirv::interpreter::value::{OrPassOn, Scalar, TypedScalar};
use crate::spirv::interpreter::value_set::ValueSet;
use crate::spirv::opcode::Opcode;
use crate::spirv::precision::{Interval, ZEROS, can_bound};

const ANY_SIGN: Interval = Interval {
    low: -1.0,
    high: 1.0,
};

impl Machine<'_, '_> {
    pub(super) fn on_conformant_devices(
        &mut self,
        mut operation: FloatOperation,
        arguments: &[TypedScalar],
    ) -> Scalar {
        if let Err(unknown) = self.make_boundable(&mut operation, arguments) {
            return unknown;
        }
        self.select_beside_nan(&mut operation);
        let typed_op = operation.typed_op;
        let output = typed_op.output(0);
        // Frexp of zero is its operand, which a device may have flushed only to look at.
        let may_give_operand =
            typed_op.op == Op::Frexp && !operation.flushable_operands().is_empty();
        if may_give_operand && self.on_second_path() {
            return arguments[0].scalar;
        }
        if operation.scales_far_down() && self.on_second_path() {
            return self.add_value_set(ValueSet::new(ZEROS, output));
        }
        let Some(result) = self.permitted_on_this_path(&operation) else {
            return Scalar::Free;
        };
        if dropping_would_show(&operation, result) && self.on_second_path() {
            return self.add_value_set(ValueSet::new(operation.operands[0], output));
        }
        let mut results = ValueSet::new(result, output);
        results.whole = operation.gives_whole_numbers();
        let search_rearranges = self.search().is_some_and(|options| options.rearranges);
        if search_rearranges && operation.liberties.rearranges {
            return self.rearranged(&operation, arguments, results);
        }
        self.one_of(results)
    }

    /// Where no interval can hold the results for all the operands' values, picks one of each.
    fn make_boundable(
        &mut self,
        operation: &mut FloatOperation,
        arguments: &[TypedScalar],
    ) -> OrPassOn<()> {
        let op = operation.typed_op.op;
        if can_bound(op, &operation.operands, operation.liberties) {
            return Ok(());
        }
        for (operand, argument) in operation.operands.iter_mut().zip(arguments) {
            *operand = Interval::of(argument.dtype, self.pick_bits(argument.scalar)?);
        }
        Ok(())
    }

    /// GLSL.std.450 says what these give for NaN: FMin either operand, NMin the other one, and
    /// FSign a sign. This replaces the operands by ones that have this path's result.
    pub(super) fn select_beside_nan(&mut self, operation: &mut FloatOperation) {
        if !operation.liberties.keeps_nan || !operation.meets_nan() {
            return;
        }
        if operation.typed_op.op == Op::Sign {
            operation.operands[0] = ANY_SIGN;
        } else if operation.selects() {
            let mut results = operation.operands.clone();
            results.retain(|operand| !operand.is_nan());
            let prefers_numbers = matches!(
                operation.opcode,
                Opcode::Glsl(Glsl::NMin | Glsl::NMax | Glsl::NClamp)
            );
            if results.is_empty() || !prefers_numbers {
                results.push(Interval::point(f64::NAN));
            }
            operation.operands.fill(results[self.choose(results.len())]);
        }
    }

    /// The permitted results, either as one interval or with each flush as a path of its own.
    fn permitted_on_this_path(&mut self, operation: &FloatOperation) -> Option<Interval> {
        let bound = operation.bound();
        let has_tight_bound = bound.is_exact_or_rounded() || bound == Bound::Division;
        if !has_tight_bound || operation.liberties.relaxed {
            return operation.permitted();
        }
        let may_flush_operand = !operation.flushable_operands().is_empty();
        // These jump at zero, so one interval would hold far too much.
        let jumps = matches!(
            operation.typed_op.op,
            Op::Frexp | Op::Floor | Op::Ceil | Op::Fract
        );
        let search_splits = self.search().is_some_and(|options| options.splits_flushes);
        if search_splits || (jumps && may_flush_operand) {
            return self.fork_at_flushes(operation);
        }
        let result = operation.permitted()?;
        self.spans_a_flush |= may_flush_operand || operation.may_flush_result(result);
        Some(result)
    }

    fn fork_at_flushes(&mut self, operation: &FloatOperation) -> Option<Interval> {
        let flushable = operation.flushable_operands();
        let mut on_this_path = operation.clone();
        on_this_path.liberties.keeps_subnormals = true;
        for &index in &flushable {
            if self.on_first_path() {
                on_this_path.operands[index] = ZEROS;
            }
        }
        let result = on_this_path.permitted()?;
        // A device may flush the operands to compare them, and still give one back as it was.
        let may_give_operand = operation.selects() && result.holds_zero() && !flushable.is_empty();
        if may_give_operand && self.on_second_path() {
            let index = flushable[self.choose(flushable.len())];
            let format = operation.typed_op.output(0).format()?;
            return Some(operation.operands[index].tiny_part(format));
        }
        // A result that only rounds up to the least normal value may be flushed too.
        if operation.may_flush_result(result.inward_by_a_step()) && self.on_first_path() {
            return Some(ZEROS);
        }
        Some(result)
    }

    /// The results, widened to hold those of every grouping of the arithmetic so far.
    fn rearranged(
        &mut self,
        operation: &FloatOperation,
        arguments: &[TypedScalar],
        mut results: ValueSet,
    ) -> Scalar {
        let mut operand_terms = Vec::new();
        for (argument, &operand) in arguments.iter().zip(&operation.operands) {
            let known = match argument.scalar {
                Scalar::OneOf(set) => self.value_sets[set].terms,
                _ => None,
            };
            operand_terms.push(known.unwrap_or(Terms::single(operand)));
        }
        let terms = Terms::of(operation.typed_op.op, &operand_terms, &operation.operands);
        let (Some(terms), Some(format)) = (terms, operation.liberties.format(results.dtype)) else {
            return self.one_of(results);
        };
        let Some(widened) = terms.widen(results.interval, format) else {
            return Scalar::Free;
        };
        results.interval = widened;
        results.terms = Some(terms);
        self.add_value_set(results)
    }
}

/// Whether it is a conversion that may be dropped, and so give something outside `result`.
fn dropping_would_show(operation: &FloatOperation, result: Interval) -> bool {
    let liberties = operation.liberties;
    let may_drop = liberties.drops_conversion && operation.typed_op.output(0).is_float();
    // With no rounding mode, the result's interval holds the operand already.
    may_drop && liberties.rounding.is_some() && !result.is_nan() && result != operation.operands[0]
}
