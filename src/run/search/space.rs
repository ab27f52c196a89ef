//! Every case that a contract allows, in a fixed order.

use anyhow::{Result, ensure};

use crate::number::Dtype;
use crate::number::lanes::{Aligned, LANES, Lanes, fill, vectorised};
use crate::reference::{Batch, Contract, Counter, MAX_OPERANDS, NO_OPERANDS, Operands};

/// Minutes to hours at the rates of a software driver.
const MAX_CASES: u128 = 1 << 36;

/// The values of one operand: all its bit patterns, or a range of ordinals.
#[derive(Clone, Copy)]
struct Axis {
    dtype: Dtype,
    first: Option<i128>,
    len: u128,
}

impl Axis {
    fn at(self, index: u64) -> u64 {
        self.first.map_or(index, |first| {
            self.dtype.at_ordinal(first + i128::from(index))
        })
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
        let axis = |(dtype, bounds): (Dtype, Option<(i128, i128)>)| match bounds {
            Some((least, greatest)) => Axis {
                dtype,
                first: Some(least),
                len: (greatest - least + 1) as u128,
            },
            None => Axis {
                dtype,
                first: None,
                len: 1 << dtype.bits,
            },
        };
        let axes: Vec<_> = signature.inputs().zip(contract.bounds).map(axis).collect();
        let size = axes
            .iter()
            .fold(1u128, |size, axis| size.saturating_mul(axis.len));
        let bits: f64 = axes.iter().map(|axis| (axis.len as f64).log2()).sum();
        ensure!(
            size <= MAX_CASES,
            "{label} has 2^{} = {:.1e} cases, and a sweep takes at most 2^36; narrow it with --fix or --range, or use `run`",
            (bits * 10.0).round() / 10.0,
            bits.exp2()
        );
        let countable =
            |axis: &Axis| axis.dtype.bits <= 32 && (axis.first.is_none() || axis.len == 1);
        let counts = size <= 1 << 32 && axes.iter().all(countable);
        Ok(Self {
            contract,
            counter: counts.then(|| counter(&axes)),
            axes,
            size: size as u64,
        })
    }

    /// Whether a shader can make the operands from its lane's index, which it must not do outside the domain.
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
            if self
                .contract
                .domain
                .is_some_and(|domain| domain.replace_outside(NO_OPERANDS, block))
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
            (indices[index], rest) = (rest % axis.len as u64, rest / axis.len as u64);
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

fn counter(axes: &[Axis]) -> Counter {
    let (mut counter, mut shift) = (Counter::default(), 0);
    for (index, axis) in axes.iter().enumerate() {
        if axis.first.is_some() {
            counter.fixed[index] = axis.at(0) as u32;
        } else {
            (counter.shift[index], counter.mask[index]) = (shift, axis.dtype.mask() as u32);
            shift += axis.dtype.bits;
        }
    }
    counter
}

vectorised! {
    fn count(first: u64, fixed: u32, shift: u32, mask: u32, out: &mut Lanes<u64>) {
        fill(out, |lane| u64::from(fixed) | first.wrapping_add(lane as u64) >> shift & u64::from(mask))
    }
}
