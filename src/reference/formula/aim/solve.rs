//! Finding the operand that brings a node to a wanted value, in plain `f64`.

use std::f64::consts::{LN_10, PI};

use crate::number::Dtype;
use crate::number::lanes::{LANES, Lanes, fill};
use crate::reference::formula::approximate::{self, update};
use crate::reference::formula::graph::{Binary, Elementary, Graph, Node, NodeId, Unary};

const SECANT_STEPS: usize = 8;
const MAX_ROOTS: usize = LANES;

/// The value of each node in each lane.
pub type Values = Vec<Lanes<f64>>;

/// Computes these nodes. The operands are the graph's first nodes, and must be set already.
pub fn evaluate(graph: &Graph, ids: &[NodeId], values: &mut Values) {
    for &id in ids {
        let (earlier, rest) = values.split_at_mut(id);
        let out = &mut rest[0];
        match graph.nodes[id] {
            Node::Operand(_) => {}
            Node::Literal(ref value) => out.fill(rug::Float::with_val(53, value).to_f64()),
            Node::Pi => out.fill(PI),
            Node::Infinity => out.fill(f64::INFINITY),
            Node::Unary(function, x) => unary(function, graph.has_f64(), &earlier[x], out),
            Node::Binary(function, x, y) => {
                approximate::binary(function, &earlier[x], &earlier[y], out)
            }
            Node::Where {
                condition,
                then,
                otherwise,
            } => {
                fill(out, |i| {
                    earlier[if earlier[condition][i] == 0.0 {
                        otherwise
                    } else {
                        then
                    }][i]
                });
            }
        }
    }
}

fn unary(function: Unary, full_precision: bool, x: &Lanes<f64>, out: &mut Lanes<f64>) {
    match function {
        Unary::Negative => fill(out, |i| -x[i]),
        Unary::Abs => fill(out, |i| x[i].abs()),
        Unary::Whole(rounding) => approximate::whole(rounding, x, out),
        Unary::Narrow(format) => approximate::narrow(format, x, out),
        Unary::NextUp(format) => fill(out, |i| approximate::next_up(format, x[i])),
        Unary::Elementary(function) => {
            *out = *x;
            approximate::elementary(function, full_precision, out);
        }
    }
}

/// One step from a node toward the operand: what its argument must be, given what it must be.
#[derive(Clone, Copy, Debug)]
pub enum Inverse {
    Negate,
    EitherSign,
    SquareRoot,
    Function(Elementary),
    Scalar(fn(f64) -> f64),
    /// `wanted` with the node's other argument, as in `wanted - other`.
    WantedFirst(Binary, NodeId),
    /// The same the other way round, as in `other - wanted`.
    OtherFirst(Binary, NodeId),
    BaseOfPower {
        exponent: NodeId,
    },
    ExponentOfPower {
        base: NodeId,
    },
}

/// The steps from a node down to an operand, if it occurs once and each operation can be undone.
pub fn inverse_path(graph: &Graph, mut id: NodeId, operand: usize) -> Option<Vec<Inverse>> {
    let varies = |id: NodeId| graph.operands[id].contains(operand);
    let mut path = Vec::new();
    loop {
        let (argument, step) = match graph.nodes[id] {
            Node::Operand(_) => return Some(path),
            Node::Unary(Unary::Negative, x) => (x, Some(Inverse::Negate)),
            Node::Unary(Unary::Abs, x) => (x, Some(Inverse::EitherSign)),
            Node::Unary(Unary::Elementary(function), x) => (x, Some(inverse_function(function)?)),
            // A rounding is close to its argument.
            Node::Unary(_, x) => (x, None),
            Node::Binary(Binary::Multiply, x, y) if x == y => (x, Some(Inverse::SquareRoot)),
            Node::Binary(Binary::Less | Binary::Equal, ..) => return None,
            Node::Binary(_, x, y) if varies(x) && varies(y) => return None,
            Node::Binary(function, x, y) if varies(x) => (x, inverse_on_left(function, y)),
            Node::Binary(function, x, y) => (y, inverse_on_right(function, x)),
            _ => return None,
        };
        path.extend(step);
        id = argument;
    }
}

