//! Runs batches of any length through a module that has one length and its own element widths.
//!
//! A module's result can depend on where its case lies: in a tail, say. So one case's result is
//! defined as the worst that it gets at any element. A long batch is only sampled, with each case
//! at one element.

use std::cell::RefCell;

use anyhow::anyhow;

use super::error::DeviceResult;
use super::packing::{pack, unpack};
use super::shader_device::{Dispatch, POISON, ShaderDevice};
use crate::kernel::{BoundBuffer, DispatchContents, Launch};
use crate::number::lanes::LANES;
use crate::reference::{Batch, MAX_OPERANDS, Operands, Reference, Results, Signature};
use crate::spirv::Pipeline;

/// Cases in the domain of every op. No two have an operand in common.
const PROBES: [[f64; MAX_OPERANDS]; 3] = [
    [1.0, 1.0, 1.0, 1.0],
    [6.0, 2.0, 3.0, 8.0],
    [7.0, 4.0, 5.0, 9.0],
];
/// The longest batch whose every case is tried at every element.
const FEW_CASES: usize = 16;

pub type Buffers = Vec<Vec<u8>>;

pub fn probes(signature: Signature) -> [Operands; 3] {
    PROBES.map(|values| nearest_case(signature, values))
}

fn nearest_case(signature: Signature, values: [f64; MAX_OPERANDS]) -> Operands {
    signature.case(|index, dtype| dtype.nearest(values[index]))
}

impl Launch {
    /// The operands' buffers, and then the uniform buffers. `value` is given an operand's index and
    /// an element.
    pub fn inputs(&self, value: impl Fn(usize, usize) -> u64) -> Buffers {
        let capacity = self.extent.capacity();
        let mut buffers = Vec::new();
        for (index, &width) in self.input_widths.iter().enumerate() {
            buffers.push(pack(width, capacity, |element| value(index, element)));
        }
        buffers.extend_from_slice(&self.uniforms);
        buffers
    }

    /// The dispatch with one case at every element.
    pub fn contents_of(&self, operands: Operands) -> DispatchContents {
        self.contents(self.inputs_of(operands))
    }

    fn contents(&self, inputs: Buffers) -> DispatchContents {
        let operands = (0..).take(self.input_widths.len());
        let uniforms = (MAX_OPERANDS as u32 + 2..).take(self.uniforms.len());
        let results = self.results.iter().map(|layout| layout.binding);
        let bindings = operands.chain(uniforms).chain(results);
        let mut buffers = Vec::new();
        for (binding, bytes) in bindings.zip([inputs, self.outputs(POISON)].concat()) {
            buffers.push(BoundBuffer {
                binding,
                size: bytes.len(),
                bytes,
            });
        }
        DispatchContents {
            groups: [self.extent.groups() as u32, 1, 1],
            push: self.push.clone(),
            buffers,
        }
    }

    /// With one case at every element.
    pub fn inputs_of(&self, operands: Operands) -> Buffers {
        self.inputs(|index, _| operands[index])
    }

    /// The results' buffers, with this in every byte.
    pub fn outputs(&self, byte: u8) -> Buffers {
        self.output_widths
            .iter()
            .map(|width| vec![byte; width * self.extent.capacity()])
            .collect()
    }

    fn is_unwritten(&self, results: Results) -> bool {
        let poison = |width: usize| u64::from_le_bytes([POISON; 8]) >> (64 - 8 * width);
        self.output_widths
            .iter()
            .zip(results)
            .any(|(&width, bits)| bits == poison(width))
    }
}

/// The element at which a case gets its worst result.
pub struct WorstElement {
    pub element: usize,
    pub results: Results,
    pub unwritten: bool,
    /// Whether the case gets the same results at every element.
    pub everywhere: bool,
    /// Those of the dispatch that gave it.
    pub inputs: Buffers,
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
    /// Fails unless the results are written, and each from its own operands. A missing setting
    /// would otherwise look like wrong arithmetic.
    pub fn check(&self) -> DeviceResult<()> {
        self.check_results_are_written()?;
        self.check_elements_are_independent()
    }

