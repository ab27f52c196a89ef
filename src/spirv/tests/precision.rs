//! The ends of each precision rule, computed from the specification's text with mpmath and none of
//! this crate.

use crate::kernel::{Mode, Plan};
use crate::number::Dtype;
use crate::spirv::Features;
use crate::testing::{DEFAULT, STRICT, buffers, instruction, operands, with_model};

const F32: Dtype = Dtype::F32;
const F16: Dtype = Dtype::F16;

/// An op, its operands, and the least and greatest permitted bits. `STRICT` here adds only
/// NoContraction.
type PermittedEnds = (&'static str, Dtype, &'static str, Mode, [u64; 2]);

const BOUNDS: &[PermittedEnds] = &[
    ("add", F32, "1 0x1p-25", DEFAULT, [0x3f800000, 0x3f800001]),
    (
        "subtract",
        F32,
        "1 0x1p-25",
        DEFAULT,
        [0x3f7fffff, 0x3f800000],
    ),
    (
        "multiply",
        F32,
        "4097 4099",
        DEFAULT,
        [0x4b802001, 0x4b802002],
    ),
    ("multiply", F32, "3 7", DEFAULT, [0x41a80000, 0x41a80000]),
    ("divide", F32, "1 3", STRICT, [0x3eaaaaa9, 0x3eaaaaad]),
    ("divide", F32, "7 7", STRICT, [0x3f7ffffe, 0x3f800001]),
    ("divide", F32, "-10 7", STRICT, [0xbfb6db70, 0xbfb6db6c]),
    ("rsqrt", F32, "3", DEFAULT, [0x3f13cd39, 0x3f13cd3c]),
    ("rsqrt", F32, "4", DEFAULT, [0x3efffffe, 0x3f000001]),
    ("exp", F32, "2.5", DEFAULT, [0x4142eb77, 0x4142eb86]),
    ("exp2", F32, "-3.25", DEFAULT, [0x3dd744f4, 0x3dd74506]),
    ("log", F32, "10", DEFAULT, [0x40135d8b, 0x40135d90]),
    ("log", F32, "1.5", DEFAULT, [0x3ecf9910, 0x3ecf992f]),
    ("log2", F32, "0.375", DEFAULT, [0xbfb51ff5, 0xbfb51ff0]),
    ("log2", F32, "0.75", DEFAULT, [0xbed47fdb, 0xbed47fbc]),
    ("sin", F32, "1", DEFAULT, [0x3f574aa5, 0x3f578aa4]),
    ("cos", F32, "3", DEFAULT, [0xbf7d9025, 0xbf7d5026]),
    ("atan", F32, "2", DEFAULT, [0x3f8da70d, 0x3f8dc70c]),
    ("atan2", F32, "1 -2", DEFAULT, [0x402b5374, 0x402b7373]),
    (
        "fma",
        F32,
        "4097 4099 -16000000",
        DEFAULT,
        [0x4941c020, 0x4941c040],
    ),
    ("fract", F32, "-0x1p-25", DEFAULT, [0x3f7fffff, 0x3f800000]),
    ("ldexp", F32, "3 4", DEFAULT, [0x42400000, 0x42400000]),
    ("add", F16, "1 0x1p-12", DEFAULT, [0x3c00, 0x3c01]),
    ("subtract", F16, "1 0x1p-12", DEFAULT, [0x3bff, 0x3c00]),
    ("multiply", F16, "65 67", DEFAULT, [0x6c40, 0x6c41]),
    ("multiply", F16, "3 7", DEFAULT, [0x4d40, 0x4d40]),
    ("divide", F16, "1 3", STRICT, [0x3553, 0x3557]),
    ("divide", F16, "7 7", STRICT, [0x3bfe, 0x3c01]),
    ("divide", F16, "-10 7", STRICT, [0xbdb9, 0xbdb5]),
    ("rsqrt", F16, "3", DEFAULT, [0x389d, 0x38a0]),
    ("rsqrt", F16, "4", DEFAULT, [0x37fe, 0x3801]),
    ("exp", F16, "2.5", DEFAULT, [0x4a12, 0x4a1d]),
    ("exp2", F16, "-3.25", DEFAULT, [0x2eb3, 0x2ec1]),
    ("log", F16, "10", DEFAULT, [0x4098, 0x409d]),
    ("log", F16, "1.5", DEFAULT, [0x365d, 0x369c]),
    ("log2", F16, "0.375", DEFAULT, [0xbdab, 0xbda6]),
    ("log2", F16, "0.75", DEFAULT, [0xb6c3, 0xb684]),
    ("sin", F16, "1", DEFAULT, [0x3aac, 0x3acb]),
    ("cos", F16, "3", DEFAULT, [0xbbfb, 0xbbdc]),
    ("atan", F16, "2", DEFAULT, [0x3c69, 0x3c72]),
    ("atan2", F16, "1 -2", DEFAULT, [0x4157, 0x4160]),
    ("fma", F16, "65 67 -4000", DEFAULT, [0x5d80, 0x5d98]),
    ("fract", F16, "-0x1p-12", DEFAULT, [0x3bff, 0x3c00]),
    ("ldexp", F16, "3 4", DEFAULT, [0x5200, 0x5200]),
];

