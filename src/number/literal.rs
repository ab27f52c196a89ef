//! What C, GLSL, MSVC and Python put around a number, taken off.

use super::Dtype;

/// Each with the dtype that it gives a literal. The first that fits counts.
const FLOAT_SUFFIXES: [(&str, Dtype); 9] = [
    ("bf16", Dtype::BF16),
    ("f16", Dtype::F16),
    ("f32", Dtype::F32),
    ("f64", Dtype::F64),
    ("hf", Dtype::F16),
    ("lf", Dtype::F64),
    ("f", Dtype::F32),
    ("h", Dtype::F16),
    ("l", Dtype::F64),
];
const INTEGER_SUFFIXES: [&str; 11] = [
    "ui64", "i64", "ull", "llu", "ul", "lu", "ll", "us", "u", "l", "s",
];
/// How MSVC's printf starts each; it pads them with zeros, and perhaps an exponent.
const MSVC_SPECIALS: [(&str, &str); 3] = [("1.#inf", "inf"), ("1.#ind", "nan"), ("1.#qnan", "nan")];

pub struct Literal {
    /// In lower case: a decimal, a number that starts with `0x`, `0o` or `0b`, `inf` or `nan`, if
    /// it is well formed.
    pub number: String,
    /// The dtype that the text names. `0.1f` is the f32 nearest to 0.1, whatever it is then
    /// converted to.
    pub dtype: Option<Dtype>,
}

impl Literal {
    pub fn new(text: &str) -> Self {
        let word = text.trim().to_ascii_lowercase().replace('\u{2212}', "-");
        let word = without_digit_separators(&word);
        let (word, numpy_dtype) = match numpy_scalar(&word) {
            Some((inner, dtype)) => (inner, Some(dtype)),
            None => (word.as_str(), None),
        };
        let (sign, unsigned) = word.split_at(usize::from(word.starts_with(['+', '-'])));
        let (number, dtype) = match special(unsigned) {
            Some(name) => (name, None),
            None => without_suffix(unsigned),
        };
        Self {
            number: format!("{sign}{number}"),
            dtype: dtype.or(numpy_dtype),
        }
    }
}

/// `1'000` in C++, and `1_000` in Python.
fn without_digit_separators(word: &str) -> String {
    let is_separator = |index: usize| {
        word[..index].ends_with(|c: char| c.is_ascii_hexdigit())
            && word[index + 1..].starts_with(|c: char| c.is_ascii_hexdigit())
    };
    word.char_indices()
        .filter(|&(index, c)| !("'_".contains(c) && is_separator(index)))
        .map(|(_, c)| c)
        .collect()
}

/// `np.float32(1.5)`, as NumPy prints a scalar.
fn numpy_scalar(word: &str) -> Option<(&str, Dtype)> {
    let (name, inner) = word
        .strip_prefix("np.")?
        .strip_suffix(')')?
        .split_once('(')?;
    Some((inner, name.parse().ok()?))
}

fn special(word: &str) -> Option<&'static str> {
    match word {
        "∞" | "np.inf" | "math.inf" | "float('inf')" => Some("inf"),
        "nan(ind)" | "np.nan" | "math.nan" | "float('nan')" => Some("nan"),
        "float('-inf')" => Some("-inf"),
        _ => MSVC_SPECIALS.into_iter().find_map(|(start, name)| {
            let padding = word.strip_prefix(start)?;
            padding
                .replacen("e+", "", 1)
                .bytes()
                .all(|digit| digit == b'0')
                .then_some(name)
        }),
    }
}

fn without_suffix(word: &str) -> (&str, Option<Dtype>) {
    for (suffix, dtype) in FLOAT_SUFFIXES {
        if let Some(number) = word
            .strip_suffix(suffix)
            .filter(|number| is_float_literal(number))
        {
            return (number, Some(dtype));
        }
    }
    let mut stripped = INTEGER_SUFFIXES
        .into_iter()
        .filter_map(|suffix| word.strip_suffix(suffix));
    (
        stripped
            .find(|number| is_integer_literal(number))
            .unwrap_or(word),
        None,
    )
}

/// As in C, it needs a point or an exponent, and in hex an exponent: the `f` of `0x1f` and of
/// `0x1.8f` is a digit.
fn is_float_literal(word: &str) -> bool {
    let marks: &[char] = if word.starts_with("0x") {
        &['p']
    } else {
        &['.', 'e']
    };
    let is_digit_or_point = |c: char| c.is_ascii_digit() || c == '.';
    word.contains(marks) && word.starts_with(is_digit_or_point) && word.ends_with(is_digit_or_point)
}

/// `010u` is none: C means 8 by it, and a reader 10.
fn is_integer_literal(word: &str) -> bool {
    match word.strip_prefix("0x").or(word.strip_prefix("0b")) {
        Some(digits) => digits.bytes().all(|digit| digit.is_ascii_hexdigit()),
        None => {
            word == "0"
                || (!word.starts_with('0') && word.bytes().all(|digit| digit.is_ascii_digit()))
        }
    }
}
