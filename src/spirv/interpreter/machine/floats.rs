//! From a float instruction to an op of the table, and that op on a single device.

use rspirv::spirv::{GlslStd450Op as Glsl, Op as Core};

use super::{DeviceModel, Machine};
use crate::number::{Dtype, Kind};
use crate::reference::table::{Op, TypedOp, oracle};
use crate::reference::{NO_OPERANDS, Operands, Truth};
use crate::spirv::interpreter::environment;
use crate::spirv::interpreter::operation::{FloatOperation, ScalarInstruction, WhichResult};
use crate::spirv::interpreter::trace::{EmulatedStep, TraceStep};
use crate::spirv::interpreter::value::{OrPassOn, Scalar, TypedScalar};
use crate::spirv::opcode::Opcode;
use crate::spirv::precision::{Interval, is_tiny};
use crate::spirv::stop::{OrStop, Stop, malformed};

/// An exponent of Ldexp past this does what this one does.
const MAX_EXPONENT: i64 = 1 << 20;

impl Machine<'_, '_> {
    /// Runs one component of a float instruction, or gives `None` for any other.
    pub(super) fn float_instruction(
        &mut self,
        instruction: ScalarInstruction,
        which: WhichResult,
        arguments: &[TypedScalar],
    ) -> OrStop<Option<Scalar>> {
        use Core::{ConvertFToS, ConvertFToU, ConvertSToF, ConvertUToF, FConvert};
        let result = match (instruction.opcode, arguments) {
            (
                Opcode::Core(FConvert | ConvertFToS | ConvertFToU | ConvertSToF | ConvertUToF),
                &[a],
            ) => self.convert(instruction, a),
            (Opcode::Glsl(Glsl::Modf | Glsl::ModfStruct), [_]) => match which {
                WhichResult::First => self.float_op(instruction, Op::Modf, arguments),
                WhichResult::Second => self.float_op(instruction, Op::Trunc, arguments),
            },
            (Opcode::Glsl(Glsl::Frexp | Glsl::FrexpStruct), &[a])
                if which == WhichResult::Second =>
            {
                self.frexp_exponent(instruction, a)
            }
            (Opcode::Glsl(Glsl::Ldexp), &[a, exponent]) => {
                self.float_op(instruction, Op::Ldexp, &[a, exponent_as_i32(exponent)])
            }
            (Opcode::Glsl(Glsl::Step), &[edge, x]) => self.step(instruction, edge, x),
            (Opcode::Core(Core::QuantizeToF16), _)
            | (Opcode::Glsl(Glsl::FMix | Glsl::Radians | Glsl::Degrees), _) => {
                self.by_formula(instruction, arguments)
            }
            (opcode, _) => match opcode.float_op() {
                Some(op) => self.float_op(instruction, op, arguments),
                None => return Ok(None),
            },
        };
        result.map(Some)
    }

    /// The opcode says whether an integer is signed, and its type does not.
    fn convert(&mut self, instruction: ScalarInstruction, mut a: TypedScalar) -> OrStop<Scalar> {
        let read_as = |kind, dtype: Dtype| Dtype::find(kind, dtype.bits).ok_or_else(malformed);
        let mut target = instruction.result_dtype;
        match instruction.opcode {
            Opcode::Core(Core::ConvertFToS) => target = read_as(Kind::Signed, target)?,
            Opcode::Core(Core::ConvertFToU) => target = read_as(Kind::Unsigned, target)?,
            Opcode::Core(Core::ConvertSToF) => a.dtype = read_as(Kind::Signed, a.dtype)?,
            Opcode::Core(Core::ConvertUToF) => a.dtype = read_as(Kind::Unsigned, a.dtype)?,
            _ => {}
        }
        let cast = Op::cast_to(target).ok_or_else(malformed)?;
        self.float_op(instruction, cast, &[a])
    }

    fn step(
        &mut self,
        instruction: ScalarInstruction,
        edge: TypedScalar,
        x: TypedScalar,
    ) -> OrStop<Scalar> {
        let comparison = ScalarInstruction {
            result_dtype: Dtype::BOOL,
            ..instruction
        };
        let is_below = self.float_op(comparison, Op::Less, &[x, edge])?;
        Ok(match self.pick_bits(is_below) {
            Ok(is_below) => Scalar::Bits(instruction.result_dtype.nearest(1.0 - is_below as f64)),
            Err(unknown) => unknown,
        })
    }

    fn frexp_exponent(&mut self, instruction: ScalarInstruction, a: TypedScalar) -> OrStop<Scalar> {
        let dtype = a.dtype;
        let bits = match self.pick_bits(a.scalar) {
            Ok(bits) => bits,
            Err(unknown) => return Ok(unknown),
        };
        let op = Op::Frexp;
        let significand = self.float_op(instruction, op, &[Scalar::Bits(bits).typed(dtype)])?;
        let [_, exponent] = oracle::expected(TypedOp { op, dtype }, [bits, 0, 0, 0]);
        let exponent = Dtype::I32.ordinal(exponent);
        Ok(match self.interval_of(significand.typed(dtype)) {
            // The operand was taken for zero.
            Ok(own) if dtype.is_subnormal(bits) && own.magnitude() < 0.5 => Scalar::Bits(0),
            Ok(_) => Scalar::Bits(instruction.result_dtype.at_ordinal(exponent)),
            Err(unknown) => unknown,
        })
    }

