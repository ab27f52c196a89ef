//! Looking for wrong results: by sampling, by trying everything, or under libFuzzer.

mod baseline;
mod campaign;
mod collector;
mod fixed_cases;
mod forms;
mod kernel_test;
mod pool;
mod programs;
mod record;
mod recorder;
mod sampler;
mod selection;
mod space;
mod sweep;
mod untested;

pub use campaign::{Budget, Campaign};
pub use collector::Collector;
pub use forms::{Attempt, attempt_case, name_forms, try_all_forms};
pub use kernel_test::KernelTest;
pub use pool::{Connect, Shard, WorkerPool};
pub use programs::{CASES_PER_TREE, ProgramSearch};
pub use record::SweepRecord;
pub use recorder::{JobResult, Recorder, Summary, Tested, Warning};
pub use sampler::{Sampler, Step};
pub use selection::{KernelChoice, LabelFilter, LeftOut, Selection, Work, names_meant_by};
pub use sweep::{Swept, size as sweep_size, sweep};
pub use untested::Named;
