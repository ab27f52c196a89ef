//! One float instruction on every conformant device at once.

use rspirv::spirv::GlslStd450Op as Glsl;

use super::arithmetic::Site;
use super::float_table::{comparison_with_nan, gives_whole_numbers};
use super::machine::Machine;
use super::precision::{self, Liberties};
use super::rearrangement::Terms;
use super::span::{Span, ZEROS};
use super::uncertain::Range;
use super::value::{Name, Scalar};
use crate::number::Dtype;
use crate::reference::table::{Bound, Op, TypedOp};

/// A float instruction with the values that its operands may have.
#[derive(Clone)]
pub struct Operation {
    pub site: Site,
    pub signature: TypedOp,
    pub liberties: Liberties,
    pub spans: Vec<Span>,
}

impl Operation {
    /// The outcome of a comparison that meets NaN.
    pub fn unordered(&self) -> Option<bool> {
        comparison_with_nan(self.site.name).filter(|_| self.spans.iter().any(|span| span.is_nan()))
    }

    /// `None` is any value.
    pub fn permitted(&self) -> Option<Span> {
        match self.unordered() {
            Some(holds) => self
                .liberties
                .keeps_specials
                .then(|| Span::point(f64::from(u8::from(holds)))),
            None => precision::permitted(self.signature, &self.spans, self.liberties),
        }
    }

    /// GLSL.std.450 lets Ldexp give zero whenever its exponent is below the format's least.
    pub fn scales_far_down(&self) -> bool {
        let least = self
            .signature
            .dtype
            .format()
            .map(|format| f64::from(format.min_exponent()));
        self.signature.op == Op::Ldexp && least.is_some_and(|least| self.spans[1].low < least)
    }

    fn selects(&self) -> bool {
        matches!(self.signature.op, Op::Fmin | Op::Fmax | Op::Clip)
    }

    fn may_flush(&self, dtype: Dtype, span: Span) -> bool {
        !self.liberties.keeps_subnormals
            && dtype
                .format()
                .is_some_and(|format| span.may_be_tiny(format))
    }
}

impl Machine<'_, '_> {
    pub fn conformant(
        &mut self,
        mut operation: Operation,
        arguments: &[(Scalar, Dtype)],
    ) -> Scalar {
        if !precision::can_bound(
            operation.signature.op,
            &operation.spans,
            operation.liberties,
        ) {
            for (span, &(scalar, dtype)) in operation.spans.iter_mut().zip(arguments) {
                match self.settle(scalar) {
                    Ok(bits) => *span = Span::of(dtype, bits),
                    Err(_) if span.is_nan() => {}
                    Err(unknown) => return unknown,
                }
            }
        }
        self.select_beside_nan(&mut operation);
        let Operation {
            signature,
            liberties,
            ..
        } = operation;
        let operand = operation.spans[0];
        // Frexp of zero is its operand, which a device may have flushed only to look at.
        if signature.op == Op::Frexp
            && operation.may_flush(signature.dtype, operand)
            && self.choose(2) == 1
        {
            return arguments[0].0;
        }
        if operation.scales_far_down() && self.choose(2) == 1 {
            return self.within(Range::new(ZEROS, signature.dtype));
        }
        let Some(span) = self.with_flushes(&operation) else {
            return Scalar::Free;
        };
        let output = signature.output(0);
        // With no rounding mode the span holds the operand already.
        let may_drop =
            liberties.drops_conversion && liberties.rounding.is_some() && output.is_float();
        if may_drop && !span.is_nan() && span != operand && self.choose(2) == 1 {
            return self.within(Range::new(operand, output));
        }
        let range = Range {
            whole: gives_whole_numbers(signature.op),
            ..Range::new(span, output)
        };
        if liberties.rearranges && self.search().is_some_and(|search| search.rearranges) {
            return self.rearranged(&operation, arguments, range);
        }
        self.any_of(range)
    }

    /// GLSL.std.450 says what these give for NaN: FMin either operand, NMin the other one, FSign a sign.
    pub fn select_beside_nan(&mut self, operation: &mut Operation) {
        if !operation.liberties.keeps_nan || !operation.spans.iter().any(|span| span.is_nan()) {
            return;
        }
        if operation.signature.op == Op::Sign {
            operation.spans[0] = Span {
                low: -1.0,
                high: 1.0,
            };
        } else if operation.selects() {
            let mut results: Vec<_> = operation
                .spans
                .iter()
                .copied()
                .filter(|span| !span.is_nan())
                .collect();
            let prefers_numbers = matches!(
                operation.site.name,
                Name::Glsl(Glsl::NMin | Glsl::NMax | Glsl::NClamp)
            );
            if results.is_empty() || !prefers_numbers {
                results.push(Span::point(f64::NAN));
            }
            operation.spans.fill(results[self.choose(results.len())]);
        }
    }

    /// The permitted results, either as one span or with each flush as a path of its own.
    fn with_flushes(&mut self, operation: &Operation) -> Option<Span> {
        let signature = operation.signature;
        let output = signature.output(0);
        let flushable =
            |index: &usize| operation.may_flush(signature.input(*index), operation.spans[*index]);
        let flushable: Vec<_> = (0..operation.spans.len()).filter(flushable).collect();
        let can_split = matches!(
            signature.op.row().vulkan,
            Bound::Exact | Bound::Rounded | Bound::Division
        ) && !operation.liberties.relaxed;
        // These jump at zero, so one span would hold far too much.
        let jumps = matches!(signature.op, Op::Frexp | Op::Floor | Op::Ceil | Op::Fract)
            && !flushable.is_empty();
        if !can_split || !(jumps || self.search().is_some_and(|search| search.splits_flushes)) {
            let span = operation.permitted()?;
            self.made_flush_span |=
                can_split && (!flushable.is_empty() || operation.may_flush(output, span));
            return Some(span);
        }
        let mut split = operation.clone();
        split.liberties.keeps_subnormals = true;
        for &index in &flushable {
            if self.choose(2) == 0 {
                split.spans[index] = ZEROS;
            }
        }
        let span = split.permitted()?;
        if operation.selects() && span.holds_zero() && !flushable.is_empty() && self.choose(2) == 1
        {
            let unflushed = operation.spans[flushable[self.choose(flushable.len())]];
            return Some(unflushed.tiny_part(output.format()?));
        }
        // A result that only rounds up to the least normal value may be flushed too.
        let is_flushed =
            operation.may_flush(output, span.inward_by_a_step()) && self.choose(2) == 0;
        Some(if is_flushed { ZEROS } else { span })
    }

    fn rearranged(
        &mut self,
        operation: &Operation,
        arguments: &[(Scalar, Dtype)],
        range: Range,
    ) -> Scalar {
        let terms_of = |(&(scalar, _), &span): (&(Scalar, Dtype), &Span)| match scalar {
            Scalar::Within(index) => self.ranges[index].terms.unwrap_or(Terms::single(span)),
            _ => Terms::single(span),
        };
        let operands: Vec<_> = arguments
            .iter()
            .zip(&operation.spans)
            .map(terms_of)
            .collect();
        let terms = Terms::of(operation.signature.op, &operands, &operation.spans);
        let (Some(terms), Some(format)) = (terms, operation.liberties.format(range.dtype)) else {
            return self.any_of(range);
        };
        match terms.widen(range.span, format) {
            Some(span) => self.within(Range {
                span,
                terms: Some(terms),
                ..range
            }),
            None => Scalar::Free,
        }
    }
}
