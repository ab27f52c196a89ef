//! The table of dtypes.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error};
use serde_with::{DeserializeFromStr, SerializeDisplay};

use super::Format;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Float(Format),
    Signed,
    Unsigned,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, SerializeDisplay, DeserializeFromStr,
)]
pub struct Dtype {
    pub kind: Kind,
    pub bits: u32,
    pub name: &'static str,
    /// What NumPy and PyTorch call it.
    pub long_name: &'static str,
    /// The type that a kernel sees.
    pub glsl: &'static str,
}

const fn float(
    name: &'static str,
    long_name: &'static str,
    glsl: &'static str,
    format: Format,
) -> Dtype {
    Dtype {
        kind: Kind::Float(format),
        bits: format.bits(),
        name,
        long_name,
        glsl,
    }
}

const fn integer(
    name: &'static str,
    long_name: &'static str,
    glsl: &'static str,
    kind: Kind,
    bits: u32,
) -> Dtype {
    Dtype {
        kind,
        bits,
        name,
        long_name,
        glsl,
    }
}

macro_rules! dtypes {
    ($($constant:ident = $row:expr;)*) => {
        impl Dtype {
            $(pub const $constant: Dtype = $row;)*
            /// Every dtype that an operand can have.
            pub const ALL: &[Dtype] = &[$(Dtype::$constant),*];
        }
    };
}

dtypes! {
    F32 = float("f32", "float32", "float", Format::ieee(8, 23));
    F64 = float("f64", "float64", "double", Format::ieee(11, 52));
    F16 = float("f16", "float16", "float16_t", Format::ieee(5, 10));
    BF16 = float("bf16", "bfloat16", "float", Format::ieee(8, 7));
    I32 = integer("i32", "int32", "int", Kind::Signed, 32);
    U32 = integer("u32", "uint32", "uint", Kind::Unsigned, 32);
    I64 = integer("i64", "int64", "int64_t", Kind::Signed, 64);
    U64 = integer("u64", "uint64", "uint64_t", Kind::Unsigned, 64);
    I16 = integer("i16", "int16", "int16_t", Kind::Signed, 16);
    U16 = integer("u16", "uint16", "uint16_t", Kind::Unsigned, 16);
    I8 = integer("i8", "int8", "int8_t", Kind::Signed, 8);
    U8 = integer("u8", "uint8", "uint8_t", Kind::Unsigned, 8);
    E4M3 = float("e4m3", "float8_e4m3fn", "uint", Format::without_infinity(4, 3));
    E5M2 = float("e5m2", "float8_e5m2", "uint", Format::ieee(5, 2));
}

impl Dtype {
    /// The result of a comparison; never an operand.
    pub const BOOL: Dtype = integer("bool", "bool", "bool", Kind::Unsigned, 1);

