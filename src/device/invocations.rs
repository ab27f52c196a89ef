//! Which invocation of a user's module a verdict is about: the one that computes the element where
//! a case fares worst.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::launch::{Buffers, Launcher, WorstElement, probes};
use super::shader_device::{POISON, ShaderDevice};
use crate::kernel::Launch;
use crate::reference::{Operands, Reference};
use crate::spirv::{Interpreter, Invocation, Pipeline, Place, Stop};

/// With more in a dispatch, they are not searched.
const MAX_INVOCATIONS: usize = 1 << 17;

pub struct ChosenInvocation {
    index: u32,
    /// The contents of the pipeline's inputs and then its outputs.
    buffers: Buffers,
    pub places: Vec<Place>,
    /// Why the invocation's own run does not settle what the element holds.
    pub doubt: Option<Stop>,
}

/// What the invocations of one dispatch store.
#[derive(Default)]
struct Stores {
    writers: HashMap<Place, Vec<u32>>,
    /// Why the first invocation that the interpreter could not finish stopped.
    stop: Option<Stop>,
}

impl Stores {
    fn writers_of(&self, places: &[Place]) -> Vec<u32> {
        let by_place = places.iter().filter_map(|place| self.writers.get(place));
        by_place.flatten().copied().collect()
    }
}

pub struct InvocationFinder {
    device: Rc<RefCell<dyn ShaderDevice>>,
    /// What the device runs, which is a compiler's output if one is under test.
    pipeline: Pipeline,
    launch: Launch,
    reference: Arc<dyn Reference>,
    /// Once it has crashed or hung, the device is not asked again.
    device_failed: Cell<bool>,
    /// A verdict asks several things about one case.
    last: RefCell<Option<(Operands, Rc<ChosenInvocation>)>>,
    stores: OnceCell<Stores>,
}

impl InvocationFinder {
    pub fn new(
        device: Rc<RefCell<dyn ShaderDevice>>,
        pipeline: Pipeline,
        launch: Launch,
        reference: Arc<dyn Reference>,
    ) -> Self {
        Self {
            device,
            pipeline,
            launch,
            reference,
            device_failed: Cell::new(false),
            last: RefCell::default(),
            stores: OnceCell::new(),
        }
    }

    pub fn find(&self, interpreter: &Interpreter, operands: Operands) -> Rc<ChosenInvocation> {
        let mut last = self.last.borrow_mut();
        if let Some((known, chosen)) = &*last
            && *known == operands
        {
            return chosen.clone();
        }
        let chosen = Rc::new(self.search(interpreter, operands));
        *last = Some((operands, chosen.clone()));
        chosen
    }

    /// The first invocation and element, with the case at every element. It needs no device.
    pub fn first(&self, operands: Operands) -> ChosenInvocation {
        self.first_invocation(self.launch.inputs_of(operands), 0)
    }

    pub fn invocation<'a>(&'a self, chosen: &'a ChosenInvocation) -> Invocation<'a> {
        self.invocation_at(chosen.index, &chosen.buffers)
    }

    /// Whether the first invocation's results change with what their buffers held before.
    pub fn reads_old_results(&self, interpreter: &Interpreter) -> bool {
        self.stores_over(interpreter, POISON) != self.stores_over(interpreter, 1)
    }

    /// What the first invocation stores when the results' buffers start with this in every byte.
    fn stores_over(&self, interpreter: &Interpreter, byte: u8) -> HashMap<Place, u64> {
        let [_, probe, _] = probes(self.reference.signature());
        let mut buffers = self.launch.inputs_of(probe);
        buffers.extend(self.launch.outputs(byte));
        let stored = interpreter.emulate(&self.invocation_at(0, &buffers), &mut |step| step.ideal);
        stored
            .into_iter()
            .map(|value| (value.place, value.bits))
            .collect()
    }

