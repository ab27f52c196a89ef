//! Which cases count, and how close a result must be.

use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{Accuracy, Formula, OPERAND_NAMES, Op, Operands, RegionMap, Signature};
use crate::number::Dtype;

/// Whose meaning counts as right, besides the exact one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Semantics {
    #[default]
    Exact,
    Numpy,
    Torch,
    ArrayApi,
}

/// A user's own contract, as typed. It is stored with each finding, so that a replay judges as the run did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, clap::Args)]
#[serde(default)]
#[command(next_help_heading = "Contract")]
pub struct Limits {
    /// Pin an operand, as in b=7
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fix: Vec<String>,
    /// Keep an operand within two bounds, both included, as in a=-8..8
    #[arg(long, value_name = "NAME=LO..HI", value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub range: Vec<String>,
    /// Leave out infinite and NaN operands
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub finite: bool,
    /// Pass rounded and approximate results within this many ULP of the true value
    #[arg(long, value_name = "N")]
    pub ulp: Option<f64>,
    /// Also pass float results within this distance of the true value
    #[arg(long, value_name = "X")]
    pub atol: Option<f64>,
    /// Also pass the results that this library defines [default: a framework's own, else exact]
    #[arg(long, ignore_case = true)]
    pub semantics: Option<Semantics>,
    /// What the op `fold` means.
    #[arg(skip)]
    pub tree: Option<String>,
}

impl Limits {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// The options that give these limits.
impl fmt::Display for Limits {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut options: Vec<_> = self.fix.iter().map(|fix| format!("--fix {fix}")).collect();
        options.extend(self.range.iter().map(|range| format!("--range {range}")));
        options.extend(self.finite.then(|| "--finite".into()));
        options.extend(self.ulp.map(|ulp| format!("--ulp {ulp}")));
        options.extend(self.atol.map(|atol| format!("--atol {atol:?}")));
        options.extend(self.semantics.map(|semantics| format!("--semantics {semantics}")));
        options.extend(self.tree.as_ref().map(|tree| format!("for {tree}")));
        formatter.write_str(&options.join(" "))
    }
}

/// How far from the true value a float may lie. The correctly rounded result always passes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerance {
    pub ulp: f64,
    pub absolute: f64,
}

/// [`Limits`] applied to one signature.
#[derive(Clone, Debug)]
pub struct Contract {
    pub signature: Signature,
    pub limits: Limits,
    /// `None` compares bit for bit.
    pub tolerance: Option<Tolerance>,
    /// The least and greatest ordinal of each limited operand.
    pub bounds: [Option<(i128, i128)>; 3],
    pub regions: RegionMap,
    /// The meaning of `fold`, which with no tree is its first operand.
    pub formula: Option<Formula>,
}

impl Contract {
    pub fn new(signature: Signature, limits: &Limits) -> Result<Self> {
        let mut bounds = [None; 3];
        if limits.finite {
            for (index, dtype) in signature.inputs().enumerate().filter(|(_, dtype)| dtype.is_float()) {
                bounds[index] = Some(dtype.finite_ordinals());
            }
        }
        let pins = limits.fix.iter().map(|text| (text, pin(signature, text).with_context(|| format!("--fix {text}"))));
        let ranges =
            limits.range.iter().map(|text| (text, range(signature, text).with_context(|| format!("--range {text}"))));
        for (text, limit) in pins.chain(ranges) {
            let (index, (least, greatest)) = limit?;
            let (floor, ceiling) = bounds[index].unwrap_or((least, greatest));
            ensure!(
                least.max(floor) <= greatest.min(ceiling),
                "`{text}` leaves {} with no value",
                OPERAND_NAMES[index]
            );
            bounds[index] = Some((least.max(floor), greatest.min(ceiling)));
        }
        let tolerance = tolerance(signature, limits)?;
        let tree = (signature.op == Op::Fold).then(|| limits.tree.as_deref().unwrap_or(OPERAND_NAMES[0]));
        let formula = tree.map(|tree| Formula::parse(tree, signature.dtype)).transpose()?;
        Ok(Self { signature, limits: limits.clone(), tolerance, bounds, formula, regions: RegionMap::new(signature) })
    }

    /// The op's own contract, with no limits.
    pub fn plain(signature: Signature) -> Self {
        Self::new(signature, &Limits::default()).expect("no limit can be malformed when there are none")
    }

