//! Cases near a failing one that may be simpler.

use crate::number::Dtype;
use crate::reference::{Contract, Operands};

/// Admitted neighbours of the case, in no order. The caller keeps those that really are simpler.
pub fn simpler(contract: &Contract, operands: Operands) -> Vec<Operands> {
    let signature = contract.signature;
    let mut cases = Vec::new();
    for (index, dtype) in signature.inputs().enumerate() {
        // With one operand at an end, an overflow needs only a little from the other.
        let (least, greatest) = contract.bounds[index].unwrap_or(dtype.finite_ordinals());
        let bounds = [least, greatest].map(|end| dtype.at_ordinal(end));
        for bits in values(dtype, operands[index]).into_iter().chain(bounds) {
            cases.push(replaced(operands, index, bits));
        }
    }
    let dtype = signature.input(0);
    if signature.arity() > 1 && signature.inputs().all(|other| other == dtype) {
        let mut swapped = operands;
        swapped.swap(0, 1);
        cases.push(swapped);
        cases.extend(scaled_together(dtype, operands, signature.arity()));
        if contract.reference.divides() {
            cases.extend(same_quotient(dtype, operands));
        }
    }
    cases.retain(|&operands| contract.admits(operands));
    cases
}

fn replaced(mut operands: Operands, index: usize, bits: u64) -> Operands {
    operands[index] = bits;
    operands
}

/// Simpler values near one value, and on the way from it to 1.
fn values(dtype: Dtype, bits: u64) -> Vec<u64> {
    let value = dtype.to_f64(bits);
    let mut near = vec![
        0.0,
        1.0,
        2.0,
        3.0,
        -1.0,
        value.abs(),
        value.floor(),
        value.ceil(),
        value / 10.0,
        value * 10.0,
    ];
    near.extend([0.5, 0.75, 0.9].map(|power| value.abs().powf(power).copysign(value)));
    near.extend([0.5, 0.75, 0.9, 2.0].map(|factor| value * factor));
    near.extend(
        near.clone()
            .into_iter()
            .flat_map(|value| shortened(value, 1)),
    );
    near.extend((1..dtype.digits(bits)).flat_map(|digits| shortened(value, digits)));
    let mut all: Vec<_> = near.into_iter().map(|value| dtype.nearest(value)).collect();
    let ordinal = dtype.ordinal(bits);
    match dtype.format() {
        Some(format) => all.extend([
            format.nan(),
            dtype.nearest(value - 1.0),
            dtype.nearest(value + 1.0),
        ]),
        // Past 2^53 an f64 cannot hold the steps, so integers take theirs exactly.
        None => {
            let mut ordinals = Vec::new();
            for bit in 0..dtype.bits {
                ordinals.push(ordinal - ordinal.signum() * (1 << bit));
            }
            for zeros in 1..20 {
                let unit = 10i128.pow(zeros);
                ordinals.push(ordinal / unit * unit);
                ordinals.push((ordinal / unit + ordinal.signum()) * unit);
            }
            ordinals.push(ordinal.abs());
            all.extend(
                ordinals
                    .into_iter()
                    .map(|ordinal| dtype.at_ordinal(ordinal)),
            );
        }
    }
    all
}

/// The decimals with so many significant digits that lie around the value.
fn shortened(value: f64, digits: usize) -> Vec<f64> {
    let text = format!("{value:.0$e}", digits - 1).replace('.', "");
    // An infinity or NaN has no exponent.
    let Some((mantissa, exponent)) = text.split_once('e') else {
        return Vec::new();
    };
    let (Ok(mantissa), Ok(exponent)) = (mantissa.parse::<i64>(), exponent.parse::<i64>()) else {
        return Vec::new();
    };
    let exponent = exponent + 1 - digits as i64;
    (mantissa - 1..=mantissa + 1)
        .filter_map(|mantissa| format!("{mantissa}e{exponent}").parse().ok())
        .collect()
}

/// A power of two changes no rounding, so it brings 0x1.48p-97 // 0x1.48p-97 straight to 41 // 41.
fn scaled_together(dtype: Dtype, operands: Operands, arity: usize) -> Vec<Operands> {
    let mut shifts = Vec::new();
    for &bits in &operands[..arity] {
        let (_, exponent) = libm::frexp(dtype.to_f64(bits));
        shifts.extend((-3..=10).map(|target| target - exponent));
        shifts.extend([-exponent / 2, -exponent / 8]);
    }
    shifts.extend([-1, 1]);
    let mut cases = Vec::new();
    for shift in shifts {
        cases.push(operands.map(|bits| dtype.nearest(libm::scalbn(dtype.to_f64(bits), shift))));
    }
    // Operands past the arity must stay zero.
    let negate = |bits| match bits {
        0 => 0,
        _ => dtype.nearest(-dtype.to_f64(bits)),
    };
    cases.push(operands.map(negate));
    cases
}

/// A simpler divisor or quotient, with the dividend rebuilt as near to their product as it was.
fn same_quotient(dtype: Dtype, [a, b, ..]: Operands) -> Vec<Operands> {
    let quotient = (dtype.to_f64(a) / dtype.to_f64(b)).round();
    let product = |quotient: f64, b: u64| match dtype.is_float() {
        true => dtype.ordinal(dtype.nearest(quotient * dtype.to_f64(b))),
        false => (quotient as i128).saturating_mul(dtype.ordinal(b)) % (1 << 65),
    };
    let offset = (dtype.ordinal(a) - product(quotient, b)).clamp(-4, 4);
    let mut factors = Vec::new();
    for divisor in values(dtype, b) {
        factors.push((quotient, divisor));
    }
    for bits in values(Dtype::F64, quotient.to_bits()) {
        factors.push((f64::from_bits(bits).round(), b));
    }
    let mut cases = Vec::new();
    for (quotient, divisor) in factors {
        for offset in [0, offset] {
            let dividend = dtype.at_ordinal(product(quotient, divisor) + offset);
            cases.push([dividend, divisor, 0, 0]);
        }
    }
    cases
}