/// The reach of each formula as the specification writes it. Equivalent formulas may reach further.
const FORMULAS: &[PermittedEnds] = &[
    ("sqrt", F32, "3", DEFAULT, [0x3fddb3d3, 0x3fddb3db]),
    ("sqrt", F16, "3", DEFAULT, [0x3ee9, 0x3ef2]),
    ("pow", F32, "3 2.5", DEFAULT, [0x41796a3f, 0x41796a66]),
    ("tan", F32, "1", DEFAULT, [0x3fc70d55, 0x3fc7a4f1]),
    ("asin", F32, "0.5", DEFAULT, [0x3f05fa90, 0x3f061a93]),
    ("acos", F32, "0.5", DEFAULT, [0x3f85fa91, 0x3f861a92]),
    ("sinh", F32, "2", DEFAULT, [0x40681e74, 0x40681e82]),
    ("cosh", F32, "2", DEFAULT, [0x4070c7c9, 0x4070c7d7]),
    ("tanh", F32, "2", DEFAULT, [0x3f76ca72, 0x3f76ca94]),
    ("asinh", F32, "2", DEFAULT, [0x3fb8c908, 0x3fb8c910]),
    ("acosh", F32, "2", DEFAULT, [0x3fa89210, 0x3fa89217]),
    ("atanh", F32, "0.5", DEFAULT, [0x3f0c9f50, 0x3f0c9f58]),
    ("pow", F16, "3 2.5", DEFAULT, [0x4bb8, 0x4bdf]),
    ("tan", F16, "1", DEFAULT, [0x3e14, 0x3e62]),
    ("asin", F16, "0.5", DEFAULT, [0x382a, 0x3837]),
    ("acos", F16, "0.5", DEFAULT, [0x3c2b, 0x3c36]),
    ("sinh", F16, "2", DEFAULT, [0x433c, 0x4346]),
    ("cosh", F16, "2", DEFAULT, [0x4381, 0x438b]),
    ("tanh", F16, "2", DEFAULT, [0x3baa, 0x3bc3]),
    ("asinh", F16, "2", DEFAULT, [0x3dc2, 0x3dca]),
    ("acosh", F16, "2", DEFAULT, [0x3d41, 0x3d48]),
    ("atanh", F16, "0.5", DEFAULT, [0x3861, 0x3869]),
];

/// Checks that both ends are permitted, and that the results `beyond(width)` steps past them are
/// not.
fn check(&(op, dtype, case, mode, ends): &PermittedEnds, beyond: fn(i128) -> i128) {
    let kernel = instruction(op, dtype);
    let operands = operands(&kernel, case);
    let plan = Plan::alone(buffers(&kernel, mode), operands);
    let [low, high] = ends.map(|bits| dtype.ordinal(bits));
    let steps = beyond(high - low);
    let tried = [low - steps, low, high, high + steps].map(|ordinal| dtype.at_ordinal(ordinal));
    let forbidden = with_model(&kernel, Features::default(), &plan, |model| {
        tried.map(|bits| model.forbids(operands, [bits, 0]))
    });
    assert_eq!(
        forbidden,
        [true, false, false, true],
        "{op} {dtype} of {case}"
    );
}

#[test]
fn each_bound_ends_at_its_last_permitted_bits() {
    BOUNDS.iter().for_each(|row| check(row, |_| 1));
}

#[test]
fn each_inherited_bound_holds_its_formula_and_not_much_more() {
    FORMULAS
        .iter()
        .for_each(|row| check(row, |width| 6 * width));
}
