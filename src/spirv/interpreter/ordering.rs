//! Which accesses to shared memory are ordered, so that they do not race.

/// One invocation's read or write of one number.
#[derive(Clone, Copy)]
pub struct Access {
    /// Its `gl_LocalInvocationIndex`.
    invocation: usize,
    time: u32,
    is_atomic: bool,
}

/// The times of one invocation's synchronisation.
#[derive(Clone, Default)]
struct Clock {
    /// By lane of its subgroup: that lane's accesses before this time come before its own.
    lanes: Vec<u32>,
    last_fence: u32,
    last_atomic: u32,
    /// Its accesses before this time are published, by a fence and then an atomic.
    released: u32,
}

/// The synchronisation that a workgroup has done so far.
#[derive(Default)]
pub struct AccessOrder {
    subgroup_size: usize,
    now: u32,
    last_barrier: u32,
    /// By invocation.
    clocks: Vec<Clock>,
}

impl AccessOrder {
    pub fn new(invocations: usize, subgroup_size: usize) -> Self {
        Self {
            subgroup_size,
            clocks: vec![Clock::default(); invocations],
            ..Self::default()
        }
    }

    pub fn access(&self, invocation: usize, is_atomic: bool) -> Access {
        Access {
            invocation,
            time: self.now,
            is_atomic,
        }
    }

    pub fn workgroup_barrier(&mut self) {
        self.last_barrier = self.tick();
    }

    /// For those invocations of one subgroup that meet at it.
    pub fn subgroup_barrier(&mut self, invocations: &[usize]) {
        let now = self.tick();
        let mut lanes = vec![0; self.subgroup_size];
        for &invocation in invocations {
            for (time, &known) in lanes.iter_mut().zip(&self.clocks[invocation].lanes) {
                *time = known.max(*time);
            }
            lanes[invocation % self.subgroup_size] = now;
        }
        for &invocation in invocations {
            self.clocks[invocation].lanes.clone_from(&lanes);
        }
    }

    pub fn fence(&mut self, invocation: usize) {
        let now = self.tick();
        if let Some(clock) = self.clocks.get_mut(invocation) {
            clock.last_fence = now;
        }
    }

    pub fn atomic(&mut self, invocation: usize) {
        let now = self.tick();
        if let Some(clock) = self.clocks.get_mut(invocation) {
            clock.last_atomic = now;
            clock.released = clock.last_fence;
        }
    }

    /// Whether every device runs one access before another, which is the one being made now.
    pub fn precedes(&self, earlier: Access, current: Access) -> bool {
        if earlier.invocation == current.invocation || earlier.time < self.last_barrier {
            return true;
        }
        let clock = &self.clocks[current.invocation];
        let size = self.subgroup_size;
        let share_subgroup = earlier.invocation / size == current.invocation / size;
        let met_at = clock.lanes.get(earlier.invocation % size);
        if share_subgroup && met_at.is_some_and(|&time| earlier.time < time) {
            return true;
        }
        // Any later atomic is taken to acquire what was released, so as never to see a false race.
        earlier.time < self.clocks[earlier.invocation].released && earlier.time < clock.last_atomic
    }

    /// For two accesses to one number, of which at least one writes.
    pub fn races(&self, earlier: Access, current: Access) -> bool {
        let are_atomic = earlier.is_atomic && current.is_atomic;
        !are_atomic && !self.precedes(earlier, current)
    }

    fn tick(&mut self) -> u32 {
        self.now += 1;
        self.now
    }
}
