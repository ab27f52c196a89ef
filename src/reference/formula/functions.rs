//! The names that a formula may call.

use std::sync::LazyLock;

use strum::VariantArray;

use super::graph::{Binary, Elementary, Rounding, Unary};
use crate::number::Dtype;

/// A function that is itself a formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedFormula {
    /// What a formula calls it.
    pub name: &'static str,
    /// How many operands it takes.
    pub arity: usize,
    /// Its definition, over `a`, `b` and `c`.
    pub text: &'static str,
}

macro_rules! formulas {
    ($($name:ident/$arity:literal = $text:literal;)*) => {
        &[$(NamedFormula { name: stringify!($name), arity: $arity, text: $text }),*]
    };
}

/// The activations that ML back ends ship, with PyTorch's defaults. None takes the logarithm of an
/// exponential that may be out of range, so the oracle decides them for every operand.
pub const NAMED_FORMULAS: &[NamedFormula] = formulas! {
    relu/1 = "maximum(a, 0)";
    leaky_relu/1 = "where(a > 0, a, 0.01 * a)";
    elu/1 = "where(a > 0, a, expm1(a))";
    selu/1 = "1.0507009873554804934193349852946 \
        * where(a > 0, a, 1.6732632423543772848170429916717 * expm1(a))";
    mish/1 = "a * tanh(softplus(a))";
    hardswish/1 = "a * clip(a + 3, 0, 6) / 6";
    hardsigmoid/1 = "clip(a + 3, 0, 6) / 6";
    log_sigmoid/1 = "-softplus(-a)";
    logaddexp/2 = "maximum(a, b) + log1p(exp(-abs(a - b)))";
    logit/1 = "log(a / (1 - a))";
    xlogy/2 = "where(a == 0, 0, a * log(b))";
    lerp/3 = "a + c * (b - a)";
    swiglu/2 = "silu(a) * b";
    geglu/2 = "gelu(a) * b";
    sigmoid/1 = "1 / (1 + exp(-a))";
    softplus/1 = "maximum(a, 0) + log1p(exp(-abs(a)))";
    silu/1 = "a / (1 + exp(-a))";
    gelu/1 = "a * erfc(-a / sqrt(2)) / 2";
    gelu_tanh/1 = "a / (1 + exp(-sqrt(8 / pi) * (a + 0.044715 * a ** 3)))";
};

/// Ops and constants that need no code of their own in the oracle, the screen or the aims.
const DERIVED: &[NamedFormula] = formulas! {
    e/0 = "exp(1)";
    nan/0 = "0 / 0";
    positive/1 = "a";
    square/1 = "a * a";
    reciprocal/1 = "1 / a";
    rsqrt/1 = "1 / sqrt(a)";
    fma/3 = "a * b + c";
    floor_divide/2 = "floor(a / b)";
    ceil_divide/2 = "ceil(a / b)";
    trunc_divide/2 = "trunc(a / b)";
    remainder/2 = "a - b * floor(a / b)";
    fmod/2 = "a - b * trunc(a / b)";
    ieee_remainder/2 = "a - b * round(a / b)";
    round_away/1 = "trunc(a + where(a < 0, -0.5, 0.5))";
    fract/1 = "a - floor(a)";
    sign/1 = "where(a > 0, 1, where(a < 0, -1, 0))";
    copysign/2 = "where(b > 0, abs(a), where(b < 0, -abs(a), nan))";
    fmin/2 = "minimum(a, b)";
    fmax/2 = "maximum(a, b)";
    clip/3 = "minimum(maximum(a, b), c)";
    ldexp/2 = "a * exp2(b)";
    left_shift/2 = "where(b < 0, nan, ldexp(a, b))";
    right_shift/2 = "where(b < 0, nan, floor(ldexp(a, -b)))";
    greater/2 = "b < a";
    less_equal/2 = "~(b < a)";
    greater_equal/2 = "~(a < b)";
    not_equal/2 = "~(a == b)";
    isnan/1 = "abs(a) < 0";
    isinf/1 = "abs(a) == inf";
    logical_not/1 = "a == 0";
    logical_and/2 = "where(a, b != 0, a != 0)";
    logical_or/2 = "where(a, a != 0, b != 0)";
    hypot/2 = "sqrt(a * a + b * b)";
    tan/1 = "sin(a) / cos(a)";
    atan2/2 = "where(b > 0, atan(a / b), copysign(pi / 2, a) - atan(b / a))";
    sinh/1 = "(expm1(a) - expm1(-a)) / 2";
    cosh/1 = "(exp(a) + exp(-a)) / 2";
};

