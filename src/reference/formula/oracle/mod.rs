//! The truth about one case. The precision rises until the answer is certain, up to a limit.

mod arithmetic;
mod compare;
mod elementary;
mod real;

use arithmetic::{abs, binary, nearest_bits, rounded};
use real::{Bounds, Evaluated, NoValue, Real};
use rug::float::{Constant, Round};
use rug::{Float, Rational};

use super::graph::{Graph, Node, NodeId, Unary};
use super::{Operands, Tolerance};
use crate::number::Dtype;

/// The right answer to one case.
#[derive(Clone, Debug, PartialEq)]
pub enum ExactValue {
    /// The formula has no value here that the result's dtype can stand for.
    OutsideDomain,
    /// The oracle's limits of precision and range leave the answer open.
    Undecided,
    /// The answer is certain.
    Known {
        /// The bits of the correctly rounded value.
        expected: u64,
        /// The exact value to within 2^-20 ULP, or to 20 bits more than the result has if it is
        /// past the range. `None` if it is infinite, or could not be bounded so closely.
        value: Option<Float>,
    },
}

/// Whether a result passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It is surely within the tolerance.
    Right,
    /// It surely is not.
    Wrong,
    /// As [`ExactValue::OutsideDomain`].
    OutsideDomain,
    /// As [`ExactValue::Undecided`].
    Undecided,
}

/// In bits. The last rung holds the third power of the smallest operand beside 1.
fn precisions(graph: &Graph) -> &'static [u32] {
    if graph.has_f64() {
        &[128, 384, 1280, 4352]
    } else {
        &[128, 384, 1280]
    }
}

pub fn truth(graph: &Graph, operands: Operands) -> ExactValue {
    let mut truth = ExactValue::Undecided;
    for (precision, exact) in attempts(graph, operands) {
        let known = exact.and_then(|exact| Ok((expected(graph.output, &exact, precision)?, exact)));
        match known {
            Err(NoValue::Unknown) => {}
            Err(NoValue::Undefined) => return ExactValue::OutsideDomain,
            Ok((expected, exact)) => {
                let value = close_value(graph.output, exact.bounds(precision));
                let is_final = value.is_some() || exact.is_infinite();
                truth = ExactValue::Known { expected, value };
                if is_final {
                    break;
                }
            }
        }
    }
    truth
}

pub fn judge(graph: &Graph, operands: Operands, got: u64, tolerance: Tolerance) -> Decision {
    for (precision, exact) in attempts(graph, operands) {
        match exact
            .and_then(|exact| compare::passes(graph.output, &exact, got, tolerance, precision))
        {
            Ok(true) => return Decision::Right,
            Ok(false) => return Decision::Wrong,
            Err(NoValue::Undefined) => return Decision::OutsideDomain,
            Err(NoValue::Unknown) => {}
        }
    }
    Decision::Undecided
}

/// Whether a value is one of the dtype's.
pub fn holds(dtype: Dtype, value: &Rational) -> bool {
    let exact = Real::Exact(value.clone());
    let nearest = expected(dtype, &exact, 128).and_then(|bits| finite_value(dtype, bits));
    nearest.is_ok_and(|nearest| nearest == *value)
}

/// The formula's value at each precision that is worth trying.
fn attempts(graph: &Graph, operands: Operands) -> impl Iterator<Item = (u32, Evaluated)> {
    let mut times_unbounded = 0;
    precisions(graph).iter().map_while(move |&precision| {
        // Past MPFR's range of exponents, precision does not help.
        if times_unbounded == 2 {
            return None;
        }
        let exact = evaluate(graph, operands, precision);
        if matches!(&exact, Ok(Real::Between(bounds)) if !bounds.is_finite()) {
            times_unbounded += 1;
        }
        Some((precision, exact))
    })
}

fn finite_value(dtype: Dtype, bits: u64) -> Result<Rational, NoValue> {
    if dtype.is_float() {
        Rational::from_f64(dtype.to_f64(bits)).ok_or(NoValue::Undefined)
    } else {
        Ok(dtype.ordinal(bits).into())
    }
}

