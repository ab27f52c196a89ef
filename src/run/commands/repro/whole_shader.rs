//! The dispatch that shows a failure of a user's whole shader.

use super::dispatch::{Buffer, Check, CheckedDispatch, Guard};
use super::passing::Passing;

use crate::device::runner::KernelRunner;
use crate::device::{POISON, Placement, PositionSearch, Program};
use crate::kernel::{DispatchContents, ElementLayout, Launch, OperandPlace, Plan};
use crate::number::little_endian;
use crate::reference::{Batch, Cause, OPERAND_NAMES, Operands};
use crate::spirv::Pipeline;

/// One case of a launched module.
pub struct LaunchedCase<'a> {
    pub pipeline: &'a Pipeline,
    pub launch: &'a Launch,
    pub operands: Operands,
    pub cause: Cause,
    /// For each result.
    pub passing: &'a [Passing],
}

impl LaunchedCase<'_> {
    /// With the case at every element. It needs no device.
    pub fn plain_dispatch(&self, runner: &KernelRunner) -> CheckedDispatch {
        self.checked(runner, &self.launch.contents_of(self.operands), None)
    }

    /// The plainest dispatch whose checks fail on the device.
    pub fn failing_dispatch(&self, runner: &KernelRunner, plan: &Plan) -> Option<CheckedDispatch> {
        let program = runner.program(plan).ok()?;
        let cases = Batch::of(runner.signature(), &[self.operands]);
        for contents in self.launch.contents_for_writes(&cases) {
            let dispatch = self.checked(runner, &contents, None);
            if let Some(failing) = if_failing(dispatch, contents, &*program) {
                return Some(failing);
            }
        }
        // The result may be wrong only beside other operands.
        let placement = runner.worst(plan, self.operands).ok()??;
        let contents = self.contents_at(runner, placement);
        let dispatch = self.checked(runner, &contents, Some(placement.element));
        if_failing(dispatch, contents, &*program)
    }

    fn contents_at(&self, runner: &KernelRunner, placement: Placement) -> DispatchContents {
        let search = PositionSearch {
            reference: &*runner.kernel.reference,
            shape: self.launch.call_shape(),
        };
        let call = search.batch(&[self.operands], &[placement.half]);
        self.launch.contents(&call, 0..call.len(), POISON)
    }

    /// Only what the cause is about is checked, so that mending one bug is enough to pass.
    fn checked(
        &self,
        runner: &KernelRunner,
        contents: &DispatchContents,
        only_element: Option<usize>,
    ) -> CheckedDispatch {
        let mut dispatch = CheckedDispatch {
            pipeline: self.pipeline.clone(),
            groups: contents.groups,
            push: contents.push.clone(),
            buffers: self.buffers(contents),
            checks: Vec::new(),
            guards: Vec::new(),
        };
        match self.cause {
            Cause::WritePastEnd => dispatch.guards = self.guards(contents),
            Cause::OperandOverwritten => {
                for (index, layout) in self.operand_layouts() {
                    if !self.launch.results.contains(layout) {
                        let dtype = runner.signature().input(index);
                        let passing = Passing::exactly(dtype, self.operands[index]);
                        add_checks(&mut dispatch, layout, self.launch.elements, &passing);
                    }
                }
            }
            _ => {
                for (layout, passing) in self.launch.results.iter().zip(self.passing) {
                    let count = self.launch.result_elements;
                    match only_element {
                        None => add_checks(&mut dispatch, layout, count, passing),
                        Some(element) => add_check(&mut dispatch, layout, element, 1, passing),
                    }
                }
            }
        }
        dispatch
    }

    /// Each with its operand's index.
    fn operand_layouts(&self) -> Vec<(usize, &ElementLayout)> {
        let mut layouts = Vec::new();
        for (index, place) in self.launch.operands.iter().enumerate() {
            if let OperandPlace::Elements(layout) = place {
                layouts.push((index, layout));
            }
        }
        layouts
    }

    fn buffers(&self, contents: &DispatchContents) -> Vec<Buffer> {
        let mut roles = Vec::new();
        for (index, layout) in self.operand_layouts() {
            roles.push((OPERAND_NAMES[index], layout));
        }
        roles.extend(Buffer::RESULT_NAMES.into_iter().zip(&self.launch.results));

        let mut buffers = Vec::new();
        for bound in &contents.buffers {
            let binding = bound.binding;
            let mut own = roles.clone();
            own.retain(|(_, layout)| layout.binding == binding);
            let names: Vec<_> = own.iter().map(|&(name, _)| name).collect();
            let name = match names[..] {
                [] => format!("binding{binding}"),
                _ => names.join("_"),
            };
            let widths = own.iter().map(|(_, layout)| layout.width);
            let width = widths.min().unwrap_or(size_of::<u32>());
            let divides = bound.size % width == 0 && bound.bytes.len() % width == 0;
            buffers.push(Buffer {
                name,
                binding,
                is_uniform: self.pipeline.uniforms.contains(&binding),
                width: if divides { width } else { 1 },
                bytes: bound.bytes.clone(),
            });
        }
        buffers
    }

    fn guards(&self, contents: &DispatchContents) -> Vec<Guard> {
        let mut guards = Vec::new();
        for (buffer, bound) in contents.buffers.iter().enumerate() {
            if self.pipeline.outputs.contains(&bound.binding) && bound.size < bound.bytes.len() {
                guards.push(Guard {
                    buffer,
                    start: bound.size,
                    first_changed: None,
                });
            }
        }
        guards
    }
}