/// Other names that NumPy, the array API and PyTorch use.
const ALIASES: &[(&str, &str)] = &[
    ("absolute", "abs"),
    ("arccos", "acos"),
    ("arccosh", "acosh"),
    ("arcsin", "asin"),
    ("arcsinh", "asinh"),
    ("arctan", "atan"),
    ("arctan2", "atan2"),
    ("arctanh", "atanh"),
    ("bitwise_left_shift", "left_shift"),
    ("bitwise_right_shift", "right_shift"),
    ("clamp", "clip"),
    ("fabs", "abs"),
    ("max", "maximum"),
    ("min", "minimum"),
    ("mod", "remainder"),
    ("power", "pow"),
    ("rint", "round"),
    ("true_divide", "divide"),
];

#[derive(Clone, Copy, Debug)]
pub enum Function {
    Pi,
    Infinity,
    Unary(Unary),
    Binary(Binary),
    Where,
    Cast(Dtype),
    NextAfter,
    MultiplyHigh,
    Formula(NamedFormula),
}

impl Function {
    /// A constant is a function of no arguments.
    pub fn arity(self) -> usize {
        match self {
            Function::Pi | Function::Infinity => 0,
            Function::Unary(_) | Function::Cast(_) => 1,
            Function::Binary(_) | Function::NextAfter | Function::MultiplyHigh => 2,
            Function::Where => 3,
            Function::Formula(formula) => formula.arity,
        }
    }
}

static FUNCTIONS: LazyLock<Vec<(String, Function)>> = LazyLock::new(|| {
    let mut all = Vec::new();
    let mut add = |name: &str, function| all.push((name.to_owned(), function));
    add("pi", Function::Pi);
    add("inf", Function::Infinity);
    add("where", Function::Where);
    add("nextafter", Function::NextAfter);
    add("multiply_high", Function::MultiplyHigh);
    add("negative", Function::Unary(Unary::Negative));
    add("abs", Function::Unary(Unary::Abs));
    for &rounding in Rounding::VARIANTS {
        add(rounding.into(), Function::Unary(Unary::Whole(rounding)));
    }
    for &function in Elementary::VARIANTS {
        add(
            function.into(),
            Function::Unary(Unary::Elementary(function)),
        );
    }
    for &function in Binary::VARIANTS {
        add(function.into(), Function::Binary(function));
    }
    for &formula in NAMED_FORMULAS.iter().chain(DERIVED) {
        add(formula.name, Function::Formula(formula));
    }
    for &dtype in Dtype::ALL {
        add(&format!("to_{}", dtype.name), Function::Cast(dtype));
        add(dtype.long_name, Function::Cast(dtype));
    }
    all
});

pub fn canonical_name(name: &str) -> &str {
    let alias = ALIASES.iter().find(|(alias, _)| *alias == name);
    alias.map_or(name, |(_, canonical)| canonical)
}

pub fn find(name: &str) -> Option<Function> {
    let entry = FUNCTIONS.iter().find(|(known, _)| known == name);
    entry.map(|&(_, function)| function)
}

/// The name of the function that is spelt most like `name`.
pub fn nearest(name: &str) -> &'static str {
    let name = name.to_ascii_lowercase();
    let functions = FUNCTIONS
        .iter()
        .filter(|(_, function)| function.arity() > 0);
    let names = functions.map(|(known, _)| known.as_str());
    names
        .chain(ALIASES.iter().map(|&(alias, _)| alias))
        .min_by_key(|known| strsim::damerau_levenshtein(known, &name))
        .unwrap_or_default()
}
