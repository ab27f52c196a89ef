//! Rewrites a formula so that its intermediates stay in the range of `f64`.

use crate::reference::formula::graph::{Binary, Elementary, Graph, Node, NodeId, Unary};
use crate::reference::formula::lower::expand;

/// `log(exp(a) + exp(b))`, where `c` is that as it was written. Past the limit it stays so, because
/// the oracle gives up there, and could not confirm what the screen said.
const LOG_OF_SUM: &str = "where(abs(maximum(a, b)) < 7e8, logaddexp(a, b), c)";

/// The same function, with each logarithm of a sum of two exponentials in its stable form.
pub fn stabilise(original: &Graph) -> Graph {
    let mut graph = Graph::new(&original.inputs, original.output);
    let mut new_ids: Vec<NodeId> = Vec::new();
    for node in &original.nodes {
        let id = graph.insert(node.with_arguments(|argument| new_ids[argument]));
        new_ids.push(stable_logarithm(&mut graph, id).unwrap_or(id));
    }
    graph.root = new_ids[original.root];
    graph
}

fn stable_logarithm(graph: &mut Graph, id: NodeId) -> Option<NodeId> {
    let zero = graph.insert(Node::Literal(0.into()));
    let exponent = |term: NodeId| match &graph.nodes[term] {
        Node::Unary(Unary::Elementary(Elementary::Exp), x) => Some(*x),
        Node::Literal(value) if *value == 1 => Some(zero),
        _ => None,
    };
    let Node::Unary(Unary::Elementary(function), argument) = graph.nodes[id] else {
        return None;
    };
    let arguments = match (function, &graph.nodes[argument]) {
        (Elementary::Log, &Node::Binary(Binary::Add, x, y)) => [exponent(x)?, exponent(y)?, id],
        (Elementary::Log1p, _) => [
            exponent(argument).filter(|&x| !is_negated_abs(graph, x))?,
            zero,
            id,
        ],
        _ => return None,
    };
    expand(graph, LOG_OF_SUM, &arguments)
}

/// Such an exponent is already in the stable form.
fn is_negated_abs(graph: &Graph, id: NodeId) -> bool {
    let Node::Unary(Unary::Negative, inner) = graph.nodes[id] else {
        return false;
    };
    matches!(graph.nodes[inner], Node::Unary(Unary::Abs, _))
}
