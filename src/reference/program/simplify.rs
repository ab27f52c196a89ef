//! The programs that are one step simpler than a failing one.

use std::collections::HashSet;

use super::evaluate::Value;
use super::operator::Operator;
use super::pattern::ConstantKind;
use super::syntax::{Block, Expression, GeneratedProgram, Node, Statement, Type, VALUE_OPERANDS};
use crate::number::Dtype;
use crate::reference::Operands;

/// The constants that stand for any other, plainest first.
const PLAIN_CONSTANTS: [f64; 8] = [3.0, -3.0, 5.0, 4.0, 2.0, 1.0, 0.0, -1.0];

/// A program, and the case that is most likely to show the fault in it.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub program: GeneratedProgram,
    pub case: Operands,
}

/// Less is simpler. The fields are in order of weight.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Size {
    /// Statements and operators, which count once for each lane.
    code: usize,
    /// A fault that holds for an operand in a constant's place is the more general one.
    constants: usize,
    /// Likewise for a constant of no special kind.
    specialness: usize,
    digits: u32,
    names: usize,
}

impl GeneratedProgram {
    pub fn size(&self) -> Size {
        let mut size = Size {
            code: 2 * self.statements().len(),
            ..Size::default()
        };
        for expression in self.nodes() {
            let dtype = expression.ty.dtype;
            match expression.node {
                Node::Apply(operator, _) if operator.is_cast() => size.code += expression.ty.lanes,
                Node::Apply(..) => size.code += 2 * expression.ty.lanes,
                Node::Literal(bits) | Node::Spec(bits) => {
                    size.constants += 1 + usize::from(expression.node == Node::Spec(bits));
                    size.specialness += ConstantKind::of(dtype, bits) as usize;
                    size.digits += digits(dtype, bits);
                }
                Node::Operand(index) => size.names += index,
                Node::Variable(_) => size.names += VALUE_OPERANDS,
            }
        }
        size
    }

    /// The simplest first. Each is well formed, but need not be defined for its case.
    pub fn simpler(&self, case: Operands) -> Vec<Candidate> {
        let mut programs = self.with_fewer_statements();
        programs.extend(self.with_earlier_results());
        programs.extend(self.with_other_constants());
        let with_case = |program| Candidate { program, case };
        let mut candidates: Vec<_> = programs.into_iter().map(with_case).collect();
        candidates.extend(self.with_simpler_nodes(case));
        candidates.extend(self.with_earlier_operands(case));

        let size = self.size();
        let mut seen = HashSet::new();
        candidates.retain(|it| it.program.size() < size && it.program.is_well_formed());
        for candidate in &mut candidates {
            candidate.program = candidate.program.renumbered(0);
        }
        candidates.retain(|candidate| seen.insert(candidate.program.clone()));
        candidates.sort_by_cached_key(|candidate| candidate.program.size());
        candidates
    }

    fn with_fewer_statements(&self) -> Vec<Self> {
        let with_body = |body| Self {
            body,
            result: self.result.clone(),
        };
        let mut programs: Vec<_> = shorter_blocks(&self.body)
            .into_iter()
            .map(with_body)
            .collect();
        for statement in self.statements() {
            if let Statement::Let(index, value) | Statement::Set(index, value) = statement {
                programs.push(self.inlining(*index, value));
            }
        }
        programs
    }

    /// Without a variable. Where it was read stands one of the values that it was given.
    fn inlining(&self, variable: usize, value: &Expression) -> Self {
        let is_variable = |expression: &Expression| expression.node == Node::Variable(variable);
        let mut value = Self::returning(value.clone());
        for statement in self.statements() {
            if let Statement::Let(index, initial) = statement
                && *index == variable
            {
                value = value.replacing(|it| is_variable(it).then(|| initial.clone()));
            }
        }
        let mut program = self.replacing(|it| is_variable(it).then(|| value.result.clone()));
        let is_other = |statement: &Statement| match statement {
            Statement::Let(index, _) | Statement::Set(index, _) => *index != variable,
            _ => true,
        };
        program.body.retain(is_other);
        program.edit_statements(&mut |statement| {
            for block in statement.blocks_mut() {
                block.retain(is_other);
            }
        });
        program
    }