    /// Runs an op with the liberties of this instruction.
    pub(super) fn float_op(
        &mut self,
        instruction: ScalarInstruction,
        op: Op,
        arguments: &[TypedScalar],
    ) -> OrStop<Scalar> {
        let typed_op = checked_typed_op(op, arguments)?;
        // A value that does not fit an integer makes the whole run undefined.
        let to_integer = matches!(op, Op::Cast(target) if !target.is_float());
        let operation = match self.operation(instruction, typed_op, arguments) {
            Ok(operation) => operation,
            Err(unknown) if to_integer => return self.undefined_behaviour(unknown.into_stop()),
            Err(unknown) => return Ok(unknown),
        };
        if let Some(when) = operation.undefined_when() {
            let why = instruction.undefined(when);
            if to_integer {
                return self.undefined_behaviour(Stop::Undefined(why));
            }
            return Ok(Scalar::Poison(why));
        }
        if let Some(options) = self.search()
            && self.trace.len() >= options.ideal_steps
        {
            self.trace.push(operation.trace_step());
            return Ok(self.on_conformant_devices(operation, arguments));
        }
        if let Some(result) = self.wide_float(instruction, typed_op, arguments) {
            return Ok(result);
        }
        let mut operands = NO_OPERANDS;
        for (bits, argument) in operands.iter_mut().zip(arguments) {
            *bits = self.pick_bits(argument.scalar).map_err(Scalar::into_stop)?;
        }
        Ok(Scalar::Bits(self.on_one_device(operation, operands)))
    }

    fn operation(
        &mut self,
        instruction: ScalarInstruction,
        typed_op: TypedOp,
        arguments: &[TypedScalar],
    ) -> OrPassOn<FloatOperation> {
        let mut operands = Vec::new();
        for &argument in arguments {
            operands.push(self.interval_of(argument)?);
        }
        let ScalarInstruction { opcode, id, .. } = instruction;
        let mut liberties = environment::liberties(self.module, opcode, id, typed_op);
        if self.is_relaxed(id) {
            liberties = liberties.relax();
        }
        Ok(FloatOperation {
            opcode,
            id,
            typed_op,
            liberties,
            operands,
        })
    }

    fn on_one_device(&mut self, mut operation: FloatOperation, operands: Operands) -> u64 {
        let typed_op = operation.typed_op;
        let truth = oracle::truth(typed_op, operands);
        let ideal = match operation.truth_for_nan() {
            Some(holds) => holds.into(),
            None if typed_op.op == Op::Sign && operation.meets_nan() => 0,
            None => truth.expected[0],
        };
        let step = ideal_step(&operation, operands, &truth, ideal);
        self.select_beside_nan(&mut operation);
        let DeviceModel::Emulated(pick) = &mut self.device else {
            self.trace.push(step);
            return ideal;
        };
        let output = typed_op.output(0);
        let in_bits = |ends: Interval| (output.nearest(ends.low), output.nearest(ends.high));
        pick(&EmulatedStep {
            instruction: operation.opcode,
            id: operation.id,
            liberties: operation.liberties,
            typed_op,
            operands,
            ideal,
            permitted: operation.permitted().map(in_bits),
        })
    }
}

/// Fails if the arguments are not what a float instruction for this op takes.
fn checked_typed_op(op: Op, arguments: &[TypedScalar]) -> OrStop<TypedOp> {
    let dtype = arguments.first().ok_or_else(malformed)?.dtype;
    let typed_op = TypedOp { op, dtype };
    let to_float = matches!(op, Op::Cast(target) if target.is_float());
    if typed_op.arity() == arguments.len() && (dtype.is_float() || to_float) {
        Ok(typed_op)
    } else {
        Err(malformed())
    }
}

/// SPIR-V lets the exponent of Ldexp have any width, and the op takes an i32.
fn exponent_as_i32(exponent: TypedScalar) -> TypedScalar {
    let Scalar::Bits(bits) = exponent.scalar else {
        return exponent;
    };
    let value = exponent.dtype.sign_extend(bits);
    let clamped = value.clamp(-MAX_EXPONENT, MAX_EXPONENT);
    Scalar::Bits(Dtype::I32.at_ordinal(clamped.into())).typed(Dtype::I32)
}

/// The trace's step for an operation that gave its `ideal` result.
fn ideal_step(
    operation: &FloatOperation,
    operands: Operands,
    truth: &Truth,
    ideal: u64,
) -> TraceStep {
    let output = operation.typed_op.output(0);
    let mut step = operation.trace_step();
    let mut meets_subnormal = operation.scales_far_down();
    if let Some(value) = &truth.value {
        step.rounded = !value.is_nan() && *value != output.to_f64(ideal);
        meets_subnormal |= output.format().is_some_and(|format| is_tiny(format, value));
    }
    let inputs = operation.typed_op.inputs().zip(operands);
    for (dtype, bits) in inputs.chain([(output, ideal)]) {
        let loosened = operation.liberties.loosen(Interval::of(dtype, bits));
        step.may_assume_finite |= loosened.is_none();
        meets_subnormal |= dtype.is_subnormal(bits);
    }
    step.may_flush = meets_subnormal && !operation.liberties.keeps_subnormals;
    step
}
