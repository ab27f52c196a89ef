//! Every case that a contract allows, in a fixed order.

use anyhow::{Result, ensure};

use crate::number::Dtype;
use crate::number::lanes::{Aligned, LANES, Lanes, fill, vectorised};
use crate::reference::{Batch, Contract, Counter, Label, MAX_OPERANDS, NO_OPERANDS, Operands};

/// Minutes to hours at the rates of a software driver.
const MAX_CASES: u128 = 1 << 36;

/// The values of one operand: all its bit patterns, or a range of ordinals.
#[derive(Clone, Copy)]
struct Axis {
    dtype: Dtype,
    /// The least ordinal. `None` for all bit patterns.
    first: Option<i128>,
    len: u128,
}

impl Axis {
    fn new(dtype: Dtype, bounds: Option<(i128, i128)>) -> Self {
        let len = match bounds {
            Some((least, greatest)) => (greatest - least + 1) as u128,
            None => 1 << dtype.bits,
        };
        Self {
            dtype,
            first: bounds.map(|(least, _)| least),
            len,
        }
    }

    fn at(self, index: u64) -> u64 {
        match self.first {
            Some(first) => self.dtype.at_ordinal(first + i128::from(index)),
            None => index,
        }
    }

    /// Whether it is one fixed value, or some bits of a case's 32-bit index.
    fn is_countable(&self) -> bool {
        self.dtype.bits <= 32 && (self.first.is_none() || self.len == 1)
    }
}

pub struct Space<'a> {
    contract: &'a Contract,
    /// The first operand changes fastest.
    axes: Vec<Axis>,
    /// Cases outside the op's domain count here, and are passed over when their turn comes.
    pub size: u64,
    /// Set if the operands can be made from a case's index by shifts and masks.
    counter: Option<Counter>,
}

impl<'a> Space<'a> {
    pub fn new(contract: &'a Contract) -> Result<Self> {
        let signature = contract.signature;
        let label = contract.label;
        ensure!(
            contract.reference.program().is_none(),
            "{} has no end of programs; use `run`",
            label.op
        );
        let mut axes = Vec::new();
        let mut size = 1u128;
        for (dtype, bounds) in signature.inputs().zip(contract.bounds) {
            let axis = Axis::new(dtype, bounds);
            size = size.saturating_mul(axis.len);
            axes.push(axis);
        }
        ensure!(size <= MAX_CASES, too_large(label, &axes));
        let is_countable = size <= 1 << 32 && axes.iter().all(Axis::is_countable);
        Ok(Self {
            contract,
            counter: is_countable.then(|| counter(&axes)),
            axes,
            size: size as u64,
        })
    }

    /// Whether a shader can make the operands from its lane's index, which it must not do outside
    /// the domain.
    pub fn can_be_counted(&self) -> bool {
        self.counter.is_some() && self.contract.domain.is_none()
    }

    /// Fills the batch with the admitted cases among `len` from `first` on.
    pub fn fill(&self, first: u64, len: usize, batch: &mut Batch) {
        if !self.fill_by_counting(first, len, batch) {
            *batch = Batch::of(self.contract.signature, &self.enumerate(first, len));
        }
    }

    /// The quick way, which says whether it served: it does if all these cases are in the domain.
    fn fill_by_counting(&self, first: u64, len: usize, batch: &mut Batch) -> bool {
        let Some(counter) = self.counter else {
            return false;
        };
        batch.resize(len);
        batch.counter = Counter {
            first: first as u32,
            ..counter
        };
        let block = &mut Aligned([[0; LANES]; MAX_OPERANDS]).0;
        for position in 0..batch.blocks() {
            let start = first + (position * LANES) as u64;
            for (index, lanes) in block.iter_mut().enumerate().take(self.axes.len()) {
                count(
                    start,
                    counter.fixed[index],
                    counter.shift[index],
                    counter.mask[index],
                    lanes,
                );
            }
            if let Some(domain) = self.contract.domain
                && domain.replace_outside(NO_OPERANDS, block)
            {
                return false;
            }
            batch.write(position, block);
        }
        true
    }

    /// The admitted cases among `len` from `first` on.
    pub fn enumerate(&self, first: u64, len: usize) -> Vec<Operands> {
        let mut rest = first;
        let mut indices = [0; MAX_OPERANDS];
        let mut operands = NO_OPERANDS;
        for (index, axis) in self.axes.iter().enumerate() {
            indices[index] = rest % axis.len as u64;
            rest /= axis.len as u64;
            operands[index] = axis.at(indices[index]);
        }
        let domain = self.contract.domain;
        let mut cases = Vec::with_capacity(len);
        for _ in 0..len {
            if domain.is_none_or(|domain| domain.admits(operands)) {
                cases.push(operands);
            }
            for (index, axis) in self.axes.iter().enumerate() {
                let carries = indices[index] + 1 == axis.len as u64;
                indices[index] = if carries { 0 } else { indices[index] + 1 };
                operands[index] = axis.at(indices[index]);
                if !carries {
                    break;
                }
            }
        }
        cases
    }
}

fn too_large(label: Label, axes: &[Axis]) -> String {
    let bits: f64 = axes.iter().map(|axis| (axis.len as f64).log2()).sum();
    let rounded_bits = (bits * 10.0).round() / 10.0;
    let cases = bits.exp2();
    format!(
        "{label} has 2^{rounded_bits} = {cases:.1e} cases, and a sweep takes at most 2^36; \
         narrow it with --fix or --range, or use `run`"
    )
}

fn counter(axes: &[Axis]) -> Counter {
    let mut counter = Counter::default();
    let mut shift = 0;
    for (index, axis) in axes.iter().enumerate() {
        if axis.first.is_some() {
            counter.fixed[index] = axis.at(0) as u32;
        } else {
            counter.shift[index] = shift;
            counter.mask[index] = axis.dtype.mask() as u32;
            shift += axis.dtype.bits;
        }
    }
    counter
}

vectorised! {
    fn count(first: u64, fixed: u32, shift: u32, mask: u32, out: &mut Lanes<u64>) {
        fill(out, |lane| {
            let case = first.wrapping_add(lane as u64);
            u64::from(fixed) | ((case >> shift) & u64::from(mask))
        })
    }
}
