//! Where a run starts: its invocations take turns, and meet at barriers and subgroup operations.

use std::mem;

use rspirv::dr::Instruction;
use rspirv::spirv::{Op, Scope, Word};

use super::Machine;
use super::shared::SharedMemory;
use super::thread::Thread;
use crate::spirv::opcode::Opcode;
use crate::spirv::query::id;
use crate::spirv::stop::{OrStop, Stop, Undefined, malformed, unmodelled};

/// The threads of a workgroup hold at most so many values between them, which bounds their memory.
const MAX_VALUES: usize = 1 << 22;
/// A ballot has so many bits.
const MAX_SUBGROUP_SIZE: u32 = 128;

const DIVERGENT_BARRIER: Undefined = Undefined::new(
    Opcode::Core(Op::ControlBarrier),
    "unless every invocation of the workgroup reaches it",
);

impl<'a> Machine<'a, '_> {
    pub fn run(&mut self) -> OrStop<()> {
        self.define_globals();
        let invocations = self.invocations_per_group()? as u64;
        let indices = &self.invocation.indices;
        if !self.module.cooperates {
            for &index in indices {
                self.workgroup = index / invocations;
                self.start((index % invocations) as usize)?;
                self.resume()?;
            }
            return Ok(());
        }
        let mut workgroups: Vec<_> = indices.iter().map(|index| index / invocations).collect();
        workgroups.dedup();
        for workgroup in workgroups {
            self.workgroup = workgroup;
            self.run_workgroup(invocations as usize)?;
        }
        Ok(())
    }

    /// What [`Self::invocations_per_group`] gives in a run.
    pub fn measure_workgroup(&mut self) -> OrStop<usize> {
        self.define_globals();
        self.invocations_per_group()
    }

    pub(super) fn subgroup_size(&self) -> OrStop<usize> {
        match self.invocation.grid.map(|grid| grid.subgroup_size) {
            Some(size @ 1..=MAX_SUBGROUP_SIZE) => Ok(size as usize),
            _ => unmodelled("a workgroup whose subgroups have no known size"),
        }
    }

    /// Makes the current thread a new invocation of the current workgroup.
    fn start(&mut self, local_index: usize) -> OrStop<()> {
        self.thread.number = self.threads_started;
        self.threads_started += 1;
        self.thread.local_index = local_index;
        self.define_own_globals();
        self.call(self.module.entry, Vec::new())
    }

    fn run_workgroup(&mut self, invocations: usize) -> OrStop<()> {
        if invocations.saturating_mul(self.module.id_bound) > MAX_VALUES {
            return unmodelled("so large a module in so large a workgroup");
        }
        let subgroup_size = self.subgroup_size()?;
        self.shared = SharedMemory::new(invocations, subgroup_size);
        self.initialise_shared_memory()?;
        let mut threads = Vec::new();
        for local_index in 0..invocations {
            let mut thread = Thread {
                values: self.thread.values.clone(),
                ..Thread::default()
            };
            self.as_thread(&mut thread, |machine| machine.start(local_index))?;
            threads.push(thread);
        }
        loop {
            for subgroup in threads.chunks_mut(subgroup_size) {
                self.run_subgroup(subgroup)?;
            }
            if threads.iter().all(|thread| thread.waits_at.is_none()) {
                return Ok(());
            }
            self.pass_barrier(&mut threads)?;
        }
    }

    /// Does something with this as the current thread.
    pub(super) fn as_thread<T>(
        &mut self,
        thread: &mut Thread<'a>,
        action: impl FnOnce(&mut Self) -> T,
    ) -> T {
        mem::swap(&mut self.thread, thread);
        let outcome = action(self);
        mem::swap(&mut self.thread, thread);
        outcome
    }

    /// Runs until each thread has finished, or waits for the whole workgroup.
    fn run_subgroup(&mut self, subgroup: &mut [Thread<'a>]) -> OrStop<()> {
        loop {
            for thread in subgroup.iter_mut() {
                if thread.waits_at.is_none() {
                    self.as_thread(thread, Self::resume)?;
                }
            }
            let active = self.hindmost_lanes(subgroup)?;
            let Some(instruction) = active.first().and_then(|&lane| subgroup[lane].waits_at) else {
                return Ok(());
            };
            if instruction.class.opcode == Op::ControlBarrier {
                let local_index = |&lane: &usize| subgroup[lane].local_index;
                let invocations: Vec<_> = active.iter().map(local_index).collect();
                self.shared.order.subgroup_barrier(&invocations);
            } else {
                self.subgroup_operation(instruction, subgroup, &active)?;
            }
            for lane in active {
                subgroup[lane].waits_at = None;
            }
        }
    }

    /// Of the lanes that wait for their subgroup, those that have come least far. No other lane
    /// can still join them, and they may yet join the rest.
    fn hindmost_lanes(&self, subgroup: &[Thread]) -> OrStop<Vec<usize>> {
        let mut waiting = Vec::new();
        for (lane, thread) in subgroup.iter().enumerate() {
            if let Some(instruction) = thread.waits_at
                && self.scope(instruction)? == Scope::Subgroup
            {
                waiting.push((thread.progress(), lane));
            }
        }
        let Some((least, _)) = waiting.iter().min() else {
            return Ok(Vec::new());
        };
        let hindmost = waiting.iter().filter(|(progress, _)| progress == least);
        Ok(hindmost.map(|&(_, lane)| lane).collect())
    }

    /// Among which invocations an instruction waits.
    fn scope(&self, instruction: &Instruction) -> OrStop<Scope> {
        let opcode = instruction.class.opcode;
        match Scope::from_u32(self.constant(id(instruction, 0)?)? as u32) {
            Some(Scope::Subgroup) => Ok(Scope::Subgroup),
            Some(Scope::Workgroup) if opcode == Op::ControlBarrier => Ok(Scope::Workgroup),
            _ => unmodelled(format_args!("{} at its scope", Opcode::Core(opcode))),
        }
    }

    fn pass_barrier(&mut self, threads: &mut [Thread]) -> OrStop<()> {
        let waiting = threads.iter().filter(|thread| thread.waits_at.is_some());
        let hindmost = waiting.min_by_key(|thread| thread.progress());
        let hindmost = hindmost.ok_or_else(malformed)?;
        let progress = hindmost.progress();
        if threads.iter().any(|thread| thread.progress() != progress) {
            return Err(Stop::Undefined(Undefined {
                id: nearest_id(hindmost),
                ..DIVERGENT_BARRIER
            }));
        }
        self.shared.order.workgroup_barrier();
        for thread in threads {
            thread.waits_at = None;
        }
        Ok(())
    }
}

/// A barrier has no result, so the label of its block stands for it.
fn nearest_id(thread: &Thread) -> Option<Word> {
    thread.frames.last()?.block.label_id()
}
