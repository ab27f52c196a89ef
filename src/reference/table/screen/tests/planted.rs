//! The screen against the oracle, on right results and on planted wrong ones.

use fastrand::Rng;

use crate::number::lanes::LANES;
use crate::reference::screen::{ASK, RIGHT};
use crate::reference::table::{Family, TypedOp, oracle};
use crate::reference::test_support::{cases, contract, passes, plain};
use crate::reference::{Batch, Checker, Contract, Operands, Reference, Results, ScreenedBlock};

/// Not a whole number of blocks, so that the last one has padding.
const CASES: usize = 4 * LANES - 7;

struct Case {
    operands: Operands,
    expected: Results,
}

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
fn edge(contract: &Contract, case: &Case, direction: i128) -> i128 {
    let dtype = contract.signature.output(0);
    let (start, (least, greatest)) = (dtype.ordinal(case.expected[0]), dtype.finite_ordinals());
    let is_inside = |steps: i128| {
        let ordinal = start + direction * steps;
        (least..=greatest).contains(&ordinal)
            && passes(
                contract,
                case.operands,
                [dtype.at_ordinal(ordinal), case.expected[1]],
            )
    };
    let mut inside = 0;
    let mut outside = 1;
    while is_inside(outside) {
        (inside, outside) = (outside, outside * 8);
    }
    while outside - inside > 1 {
        let middle = (inside + outside) / 2;
        *(if is_inside(middle) {
            &mut inside
        } else {
            &mut outside
        }) = middle;
    }
    start + direction * inside
}

fn planted(plant: Plant, contract: &Contract, case: &Case) -> Results {
    let (dtype, [first, second]) = (contract.signature.output(0), case.expected);
    let with_sign = |magnitude: u64| magnitude | first & dtype.sign_bit();
    let first = match plant {
        Plant::Nothing => first,
        Plant::LastInside(direction) => dtype.at_ordinal(edge(contract, case, direction)),
        Plant::FirstOutside(direction) => {
            dtype.at_ordinal(edge(contract, case, direction) + direction)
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
fn compare(contract: &Contract, batch: &Batch, cases: &[Case]) -> Result<(), String> {
    let Contract {
        label, signature, ..
    } = contract;
    let mut screen = contract.reference.screen(contract);
    let mut screened = ScreenedBlock::default();
    let mut wrong = Vec::new();
    for (block, cases) in cases.chunks(LANES).enumerate() {
        let all_right = screen.check(batch, block, &mut screened);
        assert_eq!(all_right, screened.answers == [RIGHT; LANES], "{label}");
        for ((lane, case), answer) in (block * LANES..).zip(cases).zip(screened.answers) {
            let accepted = passes(contract, case.operands, batch.results(lane));
            if answer != ASK && accepted != (answer == RIGHT) {
                let call = contract.show_call(case.operands);
                let got = signature.show_results(batch.results(lane));
                let wanted = signature.show_results(case.expected);
                return Err(format!(
                    "{call} = {got} for {wanted}: the oracle accepts it: {accepted}, unlike the screen"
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
    assert_eq!(found, wrong, "{label} {}", contract.limits);
    assert_eq!(
        (checker.tally.cases, checker.tally.wrong),
        (cases.len() as u64, wrong.len() as u64),
        "{label}"
    );
    Ok(())
}

fn check_typed_op(typed_op: TypedOp) -> Vec<String> {
    let plain = plain(typed_op);
    let operands = cases(&plain, CASES);
    let cases: Vec<_> = operands
        .iter()
        .map(|&operands| Case {
            operands,
            expected: plain.expected(operands),
        })
        .collect();
    let mut batch = Batch::of(plain.signature, &operands);
    let mut rng = Rng::with_seed(1);
    let mut faults = Vec::new();
    let limited = ["--ulp 0", "--ulp 2.5", "--atol 1e-6", "--rtol 1e-3"]
        .map(|options| contract(typed_op, options));
    for contract in limited
        .iter()
        .filter(|contract| contract.tolerance.is_some())
        .chain([&plain])
    {
        let mut run = |plant_in: &mut dyn FnMut(usize) -> Plant| {
            for (lane, case) in cases.iter().enumerate() {
                batch.set_results(lane, planted(plant_in(lane), contract, case));
            }
            compare(contract, &batch, &cases)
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
                .map(|fault| format!("{} {} {fault}", typed_op.dtype, contract.limits)),
        );
    }
    faults
}

fn check_families(families: &[Family]) {
    let typed_ops = TypedOp::all().filter(|typed_op| families.contains(&typed_op.op.row().family));
    let faults: Vec<_> = typed_ops.flat_map(check_typed_op).collect();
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
    for typed_op in TypedOp::all().filter(|typed_op| typed_op.dtype.name == "f32") {
        let contract = plain(typed_op);
        let mut batch = Batch::of(typed_op.signature(), &cases(&contract, CASES));
        for lane in 0..CASES {
            batch.set_results(lane, oracle::expected(typed_op, batch.operands(lane)));
        }
        let mut checker = Checker::new(&contract, 1);
        assert_eq!(checker.sample(&batch).unwrap(), [], "{typed_op:?}");
        assert!(
            checker.tally.asked <= CASES as u64 / 100,
            "{typed_op:?} asked {} times",
            checker.tally.asked
        );
    }
}
