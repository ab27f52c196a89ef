//! The typed tree of a program.

use super::operator::Operator;
use crate::number::Dtype;
use crate::reference::Signature;

pub const MAX_LANES: usize = 4;
/// The operands `a`, `b` and `c` have the program's dtype.
pub const VALUE_OPERANDS: usize = 3;
/// The operand `d` is a u32, which picks one of several programs that share a shader.
pub const SELECTOR: usize = 3;

/// A scalar, or a vector if it has more than one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    pub dtype: Dtype,
    pub lanes: usize,
}

impl Type {
    pub const BOOL: Type = Type::scalar(Dtype::BOOL);

    pub const fn scalar(dtype: Dtype) -> Self {
        Self { dtype, lanes: 1 }
    }

    /// As many lanes of another dtype.
    pub fn of(self, dtype: Dtype) -> Self {
        Self { dtype, ..self }
    }

    pub fn is_scalar(self) -> bool {
        self.lanes == 1
    }

    pub fn is_bool(self) -> bool {
        self.dtype == Dtype::BOOL
    }

    pub fn is_integer(self) -> bool {
        !self.is_bool() && !self.dtype.is_float()
    }

    pub fn bits(self) -> usize {
        self.dtype.bits as usize * self.lanes
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expression {
    pub ty: Type,
    pub node: Node,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Operand(usize),
    Literal(u64),
    /// A specialization constant, with its default value.
    Spec(u64),
    Variable(usize),
    Apply(Operator, Vec<Expression>),
}

impl Expression {
    /// `dtype` is the program's.
    pub fn operand(index: usize, dtype: Dtype) -> Self {
        let dtype = if index == SELECTOR { Dtype::U32 } else { dtype };
        Self {
            ty: Type::scalar(dtype),
            node: Node::Operand(index),
        }
    }

    pub fn literal(dtype: Dtype, bits: u64) -> Self {
        Self {
            ty: Type::scalar(dtype),
            node: Node::Literal(bits & dtype.mask()),
        }
    }

    pub fn variable(index: usize, ty: Type) -> Self {
        Self {
            ty,
            node: Node::Variable(index),
        }
    }

    /// `None` if the operator does not take such arguments.
    pub fn apply(operator: impl Into<Operator>, arguments: Vec<Expression>) -> Option<Self> {
        let operator = operator.into();
        let types: Vec<_> = arguments.iter().map(|argument| argument.ty).collect();
        Some(Self {
            ty: operator.result_type(&types)?,
            node: Node::Apply(operator, arguments),
        })
    }

    /// A scalar in each of so many lanes.
    pub fn splat(self, lanes: usize) -> Option<Self> {
        match lanes {
            1 => Some(self),
            _ => Self::apply(Operator::Vector, vec![self; lanes]),
        }
    }

    /// Its value as another type: the first lane of a vector, or a scalar in every lane.
    pub fn converted(self, ty: Type) -> Option<Self> {
        let mut value = self;
        if value.ty.lanes != ty.lanes && !value.ty.is_scalar() {
            value = Self::apply(Operator::lane(0), vec![value])?;
        }
        if value.ty.dtype != ty.dtype {
            value = Self::apply(Operator::cast(ty.dtype), vec![value])?;
        }
        if value.ty.lanes == ty.lanes {
            return Some(value);
        }
        value.splat(ty.lanes)
    }

    pub fn arguments(&self) -> &[Expression] {
        match &self.node {
            Node::Apply(_, arguments) => arguments,
            _ => &[],
        }
    }

    pub fn operator(&self) -> Option<Operator> {
        match self.node {
            Node::Apply(operator, _) => Some(operator),
            _ => None,
        }
    }

    /// Whether its value is known before the program runs.
    pub fn is_constant(&self) -> bool {
        match &self.node {
            Node::Literal(_) | Node::Spec(_) => true,
            Node::Operand(_) | Node::Variable(_) => false,
            Node::Apply(_, arguments) => arguments.iter().all(Self::is_constant),
        }
    }

    /// Itself, and then all that lies below it.
    pub fn nodes(&self) -> Vec<&Expression> {
        let mut nodes = Vec::new();
        self.push_nodes(&mut nodes);
        nodes
    }

    fn push_nodes<'a>(&'a self, nodes: &mut Vec<&'a Expression>) {
        nodes.push(self);
        for argument in self.arguments() {
            argument.push_nodes(nodes);
        }
    }

    /// Shows `edit` the nodes in the order of [`Self::nodes`], but none below one that it replaces.
    fn replace(&mut self, edit: &mut impl FnMut(&Expression) -> Option<Expression>) {
        if let Some(replacement) = edit(self) {
            *self = replacement;
        } else if let Node::Apply(_, arguments) = &mut self.node {
            for argument in arguments {
                argument.replace(edit);
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Statement {
    /// Declares a variable for the rest of its block.
    Let(usize, Expression),
    Set(usize, Expression),
    If(Expression, Block, Block),
    While(Expression, Block),
    /// Leaves the innermost loop if the condition holds.
    BreakIf(Expression),
}

pub type Block = Vec<Statement>;

impl Statement {
    /// Its value or its condition.
    pub fn expression(&self) -> &Expression {
        let (Self::Let(_, expression)
        | Self::Set(_, expression)
        | Self::If(expression, ..)
        | Self::While(expression, _)
        | Self::BreakIf(expression)) = self;
        expression
    }

    fn expression_mut(&mut self) -> &mut Expression {
        let (Self::Let(_, expression)
        | Self::Set(_, expression)
        | Self::If(expression, ..)
        | Self::While(expression, _)
        | Self::BreakIf(expression)) = self;
        expression
    }

    pub fn blocks(&self) -> Vec<&Block> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::While(_, body) => vec![body],
            _ => Vec::new(),
        }
    }

    pub fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Self::If(_, then, otherwise) => vec![then, otherwise],
            Self::While(_, body) => vec![body],
            _ => Vec::new(),
        }
    }
}

/// A function of up to four operands. Its result is a scalar, whose dtype is the program's.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GeneratedProgram {
    pub(super) body: Block,
    pub(super) result: Expression,
}

