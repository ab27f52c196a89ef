//! Runs jobs on all cores, each thread with its own back end, and takes their results in the jobs'
//! order. That order is what lets a seed repeat a run exactly.

use std::collections::BTreeMap;
use std::iter::Enumerate;
use std::panic::resume_unwind;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};

use super::shard::Shard;
use crate::device::Backend;

/// Opens a back end on the calling thread.
pub type Connect<'a> = &'a (dyn Fn() -> Result<Box<dyn Backend>> + Sync);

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

    /// Starts jobs until there are none or it is time to stop. After an error, the jobs that were
    /// finished are still taken.
    pub fn run<Job, Output: Send>(
        &self,
        jobs: impl Iterator<Item = Job> + Send,
        work: impl Fn(&dyn Backend, Job) -> Result<Output> + Sync,
        take: impl FnMut(Output) -> Result<()>,
    ) -> Result<()> {
        let queue = JobQueue {
            pool: self,
            jobs: Mutex::new(jobs.enumerate()),
            has_failed: AtomicBool::new(false),
        };
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(self.threads);
            let mut workers = Vec::new();
            for _ in 0..self.threads {
                let sender = sender.clone();
                match thread::Builder::new().spawn_scoped(scope, || queue.serve(&work, sender)) {
                    Ok(worker) => workers.push(worker),
                    Err(error) if workers.is_empty() => {
                        return Err(error).context("cannot start a thread");
                    }
                    // Those that have started do all the jobs.
                    Err(_) => break,
                }
            }
            drop(sender);
            take_in_order(receiver, take)?;
            for worker in workers {
                worker.join().unwrap_or_else(|panic| resume_unwind(panic))?;
            }
            Ok(())
        })
    }
}

/// The jobs that no thread has started yet, each with its number.
struct JobQueue<'a, Jobs> {
    pool: &'a WorkerPool<'a>,
    jobs: Mutex<Enumerate<Jobs>>,
    has_failed: AtomicBool,
}

impl<Jobs: Iterator> JobQueue<'_, Jobs> {
    fn next(&self) -> Option<(usize, Jobs::Item)> {
        let (number, job) = self.jobs.lock().ok()?.next()?;
        let is_over = self.pool.should_stop() || self.has_failed.load(Ordering::Relaxed);
        // The first job runs however short the time, so that a command always tests something.
        (number == 0 || !is_over).then_some((number, job))
    }

    /// One thread's life. If it fails, the others start no more jobs.
    fn serve<Output>(
        &self,
        work: &impl Fn(&dyn Backend, Jobs::Item) -> Result<Output>,
        outputs: SyncSender<(usize, Output)>,
    ) -> Result<()> {
        let outcome = self.run_jobs(work, outputs);
        if outcome.is_err() {
            self.has_failed.store(true, Ordering::Relaxed);
        }
        outcome
    }

    fn run_jobs<Output>(
        &self,
        work: &impl Fn(&dyn Backend, Jobs::Item) -> Result<Output>,
        outputs: SyncSender<(usize, Output)>,
    ) -> Result<()> {
        let mut next = self.next();
        // A thread that gets no job starts no driver.
        if next.is_none() {
            return Ok(());
        }
        let backend = (self.pool.connect)()?;
        while let Some((number, job)) = next {
            let output = work(&*backend, job)?;
            let sent = outputs.send((number, output));
            ensure!(sent.is_ok(), "the results are no longer wanted");
            next = self.next();
        }
        Ok(())
    }
}

fn take_in_order<Output>(
    outputs: Receiver<(usize, Output)>,
    mut take: impl FnMut(Output) -> Result<()>,
) -> Result<()> {
    let mut waiting = BTreeMap::new();
    let mut due = 0;
    for (number, output) in outputs {
        waiting.insert(number, output);
        while let Some(output) = waiting.remove(&due) {
            due += 1;
            take(output)?;
        }
    }
    // These came after a job that failed.
    waiting.into_values().try_for_each(take)
}
