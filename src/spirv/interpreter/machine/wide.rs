//! Instructions in a run where some have unbounded precision and range.

use rspirv::spirv::Op as Core;
use rug::Float;
use rug::float::Round;

use super::{DeviceModel, Machine};
use crate::number::Dtype;
use crate::reference::table::{Op, TypedOp, oracle};
use crate::spirv::interpreter::operation::{ScalarInstruction, WhichResult};
use crate::spirv::interpreter::value::{Scalar, TypedScalar};
use crate::spirv::interpreter::widening::{Loss, LossKind, WideValue, Widening};
use crate::spirv::opcode::Opcode;
use crate::spirv::query::float_types;
use crate::spirv::stop::{OrStop, Stop};

/// Enough bits for the exact sum of any two f64, and for that of any two products of f32.
const F64_PRECISION: u32 = 2432;
const F32_PRECISION: u32 = 768;
/// A result that is a short number but for so many last bits is that number: 3 · (1 / 3) is 1.
const NOISE_BITS: u32 = 128;
/// Wide values are held below 2 to this power, and above its reciprocal.
const MAX_EXPONENT: i32 = 1 << 20;
/// Bits that leave fewer zeros at the end of a float are not taken for a rounding.
const MIN_CUT_BITS: u32 = 4;

impl<'device> Machine<'_, 'device> {
    /// `None` unless it is a wide run.
    pub(super) fn widening(&self) -> Option<Widening<'device>> {
        match self.device {
            DeviceModel::Wide(widening) => Some(widening),
            _ => None,
        }
    }

    pub(super) fn wide_component(
        &mut self,
        instruction: ScalarInstruction,
        which: WhichResult,
        arguments: &[TypedScalar],
    ) -> OrStop<Scalar> {
        if let (Opcode::Core(Core::Bitcast), &[source]) = (instruction.opcode, arguments) {
            return Ok(self.wide_bitcast(instruction, source));
        }
        let result = match self.float_instruction(instruction, which, arguments) {
            Ok(Some(result)) => Ok(result),
            Ok(None) => self.wide_integer(instruction, which, arguments),
            Err(stop) => Err(stop),
        };
        if let Ok(Scalar::Poison(_)) | Err(Stop::Undefined(_)) = result
            && let Some(operands) = self.bits_of_all(arguments)
        {
            let known = &mut self.wide.undefined_operands;
            known.entry(instruction.id).or_insert(operands);
        }
        result
    }

    /// `None` if the op is to run as on the ideal device, with its operands rounded.
    pub(super) fn wide_float(
        &mut self,
        instruction: ScalarInstruction,
        typed_op: TypedOp,
        arguments: &[TypedScalar],
    ) -> Option<Scalar> {
        self.widening()?;
        let operands = self.reals_of(arguments)?;
        let op = typed_op.op;
        let is_huge = operands[0].get_exp() > Some(F64_PRECISION as i32);
        // Reducing a huge angle takes as many digits of pi as it has.
        let is_slow = is_huge && matches!(op, Op::Sin | Op::Cos | Op::Tan);
        if op == Op::Frexp || is_slow || operands.iter().any(Float::is_nan) {
            return None;
        }
        let mut exact = WideValue {
            value: self.exactly(op, &operands),
            dtype: typed_op.output(0),
        };
        if !exact.dtype.is_float() {
            self.truncate(instruction, arguments, &mut exact);
        }
        Some(self.narrow_or_keep(instruction, arguments, exact))
    }

    pub(super) fn exactly(&self, op: Op, operands: &[Float]) -> Float {
        let widths = float_types(&self.module.source);
        let has_f64 = widths.iter().any(|float| float.width == 64);
        let precision = if has_f64 {
            F64_PRECISION
        } else {
            F32_PRECISION
        };
        let operand = |index: usize| operands.get(index).cloned().unwrap_or(Float::new(2));
        let (value, _) = oracle::of_reals(op, precision, operand);
        let grows_fast = matches!(op, Op::Exp | Op::Exp2 | Op::Pow | Op::Sinh | Op::Cosh);
        let has_left_mpfr = grows_fast && operands.iter().all(Float::is_normal);
        let exponent = match value.get_exp() {
            Some(exponent) => exponent,
            None if has_left_mpfr && value.is_infinite() => MAX_EXPONENT,
            None if has_left_mpfr && value.is_zero() => -MAX_EXPONENT,
            None => return value,
        };
        if exponent.abs() >= MAX_EXPONENT {
            let limit = Float::with_val(2, 0.5) << (MAX_EXPONENT * exponent.signum());
            return limit.copysign(&value);
        }
        let short = Float::with_val(precision / 2, &value);
        if short == Float::with_val(precision - NOISE_BITS, &value) {
            short
        } else {
            value
        }
    }

    /// Makes a result whole, unless the experiment is to keep its fraction.
    pub(super) fn truncate(
        &mut self,
        instruction: ScalarInstruction,
        arguments: &[TypedScalar],
        exact: &mut WideValue,
    ) {
        if exact.value.is_integer() {
            return;
        }
        self.record_loss(instruction, arguments, LossKind::Fraction, exact);
        if !self.keeps_everything(instruction) {
            exact.value.trunc_mut();
        }
    }

    /// The result of an instruction whose exact value this is.
    pub(super) fn narrow_or_keep(
        &mut self,
        instruction: ScalarInstruction,
        arguments: &[TypedScalar],
        exact: WideValue,
    ) -> Scalar {
        let dtype = exact.dtype;
        let bits = exact.bits();
        let narrow = dtype.to_real(bits);
        if narrow == exact.value || exact.value.is_nan() {
            return Scalar::Bits(bits);
        }
        let kind = match dtype.format() {
            None => LossKind::Wrap,
            Some(_) if narrow.is_infinite() => LossKind::Overflow,
            Some(_) if narrow.is_zero() || dtype.is_subnormal(bits) => LossKind::Underflow,
            Some(_) => LossKind::Rounding,
        };
        self.record_loss(instruction, arguments, kind, &exact);
        match self.widening() {
            Some(widening) if (widening.is_exact)(instruction.id) => self.keep(exact),
            _ => Scalar::Bits(bits),
        }
    }

    fn keep(&mut self, value: WideValue) -> Scalar {
        self.wide.values.push(value);
        Scalar::Wide(self.wide.values.len() - 1)
    }

    fn keeps_everything(&self, instruction: ScalarInstruction) -> bool {
        let keeper = self.widening().and_then(|own| own.keeps_everything);
        keeper == Some(instruction.id)
    }

    fn record_loss(
        &mut self,
        instruction: ScalarInstruction,
        arguments: &[TypedScalar],
        kind: LossKind,
        exact: &WideValue,
    ) {
        let is_in_range = exact.value.get_exp().unwrap_or(0).abs() < MAX_EXPONENT;
        let loss = Loss {
            id: instruction.id,
            instruction: instruction.opcode,
            kind,
            operands: self.bits_of_all(arguments).unwrap_or_default(),
            dtype: exact.dtype,
            result: exact.bits(),
            exact: is_in_range.then(|| exact.value.clone()),
        };
        self.wide.record(loss);
    }

    /// A bitcast between types of one width.
    fn wide_bitcast(&mut self, instruction: ScalarInstruction, source: TypedScalar) -> Scalar {
        let (Some(value), Ok(bits)) = (self.real_of(source), self.pick_bits(source.scalar)) else {
            return source.scalar;
        };
        let dtype = instruction.result_dtype;
        if dtype.is_float() {
            return self.put_together(instruction, bits);
        }
        let Some(format) = source.dtype.format() else {
            return self.narrow_or_keep(instruction, &[source], WideValue { value, dtype });
        };
        let is_wide = matches!(source.scalar, Scalar::Wide(_));
        let rounds_again = self.widening().is_some_and(|own| own.rounds_again);
        // Rounding to odd makes the next rounding the only one that shows.
        let bits = if is_wide && rounds_again {
            format.round_real(&value, Round::Zero) | 1
        } else {
            bits
        };
        self.wide.taken_apart = Some(WideValue {
            value,
            dtype: source.dtype,
        });
        Scalar::Bits(bits)
    }

    /// The float with these bits. They may be the last one that was taken apart, cut short.
    fn put_together(&mut self, instruction: ScalarInstruction, bits: u64) -> Scalar {
        let dtype = instruction.result_dtype;
        let Some(whole) = self.wide.taken_apart.clone() else {
            return Scalar::Bits(bits);
        };
        if whole.dtype != dtype || !is_cut_short(dtype, bits, whole.bits()) {
            return Scalar::Bits(bits);
        }
        self.wide.record(Loss {
            id: instruction.id,
            instruction: instruction.opcode,
            kind: LossKind::LowBits,
            operands: vec![(dtype, whole.bits())],
            dtype,
            result: bits,
            exact: Some(whole.value.clone()),
        });
        if self.keeps_everything(instruction) {
            self.keep(whole)
        } else {
            Scalar::Bits(bits)
        }
    }

    fn real_of(&self, argument: TypedScalar) -> Option<Float> {
        match argument.scalar {
            Scalar::Bits(bits) => Some(argument.dtype.to_real(bits)),
            Scalar::Wide(index) => Some(self.wide.values[index].value.clone()),
            _ => None,
        }
    }

    /// `None` if one of them is undefined.
    pub(super) fn reals_of(&self, arguments: &[TypedScalar]) -> Option<Vec<Float>> {
        let reals = arguments.iter().map(|&argument| self.real_of(argument));
        reals.collect()
    }

    fn bits_of_all(&mut self, arguments: &[TypedScalar]) -> Option<Vec<(Dtype, u64)>> {
        let mut operands = Vec::new();
        for argument in arguments {
            operands.push((argument.dtype, self.pick_bits(argument.scalar).ok()?));
        }
        Some(operands)
    }
}

/// Whether `short` is a neighbour of `whole` among the floats with fewer bits.
fn is_cut_short(dtype: Dtype, short: u64, whole: u64) -> bool {
    let fraction_bits = dtype.format().map_or(0, |format| format.fraction_bits);
    let cut_bits = short.trailing_zeros().min(fraction_bits.saturating_sub(2));
    let is_finite = dtype.to_f64(whole).is_finite();
    is_finite && cut_bits >= MIN_CUT_BITS && (1..1 << cut_bits).contains(&short.abs_diff(whole))
}