impl GeneratedProgram {
    pub(super) fn returning(result: Expression) -> Self {
        Self {
            body: Vec::new(),
            result,
        }
    }

    pub fn dtype(&self) -> Dtype {
        self.result.ty.dtype
    }

    /// It takes `a` and `b` always, and the others as far as it reads them.
    pub(super) fn operand_types(&self) -> Signature {
        let dtype = self.dtype();
        let arity = self.operands().into_iter().max().unwrap_or(0).max(1) + 1;
        Signature::new(&[dtype, dtype, dtype, Dtype::U32][..arity], &[dtype])
    }

    /// The index of each operand that it reads, as often as it does.
    pub(super) fn operands(&self) -> Vec<usize> {
        let index = |expression: &Expression| match expression.node {
            Node::Operand(index) => Some(index),
            _ => None,
        };
        self.nodes().into_iter().filter_map(index).collect()
    }

    /// Each statement, before those in its blocks.
    pub(super) fn statements(&self) -> Vec<&Statement> {
        fn push<'a>(block: &'a Block, statements: &mut Vec<&'a Statement>) {
            for statement in block {
                statements.push(statement);
                for inner in statement.blocks() {
                    push(inner, statements);
                }
            }
        }
        let mut statements = Vec::new();
        push(&self.body, &mut statements);
        statements
    }

    /// Every expression and subexpression, in the order of the text.
    pub(super) fn nodes(&self) -> Vec<&Expression> {
        let mut nodes = Vec::new();
        for statement in self.statements() {
            statement.expression().push_nodes(&mut nodes);
        }
        self.result.push_nodes(&mut nodes);
        nodes
    }

    /// Visits the statements in the order of [`Self::statements`].
    pub(super) fn edit_statements(&mut self, edit: &mut impl FnMut(&mut Statement)) {
        fn visit(block: &mut Block, edit: &mut impl FnMut(&mut Statement)) {
            for statement in block {
                edit(statement);
                for inner in statement.blocks_mut() {
                    visit(inner, edit);
                }
            }
        }
        visit(&mut self.body, edit);
    }

    /// A copy in which `edit` has replaced some nodes. It sees them in the order of [`Self::nodes`].
    pub(super) fn replacing(
        &self,
        mut edit: impl FnMut(&Expression) -> Option<Expression>,
    ) -> Self {
        let mut program = self.clone();
        program.edit_statements(&mut |statement| statement.expression_mut().replace(&mut edit));
        program.result.replace(&mut edit);
        program
    }

    /// A copy in which each variable has the index that `rename` gives for its own.
    pub(super) fn renaming(&self, rename: impl Fn(usize) -> usize) -> Self {
        let mut program = self.replacing(|expression| match expression.node {
            Node::Variable(index) => Some(Expression::variable(rename(index), expression.ty)),
            _ => None,
        });
        program.edit_statements(&mut |statement| {
            if let Statement::Let(index, _) | Statement::Set(index, _) = statement {
                *index = rename(*index);
            }
        });
        program
    }

    /// The indices of its variables, in the order of their declarations.
    pub(super) fn variables(&self) -> Vec<usize> {
        let declared = |statement: &Statement| match statement {
            Statement::Let(index, _) => Some(*index),
            _ => None,
        };
        self.statements().into_iter().filter_map(declared).collect()
    }

    /// The same program with its variables numbered from `first`. It must be well formed.
    pub(super) fn renumbered(&self, first: usize) -> Self {
        let variables = self.variables();
        self.renaming(|index| first + variables.iter().take_while(|&&it| it != index).count())
    }
}
