"""The dtypes, and the conversion between bits and numbers."""

import math
from dataclasses import dataclass
from fractions import Fraction

# A float stands for itself, with its zeros, infinities and NaN. A Fraction is a true value that is yet to be rounded.
Real = float | Fraction


@dataclass(frozen=True)
class Integer:
    width: int
    signed: bool

    @property
    def least(self) -> int:
        return -(1 << (self.width - 1)) if self.signed else 0

    def holds(self, value: int) -> bool:
        return 0 <= value - self.least < 1 << self.width

    def decode(self, bits: int) -> int:
        return bits if self.holds(bits) else bits - (1 << self.width)

    def encode(self, value: Real) -> int:
        return math.trunc(value) % (1 << self.width)


@dataclass(frozen=True)
class Float:
    width: int
    fraction_bits: int
    bias: int
    # The bits of the largest finite value. Overflow gives the next: infinity, or NaN in E4M3.
    largest: int
    has_infinity: bool = True

    @property
    def sign_bit(self) -> int:
        return 1 << (self.width - 1)

    def decode(self, bits: int) -> float:
        magnitude = bits % self.sign_bit
        if magnitude > self.largest:
            value = math.inf if self.has_infinity and magnitude == self.largest + 1 else math.nan
        else:
            exponent, fraction = divmod(magnitude, 1 << self.fraction_bits)
            significand = fraction + (1 << self.fraction_bits if exponent else 0)
            value = math.ldexp(significand, max(exponent, 1) - self.bias - self.fraction_bits)
        return math.copysign(value, -1 if bits & self.sign_bit else 1)

    def encode(self, value: Real) -> int:
        """Rounds once, to nearest even. Every NaN gives the same bits."""
        if isinstance(value, float) and not (math.isfinite(value) and value):
            if math.isnan(value):
                return self.sign_bit - 1
            negative, magnitude = math.copysign(1, value) < 0, self.largest + 1 if value else 0
        else:
            top, bottom = value.as_integer_ratio()
            negative, magnitude = top < 0, min(self._nearest(abs(top), bottom), self.largest + 1)
        is_nan = magnitude == self.sign_bit - 1
        return magnitude | (self.sign_bit if negative and not is_nan else 0)

    def _nearest(self, top: int, bottom: int) -> int:
        if top == 0:
            return 0
        exponent = top.bit_length() - bottom.bit_length()
        exponent -= top << max(-exponent, 0) < bottom << max(exponent, 0)
        exponent = max(exponent, 1 - self.bias)
        shift = self.fraction_bits - exponent
        significand = round(Fraction(top << max(shift, 0), bottom << max(-shift, 0)))
        return ((exponent + self.bias - 1) << self.fraction_bits) + significand


Dtype = Integer | Float

BOOL = Integer(1, signed=False)
DTYPES: dict[str, Dtype] = {
    "f16": Float(16, 10, 15, 0x7BFF),
    "bf16": Float(16, 7, 127, 0x7F7F),
    "f32": Float(32, 23, 127, 0x7F7F_FFFF),
    "f64": Float(64, 52, 1023, 0x7FEF_FFFF_FFFF_FFFF),
    "e4m3": Float(8, 3, 7, 0x7E, has_infinity=False),
    "e5m2": Float(8, 2, 15, 0x7B),
    **{f"{letter}{width}": Integer(width, letter == "i") for letter in "iu" for width in (8, 16, 32, 64)},
}
