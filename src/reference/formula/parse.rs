//! From text to syntax.

use winnow::ascii::{digit0, digit1, multispace0};
use winnow::combinator::{Infix, Prefix, alt, expression, opt, preceded, separated};
use winnow::error::ParserError;
use winnow::prelude::*;
use winnow::stream::{LocatingSlice, Location};
use winnow::token::{one_of, take_while};

use super::diagnostic::{Problem, Span};
use super::functions;
use super::syntax::{
    AND, COMPARISON, Decimal, Expression, OR, Operator, POWER, PREFIX, PRODUCT, SHIFT, SUM, Syntax,
};

const MAX_LENGTH: usize = 2000;
const MAX_PARENTHESES: usize = 64;
const MAX_DEPTH: usize = 200;
/// Well past the range of f64, and small enough for exact arithmetic to stay quick.
const MAX_DECIMAL_EXPONENT: i64 = 1000;

type Input<'a> = LocatingSlice<&'a str>;
type Parsed<T> = Result<T, Failure>;

#[derive(Debug)]
enum Failure {
    /// Another alternative may match.
    NoMatch,
    Fatal(Problem),
}

impl ParserError<Input<'_>> for Failure {
    type Inner = Self;

    fn from_input(_: &Input<'_>) -> Self {
        Failure::NoMatch
    }

    fn is_backtrack(&self) -> bool {
        matches!(self, Failure::NoMatch)
    }

    fn into_inner(self) -> Result<Self, Self> {
        Ok(self)
    }
}

pub fn parse(text: &str) -> Result<Expression, Problem> {
    let expression = parse_definition(text)?;
    // The canonical text is stored, and so it must be readable too.
    if expression.to_string().len() > MAX_LENGTH {
        let message = format!(
            "a formula may have at most {MAX_LENGTH} characters, with blanks around its operators"
        );
        return Err(Problem::new(&expression.span, message));
    }
    Ok(expression)
}

/// [`parse`], for a text that is never stored.
pub fn parse_definition(text: &str) -> Result<Expression, Problem> {
    check_size(text)?;
    let input = &mut Input::new(text);
    match formula(input) {
        Ok(expression) if input.is_empty() => Ok(expression),
        Ok(_) | Err(Failure::NoMatch) => Err(expected(input, "an operator")),
        Err(Failure::Fatal(problem)) => Err(problem),
    }
}

/// Comes first, because it bounds the parser's recursion.
fn check_size(text: &str) -> Result<(), Problem> {
    let mut open = 0_usize;
    for (count, (offset, letter)) in text.char_indices().enumerate() {
        match letter {
            '(' => open += 1,
            ')' => open = open.saturating_sub(1),
            _ => {}
        }
        let message = if count == MAX_LENGTH {
            format!("a formula may have at most {MAX_LENGTH} characters")
        } else if open > MAX_PARENTHESES {
            format!("parentheses may nest at most {MAX_PARENTHESES} deep")
        } else {
            continue;
        };
        return Err(Problem::new(&(offset..offset), message));
    }
    Ok(())
}

fn expected(input: &Input<'_>, what: &str) -> Problem {
    let message = match input.chars().next() {
        None => format!("expected {what}, but the formula ends"),
        Some('?') => "`?:` is not an operator; write `where(condition, x, y)`".to_owned(),
        Some('^') => "`^` is not an operator; write `**` for a power".to_owned(),
        Some(letter) => format!("expected {what}, but found `{}`", letter.escape_debug()),
    };
    let offset = input.current_token_start();
    Problem::new(&(offset..offset), message)
}

fn fatal<T>(span: &Span, message: impl Into<String>) -> Parsed<T> {
    Err(Failure::Fatal(Problem::new(span, message)))
}

fn node(form: Syntax, span: Span) -> Parsed<Expression> {
    let depth = 1 + form
        .children()
        .iter()
        .map(|child| child.depth)
        .max()
        .unwrap_or(0);
    if depth > MAX_DEPTH {
        return fatal(
            &span,
            format!("operations may nest at most {MAX_DEPTH} deep"),
        );
    }
    Ok(Expression {
        form,
        span,
        parenthesised: false,
        depth,
    })
}

macro_rules! prefix {
    ($symbol:literal, $function:literal) => {
        $symbol.value(Prefix(PREFIX, |_, operand| {
            let operator = Operator {
                symbol: $symbol,
                function: $function,
                precedence: PREFIX,
            };
            apply_prefix(operator, operand)
        }))
    };
}

macro_rules! infix {
    ($symbol:literal, $function:literal, $precedence:ident, $grouping:ident) => {
        $symbol.value(Infix::$grouping($precedence, |_, left, right| {
            let operator = Operator {
                symbol: $symbol,
                function: $function,
                precedence: $precedence,
            };
            apply_infix(operator, left, right)
        }))
    };
}

