//! A shader under the interpreter, asked about one case.

use super::invocations::InvocationFinder;
use crate::kernel::Shader;
use crate::reference::{Operands, Results, Signature};
use crate::spirv::{Ideal, Interpreter, Invocation, ObservedRun, Place, Stop};

/// The most elements that the first invocation of a program for one case reads.
const VECTOR_WIDTH: usize = 4;

pub struct Model {
    pub shader: Shader,
    signature: Signature,
    interpreter: Interpreter,
    /// For a user's module, whose case need not be the first invocation's.
    finder: Option<InvocationFinder>,
}

impl Model {
    pub(super) fn new(
        shader: &Shader,
        signature: Signature,
        finder: Option<InvocationFinder>,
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
        match self.doubt(operands).or_else(|| self.spare_bits(&ideal)) {
            Some(stop) => Ideal {
                results: Err(stop),
                ..ideal
            },
            None => ideal,
        }
    }

    /// As [`Self::ideal`], but for a user's module always at the first element, which is far
    /// cheaper.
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
            let stored = paired(places, got);
            ask(&self.interpreter.observe(invocation, &stored))
        })
    }

    /// See [`Interpreter::forbids`].
    pub fn forbids(&self, operands: Operands, got: Results) -> bool {
        self.doubt(operands).is_none()
            && self.with_case(operands, |invocation, places| {
                self.interpreter.forbids(invocation, &paired(places, got))
            })
    }

    /// Whether a user's module computes its results from what their buffers held before.
    pub(super) fn reads_old_results(&self) -> bool {
        self.finder
            .as_ref()
            .is_some_and(|finder| finder.reads_old_results(&self.interpreter))
    }

    fn doubt(&self, operands: Operands) -> Option<Stop> {
        let finder = self.finder.as_ref()?;
        finder.find(&self.interpreter, operands).doubt.clone()
    }

    /// Only a result's own bits are read back, so a word with more cannot be compared with them.
    fn spare_bits(&self, ideal: &Ideal) -> Option<Stop> {
        let mut results = self.signature.outputs().zip(ideal.results.as_ref().ok()?);
        let (dtype, _) = results.find(|&(dtype, &bits)| bits > dtype.mask())?;
        Some(Stop::Unmodelled(format!(
            "a stored word that is no {dtype}"
        )))
    }

    fn with_case<T>(
        &self,
        operands: Operands,
        ask: impl FnOnce(&Invocation, Vec<Place>) -> T,
    ) -> T {
        if let Some(finder) = &self.finder {
            let chosen = finder.find(&self.interpreter, operands);
            return ask(&finder.invocation(&chosen), chosen.places.clone());
        }
        let pipeline = &self.shader.pipeline;
        let mut buffers = Vec::new();
        for (dtype, bits) in self.signature.inputs().zip(operands) {
            let element = &bits.to_le_bytes()[..dtype.storage_bytes()];
            buffers.push(element.repeat(VECTOR_WIDTH));
        }
        let bindings = pipeline.inputs.iter().copied();
        let invocation = Invocation {
            index: 0,
            inputs: bindings.zip(buffers.iter().map(Vec::as_slice)).collect(),
            push: &[],
        };
        let places = pipeline
            .outputs
            .iter()
            .map(|&binding| Place { binding, offset: 0 })
            .collect();
        ask(&invocation, places)
    }
}

/// Each result with the place where it is stored.
fn paired(places: Vec<Place>, got: Results) -> Vec<(Place, u64)> {
    places.into_iter().zip(got).collect()
}
