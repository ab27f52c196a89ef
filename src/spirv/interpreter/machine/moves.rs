//! What may become of a float that is only moved. Unless the module keeps them, it may lose
//! infinities, NaN and the sign of zero.

use rspirv::spirv::{Op as Core, Word};

use super::Machine;
use crate::number::Dtype;
use crate::reference::table::{Op, TypedOp};
use crate::spirv::interpreter::environment;
use crate::spirv::interpreter::operation::ScalarInstruction;
use crate::spirv::interpreter::value::{Scalar, Value};
use crate::spirv::interpreter::value_set::ValueSet;
use crate::spirv::opcode::Opcode;
use crate::spirv::precision::{Interval, Liberties, ZEROS};

impl Machine<'_, '_> {
    /// A value after a load, a store or the like, whose result has this id.
    pub(super) fn moved(&mut self, id: Word, type_id: Word, mut value: Value) -> Value {
        if !self.loosens_moves() {
            return value;
        }
        let result_dtype = match self.module.dtype(type_id) {
            Ok(dtype) if dtype.is_float() => dtype,
            _ => return value,
        };
        // A move has the liberties of a negation, which computes nothing either.
        let instruction = ScalarInstruction {
            opcode: Opcode::Core(Core::FNegate),
            id,
            result_dtype,
        };
        value.change_scalars(&mut |own| {
            if let Ok(scalar) = own.scalar() {
                own.set_scalar(self.loosened(instruction, scalar));
            }
        });
        value
    }

    /// The double that PackDouble2x32 makes or UnpackDouble2x32 takes apart. Unlike a bitcast,
    /// these may flush it.
    pub(super) fn repacked(&mut self, instruction: ScalarInstruction, double: Scalar) -> Scalar {
        if !self.loosens_moves() {
            return double;
        }
        let bits = match self.pick_bits(double) {
            Ok(bits) => bits,
            Err(unknown) => return unknown,
        };
        let keeps_subnormals = self.liberties_of_move(instruction).keeps_subnormals;
        if Dtype::F64.is_subnormal(bits) && !keeps_subnormals && self.on_first_path() {
            return self.add_value_set(ValueSet::new(ZEROS, Dtype::F64));
        }
        self.loosened(instruction, Scalar::Bits(bits))
    }

    fn loosens_moves(&self) -> bool {
        self.search().is_some_and(|options| options.loosens_moves)
    }

    fn liberties_of_move(&self, instruction: ScalarInstruction) -> Liberties {
        let negation = TypedOp {
            op: Op::Negative,
            dtype: instruction.result_dtype,
        };
        environment::liberties(self.module, instruction.opcode, instruction.id, negation)
    }

    fn loosened(&mut self, instruction: ScalarInstruction, scalar: Scalar) -> Scalar {
        let dtype = instruction.result_dtype;
        let mut set = match scalar {
            Scalar::Bits(bits) => ValueSet::new(Interval::point(dtype.to_f64(bits)), dtype),
            Scalar::OneOf(index) if self.value_sets[index].dtype == dtype => self.value_sets[index],
            _ => return scalar,
        };
        if set.interval.is_finite() && !set.interval.holds_zero() {
            return scalar;
        }
        let Some(loosened) = self.liberties_of_move(instruction).loosen(set.interval) else {
            return Scalar::Free;
        };
        // A NaN that is kept may still get another payload.
        if loosened.is_same(set.interval) && !loosened.is_nan() {
            return scalar;
        }
        set.interval = loosened;
        set.picked = None;
        self.add_value_set(set)
    }
}
