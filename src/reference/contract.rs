//! A reference under the user's limits: which cases count, and how close a result must be.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::{
    Checked, Domain, Label, Limits, MAX_OPERANDS, NO_OPERANDS, OPERAND_NAMES, Operands, Reference,
    Region, RegionMap, Results, Semantics, Signature, Tolerance,
};
use crate::number::Dtype;

#[derive(Clone, Debug)]
pub struct Contract {
    pub reference: Arc<dyn Reference>,
    pub label: Label,
    pub signature: Signature,
    pub domain: Option<Domain>,
    pub limits: Limits,
    /// `None` compares bit for bit.
    pub tolerance: Option<Tolerance>,
    /// The least and greatest ordinal of each limited operand.
    pub bounds: [Option<(i128, i128)>; MAX_OPERANDS],
    pub regions: RegionMap,
}

/// All the rest follows from these two.
impl PartialEq for Contract {
    fn eq(&self, other: &Self) -> bool {
        self.label == other.label && self.limits == other.limits
    }
}

impl Contract {
    pub fn new(label: Label, limits: &Limits) -> Result<Self> {
        Self::of(super::build(label, limits)?, limits)
    }

    /// For a reference that was built from these limits.
    pub fn of(reference: Arc<dyn Reference>, limits: &Limits) -> Result<Self> {
        limits.check_tolerances()?;
        let signature = reference.signature();
        Ok(Self {
            label: reference.label(),
            signature,
            domain: reference.domain(),
            limits: limits.clone(),
            tolerance: reference.tolerance(limits),
            bounds: limits.bounds(signature)?,
            regions: RegionMap::new(signature, reference.divides()),
            reference,
        })
    }

    /// The library whose results pass too, if it defines any here.
    pub fn semantics(&self) -> Option<Semantics> {
        self.limits
            .semantics
            .filter(|&semantics| self.reference.has_semantics(semantics))
    }

    /// Equal for two contracts of one label that count the same cases and pass the same results.
    /// It is empty for an op with no limits.
    pub fn fingerprint(&self) -> String {
        let mut text = self.reference.definition();
        for (name, bounds) in OPERAND_NAMES.iter().zip(self.bounds) {
            if let Some((least, greatest)) = bounds {
                text += &format!("\n{name} {least} {greatest}");
            }
        }
        if self.tolerance != self.reference.tolerance(&Limits::default()) {
            let Tolerance {
                ulp,
                absolute,
                relative,
            } = self.tolerance.unwrap_or(Tolerance::EXACT);
            text += &format!("\ntolerance {ulp:?} {absolute:?} {relative:?}");
        }
        if let Some(semantics) = self.semantics() {
            text += &format!("\nsemantics {semantics}");
        }
        text
    }

    /// The bits of an operand that has only one value.
    pub fn pinned(&self, index: usize) -> Option<u64> {
        let (least, greatest) = self.bounds[index]?;
        (least == greatest).then(|| self.signature.input(index).at_ordinal(least))
    }

    /// Whether a case is within the limits, and may reach a device.
    pub fn admits(&self, operands: Operands) -> bool {
        for (index, bounds) in self.bounds.iter().enumerate() {
            let Some((least, greatest)) = *bounds else {
                continue;
            };
            if !(least..=greatest).contains(&self.signature.input(index).ordinal(operands[index])) {
                return false;
            }
        }
        self.domain.is_none_or(|domain| domain.admits(operands))
    }

    pub fn check(&self, operands: Operands, got: Results) -> Checked {
        self.reference.check(self, operands, got)
    }

    /// The right results, or zeros for a case that has none, on which any result passes.
    pub fn expected(&self, operands: Operands) -> Results {
        self.reference
            .truth(operands)
            .map(|truth| truth.expected)
            .unwrap_or_default()
    }

    pub fn region(&self, operands: Operands) -> Region {
        self.regions.region(operands, self.expected(operands))
    }

    pub fn show_call(&self, operands: Operands) -> String {
        self.reference.show_call(operands)
    }

    /// Reads one case, each word by `parse`.
    pub fn parse_operands(
        &self,
        words: &[impl AsRef<str>],
        parse: fn(Dtype, &str) -> Result<u64>,
    ) -> Result<Operands> {
        let arity = self.signature.arity();
        ensure!(
            words.len() == arity,
            "{} takes {arity} operand(s), not {}",
            self.label.op,
            words.len()
        );
        let mut operands = NO_OPERANDS;
        for (index, word) in words.iter().enumerate() {
            operands[index] = parse(self.signature.input(index), word.as_ref())?;
        }
        if let Some(domain) = self.domain {
            ensure!(
                domain.admits(operands),
                "{} is outside the domain: {}",
                self.show_call(operands),
                domain.rule()
            );
        }
        Ok(operands)
    }
}
