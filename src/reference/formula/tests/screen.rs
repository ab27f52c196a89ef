use fastrand::Rng;
use rug::Float;

use super::{
    BINARY, OPERATORS, UNARY, formula, random_dtype, random_operands, random_text, random_value,
};
use crate::number::Dtype;
use crate::number::lanes::{LANES, Lanes};
use crate::reference::formula::{
    AimScratch, Answer, Decision, ExactValue, Formula, Operands, Tolerance,
};

/// Screens a block, checks each answer against the oracle, and returns how many lanes it asked of.
/// `spoil` turns the right result into the one that is checked.
fn audit(
    formula: &Formula,
    cases: &Lanes<Operands>,
    tolerance: Tolerance,
    rng: &mut Rng,
    spoil: fn(&mut Rng, Dtype, u64) -> u64,
) -> usize {
    let output = formula.output();
    let truths: Vec<ExactValue> = cases
        .iter()
        .map(|&operands| formula.truth(operands))
        .collect();
    let mut values = [[0.0; LANES]; 4];
    let mut got = [0; LANES];
    for lane in 0..LANES {
        for (index, dtype) in formula.inputs().iter().enumerate() {
            values[index][lane] = dtype.to_f64(cases[lane][index]);
        }
        got[lane] = match truths[lane] {
            ExactValue::Known { expected, .. } => spoil(rng, output, expected),
            _ => random_value(rng, output),
        };
    }
    let mut screen = formula.screen(tolerance);
    let settled = screen.check(&values, &got.map(|bits| output.to_f64(bits)));
    let answers = screen.answers();
    assert_eq!(
        settled,
        !answers.contains(&Answer::Ask) && !answers.contains(&Answer::Wrong)
    );

    for lane in 0..LANES {
        let case = || {
            let operands = values.map(|operand| operand[lane]);
            format!(
                "{formula:?} at {operands:?} gave {} under {tolerance:?}",
                output.show(got[lane])
            )
        };
        let measured = match &truths[lane] {
            ExactValue::Known {
                expected,
                value: Some(exact),
            } if output.to_f64(*expected).is_finite() => Some((
                exact,
                output
                    .format()
                    .map_or(1.0, |format| format.ulp_of_real(exact)),
            )),
            _ => None,
        };
        if let (Some((exact, ulp)), Some(interval)) = (measured, screen.interval(lane)) {
            let doubt = Float::with_val(53, ulp) >> 20_u32;
            assert!(
                Float::with_val(200, interval.start() - exact) <= doubt,
                "{interval:?}: {}",
                case()
            );
            assert!(
                Float::with_val(200, exact - interval.end()) <= doubt,
                "{interval:?}: {}",
                case()
            );
        }
        let claim = match answers[lane] {
            Answer::Right => Decision::Right,
            Answer::Wrong => Decision::Wrong,
            Answer::OutsideDomain => Decision::OutsideDomain,
            Answer::Ask => continue,
        };
        let judgement = formula.judge(cases[lane], got[lane], tolerance);
        assert!(
            judgement == claim || judgement == Decision::Undecided,
            "{claim:?}: {}",
            case()
        );
        if let Some((exact, ulp)) = measured
            && output.to_f64(got[lane]).is_finite()
        {
            let error = Float::with_val(64, exact - output.to_real(got[lane])).abs() / ulp;
            assert!(
                screen.errors()[lane] <= error * 1.00001 + 1e-5,
                "the error of {}",
                case()
            );
        }
    }
    answers
        .iter()
        .filter(|&&answer| answer == Answer::Ask)
        .count()
}

fn drawn(rng: &mut Rng, formula: &Formula) -> Lanes<Operands> {
    [(); LANES].map(|()| random_operands(rng, formula))
}

/// Half of the lanes are aimed, since the edges are where the screen could be too sure.
fn partly_aimed(rng: &mut Rng, formula: &Formula) -> Lanes<Operands> {
    let mut cases = drawn(rng, formula);
    let mut block = [0, 1, 2, 3].map(|index| cases.map(|case| case[index]));
    let noise = [(); LANES].map(|()| rng.u64(..));
    formula.aim(
        rng.usize(..),
        &noise,
        &mut block,
        &mut AimScratch::default(),
    );
    for (lane, case) in cases.iter_mut().enumerate().step_by(2) {
        *case = [0, 1, 2, 3].map(|index| block[index][lane]);
    }
    cases
}

