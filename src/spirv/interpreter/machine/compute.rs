//! Instructions that compute: from whole vectors and pairs of results down to single components.

use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, GlslStd450Op as Glsl, Op as Core, Word};
use smallvec::SmallVec;

use super::Machine;
use crate::number::{Dtype, little_endian};
use crate::reference::table::Op;
use crate::spirv::interpreter::operation::{ScalarInstruction, WhichResult};
use crate::spirv::interpreter::value::{Scalar, TypedScalar, Value};
use crate::spirv::module::Module;
use crate::spirv::opcode::Opcode;
use crate::spirv::query::{id, ids, literal};
use crate::spirv::stop::{OrStop, Stop, malformed, unmodelled};
use crate::spirv::types::{NumericType, Type, byte_width};

/// One component of each operand.
type Arguments = SmallVec<[TypedScalar; 4]>;

const DOUBLE: NumericType = NumericType {
    dtype: Dtype::F64,
    len: None,
};
const TWO_HALVES: NumericType = NumericType {
    dtype: Dtype::F16,
    len: Some(2),
};

/// An instruction with a result, in the same shape whether it is a core or an extended one.
struct Computation {
    opcode: Opcode,
    id: Word,
    result_type: Word,
    operands: Vec<Word>,
}

impl Computation {
    fn decode(module: &Module, instruction: &Instruction) -> OrStop<Self> {
        let mut opcode = Opcode::Core(instruction.class.opcode);
        let mut operands: Vec<_> = ids(instruction).collect();
        if opcode == Opcode::Core(Core::ExtInst) && Some(id(instruction, 0)?) == module.glsl_set {
            let number = instruction.operands.get(1).and_then(literal);
            let extended = number.and_then(|number| Glsl::from_u32(number as u32));
            opcode = Opcode::Glsl(extended.ok_or_else(malformed)?);
            operands.remove(0);
        }
        let (Some(id), Some(result_type)) = (instruction.result_id, instruction.result_type) else {
            return unmodelled(opcode);
        };
        if module.is_decorated(id, Decoration::NoSignedWrap)
            || module.is_decorated(id, Decoration::NoUnsignedWrap)
        {
            return unmodelled(format_args!("{opcode} with a promise not to wrap"));
        }
        Ok(Self {
            opcode,
            id,
            result_type,
            operands,
        })
    }

    fn giving(&self, result_dtype: Dtype) -> ScalarInstruction {
        ScalarInstruction {
            opcode: self.opcode,
            id: self.id,
            result_dtype,
        }
    }
}

impl Machine<'_, '_> {
    pub(super) fn compute(&mut self, instruction: &Instruction) -> OrStop<Value> {
        let computation = Computation::decode(self.module, instruction)?;
        match self.dispatch(&computation) {
            // The instruction's name tells a user more than what went wrong inside it.
            Err(Stop::Unmodelled(_)) => unmodelled(computation.opcode),
            outcome => outcome,
        }
    }

    fn dispatch(&mut self, computation: &Computation) -> OrStop<Value> {
        match (computation.opcode, &computation.operands[..]) {
            (Opcode::Core(Core::Select), &[condition, yes, no])
                if let Value::Scalar(condition) | Value::Tracked(condition, _) =
                    *self.value(condition)? =>
            {
                match self.decide(condition) {
                    Ok(true) => self.value(yes).cloned(),
                    Ok(false) => self.value(no).cloned(),
                    Err(unknown) => self.filled(computation.result_type, unknown),
                }
            }
            (Opcode::Core(Core::Bitcast), &[source]) => {
                let from = self.module.dtype_of(source)?;
                let to = self.result_type(computation)?;
                if self.widening().is_some() && from.bits == to.dtype.bits {
                    return self.componentwise(computation);
                }
                let value = self.value(source)?.clone();
                self.bitcast(&value, from, to)
            }
            (Opcode::Core(Core::Dot), &[left, right]) => self.dot(computation, left, right),
            (Opcode::Core(opcode @ (Core::Any | Core::All)), &[vector]) => {
                self.any_or_all(opcode, vector)
            }
            (Opcode::Glsl(Glsl::PackDouble2x32), &[words]) => self.pack_double(computation, words),
            (Opcode::Glsl(Glsl::UnpackDouble2x32), &[double]) => {
                self.unpack_double(computation, double)
            }
            (Opcode::Glsl(Glsl::PackHalf2x16), &[floats]) => self.pack_halves(computation, floats),
            (Opcode::Glsl(Glsl::UnpackHalf2x16), &[word]) => self.unpack_halves(computation, word),
            (Opcode::Glsl(Glsl::Modf | Glsl::Frexp), &[source, pointer]) => {
                self.second_result_by_pointer(computation, source, pointer)
            }
            _ => self.componentwise(computation),
        }
    }

