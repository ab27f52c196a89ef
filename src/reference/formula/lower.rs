//! From syntax to a graph: names are resolved, and named formulas are expanded.

use std::collections::BTreeSet;

use rug::Rational;

use super::diagnostic::{Problem, Span};
use super::functions::{self, Function};
use super::graph::{Binary, Elementary, Graph, Node, NodeId, Rounding, Unary};
use super::oracle;
use super::parse::parse_definition;
use super::syntax::{Expression, Syntax, operand_index};
use crate::number::Dtype;

const MAX_NODES: usize = 1000;
/// Powers up to this become products, which the screen and the aims handle exactly.
const MAX_EXPANDED_POWER: i32 = 16;

pub struct Lowered {
    pub graph: Graph,
    pub warnings: Vec<Problem>,
}

pub fn lower(expression: &Expression, inputs: &[Dtype], output: Dtype) -> Result<Lowered, Problem> {
    let mut graph = Graph::new(inputs, output);
    let operands: Vec<_> = (0..inputs.len())
        .map(|index| graph.insert(Node::Operand(index)))
        .collect();
    let mut builder = Builder {
        graph: &mut graph,
        warnings: Vec::new(),
    };
    builder.graph.root = builder.expression(expression, &operands)?;
    let warnings = builder.warnings;
    Ok(Lowered { graph, warnings })
}

/// Adds a formula over `arguments` to a graph, unless that makes the graph too large.
pub fn expand(graph: &mut Graph, text: &str, arguments: &[NodeId]) -> Option<NodeId> {
    let mut builder = Builder {
        graph,
        warnings: Vec::new(),
    };
    builder.expand(text, arguments, &Span::default()).ok()
}

struct Builder<'a> {
    graph: &'a mut Graph,
    warnings: Vec<Problem>,
}

