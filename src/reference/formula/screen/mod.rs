//! A vectorised screen in front of the oracle.
//!
//! It carries a running error bound as an interval of two `f64`s for each node and lane. An exact
//! step leaves the ends equal, so exact results are settled too.

mod compare;
mod directed;
mod elementary;
mod intervals;
mod rewrite;

use std::f64::consts::PI;

use compare::Decision;
use intervals::{Intervals, State};
use rug::Float;
use rug::float::Round;

use super::graph::{Binary, Graph, Node, NodeId, Unary};
use super::{Tolerance, approximate};
use crate::number::Dtype;
use crate::number::lanes::{LANES, Lanes};

/// What the screen says of a lane. All but `Ask` are certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Answer {
    /// The result is within the tolerance.
    Right,
    /// It is not.
    Wrong,
    /// The case has no right answer.
    OutsideDomain,
    /// Only the oracle can tell.
    Ask,
}

/// Checks a formula's results a block at a time.
pub struct FormulaScreen {
    graph: Graph,
    tolerance: Tolerance,
    /// The nodes that depend on an operand. The others are computed once.
    varying: Vec<NodeId>,
    /// For each node, whether it can be a true infinity.
    may_be_infinite: Vec<bool>,
    nodes: Vec<Intervals>,
    outcome: Box<Decision>,
}

impl FormulaScreen {
    pub(super) fn new(graph: &Graph, tolerance: Tolerance) -> Self {
        let graph = rewrite::stabilise(graph);
        let mut may_be_infinite: Vec<bool> = Vec::new();
        for node in &graph.nodes {
            let is_source = matches!(
                node,
                Node::Infinity | Node::Unary(Unary::Narrow(_) | Unary::NextUp(_), _)
            );
            let inherits = handles_infinity(node) && node.arguments().any(|id| may_be_infinite[id]);
            may_be_infinite.push(is_source || inherits);
        }
        let (constant, varying): (Vec<_>, Vec<_>) =
            (0..graph.nodes.len()).partition(|&id| graph.operands[id].is_empty());
        let outcome = Decision {
            references: [0.0; LANES],
            errors: [0.0; LANES],
            answers: [Answer::Ask; LANES],
        };
        let mut screen = Self {
            nodes: vec![Intervals::constant(0.0, 0.0); graph.nodes.len()],
            graph,
            tolerance,
            varying,
            may_be_infinite,
            outcome: Box::new(outcome),
        };
        let no_operands = [[0.0; LANES]; 4];
        for id in constant {
            screen.evaluate(id, &no_operands);
        }
        screen
    }

    /// Answers for each lane, and says whether every answer is `Right` or `OutsideDomain`.
    /// The operands and the results `got` are values, as [`Dtype::to_f64`] gives them.
    pub fn check(&mut self, operands: &[Lanes<f64>; 4], got: &Lanes<f64>) -> bool {
        for index in 0..self.varying.len() {
            self.evaluate(self.varying[index], operands);
        }
        let exact = &self.nodes[self.graph.root];
        let output = self.graph.output;
        match output.format() {
            Some(format) => compare::floats(format, &self.tolerance, exact, got, &mut self.outcome),
            None => compare::integers(&output, &self.tolerance, exact, got, &mut self.outcome),
        }
        for values in &operands[..self.graph.inputs.len()] {
            compare::exclude_non_finite(values, &mut self.outcome);
        }
        if output == Dtype::F64 && !compare::all_settled(&self.outcome.answers) {
            self.accept_last_rounding(got);
        }
        compare::all_settled(&self.outcome.answers)
    }

    /// The answers for the last block.
    pub fn answers(&self) -> &Lanes<Answer> {
        &self.outcome.answers
    }

    /// Estimates of the exact values in the last block. They mean nothing outside the domain.
    pub fn references(&self) -> &Lanes<f64> {
        &self.outcome.references
    }

    /// Lower bounds on the errors in the last block, in ULP. They are 0 where nothing is known.
    pub fn errors(&self) -> &Lanes<f64> {
        &self.outcome.errors
    }

