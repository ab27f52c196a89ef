"""Float ops with algebraic results, in fractions. NumPy decides for zeros, infinities and NaN."""

import math
from fractions import Fraction

import numpy as np
from dtypes import Float, Real


def is_plain(value: float) -> bool:
    return math.isfinite(value) and value != 0


def unary(formula, special, zero_sign=lambda a: a):
    return lambda a: (formula(Fraction(a)) or math.copysign(0, zero_sign(a))) if is_plain(a) else float(special(a))


def binary(formula, special, zero_sign=lambda a, b: 1):
    def function(a: float, b: float) -> Real:
        if is_plain(a) and is_plain(b):
            return formula(Fraction(a), Fraction(b)) or math.copysign(0, zero_sign(a, b))
        return float(special(a, b))

    return function


def root(square: Fraction) -> Real:
    """The square root to 100 bits or more, and then a half if anything is left, so that it rounds as the true one."""
    if square < 0:
        return math.nan
    scaled = square.numerator * square.denominator << 200
    whole = math.isqrt(scaled)
    return Fraction(2 * whole + (whole * whole != scaled), square.denominator << 101)


def fma(a: float, b: float, c: float) -> Real:
    if not (is_plain(a) and is_plain(b)):
        return a * b + c
    return Fraction(a) * Fraction(b) + Fraction(c) if math.isfinite(c) else c


def choose(pick, nan_wins: bool):
    def function(a: float, b: float) -> float:
        if math.isnan(a) or math.isnan(b):
            return a if math.isnan(a) == nan_wins else b
        return pick(a, b, key=lambda value: (value, math.copysign(1, value)))

    return function


def next_after(dtype: Float, a: float, b: float) -> float:
    if math.isnan(a) or math.isnan(b):
        return math.nan
    if a == b:
        return b
    if a == 0:
        return math.copysign(dtype.decode(1), b)
    return dtype.decode(dtype.encode(a) + (1 if (b > a) == (a > 0) else -1))


def quotient_sign(a: float, b: float) -> float:
    return math.copysign(1, a) * b


floor_divide = binary(lambda a, b: a // b, np.floor_divide, quotient_sign)
remainder = binary(lambda a, b: a % b, np.remainder, lambda a, b: b)
minimum, maximum = choose(min, nan_wins=True), choose(max, nan_wins=True)


def functions(dtype: Float) -> dict:
    return {
        "floor_divide": floor_divide,
        "remainder": remainder,
        "divmod": lambda a, b: (floor_divide(a, b), remainder(a, b)),
        "trunc_divide": binary(lambda a, b: math.trunc(a / b), np.divide, quotient_sign),
        "ceil_divide": binary(lambda a, b: math.ceil(a / b), lambda a, b: -np.floor_divide(-a, b), quotient_sign),
        "fmod": binary(lambda a, b: a - b * math.trunc(a / b), np.fmod, lambda a, b: a),
        "ieee_remainder": binary(lambda a, b: a - b * round(a / b), np.fmod, lambda a, b: a),
        "divide": binary(lambda a, b: a / b, np.divide),
        "add": binary(lambda a, b: a + b, np.add),
        "subtract": binary(lambda a, b: a - b, np.subtract),
        "multiply": binary(lambda a, b: a * b, np.multiply),
        "hypot": binary(lambda a, b: root(a * a + b * b), np.hypot),
        "fma": fma,
        "round": unary(round, np.rint),
        "round_away": unary(lambda a: math.trunc(a + Fraction(1 if a > 0 else -1, 2)), np.rint),
        "floor": unary(math.floor, np.floor),
        "ceil": unary(math.ceil, np.ceil),
        "trunc": unary(math.trunc, np.trunc),
        "fract": unary(lambda a: a % 1, lambda a: a - a, lambda a: 1),
        "reciprocal": unary(lambda a: 1 / a, np.reciprocal),
        "sqrt": unary(root, np.sqrt),
        "rsqrt": unary(lambda a: root(1 / a), lambda a: 1 / np.sqrt(a)),
        "negative": lambda a: -a,
        "abs": abs,
        "sign": lambda a: float(np.sign(a)),
        "copysign": math.copysign,
        "minimum": minimum,
        "maximum": maximum,
        "fmin": choose(min, nan_wins=False),
        "fmax": choose(max, nan_wins=False),
        "clip": lambda a, b, c: minimum(maximum(a, b), c),
        # Any shift past 2200 takes every value out of every format.
        "ldexp": lambda a, b: Fraction(a) * Fraction(2) ** max(-2200, min(b, 2200)) if is_plain(a) else a,
        "frexp": math.frexp,
        "modf": math.modf,
        "nextafter": lambda a, b: next_after(dtype, a, b),
    }
