//! Parsers for the values of options.

use std::fmt::Display;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error, Result, ensure};
use strum::VariantArray;

use crate::number::Dtype;

/// With less, a healthy driver's compile time would pass for a hang.
const SHORTEST_HANG_LIMIT: Duration = Duration::from_millis(500);
const YEAR_SECONDS: u64 = 366 * 86_400;

pub fn set<T: FromStr<Err: Into<Error>>>(place: &mut Option<T>, text: &str) -> Result<()> {
    *place = Some(text.parse().map_err(Into::into)?);
    Ok(())
}

pub fn push<T: FromStr<Err: Into<Error>>>(list: &mut Vec<T>, text: &str) -> Result<()> {
    list.push(text.parse().map_err(Into::into)?);
    Ok(())
}

pub fn variant_names<T: VariantArray + Display>() -> Vec<String> {
    T::VARIANTS.iter().map(T::to_string).collect()
}

/// The variant of this name, in either case.
pub fn parse_variant<T: VariantArray + Display + Copy>(text: &str) -> Result<T> {
    let is_meant = |variant: &&T| variant.to_string().eq_ignore_ascii_case(text);
    let variant = T::VARIANTS.iter().find(is_meant).copied();
    variant.with_context(|| format!("choose from {}", variant_names::<T>().join(", ")))
}

pub fn parse_flag(text: &str) -> Result<bool> {
    text.parse().ok().context("it is true or false")
}

pub fn parse_cases(text: &str) -> Result<u64> {
    let cases = Dtype::U64.parse(text).ok().filter(|&cases| cases > 0);
    cases.context("write a whole number above zero")
}

/// `30s`, `1.5m`, `2h 30m`, or a bare number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration> {
    let duration = match text.trim().parse::<f64>() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds)?,
        Err(_) => humantime::parse_duration(text.trim())?,
    };
    ensure!(
        !duration.is_zero() && duration.as_secs() <= YEAR_SECONDS,
        "a time must be above zero and at most a year"
    );
    Ok(duration)
}

pub fn parse_hang_limit(text: &str) -> Result<Duration> {
    let limit = parse_duration(text)?;
    ensure!(
        limit >= SHORTEST_HANG_LIMIT,
        "give a driver at least half a second"
    );
    Ok(limit)
}
