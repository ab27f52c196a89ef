//! Elements that a dispatch should write and does not, and bytes that it writes and should not.

use super::error::DeviceResult;
use super::launch::{Launcher, values_of};
use super::shader_device::POISON;
use crate::kernel::{DispatchContents, ElementLayout, Launch, OperandPlace};
use crate::reference::{Batch, Cause};
use crate::spirv::Place;

/// The first place where one call of a kernel writes wrongly in one way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriteFault {
    /// One for which [`Cause::is_about_writes`] holds.
    pub cause: Cause,
    /// What the kernel calls the array.
    pub array: String,
    pub element: usize,
    /// How many elements of the array fare alike.
    pub count: usize,
    /// Where the element lies, if the kernel is a shader.
    pub place: Option<Place>,
}

/// The buffers of one dispatch, before and after it.
struct Effect {
    before: DispatchContents,
    after: DispatchContents,
}

impl Effect {
    /// For each of the first `count` elements, whether it has changed.
    fn changes(&self, layout: &ElementLayout, count: usize) -> Vec<bool> {
        let before = layout.read(&self.before.buffer(layout.binding).bytes, count);
        let after = layout.read(&self.after.buffer(layout.binding).bytes, count);
        if before == after {
            return vec![false; count];
        }
        let pairs = before.chunks(layout.width).zip(after.chunks(layout.width));
        pairs.map(|(old, new)| old != new).collect()
    }

    /// The offsets of the bytes that have changed in a buffer's guard zone.
    fn changes_in_guard(&self, binding: u32) -> Vec<usize> {
        let before = self.before.buffer(binding);
        let after = &self.after.buffer(binding).bytes;
        let guard = before.size..before.bytes.len();
        if before.bytes[guard.clone()] == after[guard.clone()] {
            return Vec::new();
        }
        guard.filter(|&at| before.bytes[at] != after[at]).collect()
    }
}

impl Launch {
    /// That of a result or operand in the buffer with this binding, if any is there.
    pub(super) fn layout_in(&self, binding: u32) -> Option<&ElementLayout> {
        let mut layouts = self.results.iter().chain(self.operand_layouts());
        layouts.find(|layout| layout.binding == binding)
    }

    fn operand_layouts(&self) -> impl Iterator<Item = &ElementLayout> {
        self.operands.iter().filter_map(|place| match place {
            OperandPlace::Elements(layout) => Some(layout),
            OperandPlace::Shared { .. } => None,
        })
    }

    /// For a store to a place past the end of an operand's or result's buffer.
    pub(super) fn write_past_end(&self, place: Place) -> Option<WriteFault> {
        Some(WriteFault {
            cause: Cause::WritePastEnd,
            array: self.rule.buffer_name(place.binding),
            element: self.layout_in(place.binding)?.count_within(place.offset),
            count: 1,
            place: Some(place),
        })
    }

    /// A store can leave a byte as it was, so the dispatch is run twice with other bytes there.
    pub fn contents_for_writes(&self, cases: &Batch) -> [DispatchContents; 2] {
        let mut second = self.contents(cases, 0..cases.len(), !POISON);
        self.change_guards(&mut second, cases);
        [self.contents(cases, 0..cases.len(), POISON), second]
    }

    /// Inverts each guard zone, but lets the operands go on into theirs: an op in place may well
    /// leave arbitrary bytes as they are.
    fn change_guards(&self, contents: &mut DispatchContents, cases: &Batch) {
        for buffer in &mut contents.buffers {
            for byte in &mut buffer.bytes[buffer.size..] {
                *byte = !*byte;
            }
        }
        for (place, column) in self.operands.iter().zip(&cases.inputs) {
            if let OperandPlace::Elements(layout) = place {
                let buffer = &mut contents.buffer_mut(layout.binding).bytes;
                let count = layout.count_within(buffer.len());
                layout.write(
                    buffer,
                    count,
                    &values_of(column, 0..cases.len(), layout.width),
                );
            }
        }
    }
}