    fn search(&self, interpreter: &Interpreter, operands: Operands) -> ChosenInvocation {
        let Some(worst) = self.worst(operands) else {
            return self.first(operands);
        };
        let mut chosen = self.first_invocation(worst.inputs, worst.element);
        // The usual case needs no search.
        if worst.everywhere
            && !self.launch.has_length
            && self.first_is_representative(interpreter, &chosen)
        {
            return chosen;
        }
        let stores = self.stores.get_or_init(|| self.all_stores(interpreter));
        let writers = stores.writers_of(&chosen.places);
        let agree = self.writers_agree(interpreter, &writers, &chosen);
        chosen.doubt = match &stores.stop {
            // That invocation may have stored anywhere.
            Some(stop) if writers.is_empty() || !worst.everywhere => Some(stop.clone()),
            _ if writers.is_empty() && !worst.unwritten => {
                Some(Stop::Unmodelled("the store of this element".into()))
            }
            _ if !agree => Some(Stop::Unmodelled(
                "invocations that race to store one element".into(),
            )),
            _ => None,
        };
        chosen.index = writers.first().copied().unwrap_or(0);
        chosen
    }

    /// Whether these invocations all give the chosen element the same results.
    fn writers_agree(
        &self,
        interpreter: &Interpreter,
        writers: &[u32],
        chosen: &ChosenInvocation,
    ) -> bool {
        let results = |index: u32| {
            let invocation = self.invocation_at(index, &chosen.buffers);
            interpreter.ideal(&invocation, &chosen.places).results
        };
        writers
            .windows(2)
            .all(|pair| results(pair[0]) == results(pair[1]))
    }

    fn worst(&self, operands: Operands) -> Option<WorstElement> {
        if self.device_failed.get() {
            return None;
        }
        let launcher = Launcher {
            device: &*self.device,
            pipeline: &self.pipeline,
            launch: &self.launch,
            reference: &*self.reference,
        };
        launcher
            .worst(operands)
            .inspect_err(|_| self.device_failed.set(true))
            .ok()
    }

    /// The first invocation, for an element of a dispatch with these inputs.
    fn first_invocation(&self, mut buffers: Buffers, element: usize) -> ChosenInvocation {
        buffers.extend(self.launch.outputs(POISON));
        let outputs = self.pipeline.outputs.iter().zip(&self.launch.output_widths);
        let places = outputs
            .map(|(&binding, width)| Place {
                binding,
                offset: element * width,
            })
            .collect();
        ChosenInvocation {
            index: 0,
            buffers,
            places,
            doubt: None,
        }
    }

    /// Whether the first invocation stores the element, or shows what keeps the interpreter from
    /// it.
    fn first_is_representative(
        &self,
        interpreter: &Interpreter,
        chosen: &ChosenInvocation,
    ) -> bool {
        let first = self.invocation(chosen);
        interpreter.ideal(&first, &chosen.places).results.is_ok()
            || interpreter.ideal(&first, &[]).results.is_err()
    }

    /// Where an invocation stores is taken not to depend on the operands.
    fn all_stores(&self, interpreter: &Interpreter) -> Stores {
        let invocations = self.launch.extent.groups() * self.launch.group_size;
        let mut stores = Stores::default();
        if invocations > MAX_INVOCATIONS {
            stores.stop = Some(Stop::Unmodelled(format!(
                "a dispatch of {invocations} invocations"
            )));
            return stores;
        }
        let [probe, ..] = probes(self.reference.signature());
        let buffers = self.first(probe).buffers;
        for index in 0..invocations as u32 {
            let invocation = self.invocation_at(index, &buffers);
            let stored = interpreter.emulate(&invocation, &mut |step| step.ideal);
            if stored.is_empty() && stores.stop.is_none() {
                stores.stop = interpreter.ideal(&invocation, &[]).results.err();
            }
            for value in stored {
                stores.writers.entry(value.place).or_default().push(index);
            }
        }
        stores
    }

    fn invocation_at<'a>(&'a self, index: u32, buffers: &'a Buffers) -> Invocation<'a> {
        let pipeline = &self.pipeline;
        let bindings = pipeline.inputs.iter().chain(&pipeline.outputs).copied();
        Invocation {
            index,
            inputs: bindings.zip(buffers.iter().map(Vec::as_slice)).collect(),
            push: &self.launch.push,
        }
    }
}
