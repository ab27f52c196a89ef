//! What happened in a wrong result, and whose fault it is. `docs/verdicts.md` has the rules.
//!
//! Start at [`Explainer`]. It gets the verdict from `verdict` and the cause from `ranking`, and the
//! [`Shrinker`] then finds a simpler case that has both. For that case, `culprit` finds the
//! instruction at fault by experiment.

mod compiler;
mod crash;
mod culprit;
mod explainer;
mod judgement;
mod least_size;
mod model;
mod ranking;
mod shrink;
#[cfg(test)]
mod tests;
mod undefined;
mod verdict;
mod writes;

pub use crash::judge_crash;
pub use culprit::{Culprit, fault_of_old_reason};
pub use explainer::Explainer;
pub use judgement::{Class, Judgement, Verdict};
pub use least_size::{least_crash, least_size, wrong_element};
pub use ranking::Rankings;
pub use shrink::Shrinker;
pub use undefined::undefined_reliance;
pub use verdict::verdict_on_paper;
pub use writes::judge_write;