/// A minimum or maximum needs no step, since it equals the argument that it picks.
fn inverse_on_left(function: Binary, right: NodeId) -> Option<Inverse> {
    match function {
        Binary::Add => Some(Inverse::WantedFirst(Binary::Subtract, right)),
        Binary::Subtract => Some(Inverse::WantedFirst(Binary::Add, right)),
        Binary::Multiply => Some(Inverse::WantedFirst(Binary::Divide, right)),
        Binary::Divide => Some(Inverse::WantedFirst(Binary::Multiply, right)),
        Binary::Pow => Some(Inverse::BaseOfPower { exponent: right }),
        _ => None,
    }
}

fn inverse_on_right(function: Binary, left: NodeId) -> Option<Inverse> {
    match function {
        Binary::Subtract | Binary::Divide => Some(Inverse::OtherFirst(function, left)),
        Binary::Pow => Some(Inverse::ExponentOfPower { base: left }),
        _ => inverse_on_left(function, left),
    }
}

fn inverse_function(function: Elementary) -> Option<Inverse> {
    Some(match function {
        Elementary::Sqrt => Inverse::Scalar(|y| y * y),
        Elementary::Cbrt => Inverse::Scalar(|y| y * y * y),
        Elementary::Exp => Inverse::Function(Elementary::Log),
        Elementary::Exp2 => Inverse::Function(Elementary::Log2),
        Elementary::Expm1 => Inverse::Function(Elementary::Log1p),
        Elementary::Log => Inverse::Function(Elementary::Exp),
        Elementary::Log2 => Inverse::Function(Elementary::Exp2),
        Elementary::Log10 => Inverse::Scalar(|y| libm::exp(y * LN_10)),
        Elementary::Log1p => Inverse::Function(Elementary::Expm1),
        Elementary::Sin => Inverse::Function(Elementary::Asin),
        Elementary::Cos => Inverse::Function(Elementary::Acos),
        Elementary::Asin => Inverse::Function(Elementary::Sin),
        Elementary::Acos => Inverse::Function(Elementary::Cos),
        Elementary::Atan => Inverse::Scalar(libm::tan),
        Elementary::Tanh => Inverse::Function(Elementary::Atanh),
        Elementary::Asinh => Inverse::Scalar(libm::sinh),
        Elementary::Acosh => Inverse::Scalar(libm::cosh),
        Elementary::Atanh => Inverse::Function(Elementary::Tanh),
        Elementary::Erf | Elementary::Erfc | Elementary::Lgamma => return None,
    })
}

/// Turns the node's wanted values into the operand's. `negative` picks one of two solutions.
pub fn invert(
    graph: &Graph,
    path: &[Inverse],
    values: &Values,
    negative: &Lanes<bool>,
    wanted: &mut Lanes<f64>,
) {
    let signed = |i: usize, magnitude: f64| if negative[i] { -magnitude } else { magnitude };
    for &step in path {
        let result = *wanted;
        match step {
            Inverse::Negate => update(wanted, |y| -y),
            Inverse::EitherSign => fill(wanted, |i| signed(i, result[i])),
            Inverse::SquareRoot => fill(wanted, |i| signed(i, result[i].sqrt())),
            Inverse::Function(function) => {
                approximate::elementary(function, graph.has_f64(), wanted);
            }
            Inverse::Scalar(function) => update(wanted, function),
            Inverse::WantedFirst(function, other) => {
                approximate::binary(function, &result, &values[other], wanted)
            }
            Inverse::OtherFirst(function, other) => {
                approximate::binary(function, &values[other], &result, wanted)
            }
            Inverse::BaseOfPower { exponent } => {
                fill(wanted, |i| libm::pow(result[i], 1.0 / values[exponent][i]))
            }
            Inverse::ExponentOfPower { base } => fill(wanted, |i| {
                libm::log(result[i]) / libm::log(values[base][i])
            }),
        }
    }
}

/// A node as a function of one operand, with the others held still.
pub struct Curve<'a> {
    pub graph: &'a Graph,
    /// The nodes to compute, of which the node itself is the last.
    pub ids: &'a [NodeId],
    pub operand: usize,
}

