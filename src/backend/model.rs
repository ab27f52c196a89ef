//! A shader under the interpreter, asked about the case in its first lane.

use crate::kernel::Shader;
use crate::number::Dtype;
use crate::op::{Operands, Results, Signature};
use crate::spirv::{Ideal, Interpreter, Invocation, Observation, Place};

pub struct Model {
    pub shader: Shader,
    signature: Signature,
    interpreter: Interpreter,
}

impl Model {
    pub(super) fn new(shader: &Shader, signature: Signature) -> Option<Self> {
        Some(Self { interpreter: Interpreter::new(&shader.pipeline).ok()?, signature, shader: shader.clone() })
    }

    pub fn ideal(&self, operands: Operands) -> Ideal {
        self.with_case(operands, |invocation, places| self.interpreter.ideal(invocation, &places))
    }

    /// Asks about the results that a device gave for a case.
    pub fn observe<T>(&self, operands: Operands, got: Results, ask: impl FnOnce(&Observation) -> T) -> T {
        self.with_case(operands, |invocation, places| {
            ask(&self.interpreter.observe(invocation, &places.into_iter().zip(got).collect::<Vec<_>>()))
        })
    }

    /// See [`Interpreter::forbids`].
    pub fn forbids(&self, operands: Operands, got: Results) -> bool {
        self.with_case(operands, |invocation, places| {
            self.interpreter.forbids(invocation, &places.into_iter().zip(got).collect::<Vec<_>>())
        })
    }

    fn with_case<T>(&self, operands: Operands, ask: impl FnOnce(&Invocation, Vec<Place>) -> T) -> T {
        let pipeline = &self.shader.pipeline;
        let lanes = |(dtype, bits): (Dtype, u64)| bits.to_le_bytes()[..dtype.storage_bytes()].repeat(4);
        let (buffers, push): (Vec<_>, &[u8]) = match &self.shader.launch {
            // Such a module may ask how long its outputs are.
            Some(launch) => {
                (launch.inputs_of(operands).into_iter().chain(launch.blank_outputs()).collect(), &launch.push)
            }
            None => (self.signature.inputs().zip(operands).map(lanes).take(pipeline.inputs.len()).collect(), &[]),
        };
        let bindings = pipeline.inputs.iter().chain(&pipeline.outputs).copied();
        ask(
            &Invocation { index: 0, inputs: bindings.zip(buffers.iter().map(Vec::as_slice)).collect(), push },
            pipeline.outputs.iter().map(|&binding| Place { binding, offset: 0 }).collect(),
        )
    }
}
