//! Which invocations of a user's module a verdict is about: those that compute the element where a
//! case fares worst.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::launch::{Launcher, WorstElement};
use super::positions::probes;
use super::shader_device::{POISON, ShaderDevice};
use super::stores::{self, Effort, StoreSearch, Writers};
use crate::kernel::{DispatchContents, Launch};
use crate::reference::{Operands, Reference};
use crate::spirv::{Interpreter, Invocation, OrStop, Pipeline, Place, Stop, Store, Undefined};

/// Of the invocations that store one element, so many are run.
const MAX_WRITERS: usize = 64;

pub struct ChosenInvocation {
    contents: DispatchContents,
    subgroup_size: u32,
    indices: Vec<u64>,
    /// See [`Invocation::has_rivals`].
    has_rivals: bool,
    pub places: Vec<Place>,
    /// Why their run does not settle what the element holds.
    pub doubt: Option<Stop>,
}

impl ChosenInvocation {
    pub fn invocation(&self) -> Invocation<'_> {
        Invocation {
            has_rivals: self.has_rivals,
            ..stores::invocation(&self.contents, self.subgroup_size, self.indices.clone())
        }
    }

    /// Whether their run gives the device's results, or shows why it has none.
    fn explains(&self, interpreter: &Interpreter, worst: &WorstElement) -> bool {
        match interpreter
            .ideal(&self.invocation(), &self.places)
            .op_results()
        {
            Ok(results) => results == worst.results,
            Err(_) => true,
        }
    }

    /// Whether the invocations that store one place all give it the same value.
    fn writers_agree(&self, interpreter: &Interpreter, writers: &Writers, place: Place) -> bool {
        let rivals = writers
            .found
            .iter()
            .filter(|own| own.store.place.overlaps(place));
        let rivals: Vec<_> = rivals.take(MAX_WRITERS).collect();
        let result = |index: u64| {
            let alone = stores::invocation(&self.contents, self.subgroup_size, vec![index]);
            interpreter.ideal(&alone, &[place]).results
        };
        rivals
            .windows(2)
            .all(|pair| result(pair[0].index) == result(pair[1].index))
    }

    /// Why these are not all that the device's result can have come from.
    fn doubt_about(
        &self,
        interpreter: &Interpreter,
        writers: &Writers,
        worst: &WorstElement,
    ) -> Option<Stop> {
        let unmodelled = |what: &str| Some(Stop::Unmodelled(what.into()));
        if writers.found.is_empty() {
            let is_as_it_was = worst.unwritten || self.explains(interpreter, worst);
            let changed = unmodelled("the store of this element").filter(|_| !is_as_it_was);
            return writers.doubt_about_absence().or(changed);
        }
        if writers.stop.is_some() && !worst.everywhere {
            return writers.stop.clone();
        }
        if writers.found.iter().any(|own| own.store.is_atomic()) {
            let has_all = writers.is_complete && writers.indices() == self.indices;
            return unmodelled("atomic operations by so many workgroups").filter(|_| !has_all);
        }
        let agree = |&place: &Place| self.writers_agree(interpreter, writers, place);
        unmodelled("invocations that race to store one element")
            .filter(|_| !self.places.iter().all(agree))
    }
}

pub struct InvocationFinder {
    device: Rc<RefCell<dyn ShaderDevice>>,
    /// What the device runs, which is a compiler's output if one is under test.
    pipeline: Pipeline,
    launch: Launch,
    reference: Arc<dyn Reference>,
    subgroup_size: u32,
    /// Once it has crashed or hung, the device is not asked again.
    device_failed: Cell<bool>,
    /// A verdict asks several things about one case.
    last: RefCell<Option<(Operands, Rc<ChosenInvocation>)>>,
    /// Of the dispatch of a probe. Where an invocation stores seldom depends on the operands.
    probe_search: RefCell<Option<StoreSearch>>,
    /// What that search has found, by element.
    probe_writers: RefCell<HashMap<(usize, Effort), Writers>>,
}

