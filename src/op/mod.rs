//! What users mean: the ops, their signatures, and the contract that a result is held to.

mod bound;
mod contract;
mod domain;
mod formula;
mod region;
mod signature;
mod table;

pub use bound::Bound;
pub use contract::{Contract, Limits, Semantics, Tolerance};
pub use domain::Domain;
pub use formula::Formula;
pub use region::{Region, RegionMap};
pub use signature::{OPERAND_NAMES, Operands, Results, Signature};
pub use table::{Accuracy, Aim, Family, Op, Row};