    fn check_results_are_written(&self) -> DeviceResult<()> {
        let launch = self.launch;
        let [probe, ..] = probes(self.reference.signature());
        let mut stored = self.run(&launch.inputs_of(probe))?;
        let required = launch.extent.required();
        stored.truncate(required);
        stored.retain(|&results| !launch.is_unwritten(results));
        let written = stored.len();
        // A wrong --group-elements leaves out at least one element for each workgroup. Fewer are
        // the module's doing.
        let excused = if launch.unset.is_empty() {
            launch.extent.groups() - 1
        } else {
            0
        };
        if written + excused < required {
            let remedy = self.remedy();
            return Err(
                anyhow!("the module wrote {written} of {required} results. {remedy}").into(),
            );
        }
        Ok(())
    }

    fn check_elements_are_independent(&self) -> DeviceResult<()> {
        let launch = self.launch;
        let signature = self.reference.signature();
        let mut cases = probes(signature).to_vec();
        cases.retain(|&operands| self.has_finite_answer(operands));
        if cases.is_empty() {
            return Ok(());
        }
        let mixed_inputs = launch.inputs(|index, element| cases[element % cases.len()][index]);
        let mixed = self.run(&mixed_inputs)?;
        for (element, &operands) in cases.iter().enumerate() {
            let uniform = self.run(&launch.inputs_of(operands))?;
            let among_equals = masked(signature, uniform[element]);
            let among_others = masked(signature, mixed[element]);
            if !signature.same(among_equals, among_others) {
                let problem = "a result of the module depends on other elements' operands";
                return Err(anyhow!("{problem}. {}", self.remedy()).into());
            }
        }
        Ok(())
    }

    fn has_finite_answer(&self, operands: Operands) -> bool {
        let dtype = self.reference.signature().output(0);
        let truth = self.reference.truth(operands);
        truth.is_some_and(|truth| dtype.to_f64(truth.expected[0]).is_finite())
    }

    fn remedy(&self) -> String {
        let unset = self.launch.unset.join(", ");
        format!(
            "Give it its length with --set NAME=n, its strides likewise, and with --group-elements how many elements \
             one workgroup handles. Not set: [{unset}]"
        )
    }

    pub fn evaluate(&self, batch: &mut Batch) -> DeviceResult<()> {
        // A longer batch has its first cases tried at every element: fewer in the plain form, whose
        // dispatches are large.
        let is_cheap = self.launch.has_length || batch.len() <= FEW_CASES;
        let thorough = batch.len().min(if is_cheap { FEW_CASES } else { 1 });
        for lane in 0..thorough {
            let is_repeat = lane > 0 && batch.operands(lane) == batch.operands(lane - 1);
            let results = if is_repeat {
                batch.results(lane - 1)
            } else {
                self.worst(batch.operands(lane))?.results
            };
            batch.set_results(lane, results);
        }
        let lanes = batch.blocks() * LANES;
        let step = self.launch.extent.required();
        for first in (thorough..batch.len()).step_by(step) {
            let inputs = self.launch.inputs(|index, element| {
                let lane = (first + element).min(lanes - 1);
                batch.inputs[index].get(lane)
            });
            for (lane, results) in (first..lanes).take(step).zip(self.run(&inputs)?) {
                batch.set_results(lane, results);
            }
        }
        Ok(())
    }

    /// Tries the case at every element. In each dispatch about half the elements hold another case,
    /// so that a result made from a neighbour's operands shows.
    pub fn worst(&self, operands: Operands) -> DeviceResult<WorstElement> {
        let launch = self.launch;
        let decoy = decoy(self.reference.signature(), operands);
        let mut search = WorstSearch {
            reference: self.reference,
            launch,
            operands,
            expected: None,
            worst: None,
        };
        for half in Half::all(launch) {
            let inputs = launch.inputs(|index, element| {
                if half.holds(element) {
                    operands[index]
                } else {
                    decoy[index]
                }
            });
            let mut previous = None;
            for (element, stored) in self.run(&inputs)?.into_iter().enumerate() {
                if half.holds(element) && previous != Some(stored) {
                    previous = Some(stored);
                    search.add(element, stored, &inputs);
                }
            }
        }
        Ok(search.worst.expect("the first element is required"))
    }