    /// Its row of the table, which is smaller to hold than a copy.
    pub fn as_static(self) -> &'static Dtype {
        Self::ALL
            .iter()
            .find(|dtype| dtype.kind == self.kind && dtype.bits == self.bits)
            .unwrap_or(&Self::BOOL)
    }

    pub fn find(kind: Kind, bits: u32) -> Option<Dtype> {
        Self::ALL
            .iter()
            .copied()
            .find(|dtype| dtype.kind == kind && dtype.bits == bits)
    }

    #[inline(always)]
    pub const fn format(self) -> Option<Format> {
        match self.kind {
            Kind::Float(format) => Some(format),
            _ => None,
        }
    }

    pub const fn is_float(self) -> bool {
        self.format().is_some()
    }

    /// Eight-bit floats only store values: they have casts and no arithmetic.
    pub const fn is_fp8(self) -> bool {
        self.is_float() && self.bits == 8
    }

    /// Whether it is the top of an f32, as bf16 is. A kernel computes in `float`, and the harness
    /// rounds once.
    pub const fn is_widened(self) -> bool {
        self.bits < 32
            && matches!(
                self.kind,
                Kind::Float(Format {
                    exponent_bits: 8,
                    ..
                })
            )
    }

    /// Whether GLSL has this very type. The others travel as their bits in a `uint`.
    pub fn is_native(self) -> bool {
        !(self.is_fp8() || self.is_widened() || self == Self::BOOL)
    }

    /// The float format that a kernel computes in: the dtype's own if GLSL has it, else f32.
    pub fn working_format(self) -> Format {
        self.format()
            .filter(|_| self.is_native())
            .unwrap_or(Format::ieee(8, 23))
    }

    /// The bytes that one value takes in a buffer.
    pub fn storage_bytes(self) -> usize {
        if self.is_native() {
            self.bits as usize / 8
        } else {
            4
        }
    }

    #[inline(always)]
    pub const fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    #[inline(always)]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits - 1)
    }

    #[inline(always)]
    pub const fn sign_extend(self, bits: u64) -> i64 {
        (bits << (64 - self.bits)) as i64 >> (64 - self.bits)
    }

    /// An integer's distance from zero.
    #[inline(always)]
    pub const fn magnitude(self, bits: u64) -> u64 {
        if matches!(self.kind, Kind::Signed) {
            self.sign_extend(bits).unsigned_abs()
        } else {
            bits
        }
    }

    /// The value's place in order. For integers that is the value; -0 lies just below +0, and NaN
    /// past the ends.
    #[inline(always)]
    pub fn ordinal(self, bits: u64) -> i128 {
        match self.kind {
            Kind::Unsigned => bits.into(),
            Kind::Signed => self.sign_extend(bits).into(),
            Kind::Float(_) if bits & self.sign_bit() == 0 => bits.into(),
            Kind::Float(_) => -1 - i128::from(bits ^ self.sign_bit()),
        }
    }

    /// The inverse of [`Self::ordinal`]. Integers wrap.
    #[inline(always)]
    pub fn at_ordinal(self, ordinal: i128) -> u64 {
        let bits = if self.is_float() && ordinal < 0 {
            (-1 - ordinal) as u64 | self.sign_bit()
        } else {
            ordinal as u64
        };
        bits & self.mask()
    }

    /// The ordinals of the least and greatest finite values.
    pub fn finite_ordinals(self) -> (i128, i128) {
        match self.kind {
            Kind::Unsigned => (0, self.mask().into()),
            Kind::Signed => (
                -i128::from(self.sign_bit()),
                i128::from(self.sign_bit() - 1),
            ),
            Kind::Float(format) => (
                -1 - i128::from(format.max_finite()),
                format.max_finite().into(),
            ),
        }
    }

    /// Exact, except for integers past 2^53.
    #[inline(always)]
    pub fn to_f64(self, bits: u64) -> f64 {
        match self.kind {
            Kind::Float(format) => format.decode(bits),
            Kind::Signed => self.sign_extend(bits) as f64,
            Kind::Unsigned => bits as f64,
        }
    }

    /// Floats round to nearest even; integers truncate, then wrap.
    pub fn nearest(self, value: f64) -> u64 {
        match self.kind {
            Kind::Float(format) => format.encode(value),
            _ => self.at_ordinal(value as i128),
        }
    }

    /// Equality of results: every NaN equals every other, and the two zeros differ.
    pub fn same(self, left: u64, right: u64) -> bool {
        left == right || (self.to_f64(left).is_nan() && self.to_f64(right).is_nan())
    }

    pub fn is_subnormal(self, bits: u64) -> bool {
        self.format().is_some_and(|format| {
            (1..1 << format.fraction_bits).contains(&(bits & !self.sign_bit()))
        })
    }

    /// The value with a subnormal replaced by the zero of its sign.
    pub fn flushed(self, bits: u64) -> u64 {
        if self.is_subnormal(bits) {
            bits & self.sign_bit()
        } else {
            bits
        }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name)
    }
}

impl FromStr for Dtype {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let name = text.trim().to_ascii_lowercase();
        Self::ALL
            .iter()
            .copied()
            .find(|dtype| dtype.name == name || dtype.long_name == name)
            .with_context(|| {
                let names: Vec<_> = Self::ALL.iter().map(|dtype| dtype.name).collect();
                format!("unknown dtype `{text}`; choose from {}", names.join(", "))
            })
    }
}
