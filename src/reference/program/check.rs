//! What can be told of a program without a case.

use std::collections::HashSet;

use super::operator::Operator;
use super::syntax::{Block, Expression, GeneratedProgram, Node, Statement, Type};
use crate::number::Dtype;
use crate::reference::table::{Op, TypedOp};

impl GeneratedProgram {
    /// Whether each variable is declared once and used in its scope, and no part is undefined for
    /// every case, which a compiler may refuse.
    pub(super) fn is_well_formed(&self) -> bool {
        let variables = self.variables();
        let are_distinct = HashSet::<_>::from_iter(&variables).len() == variables.len();
        let mut scope = Scope::default();
        are_distinct
            && scope.admits_block(&self.body)
            && scope.admits(&self.result)
            && self.result.ty.is_scalar()
            && !self.nodes().into_iter().any(is_always_undefined)
    }

    /// Whether it is certain to be defined for every case.
    pub(super) fn is_total(&self) -> bool {
        let is_loop = |statement: &&Statement| matches!(statement, Statement::While(..));
        !self.statements().iter().any(is_loop) && self.nodes().into_iter().all(is_always_defined)
    }
}

#[derive(Clone, Default)]
struct Scope {
    variables: Vec<(usize, Type)>,
    is_in_loop: bool,
}

impl Scope {
    /// It then has the block's variables too.
    fn admits_block(&mut self, block: &Block) -> bool {
        block
            .iter()
            .all(|statement| self.admits_statement(statement))
    }

    fn admits_statement(&mut self, statement: &Statement) -> bool {
        let expression = statement.expression();
        if !self.admits(expression) {
            return false;
        }
        let is_condition = expression.ty == Type::BOOL;
        match statement {
            Statement::Let(index, _) => {
                self.variables.push((*index, expression.ty));
                true
            }
            Statement::Set(index, _) => self.variables.contains(&(*index, expression.ty)),
            Statement::If(_, then, otherwise) => {
                is_condition
                    && self.clone().admits_block(then)
                    && self.clone().admits_block(otherwise)
            }
            Statement::While(_, body) => {
                let mut inner = self.clone();
                inner.is_in_loop = true;
                is_condition && inner.admits_block(body)
            }
            Statement::BreakIf(_) => is_condition && self.is_in_loop,
        }
    }

    fn admits(&self, expression: &Expression) -> bool {
        match expression.node {
            Node::Variable(index) => self.variables.contains(&(index, expression.ty)),
            _ => expression.arguments().iter().all(|each| self.admits(each)),
        }
    }
}

/// For an operator that is undefined for some values: the arguments that decide whether it is.
fn deciding_arguments(expression: &Expression) -> Option<&[Expression]> {
    let arguments = expression.arguments();
    let dtype = arguments.first()?.ty.dtype;
    match expression.operator()? {
        Operator::Table(Op::Cast(target)) => {
            (dtype.is_float() && !target.is_float()).then_some(arguments)
        }
        Operator::Table(Op::Clip) | Operator::ExtractBits | Operator::Component => {
            Some(&arguments[1..])
        }
        Operator::Table(op) => TypedOp { op, dtype }.restriction().map(|_| &arguments[1..]),
        Operator::InsertBits => Some(&arguments[2..]),
        Operator::Lookup => Some(&arguments[..1]),
        _ => None,
    }
}

/// Whether it has a value when each argument that is no constant has these bits in every lane.
fn is_defined_for(expression: &Expression, bits: fn(Dtype) -> u64) -> bool {
    let mut arguments = Vec::new();
    for argument in expression.arguments() {
        let Type { dtype, lanes } = argument.ty;
        if argument.is_constant() {
            arguments.push(argument.clone());
        } else {
            arguments.extend(Expression::literal(dtype, bits(dtype)).splat(lanes));
        }
    }
    let probe = expression
        .operator()
        .and_then(|operator| Expression::apply(operator, arguments));
    probe.is_some_and(|probe| probe.constant_value().is_some())
}

fn is_always_undefined(expression: &Expression) -> bool {
    deciding_arguments(expression).is_some_and(|deciding| {
        deciding.iter().all(Expression::is_constant) && !is_defined_for(expression, |_| 0)
    })
}

/// The least signed integer is the only value that a constant divisor may not take.
fn is_always_defined(expression: &Expression) -> bool {
    deciding_arguments(expression).is_none_or(|deciding| {
        deciding.iter().all(Expression::is_constant) && is_defined_for(expression, Dtype::sign_bit)
    })
}
