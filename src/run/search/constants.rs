//! Choosing cases whose operands are constants in the program.

use fastrand::Rng;

use super::kernel_test::KernelTest;
use crate::generate::simple_cases;
use crate::kernel::{Feed, Form};
use crate::reference::{Contract, Operands};

/// The constants that folding rules match, the commonest first.
const IDENTITIES: [f64; 8] = [
    0.0,
    1.0,
    -1.0,
    f64::NAN,
    f64::INFINITY,
    -0.0,
    2.0,
    f64::NEG_INFINITY,
];
/// A case with nothing but constants takes a slot of its own, so its operands share this many of
/// the identities.
const IDENTITIES_FOR_ALL_OPERANDS: usize = 12;
const DIVISOR: usize = 1;

/// The simple cases with one identity as a constant, or with nothing but identities, and divisions
/// by constants that are hard to rewrite. `feed` is where the constants come from.
pub fn identity_cases(
    test: &KernelTest,
    buffers: Form,
    feed: Feed,
    rng: &mut Rng,
) -> Vec<(Form, Operands)> {
    let contract = &test.contract;
    let arity = contract.signature.arity();
    let mut cases = Vec::new();
    for operands in simple_cases(contract) {
        for index in 0..arity {
            if is_among(contract, operands, index, &IDENTITIES) {
                cases.push((with_feed(buffers, [index], feed), operands));
            }
        }
        if arity > 1 && has_only_identities(contract, operands) {
            cases.push((with_feed(buffers, 0..arity, feed), operands));
        }
    }
    for operands in test.generator.awkward_divisions(rng) {
        cases.push((with_feed(buffers, [DIVISOR], feed), operands));
    }
    cases
}

fn has_only_identities(contract: &Contract, operands: Operands) -> bool {
    let arity = contract.signature.arity();
    let values = &IDENTITIES[..IDENTITIES_FOR_ALL_OPERANDS / arity];
    (0..arity).all(|index| is_among(contract, operands, index, values))
}

/// An operand that the user has fixed counts as any value.
fn is_among(contract: &Contract, operands: Operands, index: usize, values: &[f64]) -> bool {
    let dtype = contract.signature.input(index);
    contract.pinned(index).is_some()
        || values
            .iter()
            .any(|&value| dtype.nearest(value) == operands[index])
}

fn with_feed(mut form: Form, operands: impl IntoIterator<Item = usize>, feed: Feed) -> Form {
    for index in operands {
        form.feeds[index] = feed;
    }
    form
}