impl Builder<'_> {
    /// `operands` are what `a`, `b`, `c` and `d` stand for.
    fn expression(
        &mut self,
        expression: &Expression,
        operands: &[NodeId],
    ) -> Result<NodeId, Problem> {
        let span = &expression.span;
        let name = match &expression.form {
            Syntax::Number(decimal) => {
                return Ok(self.graph.insert(Node::Literal(decimal.value())));
            }
            Syntax::Name(name) => return self.name(name, operands, span),
            Syntax::Call(name, _) => name,
            Syntax::Prefix(operator, _) | Syntax::Infix(operator, ..) => operator.function,
        };
        let children = expression.form.children();
        let function = find_function(name, children.len(), span)?;
        let mut arguments = Vec::new();
        for child in &children {
            arguments.push(self.expression(child, operands)?);
        }
        match name {
            "logical_and" | "logical_or" | "logical_not"
                if !matches!(expression.form, Syntax::Call(..)) =>
            {
                for (child, &argument) in children.iter().zip(&arguments) {
                    self.require_condition(argument, &child.span)?;
                }
            }
            "equal" | "not_equal" | "less" | "less_equal" | "greater" | "greater_equal" => {
                self.warn_of_literal(arguments[0], arguments[1], children[1]);
                self.warn_of_literal(arguments[1], arguments[0], children[0]);
            }
            _ => {}
        }
        self.call(function, &arguments, span)
    }

    fn name(&mut self, name: &str, operands: &[NodeId], span: &Span) -> Result<NodeId, Problem> {
        let message = match (
            operand_index(name),
            functions::find(functions::canonical_name(name)),
        ) {
            (Some(index), _) if index < operands.len() => return Ok(operands[index]),
            (Some(_), _) => {
                let names = super::OPERAND_NAMES[..operands.len()].join(", ");
                format!("the signature has no operand `{name}`; it has only {names}")
            }
            (None, Some(constant)) if constant.arity() == 0 => {
                return self.call(constant, &[], span);
            }
            (None, Some(function)) => {
                let names = super::OPERAND_NAMES[..function.arity()].join(", ");
                format!("`{name}` is a function; write `{name}({names})`")
            }
            (None, None) => format!(
                "unknown name `{name}`; the operands are a, b, c and d, \
                 and the constants are pi, e, inf and nan"
            ),
        };
        Err(Problem::new(span, message))
    }

    fn call(
        &mut self,
        function: Function,
        arguments: &[NodeId],
        span: &Span,
    ) -> Result<NodeId, Problem> {
        let id = match function {
            Function::Pi => self.graph.insert(Node::Pi),
            Function::Infinity => self.graph.insert(Node::Infinity),
            Function::Unary(function) => self.unary(function, arguments[0]),
            Function::Binary(Binary::Pow) => self.power(arguments[0], arguments[1]),
            Function::Binary(function) => self.binary(function, arguments[0], arguments[1]),
            Function::Where if self.is_condition(arguments[0]) => self.graph.insert(Node::Where {
                condition: arguments[0],
                then: arguments[1],
                otherwise: arguments[2],
            }),
            Function::Where => self.expand("where(a == 0, c, b)", arguments, span)?,
            Function::Cast(dtype) => self.cast(dtype, arguments[0], span)?,
            Function::NextAfter => self.next_after(arguments[0], arguments[1], span)?,
            Function::MultiplyHigh => {
                let dtype = self.dtype(arguments[0]).filter(|dtype| !dtype.is_float());
                let message = "the first argument of `multiply_high` must be an integer operand";
                let bits = dtype.ok_or_else(|| Problem::new(span, message))?.bits;
                self.expand(&format!("floor(a * b / exp2({bits}))"), arguments, span)?
            }
            Function::Formula(formula) => self.expand(formula.text, arguments, span)?,
        };
        if self.graph.nodes.len() > MAX_NODES {
            let message = format!("a formula may expand to at most {MAX_NODES} operations");
            return Err(Problem::new(span, message));
        }
        Ok(id)
    }

    /// Lowers a definition. Its text is not the user's, so an error points at the call.
    fn expand(&mut self, text: &str, arguments: &[NodeId], span: &Span) -> Result<NodeId, Problem> {
        let warnings = self.warnings.len();
        let id =
            parse_definition(text).and_then(|definition| self.expression(&definition, arguments));
        self.warnings.truncate(warnings);
        id.map_err(|problem| Problem::new(span, problem.message))
    }

    fn unary(&mut self, function: Unary, x: NodeId) -> NodeId {
        let node = match (function, &self.graph.nodes[x]) {
            (Unary::Negative, Node::Literal(value)) => Node::Literal(-value.clone()),
            _ => Node::Unary(function, x),
        };
        self.graph.insert(node)
    }

    fn binary(&mut self, function: Binary, x: NodeId, y: NodeId) -> NodeId {
        let commutes = matches!(function, Binary::Add | Binary::Multiply);
        if commutes && y < x {
            return self.binary(function, y, x);
        }
        self.graph.insert(Node::Binary(function, x, y))
    }

    fn power(&mut self, base: NodeId, exponent: NodeId) -> NodeId {
        let nodes = &self.graph.nodes;
        let is =
            |id: NodeId, value: f64| matches!(&nodes[id], Node::Literal(known) if *known == value);
        if let Some(count) =
            (-MAX_EXPANDED_POWER..=MAX_EXPANDED_POWER).find(|&n| n != 0 && is(exponent, n.into()))
        {
            return self.whole_power(base, count);
        }
        match nodes[base] {
            _ if is(exponent, 0.5) => self.unary(Unary::Elementary(Elementary::Sqrt), base),
            _ if is(base, 2.0) => self.unary(Unary::Elementary(Elementary::Exp2), exponent),
            Node::Unary(exp @ Unary::Elementary(Elementary::Exp), one) if is(one, 1.0) => {
                self.unary(exp, exponent)
            }
            _ => self.binary(Binary::Pow, base, exponent),
        }
    }

    fn whole_power(&mut self, base: NodeId, count: i32) -> NodeId {
        if count < 0 {
            let one = self.graph.insert(Node::Literal(Rational::from(1)));
            let divisor = self.whole_power(base, -count);
            return self.binary(Binary::Divide, one, divisor);
        }
        if count == 1 {
            return base;
        }
        let half = self.whole_power(base, count / 2);
        let square = self.binary(Binary::Multiply, half, half);
        if count % 2 == 0 {
            square
        } else {
            self.binary(Binary::Multiply, square, base)
        }
    }

    fn cast(&mut self, dtype: Dtype, x: NodeId, span: &Span) -> Result<NodeId, Problem> {
        if let Some(format) = dtype.format() {
            return Ok(self.unary(Unary::Narrow(format), x));
        }
        let whole = self.unary(Unary::Whole(Rounding::Trunc), x);
        let (least, greatest) = dtype.finite_ordinals();
        self.expand(
            &format!("where((a < {least}) | (a > {greatest}), nan, a)"),
            &[whole],
            span,
        )
    }

    fn next_after(&mut self, from: NodeId, toward: NodeId, span: &Span) -> Result<NodeId, Problem> {
        let Some(format) = self.dtype(from).and_then(Dtype::format) else {
            let message = "the first argument of `nextafter` must be a float operand, \
                           or a cast such as `to_f32(x)`";
            return Err(Problem::new(span, message));
        };
        let above = self.unary(Unary::NextUp(format), from);
        let negated = self.unary(Unary::Negative, from);
        let above_negated = self.unary(Unary::NextUp(format), negated);
        self.expand(
            "where(a < b, c, where(a > b, -d, a))",
            &[from, toward, above, above_negated],
            span,
        )
    }

    /// The dtype of an operand or of a cast to a float. Other values are reals, and have none.
    fn dtype(&self, id: NodeId) -> Option<Dtype> {
        match self.graph.nodes[id] {
            Node::Operand(index) => Some(self.graph.inputs[index]),
            Node::Unary(Unary::Narrow(format), _) => Dtype::ALL
                .iter()
                .copied()
                .find(|dtype| dtype.format() == Some(format)),
            _ => None,
        }
    }

    fn is_condition(&self, id: NodeId) -> bool {
        let mut pending = BTreeSet::from([id]);
        while let Some(id) = pending.pop_last() {
            match self.graph.nodes[id] {
                Node::Binary(Binary::Less | Binary::Equal, ..) => {}
                Node::Where {
                    then, otherwise, ..
                } => pending.extend([then, otherwise]),
                _ => return false,
            }
        }
        true
    }

    fn require_condition(&self, id: NodeId, span: &Span) -> Result<(), Problem> {
        if self.is_condition(id) {
            return Ok(());
        }
        let message =
            "`&`, `|` and `~` take conditions, each in parentheses, as in `(a > 0) & (b > 0)`";
        Err(Problem::new(span, message))
    }

    /// A kernel would compare with the rounded literal, and so differ from the formula there.
    fn warn_of_literal(&mut self, mut compared: NodeId, literal: NodeId, written: &Expression) {
        while let Node::Unary(Unary::Negative | Unary::Abs, inner) = self.graph.nodes[compared] {
            compared = inner;
        }
        let (Some(dtype), Node::Literal(value)) =
            (self.dtype(compared), &self.graph.nodes[literal])
        else {
            return;
        };
        if oracle::holds(dtype, value) {
            return;
        }
        let mut message =
            format!("{dtype} cannot hold {written}, and the comparison is with its exact value");
        if dtype.is_float() {
            message += &format!("; write `to_{dtype}({written})` for the value that a kernel has");
        }
        self.warnings.push(Problem::new(&written.span, message));
    }
}

fn find_function(name: &str, given: usize, span: &Span) -> Result<Function, Problem> {
    let message = match functions::find(name) {
        Some(function) if function.arity() == given => return Ok(function),
        Some(function) => match function.arity() {
            0 => format!("`{name}` is a constant, and takes no arguments"),
            1 => format!("`{name}` takes 1 argument, not {given}"),
            arity => format!("`{name}` takes {arity} arguments, not {given}"),
        },
        None => format!(
            "unknown function `{name}`; the closest is `{}`",
            functions::nearest(name)
        ),
    };
    Err(Problem::new(span, message))
}
