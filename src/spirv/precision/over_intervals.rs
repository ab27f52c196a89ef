//! What an instruction may give for whole intervals of operands.

use std::f64::consts::FRAC_PI_2;

use rug::Float;
use rug::float::Round;

use super::interval::Interval;
use super::liberties::Liberties;
use super::rule::{OperandRole, OperandValues, PrecisionRule};
use crate::reference::table::{Bound, Op, Term};
use crate::spirv::opcode::Opcode;

/// The result of a comparison that may go either way.
const FALSE_OR_TRUE: Interval = Interval {
    low: 0.0,
    high: 1.0,
};

/// Whether one interval can say what an op gives over these. If not, their members must be tried
/// one by one.
pub fn can_bound(op: Op, operands: &[Interval], liberties: Liberties) -> bool {
    if are_points(operands) || operands.iter().any(|operand| operand.is_nan()) {
        return true;
    }
    match (op, operands) {
        (Op::Frexp, _) => false,
        (Op::Fract, [a]) => a.low.floor() == a.high.floor(),
        (Op::Modf, [a]) => a.low.trunc() == a.high.trunc(),
        _ if !liberties.keeps_specials => true,
        // No interval holds both numbers and the NaN of inf - inf or 0·inf.
        (Op::Add | Op::Subtract, [a, b]) => a.is_finite() || b.is_finite(),
        (Op::Multiply, [a, b]) => {
            let may_give_nan =
                (a.holds_zero() && !b.is_finite()) || (b.holds_zero() && !a.is_finite());
            !may_give_nan
        }
        // The error grows with the operand, up to the last finite one.
        (Op::Exp | Op::Exp2, [a]) => a.is_finite(),
        _ => true,
    }
}

fn are_points(operands: &[Interval]) -> bool {
    operands.iter().all(|operand| operand.is_point())
}

impl PrecisionRule {
    pub fn apply(self, operands: &[Interval]) -> Option<Interval> {
        let mut result = match self.bound() {
            Bound::Inherited(formula) => self.inherited(formula, operands)?,
            _ => self.over_corners(operands)?,
        };
        match (self.op, operands) {
            (Op::Divide, &[a, b]) if self.liberties.rearranges => {
                result = result.hull(self.times_reciprocal(a, b)?);
            }
            // A device may flush the operands to compare them, and still give one back as it was.
            (Op::Fmin | Op::Fmax | Op::Clip, _) if result.holds_zero() => {
                for &operand in operands {
                    if self.liberties.may_flush(operand, self.input) {
                        result = result.hull(operand.tiny_part(self.input?));
                    }
                }
            }
            _ => {}
        }
        Some(self.liberties.with_flushes(result, self.output))
    }

    fn times_reciprocal(self, dividend: Interval, divisor: Interval) -> Option<Interval> {
        let reciprocal = self.over_corners(&[Interval::point(1.0), divisor])?;
        let reciprocal = self.liberties.with_flushes(reciprocal, self.output);
        self.formula_step(Op::Multiply, &[dividend, reciprocal])
    }

    /// An op that is monotonic in each operand, on either side of zero, has its extremes at the
    /// intervals' ends and zeros.
    fn over_corners(self, operands: &[Interval]) -> Option<Interval> {
        let role = if are_points(operands) {
            OperandRole::Point
        } else {
            OperandRole::Corner
        };
        let are_finite = operands.iter().all(|operand| operand.is_finite());
        match (self.op, operands) {
            // The ends may have a bound, though a subnormal divisor between them has none.
            (Op::Divide, [_, divisor]) if divisor.may_be_tiny(self.input?) => return None,
            (Op::Atan | Op::Atan2, _) if !are_finite => return None,
            (Op::Fract | Op::Modf | Op::Frexp, _)
                if !can_bound(self.op, operands, self.liberties) =>
            {
                return None;
            }
            (Op::Equal | Op::NotEqual, [a, b]) if role != OperandRole::Point && a.overlaps(*b) => {
                return Some(FALSE_OR_TRUE);
            }
            _ => {}
        }
        let mut results = Vec::new();
        for corner in self.corners(operands) {
            results.push(self.at(corner, role)?);
        }
        let nans = results.iter().filter(|result| result.is_nan()).count();
        if nans != 0 && nans != results.len() {
            return None;
        }
        results.into_iter().reduce(Interval::hull)
    }

