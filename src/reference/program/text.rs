//! A program as a corpus stores it:
//!
//! ```text
//! let v0 = to_i64(a); while less(v0, 3:i64) { v0 = add(v0, 1:i64); } multiply(to_i32(v0), -5)
//! ```
//!
//! A literal with no dtype after it has the program's.

use std::collections::HashMap;
use std::fmt;

use anyhow::{Context, Result, bail, ensure};

use super::operator::Operator;
use super::syntax::{Block, Expression, GeneratedProgram, Node, Statement, Type};
use crate::number::Dtype;
use crate::reference::OPERAND_NAMES;

const MAX_BYTES: usize = 1 << 18;
const MAX_DEPTH: usize = 128;
const PUNCTUATION: [char; 7] = ['(', ')', ',', ';', '{', '}', '='];

impl fmt::Display for GeneratedProgram {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dtype = self.dtype();
        let show = |expression: &Expression| show_expression(expression, dtype);
        let body = show_block(&self.body, &show);
        write!(formatter, "{body}{}", show(&self.result))
    }
}

/// Each statement is followed by a space.
pub(super) fn show_block(block: &Block, show: &dyn Fn(&Expression) -> String) -> String {
    let mut text = String::new();
    for statement in block {
        let value = show(statement.expression());
        let inner = |block: &Block| format!("{{ {}}}", show_block(block, show));
        text += &match statement {
            Statement::Let(index, _) => format!("let v{index} = {value}; "),
            Statement::Set(index, _) => format!("v{index} = {value}; "),
            Statement::If(_, then, otherwise) if otherwise.is_empty() => {
                format!("if {value} {} ", inner(then))
            }
            Statement::If(_, then, otherwise) => {
                format!("if {value} {} else {} ", inner(then), inner(otherwise))
            }
            Statement::While(_, body) => format!("while {value} {} ", inner(body)),
            Statement::BreakIf(_) => format!("break if {value}; "),
        };
    }
    text
}

fn show_expression(expression: &Expression, program_dtype: Dtype) -> String {
    let dtype = expression.ty.dtype;
    let literal = |bits: u64| match dtype {
        Dtype::BOOL => (bits == 1).to_string(),
        _ if dtype == program_dtype => dtype.show_exact(bits),
        _ => format!("{}:{dtype}", dtype.show_exact(bits)),
    };
    match &expression.node {
        Node::Operand(index) => OPERAND_NAMES[*index].into(),
        Node::Literal(bits) => literal(*bits),
        Node::Spec(bits) => format!("spec({})", literal(*bits)),
        Node::Variable(index) => format!("v{index}"),
        Node::Apply(operator, arguments) => {
            let show = |argument| show_expression(argument, program_dtype);
            let arguments: Vec<_> = arguments.iter().map(show).collect();
            format!("{operator}({})", arguments.join(", "))
        }
    }
}

impl GeneratedProgram {
    pub fn parse(text: &str, dtype: Dtype) -> Result<Self> {
        ensure!(
            text.len() <= MAX_BYTES,
            "a program may have at most {MAX_BYTES} bytes"
        );
        let mut parser = Parser {
            words: words(text),
            position: 0,
            depth: 0,
            dtype,
            variables: HashMap::new(),
        };
        parser
            .program()
            .with_context(|| format!("in the program `{text:.200}`"))
    }
}

fn words(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for piece in text.split_whitespace() {
        for part in piece.split_inclusive(PUNCTUATION) {
            let word = part.trim_end_matches(PUNCTUATION);
            words.extend([word, &part[word.len()..]]);
        }
    }
    words.retain(|word| !word.is_empty());
    words
}

struct Parser<'a> {
    words: Vec<&'a str>,
    position: usize,
    depth: usize,
    dtype: Dtype,
    variables: HashMap<usize, Type>,
}

impl<'a> Parser<'a> {
    fn program(&mut self) -> Result<GeneratedProgram> {
        let body = self.statements()?;
        let result = self.expression()?;
        ensure!(self.position == self.words.len(), "text follows the result");
        let dtype = self.dtype;
        ensure!(result.ty == Type::scalar(dtype), "the result is no {dtype}");
        let program = GeneratedProgram { body, result };
        ensure!(
            program.is_well_formed(),
            "a part is undefined for every case, or out of place"
        );
        Ok(program)
    }

