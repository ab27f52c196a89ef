//! The cases that people write by hand, simplest first. Every search starts on them, and every
//! shrink tries them.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex};

use super::pool::{limits, specials};
use super::simplicity::Complexity;
use crate::number::{Dtype, Kind};
use crate::reference::{Contract, MAX_OPERANDS, Operands};

type RankedValue = (u64, Complexity);

pub fn simple_cases(contract: &Contract) -> Vec<Operands> {
    type Key = (Vec<Dtype>, bool, [Option<u64>; MAX_OPERANDS]);
    static BUILT: LazyLock<Mutex<HashMap<Key, Arc<[Operands]>>>> = LazyLock::new(Mutex::default);
    let signature = contract.signature;
    let key = (
        signature.inputs().collect(),
        contract.reference.divides(),
        std::array::from_fn(|index| contract.pinned(index)),
    );
    let cases = BUILT
        .lock()
        .expect("building the cases does not panic")
        .entry(key)
        .or_insert_with_key(|(dtypes, quotients, pins)| build(dtypes, *quotients, *pins))
        .clone();
    cases
        .iter()
        .copied()
        .filter(|&operands| contract.admits(operands))
        .collect()
}

fn build(dtypes: &[Dtype], quotients: bool, pins: [Option<u64>; MAX_OPERANDS]) -> Arc<[Operands]> {
    let free = (0..dtypes.len())
        .filter(|&index| pins[index].is_none())
        .count();
    let mut cases = Vec::new();
    // Few values against each other, then each operand in turn over many while the others stay
    // plain.
    let others = if free > 3 { Reach::Least } else { Reach::Plain };
    let mut reaches = Vec::new();
    for wide in 0..dtypes.len() {
        let mut reach = [others; MAX_OPERANDS];
        reach[wide] = Reach::Long;
        reaches.push(reach);
    }
    let together = if free >= 3 {
        Reach::Plain
    } else {
        Reach::Short
    };
    reaches.push([together; MAX_OPERANDS]);
    for reach in reaches {
        let mut axes = Vec::new();
        for (index, &dtype) in dtypes.iter().enumerate() {
            axes.push(match pins[index] {
                Some(bits) => vec![(bits, Complexity::of_value(dtype, bits))],
                None => axis(dtype, reach[index], free),
            });
        }
        cases.extend(combinations(&axes));
    }
    if quotients && free == 2 {
        cases.extend(multiples(dtypes[0]));
    }
    cases.sort_unstable();
    cases.dedup();
    cases.into_iter().map(|(_, operands)| operands).collect()
}

/// Every case that takes one value from each axis.
fn combinations(axes: &[Vec<RankedValue>]) -> Vec<(Complexity, Operands)> {
    let mut cases = Vec::new();
    for mut pick in 0..axes.iter().map(Vec::len).product() {
        let mut values = Vec::new();
        for axis in axes {
            values.push(axis[pick % axis.len()]);
            pick /= axis.len();
        }
        cases.push(case(&values));
    }
    cases
}

fn case(values: &[RankedValue]) -> (Complexity, Operands) {
    let operands = std::array::from_fn(|index| values.get(index).map_or(0, |value| value.0));
    (
        Complexity::of_all(values.iter().map(|value| value.1)),
        operands,
    )
}

/// How many values an operand takes, from fewest to most.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Least,
    Plain,
    Short,
    Long,
}

fn axis(dtype: Dtype, reach: Reach, free_operands: usize) -> Vec<RankedValue> {
    let (wholes, tenths) = match (reach, free_operands) {
        (Reach::Least | Reach::Plain, _) => (if free_operands >= 3 { 1 } else { 3 }, 0),
        (Reach::Long, 1) => (1000, 1000),
        (Reach::Long, 2) => (100, 30),
        _ => (16, 10),
    };
    let mut values: Vec<f64> = (0..=wholes)
        .map(f64::from)
        .chain((1..=tenths).map(|tenth| f64::from(tenth) / 10.0))
        .collect();
    if reach == Reach::Long {
        values.extend((1..=tenths).map(|hundredth| f64::from(hundredth) / 100.0));
        values.extend(
            (-45..40)
                .chain([-310, -300, -200, -100, 100, 200, 300, 308])
                .filter_map(|power| format!("1e{power}").parse::<f64>().ok()),
        );
    }
    let greatest = dtype.to_f64(dtype.at_ordinal(dtype.finite_ordinals().1));
    let mut bits: Vec<_> = values
        .into_iter()
        .filter(|&value| value <= greatest)
        .map(|value| dtype.nearest(value))
        .collect();
    let special_count = match reach {
        Reach::Least => 0,
        Reach::Plain => 3,
        Reach::Short | Reach::Long => 7,
    };
    bits.extend(&specials(dtype)[..special_count]);
    if reach == Reach::Long {
        let around =
            |bits: u64| [-1, 0, 1].map(|step| dtype.at_ordinal(dtype.ordinal(bits) + step));
        bits.extend(limits(dtype).into_iter().flat_map(around));
    }
    bits.extend(bits.clone().into_iter().map(|bits| negated(dtype, bits)));
    bits.sort_unstable();
    bits.dedup();
    bits.into_iter()
        .map(|bits| (bits, Complexity::of_value(dtype, bits)))
        .collect()
}

fn negated(dtype: Dtype, bits: u64) -> u64 {
    match dtype.kind {
        Kind::Float(_) => bits ^ dtype.sign_bit(),
        Kind::Signed => dtype.at_ordinal(-dtype.ordinal(bits)),
        Kind::Unsigned => bits,
    }
}

/// Every a = k·b in whole numbers up to 1000, and the a just below.
fn multiples(dtype: Dtype) -> Vec<(Complexity, Operands)> {
    let greatest = dtype.finite_ordinals().1.min(1000) as u32;
    let value = |whole: u32| {
        let bits = dtype.nearest(whole.into());
        (bits, Complexity::of_value(dtype, bits))
    };
    let mut cases = Vec::new();
    for b in 2..=greatest {
        for a in (b..=greatest).step_by(b as usize) {
            cases.push(case(&[value(a), value(b)]));
            cases.push(case(&[value(a - 1), value(b)]));
        }
    }
    cases
}