    /// Every combination of the operands' critical values.
    fn corners(self, operands: &[Interval]) -> Vec<OperandValues> {
        let mut corners = vec![OperandValues::default()];
        for (index, &operand) in operands.iter().enumerate() {
            let values = self.critical_values(index, operand);
            for mut corner in std::mem::take(&mut corners) {
                for &value in &values {
                    corner[index] = value;
                    corners.push(corner);
                }
            }
        }
        corners
    }

    /// The values of one operand at which the result may have an extreme.
    fn critical_values(self, index: usize, operand: Interval) -> Vec<f64> {
        let is_exponent = self.op == Op::Ldexp && index == 1;
        let format = if is_exponent { None } else { self.input };
        let with_flushes = self.liberties.with_flushes(operand, format);
        let mut values = vec![operand.low, operand.high];
        for zero in [-0.0, 0.0] {
            if with_flushes.contains(zero) {
                values.push(zero);
            }
        }
        for peak in [-FRAC_PI_2, FRAC_PI_2] {
            if self.op == Op::Sin && operand.contains(peak) {
                values.push(peak);
            }
        }
        values.sort_by(f64::total_cmp);
        values.dedup_by_key(|value| value.to_bits());
        values
    }

    /// "Inherited from": as far from the true value, either way, as the formula can get.
    fn inherited(self, formula: &Term, operands: &[Interval]) -> Option<Interval> {
        let reach = match (self.op, formula) {
            // The dividend is 1, so multiplying by a reciprocal is no other way to divide.
            (Op::Sqrt, Term::Divide(one, root)) => {
                let one = self.evaluate(one, operands)?;
                let root = self.evaluate(root, operands)?;
                let division = self.with(Op::Divide, self.liberties);
                division.over_corners(&[one, root])?
            }
            _ => self.evaluate(formula, operands)?,
        };
        // Longer formulas have equivalent forms that count too. Twice the error stands in for them.
        let margin = match self.op {
            Op::Fma | Op::Sqrt => 1.0,
            _ => 2.0,
        };
        if !are_points(operands) {
            let error = (reach.high - reach.low) * margin;
            let low = self.around(&Float::with_val(53, reach.low), error)?;
            let high = self.around(&Float::with_val(53, reach.high), error)?;
            return Some(low.hull(high));
        }
        let values: Vec<_> = operands.iter().map(|operand| operand.high).collect();
        let value = self.true_value(&values)?;
        let error = distance(&value, reach.low).max(distance(&value, reach.high)) * margin;
        // The hull keeps the formula's own ends inside, however the subtractions round.
        Some(self.around(&value, error)?.hull(reach))
    }

    /// All that a formula may give, with each of its instructions as far off as it may be.
    fn evaluate(self, term: &Term, operands: &[Interval]) -> Option<Interval> {
        let of = |part: &Term| self.evaluate(part, operands);
        match term {
            Term::X => Some(operands[0]),
            Term::Y => Some(operands[1]),
            Term::Z => Some(operands[2]),
            Term::One => Some(Interval::point(1.0)),
            Term::Negate(a) => self.formula_step(Op::Negative, &[of(a)?]),
            Term::Square(a) => self.formula_step(Op::Multiply, &[of(a)?, of(a)?]),
            Term::Halve(a) => self.formula_step(Op::Multiply, &[of(a)?, Interval::point(0.5)]),
            Term::Add(a, b) => self.formula_step(Op::Add, &[of(a)?, of(b)?]),
            Term::Subtract(a, b) => self.formula_step(Op::Subtract, &[of(a)?, of(b)?]),
            Term::Multiply(a, b) => self.formula_step(Op::Multiply, &[of(a)?, of(b)?]),
            Term::Divide(a, b) => self.formula_step(Op::Divide, &[of(a)?, of(b)?]),
            Term::Call(function, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(of).collect::<Option<_>>()?;
                self.formula_step(Opcode::Glsl(*function).float_op()?, &arguments)
            }
        }
    }

    /// A formula may always be rearranged, and NaN or infinity on the way permits anything.
    fn formula_step(self, op: Op, operands: &[Interval]) -> Option<Interval> {
        let liberties = Liberties {
            rearranges: true,
            keeps_subnormals: self.liberties.keeps_subnormals,
            ..Liberties::default()
        };
        liberties.loosen(self.with(op, liberties).apply(operands)?)
    }
}

/// Rounded up.
fn distance(value: &Float, other: f64) -> f64 {
    let difference = Float::with_val(128, value - other);
    difference.abs().to_f64_round(Round::Up)
}