impl InvocationFinder {
    pub fn new(
        device: Rc<RefCell<dyn ShaderDevice>>,
        pipeline: Pipeline,
        launch: Launch,
        reference: Arc<dyn Reference>,
    ) -> Self {
        let subgroup_size = device.borrow().features().subgroup_size;
        Self {
            device,
            pipeline,
            launch,
            reference,
            subgroup_size,
            device_failed: Cell::new(false),
            last: RefCell::default(),
            probe_search: RefCell::default(),
            probe_writers: RefCell::default(),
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

    /// For the first element, with the case at every element. It needs no device.
    pub fn first(&self, interpreter: &Interpreter, operands: Operands) -> ChosenInvocation {
        let contents = self.launch.contents_of(operands);
        let writers = self.writers(interpreter, &contents, 0, Effort::UntilFound);
        let mut chosen = self.choose(contents, 0, &writers);
        if writers.found.is_empty() {
            chosen.doubt = writers.doubt_about_absence();
        }
        chosen
    }

    /// The same invocations, in a dispatch that has this case at every element.
    pub fn with_operands(&self, chosen: &ChosenInvocation, operands: Operands) -> ChosenInvocation {
        ChosenInvocation {
            contents: self.launch.contents_of(operands),
            indices: chosen.indices.clone(),
            places: chosen.places.clone(),
            doubt: None,
            ..*chosen
        }
    }

    /// The first store past the end of an operand's or result's buffer that no guard zone can show.
    pub fn store_beyond_guards(
        &self,
        interpreter: &Interpreter,
        operands: Operands,
    ) -> Option<Store> {
        let contents = self.launch.contents_of(operands);
        let is_beyond = |store: &Store| {
            let place = store.place;
            self.launch.layout_in(place.binding).is_some()
                && place.end() > contents.buffer(place.binding).bytes.len()
        };
        let mut search =
            StoreSearch::new(interpreter, contents.clone(), self.subgroup_size).ok()?;
        search.first_store(interpreter, is_beyond)
    }

    /// Whether the first element's results change with what their buffers held before.
    pub fn reads_old_results(&self, interpreter: &Interpreter) -> bool {
        let [_, probe, _] = probes(self.reference.signature());
        let mut chosen = self.first(interpreter, probe);
        let mut results_over = |byte: u8| {
            self.launch.poison_results(&mut chosen.contents, byte);
            let ideal = interpreter.ideal(&chosen.invocation(), &chosen.places);
            ideal.results.ok().filter(|_| !ideal.unwritten)
        };
        results_over(POISON) != results_over(1)
    }

    /// A race, a stray access or a divergent barrier that spoils the first or the last element, or
    /// one that is stored with them. It needs no device, on which the results may be right by luck.
    pub fn memory_fault(&self, interpreter: &Interpreter, operands: Operands) -> Option<Undefined> {
        let contents = self.launch.contents_of(operands);
        let mut elements = vec![0, self.launch.result_elements.checked_sub(1)?];
        elements.dedup();
        elements.into_iter().find_map(|element| {
            let writers = self.writers(interpreter, &contents, element, Effort::UntilFound);
            let why = match (writers.found.first(), writers.stop) {
                (Some(writer), _) => self.undefined_result(interpreter, &contents, writer.index)?,
                (None, Some(Stop::Undefined(why))) => why,
                (None, _) => return None,
            };
            why.is_about_memory().then_some(why)
        })
    }

    /// What leaves any of the results of an invocation, or of its workgroup, undefined.
    fn undefined_result(
        &self,
        interpreter: &Interpreter,
        contents: &DispatchContents,
        index: u64,
    ) -> Option<Undefined> {
        let invocation = stores::invocation(contents, self.subgroup_size, vec![index]);
        let mut places = Vec::new();
        for Store { place, .. } in interpreter.footprint(&invocation).stores {
            let is_result = self
                .launch
                .results
                .iter()
                .any(|own| own.binding == place.binding);
            if is_result && place.end() <= contents.buffer(place.binding).size {
                places.push(place);
            }
        }
        let ideal = interpreter.ideal(&invocation, &places);
        match ideal.results {
            Err(Stop::Undefined(why)) => Some(why),
            // A write that lands beyond the guard zone leaves no mark on the device.
            _ => ideal.overrun,
        }
    }

    fn search(&self, interpreter: &Interpreter, operands: Operands) -> ChosenInvocation {
        let Some(worst) = self.worst(operands) else {
            return self.first(interpreter, operands);
        };
        let find = |effort| self.writers(interpreter, &worst.contents, worst.element, effort);
        let mut writers = find(Effort::UntilFound);
        let mut chosen = self.choose(worst.contents.clone(), worst.element, &writers);
        let may_have_rivals = |writers: &Writers| {
            let is_atomic = writers.found.iter().any(|own| own.store.is_atomic());
            !writers.is_complete && (is_atomic || !worst.everywhere)
        };
        if may_have_rivals(&writers) && !chosen.explains(interpreter, &worst) {
            writers = find(Effort::ToTheLimit);
            chosen = self.choose(chosen.contents, worst.element, &writers);
        }
        chosen.has_rivals |= may_have_rivals(&writers);
        chosen.doubt = chosen.doubt_about(interpreter, &writers, &worst);
        chosen
    }

    fn choose(
        &self,
        contents: DispatchContents,
        element: usize,
        writers: &Writers,
    ) -> ChosenInvocation {
        let mut indices = writers.indices();
        indices.truncate(MAX_WRITERS);
        let places = self.places(element);
        ChosenInvocation {
            contents,
            subgroup_size: self.subgroup_size,
            indices,
            has_rivals: writers.found.len() > places.len(),
            places,
            doubt: None,
        }
    }

    fn places(&self, element: usize) -> Vec<Place> {
        let layouts = self.launch.results.iter();
        layouts.map(|layout| layout.place(element)).collect()
    }

    fn writers(
        &self,
        interpreter: &Interpreter,
        contents: &DispatchContents,
        element: usize,
        effort: Effort,
    ) -> Writers {
        let found = match self.writers_for_probe(interpreter, element, effort) {
            // This case may be stored where the probe is not.
            Ok(writers) if writers.found.is_empty() && writers.is_complete => {
                self.writers_in(interpreter, contents, &self.places(element))
            }
            found => found,
        };
        found.unwrap_or_else(Writers::stopped)
    }

    fn writers_for_probe(
        &self,
        interpreter: &Interpreter,
        element: usize,
        effort: Effort,
    ) -> OrStop<Writers> {
        if let Some(known) = self.probe_writers.borrow().get(&(element, effort)) {
            return Ok(known.clone());
        }
        let mut search = self.probe_search.borrow_mut();
        let search = match &mut *search {
            Some(search) => search,
            None => {
                let [probe, ..] = probes(self.reference.signature());
                let contents = self.launch.contents_of(probe);
                search.insert(StoreSearch::new(interpreter, contents, self.subgroup_size)?)
            }
        };
        let writers = search.writers(interpreter, &self.places(element), effort);
        let mut known = self.probe_writers.borrow_mut();
        known.insert((element, effort), writers.clone());
        Ok(writers)
    }

    /// Those that store to any places, in any dispatch of the module.
    pub fn writers_in(
        &self,
        interpreter: &Interpreter,
        contents: &DispatchContents,
        places: &[Place],
    ) -> OrStop<Writers> {
        let mut search = StoreSearch::new(interpreter, contents.clone(), self.subgroup_size)?;
        Ok(search.writers(interpreter, places, Effort::UntilFound))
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
}
