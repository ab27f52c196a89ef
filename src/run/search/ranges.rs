//! Where the values of an operand lie in the cases that fail.

use crate::number::Dtype;

/// The negative values, the others and NaN, each as one range that `--range` takes. Failures often
/// lie on both sides of zero and not between.
pub fn ranges(dtype: Dtype, values: impl Iterator<Item = u64>) -> Vec<String> {
    let (nans, numbers): (Vec<_>, Vec<_>) = values.partition(|&bits| dtype.to_f64(bits).is_nan());
    let (negative, others): (Vec<_>, Vec<_>) = numbers
        .into_iter()
        .partition(|&bits| dtype.to_f64(bits) < 0.0);
    let mut ranges = Vec::new();
    ranges.extend(range(dtype, negative));
    ranges.extend(range(dtype, others));
    ranges.extend(nans.first().map(|_| "nan".into()));
    ranges
}

fn range(dtype: Dtype, mut values: Vec<u64>) -> Option<String> {
    values.sort_by_key(|&bits| dtype.ordinal(bits));
    let least = dtype.show(*values.first()?);
    let greatest = dtype.show(*values.last()?);
    Some(if least == greatest {
        least
    } else {
        format!("{least}..{greatest}")
    })
}