    /// What each element of the results' buffers holds after one dispatch.
    fn run(&self, inputs: &Buffers) -> DeviceResult<Vec<Results>> {
        let launch = self.launch;
        let mut outputs = launch.outputs(POISON);
        let dispatch = Dispatch {
            groups: launch.extent.groups() as u32,
            push: &launch.push,
            inputs: inputs.iter().map(Vec::as_slice).collect(),
            outputs: outputs.iter_mut().map(Vec::as_mut_slice).collect(),
        };
        self.device.borrow_mut().dispatch(self.pipeline, dispatch)?;
        let mut results = vec![Results::default(); launch.extent.elements];
        for (index, &width) in launch.output_widths.iter().enumerate() {
            let bytes = &outputs[index][..width * results.len()];
            unpack(width, bytes, |element, bits| results[element][index] = bits);
        }
        Ok(results)
    }
}

/// Another case, for the elements beside this one.
fn decoy(signature: Signature, operands: Operands) -> Operands {
    let [_, usual, spare] = probes(signature);
    let shares_an_operand = (0..signature.arity()).any(|index| operands[index] == usual[index]);
    if shares_an_operand { spare } else { usual }
}

/// The elements whose index has one value in one bit.
#[derive(Clone, Copy)]
struct Half {
    elements: usize,
    bit: u32,
    value: usize,
}

impl Half {
    /// With a length, every bit is used, so that each pair of elements is parted. Else only
    /// neighbours are.
    fn all(launch: &Launch) -> Vec<Self> {
        let elements = launch.extent.elements;
        let bits = if launch.has_length {
            elements.next_power_of_two().ilog2().max(1)
        } else {
            1
        };
        let mut halves = Vec::new();
        for bit in 0..bits {
            halves.extend([0, 1].map(|value| Self {
                elements,
                bit,
                value,
            }));
        }
        halves
    }

    fn holds(self, element: usize) -> bool {
        element < self.elements && (element >> self.bit) & 1 == self.value
    }
}

/// Keeps the worst of one case's results.
struct WorstSearch<'a> {
    reference: &'a dyn Reference,
    launch: &'a Launch,
    operands: Operands,
    /// The oracle is asked only once two results differ.
    expected: Option<Results>,
    worst: Option<WorstElement>,
}

impl WorstSearch<'_> {
    fn add(&mut self, element: usize, stored: Results, inputs: &Buffers) {
        let signature = self.reference.signature();
        let unwritten = self.launch.is_unwritten(stored);
        if unwritten && element >= self.launch.extent.required() {
            return;
        }
        let results = masked(signature, stored);
        let is_first = self.worst.is_none();
        if let Some(worst) = &mut self.worst {
            if signature.same(results, worst.results) {
                return;
            }
            worst.everywhere = false;
            let so_far = worst.results;
            let expected = self.expected();
            if distance(signature, results, expected) <= distance(signature, so_far, expected) {
                return;
            }
        }
        self.worst = Some(WorstElement {
            element,
            results,
            unwritten,
            everywhere: is_first,
            inputs: inputs.clone(),
            contents: self.launch.contents(inputs.clone()),
        });
    }

    fn expected(&mut self) -> Results {
        *self
            .expected
            .get_or_insert_with(|| match self.reference.truth(self.operands) {
                Some(truth) => truth.expected,
                None => Results::default(),
            })
    }
}

/// A dtype may be narrower than its buffer's elements.
fn masked(signature: Signature, mut stored: Results) -> Results {
    for (bits, dtype) in stored.iter_mut().zip(signature.outputs()) {
        *bits &= dtype.mask();
    }
    stored
}

/// How far results are from the right ones, in steps of their dtypes.
fn distance(signature: Signature, got: Results, expected: Results) -> u128 {
    let mut steps = 0;
    for (index, dtype) in signature.outputs().enumerate() {
        if !dtype.same(got[index], expected[index]) {
            steps += 1 + dtype
                .ordinal(got[index])
                .abs_diff(dtype.ordinal(expected[index]));
        }
    }
    steps
}