impl Launcher<'_> {
    /// See [`Program::write_faults`](super::Program::write_faults).
    pub fn write_faults(&self, cases: &Batch) -> DeviceResult<Vec<WriteFault>> {
        let launch = self.launch;
        let [first, second] = launch.contents_for_writes(cases);
        let effects = [self.effect_of(first)?, self.effect_of(second)?];
        let mut faults = Vec::new();
        for index in 0..launch.results.len() {
            faults.extend(self.unwritten(&effects, index, cases));
        }
        for layout in launch.results.iter().chain(launch.operand_layouts()) {
            faults.extend(self.past_end(&effects, layout));
        }
        for layout in launch.operand_layouts() {
            if !launch.results.contains(layout) {
                faults.extend(self.overwritten(&effects, layout));
            }
        }
        faults.dedup_by_key(|fault| fault.cause);
        Ok(faults)
    }

    fn effect_of(&self, before: DispatchContents) -> DeviceResult<Effect> {
        let mut after = before.clone();
        self.run(&mut after)?;
        Ok(Effect { before, after })
    }

    fn unwritten(&self, effects: &[Effect], index: usize, cases: &Batch) -> Option<WriteFault> {
        let layout = &self.launch.results[index];
        let mut must_change = vec![true; cases.len()];
        if let Some(operand) = self.launch.operand_under(layout) {
            let dtype = self.reference.signature().output(index);
            for (lane, must_change) in must_change.iter_mut().enumerate() {
                let operands = cases.operands(lane);
                let truth = self.reference.truth(operands);
                *must_change =
                    truth.is_some_and(|it| !dtype.same(it.expected[index], operands[operand]));
            }
        }
        let changes = any_changes(effects, layout, self.launch.result_elements);
        let mut elements = 0..changes.len();
        let is_unwritten = |&at: &usize| !changes[at] && must_change[at % cases.len()];
        let first = elements.find(is_unwritten)?;
        let count = 1 + elements.filter(is_unwritten).count();
        Some(self.fault(Cause::Unwritten, layout, first, count))
    }

    fn overwritten(&self, effects: &[Effect], layout: &ElementLayout) -> Option<WriteFault> {
        if !self.pipeline.outputs.contains(&layout.binding) {
            return None;
        }
        let changes = any_changes(effects, layout, self.launch.elements);
        let first = changes.iter().position(|&has_changed| has_changed)?;
        let count = changes.iter().filter(|&&has_changed| has_changed).count();
        Some(self.fault(Cause::OperandOverwritten, layout, first, count))
    }

    fn past_end(&self, effects: &[Effect], layout: &ElementLayout) -> Option<WriteFault> {
        let mut offsets = Vec::new();
        for effect in effects {
            offsets.extend(effect.changes_in_guard(layout.binding));
        }
        offsets.sort_unstable();
        let offset = *offsets.first()?;
        offsets.dedup_by_key(|offset| layout.count_within(*offset));
        let element = layout.count_within(offset);
        Some(WriteFault {
            place: Some(Place {
                binding: layout.binding,
                offset,
                bytes: 1,
            }),
            ..self.fault(Cause::WritePastEnd, layout, element, offsets.len())
        })
    }

    fn fault(
        &self,
        cause: Cause,
        layout: &ElementLayout,
        element: usize,
        count: usize,
    ) -> WriteFault {
        WriteFault {
            cause,
            array: self.launch.rule.buffer_name(layout.binding),
            element,
            count,
            place: Some(layout.place(element)),
        }
    }
}

/// For each of the first `count` elements, whether any of the dispatches has changed it.
fn any_changes(effects: &[Effect], layout: &ElementLayout, count: usize) -> Vec<bool> {
    let mut any = vec![false; count];
    for effect in effects {
        for (any, has_changed) in any.iter_mut().zip(effect.changes(layout, count)) {
            *any |= has_changed;
        }
        if !any.contains(&false) {
            break;
        }
    }
    any
}