    /// Each expression as the result, with all statements and with none.
    fn with_earlier_results(&self) -> Vec<Self> {
        let mut programs = Vec::new();
        for expression in self.nodes() {
            for result in views(expression, self.result.ty) {
                programs.push(Self {
                    body: self.body.clone(),
                    result: result.clone(),
                });
                programs.push(Self::returning(result));
            }
        }
        programs
    }

    /// Each constant is changed wherever it stands, since a rule may need two to be equal.
    fn with_other_constants(&self) -> Vec<Self> {
        let mut programs = Vec::new();
        for constant in self.nodes() {
            for simpler in simpler_constants(constant) {
                programs.push(self.replacing(|it| (it == constant).then(|| simpler.clone())));
            }
        }
        programs
    }

    /// With an operand that it does not read in place of a later one.
    fn with_earlier_operands(&self, case: Operands) -> Vec<Candidate> {
        let Some(spare) = self.spare_operand() else {
            return Vec::new();
        };
        let mut candidates = Vec::new();
        for later in spare + 1..VALUE_OPERANDS {
            let earlier = Expression::operand(spare, self.dtype());
            let is_later = |expression: &Expression| expression.node == Node::Operand(later);
            let program = self.replacing(|it| is_later(it).then(|| earlier.clone()));
            let mut case = case;
            case.swap(spare, later);
            candidates.push(Candidate { program, case });
        }
        candidates
    }

    fn spare_operand(&self) -> Option<usize> {
        let used = self.operands();
        (0..VALUE_OPERANDS).find(|index| !used.contains(index))
    }

    fn with_simpler_nodes(&self, case: Operands) -> Vec<Candidate> {
        let nodes = self.nodes();
        let mut candidates = Vec::new();
        for (position, value) in self.node_values(case).into_iter().enumerate() {
            let node = nodes[position];
            let is_repeated = nodes[position + 1..].contains(&node);
            for (simpler, case) in self.replacements(node, value, case) {
                let mut positions = 0..;
                let mut is_at_position = || positions.next() == Some(position);
                let program = self.replacing(|_| is_at_position().then(|| simpler.clone()));
                candidates.push(Candidate { program, case });
                if is_repeated {
                    let program = self.replacing(|it| (it == node).then(|| simpler.clone()));
                    candidates.push(Candidate { program, case });
                }
            }
        }
        candidates
    }

    /// What may stand for an expression that had this value, each with the case to go with it.
    fn replacements(
        &self,
        expression: &Expression,
        value: Option<Value>,
        case: Operands,
    ) -> Vec<(Expression, Operands)> {
        let ty = expression.ty;
        let dtype = self.dtype();
        let mut simpler = simpler_constants(expression);
        for argument in expression.arguments() {
            simpler.extend(views(argument, ty));
        }
        simpler.extend(one_lane_of(expression));
        simpler.extend(value.as_ref().and_then(|value| literal_of(ty, value)));
        simpler.extend(Expression::operand(0, dtype).converted(ty));
        let mut replacements: Vec<_> = simpler.into_iter().map(|it| (it, case)).collect();

        if let (Some(value), Some(spare)) = (value, self.spare_operand()) {
            let held = Expression::literal(ty.dtype, value[0]).converted(self.result.ty);
            let operand = Expression::operand(spare, dtype).converted(ty);
            if let (Some(held), Some(operand)) = (held.and_then(|it| it.constant_value()), operand)
            {
                let mut case = case;
                case[spare] = held[0];
                replacements.push((operand, case));
            }
        }
        replacements
    }
}

/// The block with a statement left out, with a statement's own block in its place, or with a
/// shorter block inside.
fn shorter_blocks(block: &Block) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (position, statement) in block.iter().enumerate() {
        let with =
            |middle: &[Statement]| [&block[..position], middle, &block[position + 1..]].concat();
        blocks.push(with(&[]));
        for (which, inner) in statement.blocks().into_iter().enumerate() {
            blocks.push(with(inner));
            for shorter in shorter_blocks(inner) {
                let mut changed = statement.clone();
                *changed.blocks_mut()[which] = shorter;
                blocks.push(with(&[changed]));
            }
        }
    }
    blocks
}

