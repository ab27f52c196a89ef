//! A formula as it was written, and its canonical text.

use std::fmt;

use rug::ops::Pow;
use rug::{Integer, Rational};

use super::diagnostic::Span;

#[derive(Debug)]
pub struct Expression {
    pub form: Syntax,
    pub span: Span,
    /// Whether the text has it in parentheses.
    pub parenthesised: bool,
    /// The number of levels in its tree.
    pub depth: usize,
}

#[derive(Debug)]
pub enum Syntax {
    Number(Decimal),
    Name(String),
    Call(String, Vec<Expression>),
    Prefix(Operator, Box<Expression>),
    Infix(Operator, Box<Expression>, Box<Expression>),
}

/// An operator is another way to write a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operator {
    pub symbol: &'static str,
    pub function: &'static str,
    /// Python's. The higher binds tighter.
    pub precedence: i64,
}

pub const COMPARISON: i64 = 2;
pub const OR: i64 = 4;
pub const AND: i64 = 6;
pub const SHIFT: i64 = 8;
pub const SUM: i64 = 10;
pub const PRODUCT: i64 = 12;
pub const PREFIX: i64 = 14;
pub const POWER: i64 = 16;

/// `digits` times ten to the power `exponent`.
#[derive(Debug)]
pub struct Decimal {
    /// No zero is first or last, so there are none at all for zero.
    pub digits: String,
    pub exponent: i32,
}

impl Decimal {
    pub fn value(&self) -> Rational {
        let digits: Integer = self.digits.parse().unwrap_or_default();
        Rational::from(10).pow(self.exponent) * digits
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let digits = &self.digits;
        let whole_digits = digits.len() as i32 + self.exponent;
        let zeros = |count: i32| "0".repeat(count as usize);
        match whole_digits {
            _ if digits.is_empty() => write!(formatter, "0"),
            -3..=0 => write!(formatter, "0.{}{digits}", zeros(-whole_digits)),
            1..=20 if self.exponent >= 0 => write!(formatter, "{digits}{}", zeros(self.exponent)),
            1..=20 => {
                let (whole, fraction) = digits.split_at(whole_digits as usize);
                write!(formatter, "{whole}.{fraction}")
            }
            _ => {
                let (first, rest) = digits.split_at(1);
                let point = if rest.is_empty() { "" } else { "." };
                write!(formatter, "{first}{point}{rest}e{}", whole_digits - 1)
            }
        }
    }
}

impl Syntax {
    pub fn children(&self) -> Vec<&Expression> {
        match self {
            Syntax::Number(_) | Syntax::Name(_) => Vec::new(),
            Syntax::Call(_, arguments) => arguments.iter().collect(),
            Syntax::Prefix(_, operand) => vec![operand],
            Syntax::Infix(_, left, right) => vec![left, right],
        }
    }
}

/// The place of the operand with this name.
pub fn operand_index(name: &str) -> Option<usize> {
    super::OPERAND_NAMES.iter().position(|&known| known == name)
}

impl Expression {
    /// The number of operands, up to the last that it names.
    pub fn arity(&self) -> usize {
        if let Syntax::Name(name) = &self.form {
            return operand_index(name).map_or(0, |index| index + 1);
        }
        self.form
            .children()
            .into_iter()
            .map(Self::arity)
            .max()
            .unwrap_or(0)
    }

    pub fn precedence(&self) -> i64 {
        match &self.form {
            Syntax::Prefix(operator, _) | Syntax::Infix(operator, ..) => operator.precedence,
            _ => i64::MAX,
        }
    }

    /// Its text, in parentheses if it binds less tightly than `precedence`.
    fn text_within(&self, precedence: i64) -> String {
        if self.precedence() < precedence {
            format!("({self})")
        } else {
            self.to_string()
        }
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.form {
            Syntax::Number(decimal) => write!(formatter, "{decimal}"),
            Syntax::Name(name) => write!(formatter, "{name}"),
            Syntax::Call(name, arguments) => {
                let arguments: Vec<_> = arguments.iter().map(Self::to_string).collect();
                write!(formatter, "{name}({})", arguments.join(", "))
            }
            Syntax::Prefix(operator, operand) => {
                write!(
                    formatter,
                    "{}{}",
                    operator.symbol,
                    operand.text_within(PREFIX)
                )
            }
            Syntax::Infix(operator, left, right) => {
                let own = operator.precedence;
                let groups_leftward = !matches!(own, POWER | COMPARISON);
                let left = left.text_within(if groups_leftward { own } else { own + 1 });
                let right = right.text_within(if own == POWER { PREFIX } else { own + 1 });
                write!(formatter, "{left} {} {right}", operator.symbol)
            }
        }
    }
}
