//! Exact arithmetic on the size of a dispatch, as `--set` and `--groups` take it. It has a
//! formula's syntax, with other names.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::{Context, Error, Result, bail, ensure};
use rug::ops::Pow;
use rug::{Integer, Rational};

use super::diagnostic::Problem;
use super::parse::parse;
use super::syntax::{Expression, Syntax};

/// Far past any dtype, and small enough for every step to stay quick.
const MAX_BITS: u32 = 1 << 14;
const VOCABULARY: &str = "an expression has numbers, n, len, rows, + - * / // % ** << >> & |, \
                          ceil, floor, min, max and log2";

/// How the operands of one dispatch are arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub rows: usize,
    pub len: usize,
}

impl Shape {
    /// The operands of an elementwise op are one row.
    pub fn flat(elements: usize) -> Self {
        Self {
            rows: 1,
            len: elements,
        }
    }

    pub fn elements(self) -> usize {
        self.rows * self.len
    }

    fn variable(self, name: &str) -> Option<usize> {
        match name {
            "n" => Some(self.elements()),
            "len" => Some(self.len),
            "rows" => Some(self.rows),
            _ => None,
        }
    }
}

/// Such as `ceil(n / 64)`. It prints with one spacing and no spare parentheses.
#[derive(Clone, Debug)]
pub struct SizeExpression(Arc<Expression>);

impl SizeExpression {
    pub fn evaluate(&self, shape: Shape) -> Result<Rational> {
        evaluate(&self.0, shape)
    }

    /// Whether it changes with the number of elements in a row.
    pub fn depends_on_length(&self) -> bool {
        names_length(&self.0)
    }
}

impl FromStr for SizeExpression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let expression = parse(text).map_err(|problem| problem.locate(text))?;
        check_names(&expression).map_err(|problem| problem.locate(text))?;
        Ok(Self(Arc::new(expression)))
    }
}

