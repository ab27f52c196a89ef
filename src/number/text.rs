//! Values as people read and type them.

use anyhow::{Context, Result, bail, ensure};
use rug::Float;
use rug::float::Round;

use super::literal::Literal;
use super::{Dtype, Format, to_odd};

/// Longer than the exact decimal expansion of any f64.
const MAX_NUMBER_LENGTH: usize = 4096;
/// As many significant digits as an f32 may take.
const SHORT_DIGITS: usize = 9;
/// Whole numbers below this are written out exactly.
const LONG_WHOLE: f64 = 1e10;
/// Stands before the bits of a NaN that has a payload.
const NAN_PREFIX: &str = "nan:";

impl Dtype {
    /// Reads a decimal, a hex float such as `0x1.8p3`, `inf`, `nan`, or bits in hex such as
    /// `0x42240000`, also as C, GLSL, MSVC and Python spell them.
    pub fn parse(self, text: &str) -> Result<u64> {
        ensure!(
            text.len() <= MAX_NUMBER_LENGTH,
            "a number may have at most {MAX_NUMBER_LENGTH} characters"
        );
        let Literal {
            number: word,
            dtype: written_as,
        } = Literal::new(text);
        if let Some(digits) = word.strip_prefix(NAN_PREFIX) {
            let nan = self
                .parse_bits(digits)
                .ok()
                .filter(|&bits| self.to_f64(bits).is_nan());
            return nan
                .with_context(|| format!("`{text}` does not give the bits of a NaN of {self}"));
        }
        let is_hex_word = word.contains("0x") && !word.contains(['.', 'p']);
        if is_hex_word && word.starts_with("0x") {
            return self.parse_bits(&word);
        }
        ensure!(
            !(is_hex_word && self.is_float()),
            "`{text}` is neither bits, which start with 0x, nor a hex float, which has a point or an exponent (-0x1p4)"
        );
        let mut value = parse_real(&word).with_context(|| {
            format!(
                "`{text}` is not a number; write a decimal (1.5), a hex float (0x1.8p0), bits (0x3fc00000), inf or nan"
            )
        })?;
        if let Some(format) = written_as.and_then(Dtype::format) {
            value = Float::with_val(64, format.decode(format.round_real(&value, Round::Nearest)));
        }
        match self.format() {
            Some(format) if value.is_nan() && word.starts_with('-') => {
                Ok(format.nan() | format.sign_bit())
            }
            Some(format) => Ok(format.round_real(&value, Round::Nearest)),
            None => {
                let (least, greatest) = self.finite_ordinals();
                let fits = value.is_integer() && value >= least && value <= greatest;
                let whole = fits.then(|| value.to_integer()?.to_i128()).flatten();
                whole.map(|whole| self.at_ordinal(whole)).with_context(|| {
                    format!("`{text}` does not fit {self}, which holds whole numbers from {least} to {greatest}")
                })
            }
        }
    }

    /// Reads bits in hex, with or without `0x`.
    pub fn parse_bits(self, text: &str) -> Result<u64> {
        let word = text.trim().to_ascii_lowercase();
        let digits = word
            .strip_prefix("0x")
            .map_or(&*word, |digits| digits.trim_end_matches(['u', 'l']));
        match u64::from_str_radix(digits, 16) {
            Ok(bits) if bits <= self.mask() && !digits.starts_with('+') => Ok(bits),
            _ => bail!(
                "`{text}` is not a hex word of {} bits, as {self} needs",
                self.bits
            ),
        }
    }

    /// A decimal that reads back as this value: the exact one if that is short, or if the dtype has
    /// only 8 bits, and else the shortest. The shortest alone would call the e4m3 2.25 `2.2`. Every
    /// NaN is `nan`.
    pub fn show(self, bits: u64) -> String {
        let Some(format) = self.format() else {
            return self.ordinal(bits).to_string();
        };
        let value = format.decode(bits);
        if value.is_nan() {
            return "nan".into();
        }
        if value.fract() == 0.0 && value.abs() < LONG_WHOLE {
            return format!("{value}");
        }
        let is_exact =
            self.is_fp8() || (self.bits < 32 && Dtype::F64.digits(value.to_bits()) <= SHORT_DIGITS);
        let decimal = if is_exact {
            value
        } else {
            shortest(format, value).0
        };
        // Written out, the zeros that end a large rounded number would pass for its digits.
        if decimal != value && decimal.abs() >= LONG_WHOLE {
            return format!("{decimal:e}");
        }
        format!("{decimal:?}").trim_end_matches(".0").into()
    }

