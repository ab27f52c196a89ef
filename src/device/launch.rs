//! Runs batches of any length through a module that has one length and its own element widths.
//!
//! A module's result can depend on where its case lies: in a tail, say. So one case's result is defined as the worst
//! that it gets at any element. A long batch is only sampled, with each case at one element.

use anyhow::anyhow;

use super::packing::{pack, unpack};
use super::{DeviceResult, Dispatch, POISON, ShaderDevice};
use crate::kernel::Launch;
use crate::number::lanes::LANES;
use crate::reference::{Batch, MAX_OPERANDS, Operands, Reference, Results, Signature, Truth};
use crate::spirv::Pipeline;

/// Cases in the domain of every op.
const PROBES: [[f64; MAX_OPERANDS]; 3] = [
    [1.0, 1.0, 1.0, 1.0],
    [6.0, 2.0, 3.0, 8.0],
    [7.0, 4.0, 5.0, 9.0],
];
/// The longest batch whose every case is tried at every element.
const FEW_CASES: usize = 16;

pub type Buffers = Vec<Vec<u8>>;

pub fn probes(signature: Signature) -> [Operands; 3] {
    PROBES.map(|values| signature.case(|index, dtype| dtype.nearest(values[index])))
}

impl Launch {
    /// The operands' buffers, and then the uniform buffers. `value` is given an operand's index and an element.
    pub fn inputs(&self, value: impl Fn(usize, usize) -> u64) -> Buffers {
        let buffer = |(index, &width)| {
            pack(width, self.extent.capacity(), |element| {
                value(index, element)
            })
        };
        self.input_widths
            .iter()
            .enumerate()
            .map(buffer)
            .chain(self.uniforms.iter().cloned())
            .collect()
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
pub struct Worst {
    pub element: usize,
    pub results: Results,
    pub unwritten: bool,
    /// Whether the case gets the same results at every element.
    pub everywhere: bool,
    /// Those of the dispatch that gave it.
    pub inputs: Buffers,
}

/// A user's module on a device.
pub struct Launcher<'a> {
    pub device: &'a mut dyn ShaderDevice,
    pub pipeline: &'a Pipeline,
    pub launch: &'a Launch,
    pub reference: &'a dyn Reference,
}

impl Launcher<'_> {
    /// Fails unless the results are written, and each from its own operands. A missing setting would otherwise look
    /// like wrong arithmetic.
    pub fn check(&mut self) -> DeviceResult<()> {
        let (launch, signature) = (self.launch, self.reference.signature());
        let remedy = format!(
            "Give it its length with --set NAME=n, its strides likewise, and with --group-elements how many elements \
             one workgroup handles. Not set: [{}]",
            launch.unset.join(", ")
        );
        let mut cases = probes(signature).to_vec();
        let outputs = self.run(&launch.inputs_of(cases[0]))?;
        let required = launch.extent.required();
        let written = outputs[..required]
            .iter()
            .filter(|&&results| !launch.is_unwritten(results))
            .count();
        // A wrong --group-elements leaves out at least one element for each workgroup. Fewer are the module's doing.
        let excused = if launch.unset.is_empty() {
            launch.extent.groups() - 1
        } else {
            0
        };
        if written + excused < required {
            return Err(
                anyhow!("the module wrote {written} of {required} results. {remedy}").into(),
            );
        }

        let is_finite = |truth: Truth| signature.output(0).to_f64(truth.expected[0]).is_finite();
        cases.retain(|&operands| self.reference.truth(operands).is_some_and(is_finite));
        if cases.is_empty() {
            return Ok(());
        }
        let mixed =
            self.run(&launch.inputs(|index, element| cases[element % cases.len()][index]))?;
        for (element, &operands) in cases.iter().enumerate() {
            let alone = self.run(&launch.inputs_of(operands))?;
            if !signature.same(
                masked(signature, alone[element]),
                masked(signature, mixed[element]),
            ) {
                return Err(anyhow!(
                    "a result of the module depends on other elements' operands. {remedy}"
                )
                .into());
            }
        }
        Ok(())
    }