impl fmt::Display for SizeExpression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Splits at the commas that are outside parentheses.
pub fn split_list(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    text.split(move |character| {
        match character {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    })
}

fn names_length(expression: &Expression) -> bool {
    match &expression.form {
        Syntax::Name(name) => name != "rows",
        other => other.children().into_iter().any(names_length),
    }
}

fn check_names(expression: &Expression) -> Result<(), Problem> {
    if let Syntax::Name(name) = &expression.form
        && Shape::flat(1).variable(name).is_none()
    {
        let message = format!("`{name}` is unknown; {VOCABULARY}");
        return Err(Problem::new(&expression.span, message));
    }
    let children = expression.form.children();
    children.into_iter().try_for_each(check_names)
}

fn evaluate(expression: &Expression, shape: Shape) -> Result<Rational> {
    let function = match &expression.form {
        Syntax::Number(decimal) => return Ok(decimal.value()),
        Syntax::Name(name) => return Ok(shape.variable(name).context(VOCABULARY)?.into()),
        Syntax::Call(name, _) => name.as_str(),
        Syntax::Prefix(operator, _) | Syntax::Infix(operator, ..) => operator.function,
    };
    let children = expression.form.children();
    // A logarithm is seldom rational, but its floor and ceiling are.
    if let ("floor" | "ceil", [only]) = (function, &children[..])
        && let Syntax::Call(inner, arguments) = &only.form
        && let ("log2", [argument]) = (inner.as_str(), &arguments[..])
    {
        let value = evaluate(argument, shape)?;
        let log = match function {
            "floor" => floor_log2(&value)?,
            _ => ceil_log2(&value)?,
        };
        return Ok(log.into());
    }
    let mut arguments = Vec::new();
    for child in children {
        arguments.push(evaluate(child, shape)?);
    }
    let value = apply(function, &arguments).with_context(|| format!("in `{expression}`"))?;
    ensure!(bits(&value) <= MAX_BITS, "`{expression}` is too large");
    Ok(value)
}

fn apply(function: &str, arguments: &[Rational]) -> Result<Rational> {
    let two = Rational::from(2);
    Ok(match (function, arguments) {
        ("positive", [x]) => x.clone(),
        ("negative", [x]) => -x.clone(),
        ("ceil", [x]) => x.clone().ceil(),
        ("floor", [x]) => x.clone().floor(),
        ("log2", [x]) => {
            let log = floor_log2(x)?;
            ensure!(log == ceil_log2(x)?, "put ceil or floor round log2");
            log.into()
        }
        ("add", [x, y]) => x.clone() + y,
        ("subtract", [x, y]) => x.clone() - y,
        ("multiply", [x, y]) => x.clone() * y,
        ("divide", [x, y]) => quotient(x, y)?,
        ("floor_divide", [x, y]) => quotient(x, y)?.floor(),
        ("remainder", [x, y]) => x.clone() - quotient(x, y)?.floor() * y,
        ("pow", [x, y]) => power(x, y)?,
        ("left_shift", [x, y]) => power(&two, y)? * whole(x)?,
        ("right_shift", [x, y]) => (whole(x)? / power(&two, y)?).floor(),
        ("logical_and", [x, y]) => (whole(x)? & whole(y)?).into(),
        ("logical_or", [x, y]) => (whole(x)? | whole(y)?).into(),
        ("min" | "minimum", [first, rest @ ..]) => rest.iter().fold(first, Ord::min).clone(),
        ("max" | "maximum", [first, rest @ ..]) => rest.iter().fold(first, Ord::max).clone(),
        _ => bail!(VOCABULARY),
    })
}

fn bits(value: &Rational) -> u32 {
    let numerator = value.numer().significant_bits();
    numerator.max(value.denom().significant_bits())
}

fn whole(value: &Rational) -> Result<Integer> {
    ensure!(value.is_integer(), "{value} is not a whole number");
    Ok(value.numer().clone())
}

fn quotient(dividend: &Rational, divisor: &Rational) -> Result<Rational> {
    ensure!(*divisor != 0, "it divides by zero");
    Ok(dividend.clone() / divisor)
}

fn power(base: &Rational, exponent: &Rational) -> Result<Rational> {
    let magnitude = whole(exponent)?.abs().to_u32();
    let magnitude = magnitude.filter(|&times| times <= MAX_BITS / bits(base));
    let value = base.clone().pow(magnitude.context("it is too large")?);
    if *exponent < 0 {
        quotient(&1.into(), &value)
    } else {
        Ok(value)
    }
}

fn floor_log2(value: &Rational) -> Result<i32> {
    ensure!(*value > 0, "{value} has no logarithm");
    let numerator = value.numer().significant_bits() as i32;
    let at_most = numerator - value.denom().significant_bits() as i32;
    let is_below = *value < Rational::from(2).pow(at_most);
    Ok(at_most - i32::from(is_below))
}

fn ceil_log2(value: &Rational) -> Result<i32> {
    let floor = floor_log2(value)?;
    let is_exact = *value == Rational::from(2).pow(floor);
    Ok(floor + i32::from(!is_exact))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str, elements: usize) -> Result<Rational> {
        text.parse::<SizeExpression>()?
            .evaluate(Shape::flat(elements))
    }

    #[test]
    fn arithmetic_is_exact() {
        for (text, expected) in [
            ("n / 3 * 3", 10),
            ("ceil(0.1 * 3 * n)", 3),
            ("max(1, ceil(floor(n / 4) / 64))", 1),
            ("min(n, 7, len) + rows", 8),
            ("floor(-n / 4)", -3),
            ("n // 4 + n % 4", 4),
            ("n << 16 | n >> 1 & 4", 655_364),
            (
                "floor(log2(n)) + 10 * ceil(log2(n)) + 100 * log2(1 / 2)",
                -57,
            ),
        ] {
            assert_eq!(value(text, 10).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn the_magic_numbers_of_a_fast_division_divide() {
        let mut rng = fastrand::Rng::with_seed(1);
        for divisor in (1..70).chain([1 << 20, (1 << 20) + 1]) {
            let number = |text| value(text, divisor).unwrap().numer().to_u64().unwrap();
            let shift = number("ceil(log2(n))");
            let factor = number("2**32 * (2**ceil(log2(n)) - n) // n + 1");
            let dividend = rng.u64(..1 << 31);
            let quotient = (((dividend * factor) >> 32) + dividend) >> shift;
            assert_eq!(quotient, dividend / divisor as u64);
        }
    }

    #[test]
    fn what_has_no_value_is_an_error() {
        for (text, words) in [
            ("1 / (n - 10)", "divides by zero"),
            ("0 ** -1", "divides by zero"),
            ("m + 1", "`m` is unknown"),
            ("sqrt(n)", "ceil, floor"),
            ("log2(n)", "ceil or floor"),
            ("9 ** 9 ** 9", "too large"),
            ("1 << 1e900", "too large"),
            ("n / 3 | 1", "not a whole number"),
        ] {
            let message = format!("{:#}", value(text, 10).unwrap_err());
            assert!(message.contains(words), "{text}: {message}");
        }
    }

    #[test]
    fn commas_split_only_outside_parentheses() {
        let parts: Vec<_> = split_list("min(a,max(b,c)),d").collect();
        assert_eq!(parts, ["min(a,max(b,c))", "d"]);
    }
}
