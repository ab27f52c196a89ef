//! A program's value for one case. Arithmetic is left to the op table's oracle.

use std::collections::HashMap;

use arrayvec::ArrayVec;

use super::operator::Operator;
use super::syntax::{Block, Expression, GeneratedProgram, MAX_LANES, Node, Statement, Type};
use crate::number::{Dtype, Kind};
use crate::reference::table::{Op, TypedOp, oracle};
use crate::reference::{NO_OPERANDS, Operands};

/// A case whose loops take more turns than this, all told, has no value.
const MAX_TURNS: usize = 64;

/// The bits of each lane.
pub type Value = ArrayVec<u64, MAX_LANES>;

/// How far a device may stray from a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Latitude {
    /// Not at all, but for the sign of a zero.
    Exact,
    /// A float was rounded on the way.
    Rounded,
    /// It means something only in some modes: on the way was a -0, a subnormal, an infinity or NaN,
    /// or a negative operand of `remainder`.
    Special,
}

#[derive(Clone, Copy, Debug)]
pub struct Evaluation {
    /// With every float operation rounded once.
    pub bits: u64,
    pub latitude: Latitude,
}

impl GeneratedProgram {
    /// `None` if the program is undefined for this case, or loops too long.
    pub fn evaluate(&self, operands: Operands) -> Option<Evaluation> {
        let mut evaluator = Evaluator::new(operands);
        let bits = evaluator.run(self)?;
        Some(Evaluation {
            bits,
            latitude: evaluator.latitude,
        })
    }

    /// The last value of each of [`Self::nodes`], if it is reached.
    pub(super) fn node_values(&self, operands: Operands) -> Vec<Option<Value>> {
        let mut evaluator = Evaluator::new(operands);
        evaluator.record = Some(HashMap::new());
        evaluator.run(self);
        let mut record = evaluator.record.unwrap_or_default();
        let nodes = self.nodes().into_iter();
        nodes
            .map(|node| record.remove(&std::ptr::from_ref(node)))
            .collect()
    }
}

impl Expression {
    /// `None` if it is undefined, or reads a variable.
    pub fn value(&self, operands: Operands) -> Option<Value> {
        Evaluator::new(operands).expression(self)
    }

    /// `None` unless it is a constant that is defined.
    pub fn constant_value(&self) -> Option<Value> {
        self.is_constant().then(|| self.value(NO_OPERANDS))?
    }
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Break,
}

struct Evaluator {
    operands: Operands,
    variables: HashMap<usize, Value>,
    turns: usize,
    latitude: Latitude,
    record: Option<HashMap<*const Expression, Value>>,
}

impl Evaluator {
    fn new(operands: Operands) -> Self {
        Self {
            operands,
            variables: HashMap::new(),
            turns: 0,
            latitude: Latitude::Exact,
            record: None,
        }
    }

    fn run(&mut self, program: &GeneratedProgram) -> Option<u64> {
        self.block(&program.body)?;
        Some(self.expression(&program.result)?[0])
    }

    fn block(&mut self, block: &Block) -> Option<Flow> {
        for statement in block {
            if self.statement(statement)? == Flow::Break {
                return Some(Flow::Break);
            }
        }
        Some(Flow::Next)
    }

    fn statement(&mut self, statement: &Statement) -> Option<Flow> {
        match statement {
            Statement::Let(index, value) | Statement::Set(index, value) => {
                let value = self.expression(value)?;
                self.variables.insert(*index, value);
            }
            Statement::If(condition, then, otherwise) => {
                let holds = self.holds(condition)?;
                return self.block(if holds { then } else { otherwise });
            }
            Statement::While(condition, body) => {
                while self.holds(condition)? && self.block(body)? == Flow::Next {
                    self.turns += 1;
                    if self.turns > MAX_TURNS {
                        return None;
                    }
                }
            }
            Statement::BreakIf(condition) => {
                if self.holds(condition)? {
                    return Some(Flow::Break);
                }
            }
        }
        Some(Flow::Next)
    }

    fn holds(&mut self, condition: &Expression) -> Option<bool> {
        Some(self.expression(condition)?[0] == 1)
    }

    fn expression(&mut self, expression: &Expression) -> Option<Value> {
        let value = match &expression.node {
            Node::Operand(index) => scalar(self.operands[*index]),
            Node::Literal(bits) | Node::Spec(bits) => scalar(*bits),
            Node::Variable(index) => self.variables.get(index)?.clone(),
            Node::Apply(operator, arguments) => {
                let mut values = Vec::with_capacity(arguments.len());
                for argument in arguments {
                    values.push(self.expression(argument)?);
                }
                self.apply(*operator, arguments[0].ty, &values)?
            }
        };
        let dtype = expression.ty.dtype;
        if dtype.is_float() && value.iter().any(|&bits| is_special(dtype, bits)) {
            self.latitude = Latitude::Special;
        }
        if let Some(record) = &mut self.record {
            record.insert(expression, value.clone());
        }
        Some(value)
    }

