//! What is left of a program without its widths and values: its operators and kinds of constants.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

use super::operator::Operator;
use super::syntax::{Expression, GeneratedProgram, Node, Statement};
use super::text::show_block;
use crate::number::{Dtype, Kind};
use crate::reference::table::Op;

/// The more special come later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum ConstantKind {
    #[strum(to_string = "c")]
    Plain,
    #[strum(to_string = "2^k")]
    PowerOfTwo,
    #[strum(to_string = "1")]
    One,
    #[strum(to_string = "0")]
    Zero,
    /// For an unsigned integer, all ones.
    #[strum(to_string = "-1")]
    MinusOne,
    #[strum(to_string = "MAX")]
    Greatest,
    #[strum(to_string = "MIN")]
    Least,
}

impl ConstantKind {
    pub fn of(dtype: Dtype, bits: u64) -> Self {
        let value = dtype.to_f64(bits);
        let (least, greatest) = dtype.finite_ordinals();
        let is_power_of_two = match dtype.is_float() {
            true => value.log2().fract() == 0.0,
            false => bits.is_power_of_two(),
        };
        match dtype.ordinal(bits) {
            _ if value == 0.0 => Self::Zero,
            _ if value == 1.0 => Self::One,
            _ if bits == dtype.nearest(-1.0) => Self::MinusOne,
            ordinal if ordinal == least => Self::Least,
            ordinal if ordinal == greatest => Self::Greatest,
            _ if is_power_of_two => Self::PowerOfTwo,
            _ => Self::Plain,
        }
    }
}

/// Hashes of a program's operators, each alone and with what lies right below it. That is about as
/// far as a rule looks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape(BTreeSet<u64>);

impl Shape {
    /// Whether the other program may be a part of this one.
    pub fn contains(&self, other: &Shape) -> bool {
        self.0.is_superset(&other.0)
    }

    pub fn features(&self) -> impl Iterator<Item = u64> {
        self.0.iter().copied()
    }
}

impl GeneratedProgram {
    /// As in `negative(trunc_divide(x, MIN))`. Reduced programs that have the same are taken to show
    /// one bug. `x` is any value that is known only at run time, and `c` any constant.
    pub fn pattern(&self) -> String {
        let result = without_casts(&self.result);
        let has_only_casts = self.body.is_empty() && result.operator().is_none();
        if has_only_casts {
            return casts_of(&self.result);
        }
        show_block(&self.body, &pattern_of) + &pattern_of(result)
    }

    pub fn shape(&self) -> Shape {
        let mut values = HashMap::<usize, Vec<&Expression>>::new();
        let mut features = BTreeSet::new();
        for statement in self.statements() {
            features.insert(hash(std::mem::discriminant(statement)));
            if let Statement::Let(index, value) | Statement::Set(index, value) = statement {
                values.entry(*index).or_default().push(value);
            }
        }
        let mut nodes = self.nodes();
        // The casts around the result only show it, unless they are all that there is.
        let result = without_casts(&self.result);
        if result.operator().is_some() {
            let casts = self.result.nodes().len() - result.nodes().len();
            let first = nodes.len() - self.result.nodes().len();
            nodes.drain(first..first + casts);
        }
        for expression in nodes {
            add_features(expression, &values, &mut features);
        }
        Shape(features)
    }
}

/// `values` has all that each variable is given.
fn add_features(
    expression: &Expression,
    values: &HashMap<usize, Vec<&Expression>>,
    features: &mut BTreeSet<u64>,
) {
    let Some(own) = operator_key(expression) else {
        return;
    };
    features.insert(own);
    let is_unordered = expression
        .operator()
        .is_some_and(|operator| operator.is_commutative() || operator.is_comparison());
    for (position, argument) in expression.arguments().iter().enumerate() {
        let place = (own, if is_unordered { 0 } else { position });
        let mut sources = vec![argument];
        if let Node::Variable(index) = argument.node {
            sources.extend(values.get(&index).into_iter().flatten());
        }
        for source in sources {
            features.extend(operator_key(source).map(|below| hash((place, below))));
            for bits in source.constant_value().unwrap_or_default() {
                features.insert(hash((place, ConstantKind::Plain)));
                features.insert(hash((place, ConstantKind::of(source.ty.dtype, bits))));
            }
            if matches!(source.node, Node::Spec(_)) {
                features.insert(hash((place, "spec")));
            }
        }
    }
}

/// With the dtype that it works on, so that a bug is still looked for in other widths.
fn operator_key(expression: &Expression) -> Option<u64> {
    let argument = expression.arguments().last()?;
    Some(hash((operator_name(expression)?, argument.ty.dtype)))
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn without_casts(expression: &Expression) -> &Expression {
    match &expression.node {
        Node::Apply(operator, arguments) if operator.is_cast() => without_casts(&arguments[0]),
        _ => expression,
    }
}

fn casts_of(expression: &Expression) -> String {
    match (operator_name(expression), expression.arguments()) {
        (Some(name), [argument]) => format!("{name}({})", casts_of(argument)),
        _ => pattern_of(expression),
    }
}

fn pattern_of(expression: &Expression) -> String {
    let (operator, arguments) = match &expression.node {
        Node::Operand(_) => return "x".into(),
        Node::Variable(index) => return format!("v{index}"),
        Node::Literal(bits) => return ConstantKind::of(expression.ty.dtype, *bits).to_string(),
        Node::Spec(bits) => {
            return format!("spec {}", ConstantKind::of(expression.ty.dtype, *bits));
        }
        Node::Apply(operator, arguments) => (operator, arguments),
    };
    let name = operator_name(expression).unwrap_or_default();
    // An operand's cast only gives it the type in which the fault lies.
    let casts_operand = operator.is_cast() && matches!(arguments[0].node, Node::Operand(_));
    if casts_operand || name == "change_sign" {
        return pattern_of(&arguments[0]);
    }
    let mut parts: Vec<_> = arguments.iter().map(pattern_of).collect();
    if operator.is_commutative() || operator.is_comparison() {
        parts.sort_by_key(|part| (!part.contains(['x', 'v']), part.clone()));
    }
    if *operator == Operator::Vector {
        parts.sort();
        parts.dedup();
    }
    format!("{name}({})", parts.join(", "))
}

/// Operators that compilers turn into each other share a name.
fn operator_name(expression: &Expression) -> Option<String> {
    let operator = expression.operator()?;
    let from = expression.arguments()[0].ty.dtype;
    let name = match operator {
        Operator::Table(Op::Cast(&to)) => cast_name(from, to),
        Operator::Table(Op::Subtract) if expression.arguments()[1].is_constant() => "add",
        Operator::Table(Op::Equal | Op::NotEqual) => "equal",
        _ if operator.is_comparison() => "compare",
        Operator::Swizzle { .. } => "swizzle",
        Operator::Bitcast(_) => "bitcast",
        _ => return Some(operator.to_string()),
    };
    Some(name.into())
}

fn cast_name(from: Dtype, to: Dtype) -> &'static str {
    match (from.kind, to.kind) {
        _ if from == Dtype::BOOL => "from_bool",
        (Kind::Float(_), Kind::Signed | Kind::Unsigned) => "to_integer",
        (Kind::Signed | Kind::Unsigned, Kind::Float(_)) => "to_float",
        _ if to.bits > from.bits => "widen",
        _ if to.bits < from.bits => "narrow",
        _ => "change_sign",
    }
}
