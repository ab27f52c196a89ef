//! The results that a library defines where it leaves the exact meaning by design.
//!
//! Each is a sequence of IEEE 754 operations. `f64` has over twice the precision of any narrower
//! format, so one of its operations and a second rounding give that format's own result.

use crate::number::{Dtype, Format};
use crate::reference::table::{Op, TypedOp};
use crate::reference::{MAX_OPERANDS, Operands, Results, Semantics};

impl Semantics {
    /// Whether it defines anything for this op and dtype.
    pub fn applies_to(self, typed_op: TypedOp) -> bool {
        let ones = [typed_op.dtype.nearest(1.0); MAX_OPERANDS];
        self != Semantics::Exact
            && typed_op.dtype.is_float()
            && self.rule(typed_op, ones, [0; 2]).is_some()
    }

    pub fn defines(self, typed_op: TypedOp, operands: Operands, got: Results) -> bool {
        self != Semantics::Exact
            && typed_op.dtype.is_float()
            && self.rule(typed_op, operands, got) == Some(true)
    }

    fn rule(self, typed_op: TypedOp, operands: Operands, got: Results) -> Option<bool> {
        let dtype = typed_op.dtype;
        let format = dtype.format()?;
        let [a, b, c, _] = operands.map(|bits| dtype.to_f64(bits));
        let is = |index: usize, value: f64| dtype.same(dtype.nearest(value), got[index]);
        let quotient = || match self {
            Semantics::ArrayApi => format.round(a / b).floor(),
            // Both libraries compute the 16-bit types in f32.
            _ => python_quotient(
                if dtype == Dtype::F64 {
                    format
                } else {
                    Format::ieee(8, 23)
                },
                a,
                b,
            ),
        };
        let remainder = || match a % b {
            rest if rest == 0.0 && self != Semantics::Torch => rest.copysign(b),
            rest if rest != 0.0 && (rest < 0.0) != (b < 0.0) => rest + b,
            rest => rest,
        };
        // None of them says which of two zeros is the lesser.
        let either_zero = |value: f64| {
            value == 0.0 && dtype.to_f64(got[0]) == 0.0 && {
                operands[..typed_op.arity()].contains(&got[0])
            }
        };
        let no_nan = !(a.is_nan() || b.is_nan() || c.is_nan());
        Some(match (typed_op.op, self) {
            (Op::FloorDivide, _) => is(0, quotient()),
            (Op::Divmod, _) => is(0, quotient()) && is(1, remainder()),
            (Op::Remainder, Semantics::Torch) => is(0, remainder()),
            (Op::TruncDivide, Semantics::Torch) => is(0, format.round(a / b).trunc()),
            (Op::Minimum | Op::Fmin, _) => no_nan && either_zero(a.min(b)),
            (Op::Maximum | Op::Fmax, _) => no_nan && either_zero(a.max(b)),
            (Op::Clip, _) => no_nan && either_zero(a.max(b).min(c)),
            _ => return None,
        })
    }
}

/// Python's `//` with every step rounded to the format.
fn python_quotient(format: Format, a: f64, b: f64) -> f64 {
    match python_divmod(a, b, a % b, |value| format.round(value))[0] {
        _ if b == 0.0 => a / b,
        0.0 => 0f64.copysign(a / b),
        quotient => quotient,
    }
}

/// Python's algorithm from the truncated remainder on: take it off, divide, and snap to a whole
/// number.
pub fn python_divmod(a: f64, b: f64, rest: f64, round: impl Fn(f64) -> f64) -> [f64; 2] {
    let quotient = round(round(a - rest) / b);
    let adjusts = rest != 0.0 && (rest < 0.0) != (b < 0.0);
    let (quotient, rest) = if adjusts {
        (round(quotient - 1.0), round(rest + b))
    } else {
        (quotient, rest)
    };
    [
        if quotient - quotient.floor() > 0.5 {
            quotient.ceil()
        } else {
            quotient.floor()
        },
        rest,
    ]
}

#[cfg(test)]
mod tests {
    use crate::number::Dtype;
    use crate::reference::{Contract, Label, Limits, Mismatch, Semantics};

    /// The libraries under which `OP DTYPE A B GOT` is right.
    fn accepting(case: &str) -> String {
        let words: Vec<_> = case.split(' ').collect();
        let label = Label {
            op: words[0].parse().unwrap(),
            dtype: words[1].parse().unwrap(),
        };
        let got = [label.dtype.parse(words[4]).unwrap(), 0];
        let mut libraries = Vec::new();
        for semantics in [
            Semantics::Exact,
            Semantics::Numpy,
            Semantics::Torch,
            Semantics::ArrayApi,
        ] {
            let limits = Limits {
                semantics: Some(semantics),
                ..Limits::default()
            };
            let contract = Contract::new(label, &limits).unwrap();
            let operands = contract.parse_operands(&words[2..4], Dtype::parse).unwrap();
            if Mismatch::confirm(&contract, operands, got).is_none() {
                libraries.push(semantics.to_string());
            }
        }
        libraries.join(" ")
    }

    #[test]
    fn each_library_passes_the_exact_result_and_its_own() {
        for (case, libraries) in [
            ("floor_divide f32 1 0.1 9", "exact numpy torch array-api"),
            ("floor_divide f32 1 0.1 10", "array-api"),
            ("floor_divide f32 16777222 3 5592406", "numpy torch"),
            ("floor_divide f32 inf 2 inf", "array-api"),
            ("floor_divide f32 7 7 0", ""),
            ("floor_divide bf16 560 3 187", "array-api"),
            ("floor_divide i32 -7 2 -3", ""),
            ("trunc_divide f32 1 0.1 10", "torch"),
            ("trunc_divide f32 14.999999 3 5", ""),
            ("remainder f32 -6 3 -0", "torch"),
            ("remainder f32 -7 2 -1", ""),
            ("minimum f32 -0 0 0", "numpy torch array-api"),
            ("minimum f32 0 0 -0", ""),
        ] {
            assert_eq!(accepting(case), libraries, "{case}");
        }
    }
}