    /// `ty` is that of the first argument.
    fn apply(&mut self, operator: Operator, ty: Type, arguments: &[Value]) -> Option<Value> {
        let first = &arguments[0];
        Some(match operator {
            Operator::Choose => arguments[if first[0] == 1 { 1 } else { 2 }].clone(),
            Operator::Lookup => arguments[1..].get(first[0] as usize)?.clone(),
            Operator::Component => scalar(*first.get(arguments[1][0] as usize)?),
            Operator::Vector => arguments.iter().map(|argument| argument[0]).collect(),
            Operator::Swizzle { lanes, count } => {
                lanes[..count].iter().map(|&lane| first[lane]).collect()
            }
            Operator::Bitcast(target) => self.bitcast(first, ty, target),
            Operator::Any => scalar(first.contains(&1).into()),
            Operator::All => scalar((!first.contains(&0)).into()),
            _ => {
                let mut value = Value::new();
                for lane in 0..ty.lanes {
                    let mut operands = NO_OPERANDS;
                    for (operand, argument) in operands.iter_mut().zip(arguments) {
                        *operand = argument[lane];
                    }
                    value.push(self.lane(operator, ty.dtype, operands)?);
                }
                value
            }
        })
    }

    fn bitcast(&mut self, value: &Value, from: Type, to: Type) -> Value {
        if from.lanes == to.lanes {
            // The bits of a zero show its sign.
            if from.dtype.is_float() && value.contains(&0) {
                self.latitude = Latitude::Special;
            }
            return value.clone();
        }
        let mut whole = 0;
        for (lane, bits) in value.iter().enumerate() {
            whole |= bits << (lane as u32 * from.dtype.bits);
        }
        let part = |lane: usize| (whole >> (lane as u32 * to.dtype.bits)) & to.dtype.mask();
        (0..to.lanes).map(part).collect()
    }

    fn lane(&mut self, operator: Operator, dtype: Dtype, operands: Operands) -> Option<u64> {
        match operator {
            Operator::Table(op) => self.table_op(TypedOp { op, dtype }, operands),
            Operator::Select => Some(operands[if operands[0] == 1 { 1 } else { 2 }]),
            _ => Some(bit_operation(operator, dtype, operands)? & dtype.mask()),
        }
    }

    fn table_op(&mut self, typed_op: TypedOp, operands: Operands) -> Option<u64> {
        let TypedOp { op, dtype } = typed_op;
        if !self.is_defined(typed_op, operands) {
            return None;
        }
        let is_negative = |&bits: &u64| dtype.ordinal(bits) < 0;
        if op == Op::Remainder && dtype.kind == Kind::Signed && operands.iter().any(is_negative) {
            self.latitude = Latitude::Special;
        }
        let truth = oracle::truth(typed_op, operands);
        let bits = truth.expected[0];
        if let Some(exact) = truth.value {
            let is_approximate = matches!(op, Op::Divide | Op::Remainder | Op::Sqrt | Op::Fma);
            if is_approximate || typed_op.output(0).to_real(bits) != exact {
                self.latitude = self.latitude.max(Latitude::Rounded);
            }
        }
        Some(bits)
    }

    fn is_defined(&self, typed_op: TypedOp, operands: Operands) -> bool {
        let dtype = typed_op.dtype;
        match typed_op.op {
            Op::Clip => dtype.ordinal(operands[1]) <= dtype.ordinal(operands[2]),
            Op::Cast(_) if !dtype.is_float() => true,
            // After a special value a float may be anything, and need not fit.
            Op::Cast(target) if !target.is_float() => {
                let is_negative = target.kind == Kind::Unsigned && dtype.ordinal(operands[0]) < 0;
                self.latitude != Latitude::Special && !is_negative && typed_op.admits(operands)
            }
            _ => typed_op.admits(operands),
        }
    }
}

fn scalar(bits: u64) -> Value {
    Value::from_iter([bits])
}

fn is_special(dtype: Dtype, bits: u64) -> bool {
    !dtype.to_f64(bits).is_finite() || dtype.is_subnormal(bits) || bits == dtype.sign_bit()
}

/// The result may have spare bits above the dtype's. `None` for a field that passes the width.
fn bit_operation(operator: Operator, dtype: Dtype, operands: Operands) -> Option<u64> {
    let [a, b, c, d] = operands;
    let highest = |bits: u64| bits.checked_ilog2().map_or(u64::MAX, u64::from);
    let field = |offset: u64, count: u64| {
        let fits = offset + count <= u64::from(dtype.bits);
        fits.then(|| ((1u64 << count) - 1) << offset)
    };
    Some(match operator {
        Operator::And => a & b,
        Operator::Or => a | b,
        Operator::Xor => a ^ b,
        Operator::Not => !a,
        Operator::BitCount => a.count_ones().into(),
        Operator::BitReverse => a.reverse_bits() >> (64 - dtype.bits),
        Operator::FindLsb => highest(a & a.wrapping_neg()),
        Operator::FindMsb if dtype.ordinal(a) < 0 => highest(!a & dtype.mask()),
        Operator::FindMsb => highest(a),
        Operator::ExtractBits => {
            let bits = (a & field(b, c)?) >> b;
            let is_negative = dtype.kind == Kind::Signed && c > 0 && bits >> (c - 1) == 1;
            if is_negative {
                bits | u64::MAX << c
            } else {
                bits
            }
        }
        Operator::InsertBits => {
            let mask = field(c, d)?;
            (a & !mask) | ((b << c) & mask)
        }
        Operator::Carry => (a + b) >> dtype.bits,
        Operator::Borrow => (a < b).into(),
        _ => unreachable!("{operator} is no operation on bits"),
    })
}