impl Curve<'_> {
    fn at(&self, operand: &Lanes<f64>, values: &mut Values) -> Lanes<f64> {
        values[self.operand] = *operand;
        evaluate(self.graph, self.ids, values);
        values[self.ids[self.ids.len() - 1]]
    }

    /// Starts from the operand as it was drawn. One step is enough where the node is linear in it.
    pub fn secant(&self, values: &mut Values, wanted: &Lanes<f64>) -> Lanes<f64> {
        let mut previous = values[self.operand];
        let mut previous_result = self.at(&previous, values);
        let mut current = previous.map(|x| if x == 0.0 { 1.0 } else { 0.5 * x });
        for _ in 0..SECANT_STEPS {
            let result = self.at(&current, values);
            for i in 0..LANES {
                let run_per_rise = (current[i] - previous[i]) / (result[i] - previous_result[i]);
                let next = current[i] + (wanted[i] - result[i]) * run_per_rise;
                previous[i] = current[i];
                current[i] = if next.is_finite() { next } else { current[i] };
            }
            previous_result = result;
        }
        current
    }

    /// The operands at which a node that has no other operand crosses one of the goals.
    pub fn roots(&self, goals: &[f64], values: &mut Values) -> Vec<f64> {
        let dtype = self.graph.inputs[self.operand];
        let grid = grid(dtype);
        let mut results = Vec::new();
        for ordinals in grid.chunks(LANES) {
            results.extend(self.at_ordinals(ordinals.iter().copied(), values));
        }
        let mut brackets = Vec::new();
        for &goal in goals {
            for (ends, results) in grid.windows(2).zip(results.windows(2)) {
                let sides = results[0]
                    .partial_cmp(&goal)
                    .zip(results[1].partial_cmp(&goal));
                if let Some((low_side, _)) = sides.filter(|(low, high)| low != high) {
                    brackets.push(Bracket {
                        low: ends[0],
                        high: ends[1],
                        low_side,
                        goal,
                    });
                }
            }
        }
        // Rounding noise can cross a goal many times. The roots nearest zero say the most.
        brackets.sort_by_key(|bracket| bracket.low.abs());
        brackets.truncate(MAX_ROOTS);
        for _ in 0..dtype.bits {
            let results = self.at_ordinals(brackets.iter().map(Bracket::middle), values);
            for (bracket, result) in brackets.iter_mut().zip(results) {
                bracket.halve(result);
            }
        }
        brackets
            .iter()
            .map(|bracket| dtype.to_f64(dtype.at_ordinal(bracket.root())))
            .collect()
    }

    fn at_ordinals(&self, ordinals: impl Iterator<Item = i128>, values: &mut Values) -> Lanes<f64> {
        let dtype = self.graph.inputs[self.operand];
        let mut operand = [0.0; LANES];
        for (slot, ordinal) in operand.iter_mut().zip(ordinals) {
            *slot = dtype.to_f64(dtype.at_ordinal(ordinal));
        }
        self.at(&operand, values)
    }
}

/// Ordinals of two operands whose results lie on different sides of a goal.
struct Bracket {
    low: i128,
    high: i128,
    low_side: std::cmp::Ordering,
    goal: f64,
}

impl Bracket {
    fn middle(&self) -> i128 {
        (self.low + self.high) >> 1
    }

    fn halve(&mut self, result_at_middle: f64) {
        if result_at_middle.partial_cmp(&self.goal) == Some(self.low_side) {
            self.low = self.middle();
        } else {
            self.high = self.middle();
        }
    }

    fn root(&self) -> i128 {
        if self.low_side.is_eq() {
            self.low
        } else {
            self.high
        }
    }
}

/// Ordinals in order: evenly over the dtype, and densely among small numbers.
fn grid(dtype: Dtype) -> Vec<i128> {
    let (least, greatest) = dtype.finite_ordinals();
    let even = (0..=1024).map(|step| least + (greatest - least) * step / 1024);
    let small = (-512..=512).map(|step| dtype.ordinal(dtype.nearest(f64::from(step) / 16.0)));
    let mut grid: Vec<_> = even.chain(small).collect();
    grid.sort_unstable();
    grid.dedup();
    grid
}