fn at_any_distance(rng: &mut Rng, dtype: Dtype, right: u64) -> u64 {
    let reach = 1 << rng.u32(..dtype.bits);
    match rng.u8(..8) {
        0..3 => right,
        3..6 => dtype.at_ordinal(dtype.ordinal(right) + rng.i128(-3..=3)),
        6 => dtype.at_ordinal(dtype.ordinal(right) + rng.i128(-reach..=reach)),
        _ => random_value(rng, dtype),
    }
}

fn random_tolerance(rng: &mut Rng) -> Tolerance {
    let mut sometimes = |choices: [f64; 4]| {
        if rng.u8(..3) == 0 {
            choices[rng.usize(..4)]
        } else {
            0.0
        }
    };
    Tolerance {
        absolute: sometimes([5e-324, 1e-30, 1e-5, 1.0]),
        relative: sometimes([1e-15, 1.3e-6, 0.25, 2.0]),
        ulp: sometimes([0.5, 1.0, 2.0, 16.0]),
    }
}

#[test]
fn it_never_contradicts_the_oracle_on_random_formulas() {
    let rng = &mut Rng::with_seed(5);
    let mut asked = 0;
    let rounds = 400;
    for _ in 0..rounds {
        let depth = rng.u32(1..=3);
        let inputs = [(); 3].map(|()| random_dtype(rng));
        let output = if rng.u8(..16) == 0 {
            Dtype::BOOL
        } else {
            random_dtype(rng)
        };
        let formula = Formula::parse(&random_text(rng, depth), &inputs, output).unwrap();
        asked += audit(
            &formula,
            &partly_aimed(rng, &formula),
            random_tolerance(rng),
            rng,
            at_any_distance,
        );
    }
    assert!(asked < rounds * LANES / 4, "{asked}");
}

#[test]
fn it_never_contradicts_the_oracle_on_any_function() {
    let rng = &mut Rng::with_seed(6);
    let mut texts = [
        "nextafter(a, b)",
        "log(exp(a) + exp(b / 3))",
        "log(1 + exp(a))",
        "log1p(exp(a * b))",
        "log(exp(a) + exp(-inf))",
    ]
    .map(String::from)
    .to_vec();
    for argument in ["a", "(a / 3)"] {
        texts.extend(
            UNARY
                .split_whitespace()
                .map(|name| format!("{name}({argument})")),
        );
        texts.extend(
            BINARY
                .split_whitespace()
                .map(|name| format!("{name}({argument}, b)")),
        );
        texts.extend(
            OPERATORS
                .split_whitespace()
                .map(|symbol| format!("{argument} {symbol} b")),
        );
    }
    for text in texts {
        for signature in ["f32,f32->f32", "f64,f64->f64"] {
            let formula = formula(&text, signature);
            audit(
                &formula,
                &partly_aimed(rng, &formula),
                random_tolerance(rng),
                rng,
                at_any_distance,
            );
        }
    }
}

#[test]
fn it_settles_nearly_all_right_results() {
    let rng = &mut Rng::with_seed(7);
    let close = Tolerance::assert_close(Dtype::F32);
    for (text, signature, tolerance) in [
        (
            "a / (1 + exp(-a))",
            "f32->f32",
            Tolerance {
                ulp: 4.0,
                ..Tolerance::EXACT
            },
        ),
        (
            "softplus(a)",
            "f64->f64",
            Tolerance::assert_close(Dtype::F64),
        ),
        ("mish(a) + gelu(a) + gelu_tanh(a)", "f32->f32", close),
        ("logaddexp(a, b)", "f32,f32->f32", close),
        ("log(exp(a) + exp(b))", "f16,f16->f32", close),
        ("log1p(exp(a))", "f16->f32", close),
        ("exp(a) * b", "f32,f16->f32", close),
        ("where(a > 0, 1, -inf)", "f32->f32", Tolerance::EXACT),
        (
            "clip(round(a / b), -128, 127)",
            "f32,f32->i8",
            Tolerance::EXACT,
        ),
        ("a + b", "i32,f32->f32", Tolerance::EXACT),
        ("a * b", "f64,f64->f64", Tolerance::EXACT),
        ("a // b", "i32,i32->i32", Tolerance::EXACT),
        ("(a < b) | (a == 1)", "f16,u8->bool", Tolerance::EXACT),
    ] {
        let formula = formula(text, signature);
        let asked: usize = (0..4)
            .map(|_| {
                audit(
                    &formula,
                    &drawn(rng, &formula),
                    tolerance,
                    rng,
                    |_, _, right| right,
                )
            })
            .sum();
        assert!(
            asked <= 4 * LANES / 50,
            "{text} on {signature} asked of {asked}"
        );
    }
}
