//! Runs batches of any length through a module that has one length and its own element widths.

use anyhow::{Result, ensure};

use super::{Dispatch, POISON, ShaderDevice};
use crate::batch::Batch;
use crate::kernel::Launch;
use crate::number::lanes::LANES;
use crate::number::little_endian;
use crate::op::{Operands, Signature};
use crate::oracle;
use crate::spirv::Pipeline;

/// Cases in the domain of every op.
const PROBES: [[f64; 3]; 3] = [[1.0, 1.0, 1.0], [6.0, 2.0, 3.0], [7.0, 4.0, 5.0]];

impl Launch {
    /// The operands' buffers with one case in every element, and then the uniform buffers.
    pub fn inputs_of(&self, operands: Operands) -> Vec<Vec<u8>> {
        let filled = |(&width, bits): (&usize, u64)| bits.to_le_bytes()[..width].repeat(self.elements);
        self.input_widths.iter().zip(operands).map(filled).chain(self.uniforms.iter().cloned()).collect()
    }

    pub fn blank_outputs(&self) -> Vec<Vec<u8>> {
        self.output_widths.iter().map(|width| vec![POISON; width * self.elements]).collect()
    }

    fn run(&self, device: &mut dyn ShaderDevice, pipeline: &Pipeline, inputs: &[Vec<u8>]) -> Result<Vec<Vec<u8>>> {
        let mut outputs = self.blank_outputs();
        let dispatch = Dispatch {
            groups: pipeline.groups.unwrap_or(1),
            push: &self.push,
            inputs: inputs.iter().map(Vec::as_slice).collect(),
            outputs: outputs.iter_mut().map(Vec::as_mut_slice).collect(),
        };
        device.dispatch(pipeline, dispatch)?;
        Ok(outputs)
    }

    /// Fails unless every result is written, and from its own operands. A missing setting would otherwise look like
    /// wrong arithmetic.
    pub fn check(&self, device: &mut dyn ShaderDevice, pipeline: &Pipeline, signature: Signature) -> Result<()> {
        let remedy = format!(
            "Give it its length with --set NAME=n, its strides likewise, and with --group-elements how many elements \
             one workgroup handles. Not set: [{}]",
            self.unset.join(", ")
        );
        let case = |values: [f64; 3]| [0, 1, 2].map(|index| signature.input(index).nearest(values[index]));
        let mut cases = PROBES.map(case).to_vec();
        for (bytes, &width) in self.run(device, pipeline, &self.inputs_of(cases[0]))?.iter().zip(&self.output_widths) {
            let written = bytes.chunks(width).filter(|element| element.iter().any(|&byte| byte != POISON)).count();
            ensure!(written == self.elements, "the module wrote {written} of {} results. {remedy}", self.elements);
        }
        cases.retain(|&operands| signature.output(0).to_f64(oracle::expected(signature, operands)[0]).is_finite());
        let mut mixed = Batch::of(signature, &cases);
        self.evaluate(device, pipeline, &mut mixed)?;
        for (lane, &operands) in cases.iter().enumerate() {
            let mut alone = Batch::of(signature, &[operands]);
            self.evaluate(device, pipeline, &mut alone)?;
            ensure!(
                signature.same(alone.results(lane), mixed.results(lane)),
                "a result of the module depends on other elements' operands. {remedy}"
            );
        }
        Ok(())
    }

    pub fn evaluate(&self, device: &mut dyn ShaderDevice, pipeline: &Pipeline, batch: &mut Batch) -> Result<()> {
        let (lanes, mut inputs) = (batch.blocks() * LANES, self.inputs_of([0; 3]));
        for first in (0..lanes).step_by(self.elements) {
            for ((bytes, &width), column) in inputs.iter_mut().zip(&self.input_widths).zip(&batch.inputs) {
                for (element, lane) in bytes.chunks_exact_mut(width).zip((first..lanes).cycle()) {
                    element.copy_from_slice(&column.get(lane).to_le_bytes()[..width]);
                }
            }
            let outputs = self.run(device, pipeline, &inputs)?;
            for ((bytes, &width), column) in outputs.iter().zip(&self.output_widths).zip(&mut batch.outputs) {
                for (element, lane) in bytes.chunks_exact(width).zip(first..lanes) {
                    column.set(lane, little_endian(element));
                }
            }
        }
        Ok(())
    }
}
