//! Rounding a real number to a format, in each direction, around the points where the answer
//! changes.

use rug::Float;
use rug::float::Round;

use crate::number::Dtype;
use crate::reference::test_support::{floats, values};

/// A value's bits and the gap above it, for positive values whose next is finite too.
fn gaps(dtype: Dtype) -> impl Iterator<Item = (u64, Float)> {
    let top = dtype.format().unwrap().max_finite();
    let sample = values(dtype)
        .into_iter()
        .step_by(if dtype.is_fp8() { 1 } else { 7 });
    let lows = sample
        .chain([0, 1, 2, top - 1])
        .filter(move |&bits| bits < top);
    lows.map(move |bits| (bits, dtype.to_real(bits + 1) - dtype.to_real(bits)))
}

#[test]
fn a_real_between_two_values_goes_to_the_right_one() {
    let hair = Float::with_val(200, 1) >> 100u32;
    for dtype in floats() {
        let format = dtype.format().unwrap();
        for (low, gap) in gaps(dtype) {
            let high = low + 1;
            let shares = [
                (hair.clone(), low),
                (0.5 - hair.clone(), low),
                (0.5 + hair.clone(), high),
            ];
            for (share, nearest) in shares
                .into_iter()
                .chain([(Float::with_val(200, 0.5), high & !1)])
            {
                let value = share * &gap + dtype.to_real(low);
                let directions = [Round::Nearest, Round::Zero, Round::Down, Round::Up];
                let up = directions.map(|round| format.round_real(&value, round));
                assert_eq!(up, [nearest, low, low, high], "{dtype} {value}");
                let down = directions
                    .map(|round| format.round_real(&value.as_neg(), round) ^ dtype.sign_bit());
                assert_eq!(down, [nearest, low, high, low], "{dtype} -{value}");
            }
        }
    }
}

#[test]
fn overflow_stops_at_the_largest_value_only_toward_zero() {
    let huge = Float::with_val(53, 1) << 5000u32;
    for format in floats().filter_map(Dtype::format) {
        let got = [Round::Nearest, Round::Up, Round::Down, Round::Zero]
            .map(|round| format.round_real(&huge, round));
        assert_eq!(
            got,
            [
                format.overflow(),
                format.overflow(),
                format.max_finite(),
                format.max_finite()
            ]
        );
    }
}