/// For the first `count` elements. Those of vectors with gaps between them are not evenly spaced, so
/// each component gets a check.
fn add_checks(
    dispatch: &mut CheckedDispatch,
    layout: &ElementLayout,
    count: usize,
    passing: &Passing,
) {
    let step = if layout.is_dense() {
        1
    } else {
        layout.per_item
    };
    for first in 0..step.min(count) {
        add_check(
            dispatch,
            layout,
            first,
            (count - first).div_ceil(step),
            passing,
        );
    }
}

fn add_check(
    dispatch: &mut CheckedDispatch,
    layout: &ElementLayout,
    first: usize,
    count: usize,
    passing: &Passing,
) {
    let mut buffers = dispatch.buffers.iter();
    let buffer = buffers.position(|buffer| buffer.binding == layout.binding);
    dispatch.checks.push(Check {
        buffer: buffer.expect("a launch binds every buffer that its layouts name"),
        offset: layout.bytes_of(first).start,
        stride: if layout.is_dense() {
            layout.width
        } else {
            layout.stride
        },
        count,
        passing: passing.clone(),
        first_wrong: 0,
        got: None,
    });
}

/// Runs the dispatch, and notes where each check first fails. `None` if none does.
fn if_failing(
    mut dispatch: CheckedDispatch,
    mut contents: DispatchContents,
    program: &dyn Program,
) -> Option<CheckedDispatch> {
    program.dispatch(&mut contents).ok()?;
    let mut fails = false;
    for check in &mut dispatch.checks {
        let bytes = &contents.buffers[check.buffer].bytes;
        for index in 0..check.count {
            let value = &bytes[check.offset_of(index)..][..check.passing.width()];
            let got = little_endian(value);
            if !check.passing.holds(got) {
                check.first_wrong = index;
                check.got = Some(got);
                fails = true;
                break;
            }
        }
    }
    for guard in &mut dispatch.guards {
        let before = &dispatch.buffers[guard.buffer].bytes;
        let after = &contents.buffers[guard.buffer].bytes;
        guard.first_changed = (guard.start..before.len()).find(|&at| before[at] != after[at]);
        fails |= guard.first_changed.is_some();
    }
    fails.then_some(dispatch)
}