    /// Equal for two contracts that count the same cases and pass the same results, and empty for the op's own.
    pub fn fingerprint(&self) -> String {
        let mut text = String::new();
        for (name, bounds) in OPERAND_NAMES.iter().zip(self.bounds) {
            if let Some((least, greatest)) = bounds {
                text += &format!("\n{name} {least} {greatest}");
            }
        }
        if self.tolerance != tolerance(self.signature, &Limits::default()).unwrap_or_default()
            && let Some(Tolerance { ulp, absolute }) = self.tolerance
        {
            text += &format!("\ntolerance {ulp:?} {absolute:?}");
        }
        if let Some(semantics) = self.limits.semantics.filter(|semantics| semantics.applies_to(self.signature)) {
            text += &format!("\nsemantics {semantics}");
        }
        text
    }

    /// The bits of an operand that has only one value.
    pub fn pinned(&self, index: usize) -> Option<u64> {
        let (least, greatest) = self.bounds[index]?;
        (least == greatest).then(|| self.signature.input(index).at_ordinal(least))
    }

    pub fn admits(&self, operands: Operands) -> bool {
        let within = |index: usize| {
            let ordinal = || self.signature.input(index).ordinal(operands[index]);
            self.bounds[index].is_none_or(|(least, greatest)| (least..=greatest).contains(&ordinal()))
        };
        (0..3).all(within) && self.signature.admits(operands)
    }
}

fn tolerance(signature: Signature, limits: &Limits) -> Result<Option<Tolerance>> {
    for (option, value) in [("--ulp", limits.ulp), ("--atol", limits.atol)] {
        ensure!(
            value.is_none_or(|value| value >= 0.0 && value.is_finite()),
            "{option} must be finite and not negative"
        );
    }
    if !signature.output(0).is_float() || signature.outputs().len() > 1 {
        return Ok(None);
    }
    let ulp = match signature.op.row().accuracy {
        Accuracy::Exact | Accuracy::Whole => None,
        Accuracy::Rounded => limits.ulp,
        Accuracy::Ulp(default) => Some(limits.ulp.unwrap_or(default)),
    };
    Ok(ulp.or(limits.atol).map(|_| Tolerance { ulp: ulp.unwrap_or(0.0), absolute: limits.atol.unwrap_or(0.0) }))
}

fn named(signature: Signature, text: &str) -> Result<(usize, &str)> {
    let names = &OPERAND_NAMES[..signature.arity()];
    let (name, value) = text.split_once('=').context("name the operand first, as in a=…")?;
    let index = names.iter().position(|known| name.trim().eq_ignore_ascii_case(known));
    Ok((
        index.with_context(|| format!("{} has no operand `{name}`, only {}", signature.op, names.join(" and ")))?,
        value,
    ))
}

fn pin(signature: Signature, text: &str) -> Result<(usize, (i128, i128))> {
    let (index, value) = named(signature, text)?;
    let dtype = signature.input(index);
    let ordinal = dtype.ordinal(dtype.parse(value)?);
    Ok((index, (ordinal, ordinal)))
}

fn range(signature: Signature, text: &str) -> Result<(usize, (i128, i128))> {
    let (index, ends) = named(signature, text)?;
    let (low, high) = ends.split_once("..=").or(ends.split_once("..")).context("write the bounds as LO..HI")?;
    let dtype = signature.input(index);
    let (least, greatest) = dtype.finite_ordinals();
    // One range serves several dtypes, so a bound past a dtype's ends only has to be on the right side of them.
    let end = |word: &str, open: i128| -> Result<i128> {
        if word.trim().is_empty() {
            return Ok(open);
        }
        let value = f64::from_bits(Dtype::F64.parse(word)?);
        ensure!(!value.is_nan(), "a bound cannot be NaN");
        Ok(match dtype.parse(word) {
            Ok(bits) if dtype.to_f64(bits).is_finite() || dtype.to_f64(bits) == value => dtype.ordinal(bits),
            _ if dtype.is_float() && (value < 0.0) == (open == least) => open,
            _ if dtype.is_float() => {
                if value < 0.0 {
                    i128::MIN
                } else {
                    i128::MAX
                }
            }
            _ if open == least => (value.ceil() as i128).max(least),
            _ => (value.floor() as i128).min(greatest),
        })
    };
    Ok((index, (end(low, least)?, end(high, greatest)?)))
}
