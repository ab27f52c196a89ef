//! A run in which some instructions have unbounded precision and range, and what it tells.
//!
//! Their results stay wide until they are stored, or read as bits.

use std::collections::HashMap;

use rspirv::spirv::Word;
use rug::Float;
use rug::float::Round;

use crate::number::Dtype;
use crate::spirv::opcode::Opcode;
use crate::spirv::stop::OrStop;

/// Instructions are named by their result ids.
#[derive(Clone, Copy)]
pub struct Widening<'a> {
    /// Whether an instruction is spared rounding, overflow and wrapping.
    pub is_exact: &'a dyn Fn(Word) -> bool,
    /// The one that is also spared its deliberate loss: see [`LossKind::is_deliberate`].
    pub keeps_everything: Option<Word>,
    /// Whether floats are read as bits in order to be rounded further, as for a bf16 result.
    pub rounds_again: bool,
}

impl Widening<'_> {
    /// The ideal device.
    pub const NONE: Self = Self {
        is_exact: &|_| false,
        keeps_everything: None,
        rounds_again: false,
    };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LossKind {
    Rounding,
    Underflow,
    Overflow,
    Wrap,
    /// A conversion to an integer, or an integer division, truncates.
    Fraction,
    /// Integer instructions cut a float short, and this one makes a float of the bits again.
    LowBits,
}

impl LossKind {
    /// Whether it is what the instruction is for, and no limit of its type.
    pub fn is_deliberate(self) -> bool {
        matches!(self, LossKind::Fraction | LossKind::LowBits)
    }
}

/// An instruction that could not, or would not, give its exact result.
#[derive(Clone, Debug)]
pub struct Loss {
    pub id: Word,
    pub instruction: Opcode,
    pub kind: LossKind,
    pub operands: Vec<(Dtype, u64)>,
    pub dtype: Dtype,
    pub result: u64,
    /// `None` if it is past even the range of wide values.
    pub exact: Option<Float>,
}

impl Loss {
    /// The error as a share of the exact result.
    pub fn relative_error(&self) -> f64 {
        let Some(exact) = &self.exact else {
            return f64::INFINITY;
        };
        let error = Float::with_val(53, exact - self.dtype.to_real(self.result));
        (error / exact).to_f64().abs()
    }
}

pub struct WideRun {
    pub results: OrStop<Vec<u64>>,
    /// The largest loss of each instruction that had one, in the order in which they first did.
    pub losses: Vec<Loss>,
    /// The operands with which each instruction was first undefined.
    pub undefined_operands: HashMap<Word, Vec<(Dtype, u64)>>,
}

#[derive(Clone)]
pub struct WideValue {
    pub value: Float,
    pub dtype: Dtype,
}

impl WideValue {
    /// Floats round to nearest even; integers truncate, then wrap.
    pub fn bits(&self) -> u64 {
        if let Some(format) = self.dtype.format() {
            return format.round_real(&self.value, Round::Nearest);
        }
        let whole = self.value.to_integer_round(Round::Zero);
        whole.map_or(0, |(whole, _)| whole.to_u64_wrapping() & self.dtype.mask())
    }
}

/// The part of the machine that only a wide run uses.
#[derive(Default)]
pub struct WideState {
    pub values: Vec<WideValue>,
    pub losses: Vec<Loss>,
    pub undefined_operands: HashMap<Word, Vec<(Dtype, u64)>>,
    /// The float that was last read as bits.
    pub taken_apart: Option<WideValue>,
}

impl WideState {
    pub fn record(&mut self, loss: Loss) {
        match self.losses.iter_mut().find(|known| known.id == loss.id) {
            Some(known) if known.relative_error() < loss.relative_error() => *known = loss,
            Some(_) => {}
            None => self.losses.push(loss),
        }
    }
}
