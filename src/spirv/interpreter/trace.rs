//! What a run tells its caller about each instruction.

use rspirv::spirv::Word;

use crate::number::Dtype;
use crate::reference::Operands;
use crate::reference::table::{Bound, TypedOp};
use crate::spirv::opcode::Opcode;
use crate::spirv::precision::{self, Interval, Liberties};

/// One arithmetic result for an emulated device to pick.
#[derive(Clone, Copy, Debug)]
pub struct EmulatedStep {
    pub instruction: Opcode,
    /// That of the instruction's result.
    pub id: Word,
    pub(super) liberties: Liberties,
    pub typed_op: TypedOp,
    pub operands: Operands,
    pub ideal: u64,
    /// The least and greatest result that Vulkan permits; `None` if it permits any.
    pub permitted: Option<(u64, u64)>,
}

impl EmulatedStep {
    /// Each operand's dtype and bits.
    pub fn typed_operands(&self) -> impl Iterator<Item = (Dtype, u64)> {
        self.typed_op.inputs().zip(self.operands)
    }

    pub fn result_dtype(&self) -> Dtype {
        self.typed_op.output(0)
    }

    /// Whether conformant devices may differ on it.
    pub fn is_free(&self) -> bool {
        self.permitted.is_none_or(|(low, high)| low != high) || self.meets(f64::is_nan)
    }

    /// Whether an operand or the ideal result passes the test.
    pub fn meets(&self, test: impl Fn(f64) -> bool) -> bool {
        let result = (self.result_dtype(), self.ideal);
        let mut values = self.typed_operands().chain([result]);
        values.any(|(dtype, bits)| test(dtype.to_f64(bits)))
    }

    pub fn keeps_specials(&self) -> bool {
        self.liberties.keeps_specials
    }

    pub fn may_flush(&self) -> bool {
        !self.liberties.keeps_subnormals
    }

    pub fn permits(&self, result: u64) -> bool {
        let dtype = self.result_dtype();
        self.permitted.is_none_or(|(low, high)| {
            (dtype.ordinal(low)..=dtype.ordinal(high)).contains(&dtype.ordinal(result))
        })
    }

    /// Whether its rounding or error bound alone allows this result, with no flush.
    pub fn is_within_bound(&self, result: u64) -> bool {
        let liberties = Liberties {
            keeps_subnormals: true,
            ..self.liberties
        };
        let mut operands = Vec::new();
        for (dtype, bits) in self.typed_operands() {
            operands.push(Interval::of(dtype, bits));
        }
        let permitted = precision::permitted(self.typed_op, &operands, liberties);
        permitted.is_some_and(|interval| interval.contains(self.result_dtype().to_f64(result)))
    }
}

/// One float instruction, as the ideal device ran it.
#[derive(Clone, Copy, Debug)]
pub struct TraceStep {
    pub instruction: Opcode,
    /// That of the instruction's result.
    pub id: Word,
    pub typed_op: TypedOp,
    /// Its true result was not representable.
    pub rounded: bool,
    /// It met a subnormal that it may flush.
    pub may_flush: bool,
    /// It met an infinity or NaN that it may assume away.
    pub may_assume_finite: bool,
    pub meets_nan: bool,
    /// It is a conversion that may be dropped together with the one back.
    pub may_drop: bool,
    /// It can round, and nothing forbids rearranging it with its neighbours.
    pub may_rearrange: bool,
}

impl TraceStep {
    pub fn bound(&self) -> Bound {
        self.typed_op.op.row().vulkan
    }
}

/// Whether a device must run these instructions as they stand: there is one, or none may be
/// rearranged.
pub fn is_rigid(trace: &[TraceStep]) -> bool {
    trace.len() <= 1 || !trace.iter().any(|step| step.may_rearrange)
}
