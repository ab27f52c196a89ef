"""Transcendental ops on mpmath. NumPy decides for zeros, infinities and NaN."""

import math
from fractions import Fraction

import mpmath as mp
import numpy as np
from dtypes import Float, Real
from exact import is_plain

# Past 2 to this power, either way, every format has overflowed or reached zero.
REACH = 1200


def as_real(value) -> Real:
    if isinstance(value, mp.mpc):
        return math.nan
    if not mp.isfinite(value) or not value:
        return float(value)
    if abs(mp.mag(value)) > REACH:
        return math.copysign(math.inf if mp.mag(value) > 0 else 0, mp.sign(value))
    significand, exponent = mp.frexp(value)
    return int(mp.ldexp(significand, mp.mp.prec)) * Fraction(2) ** (exponent - mp.mp.prec)


def true_value(dtype: Float, formula, operands: tuple[float, ...]) -> Real:
    """A value that rounds as the true one does."""
    with mp.workprec(256):
        value = as_real(formula(*map(mp.mpf, operands)))
    doubt = Fraction(1, 1 << 150)
    if isinstance(value, float) or dtype.encode(value * (1 - doubt)) == dtype.encode(value * (1 + doubt)):
        return value
    # Beside a tie, a term as small as 2^-2200 may decide. What is nearer than 2^-2800 is the tie itself.
    with mp.workprec(3000):
        value = formula(*map(mp.mpf, operands))
    with mp.workprec(2800):
        return as_real(+value)


def power(a, b):
    if a < 0 and not mp.isint(b):
        return mp.nan
    return mp.exp(b * mp.log(abs(a))) * (-1 if a < 0 and int(b) % 2 else 1)


def gelu(a):
    # mpmath's erfc fails on huge operands; past 60 the gate is within 2^-2600 of 0 or 1.
    return a * mp.ncdf(max(-60, min(a, 60)))


def gelu_tanh(a):
    inner = mp.sqrt(2 / mp.pi) * (a + mp.mpf("0.044715") * a**3)
    # 1 + tanh(u) cancels, and e^u / cosh(u) is the same.
    inner = max(-2000, min(inner, 2000))
    return a * mp.exp(inner) / mp.cosh(inner) / 2


def gated(a: float) -> float:
    return -0.0 if a == -math.inf else a


FORMULAS = {
    "exp": (mp.exp, np.exp),
    "exp2": (lambda a: mp.exp(a * mp.ln2), np.exp2),
    "expm1": (mp.expm1, np.expm1),
    "log": (mp.log, np.log),
    "log2": (lambda a: mp.log(a) / mp.ln2, np.log2),
    "log10": (mp.log10, np.log10),
    "log1p": (lambda a: mp.log(mp.fadd(1, a, exact=True)), np.log1p),
    "pow": (power, np.power),
    "cbrt": (lambda a: mp.sign(a) * mp.cbrt(abs(a)), np.cbrt),
    "erf": (mp.erf, math.erf),
    "sin": (mp.sin, np.sin),
    "cos": (mp.cos, np.cos),
    "tan": (mp.tan, np.tan),
    "asin": (mp.asin, np.arcsin),
    "acos": (mp.acos, np.arccos),
    "atan": (mp.atan, np.arctan),
    "atan2": (mp.atan2, np.arctan2),
    "sinh": (mp.sinh, np.sinh),
    "cosh": (mp.cosh, np.cosh),
    "tanh": (mp.tanh, np.tanh),
    "asinh": (mp.asinh, np.arcsinh),
    "acosh": (mp.acosh, np.arccosh),
    "atanh": (mp.atanh, np.arctanh),
    "sigmoid": (mp.sigmoid, lambda a: 1 / (1 + np.exp(-a))),
    "softplus": (lambda a: mp.log1p(mp.exp(a)), lambda a: np.logaddexp(0, a)),
    "silu": (lambda a: a * mp.sigmoid(a), gated),
    "gelu": (gelu, gated),
    "gelu_tanh": (gelu_tanh, gated),
}


def functions(dtype: Float) -> dict:
    def function(formula, special):
        return lambda *operands: (
            true_value(dtype, formula, operands) if all(map(is_plain, operands)) else float(special(*operands))
        )

    return {op: function(*pair) for op, pair in FORMULAS.items()}
