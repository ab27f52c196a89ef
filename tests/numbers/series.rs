//! The screen's own exp, sin and cos against MPFR, within the bound that they state.

use rug::Float;
use rug::float::Constant;
use ulpfuzz::batch::Batch;
use ulpfuzz::number::lanes::LANES;
use ulpfuzz::number::power_of_two;
use ulpfuzz::op::Contract;
use ulpfuzz::screen::Screen;

use crate::support::{cases, signature};

fn check(op: &str, function: fn(Float) -> Float, reach: f32, hard: impl Iterator<Item = f32>) {
    let contract = Contract::plain(signature(op, "f32"));
    let generated = cases(&contract, 30_000).into_iter().map(|[bits, ..]| f32::from_bits(bits as u32));
    let arguments: Vec<_> = hard.flat_map(|x| [x, -x]).chain(generated).filter(|x| x.abs() <= reach).collect();
    let operands: Vec<_> = arguments.iter().map(|x| [x.to_bits().into(), 0, 0]).collect();
    let (batch, mut screen) = (Batch::of(contract.signature, &operands), Screen::new(&contract));
    for (block, arguments) in arguments.chunks(LANES).enumerate() {
        screen.pass(&batch, block);
        for (&x, got) in arguments.iter().zip(screen.reference[0]) {
            let truth = function(Float::with_val(100, x));
            let error = (truth.clone() - got).abs();
            assert!(error <= truth.abs() * power_of_two(-44), "{op}({x:e}) = {got:e} is off by {:e}", error.to_f64());
        }
    }
}

/// For each exponent, the `f32`s nearest to multiples of π/2. Their significands are the denominators of the continued
/// fraction of 2^exponent / (π/2).
fn near_quarter_turns() -> impl Iterator<Item = f32> {
    (-23..=104).flat_map(|exponent: i32| {
        let mut rest = (Float::with_val(500, Constant::Pi).recip() << (exponent + 1)).fract();
        let (mut before, mut denominator) = (0.0, 1.0);
        std::iter::from_fn(move || {
            rest.recip_mut();
            (before, denominator) = (denominator, rest.to_f64().floor() * denominator + before);
            rest.fract_mut();
            (denominator < power_of_two(24)).then(|| (denominator * power_of_two(exponent)) as f32)
        })
    })
}

#[test]
fn exp_holds_its_bound_where_the_reduced_argument_is_largest() {
    check("exp", Float::exp, 400.0, (0..577u16).map(|n| (f32::from(n) + 0.5) * std::f32::consts::LN_2));
}

#[test]
fn sin_and_cos_hold_their_bound_beside_their_zeros() {
    assert!(near_quarter_turns().any(|x| f64::from(x).cos().abs() < 2e-9), "the worst f32 is among them");
    check("sin", Float::sin, f32::MAX, near_quarter_turns());
    check("cos", Float::cos, f32::MAX, near_quarter_turns());
}
