//! What a run tells its caller about each instruction.

use crate::reference::Operands;
use crate::reference::table::{Bound, TypedOp};
use crate::spirv::opcode::Opcode;

/// One arithmetic result for an emulated device to pick.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(test), expect(dead_code, reason = "only tests emulate a device"))]
pub struct EmulatedStep {
    pub instruction: Opcode,
    pub typed_op: TypedOp,
    pub operands: Operands,
    pub ideal: u64,
    /// The least and greatest result that Vulkan permits; `None` if it permits any.
    pub permitted: Option<(u64, u64)>,
}

/// One float instruction, as the ideal device ran it.
#[derive(Clone, Copy, Debug)]
pub struct TraceStep {
    pub instruction: Opcode,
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
