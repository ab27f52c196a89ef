//! A shader under the interpreter, asked about one case.

use super::culprit::CulpritFinder;
use crate::kernel::Shader;
use crate::number::Dtype;
use crate::reference::{Operands, Results, Signature};
use crate::spirv::{Ideal, Interpreter, Invocation, ObservedRun, Place, Stop};

pub struct Model {
    pub shader: Shader,
    signature: Signature,
    interpreter: Interpreter,
    /// For a user's module, whose case need not be the first invocation's.
    finder: Option<CulpritFinder>,
}

impl Model {
    pub(super) fn new(
        shader: &Shader,
        signature: Signature,
        finder: Option<CulpritFinder>,
    ) -> Option<Self> {
        Some(Self {
            interpreter: Interpreter::new(&shader.pipeline).ok()?,
            signature,
            shader: shader.clone(),
            finder,
        })
    }

    pub fn ideal(&self, operands: Operands) -> Ideal {
        let ideal = self.with_case(operands, |invocation, places| {
            self.interpreter.ideal(invocation, &places)
        });
        match self.doubt(operands) {
            Some(stop) => Ideal {
                results: Err(stop),
                ..ideal
            },
            None => ideal,
        }
    }

    /// As [`Self::ideal`], but for a user's module always at the first element, which is far cheaper.
    pub fn ideal_at_first(&self, operands: Operands) -> Ideal {
        let Some(finder) = &self.finder else {
            return self.ideal(operands);
        };
        let first = finder.first(operands);
        self.interpreter
            .ideal(&finder.invocation(&first), &first.places)
    }

    /// Asks about the results that a device gave for a case.
    pub fn observe<T>(
        &self,
        operands: Operands,
        got: Results,
        ask: impl FnOnce(&ObservedRun) -> T,
    ) -> T {
        self.with_case(operands, |invocation, places| {
            ask(&self
                .interpreter
                .observe(invocation, &places.into_iter().zip(got).collect::<Vec<_>>()))
        })
    }

    /// See [`Interpreter::forbids`].
    pub fn forbids(&self, operands: Operands, got: Results) -> bool {
        self.doubt(operands).is_none()
            && self.with_case(operands, |invocation, places| {
                self.interpreter
                    .forbids(invocation, &places.into_iter().zip(got).collect::<Vec<_>>())
            })
    }

    /// Whether a user's module computes its results from what their buffers held before.
    pub(super) fn reads_old_results(&self) -> bool {
        self.finder
            .as_ref()
            .is_some_and(|finder| finder.reads_old_results(&self.interpreter))
    }

    fn doubt(&self, operands: Operands) -> Option<Stop> {
        self.finder
            .as_ref()?
            .find(&self.interpreter, operands)
            .doubt
            .clone()
    }

    fn with_case<T>(
        &self,
        operands: Operands,
        ask: impl FnOnce(&Invocation, Vec<Place>) -> T,
    ) -> T {
        if let Some(finder) = &self.finder {
            let culprit = finder.find(&self.interpreter, operands);
            return ask(&finder.invocation(&culprit), culprit.places.clone());
        }
        let pipeline = &self.shader.pipeline;
        let lanes =
            |(dtype, bits): (Dtype, u64)| bits.to_le_bytes()[..dtype.storage_bytes()].repeat(4);
        let buffers: Vec<_> = self.signature.inputs().zip(operands).map(lanes).collect();
        let inputs = pipeline
            .inputs
            .iter()
            .copied()
            .zip(buffers.iter().map(Vec::as_slice))
            .collect();
        ask(
            &Invocation {
                index: 0,
                inputs,
                push: &[],
            },
            pipeline
                .outputs
                .iter()
                .map(|&binding| Place { binding, offset: 0 })
                .collect(),
        )
    }
}