fn evaluate(graph: &Graph, operands: Operands, precision: u32) -> Evaluated {
    let mut evaluation = Evaluation {
        graph,
        precision,
        values: vec![None; graph.nodes.len()],
    };
    for (id, node) in graph.nodes.iter().enumerate() {
        if let Node::Operand(index) = *node {
            let value = finite_value(graph.inputs[index], operands[index])?;
            evaluation.values[id] = Some(Ok(Real::Exact(value)));
        }
    }
    evaluation.value(graph.root)
}

/// Computes nodes on demand, so that `where` never computes its other branch.
struct Evaluation<'a> {
    graph: &'a Graph,
    precision: u32,
    values: Vec<Option<Evaluated>>,
}

impl Evaluation<'_> {
    fn value(&mut self, id: NodeId) -> Evaluated {
        if let Some(known) = &self.values[id] {
            return known.clone();
        }
        let value = self.compute(id);
        self.values[id] = Some(value.clone());
        value
    }

    fn compute(&mut self, id: NodeId) -> Evaluated {
        let precision = self.precision;
        match self.graph.nodes[id] {
            Node::Operand(_) => unreachable!("operands are set before any node is computed"),
            Node::Literal(ref value) => Ok(Real::Exact(value.clone())),
            Node::Pi => Ok(Real::Between(Bounds::rounded(|round| {
                rounded(precision, Constant::Pi, round)
            }))),
            Node::Infinity => Ok(Real::Infinite { negative: false }),
            Node::Unary(function, x) => unary(function, &self.value(x)?, precision),
            Node::Binary(function, x, y) => match (self.value(x), self.value(y)) {
                (Ok(x), Ok(y)) => binary(function, &x, &y, precision),
                (Err(NoValue::Undefined), _) | (_, Err(NoValue::Undefined)) => {
                    Err(NoValue::Undefined)
                }
                _ => Err(NoValue::Unknown),
            },
            Node::Where {
                condition,
                then,
                otherwise,
            } => {
                let branch = if self.value(condition)?.is_zero() {
                    otherwise
                } else {
                    then
                };
                self.value(branch)
            }
        }
    }
}

fn unary(function: Unary, x: &Real, precision: u32) -> Evaluated {
    match function {
        Unary::Negative => Ok(arithmetic::negative(x)),
        Unary::Abs => Ok(abs(x, precision)),
        Unary::Whole(rounding) => Ok(arithmetic::whole(rounding, x, precision)),
        Unary::Narrow(format) => arithmetic::narrow(format, x, precision),
        Unary::NextUp(format) => arithmetic::next_up(format, x),
        Unary::Elementary(function) => elementary::evaluate(function, x, precision),
    }
}

fn expected(dtype: Dtype, exact: &Real, precision: u32) -> Result<u64, NoValue> {
    if let Some(format) = dtype.format() {
        return nearest_bits(format, exact, precision).ok_or(NoValue::Unknown);
    }
    let (least, greatest) = dtype.finite_ordinals();
    if exact.is_fractional()
        || exact.compare(&Real::Exact(least.into()))?.is_lt()
        || exact.compare(&Real::Exact(greatest.into()))?.is_gt()
    {
        return Err(NoValue::Undefined);
    }
    match exact {
        Real::Exact(whole) => Ok(whole.numer().to_u64_wrapping() & dtype.mask()),
        _ => Err(NoValue::Unknown),
    }
}

fn ulp(dtype: Dtype, value: &Float) -> f64 {
    dtype
        .format()
        .map_or(1.0, |format| format.ulp_of_real(value))
}

fn close_value(dtype: Dtype, bounds: Bounds) -> Option<Float> {
    let inner = bounds.is_finite().then(|| bounds.inner())?;
    let width = rounded(32, &inner.high - &inner.low, Round::Up) << 20;
    let is_close = width <= ulp(dtype, &inner.low) || (width << dtype.bits) <= *inner.low.as_abs();
    is_close.then_some(inner.low)
}
