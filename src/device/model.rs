//! A shader under the interpreter, asked about one case.

use super::invocations::InvocationFinder;
use super::shader_device::POISON;
use crate::kernel::{BoundBuffer, DispatchContents, Shader};
use crate::reference::{Operands, Results, Signature};
use crate::spirv::{
    Grid, Ideal, Interpreter, Invocation, ObservedRun, OrStop, Place, Stop, Store, Undefined,
    unmodelled,
};

/// The most elements that the first invocation of a program for one case reads.
const VECTOR_WIDTH: usize = 4;

pub struct Model {
    pub shader: Shader,
    signature: Signature,
    interpreter: Interpreter,
    subgroup_size: u32,
    /// For a user's module, whose case need not be the first invocation's.
    finder: Option<InvocationFinder>,
}

impl Model {
    pub(super) fn new(
        shader: &Shader,
        signature: Signature,
        subgroup_size: u32,
        finder: Option<InvocationFinder>,
    ) -> Option<Self> {
        Some(Self {
            interpreter: Interpreter::new(&shader.pipeline).ok()?,
            signature,
            subgroup_size,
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
        let first = finder.first(&self.interpreter, operands);
        let mut ideal = self.interpreter.ideal(&first.invocation(), &first.places);
        if let Some(stop) = first.doubt {
            ideal.results = Err(stop);
        }
        ideal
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

    /// As [`Self::observe`], but the invocations that computed the case are given `others` in its
    /// place. `None` unless it is a user's module.
    pub fn observe_with_operands<T>(
        &self,
        operands: Operands,
        others: Operands,
        ask: impl FnOnce(&ObservedRun) -> T,
    ) -> Option<T> {
        let finder = self.finder.as_ref()?;
        let chosen = finder.with_operands(&finder.find(&self.interpreter, operands), others);
        let stored = paired(chosen.places.clone(), Results::default());
        Some(ask(&self
            .interpreter
            .observe(&chosen.invocation(), &stored)))
    }

    /// See [`InvocationFinder::store_beyond_guards`].
    pub fn store_beyond_guards(&self, operands: Operands) -> Option<Store> {
        let finder = self.finder.as_ref()?;
        finder.store_beyond_guards(&self.interpreter, operands)
    }

    /// See [`Interpreter::forbids`].
    pub fn forbids(&self, operands: Operands, got: Results) -> bool {
        self.doubt(operands).is_none()
            && self.with_case(operands, |invocation, places| {
                self.interpreter.forbids(invocation, &paired(places, got))
            })
    }

    /// The store by which a dispatch of a user's module writes to a place on an ideal device, in a
    /// buffer or past its end. `None` if no invocation writes there.
    pub fn store_at(&self, contents: &DispatchContents, place: Place) -> OrStop<Option<Store>> {
        let Some(finder) = &self.finder else {
            return unmodelled("the dispatch of a function");
        };
        let writers = finder.writers_in(&self.interpreter, contents, &[place])?;
        if let Some(writer) = writers.found.first() {
            return Ok(Some(writer.store));
        }
        // Elements are stored beside their neighbours, but a stray store may come from anywhere.
        let holds = |own: &BoundBuffer| own.binding == place.binding && place.end() <= own.size;
        if !writers.is_complete && !contents.buffers.iter().any(holds) {
            return unmodelled("the stores of so large a dispatch");
        }
        writers.doubt_about_absence().map_or(Ok(None), Err)
    }

    /// See [`InvocationFinder::memory_fault`].
    pub fn memory_fault(&self, operands: Operands) -> Option<Undefined> {
        self.finder
            .as_ref()?
            .memory_fault(&self.interpreter, operands)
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
        if ideal.unwritten {
            return None;
        }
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
            return ask(&chosen.invocation(), chosen.places.clone());
        }
        self.in_harness(operands, ask)
    }

    /// The first invocation of the harness, which computes the first case.
    fn in_harness<T>(
        &self,
        operands: Operands,
        ask: impl FnOnce(&Invocation, Vec<Place>) -> T,
    ) -> T {
        let pipeline = &self.shader.pipeline;
        let cooperates = self.interpreter.cooperates();
        let cases = if cooperates {
            self.shader.lanes_per_group
        } else {
            VECTOR_WIDTH
        };
        let mut buffers = Vec::new();
        let inputs = self.signature.inputs().zip(operands);
        for (&binding, (dtype, bits)) in pipeline.inputs.iter().zip(inputs) {
            let element = &bits.to_le_bytes()[..dtype.storage_bytes()];
            buffers.push((binding, element.repeat(cases)));
        }
        let mut places = Vec::new();
        for (&binding, dtype) in pipeline.outputs.iter().zip(self.signature.outputs()) {
            let bytes = dtype.storage_bytes();
            places.push(Place {
                binding,
                offset: 0,
                bytes,
            });
            if cooperates {
                buffers.push((binding, vec![POISON; bytes * cases]));
            }
        }
        let inputs = buffers
            .iter()
            .map(|(binding, bytes)| (*binding, &bytes[..]));
        let mut invocation = Invocation::of_case(0, inputs.collect());
        invocation.grid = cooperates.then_some(Grid {
            groups: [1, 1, 1],
            subgroup_size: self.subgroup_size,
        });
        ask(&invocation, places)
    }
}

/// Each result with the place where it is stored.
fn paired(places: Vec<Place>, got: Results) -> Vec<(Place, u64)> {
    places.into_iter().zip(got).collect()
}
