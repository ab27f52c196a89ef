//! Runs batches of any length through a module that has one length and its own element widths.

use anyhow::{Result, ensure};

use super::{Dispatch, POISON, ShaderDevice};
use crate::batch::Batch;
use crate::kernel::Launch;
use crate::number::lanes::LANES;
use crate::op::{Operands, Signature};
use crate::spirv::Pipeline;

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

    /// Elements that are never written come from a missing setting, and would all look like wrong arithmetic.
    pub fn check_coverage(
        &self,
        device: &mut dyn ShaderDevice,
        pipeline: &Pipeline,
        signature: Signature,
    ) -> Result<()> {
        let ones = [0, 1, 2].map(|index| signature.input(index).nearest(1.0));
        for (bytes, &width) in self.run(device, pipeline, &self.inputs_of(ones))?.iter().zip(&self.output_widths) {
            let written = bytes.chunks(width).filter(|element| element.iter().any(|&byte| byte != POISON)).count();
            ensure!(
                written == self.elements,
                "the module wrote {written} of {} results. Give it the length with --set NAME=n, and with \
                 --group-elements how many one workgroup handles. Not set: [{}]",
                self.elements,
                self.unset.join(", ")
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
                    column.set(lane, element.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)));
                }
            }
        }
        Ok(())
    }
}
