//! Runs jobs on all cores, each thread with its own back end, and takes their results in the jobs' order.
//! That order is what lets a seed repeat a run exactly.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Instant;

use anyhow::{Context, Error, Result};

use crate::device::Backend;

/// Opens a back end on the calling thread.
pub type Connect<'a> = &'a (dyn Fn() -> Result<Box<dyn Backend>> + Sync);

/// One of several machines' share of the jobs: `I/N`, with I from 1 to N.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub index: u64,
    pub count: u64,
}

impl Shard {
    pub const WHOLE: Shard = Shard { index: 1, count: 1 };

    pub fn owns(self, job: u64) -> bool {
        job % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = |(index, count): (&str, &str)| {
            Some(Shard {
                index: index.trim().parse().ok()?,
                count: count.trim().parse().ok()?,
            })
        };
        text.split_once('/')
            .and_then(parse)
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .context("write I/N, with I from 1 to N")
    }
}

#[derive(Clone, Copy)]
pub struct WorkerPool<'a> {
    pub connect: Connect<'a>,
    pub threads: usize,
    pub shard: Shard,
    pub deadline: Option<Instant>,
    /// Set by Ctrl-C.
    pub interrupted: &'a AtomicBool,
}

impl WorkerPool<'_> {
    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn should_stop(&self) -> bool {
        self.is_interrupted()
            || self
                .deadline
                .is_some_and(|deadline| Instant::now() >= deadline)
    }

    /// Starts jobs until there are none or it is time to stop. After an error, the jobs that were finished are still taken.
    pub fn run<Job, Output: Send>(
        &self,
        jobs: impl Iterator<Item = Job> + Send,
        work: impl Fn(&dyn Backend, Job) -> Result<Output> + Sync,
        mut take: impl FnMut(Output) -> Result<()>,
    ) -> Result<()> {
        let (jobs, failed) = (Mutex::new(jobs.enumerate()), AtomicBool::new(false));
        // The first job runs however short the time, so that a command always tests something.
        let next = || {
            jobs.lock().ok()?.next().filter(|(index, _)| {
                *index == 0 || !(self.should_stop() || failed.load(Ordering::Relaxed))
            })
        };
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(self.threads);
            let labour = |sender: mpsc::SyncSender<_>| {
                // A thread that gets no job starts no driver.
                let Some(first) = next() else { return Ok(()) };
                let backend = (self.connect)()?;
                for (index, job) in std::iter::once(first).chain(std::iter::from_fn(next)) {
                    sender
                        .send((index, work(&*backend, job)?))
                        .ok()
                        .context("the results are no longer wanted")?;
                }
                anyhow::Ok(())
            };
            let mut threads = Vec::new();
            for _ in 0..self.threads {
                let (sender, failed) = (sender.clone(), &failed);
                let body =
                    move || labour(sender).inspect_err(|_| failed.store(true, Ordering::Relaxed));
                match std::thread::Builder::new().spawn_scoped(scope, body) {
                    Ok(thread) => threads.push(thread),
                    Err(error) if threads.is_empty() => {
                        return Err(error).context("cannot start a thread");
                    }
                    // Those that have started do all the jobs.
                    Err(_) => break,
                }
            }
            drop(sender);
            let (mut waiting, mut due) = (BTreeMap::new(), 0);
            for (index, output) in receiver {
                waiting.insert(index, output);
                while let Some(output) = waiting.remove(&due) {
                    due += 1;
                    take(output)?;
                }
            }
            waiting.into_values().try_for_each(&mut take)?;
            threads.into_iter().try_for_each(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }
}
