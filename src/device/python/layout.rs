//! Where the lanes of a batch lie in the arrays that a framework sees.
//!
//! A framework has one loop for whole vectors and another for the tail, so a result must not depend on where in a
//! batch its case happens to be. By default each slot is a row of whole blocks, which has no tail. In a mode with a
//! length, each case fills an array of its own, and the last element is its result.

use serde::Serialize;

use crate::kernel::Plan;
use crate::number::Dtype;
use crate::number::lanes::LANES;
use crate::reference::{Batch, Signature};

/// These keep one request short, and within the shared memory.
const LANES_PER_REQUEST: usize = 1 << 18;
const CALLS_PER_REQUEST: usize = 1024;
/// Rows start at a multiple of so many elements, since compiled kernels may count on aligned arrays.
const ALIGNMENT: usize = 16;

#[derive(Serialize)]
pub struct Array {
    dtype: &'static str,
    width: usize,
    offset: usize,
    pitch: usize,
    length: usize,
}

/// One request's part of a batch.
pub struct Layout {
    /// The number of calls, and of rows in each.
    pub shape: [usize; 2],
    pub inputs: Vec<Array>,
    pub outputs: Vec<Array>,
    lanes: std::ops::Range<usize>,
    call_for_each: bool,
    stride: usize,
}

impl Layout {
    pub fn all(signature: Signature, plan: &Plan, batch: &Batch) -> Vec<Self> {
        let (end, step) = match plan.mode.length {
            0 => (batch.blocks() * LANES, LANES_PER_REQUEST),
            _ => (
                batch.len().next_multiple_of(plan.slots.len()),
                CALLS_PER_REQUEST,
            ),
        };
        (0..end)
            .step_by(step)
            .map(|first| Self::new(signature, plan, first..end.min(first + step)))
            .collect()
    }

    fn new(signature: Signature, plan: &Plan, lanes: std::ops::Range<usize>) -> Self {
        let (rows, stride) = (plan.slots.len(), if plan.mode.strided { 2 } else { 1 });
        let (calls, length) = match plan.mode.length {
            0 => (1, (lanes.len() / rows).next_multiple_of(LANES)),
            length => (lanes.len() / rows, length.into()),
        };
        let mut end = 0;
        let mut place = |dtype: Dtype, length: usize| {
            let (width, pitch, offset) = (
                dtype.bits.div_ceil(8).next_power_of_two() as usize,
                length.next_multiple_of(ALIGNMENT),
                end,
            );
            end += calls * rows * pitch * width;
            Array {
                dtype: dtype.long_name,
                width,
                offset,
                pitch,
                length,
            }
        };
        Self {
            shape: [calls, rows],
            inputs: signature
                .inputs()
                .map(|dtype| place(dtype, length * stride))
                .collect(),
            outputs: signature
                .outputs()
                .map(|dtype| place(dtype, length))
                .collect(),
            lanes,
            call_for_each: plan.mode.length > 0,
            stride,
        }
    }

    /// Whether an array of this width is simply a stretch of its column.
    fn is_direct(&self, array: &Array, width: usize) -> bool {
        !self.call_for_each
            && self.shape[1] == 1
            && array.length == self.lanes.len()
            && array.width == width
    }

    pub fn write(&self, batch: &Batch, shared: &mut [u8]) {
        let (rows, first, len) = (self.shape[1], self.lanes.start, self.lanes.len());
        for (array, column) in self.inputs.iter().zip(&batch.inputs) {
            let (width, shared) = (array.width, &mut shared[array.offset..]);
            if self.is_direct(array, column.width()) {
                shared[..len * width]
                    .copy_from_slice(&column.bytes()[first * width..][..len * width]);
                continue;
            }
            for (row, bytes) in shared
                .chunks_exact_mut(array.pitch * width)
                .take(self.shape[0] * rows)
                .enumerate()
            {
                for (index, element) in bytes.chunks_exact_mut(width).take(array.length).enumerate()
                {
                    let lane = if self.call_for_each {
                        row
                    } else {
                        (index / self.stride * rows + row) % len
                    };
                    element.copy_from_slice(&column.get(first + lane).to_le_bytes()[..width]);
                }
            }
        }
    }

    pub fn read(&self, shared: &[u8], batch: &mut Batch) {
        let (rows, first, len) = (self.shape[1], self.lanes.start, self.lanes.len());
        for (array, column) in self.outputs.iter().zip(&mut batch.outputs) {
            let (width, shared) = (array.width, &shared[array.offset..]);
            if self.is_direct(array, column.width()) {
                column.bytes_mut()[first * width..][..len * width]
                    .copy_from_slice(&shared[..len * width]);
                continue;
            }
            for lane in 0..len {
                let (row, index) = if self.call_for_each {
                    (lane, array.length - 1)
                } else {
                    (lane % rows, lane / rows)
                };
                let mut bytes = [0; 8];
                bytes[..width]
                    .copy_from_slice(&shared[(row * array.pitch + index) * width..][..width]);
                column.set(first + lane, u64::from_le_bytes(bytes));
            }
        }
    }
}
