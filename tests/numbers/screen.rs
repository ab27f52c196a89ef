//! The screen against the oracle, on right results and on planted wrong ones.

use fastrand::Rng;
use ulpfuzz::batch::Batch;
use ulpfuzz::number::lanes::LANES;
use ulpfuzz::op::{Contract, Family, Results, Signature};
use ulpfuzz::oracle::{self, Truth};
use ulpfuzz::screen::{ASK, Checker, RIGHT, Screen};

use crate::support::{cases, contract};

/// Not a whole number of blocks, so that the last one has padding.
const CASES: usize = 4 * LANES - 7;

#[derive(Clone, Copy, Debug)]
enum Plant {
    Nothing,
    /// The last result that passes, going up (1) or down (-1).
    LastInside(i128),
    FirstOutside(i128),
    OtherSign,
    Zero,
    Largest,
    Infinity,
    Nan,
    SecondResult,
}

const PLANTS: [Plant; 11] = {
    use Plant::*;
    [
        Nothing,
        LastInside(1),
        LastInside(-1),
        FirstOutside(1),
        FirstOutside(-1),
        OtherSign,
        Zero,
        Largest,
        Infinity,
        Nan,
        SecondResult,
    ]
};

/// The ordinal at which a walk from the right result last passes.
fn edge(contract: &Contract, truth: &Truth, direction: i128) -> i128 {
    let dtype = contract.signature.output(0);
    let (start, (least, greatest)) = (dtype.ordinal(truth.expected[0]), dtype.finite_ordinals());
    let passes = |steps: i128| {
        let ordinal = start + direction * steps;
        (least..=greatest).contains(&ordinal)
            && truth.accepts(contract, [dtype.at_ordinal(ordinal), truth.expected[1]])
    };
    let (mut inside, mut outside) = (0, 1);
    while passes(outside) {
        (inside, outside) = (outside, outside * 8);
    }
    while outside - inside > 1 {
        let middle = (inside + outside) / 2;
        *(if passes(middle) {
            &mut inside
        } else {
            &mut outside
        }) = middle;
    }
    start + direction * inside
}

fn planted(plant: Plant, contract: &Contract, truth: &Truth) -> Results {
    let (dtype, [first, second]) = (contract.signature.output(0), truth.expected);
    let with_sign = |magnitude: u64| magnitude | first & dtype.sign_bit();
    let first = match plant {
        Plant::Nothing => first,
        Plant::LastInside(direction) => dtype.at_ordinal(edge(contract, truth, direction)),
        Plant::FirstOutside(direction) => {
            dtype.at_ordinal(edge(contract, truth, direction) + direction)
        }
        Plant::OtherSign => first ^ dtype.sign_bit(),
        Plant::Zero => with_sign(0),
        Plant::Largest => with_sign(dtype.at_ordinal(dtype.finite_ordinals().1)),
        Plant::Infinity => with_sign(dtype.nearest(f64::INFINITY)),
        Plant::Nan => dtype.mask(),
        Plant::SecondResult => return [first, second ^ 1],
    };
    [first, second]
}

/// Checks each sure answer, and then that the checker finds just the wrong lanes.
fn compare(contract: &Contract, batch: &Batch, truths: &[Truth]) -> Result<(), String> {
    let (signature, mut screen, mut wrong) =
        (contract.signature, Screen::new(contract), Vec::new());
    for (block, truths) in truths.chunks(LANES).enumerate() {
        let all_right = screen.pass(batch, block);
        assert_eq!(all_right, screen.answers == [RIGHT; LANES], "{signature}");
        for ((lane, truth), answer) in (block * LANES..).zip(truths).zip(screen.answers) {
            let accepted = truth.accepts(contract, batch.results(lane));
            if answer != ASK && accepted != (answer == RIGHT) {
                let (call, got) = (
                    signature.show_call(batch.operands(lane)),
                    signature.show_results(batch.results(lane)),
                );
                let wanted = signature.show_results(truth.expected);
                return Err(format!(
                    "{call} = {got} for {wanted}: the oracle accepts it: {accepted}; the screen differs"
                ));
            }
            wrong.extend((!accepted).then_some(lane));
        }
    }
    let mut checker = Checker::new(contract, 1);
    let found: Vec<_> = checker
        .wrong_lanes(batch)
        .unwrap()
        .into_iter()
        .map(|(lane, _)| lane)
        .collect();
    assert_eq!(found, wrong, "{signature} {}", contract.limits);
    assert_eq!(
        (checker.tally.cases, checker.tally.wrong),
        (truths.len() as u64, wrong.len() as u64),
        "{signature}"
    );
    Ok(())
}

fn check_signature(signature: Signature) -> Vec<String> {
    let plain = Contract::plain(signature);
    let cases = cases(&plain, CASES);
    let truths: Vec<_> = cases
        .iter()
        .map(|&operands| oracle::truth(signature, operands))
        .collect();
    let (mut batch, mut rng, mut faults) =
        (Batch::of(signature, &cases), Rng::with_seed(1), Vec::new());
    let limited =
        ["--ulp 0", "--ulp 2.5", "--atol 1e-6"].map(|options| contract(signature, options));
    for contract in limited
        .iter()
        .filter(|contract| contract.tolerance.is_some())
        .chain([&plain])
    {
        let mut run = |plant_in: &mut dyn FnMut(usize) -> Plant| {
            for (lane, truth) in truths.iter().enumerate() {
                batch.set_results(lane, planted(plant_in(lane), contract, truth));
            }
            compare(contract, &batch, &truths)
        };
        let lone = rng.usize(..CASES);
        let outcome = run(&mut |lane| {
            if lane == lone {
                Plant::FirstOutside(1)
            } else {
                Plant::Nothing
            }
        })
        .and_then(|()| PLANTS.iter().try_for_each(|&plant| run(&mut |_| plant)));
        faults.extend(
            outcome
                .err()
                .map(|fault| format!("{} {} {fault}", signature.dtype, contract.limits)),
        );
    }
    faults
}

fn check_families(families: &[Family]) {
    let signatures =
        Signature::all().filter(|signature| families.contains(&signature.op.row().family));
    let faults: Vec<_> = signatures.flat_map(check_signature).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn division_and_rounding() {
    check_families(&[Family::Division, Family::Rounding]);
}

#[test]
fn arithmetic_and_casts() {
    check_families(&[Family::Arithmetic, Family::Cast]);
}

#[test]
fn elementary_functions() {
    check_families(&[Family::Elementary]);
}

#[test]
fn right_f32_results_seldom_need_the_oracle() {
    for signature in Signature::all().filter(|signature| signature.dtype.name == "f32") {
        let contract = Contract::plain(signature);
        let mut batch = Batch::of(signature, &cases(&contract, CASES));
        for lane in 0..CASES {
            batch.set_results(lane, oracle::expected(signature, batch.operands(lane)));
        }
        let mut checker = Checker::new(&contract, 1);
        assert_eq!(checker.sample(&batch).unwrap(), [], "{signature}");
        assert!(
            checker.tally.asked <= CASES as u64 / 100,
            "{signature} asked {} times",
            checker.tally.asked
        );
    }
}