    fn result_type(&self, computation: &Computation) -> OrStop<NumericType> {
        self.module.numeric_type(computation.result_type)
    }

    fn dot(&mut self, computation: &Computation, left: Word, right: Word) -> OrStop<Value> {
        let dtype = self.result_type(computation)?.dtype;
        let mut arguments = Arguments::new();
        for vector in [left, right] {
            for component in self.value(vector)?.components() {
                arguments.push(component.scalar()?.typed(dtype));
            }
        }
        let sum = self.by_formula(computation.giving(dtype), &arguments)?;
        Ok(Value::Scalar(sum))
    }

    fn any_or_all(&mut self, opcode: Core, vector: Word) -> OrStop<Value> {
        let mut truths = Vec::new();
        for component in self.value(vector)?.clone().components() {
            match self.pick_bits(component.scalar()?) {
                Ok(bits) => truths.push(bits),
                Err(unknown) => return Ok(Value::Scalar(unknown)),
            }
        }
        let holds = match opcode {
            Core::Any => truths.contains(&1),
            _ => !truths.contains(&0),
        };
        Ok(Value::bits(holds.into()))
    }

    fn pack_double(&mut self, computation: &Computation, words: Word) -> OrStop<Value> {
        let words = self.value(words)?.clone();
        let double = self.bitcast(&words, Dtype::U32, DOUBLE)?.scalar()?;
        let double = self.repacked(computation.giving(Dtype::F64), double);
        Ok(Value::Scalar(double))
    }

    fn unpack_double(&mut self, computation: &Computation, double: Word) -> OrStop<Value> {
        let double = self.value(double)?.scalar()?;
        let double = Value::Scalar(self.repacked(computation.giving(Dtype::F64), double));
        self.bitcast(&double, Dtype::F64, self.result_type(computation)?)
    }

    fn pack_halves(&mut self, computation: &Computation, floats: Word) -> OrStop<Value> {
        let instruction = computation.giving(Dtype::F16);
        let mut halves = Vec::new();
        for index in 0..2 {
            let float = self.arguments(&[floats], index)?;
            let half = self.float_op(instruction, Op::Cast(&Dtype::F16), &float)?;
            halves.push(Value::Scalar(half));
        }
        let halves = Value::Composite(halves);
        self.bitcast(&halves, Dtype::F16, self.result_type(computation)?)
    }

    fn unpack_halves(&mut self, computation: &Computation, word: Word) -> OrStop<Value> {
        let instruction = computation.giving(Dtype::F32);
        let word = self.value(word)?.clone();
        let mut floats = Vec::new();
        for half in self.bitcast(&word, Dtype::U32, TWO_HALVES)?.components() {
            let half = half.scalar()?.typed(Dtype::F16);
            let float = self.float_op(instruction, Op::Cast(&Dtype::F32), &[half])?;
            floats.push(Value::Scalar(float));
        }
        Ok(Value::Composite(floats))
    }

