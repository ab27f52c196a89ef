//! Numbers as text.

use proptest::prelude::*;
use rug::Float;

use crate::number::Dtype;
use crate::reference::test_support::{floats, seeded, values};

#[test]
fn what_is_shown_reads_back() {
    for &dtype in Dtype::ALL {
        for bits in values(dtype) {
            for text in [
                dtype.show_exact(bits),
                dtype.show_operand(bits),
                dtype.show_bits(bits),
            ] {
                assert_eq!(dtype.parse(&text).unwrap(), bits, "{dtype} {text}");
            }
            let text = dtype.show_hex_float(bits);
            assert!(
                dtype.same(dtype.parse(&text).unwrap(), bits),
                "{dtype} {text}"
            );
        }
    }
}

#[test]
fn decimals_are_short() {
    for (dtype, text) in [
        (Dtype::F16, "0.1"),
        (Dtype::F16, "65504"),
        (Dtype::BF16, "3.140625"),
        (Dtype::BF16, "1e30"),
        (Dtype::F32, "0.99999994"),
        (Dtype::F32, "1e12"),
        (Dtype::F64, "1000000000000"),
        (Dtype::F32, "1e-45"),
        // Through f64 this one rounds to its neighbour.
        (Dtype::F32, "7.038531e-26"),
        // A power of two, whose shortest decimal is not the nearest of that length.
        (Dtype::F32, "1.5474251e26"),
        (Dtype::F64, "5e-324"),
        (Dtype::F64, "-0"),
    ] {
        assert_eq!(dtype.show(dtype.parse(text).unwrap()), text);
    }
}

#[test]
fn every_eight_bit_float_is_shown_exactly() {
    for dtype in [Dtype::E4M3, Dtype::E5M2] {
        for bits in (0..256).filter(|&bits| dtype.to_f64(bits).is_finite()) {
            let shown = Float::with_val(200, Float::parse(dtype.show(bits)).unwrap());
            assert_eq!(shown, dtype.to_f64(bits), "{dtype} {bits:#x}");
        }
    }
}

#[test]
fn a_shown_number_reads_back_and_is_exact_where_it_seems_so() {
    let rng = &mut fastrand::Rng::with_seed(1);
    for &dtype in Dtype::ALL {
        for _ in 0..2000 {
            let bits = rng.u64(..) & dtype.mask();
            let text = dtype.show(bits);
            assert!(
                dtype.same(dtype.parse(&text).unwrap(), bits),
                "{dtype} {text}"
            );
            let value = dtype.to_f64(bits);
            if !dtype.is_float() || !value.is_finite() {
                continue;
            }
            let is_written_out = !text.contains(['.', 'e']);
            let is_short = dtype.bits < 32 && format!("{value:e}").len() <= 9;
            if is_short || (is_written_out && value.abs() < 1e15) {
                assert_eq!(text.parse::<f64>().unwrap(), value, "{dtype} {text}");
            }
        }
    }
}

#[test]
fn the_shortest_decimals_in_old_corpora_keep_their_bits() {
    for (dtype, text, bits) in [
        (Dtype::E4M3, "2.2", 0x41),
        (Dtype::E4M3, "0.002", 1),
        (Dtype::BF16, "3.14", 0x4049),
    ] {
        assert_eq!(dtype.parse(text).unwrap(), bits, "{dtype} {text}");
    }
}

#[test]
fn an_operand_shows_a_nans_sign_and_payload() {
    for (bits, text) in [
        (0x7fc0_0000, "nan"),
        (0xffc0_0000, "-nan"),
        (0xff80_0001, "nan:0xff800001"),
    ] {
        assert_eq!(Dtype::F32.show_operand(bits), text);
    }
}

#[test]
fn other_languages_literals_keep_their_meaning() {
    let single_tenth = f64::from(0.1_f32);
    for (texts, value) in [
        (
            &[
                "1.5f", "1.5F", "1.5lf", "1.5hf", "1.5h", "1.5L", "15e-1f", "0x1.8p0f", "1.5f16",
                "1.5_f32",
            ][..],
            1.5,
        ),
        (&["0.1f", ".1f", "np.float32(0.1)"], single_tenth),
        (&["0.1lf", "np.float64(0.1)"], 0.1),
        (&["0x1.8f"], 399.0 / 256.0),
        (
            &[
                "1.#INF",
                "1.#INF00",
                "1.#INF00e+000",
                "np.inf",
                "float('inf')",
                "∞",
                "1e39f",
            ],
            f64::INFINITY,
        ),
        (
            &["-1.#INF", "float('-inf')", "-math.inf"],
            f64::NEG_INFINITY,
        ),
    ] {
        for text in texts {
            assert_eq!(Dtype::F64.parse(text).unwrap(), value.to_bits(), "{text}");
        }
    }
    for (text, bits) in [
        ("1.#QNAN0", 0x7fc0_0000),
        ("-1.#IND00", 0xffc0_0000),
        ("-nan(ind)", 0xffc0_0000),
    ] {
        assert_eq!(Dtype::F32.parse(text).unwrap(), bits, "{text}");
    }
    for text in [
        "31u",
        "31UL",
        "31ull",
        "31us",
        "31i64",
        "0x1f",
        "0x1Fu",
        "0b1'1111",
        "0o37",
        "np.uint8(31)",
    ] {
        assert_eq!(Dtype::U32.parse(text).unwrap(), 31, "{text}");
    }
    assert_eq!(Dtype::U32.parse("0x10b1").unwrap(), 0x10b1);
    assert_eq!(
        Dtype::I32.parse("-0x0b1").unwrap(),
        u64::from(-0xb1_i32 as u32)
    );
}

