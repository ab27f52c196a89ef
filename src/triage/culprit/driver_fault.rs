//! The words for an instruction that is wrong by itself, and the rule that it breaks.
//!
//! The words are a bug's key, so they must be the same for every example of it. Each test here
//! comes before those that some of its examples would pass too.

use super::alone::{Answer, Prober};
use super::subject::works_on_floats;
use crate::device::runner::RunResult;
use crate::kernel::Form;
use crate::number::Dtype;
use crate::reference::table::{Bound, Family, Op, oracle};
use crate::spirv::EmulatedStep;

/// Operands that no sound implementation treats apart. Integers get their whole parts.
const ORDINARY_CASES: [[f64; 3]; 5] = [
    [1.7, 1.3, 2.9],
    [7.3, 3.1, 9.2],
    [0.6, 2.2, 5.4],
    [5.8, 4.7, 6.1],
    [2.4, 1.9, 3.6],
];

/// What is said of a bounded instruction that misses its bound on no particular kind of operand.
pub const INACCURATE: &str = "is less accurate than Vulkan requires";
pub const SUBNORMAL_OPERAND: &str = "is wrong for a subnormal operand";

pub fn name(prober: &mut Prober, step: &EmulatedStep, answer: &Answer) -> RunResult<String> {
    let form = answer.case.form;
    let unfolded = Form::buffers(form.arity, form.mode);
    let words = if form.has_constants() && !fails(prober, step, unfolded)? {
        with_constants(step, form)
    } else if fails_on_ordinary_operands(prober, step, unfolded)? {
        in_general(step)
    } else {
        for_some_operands(step, answer.result)
    };
    Ok(format!("{} {words}", step.instruction))
}

fn fails(prober: &mut Prober, step: &EmulatedStep, form: Form) -> RunResult<bool> {
    let answer = prober.run(step, form)?;
    Ok(answer.is_some_and(|answer| answer.is_forbidden()))
}

fn fails_on_ordinary_operands(
    prober: &mut Prober,
    step: &EmulatedStep,
    form: Form,
) -> RunResult<bool> {
    let mut failures = 0;
    for values in ORDINARY_CASES {
        let mut ordinary = *step;
        for (index, dtype) in step.typed_op.inputs().enumerate() {
            ordinary.operands[index] = dtype.nearest(values[index]);
        }
        failures += usize::from(fails(prober, &ordinary, form)?);
    }
    Ok(2 * failures > ORDINARY_CASES.len())
}

fn with_constants(step: &EmulatedStep, form: Form) -> &'static str {
    let is_constant = form.constants();
    let is_constant_zero = |(index, (dtype, bits)): (usize, (Dtype, u64))| {
        is_constant[index] && dtype.to_f64(bits) == 0.0
    };
    let divides = step.typed_op.op.row().family == Family::Division;
    let mut operands = step.typed_operands().enumerate();
    match operands.by_ref().filter(|&it| is_constant_zero(it)).last() {
        Some((1, _)) if divides => "is wrong for a constant zero divisor",
        Some(_) => "is wrong for a constant zero",
        None if !is_constant[..form.arity].contains(&false) => "is wrong when it is folded",
        None => "is wrong for a constant operand",
    }
}

fn in_general(step: &EmulatedStep) -> &'static str {
    if works_on_floats(step) && !bound(step).is_exact_or_rounded() {
        INACCURATE
    } else {
        "is wrong"
    }
}

