//! The places in a formula where kernels go wrong.

use std::f64::consts::FRAC_PI_2;

use crate::number::{Dtype, Format, power_of_two};
use crate::reference::formula::graph::{Binary, Elementary, Graph, Node, NodeId, Rounding, Unary};

/// A node, and what it should come to.
#[derive(Clone, Debug, PartialEq)]
pub struct AimPoint {
    pub node: NodeId,
    pub goal: Goal,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Goal {
    OneOf(Vec<f64>),
    /// `(k + offset) * step`, for a whole number k.
    Multiple {
        step: f64,
        offset: f64,
    },
    /// Halfway between two values of the format.
    Tie(Format),
}

/// Finds every target. It adds a node to the graph for each difference that should be zero.
pub fn find(graph: &mut Graph) -> Vec<AimPoint> {
    let mut targets = Vec::new();
    for id in graph.needed_by(graph.root) {
        for target in of_node(graph, id) {
            if !targets.contains(&target) {
                targets.push(target);
            }
        }
    }
    targets
}

fn at(node: NodeId, values: &[f64]) -> AimPoint {
    AimPoint {
        node,
        goal: Goal::OneOf(values.to_vec()),
    }
}

fn at_multiples(node: NodeId, step: f64, offset: f64) -> AimPoint {
    AimPoint {
        node,
        goal: Goal::Multiple { step, offset },
    }
}

fn of_node(graph: &mut Graph, id: NodeId) -> Vec<AimPoint> {
    let range_limits = at(id, &range_limits(graph));
    match graph.nodes[id] {
        Node::Binary(Binary::Less | Binary::Equal | Binary::Minimum | Binary::Maximum, x, y) => {
            let difference = graph.insert(Node::Binary(Binary::Subtract, x, y));
            vec![at(difference, &[0.0])]
        }
        Node::Binary(Binary::Add | Binary::Subtract, ..) => vec![at(id, &[0.0]), range_limits],
        Node::Binary(Binary::Multiply, ..) => vec![range_limits],
        Node::Binary(Binary::Divide, _, divisor) => vec![at(divisor, &[0.0]), range_limits],
        Node::Binary(Binary::Pow, base, exponent) => {
            vec![
                at(base, &[-1.0, 0.0, 1.0]),
                at_multiples(exponent, 1.0, 0.0),
                range_limits,
            ]
        }
        Node::Unary(Unary::Abs, x) => vec![at(x, &[0.0])],
        Node::Unary(Unary::Whole(Rounding::Round), x) => vec![at_multiples(x, 1.0, 0.5)],
        Node::Unary(Unary::Whole(_), x) => vec![at_multiples(x, 1.0, 0.0)],
        Node::Unary(Unary::Narrow(format), x) => {
            vec![
                AimPoint {
                    node: x,
                    goal: Goal::Tie(format),
                },
                at(x, &float_limits(format)),
            ]
        }
        Node::Unary(Unary::Elementary(function), x) => match function {
            Elementary::Exp | Elementary::Exp2 | Elementary::Expm1 | Elementary::Erfc => {
                vec![range_limits]
            }
            Elementary::Sin | Elementary::Cos => vec![at_multiples(x, FRAC_PI_2, 0.0)],
            // Its poles, its zeros, and the points at which implementations change method.
            Elementary::Lgamma => vec![at_multiples(x, 0.5, 0.0), range_limits],
            // Every limit of a domain, and every zero, is one of these.
            _ => vec![at(x, &[-1.0, 0.0, 1.0])],
        },
        _ => Vec::new(),
    }
}

/// Where a value overflows or underflows in a dtype that the kernel may compute in.
fn range_limits(graph: &Graph) -> Vec<f64> {
    let mut limits = Vec::new();
    for dtype in graph.dtypes().filter(|&dtype| dtype != Dtype::BOOL) {
        match dtype.format() {
            Some(format) => limits.extend(float_limits(format)),
            None => {
                let (least, greatest) = dtype.finite_ordinals();
                limits.extend([least as f64, greatest as f64]);
            }
        }
    }
    limits.sort_by(f64::total_cmp);
    limits.dedup();
    limits
}

fn float_limits(format: Format) -> Vec<f64> {
    let greatest = format.decode(format.max_finite());
    let least = format.decode(1);
    // A kernel may compute the reciprocal of an intermediate, as with exp(x) and exp(-x).
    let reciprocal_overflows = 1.0 / greatest;
    // Past these, adding 1 is lost, or adding to 1 is.
    let precision = power_of_two(format.precision() as i32);
    let magnitudes = [
        greatest,
        format.min_normal(),
        least,
        reciprocal_overflows,
        precision,
        1.0 / precision,
    ];
    magnitudes
        .into_iter()
        .flat_map(|limit| [limit, -limit])
        .collect()
}