    /// The interval that holds a lane's exact value, if that is surely defined.
    #[cfg(test)]
    pub(super) fn interval(&self, lane: usize) -> Option<std::ops::RangeInclusive<f64>> {
        let exact = &self.nodes[self.graph.root];
        (exact.state[lane] == State::Defined).then_some(exact.low[lane]..=exact.high[lane])
    }

    fn evaluate(&mut self, id: NodeId, operands: &[Lanes<f64>; 4]) {
        let node = &self.graph.nodes[id];
        let (earlier, rest) = self.nodes.split_at_mut(id);
        let out = &mut rest[0];
        out.state.fill(State::Defined);
        match *node {
            Node::Operand(index) => {
                intervals::operand(&self.graph.inputs[index], &operands[index], out)
            }
            Node::Literal(ref value) => {
                let end = |round| {
                    Float::with_val_round(53, value, round)
                        .0
                        .to_f64_round(round)
                };
                *out = Intervals::constant(end(Round::Down), end(Round::Up));
            }
            Node::Pi => *out = Intervals::constant(PI, PI.next_up()),
            Node::Infinity => *out = Intervals::constant(f64::INFINITY, f64::INFINITY),
            Node::Unary(function, x) => unary(function, self.graph.has_f64(), &earlier[x], out),
            Node::Binary(function, x, y) => {
                intervals::binary(function, &earlier[x], &earlier[y], out)
            }
            Node::Where {
                condition,
                then,
                otherwise,
            } => {
                intervals::select(
                    &earlier[condition],
                    &earlier[then],
                    &earlier[otherwise],
                    out,
                );
            }
        }
        if !handles_infinity(node) {
            for argument in node.arguments().filter(|&id| self.may_be_infinite[id]) {
                intervals::doubt_infinities(&earlier[argument], out);
            }
        }
        match *node {
            Node::Binary(_, x, y) => intervals::inherit_state(&earlier[x], &earlier[y], out),
            Node::Unary(_, x) | Node::Where { condition: x, .. } => {
                intervals::inherit_state(&earlier[x], &earlier[x], out);
            }
            _ => {}
        }
    }

    /// No interval of `f64`s says how an inexact value rounds to `f64`. But if only the last step
    /// is inexact, the host rounds it correctly.
    fn accept_last_rounding(&mut self, got: &Lanes<f64>) {
        use Binary::{Add, Divide, Multiply, Subtract};
        let root = self.graph.root;
        let Node::Binary(function @ (Add | Subtract | Multiply | Divide), x, y) =
            self.graph.nodes[root]
        else {
            return;
        };
        let x = &self.nodes[x];
        let y = &self.nodes[y];
        let mut nearest = [0.0; LANES];
        approximate::binary(function, &x.low, &y.low, &mut nearest);
        for (i, answer) in self.outcome.answers.iter_mut().enumerate() {
            let is_known =
                self.nodes[root].state[i] == State::Defined && x.is_point(i) && y.is_point(i);
            if *answer == Answer::Ask && is_known && nearest[i] == got[i] {
                *answer = Answer::Right;
            }
        }
    }
}

/// Whether it only picks, negates or compares its arguments.
fn handles_infinity(node: &Node) -> bool {
    use Binary::{Equal, Less, Maximum, Minimum};
    matches!(
        node,
        Node::Where { .. }
            | Node::Unary(Unary::Negative | Unary::Abs, _)
            | Node::Binary(Minimum | Maximum | Less | Equal, ..)
    )
}

fn unary(function: Unary, full_precision: bool, x: &Intervals, out: &mut Intervals) {
    match function {
        Unary::Negative => intervals::negative(x, out),
        Unary::Abs => intervals::abs(x, out),
        Unary::Whole(rounding) => {
            approximate::whole(rounding, &x.low, &mut out.low);
            approximate::whole(rounding, &x.high, &mut out.high);
        }
        Unary::Narrow(format) => intervals::narrow(format, x, out),
        Unary::NextUp(format) => intervals::next_up(format, x, out),
        Unary::Elementary(function) => elementary::evaluate(function, full_precision, x, out),
    }
}
