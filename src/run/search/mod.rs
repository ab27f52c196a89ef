//! Looking for wrong results: by sampling, by trying everything, or under libFuzzer.
//!
//! A [`WorkerPool`] runs jobs, each on one [`KernelTest`]. In a job, a [`Sampler`] or a sweep runs
//! cases, and a [`Collector`] makes findings of those that fail. The [`Recorder`] stores each
//! [`JobResult`] and sums them up.

mod attempt;
mod baseline;
mod buffer_search;
mod campaign;
mod collector;
mod constants;
mod crashes;
mod finding_maker;
mod fixed_cases;
mod forms;
mod job_result;
mod kernel_choice;
mod kernel_test;
mod measurer;
mod named;
mod pool;
mod programs;
mod ranges;
mod recorder;
mod sampler;
mod schedule;
mod selection;
mod shard;
mod size_search;
mod spread;
mod summary;
mod sweep;
#[cfg(test)]
mod tests;
mod untested;
mod variation;
mod work;
mod write_findings;

pub use attempt::{Attempt, attempt_case};
pub use buffer_search::SimpleCases;
pub use campaign::Campaign;
pub use collector::{Collector, Ending, OtherForms};
pub use forms::{name_forms, try_all_forms};
pub use job_result::{JobResult, Warning};
pub use kernel_choice::KernelChoice;
pub use kernel_test::KernelTest;
pub use named::Named;
pub use pool::{Connect, WorkerPool};
pub use programs::{ProgramMemory, ProgramSearch};
pub use ranges::ranges;
pub use recorder::Recorder;
pub use sampler::Sampler;
pub use schedule::Budget;
pub use selection::{LabelFilter, Selection, names_meant_by};
pub use shard::Shard;
pub use summary::{Summary, Tested};
pub use sweep::{SweepRecord, Swept, size as sweep_size, sweep};
pub use variation::Variation;
pub use work::Work;