#[test]
fn a_decimal_beside_a_tie_is_rounded_once() {
    for dtype in floats() {
        let top = dtype.format().unwrap().max_finite();
        for low in values(dtype)
            .into_iter()
            .step_by(61)
            .chain([0, 1, top - 1])
            .filter(|&bits| bits < top)
        {
            let tie = (Float::with_val(600, dtype.to_real(low)) + dtype.to_real(low + 1)) / 2u32;
            let hair = tie.clone() >> 400u32;
            for (value, wanted) in [
                (tie.clone() - &hair, low),
                (tie.clone() + &hair, low + 1),
                (tie, (low + 1) & !1),
            ] {
                let text = value.to_string_radix(10, Some(800));
                assert_eq!(dtype.parse(&text).unwrap(), wanted, "{dtype} {text}");
            }
        }
    }
}

#[test]
fn usual_spellings_are_read() {
    for text in [
        "-1.5",
        " -1.50 ",
        "-15E-1",
        "-.15e+1",
        "\u{2212}1.5",
        "-0x1.8p0",
        "-0X.CP+1",
        "0xBFC00000",
    ] {
        assert_eq!(Dtype::F32.parse(text).unwrap(), 0xbfc0_0000, "{text}");
    }
    for text in ["1000", "+1000", "1_000", "1e3", "1000.0", "0x3e8"] {
        assert_eq!(Dtype::I16.parse(text).unwrap(), 1000, "{text}");
    }
    assert_eq!(Dtype::I16.parse("-0x10").unwrap(), 0xfff0);
    assert_eq!(Dtype::F32.parse("-Infinity").unwrap(), 0xff80_0000);
    assert_eq!(Dtype::F32.parse("-NaN").unwrap(), 0xffc0_0000);
}

#[test]
fn malformed_numbers_are_named() {
    let malformed = [
        "", "-", ".", "1,5", "1 2", "1e", "1.2.3", "--1", "1f", "0x", "0x1p", "0x+1", "0x-1.8p0",
        "nan(1)",
    ];
    let doubtful = [
        "-0x3f800000",
        "0x1ffffffff",
        "0x.p0",
        "1@2",
        "010u",
        "1.5u",
        "1.5ff",
        "1.#J",
        "(1.5)",
        "50%",
        "nan:0x1",
    ];
    for text in malformed.iter().chain(&doubtful) {
        let error = Dtype::F32.parse(text).expect_err(text).to_string();
        assert!(error.contains(&format!("`{text}`")), "{error}");
    }
    for text in [
        "128",
        "-129",
        "1.5",
        "nan",
        "inf",
        "1e999999999",
        "1e-999999999",
        "0x1p-2000000000",
    ] {
        let error = Dtype::I8.parse(text).expect_err(text).to_string();
        assert!(error.contains("from -128 to 127"), "{error}");
    }
}

proptest! {
    #![proptest_config(seeded(4000))]

    #[test]
    fn any_text_gives_a_value_of_the_dtype_or_an_error(
        text in prop_oneof![any::<String>(), "[-+]?(0x)?[0-9a-f_.]{0,20}([ep][-+]?[0-9]{0,22})?", "[-+0-9xXpeinfa._@(), ]{0,8}"],
    ) {
        for dtype in Dtype::ALL {
            for bits in [dtype.parse(&text), dtype.parse_bits(&text)].into_iter().flatten() {
                prop_assert!(bits <= dtype.mask());
            }
        }
    }

    #[test]
    fn decimals_are_read_as_rust_reads_them(text in "-?[0-9]{1,25}\\.[0-9]{0,25}e-?([0-9]{1,2}|3[0-4][0-9])") {
        prop_assert_eq!(Dtype::F64.parse(&text).unwrap(), text.parse::<f64>().unwrap().to_bits());
        prop_assert_eq!(Dtype::F32.parse(&text).unwrap(), u64::from(text.parse::<f32>().unwrap().to_bits()));
    }
}
