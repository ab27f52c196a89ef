//! A message about one place in a formula's text.

use std::fmt;
use std::ops::Range;

/// Byte offsets into a formula's text.
pub type Span = Range<usize>;

/// A message and its place, before they are joined to the text.
#[derive(Debug)]
pub struct Problem {
    pub message: String,
    pub span: Span,
}

impl Problem {
    pub fn new(span: &Span, message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            span: span.clone(),
        }
    }

    pub fn locate(self, text: &str) -> Diagnostic {
        Diagnostic {
            message: self.message,
            span: self.span,
            text: text.to_owned(),
        }
    }
}

/// An error or a warning. It prints as its message, then the formula with carets under the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    message: String,
    span: Span,
    text: String,
}

/// How many characters of a long formula are shown on each side of the place's start.
const CONTEXT: usize = 60;

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = self.text[..self.span.start].chars().count();
        let skipped = column.saturating_sub(CONTEXT);
        let line: String = self
            .text
            .chars()
            .skip(skipped)
            .take(2 * CONTEXT)
            .map(|letter| if letter.is_control() { ' ' } else { letter })
            .collect();
        let indent = " ".repeat(column - skipped);
        let width = self.text[self.span.clone()].chars().count();
        let carets = "^".repeat(width.clamp(1, CONTEXT));
        write!(formatter, "{}\n  {line}\n  {indent}{carets}", self.message)
    }
}

impl std::error::Error for Diagnostic {}
