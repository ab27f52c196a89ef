//! Looking for wrong results: by sampling, by trying everything, or under libFuzzer.

mod baseline;
mod campaign;
mod fixed_cases;
mod fold;
mod inquiry;
mod ledger;
mod pool;
mod record;
mod selection;
mod space;
mod survey;
mod sweep;
mod unit;
mod untested;
mod visit;

pub use campaign::{Budget, Campaign};
pub use fold::{CASES_PER_TREE, Grove};
pub use inquiry::Inquiry;
pub use ledger::{Entry, Ledger, Summary, Tested, Warning};
pub use pool::{Connect, Crew, Shard};
pub use record::SweepRecord;
pub use selection::{KernelChoice, LeftOut, Selection, Work};
pub use survey::{Attempt, attempt_case, name_forms, survey};
pub use sweep::{Swept, size as sweep_size, sweep};
pub use unit::Unit;
pub use untested::Named;
pub use visit::{Step, Visit};
