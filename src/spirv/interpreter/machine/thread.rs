//! The state that one invocation has to itself, so that it can wait for others.

use rspirv::dr::{Block, Function, Instruction};
use rspirv::spirv::Word;
use rustc_hash::FxHashMap;

use crate::spirv::flow::BlockFlow;
use crate::spirv::interpreter::dependencies::NodeId;
use crate::spirv::interpreter::value::Value;
use crate::spirv::stop::{OrStop, unmodelled};

#[derive(Default)]
pub struct Thread<'a> {
    /// Counts the threads of a run, in the order in which they start.
    pub number: u32,
    /// Its `gl_LocalInvocationIndex`.
    pub local_index: usize,
    /// By id. SPIR-V has no recursion, so one table serves all calls.
    pub values: Vec<Option<Value>>,
    /// The contents of its own variables.
    pub variables: FxHashMap<Word, Value>,
    /// The calls that have not returned. There are none once it has finished.
    pub frames: Vec<Frame<'a>>,
    /// The barrier or subgroup operation at which it waits.
    pub waits_at: Option<&'a Instruction>,
}

pub struct Frame<'a> {
    pub function: &'a Function,
    pub block: &'a Block,
    /// The index in the block of the instruction to run next.
    pub next: usize,
    /// This and the rest are kept only for a whole shader.
    pub flow: BlockFlow,
    /// The loops that it is in, from the outermost.
    pub loops: Vec<Loop>,
    /// The branches that it is under, from the outermost.
    pub guards: Vec<Guard>,
}

pub struct Loop {
    header: BlockFlow,
    iteration: usize,
}

/// A condition without which the current block would not run.
#[derive(Clone, Copy)]
pub struct Guard {
    /// It covers the outer conditions too.
    pub condition: NodeId,
    /// The rank of the block at which it no longer holds.
    pub merge_rank: usize,
}

impl Frame<'_> {
    /// Notes that control has reached a block.
    pub fn reach(&mut self, flow: BlockFlow) {
        self.flow = flow;
        self.guards.retain(|guard| guard.merge_rank > flow.rank);
        self.loops.retain(|open| open.header.merge_rank > flow.rank);
        match self.loops.last_mut() {
            Some(open) if open.header.rank == flow.rank => open.iteration += 1,
            _ if flow.is_loop_header => self.loops.push(Loop {
                header: flow,
                iteration: 0,
            }),
            _ => {}
        }
    }
}

impl Thread<'_> {
    pub fn value(&self, id: Word) -> OrStop<&Value> {
        match self.values.get(id as usize) {
            Some(Some(value)) => Ok(value),
            _ => unmodelled("a value of a kind that it does not know"),
        }
    }

    /// The conditions without which it would not be here.
    pub fn guard(&self) -> Option<NodeId> {
        let mut frames = self.frames.iter().rev();
        let innermost = frames.find_map(|frame| frame.guards.last())?;
        Some(innermost.condition)
    }

    /// How far it has come. Threads that are equally far are at one dynamic instance of an
    /// instruction, and a thread can only catch up with those that are further.
    pub fn progress(&self) -> Vec<usize> {
        let mut progress = Vec::new();
        for frame in &self.frames {
            for open in &frame.loops {
                progress.extend([open.header.rank, open.iteration]);
            }
            progress.extend([frame.flow.rank, frame.next]);
        }
        progress
    }
}