    fn peek(&self, ahead: usize) -> &'a str {
        self.words.get(self.position + ahead).unwrap_or(&"")
    }

    fn take(&mut self, word: &str) -> bool {
        let is_next = self.peek(0) == word;
        self.position += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, word: &str) -> Result<()> {
        ensure!(self.take(word), "`{word}` is missing");
        Ok(())
    }

    fn word(&mut self) -> Result<&'a str> {
        let word = self.words.get(self.position).context("it ends too soon")?;
        self.position += 1;
        Ok(word)
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        ensure!(self.depth < MAX_DEPTH, "it nests over {MAX_DEPTH} deep");
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn statements(&mut self) -> Result<Block> {
        let mut block = Block::new();
        while let Some(statement) = self.statement()? {
            block.push(statement);
        }
        Ok(block)
    }

    fn block(&mut self) -> Result<Block> {
        self.expect("{")?;
        let block = self.nested(Self::statements)?;
        self.expect("}")?;
        Ok(block)
    }

    /// `None` if no statement comes next.
    fn statement(&mut self) -> Result<Option<Statement>> {
        let statement = if self.take("let") {
            let (index, value) = self.assignment()?;
            self.variables.insert(index, value.ty);
            Statement::Let(index, value)
        } else if self.peek(1) == "=" {
            let (index, value) = self.assignment()?;
            Statement::Set(index, value)
        } else if self.take("if") {
            let condition = self.expression()?;
            let then = self.block()?;
            let otherwise = self.take("else").then(|| self.block()).transpose()?;
            Statement::If(condition, then, otherwise.unwrap_or_default())
        } else if self.take("while") {
            Statement::While(self.expression()?, self.block()?)
        } else if self.take("break") {
            self.expect("if")?;
            let condition = self.expression()?;
            self.expect(";")?;
            Statement::BreakIf(condition)
        } else {
            return Ok(None);
        };
        Ok(Some(statement))
    }

    fn assignment(&mut self) -> Result<(usize, Expression)> {
        let name = self.word()?;
        let index = variable_index(name).with_context(|| format!("`{name}` is no variable"))?;
        self.expect("=")?;
        let value = self.expression()?;
        self.expect(";")?;
        Ok((index, value))
    }

    fn expression(&mut self) -> Result<Expression> {
        let word = self.word()?;
        if self.take("(") {
            return self.call(word);
        }
        if let Some(index) = OPERAND_NAMES.iter().position(|&name| name == word) {
            return Ok(Expression::operand(index, self.dtype));
        }
        if let Some(index) = variable_index(word) {
            let ty = self.variables.get(&index);
            let ty = ty.with_context(|| format!("`{word}` is not declared"))?;
            return Ok(Expression::variable(index, *ty));
        }
        if let Ok(truth) = word.parse::<bool>() {
            return Ok(Expression::literal(Dtype::BOOL, truth.into()));
        }
        let (number, dtype) = match word.split_once(':') {
            Some((number, dtype)) => (number, dtype.parse()?),
            None => (word, self.dtype),
        };
        ensure!(dtype.is_native(), "GLSL has no type for {dtype}");
        Ok(Expression::literal(dtype, dtype.parse(number)?))
    }

    fn call(&mut self, name: &str) -> Result<Expression> {
        let mut arguments = vec![self.nested(Self::expression)?];
        while self.take(",") {
            arguments.push(self.nested(Self::expression)?);
        }
        self.expect(")")?;
        if let ("spec", [only]) = (name, &arguments[..])
            && let Node::Literal(bits) = only.node
        {
            let node = Node::Spec(bits);
            return Ok(Expression { ty: only.ty, node });
        }
        let Some(operator) = Operator::named(name) else {
            bail!("`{name}` is no operator");
        };
        Expression::apply(operator, arguments)
            .with_context(|| format!("`{name}` does not take such arguments"))
    }
}

fn variable_index(word: &str) -> Option<usize> {
    word.strip_prefix('v')?.parse::<u16>().ok().map(usize::from)
}