    pub fn evaluate(&mut self, batch: &mut Batch) -> DeviceResult<()> {
        // A longer batch has its first cases tried so: fewer in the plain form, whose dispatches are large.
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
            let inputs = self
                .launch
                .inputs(|index, element| batch.inputs[index].get((first + element).min(lanes - 1)));
            for (lane, results) in (first..lanes).take(step).zip(self.run(&inputs)?) {
                batch.set_results(lane, results);
            }
        }
        Ok(())
    }

    /// Tries the case at every element. In each dispatch about half the elements hold another case, so that a result
    /// made from a neighbour's operands shows.
    pub fn worst(&mut self, operands: Operands) -> DeviceResult<Worst> {
        let (launch, signature) = (self.launch, self.reference.signature());
        let [_, decoy, spare] = probes(signature);
        let shares_an_operand = (0..signature.arity()).any(|index| operands[index] == decoy[index]);
        let decoy = if shares_an_operand { spare } else { decoy };
        // One bit of an element's index says which case it holds. With every bit, each pair of elements is parted.
        let elements = launch.extent.elements;
        let bits = if launch.has_length {
            elements.next_power_of_two().ilog2().max(1)
        } else {
            1
        };

        let mut worst: Option<Worst> = None;
        let mut expected = None;
        for (bit, half) in (0..bits).flat_map(|bit| [(bit, 0), (bit, 1)]) {
            let holds_case = |element: usize| element < elements && element >> bit & 1 == half;
            let inputs = launch.inputs(|index, element| {
                [decoy[index], operands[index]][usize::from(holds_case(element))]
            });
            let mut last_seen = None;
            for (element, stored) in self.run(&inputs)?.into_iter().enumerate() {
                if !holds_case(element) || last_seen == Some(stored) {
                    continue;
                }
                last_seen = Some(stored);
                let unwritten = launch.is_unwritten(stored);
                if unwritten && element >= launch.extent.required() {
                    continue;
                }
                let results = masked(signature, stored);
                let here = |everywhere| Worst {
                    element,
                    results,
                    unwritten,
                    everywhere,
                    inputs: inputs.clone(),
                };
                let so_far = worst.get_or_insert_with(|| here(true));
                if !signature.same(results, so_far.results) {
                    so_far.everywhere = false;
                    let expected = *expected.get_or_insert_with(|| {
                        self.reference
                            .truth(operands)
                            .map(|truth| truth.expected)
                            .unwrap_or_default()
                    });
                    if distance(signature, results, expected)
                        > distance(signature, so_far.results, expected)
                    {
                        *so_far = here(false);
                    }
                }
            }
        }
        Ok(worst.expect("the first element is required"))
    }

    /// What each element of the results' buffers holds after one dispatch.
    fn run(&mut self, inputs: &Buffers) -> DeviceResult<Vec<Results>> {
        let launch = self.launch;
        let mut outputs = launch.outputs(POISON);
        let dispatch = Dispatch {
            groups: launch.extent.groups() as u32,
            push: &launch.push,
            inputs: inputs.iter().map(Vec::as_slice).collect(),
            outputs: outputs.iter_mut().map(Vec::as_mut_slice).collect(),
        };
        self.device.dispatch(self.pipeline, dispatch)?;
        let mut results = vec![[0; 2]; launch.extent.elements];
        for (index, (bytes, &width)) in outputs.iter().zip(&launch.output_widths).enumerate() {
            unpack(width, &bytes[..width * results.len()], |element, bits| {
                results[element][index] = bits
            });
        }
        Ok(results)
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
    let wrong = signature
        .outputs()
        .enumerate()
        .filter(|&(index, dtype)| !dtype.same(got[index], expected[index]));
    wrong
        .map(|(index, dtype)| {
            1 + dtype
                .ordinal(got[index])
                .abs_diff(dtype.ordinal(expected[index]))
        })
        .sum()
}
