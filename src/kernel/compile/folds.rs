//! Steers glslang round the constant expressions that it folds wrongly.
//!
//! For integers of 8, 16 and 64 bits it folds `abs(x)` to x, and reads the operand of `sign` as 32
//! bits. It folds `x % y` to x when the low 32 bits of y are zero. So each of these that is
//! constant is written anew, as a constant expression that it folds rightly. The others must stay
//! as they are, to be tested. Only the compiler knows which are constant: they are those that its
//! syntax tree lacks.

use std::collections::HashSet;
use std::ops::Range;

/// In the probe, site k has the line `FIRST_MARK + k` to itself.
const FIRST_MARK: usize = 1_000_000_000;
/// The keywords that an expression can follow.
const KEYWORDS: [&str; 4] = ["return", "case", "else", "do"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operation {
    Abs,
    Sign,
    Remainder,
}

/// One use of an operation.
struct Site {
    operation: Operation,
    /// The index of its name or operator among the tokens.
    at: usize,
}

/// Preprocessed GLSL, and the sites in it.
pub struct Folds<'a> {
    tokens: Vec<Token<'a>>,
    sites: Vec<Site>,
    /// Whether the kernel has a `sign` of its own.
    declares_sign: bool,
}

struct Token<'a> {
    /// The white space and directives before it.
    space: &'a str,
    text: &'a str,
}

impl<'a> Folds<'a> {
    /// `None` if the code has no such operation.
    pub fn find(code: &'a str) -> Option<Self> {
        let mut folds = Self {
            tokens: tokens(code),
            sites: Vec::new(),
            declares_sign: false,
        };
        for at in 1..folds.tokens.len() {
            let operation = match (folds.text(at), folds.text(at + 1)) {
                ("abs", "(") => Operation::Abs,
                ("sign", "(") => Operation::Sign,
                ("%", next) if next != "=" => Operation::Remainder,
                _ => continue,
            };
            let is_declaration =
                operation != Operation::Remainder && is_name_or_number(folds.text(at - 1));
            if is_declaration {
                folds.declares_sign |= operation == Operation::Sign;
            } else {
                folds.sites.push(Site { operation, at });
            }
        }
        (!folds.sites.is_empty()).then_some(folds)
    }

    /// The code with an operator on a line of its own at each site, which is folded away only if
    /// the site is.
    pub fn probe(&self) -> String {
        let mut pieces = self.pieces();
        for (index, site) in self.sites.iter().enumerate() {
            let marked =
                |operator: &str| format!("\n#line {}\n{operator}\n#line 1\n", FIRST_MARK + index);
            let text = match site.operation {
                Operation::Remainder => marked("%"),
                Operation::Sign if self.declares_sign => format!("{} - sign", marked("-")),
                // It has the same overloads as `sign`, whose wrong fold trips an assertion.
                Operation::Abs | Operation::Sign => format!("{} - abs", marked("-")),
            };
            pieces[site.at] = format!("{}{text}", self.tokens[site.at].space);
        }
        pieces.concat()
    }

    /// The code with its constant sites written anew, given the syntax tree of the probe.
    pub fn mend(&self, tree: &str) -> String {
        let lines: HashSet<usize> = tree.lines().filter_map(line_number).collect();
        let constant = self
            .sites
            .iter()
            .enumerate()
            .filter(|(index, _)| !lines.contains(&(FIRST_MARK + index)));
        let mut constant: Vec<_> = constant
            .map(|(_, site)| (site, self.extent(site)))
            .collect();
        // Inner ones first, since they are part of the outer ones' operands.
        constant.sort_by_key(|(_, extent)| extent.len());
        let mut texts: Vec<_> = self.tokens.iter().map(|token| token.text.into()).collect();
        for (site, extent) in constant {
            let left = self.on_one_line(&texts, extent.start..site.at);
            let right = self.on_one_line(&texts, site.at + 1..extent.end);
            texts[extent.clone()].fill(String::new());
            texts[extent.start] = format!(" ({})", rewritten(site.operation, &left, &right));
        }
        // Each line break stays where it was, so that the lines after it keep their numbers.
        let pieces = self.tokens.iter().zip(&texts);
        pieces
            .flat_map(|(token, text)| [token.space, text])
            .collect()
    }

