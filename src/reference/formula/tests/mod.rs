//! Tests through the folder's public interface, and what they share.

mod aim;
mod oracle;
mod parse;
mod screen;

use fastrand::Rng;

use super::{Formula, Operands};
use crate::number::Dtype;

/// `signature` is as in `i32,f32->f32`.
fn formula(text: &str, signature: &str) -> Formula {
    let (inputs, output) = signature.split_once("->").unwrap();
    let inputs: Vec<Dtype> = inputs
        .split(',')
        .map(|name| name.parse().unwrap())
        .collect();
    let output = if output == "bool" {
        Dtype::BOOL
    } else {
        output.parse().unwrap()
    };
    Formula::parse(text, &inputs, output).unwrap_or_else(|error| panic!("{error}"))
}

/// `words` are the operands, with blanks between them.
fn operands(formula: &Formula, words: &str) -> Operands {
    let mut operands = [0; 4];
    for (index, word) in words.split(' ').enumerate() {
        operands[index] = formula.inputs()[index].parse(word).unwrap();
    }
    operands
}

/// A mix of raw bits, extremes, small whole numbers and ordinary values.
fn random_value(rng: &mut Rng, dtype: Dtype) -> u64 {
    let (least, greatest) = dtype.finite_ordinals();
    match rng.u8(..8) {
        0 | 1 => rng.u64(..) & dtype.mask(),
        2 => dtype.at_ordinal([least, 0, greatest][rng.usize(..3)] + rng.i128(-2..=2)),
        3 => dtype.nearest(f64::from(rng.i32(-3..=3))),
        4 => dtype.nearest(f64::from(rng.i32(-40..=40)) / 4.0),
        5 => dtype.nearest((rng.f64() - 0.5) * 1600.0),
        _ => dtype.nearest((rng.f64() - 0.5) * 8.0),
    }
}

fn random_operands(rng: &mut Rng, formula: &Formula) -> Operands {
    let mut operands = [0; 4];
    for (operand, &dtype) in operands.iter_mut().zip(formula.inputs()) {
        *operand = random_value(rng, dtype);
    }
    operands
}

const UNARY: &str = "abs sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan \
    sinh cosh tanh asinh acosh atanh erf erfc lgamma floor ceil trunc round round_away fract sign \
    square to_f16 to_f32 to_f64 to_bf16 to_e4m3 to_i8 to_u64 silu gelu mish softplus isinf";
const BINARY: &str = "minimum maximum hypot atan2 copysign fmod ldexp logaddexp xlogy logical_and";
const OPERATORS: &str = "+ + - - * * / / ** // % < <= == !=";
const LEAVES: &str = "a a a a a b b b c c 0 1 2 3 0.5 0.1 1e-30 1e30 1e-320 1e310 pi e inf";

fn random_word(rng: &mut Rng, words: &'static str) -> &'static str {
    rng.choice(words.split_whitespace().collect::<Vec<_>>())
        .unwrap()
}

/// A formula over `a`, `b` and `c`.
fn random_text(rng: &mut Rng, depth: u32) -> String {
    if depth == 0 {
        return random_word(rng, LEAVES).to_owned();
    }
    let first = random_text(rng, depth - 1);
    let other_depth = rng.u32(..depth);
    let second = random_text(rng, other_depth);
    match rng.u8(..12) {
        0..4 => format!("{}({first})", random_word(rng, UNARY)),
        4 => format!("{}({first}, {second})", random_word(rng, BINARY)),
        5 => format!("-({first})"),
        6 => format!(
            "where(({second}) > 0, {first}, {})",
            random_text(rng, other_depth)
        ),
        7..10 => format!("({first}) {} ({second})", random_word(rng, OPERATORS)),
        _ => format!("({second}) {} ({first})", random_word(rng, OPERATORS)),
    }
}

fn random_dtype(rng: &mut Rng) -> Dtype {
    match rng.u8(..8) {
        0..3 => Dtype::F32,
        3 => Dtype::F64,
        _ => Dtype::ALL[rng.usize(..Dtype::ALL.len())],
    }
}