/// The ways to see an expression as a value of some type.
fn views(expression: &Expression, ty: Type) -> Vec<Expression> {
    if expression.ty.is_bool() && ty.dtype.is_float() {
        let truth = |value: f64| Expression::literal(ty.dtype, ty.dtype.nearest(value));
        let arguments = vec![expression.clone(), truth(1.0), truth(0.0)];
        return Vec::from_iter(Expression::apply(Operator::Select, arguments))
            .into_iter()
            .filter(|view| view.ty == ty)
            .collect();
    }
    if expression.ty.is_scalar() || !ty.is_scalar() {
        return Vec::from_iter(expression.clone().converted(ty));
    }
    let view = |lane| lane_of(expression, lane)?.converted(ty);
    (0..expression.ty.lanes).filter_map(view).collect()
}

/// For a lane that is taken from a vector: the same in scalars, as far as that goes.
fn one_lane_of(expression: &Expression) -> Option<Expression> {
    match expression.operator()? {
        Operator::Swizzle { lanes, count: 1 } => lane_of(&expression.arguments()[0], lanes[0]),
        _ => None,
    }
}

fn lane_of(vector: &Expression, lane: usize) -> Option<Expression> {
    match &vector.node {
        _ if vector.ty.is_scalar() => Some(vector.clone()),
        Node::Apply(Operator::Vector, lanes) => Some(lanes[lane].clone()),
        Node::Apply(Operator::Swizzle { lanes, .. }, source) => lane_of(&source[0], lanes[lane]),
        Node::Apply(operator, arguments) if operator.is_lanewise() => {
            let scalars = arguments.iter().map(|argument| lane_of(argument, lane));
            Expression::apply(*operator, scalars.collect::<Option<_>>()?)
        }
        _ => Expression::apply(Operator::lane(lane), vec![vector.clone()]),
    }
}

/// `None` for an infinity or NaN, which not every language can write.
fn literal_of(ty: Type, value: &Value) -> Option<Expression> {
    if value.iter().any(|&bits| !ty.dtype.to_f64(bits).is_finite()) {
        return None;
    }
    let literal = |&bits: &u64| Expression::literal(ty.dtype, bits);
    match &value[..] {
        [only] => Some(literal(only)),
        lanes => Expression::apply(Operator::Vector, lanes.iter().map(literal).collect()),
    }
}

fn simpler_constants(constant: &Expression) -> Vec<Expression> {
    let dtype = constant.ty.dtype;
    let (bits, node): (u64, fn(u64) -> Node) = match constant.node {
        Node::Literal(bits) => (bits, Node::Literal),
        Node::Spec(bits) => (bits, Node::Spec),
        _ => return Vec::new(),
    };
    let mut values = PLAIN_CONSTANTS.map(|value| dtype.nearest(value)).to_vec();
    if dtype.is_float() {
        values.push(dtype.nearest(dtype.to_f64(bits).trunc()));
    } else {
        let ordinal = dtype.ordinal(bits);
        let top = 1 << ordinal.unsigned_abs().max(1).ilog2();
        let nearby = [ordinal >> 8, ordinal / 2, ordinal.signum() * top, top + 3];
        values.extend(nearby.map(|ordinal| dtype.at_ordinal(ordinal)));
    }
    let with_value = |bits| Expression {
        ty: constant.ty,
        node: node(bits),
    };
    let mut simpler: Vec<_> = values.into_iter().map(with_value).collect();
    simpler.push(Expression::literal(dtype, bits));
    simpler
}

/// About as many as a person reads in a constant.
fn digits(dtype: Dtype, bits: u64) -> u32 {
    if dtype.is_float() {
        return dtype.show_exact(bits).len() as u32;
    }
    let magnitude = dtype.magnitude(bits);
    let length = u64::BITS - magnitude.leading_zeros();
    2 * length + magnitude.count_ones() + u32::from(dtype.ordinal(bits) < 0)
}