    /// `texts` has a text for each token.
    fn on_one_line(&self, texts: &[String], range: Range<usize>) -> String {
        let mut line = String::new();
        for index in range {
            if !self.tokens[index].space.is_empty() {
                line.push(' ');
            }
            line += &texts[index];
        }
        line
    }

    fn pieces(&self) -> Vec<String> {
        self.tokens
            .iter()
            .map(|token| [token.space, token.text].concat())
            .collect()
    }

    /// Empty past the end.
    fn text(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// The tokens of a site's whole expression.
    fn extent(&self, site: &Site) -> Range<usize> {
        match site.operation {
            Operation::Abs | Operation::Sign => site.at..self.closing(site.at + 1) + 1,
            Operation::Remainder => self.start_of_product(site.at)..self.end_of_factor(site.at + 1),
        }
    }

    /// Where the run of `*`, `/` and `%` starts that ends before this token.
    fn start_of_product(&self, mut start: usize) -> usize {
        while start > 1 {
            start = match self.text(start - 1) {
                ")" | "]" => self.opening(start - 1),
                "*" | "/" | "%" | "." | "~" | "!" => start - 1,
                "+" | "-" if !ends_operand(self.text(start - 2)) => start - 1,
                text if is_name_or_number(text) => start - 1,
                _ => break,
            };
        }
        start
    }

    /// The index after the operand that starts at this token.
    fn end_of_factor(&self, mut end: usize) -> usize {
        while matches!(self.text(end), "+" | "-" | "~" | "!") {
            end += 1;
        }
        loop {
            end = match self.text(end) {
                "(" | "[" => self.closing(end) + 1,
                text if text == "." || is_name_or_number(text) => end + 1,
                _ => return end,
            };
        }
    }

    fn closing(&self, opening: usize) -> usize {
        self.balance(opening..self.tokens.len()).unwrap_or(opening)
    }

    fn opening(&self, closing: usize) -> usize {
        self.balance((0..=closing).rev()).unwrap_or(closing)
    }

    /// The first of these tokens at which as many brackets have closed as have opened.
    fn balance(&self, mut indices: impl Iterator<Item = usize>) -> Option<usize> {
        let mut depth = 0;
        indices.find(|&index| {
            match self.text(index) {
                "(" | "[" => depth += 1,
                ")" | "]" => depth -= 1,
                _ => {}
            }
            depth == 0
        })
    }
}

/// The operation, for operands of any scalar or vector type. An `int8_t` converts to every one of
/// them.
fn rewritten(operation: Operation, x: &str, y: &str) -> String {
    match operation {
        Operation::Abs => format!("max(abs{y}, -abs{y})"),
        Operation::Sign => {
            let one = format!("(abs{y} * int8_t(0) + int8_t(1))");
            let is_float = format!("bool({one} / int8_t(2))");
            format!("{is_float} ? sign{y} : clamp({one} * {y}, -{one}, {one})")
        }
        Operation::Remainder => format!("({x}) - ({x}) / ({y}) * ({y})"),
    }
}

/// A node of the syntax tree is printed after its place, as in `0:12  Negate value`.
fn line_number(node: &str) -> Option<usize> {
    let (_, rest) = node.split_once(':')?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

fn is_word_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_name_or_number(text: &str) -> bool {
    text.starts_with(is_word_character) && !KEYWORDS.contains(&text)
}

fn ends_operand(text: &str) -> bool {
    matches!(text, ")" | "]" | "++" | "--") || is_name_or_number(text)
}

/// Words, `++` and `--`, and single characters. The last token is empty.
fn tokens(mut code: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    loop {
        let mut rest = code.trim_start();
        while rest.starts_with('#') {
            rest = rest
                .split_once('\n')
                .map_or("", |(_, after)| after.trim_start());
        }
        let space = &code[..code.len() - rest.len()];
        let len = match rest.chars().next() {
            Some(first) if is_word_character(first) => {
                rest.find(|c| !is_word_character(c)).unwrap_or(rest.len())
            }
            Some('"') => rest[1..].find('"').map_or(rest.len(), |end| end + 2),
            _ if rest.starts_with("++") || rest.starts_with("--") => 2,
            first => first.map_or(0, char::len_utf8),
        };
        tokens.push(Token {
            space,
            text: &rest[..len],
        });
        if len == 0 {
            return tokens;
        }
        code = &rest[len..];
    }
}
