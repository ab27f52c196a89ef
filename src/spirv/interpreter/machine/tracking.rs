//! How values that are moved, stored or read keep their place in the graph of dependencies. In a
//! run that has no graph, these leave values as they are.

use std::ops::Range;

use rspirv::spirv::Word;

use super::Machine;
use super::thread::Guard;
use crate::spirv::interpreter::dependencies::NodeId;
use crate::spirv::interpreter::value::{Scalar, Value};
use crate::spirv::stop::{OrStop, Undefined};

const NO_STEPS: Range<usize> = 0..0;

impl Machine<'_, '_> {
    pub(super) fn add_node(&mut self, sources: &[NodeId], steps: Range<usize>) -> Option<NodeId> {
        let dependencies = self.dependencies.as_mut()?;
        Some(dependencies.add(self.thread.number, sources, steps))
    }

    /// A node that depends on both.
    pub(super) fn join(&mut self, first: Option<NodeId>, second: Option<NodeId>) -> Option<NodeId> {
        match (first, second) {
            (Some(first), Some(second)) => self.add_node(&[first, second], NO_STEPS),
            _ => first.or(second),
        }
    }

    pub(super) fn made_from(&mut self, scalar: Scalar, sources: &[NodeId]) -> Value {
        Value::new(scalar, self.add_node(sources, NO_STEPS))
    }

    pub(super) fn depending_on(&mut self, mut value: Value, source: Option<NodeId>) -> Value {
        if source.is_some() {
            value.change_scalars(&mut |own| own.set_node(self.join(own.node(), source)));
        }
        value
    }

    /// For sources of which the value's users may use nothing.
    pub(super) fn maybe_depending_on(&mut self, value: Value, sources: Vec<NodeId>) -> Value {
        let node = self.add_node(&[], NO_STEPS);
        if let (Some(node), Some(dependencies)) = (node, &mut self.dependencies) {
            dependencies.add_possible_sources(node, sources);
        }
        self.depending_on(value, node)
    }

    /// Gives each scalar a node of its own, in the current thread.
    pub(super) fn tracked(&mut self, mut value: Value) -> Value {
        if self.dependencies.is_some() {
            value.change_scalars(&mut |own| {
                own.set_node(self.add_node(own.node().as_slice(), NO_STEPS));
            });
        }
        value
    }

    /// For a value that leaves the branches under which it was chosen.
    pub(super) fn guarded(&mut self, value: Value) -> Value {
        self.depending_on(value, self.thread.guard())
    }

    /// For a value that leaves its invocation.
    pub(super) fn published(&mut self, value: Value) -> Value {
        let value = self.guarded(value);
        self.tracked(value)
    }

    /// For a value that a conformant device may compute otherwise, in a way that has no bound.
    pub(super) fn doubted(&mut self, value: Value, what: &'static str) -> Value {
        let value = self.tracked(value);
        if let Some(dependencies) = &mut self.dependencies {
            for node in value.nodes() {
                dependencies.set_doubt(node, what);
            }
        }
        value
    }

    pub(super) fn set_undefined(&mut self, node: NodeId, why: Undefined) {
        if let Some(dependencies) = &mut self.dependencies {
            dependencies.set_undefined(node, why);
        }
    }

    /// What an undefined read gives. In a whole shader that is 1, which any instruction accepts, so
    /// that the run goes on and shows whether the value reaches a result.
    pub(super) fn undefined_value(&mut self, type_id: Word, why: Undefined) -> OrStop<Value> {
        if self.invocation.grid.is_none() {
            return self.filled(type_id, Scalar::Poison(why));
        }
        let ones = self.ones(type_id)?;
        let value = self.tracked(ones);
        for node in value.nodes() {
            self.set_undefined(node, why);
        }
        Ok(value)
    }

    pub(super) fn ones(&mut self, type_id: Word) -> OrStop<Value> {
        self.build_anew(type_id, &mut |_, _, dtype| {
            Ok(Value::bits(dtype.nearest(1.0)))
        })
    }

    /// Notes that the current block branches on this.
    pub(super) fn note_condition(&mut self, condition: NodeId) -> OrStop<()> {
        let flow = self.frame()?.flow;
        if let Some(dependencies) = &mut self.dependencies {
            let steers_others = flow.steers_others && self.module.cooperates;
            dependencies.add_condition(self.thread.number, condition, steers_others);
        }
        let with_outer = self.join(self.thread.guard(), Some(condition));
        let guards = &mut self.frame()?.guards;
        // A loop's test replaces that of the iteration before.
        guards.pop_if(|guard| guard.merge_rank == flow.merge_rank);
        guards.extend(with_outer.map(|condition| Guard {
            condition,
            merge_rank: flow.merge_rank,
        }));
        Ok(())
    }
}
