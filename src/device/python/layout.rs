//! Where the lanes of a batch lie in the arrays that a framework sees.
//!
//! A framework has one loop for whole vectors and another for the tail, so a result must not depend
//! on where in a batch its case happens to be. By default each slot is a row of whole blocks, which
//! has no tail. In a mode with a length, each case fills an array of its own, and the last element
//! is its result.

use std::ops::Range;

use serde::Serialize;

use crate::kernel::Plan;
use crate::number::Dtype;
use crate::number::lanes::LANES;
use crate::reference::{Batch, Column, Signature};

/// These keep one request short, and within the shared memory.
const LANES_PER_REQUEST: usize = 1 << 18;
const CALLS_PER_REQUEST: usize = 1024;
/// Rows start at a multiple of so many elements, since compiled kernels may count on aligned
/// arrays.
const ALIGNMENT: usize = 16;

/// One operand's or result's rows in shared memory, for all the calls of a request.
#[derive(Serialize)]
pub struct Array {
    dtype: &'static str,
    /// Of an element, in bytes.
    width: usize,
    /// Of the first row, in bytes.
    offset: usize,
    /// From one row to the next, in elements.
    pitch: usize,
    /// Of a row, in elements.
    length: usize,
}

impl Array {
    /// Where one element lies in shared memory.
    fn element(&self, row: usize, index: usize) -> Range<usize> {
        let start = self.offset + (row * self.pitch + index) * self.width;
        start..start + self.width
    }
}

/// One request's part of a batch.
pub struct ArrayLayout {
    pub calls: usize,
    /// In each call, one for each slot.
    pub rows: usize,
    pub inputs: Vec<Array>,
    pub outputs: Vec<Array>,
    lanes: Range<usize>,
    /// Whether each case fills a row of its own.
    has_length: bool,
    /// Each operand is there so many times, for a kernel that takes every second element.
    stride: usize,
    /// How many bytes the arrays take.
    size: usize,
}

impl ArrayLayout {
    pub fn all(signature: Signature, plan: &Plan, batch: &Batch) -> Vec<Self> {
        let has_length = plan.mode.length > 0;
        let end = if has_length {
            batch.len().next_multiple_of(plan.slots.len())
        } else {
            batch.blocks() * LANES
        };
        let step = if has_length {
            CALLS_PER_REQUEST
        } else {
            LANES_PER_REQUEST
        };
        (0..end)
            .step_by(step)
            .map(|first| Self::new(signature, plan, first..end.min(first + step)))
            .collect()
    }

    fn new(signature: Signature, plan: &Plan, lanes: Range<usize>) -> Self {
        let rows = plan.slots.len();
        let lanes_per_slot = lanes.len() / rows;
        let has_length = plan.mode.length > 0;
        let length = if has_length {
            plan.mode.length as usize
        } else {
            lanes_per_slot.next_multiple_of(LANES)
        };
        let mut layout = Self {
            calls: if has_length { lanes_per_slot } else { 1 },
            rows,
            inputs: Vec::new(),
            outputs: Vec::new(),
            lanes,
            has_length,
            stride: plan.mode.stride.max(1).into(),
            size: 0,
        };
        for dtype in signature.inputs() {
            let array = layout.allocate(dtype, length * layout.stride);
            layout.inputs.push(array);
        }
        for dtype in signature.outputs() {
            let array = layout.allocate(dtype, length);
            layout.outputs.push(array);
        }
        layout
    }

    fn allocate(&mut self, dtype: Dtype, length: usize) -> Array {
        let array = Array {
            dtype: dtype.long_name,
            width: dtype.bits.div_ceil(8).next_power_of_two() as usize,
            offset: self.size,
            pitch: length.next_multiple_of(ALIGNMENT),
            length,
        };
        self.size += self.calls * self.rows * array.pitch * array.width;
        array
    }

    /// The bytes of the column that an array is, if it is simply a stretch of that.
    fn stretch(&self, array: &Array, column: &Column) -> Option<Range<usize>> {
        let is_one_row = !self.has_length && self.rows == 1;
        let is_stretch =
            is_one_row && array.length == self.lanes.len() && array.width == column.width();
        is_stretch.then(|| self.lanes.start * array.width..self.lanes.end * array.width)
    }

    pub fn write(&self, batch: &Batch, shared: &mut [u8]) {
        for (array, column) in self.inputs.iter().zip(&batch.inputs) {
            if let Some(stretch) = self.stretch(array, column) {
                let bytes = &column.bytes()[stretch];
                shared[array.offset..][..bytes.len()].copy_from_slice(bytes);
                continue;
            }
            for row in 0..self.calls * self.rows {
                for index in 0..array.length {
                    let bytes = column.get(self.lane_at(row, index)).to_le_bytes();
                    shared[array.element(row, index)].copy_from_slice(&bytes[..array.width]);
                }
            }
        }
    }

    /// The lane whose operand an element holds. Rows that are longer than their cases start over.
    fn lane_at(&self, row: usize, index: usize) -> usize {
        if self.has_length {
            return self.lanes.start + row;
        }
        let position = index / self.stride * self.rows + row;
        self.lanes.start + position % self.lanes.len()
    }

    pub fn read(&self, shared: &[u8], batch: &mut Batch) {
        for (array, column) in self.outputs.iter().zip(&mut batch.outputs) {
            if let Some(stretch) = self.stretch(array, column) {
                let bytes = &shared[array.offset..][..stretch.len()];
                column.bytes_mut()[stretch].copy_from_slice(bytes);
                continue;
            }
            for (position, lane) in self.lanes.clone().enumerate() {
                let element = if self.has_length {
                    array.element(position, array.length - 1)
                } else {
                    array.element(position % self.rows, position / self.rows)
                };
                let mut bytes = [0; 8];
                bytes[..array.width].copy_from_slice(&shared[element]);
                column.set(lane, u64::from_le_bytes(bytes));
            }
        }
    }
}