    /// As [`Self::show`], but with a NaN's sign and payload, on which a kernel's result may depend:
    /// `-nan`, or all its bits, as in `nan:0x7f800001`.
    pub fn show_operand(self, bits: u64) -> String {
        if self.has_nan_payload(bits) {
            format!("{NAN_PREFIX}{}", self.show_bits(bits))
        } else if self.to_f64(bits).is_nan() && bits & self.sign_bit() != 0 {
            "-nan".into()
        } else {
            self.show(bits)
        }
    }

    /// Whether it is a NaN other than the two that `nan` and `-nan` name.
    pub fn has_nan_payload(self, bits: u64) -> bool {
        self.format().is_some_and(|format| {
            format.decode(bits).is_nan() && bits & !self.sign_bit() != format.nan()
        })
    }

    /// Text that [`Self::parse`] turns back into these very bits, a NaN's sign and payload too.
    pub fn show_exact(self, bits: u64) -> String {
        let unusual_nan = self
            .format()
            .is_some_and(|format| format.decode(bits).is_nan() && bits != format.nan());
        if unusual_nan {
            self.show_bits(bits)
        } else {
            self.show(bits)
        }
    }

    pub fn show_bits(self, bits: u64) -> String {
        format!(
            "0x{bits:0digits$x}",
            digits = self.bits.div_ceil(4) as usize
        )
    }

    /// C's `%a`, with subnormals normalised.
    pub fn show_hex_float(self, bits: u64) -> String {
        let value = self.to_f64(bits);
        if !self.is_float() || !value.is_finite() || value == 0.0 {
            return self.show(bits);
        }
        let (significand, exponent) = libm::frexp(value);
        let fraction = format!(".{:013x}", significand.to_bits() << 12 >> 12);
        let sign = if value < 0.0 { "-" } else { "" };
        format!(
            "{sign}0x1{}p{:+}",
            fraction.trim_end_matches('0').trim_end_matches('.'),
            exponent - 1
        )
    }

    /// How many significant digits it takes to name the value.
    pub fn digits(self, bits: u64) -> usize {
        match self.format() {
            Some(format) => shortest(format, format.decode(bits)).1,
            None => self
                .ordinal(bits)
                .unsigned_abs()
                .to_string()
                .trim_end_matches('0')
                .len(),
        }
    }
}

/// The decimal with fewest digits that rounds to `value`, and how many it has.
fn shortest(format: Format, value: f64) -> (f64, usize) {
    let native = if format.bits() == 32 {
        format!("{:e}", value as f32)
    } else {
        format!("{value:e}")
    };
    let at_most = native
        .bytes()
        .take_while(|&c| c != b'e')
        .filter(u8::is_ascii_digit)
        .count();
    // Rust's own text is already the shortest for its two formats.
    let fewer = if format.bits() < 32 { 1..at_most } else { 0..0 };
    fewer
        .filter_map(|digits| Some((format!("{value:.0$e}", digits - 1).parse().ok()?, digits)))
        .find(|&(decimal, _)| format.round(decimal) == value)
        .unwrap_or_else(|| (native.parse().unwrap_or(value), at_most))
}

fn parse_real(word: &str) -> Option<Float> {
    // MPFR skips blanks inside a number, which would turn "1 2" into 12, and has notations of its
    // own.
    if word.contains(|c: char| c.is_whitespace() || c == '@' || c == '(') {
        return None;
    }
    for (prefix, radix) in [("0b", 2), ("0o", 8)] {
        if let Some((sign @ ("" | "+" | "-"), digits)) = word.split_once(prefix) {
            let whole = u64::from_str_radix(digits, radix)
                .ok()
                .filter(|_| !digits.starts_with('+'))?;
            return parse_real(&format!("{sign}{whole}"));
        }
    }
    let Some((sign @ ("" | "+" | "-"), hex)) = word.split_once("0x") else {
        return Some(to_odd(256, Float::parse(word).ok()?));
    };
    let (digits, exponent) = hex.split_once('p').unwrap_or((hex, "0"));
    if digits.starts_with(['+', '-']) {
        return None;
    }
    // A wider shift could leave MPFR's own range, where a tiny number would pass for zero.
    let exponent = exponent.parse::<i32>().ok()?.clamp(-1 << 20, 1 << 20);
    Some(to_odd(256, Float::parse_radix(format!("{sign}{digits}"), 16).ok()?) << exponent)
}
