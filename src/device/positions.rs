//! One case at every element of a call.
//!
//! A result can depend on where its case lies: in a tail, say. So a case's result in such a form is
//! defined as the worst that it gets at any element. In each call about half the elements hold
//! another case, so that a result made from a neighbour's operands shows too.

use std::ops::Range;

use crate::kernel::fill_with_copies;
use crate::reference::{Batch, MAX_OPERANDS, Operands, Reference, Results, Signature};

/// Cases in the domain of every op. No two have an operand in common.
const PROBES: [[f64; MAX_OPERANDS]; 3] = [
    [1.0, 1.0, 1.0, 1.0],
    [6.0, 2.0, 3.0, 8.0],
    [7.0, 4.0, 5.0, 9.0],
];
/// Up to so many elements, each pair of them is parted in some call.
const FEW_ELEMENTS: usize = 4096;

pub fn probes(signature: Signature) -> [Operands; 3] {
    PROBES.map(|values| nearest_case(signature, values))
}

pub fn nearest_case(signature: Signature, values: [f64; MAX_OPERANDS]) -> Operands {
    signature.case(|index, dtype| dtype.nearest(values[index]))
}

/// How a program divides a batch into calls of the kernel.
#[derive(Clone, Copy, Debug)]
pub struct CallShape {
    /// Lane i is element i % elements of its call.
    pub elements: usize,
    /// The operands that have one value in a whole call. Only lanes that agree in them share one.
    pub shared: [bool; MAX_OPERANDS],
    /// For each result, the operand that it replaces if the kernel works in place.
    pub replaced: [Option<usize>; 2],
}

/// The elements whose index has one value in one bit.
#[derive(Clone, Copy, Debug)]
pub struct Half {
    bit: u32,
    is_set: bool,
}

/// The element at which a case gets its worst result.
#[derive(Clone, Copy, Debug)]
pub struct Placement {
    pub element: usize,
    pub results: Results,
    /// Whether the case got the same results at every element.
    pub everywhere: bool,
    /// The elements that held the case in that call.
    pub half: Half,
}

/// Tries cases at every element of one program.
pub struct PositionSearch<'a> {
    pub reference: &'a dyn Reference,
    pub shape: CallShape,
}

