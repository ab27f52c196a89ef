//! The fuzz targets, and the work of each.

use anyhow::{Result, ensure};

use crate::corpus::{Artifact, Corpus};
use crate::generate;
use crate::reference::{self, FOLD, Label};
use crate::run::search::{Selection, Work};

/// A fuzz target's name is `cargo fuzz run`'s argument.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum FuzzTarget {
    /// The division family.
    Divmod,
    /// The rounding family.
    Rounding,
    /// Conversions between dtypes.
    Cast,
    /// The arithmetic and elementary families.
    Elementary,
    /// Generated programs.
    Fold,
    /// The formula in `ULPFUZZ_REF`, or a named one.
    Formula,
}

/// The target of each word of `--op`. All else is a formula.
const FAMILIES: [(&str, FuzzTarget); 6] = [
    ("division", FuzzTarget::Divmod),
    ("rounding", FuzzTarget::Rounding),
    ("cast", FuzzTarget::Cast),
    ("arithmetic", FuzzTarget::Elementary),
    ("elementary", FuzzTarget::Elementary),
    (FOLD, FuzzTarget::Fold),
];

impl FuzzTarget {
    /// The target's tests under this choice. Their order is part of what its inputs mean.
    pub(crate) fn work(self, selection: &Selection, corpus: &Corpus) -> Result<Work> {
        let mut selection = selection.clone();
        if self == FuzzTarget::Fold {
            selection.op = vec![self.to_string()];
            selection.kernels = Default::default();
        }
        let labels = self.labels(&selection)?;
        ensure!(
            !labels.is_empty() || self != FuzzTarget::Formula,
            "give a formula in ULPFUZZ_REF, or the name of one in ULPFUZZ_OP"
        );
        ensure!(
            !labels.is_empty(),
            "the target {self} covers none of the chosen ops"
        );
        selection.work(&corpus.root()?, &labels)
    }

    /// Those of the chosen labels that are this target's.
    pub(crate) fn labels(self, selection: &Selection) -> Result<Vec<Label>> {
        let mut labels = selection.labels()?;
        labels.retain(|&label| Self::of(label, selection) == self);
        Ok(labels)
    }

    /// How a finding names the input that found it.
    pub(crate) fn artifact(self, data: &[u8]) -> Artifact {
        let sha1 = sha1_smol::Sha1::from(data).digest().to_string();
        Artifact {
            sha1,
            target: self.to_string(),
            generator: generate::VERSION,
        }
    }

    fn of(label: Label, selection: &Selection) -> Self {
        let has_it =
            |word: &&str| reference::names_for(word).is_ok_and(|names| names.contains(&label.op));
        let mut targets = FAMILIES
            .into_iter()
            .filter(|_| selection.limits.formula.is_none());
        targets
            .find(|(word, _)| has_it(word))
            .map_or(FuzzTarget::Formula, |(_, target)| target)
    }
}
