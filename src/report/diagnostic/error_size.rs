//! How far off a result is, by each measure that means something for it.

use crate::corpus::Example;
use crate::number::Format;
use crate::reference::{Contract, Distance};
use crate::report::text::three_digits;

/// As in `off by 6e-8, relative 6e-8, 1 ULP`. Of two results, it is about the first that is wrong.
/// `None` where the case speaks for itself: an infinity, NaN, the wrong zero or no result.
pub fn describe(contract: &Contract, example: &Example) -> Option<String> {
    let got = example.got?;
    let mut outputs = contract.signature.outputs().enumerate();
    let (index, dtype) = outputs.find(|&(index, dtype)| {
        let expected = example.expected[index];
        let are_zeros = dtype.to_f64(expected) == 0.0 && dtype.to_f64(got[index]) == 0.0;
        !dtype.same(expected, got[index]) && !are_zeros
    })?;
    let Some(format) = dtype.format() else {
        let expected = dtype.ordinal(example.expected[index]);
        let distance = expected.abs_diff(dtype.ordinal(got[index]));
        return Some(format!("off by {distance}"));
    };
    let expected = format.decode(example.expected[index]);
    let result = format.decode(got[index]);
    let difference = (result - expected).abs();
    if !difference.is_finite() {
        return None;
    }
    let are_whole = expected.fract() == 0.0 && result.fract() == 0.0;
    if expected == 0.0 || (contract.reference.is_exact() && are_whole) {
        return Some(format!("off by {}", three_digits(difference)));
    }
    let from_truth = (index == 0).then(|| distance_from_truth(contract, example, format));
    let Distance { absolute, ulp } = from_truth.flatten().unwrap_or(Distance {
        absolute: difference,
        ulp: difference / format.ulp(expected),
    });
    let relative = absolute / expected.abs();
    let mut text = format!("off by {}", three_digits(absolute));
    if relative.is_finite() {
        text += &format!(", relative {}", three_digits(relative));
    }
    // Once no digit is right, ULP say nothing more.
    if relative < 0.5 {
        text += &format!(", {} ULP", three_digits(ulp));
    }
    Some(text)
}

/// Tolerances are measured from the true value, not from the rounded one.
fn distance_from_truth(contract: &Contract, example: &Example, format: Format) -> Option<Distance> {
    contract.tolerance?;
    let truth = contract.reference.truth(example.operands)?;
    truth.distance(format, example.got?[0])
}