impl PositionSearch<'_> {
    /// Parts the elements in more ways, until the case's results differ or none is left.
    pub fn worst<E>(
        &self,
        operands: Operands,
        mut evaluate: impl FnMut(&mut Batch) -> Result<(), E>,
    ) -> Result<Placement, E> {
        let mut worst = None;
        for bit in self.bits() {
            let halves = self.halves(bit);
            let mut batch = self.batch(&[operands], &halves);
            evaluate(&mut batch)?;
            self.add_calls(&mut worst, operands, &batch, 0, &halves);
            if worst.is_some_and(|worst| !worst.everywhere) {
                break;
            }
        }
        Ok(worst.expect("a call has an element"))
    }

    /// The first step of [`Self::worst`], which parts only neighbours, for many cases in one batch.
    pub fn worst_of_each<E>(
        &self,
        cases: &[Operands],
        evaluate: impl FnOnce(&mut Batch) -> Result<(), E>,
    ) -> Result<Vec<Results>, E> {
        let halves = self.halves(0);
        let mut batch = self.batch(cases, &halves);
        evaluate(&mut batch)?;
        let mut results = Vec::new();
        for (index, &operands) in cases.iter().enumerate() {
            let mut worst = None;
            self.add_calls(&mut worst, operands, &batch, index * halves.len(), &halves);
            results.extend(worst.map(|worst| worst.results));
        }
        Ok(results)
    }

    /// The bits of an index by which elements are parted.
    fn bits(&self) -> Vec<u32> {
        let elements = self.shape.elements;
        let highest = (elements - 1).max(1).ilog2();
        if elements <= FEW_ELEMENTS {
            (0..=highest).collect()
        } else {
            vec![0, highest, highest - 1]
        }
    }

    fn halves(&self, bit: u32) -> Vec<Half> {
        let mut halves = vec![Half { bit, is_set: false }];
        if self.shape.elements > 1 {
            halves.push(Half { bit, is_set: true });
        }
        halves
    }

    /// A call for each case and each half, in that order.
    pub fn batch(&self, cases: &[Operands], halves: &[Half]) -> Batch {
        let elements = self.shape.elements;
        let mut batch = Batch::new(self.reference.signature());
        batch.resize(cases.len() * halves.len() * elements);
        for (index, column) in batch.inputs.iter_mut().enumerate() {
            let width = column.width();
            let mut calls = column.bytes_mut().chunks_exact_mut(elements * width);
            for &operands in cases {
                let decoy = self.decoy(operands);
                for (half, call) in halves.iter().zip(&mut calls) {
                    let pattern = half.pattern(operands[index], decoy[index], width);
                    fill_with_copies(call, &pattern);
                }
            }
        }
        batch
    }

    /// Another case, for the elements beside this one.
    fn decoy(&self, operands: Operands) -> Operands {
        let signature = self.reference.signature();
        let [_, usual, spare] = probes(signature);
        let has_common_operand = (0..signature.arity()).any(|at| operands[at] == usual[at]);
        let mut decoy = if has_common_operand { spare } else { usual };
        for (index, is_shared) in self.shape.shared.into_iter().enumerate() {
            if is_shared {
                decoy[index] = operands[index];
            }
        }
        decoy
    }

    /// Takes in a case's results from the calls of a batch that start with the call `first`.
    fn add_calls(
        &self,
        worst: &mut Option<Placement>,
        operands: Operands,
        batch: &Batch,
        first: usize,
        halves: &[Half],
    ) {
        let elements = self.shape.elements;
        // The oracle is asked only once two results differ.
        let mut expected = None;
        for (call, &half) in (first..).zip(halves) {
            let mut previous = None;
            let lanes = call * elements..(call + 1) * elements;
            let distinct = half.distinct_elements(batch, lanes);
            for element in (0..distinct).filter(|&element| half.holds(element)) {
                let results = batch.results(call * elements + element);
                if previous.replace(results) == Some(results) {
                    continue;
                }
                let placement = Placement {
                    element,
                    results,
                    everywhere: true,
                    half,
                };
                let so_far = worst.get_or_insert(placement);
                if !self.reference.signature().same(results, so_far.results) {
                    let expected = *expected.get_or_insert_with(|| self.expected(operands));
                    if self.distance(results, expected) > self.distance(so_far.results, expected) {
                        *so_far = placement;
                    }
                    so_far.everywhere = false;
                }
            }
        }
    }

    fn expected(&self, operands: Operands) -> Results {
        let truth = self.reference.truth(operands);
        truth.map(|truth| truth.expected).unwrap_or_default()
    }

    /// How far results are from the right ones, in steps of their dtypes.
    fn distance(&self, got: Results, expected: Results) -> u128 {
        let mut steps = 0;
        for (index, dtype) in self.reference.signature().outputs().enumerate() {
            if !dtype.same(got[index], expected[index]) {
                let ordinal = dtype.ordinal(got[index]);
                steps += 1 + ordinal.abs_diff(dtype.ordinal(expected[index]));
            }
        }
        steps
    }
}

impl Half {
    fn holds(self, element: usize) -> bool {
        (element >> self.bit & 1 == 1) == self.is_set
    }

    /// How many of a call's first elements stand for all. Its results usually repeat as its operands
    /// do.
    fn distinct_elements(self, batch: &Batch, lanes: Range<usize>) -> usize {
        let period = lanes.len().min(2 << self.bit);
        let repeats = batch.outputs.iter().all(|column| {
            let width = column.width();
            let bytes = &column.bytes()[lanes.start * width..lanes.end * width];
            bytes.starts_with(&bytes[period * width..])
        });
        if repeats { period } else { lanes.len() }
    }

    /// The bytes of one operand, until they repeat.
    fn pattern(self, own: u64, other: u64, width: usize) -> Vec<u8> {
        let values = if self.is_set {
            [other, own]
        } else {
            [own, other]
        };
        let runs = values.map(|bits| bits.to_le_bytes()[..width].repeat(1 << self.bit));
        runs.concat()
    }
}