fn for_some_operands(step: &EmulatedStep, result: u64) -> &'static str {
    let op = step.typed_op.op;
    let dtype = step.result_dtype();
    let operands: Vec<_> = step.typed_operands().collect();
    let any_operand = |test: fn(f64) -> bool| {
        let mut floats = operands.iter().filter(|(dtype, _)| dtype.is_float());
        floats.any(|&(dtype, bits)| test(dtype.to_f64(bits)))
    };
    if !works_on_floats(step) {
        let is_negative = |&(dtype, bits): &(Dtype, u64)| dtype.ordinal(bits) < 0;
        if operands.iter().any(is_negative) {
            return "is wrong for a negative operand";
        }
        return in_general(step);
    }
    let is_neighbour = dtype.ordinal(result).abs_diff(dtype.ordinal(step.ideal)) == 1;
    if op.row().family == Family::Rounding && any_operand(|x| x.fract().abs() > 0.0) {
        if dtype.same(result, step.operands[0]) {
            return "returns its operand unrounded";
        }
        if op == Op::Round && any_operand(|x| x.fract().abs() == 0.5) {
            return "is wrong on ties";
        }
    }
    if is_other_zero(step, result) {
        "gives the wrong zero"
    } else if any_operand(|x| !x.is_finite()) {
        "is wrong for an infinite or NaN operand"
    } else if rounds_twice(step, result) {
        "rounds twice"
    } else if is_neighbour && bound(step) == Bound::Rounded && op != Op::Ldexp {
        "rounds the wrong way"
    } else if op == Op::Ldexp && is_tiny_result(step) {
        "is wrong for a subnormal result"
    } else if operands.iter().any(|&(own, bits)| own.is_subnormal(bits)) {
        SUBNORMAL_OPERAND
    } else if any_operand(|x| x == 0.0) {
        "is wrong for a zero operand"
    } else if is_tiny_result(step) {
        "is wrong for a subnormal result"
    } else if step.meets(|x| !x.is_finite()) {
        "is wrong for an infinite or NaN result"
    } else {
        in_general(step)
    }
}

fn bound(step: &EmulatedStep) -> Bound {
    step.typed_op.op.row().vulkan
}

fn is_other_zero(step: &EmulatedStep, result: u64) -> bool {
    let dtype = step.result_dtype();
    dtype.is_float() && dtype.to_f64(result) == 0.0 && dtype.to_f64(step.ideal) == 0.0
}

/// Whether the true result lies between zero and the least normal value.
fn is_tiny_result(step: &EmulatedStep) -> bool {
    let truth = oracle::truth(step.typed_op, step.operands);
    let (Some(value), Some(format)) = (truth.value, step.result_dtype().format()) else {
        return false;
    };
    !value.is_zero() && value.abs() < format.min_normal()
}

/// Whether a conversion gives what one by way of f32 would.
fn rounds_twice(step: &EmulatedStep, result: u64) -> bool {
    let single = Dtype::F32.nearest(step.typed_op.dtype.to_f64(step.operands[0]));
    let converts = matches!(step.typed_op.op, Op::Cast(target) if target.is_float());
    converts && result == step.result_dtype().nearest(Dtype::F32.to_f64(single))
}

/// What Vulkan asks of the step. `result` is `None` if it was never stored.
pub fn broken_rule(step: &EmulatedStep, result: Option<u64>) -> String {
    const PRESERVED: &str = "the module preserves them, by SignedZeroInfNanPreserve or its \
                             fast-math flags";
    let instruction = step.instruction;
    if !works_on_floats(step) {
        return format!("SPIR-V defines the result of {instruction} exactly");
    }
    let rule = if result.is_some_and(|result| is_other_zero(step, result)) {
        format!("must keep the signs of zeros when {PRESERVED}")
    } else if step.keeps_specials() && step.meets(|x| !x.is_finite()) {
        format!("must give IEEE 754's infinities and NaN when {PRESERVED}")
    } else {
        match bound(step) {
            Bound::Exact => "must be exact".into(),
            Bound::Rounded => "must be correctly rounded".into(),
            Bound::Inherited(formula) => format!("must be as accurate as {formula}"),
            limit => format!("must be within {limit}"),
        }
    };
    let has_subnormal = step
        .typed_operands()
        .any(|(own, bits)| own.is_subnormal(bits));
    match result {
        None => format!("{instruction} never stores its result, but {rule}"),
        Some(_) if has_subnormal && step.may_flush() => {
            format!("{instruction} {rule}, or flush a subnormal to zero")
        }
        Some(_) => format!("{instruction} {rule}"),
    }
}