    fn bitcast(&mut self, value: &Value, from: Dtype, to: NumericType) -> OrStop<Value> {
        if from.bits == to.dtype.bits {
            return Ok(value.clone());
        }
        let mut bytes = Vec::new();
        // One component with no known bits stands for the whole result.
        let mut unknown = None;
        for component in value.components() {
            let picked = self.pick_bits(component.scalar()?);
            unknown = picked.err().or(unknown);
            bytes.extend(&picked.unwrap_or(0).to_le_bytes()[..byte_width(from)]);
        }
        let join = |own: &[u8]| Value::Scalar(unknown.unwrap_or(Scalar::Bits(little_endian(own))));
        if to.len.is_none() {
            return Ok(join(&bytes));
        }
        let components = bytes.chunks(byte_width(to.dtype).max(1));
        Ok(Value::Composite(components.map(join).collect()))
    }

    fn second_result_by_pointer(
        &mut self,
        computation: &Computation,
        source: Word,
        pointer: Word,
    ) -> OrStop<Value> {
        let unary = Computation {
            operands: vec![source],
            ..*computation
        };
        let second_type = self.module.pointee(pointer)?;
        let second = self.one_result(&unary, second_type, WhichResult::Second)?;
        self.store(pointer, second)?;
        self.one_result(&unary, unary.result_type, WhichResult::First)
    }

    /// An instruction that works on each component alone. Two results come as a structure.
    fn componentwise(&mut self, computation: &Computation) -> OrStop<Value> {
        if let Type::Struct(members) = self.module.get_type(computation.result_type)?
            && let [first_type, second_type] = members[..]
        {
            let first = self.one_result(computation, first_type, WhichResult::First)?;
            let second = self.one_result(computation, second_type, WhichResult::Second)?;
            return Ok(Value::Composite(vec![first, second]));
        }
        self.one_result(computation, computation.result_type, WhichResult::First)
    }

    fn one_result(
        &mut self,
        computation: &Computation,
        type_id: Word,
        which: WhichResult,
    ) -> OrStop<Value> {
        let NumericType { dtype, len } = self.module.numeric_type(type_id)?;
        let mut component_at = |index: usize| {
            let arguments = self.arguments(&computation.operands, index)?;
            let scalar = self.component(computation.giving(dtype), which, arguments)?;
            self.end_component();
            Ok(Value::Scalar(scalar))
        };
        let Some(len) = len else {
            return component_at(0);
        };
        let components = (0..len).map(component_at).collect::<OrStop<_>>()?;
        Ok(Value::Composite(components))
    }

    /// The component at this index of each operand. A scalar operand serves every index.
    fn arguments(&self, operands: &[Word], index: usize) -> OrStop<Arguments> {
        let mut arguments = Arguments::new();
        for &operand in operands {
            let value = self.value(operand)?;
            let component = value.components().get(index).unwrap_or(value);
            arguments.push(component.scalar()?.typed(self.module.dtype_of(operand)?));
        }
        Ok(arguments)
    }

    pub(super) fn component(
        &mut self,
        instruction: ScalarInstruction,
        which: WhichResult,
        mut arguments: Arguments,
    ) -> OrStop<Scalar> {
        if self.is_relaxed(instruction.id) {
            for argument in &mut arguments {
                argument.scalar = self.cut(*argument);
            }
        }
        if let (Opcode::Core(Core::Select), [condition, yes, no]) =
            (instruction.opcode, &arguments[..])
        {
            return Ok(match self.decide(condition.scalar) {
                Ok(true) => yes.scalar,
                Ok(false) => no.scalar,
                Err(unknown) => unknown,
            });
        }
        if self.widening().is_some() {
            return self.wide_component(instruction, which, &arguments);
        }
        match self.float_instruction(instruction, which, &arguments)? {
            Some(result) => Ok(result),
            None => self.integer_instruction(instruction, which, &arguments),
        }
    }
}