/// Takes the blanks on both sides too.
fn formula(input: &mut Input<'_>) -> Parsed<Expression> {
    let prefix = alt((
        prefix!("-", "negative"),
        prefix!("+", "positive"),
        prefix!("~", "logical_not"),
    ));
    let arithmetic = alt((
        infix!("**", "pow", POWER, Right),
        infix!("*", "multiply", PRODUCT, Left),
        infix!("//", "floor_divide", PRODUCT, Left),
        infix!("/", "divide", PRODUCT, Left),
        infix!("%", "remainder", PRODUCT, Left),
        infix!("+", "add", SUM, Left),
        infix!("-", "subtract", SUM, Left),
        infix!("<<", "left_shift", SHIFT, Left),
        infix!(">>", "right_shift", SHIFT, Left),
    ));
    let logic = alt((
        infix!("&", "logical_and", AND, Left),
        infix!("|", "logical_or", OR, Left),
        infix!("==", "equal", COMPARISON, Left),
        infix!("!=", "not_equal", COMPARISON, Left),
        infix!("<=", "less_equal", COMPARISON, Left),
        infix!(">=", "greater_equal", COMPARISON, Left),
        infix!("<", "less", COMPARISON, Left),
        infix!(">", "greater", COMPARISON, Left),
    ));
    expression(operand)
        .prefix(preceded(multispace0, prefix))
        .infix(alt((arithmetic, logic)))
        .parse_next(input)
}

fn apply_prefix(operator: Operator, operand: Expression) -> Parsed<Expression> {
    let span = operand.span.clone();
    node(Syntax::Prefix(operator, Box::new(operand)), span)
}

fn apply_infix(operator: Operator, left: Expression, right: Expression) -> Parsed<Expression> {
    let span = left.span.start..right.span.end;
    if let Syntax::Infix(first, _, middle) = &left.form
        && operator.precedence == COMPARISON
        && first.precedence == COMPARISON
        && !left.parenthesised
    {
        if matches!(middle.precedence(), AND | OR) && !middle.parenthesised {
            let message = "`&` and `|` bind tighter than comparisons; write `(a > 0) & (b > 0)`";
            return fatal(&middle.span, message);
        }
        return fatal(&span, "comparisons do not chain; write `(0 < a) & (a < 1)`");
    }
    node(
        Syntax::Infix(operator, Box::new(left), Box::new(right)),
        span,
    )
}

fn operand(input: &mut Input<'_>) -> Parsed<Expression> {
    multispace0::<_, Failure>(input)?;
    if input.starts_with(['-', '+', '~']) {
        return Err(Failure::NoMatch);
    }
    let Some(operand) = opt(alt((group, number, name_or_call))).parse_next(input)? else {
        return Err(Failure::Fatal(expected(input, "a number, a name or `(`")));
    };
    multispace0::<_, Failure>(input)?;
    Ok(operand)
}

fn group(input: &mut Input<'_>) -> Parsed<Expression> {
    let ((_, inner, ()), span) = ('(', formula, close).with_span().parse_next(input)?;
    Ok(Expression {
        span,
        parenthesised: true,
        ..inner
    })
}

fn close(input: &mut Input<'_>) -> Parsed<()> {
    let closed: Parsed<char> = ')'.parse_next(input);
    closed
        .map(drop)
        .map_err(|_| Failure::Fatal(expected(input, "an operator or `)`")))
}

fn number(input: &mut Input<'_>) -> Parsed<Expression> {
    let fraction = opt(preceded('.', digit0)).map(Option::unwrap_or_default);
    let significand = alt(((digit1, fraction), ("", preceded('.', digit1))));
    let exponent = preceded(one_of(['e', 'E']), (opt(one_of(['+', '-'])), digit1).take());
    let parsed: Parsed<_> = (significand, opt(exponent)).with_span().parse_next(input);
    let (((whole, fraction), exponent), span) = parsed?;

    let all_digits = format!("{whole}{fraction}");
    let significant = all_digits.trim_start_matches('0');
    let digits = significant.trim_end_matches('0').to_owned();
    if digits.is_empty() {
        return node(
            Syntax::Number(Decimal {
                digits,
                exponent: 0,
            }),
            span,
        );
    }
    let written: i32 = exponent.unwrap_or("0").parse().unwrap_or(i32::MAX);
    let leading_exponent =
        i64::from(written) + significant.len() as i64 - fraction.len() as i64 - 1;
    if !(-MAX_DECIMAL_EXPONENT..MAX_DECIMAL_EXPONENT).contains(&leading_exponent) {
        let limit = MAX_DECIMAL_EXPONENT;
        return fatal(
            &span,
            format!("a number must be 0, or from 1e-{limit} to below 1e{limit}"),
        );
    }
    let exponent = leading_exponent as i32 + 1 - digits.len() as i32;
    node(Syntax::Number(Decimal { digits, exponent }), span)
}

fn name_or_call(input: &mut Input<'_>) -> Parsed<Expression> {
    let word = take_while(1.., ('a'..='z', 'A'..='Z', '0'..='9', '_'));
    let parsed: Parsed<_> = preceded(opt(alt(("np.", "numpy."))), word)
        .with_span()
        .parse_next(input);
    let (name, span) = parsed?;
    let call = (multispace0, '(', separated(1.., formula, ','), close);
    match opt(call).parse_next(input)? {
        None => node(Syntax::Name(name.to_owned()), span),
        Some((_, _, arguments, ())) => {
            let name = functions::canonical_name(name).to_owned();
            node(
                Syntax::Call(name, arguments),
                span.start..input.current_token_start(),
            )
        }
    }
}
