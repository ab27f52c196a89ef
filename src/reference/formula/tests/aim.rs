use fastrand::Rng;

use super::{formula, random_dtype, random_text, random_value};
use crate::number::lanes::{LANES, Lanes};
use crate::reference::formula::{AimScratch, Formula};

fn noise(rng: &mut Rng) -> Lanes<u64> {
    [(); LANES].map(|()| rng.u64(..))
}

/// The most lanes of a block that any one aim lands where `hit` says. Operands are drawn from
/// `-scale..scale`, with all their bits in use, so that next to none is there by chance.
fn best_hits(text: &str, signature: &str, scales: [f64; 3], hit: fn([f64; 3]) -> bool) -> usize {
    let formula = formula(text, signature);
    let rng = &mut Rng::with_seed(8);
    let scratch = &mut AimScratch::default();
    let mut best = 0;
    for pick in 0..formula.aim_count() {
        let mut block = [[0; LANES]; 4];
        for (index, dtype) in formula.inputs().iter().enumerate() {
            block[index].fill_with(|| dtype.nearest((2.0 * rng.f64() - 1.0) * scales[index]));
        }
        formula.aim(pick, &noise(rng), &mut block, scratch);
        let value = |index: usize, lane: usize| {
            formula
                .inputs()
                .get(index)
                .map_or(0.0, |dtype| dtype.to_f64(block[index][lane]))
        };
        let hits = (0..LANES).filter(|&lane| hit([0, 1, 2].map(|index| value(index, lane))));
        best = best.max(hits.count());
    }
    best
}

const THREE: &str = "f32,f32,f32->f32";

#[test]
fn it_lands_on_and_beside_the_edge_of_a_comparison() {
    let text = "where(a * b > c, a, 0)";
    assert!(best_hits(text, THREE, [4.0; 3], |[a, b, c]| a * b == c && c != 0.0) > 30);
    assert!(
        best_hits(text, THREE, [4.0; 3], |[a, b, c]| (a * b) as f32
            == (c as f32).next_up())
            > 10
    );
    assert!(
        best_hits("a + b < c", "i32,i32,i32->bool", [1e6; 3], |[a, b, c]| a
            + b
            == c)
            > 100
    );
    assert!(best_hits("hardswish(a)", "f16->f16", [99.0; 3], |[a, ..]| a == 3.0) > 100);
}

#[test]
fn it_lands_on_ties() {
    let is_tie = |[a, b, _]: [f64; 3]| (a / b).abs() % 1.0 == 0.5 && (a / b).abs() < 127.0;
    assert!(
        best_hits(
            "clip(round(a / b), -128, 127)",
            "f32,f32->i8",
            [9.0, 0.1, 0.0],
            is_tie
        ) > 20
    );
    assert!(
        best_hits("to_bf16(a)", "f32->f32", [9.0; 3], |[a, ..]| (a as f32)
            .to_bits()
            & 0xffff
            == 0x8000)
            > 100
    );
}

#[test]
fn it_lands_on_cancellations() {
    assert!(
        best_hits("a + c * (b - a)", THREE, [1e20, 1.0, 1.0], |[a, b, c]| c
            == 1.0
            && a > 1e9 * b.abs())
            > 30
    );
    // No operand occurs only once in these, so they are solved numerically.
    assert!(best_hits("a * a - a - 2", "f32->f32", [9.0; 3], |[a, ..]| a == 2.0) > 40);
    assert!(
        best_hits("a * b - a - b", THREE, [9.0; 3], |[a, b, _]| a > 1.0
            && (a * b - a - b).abs() < 1e-5)
            > 50
    );
    assert!(
        best_hits("erf(a) > 0.5", "f64->bool", [9.0; 3], |[a, ..]| (a
            - 0.476_936_276_204_47)
            .abs()
            < 1e-14)
            > 200
    );
}

#[test]
fn it_lands_where_intermediates_leave_the_range() {
    let text = "a / (1 + exp(-a))";
    assert!(
        best_hits(text, "f32->f32", [1.0; 3], |[a, ..]| (a + 88.722_84).abs()
            < 1e-4)
            > 10
    );
    assert!(
        best_hits(text, "f16->f16", [1.0; 3], |[a, ..]| (a + 11.09).abs()
            < 0.04)
            > 10
    );
    assert!(
        best_hits(text, "f64->f64", [1.0; 3], |[a, ..]| (a + 709.7827).abs()
            < 1e-4)
            > 10
    );
    assert!(
        best_hits("hypot(a, b)", THREE, [1.0; 3], |[a, ..]| (a * a
            / f64::from(f32::MIN_POSITIVE)
            - 1.0)
            .abs()
            < 1e-5)
            > 10
    );
}

#[test]
fn it_changes_only_the_operands_that_it_reports_and_keeps_them_finite() {
    let rng = &mut Rng::with_seed(9);
    let scratch = &mut AimScratch::default();
    for _ in 0..150 {
        let inputs = [(); 3].map(|()| random_dtype(rng));
        let formula = Formula::parse(&random_text(rng, 3), &inputs, inputs[0]).unwrap();
        for _ in 0..4 {
            let mut drawn = [[0; LANES]; 4];
            for (operand, &dtype) in drawn.iter_mut().zip(&inputs) {
                operand.fill_with(|| random_value(rng, dtype));
            }
            let mut block = drawn;
            let changed = formula.aim(rng.usize(..), &noise(rng), &mut block, scratch);
            for (index, dtype) in inputs.iter().enumerate() {
                for (&before, &after) in drawn[index].iter().zip(&block[index]) {
                    let is_sound = after <= dtype.mask() && dtype.to_f64(after).is_finite();
                    assert!(
                        before == after || (changed.contains(index) && is_sound),
                        "{formula}"
                    );
                }
            }
        }
    }
}
