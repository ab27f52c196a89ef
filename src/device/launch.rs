//! Runs batches of any length through a module that has one size and its own layout.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use super::error::DeviceResult;
use super::packing::{pack, unpack};
use super::positions::{CallShape, PositionSearch};
use super::shader_device::{Dispatch, POISON, ShaderDevice, is_poison};
use crate::kernel::{DispatchContents, Launch, OperandPlace};
use crate::reference::{Batch, Column, MAX_OPERANDS, NO_OPERANDS, Operands, Reference, Results};
use crate::spirv::Pipeline;

impl Launch {
    pub fn call_shape(&self) -> CallShape {
        let mut shared = [false; MAX_OPERANDS];
        for (is_shared, place) in shared.iter_mut().zip(&self.operands) {
            *is_shared = matches!(place, OperandPlace::Shared { .. });
        }
        let mut replaced = [None; 2];
        for (operand, layout) in replaced.iter_mut().zip(&self.results) {
            *operand = self.operand_under(layout);
        }
        CallShape {
            elements: self.elements,
            shared,
            replaced,
        }
    }

    /// The dispatch with one case at every element.
    pub fn contents_of(&self, operands: Operands) -> DispatchContents {
        let mut contents = self.blank_contents(POISON);
        for (index, place) in self.operands.iter().enumerate() {
            let value = &operands[index].to_le_bytes()[..place.width()];
            self.put_operand(&mut contents, index, value);
        }
        contents
    }

    /// The dispatch with these lanes of a batch, which are repeated if they are too few.
    pub fn contents(&self, batch: &Batch, lanes: Range<usize>, poison: u8) -> DispatchContents {
        let mut contents = self.blank_contents(poison);
        for (index, place) in self.operands.iter().enumerate() {
            let values = values_of(&batch.inputs[index], lanes.clone(), place.width());
            self.put_operand(&mut contents, index, &values);
        }
        contents
    }
}

/// Some lanes of a column, with `width` bytes for each.
pub(super) fn values_of(column: &Column, lanes: Range<usize>, width: usize) -> Cow<'_, [u8]> {
    if column.width() == width {
        return column.bytes()[lanes.start * width..lanes.end * width].into();
    }
    pack(width, lanes.len(), |index| column.get(lanes.start + index)).into()
}

fn set_values(column: &mut Column, first: usize, width: usize, values: &[u8]) {
    if column.width() == width {
        column.bytes_mut()[first * width..][..values.len()].copy_from_slice(values);
    } else {
        unpack(width, values, |index, bits| column.set(first + index, bits));
    }
}

/// The element at which a case gets its worst result.
pub struct WorstElement {
    pub element: usize,
    pub results: Results,
    /// Whether the results are what the element held before.
    pub unwritten: bool,
    /// Whether the case gets the same results at every element.
    pub everywhere: bool,
    /// The dispatch that gave it.
    pub contents: DispatchContents,
}

/// A user's module on a device.
pub struct Launcher<'a> {
    pub device: &'a RefCell<dyn ShaderDevice>,
    pub pipeline: &'a Pipeline,
    pub launch: &'a Launch,
    pub reference: &'a dyn Reference,
}

impl Launcher<'_> {
    /// See [`Program::evaluate`](super::Program::evaluate).
    pub fn evaluate(&self, batch: &mut Batch) -> DeviceResult<()> {
        let shared = self.launch.call_shape().shared;
        if !shared.contains(&true) {
            return self.evaluate_in_order(batch);
        }
        for lanes in lanes_by_shared_operands(batch, shared) {
            let mut part = batch.select(self.reference.signature(), &lanes);
            self.evaluate_in_order(&mut part)?;
            for (index, lane) in lanes.into_iter().enumerate() {
                batch.set_results(lane, part.results(index));
            }
        }
        Ok(())
    }

    fn evaluate_in_order(&self, batch: &mut Batch) -> DeviceResult<()> {
        let launch = self.launch;
        for first in (0..batch.len()).step_by(launch.elements) {
            let lanes = first..batch.len().min(first + launch.elements);
            let mut contents = launch.contents(batch, lanes.clone(), POISON);
            self.run(&mut contents)?;
            for (layout, column) in launch.results.iter().zip(&mut batch.outputs) {
                let values = layout.read(&contents.buffer(layout.binding).bytes, lanes.len());
                set_values(column, first, layout.width, &values);
            }
        }
        Ok(())
    }

    /// Tries the case at every element.
    pub fn worst(&self, operands: Operands) -> DeviceResult<WorstElement> {
        let launch = self.launch;
        let search = PositionSearch {
            reference: self.reference,
            shape: launch.call_shape(),
        };
        let placement = search.worst(operands, |batch| self.evaluate_in_order(batch))?;
        let call = search.batch(&[operands], &[placement.half]);
        let signature = self.reference.signature();
        let is_as_before = |index: usize| match launch.operand_under(&launch.results[index]) {
            Some(operand) => placement.results[index] == operands[operand],
            None => is_poison(signature.output(index), placement.results[index]),
        };
        Ok(WorstElement {
            element: placement.element,
            results: placement.results,
            unwritten: (0..launch.results.len()).any(is_as_before),
            everywhere: placement.everywhere,
            contents: launch.contents(&call, 0..call.len(), POISON),
        })
    }

    /// Leaves in the buffers what the module makes of them.
    pub(super) fn run(&self, contents: &mut DispatchContents) -> DeviceResult<()> {
        let (inputs, outputs) = contents.buffers.split_at_mut(self.pipeline.inputs.len());
        let dispatch = Dispatch {
            groups: contents.groups,
            push: &contents.push,
            inputs: inputs.iter().map(|input| &input.bytes[..]).collect(),
            outputs: outputs.iter_mut().map(|it| &mut it.bytes[..]).collect(),
            keeps_outputs: true,
        };
        self.device.borrow_mut().dispatch(self.pipeline, dispatch)
    }
}

/// The lanes of a batch, in groups that agree in these operands.
fn lanes_by_shared_operands(batch: &Batch, shared: [bool; MAX_OPERANDS]) -> Vec<Vec<usize>> {
    let mut groups = HashMap::<Operands, Vec<usize>>::new();
    for lane in 0..batch.len() {
        let mut key = NO_OPERANDS;
        for (index, column) in batch.inputs.iter().enumerate() {
            if shared[index] {
                key[index] = column.get(lane);
            }
        }
        groups.entry(key).or_default().push(lane);
    }
    groups.into_values().collect()
}
