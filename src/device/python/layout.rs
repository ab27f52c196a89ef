//! Where the lanes of a batch lie in the arrays that a framework sees.
//!
//! A framework has one loop for whole vectors and another for the tail, and may divide long arrays
//! in other ways. So that a result can be had again, the lanes are cut into calls of one length,
//! whatever the size of the batch.

use std::ops::Range;

use serde::Serialize;

use crate::kernel::framework::{View, call_length};
use crate::kernel::{Mode, Plan};
use crate::number::Dtype;
use crate::reference::{Batch, Column, Signature};

/// These keep one request short, and within the shared memory. A longer call is a request of its own.
const LANES_PER_REQUEST: usize = 1 << 18;
const CALLS_PER_REQUEST: usize = 1024;
/// The elements after each operand that a kernel must leave alone: a large block's worth.
const GUARD_ELEMENTS: usize = 1024;

/// One operand's or result's rows in shared memory, one after another, for all the calls of a
/// request.
#[derive(Serialize)]
pub struct Array {
    dtype: &'static str,
    /// Of an element, in bytes.
    width: usize,
    /// Of the first row, in bytes.
    offset: usize,
    /// For an operand that the kernel sees as part of a larger array.
    view: Option<View>,
}

impl Array {
    /// Where some of its elements lie in shared memory.
    fn bytes(&self, elements: Range<usize>) -> Range<usize> {
        self.offset + elements.start * self.width..self.offset + elements.end * self.width
    }
}

/// One request's part of a batch.
#[derive(Serialize)]
pub struct ArrayLayout {
    calls: usize,
    /// In each call, one for each slot.
    rows: usize,
    /// Of a row, in elements.
    length: usize,
    /// The elements after each view.
    guard: usize,
    /// Whether some operand is a scalar, so that a result may be one.
    has_scalars: bool,
    inputs: Vec<Array>,
    outputs: Vec<Array>,
    #[serde(skip)]
    lanes: Range<usize>,
    /// How many bytes the arrays take.
    #[serde(skip)]
    size: usize,
}

impl ArrayLayout {
    pub fn all(signature: Signature, plan: &Plan, batch: &Batch) -> Vec<Self> {
        let lanes_per_call = call_length(plan) * plan.slots.len();
        let calls = (LANES_PER_REQUEST / lanes_per_call).clamp(1, CALLS_PER_REQUEST);
        let step = calls * lanes_per_call;
        let end = batch.len();
        (0..end)
            .step_by(step)
            .map(|first| Self::new(signature, plan, first..end.min(first + step)))
            .collect()
    }

    fn new(signature: Signature, plan: &Plan, lanes: Range<usize>) -> Self {
        let rows = plan.slots.len();
        let lanes_per_slot = lanes.len().div_ceil(rows);
        let length = call_length(plan);
        let mut layout = Self {
            calls: lanes_per_slot.div_ceil(length),
            rows,
            length,
            guard: GUARD_ELEMENTS,
            has_scalars: plan.has_constants(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            lanes,
            size: 0,
        };
        // Nearly all cases run in the default mode, which has no tail to overrun.
        let has_views = plan.mode != Mode::default();
        for (operand, dtype) in signature.inputs().enumerate() {
            let view = has_views.then(|| View::of(plan.mode, operand));
            let array = layout.allocate(dtype, view);
            layout.inputs.push(array);
        }
        for dtype in signature.outputs() {
            let array = layout.allocate(dtype, None);
            layout.outputs.push(array);
        }
        layout
    }

    fn allocate(&mut self, dtype: Dtype, view: Option<View>) -> Array {
        let width = dtype.bits.div_ceil(8).next_power_of_two() as usize;
        let offset = self.size.next_multiple_of(width);
        self.size = offset + self.elements() * width;
        Array {
            dtype: dtype.long_name,
            width,
            offset,
            view,
        }
    }

    /// In each array. Those past the lanes repeat them.
    fn elements(&self) -> usize {
        self.calls * self.rows * self.length
    }

    /// Where in shared memory an array has the lane that is so many after the request's first.
    fn place(&self, array: &Array, position: usize) -> Range<usize> {
        let row = position % self.rows;
        let in_slot = position / self.rows;
        let call = in_slot / self.length;
        let element = (call * self.rows + row) * self.length + in_slot % self.length;
        array.bytes(element..element + 1)
    }

    /// The bytes of a column that an array starts with, if it has them in that order and width.
    fn stretch(&self, array: &Array, column: &Column) -> Option<Range<usize>> {
        let is_stretch = self.rows == 1 && array.width == column.width();
        is_stretch.then(|| self.lanes.start * array.width..self.lanes.end * array.width)
    }

    pub fn write(&self, batch: &Batch, shared: &mut [u8]) {
        let count = self.lanes.len();
        for (array, column) in self.inputs.iter().zip(&batch.inputs) {
            let mut written = 0;
            if let Some(stretch) = self.stretch(array, column) {
                shared[array.bytes(0..count)].copy_from_slice(&column.bytes()[stretch]);
                written = count;
                while written < self.elements() {
                    let more = written.min(self.elements() - written);
                    shared.copy_within(array.bytes(0..more), array.bytes(written..written).start);
                    written += more;
                }
            }
            for position in written..self.elements() {
                let bytes = column
                    .get(self.lanes.start + position % count)
                    .to_le_bytes();
                shared[self.place(array, position)].copy_from_slice(&bytes[..array.width]);
            }
        }
    }

    pub fn read(&self, shared: &[u8], batch: &mut Batch) {
        for (array, column) in self.outputs.iter().zip(&mut batch.outputs) {
            if let Some(stretch) = self.stretch(array, column) {
                let bytes = &shared[array.bytes(0..self.lanes.len())];
                column.bytes_mut()[stretch].copy_from_slice(bytes);
                continue;
            }
            for (position, lane) in self.lanes.clone().enumerate() {
                let mut bytes = [0; 8];
                bytes[..array.width].copy_from_slice(&shared[self.place(array, position)]);
                column.set(lane, u64::from_le_bytes(bytes));
            }
        }
    }
}
