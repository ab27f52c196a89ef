//! Many programs as one, so that they share the cost of a pipeline.

use super::operator::Operator;
use super::syntax::{Block, Expression, GeneratedProgram, SELECTOR, Statement};
use crate::number::Dtype;
use crate::reference::Operands;
use crate::reference::table::Op;

/// How programs stand beside each other. A compiler sees them differently in each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Each in a branch of its own.
    Branches,
    /// In one block, where they share subexpressions. One that is undefined for some cases still
    /// gets a branch.
    Straight,
}

impl GeneratedProgram {
    /// A program that is the one of these whose position is the operand `d`. They must have one
    /// dtype, and if there are several, none may read `d`.
    pub fn combine(programs: &[&Self], layout: Layout) -> Self {
        let first = programs[0];
        if programs.len() == 1 {
            return first.clone();
        }
        let zero = Expression::literal(first.dtype(), 0);
        let result = Expression::variable(0, zero.ty);
        let mut body = vec![Statement::Let(0, zero)];
        let mut variables = 1;
        for (position, program) in programs.iter().enumerate() {
            let own = program.renumbered(variables);
            variables += own.variables().len();
            body.extend(own.chosen_at(position, &result, layout));
        }
        Self { body, result }
    }

    /// Statements that set the variable 0, which is `result`, if this program is the chosen one.
    fn chosen_at(self, position: usize, result: &Expression, layout: Layout) -> Block {
        let selector = Expression::operand(SELECTOR, self.dtype());
        let position = Expression::literal(Dtype::U32, position as u64);
        let is_chosen = Expression::apply(Op::Equal, vec![selector, position]);
        let is_chosen = is_chosen.expect("both are of type u32");
        let needs_branch = layout == Layout::Branches || !self.is_total();
        let mut block = self.body;
        if needs_branch {
            block.push(Statement::Set(0, self.result));
            return vec![Statement::If(is_chosen, block, Block::new())];
        }
        let arguments = vec![is_chosen, self.result, result.clone()];
        let chosen = Expression::apply(Operator::Select, arguments);
        block.push(Statement::Set(0, chosen.expect("all have one dtype")));
        block
    }

    /// The case with which a combined program runs the one at this position.
    pub fn choosing(position: usize, mut case: Operands) -> Operands {
        case[SELECTOR] = position as u64;
        case
    }

    /// The case, but with the program that another case runs.
    pub fn choosing_as(other: Operands, case: Operands) -> Operands {
        Self::choosing(other[SELECTOR] as usize, case)
    }

    /// Whether it can be combined with others.
    pub fn can_combine(&self) -> bool {
        !self.operands().contains(&SELECTOR)
    }
}
