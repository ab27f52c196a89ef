//! The fuzz targets, and the work of each.

use anyhow::{Result, ensure};

use crate::corpus::{Artifact, Corpus};
use crate::generate;
use crate::op::{Family, Op, Signature};
use crate::search::{Selection, Work};

/// A fuzz target's name is `cargo fuzz run`'s argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum FuzzTarget {
    Divmod,
    Rounding,
    Cast,
    Elementary,
    Fold,
}

impl FuzzTarget {
    /// The target's units under this choice. Their order is part of what its inputs mean.
    pub fn work(self, selection: &Selection, corpus: &Corpus) -> Result<Work> {
        let mut selection = selection.clone();
        if self == FuzzTarget::Fold {
            (selection.op, selection.kernels) = (vec![self.to_string()], Default::default());
        }
        let mut signatures = selection.allowed()?;
        signatures.retain(|&signature| self.covers(signature));
        ensure!(!signatures.is_empty(), "the target {self} covers none of the chosen ops");
        selection.work(&corpus.root()?, &signatures)
    }

    /// How a finding names the input that found it.
    pub fn artifact(self, data: &[u8]) -> Artifact {
        let sha1 = sha1_smol::Sha1::from(data).digest().to_string();
        Artifact { sha1, target: self.to_string(), generator: generate::VERSION }
    }

    pub fn covers(self, signature: Signature) -> bool {
        self == match signature.op.row().family {
            _ if signature.op == Op::Fold => FuzzTarget::Fold,
            Family::Division => FuzzTarget::Divmod,
            Family::Rounding => FuzzTarget::Rounding,
            Family::Cast => FuzzTarget::Cast,
            Family::Arithmetic | Family::Elementary => FuzzTarget::Elementary,
        }
    }
}
