//! Keeps an experiment on a whole shader to the arithmetic of one result.
//!
//! An ideal run first shows which computations are for other results. The experiment's device then
//! never meets those: the ideal device does them.

use std::mem;

use rspirv::spirv::Word;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{DeviceModel, Machine};
use crate::spirv::interpreter::dependencies::NodeId;
use crate::spirv::interpreter::invocation::Place;

/// One component of one run of an instruction. It has the same name in another run of the module.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Computation {
    thread: u32,
    id: Word,
    /// How often the thread has run the instruction, this time included.
    turn: u32,
    component: usize,
}

#[derive(Default)]
pub struct Focus<'device> {
    /// By thread and instruction.
    turns: FxHashMap<(u32, Word), u32>,
    current: Computation,
    /// What the run has computed so far.
    computed: Vec<(Computation, Option<NodeId>)>,
    /// What is left to the ideal device.
    unrelated: FxHashSet<Computation>,
    /// The experiment's device, while the ideal one stands in for it.
    resting: Option<DeviceModel<'device>>,
}

impl<'device> Machine<'_, 'device> {
    /// For an experiment on the results in these places.
    pub fn focus_on(&mut self, places: &[Place]) {
        if self.invocation.grid.is_none() {
            return;
        }
        // Arithmetic on indices and settings may wrap, but is not worth trying on a device.
        let keeps_indices = self.widening().is_some();
        let survey = Machine::new(self.module, self.invocation, DeviceModel::Ideal);
        self.dependencies.get_or_insert_default();
        self.focus = Some(Focus {
            unrelated: survey
                .unrelated_to(places, keeps_indices)
                .unwrap_or_default(),
            ..Focus::default()
        });
    }

    /// What is computed by other invocations or for other results. What the ideal run throws away
    /// is not among it, since an experiment may branch otherwise. `None` if the run stops.
    fn unrelated_to(
        mut self,
        places: &[Place],
        keeps_indices: bool,
    ) -> Option<FxHashSet<Computation>> {
        self.focus = Some(Focus::default());
        self.run().ok()?;
        let mut results = Vec::new();
        for &place in places {
            results.extend(self.read(place).ok()??.node());
        }
        let all_results: Vec<_> = self.stores().filter_map(|(_, own)| own.node()).collect();
        let relevance = self.dependencies?.relevance(&results, &all_results);
        let mut unrelated = FxHashSet::default();
        for (computation, node) in self.focus?.computed {
            let is_for_others = node.map_or(!keeps_indices, |node| relevance.is_for_others(node));
            if is_for_others || !relevance.threads.contains(&computation.thread) {
                unrelated.insert(computation);
            }
        }
        Some(unrelated)
    }

    pub(super) fn begin_computation(&mut self, id: Word) {
        let Some(focus) = &mut self.focus else {
            return;
        };
        let thread = self.thread.number;
        let turn = focus.turns.entry((thread, id)).or_default();
        *turn += 1;
        focus.current = Computation {
            thread,
            id,
            turn: *turn,
            component: 0,
        };
        self.begin_component(0);
    }

    /// Puts the right device in charge of this component of the current computation.
    pub(super) fn begin_component(&mut self, component: usize) {
        self.end_computation();
        let Some(focus) = &mut self.focus else {
            return;
        };
        focus.current.component = component;
        if focus.unrelated.contains(&focus.current) {
            focus.resting = Some(mem::replace(&mut self.device, DeviceModel::Ideal));
        }
    }

    pub(super) fn end_computation(&mut self) {
        if let Some(device) = self.focus.as_mut().and_then(|own| own.resting.take()) {
            self.device = device;
        }
    }

    /// Notes which value a component of the last computation gave.
    pub(super) fn note_computed(&mut self, component: usize, node: Option<NodeId>) {
        if let Some(focus) = &mut self.focus {
            focus.current.component = component;
            focus.computed.push((focus.current, node));
        }
    }
}
