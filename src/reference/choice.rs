//! From a name and the user's options to a reference.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use strum::VariantArray;

use super::formula::{FormulaReference, NAMED_FORMULAS, NamedFormula};
use super::program::GeneratedProgram;
use super::table::{Family, Op, TypedOp};
use super::{Label, Limits, OpName, Reference, Signature};
use crate::number::Dtype;

/// The name under which generated programs are tested.
pub const FOLD: &str = "fold";
/// The name of a formula that `--op` does not name.
pub const FORMULA: &str = "formula";

fn named_formula(name: &str) -> Option<&'static NamedFormula> {
    NAMED_FORMULAS.iter().find(|formula| formula.name == name)
}

/// The reference that a label means under these options.
pub fn build(label: Label, limits: &Limits) -> Result<Arc<dyn Reference>> {
    let signature = limits.signature.as_deref();
    if let Some(text) = &limits.formula {
        ensure!(
            &*label.op != FOLD,
            "{FOLD} stands for generated programs; give the formula another name"
        );
        return Ok(Arc::new(FormulaReference::new(label, text, signature)?));
    }
    if let (Some(op), None) = (Op::named(&label.op), signature) {
        return Ok(Arc::new(TypedOp::new(op, label.dtype)?));
    }
    if let Some(formula) = named_formula(&label.op) {
        return Ok(Arc::new(FormulaReference::new(
            label,
            formula.text,
            signature,
        )?));
    }
    ensure!(
        signature.is_none(),
        "--signature is for formulas; write this one as --ref '{}(…)'",
        label.op
    );
    ensure!(
        &*label.op == FOLD,
        "{} is no op; give its formula with --ref",
        label.op
    );
    Ok(Arc::new(GeneratedProgram::new(
        label.dtype,
        limits.tree.as_deref(),
    )?))
}

/// The dtypes on which a name is tested: those of the `chosen` ones that it takes, or with none
/// chosen, its usual ones.
pub fn dtypes_of(name: OpName, limits: &Limits, chosen: &[Dtype]) -> Result<Vec<Dtype>> {
    let signature = limits
        .signature
        .as_deref()
        .map(str::parse::<Signature>)
        .transpose()?;
    let op = Op::named(&name).filter(|_| limits.formula.is_none());
    let takes = |dtype: &Dtype| match (signature, op) {
        (Some(signature), _) => *dtype == signature.input(0),
        (None, Some(op)) => op.takes(*dtype),
        (None, None) if &*name == FOLD => dtype.is_native(),
        (None, None) => !chosen.is_empty() || (dtype.is_float() && !dtype.is_fp8()),
    };
    let is_chosen = |dtype: &Dtype| chosen.is_empty() || chosen.contains(dtype);
    Ok(Dtype::ALL
        .iter()
        .copied()
        .filter(takes)
        .filter(is_chosen)
        .collect())
}

/// What is tested when no op is chosen: the op table.
pub fn default_names() -> Vec<OpName> {
    Op::all().map(Op::name).collect()
}

/// Every name that needs no `--ref`, in the order in which they are tested.
pub fn selectable_names() -> Vec<OpName> {
    let formulas = NAMED_FORMULAS
        .iter()
        .map(|formula| formula.name)
        .filter(|name| Op::named(name).is_none());
    let others = formulas.chain([FOLD]).map(OpName::known);
    Op::all().map(Op::name).chain(others).collect()
}

/// The names that a word of `--op` stands for: one, under any of its spellings, or a whole family.
pub fn names_for(word: &str) -> Result<Vec<OpName>> {
    if let Ok(family) = word.trim().parse::<Family>() {
        return Ok(Op::all()
            .filter(|op| op.row().family == family)
            .map(Op::name)
            .collect());
    }
    let name: OpName = word.parse()?;
    if let Some(op) = Op::spelt(&name) {
        return Ok(vec![op.name()]);
    }
    let mut known = selectable_names();
    if known.contains(&name) {
        return Ok(vec![name]);
    }
    known.extend(
        Family::VARIANTS
            .iter()
            .map(|family| OpName::known(&family.to_string())),
    );
    let closest = known
        .into_iter()
        .min_by_key(|known| strsim::levenshtein(known, &name))
        .unwrap_or(name);
    bail!("unknown op `{word}`; the closest is `{closest}`, and `ulpfuzz list` shows them all")
}
