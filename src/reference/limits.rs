//! The options by which a user says what is right, as typed.

use std::fmt;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::{MAX_OPERANDS, OPERAND_NAMES, Signature};
use crate::number::Dtype;

/// Whose meaning counts as right, besides the exact one.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Semantics {
    #[default]
    Exact,
    Numpy,
    Torch,
    ArrayApi,
}

/// A user's own contract, as typed. It is stored with each finding, so that a replay judges as the
/// run did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Limits {
    /// Judge against a formula in a, b, c and d, such as 'a / (1 + exp(-a))'; --op may then name it
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    pub formula: Option<String>,
    /// The dtypes of a formula's operands and result, as in 'i32,f32->f32'
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// Pin an operand, as in b=7
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fix: Vec<String>,
    /// Keep an operand within two bounds, both included, as in a=-8..8
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub range: Vec<String>,
    /// Leave out infinite and NaN operands
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub finite: bool,
    /// Pass rounded and approximate results within this many ULP of the true value
    pub ulp: Option<f64>,
    /// Also pass float results within this distance of the true value
    pub atol: Option<f64>,
    /// Add this share of the true value's magnitude to --atol
    pub rtol: Option<f64>,
    /// Also pass the results that this library defines
    pub semantics: Option<Semantics>,
    /// The text of a generated program.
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
        let mut options = Vec::new();
        options.extend(
            self.formula
                .iter()
                .map(|formula| format!("--ref '{formula}'")),
        );
        options.extend(
            self.signature
                .iter()
                .map(|signature| format!("--signature '{signature}'")),
        );
        options.extend(self.fix.iter().map(|fix| format!("--fix {fix}")));
        options.extend(self.range.iter().map(|range| format!("--range {range}")));
        options.extend(self.finite.then(|| "--finite".into()));
        options.extend(self.ulp.map(|ulp| format!("--ulp {ulp}")));
        options.extend(self.atol.map(|atol| format!("--atol {atol:?}")));
        options.extend(self.rtol.map(|rtol| format!("--rtol {rtol:?}")));
        options.extend(
            self.semantics
                .map(|semantics| format!("--semantics {semantics}")),
        );
        options.extend(self.tree.as_ref().map(|tree| format!("for {tree}")));
        formatter.write_str(&options.join(" "))
    }
}

impl Limits {
    /// The least and greatest ordinal of each operand that is limited.
    pub fn bounds(&self, signature: Signature) -> Result<[Option<(i128, i128)>; MAX_OPERANDS]> {
        let mut bounds = [None; MAX_OPERANDS];
        for (index, dtype) in signature.inputs().enumerate() {
            if self.finite && dtype.is_float() {
                bounds[index] = Some(dtype.finite_ordinals());
            }
        }
        let mut narrow =
            |option: &str, text: &str, parse: fn(Dtype, &str) -> Result<(i128, i128)>| {
                let context = || format!("{option} {text}");
                let (index, value) = operand_and_value(signature, text).with_context(context)?;
                let (mut least, mut greatest) =
                    parse(signature.input(index), value).with_context(context)?;
                if let Some((floor, ceiling)) = bounds[index] {
                    least = least.max(floor);
                    greatest = greatest.min(ceiling);
                }
                ensure!(
                    least <= greatest,
                    "`{text}` leaves {} with no value",
                    OPERAND_NAMES[index]
                );
                bounds[index] = Some((least, greatest));
                Ok(())
            };
        for text in &self.fix {
            narrow("--fix", text, parse_pin)?;
        }
        for text in &self.range {
            narrow("--range", text, parse_range)?;
        }
        Ok(bounds)
    }

    pub fn check_tolerances(&self) -> Result<()> {
        for (option, value) in [
            ("--ulp", self.ulp),
            ("--atol", self.atol),
            ("--rtol", self.rtol),
        ] {
            let is_valid = value.is_none_or(|value| value >= 0.0 && value.is_finite());
            ensure!(is_valid, "{option} must be finite and not negative");
        }
        Ok(())
    }
}

/// Splits `NAME=VALUE` into the operand's index and the value.
fn operand_and_value(signature: Signature, text: &str) -> Result<(usize, &str)> {
    let names = &OPERAND_NAMES[..signature.arity()];
    let (name, value) = text
        .split_once('=')
        .context("name the operand first, as in a=…")?;
    let index = names
        .iter()
        .position(|known| name.trim().eq_ignore_ascii_case(known));
    let index = index
        .with_context(|| format!("there is no operand `{name}`, only {}", names.join(" and ")))?;
    Ok((index, value))
}

fn parse_pin(dtype: Dtype, value: &str) -> Result<(i128, i128)> {
    let ordinal = dtype.ordinal(dtype.parse(value)?);
    Ok((ordinal, ordinal))
}

fn parse_range(dtype: Dtype, ends: &str) -> Result<(i128, i128)> {
    let (low, high) = ends
        .split_once("..=")
        .or(ends.split_once(".."))
        .context("write the bounds as LO..HI")?;
    Ok((
        parse_end(dtype, low, End::Low)?,
        parse_end(dtype, high, End::High)?,
    ))
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Low,
    High,
}

/// One range serves several dtypes, so an end that a dtype does not hold stands for the nearest
/// value inside the range.
fn parse_end(dtype: Dtype, word: &str, end: End) -> Result<i128> {
    let (least, greatest) = dtype.finite_ordinals();
    let own_limit = if end == End::Low { least } else { greatest };
    if word.trim().is_empty() {
        return Ok(own_limit);
    }
    let value = f64::from_bits(Dtype::F64.parse(word)?);
    ensure!(!value.is_nan(), "a bound cannot be NaN");
    if let Ok(bits) = dtype.parse(word) {
        let has_overflowed = !dtype.to_f64(bits).is_finite() && dtype.to_f64(bits) != value;
        if !has_overflowed {
            return Ok(dtype.ordinal(bits));
        }
    }
    if !dtype.is_float() {
        return Ok(match end {
            End::Low => (value.ceil() as i128).max(least),
            End::High => (value.floor() as i128).min(greatest),
        });
    }
    // Past the dtype's far end, the range is empty.
    Ok(match (end, value < 0.0) {
        (End::Low, true) | (End::High, false) => own_limit,
        (End::Low, false) => i128::MAX,
        (End::High, true) => i128::MIN,
    })
}
