"""Integer ops on Python's unbounded integers. The caller wraps the results."""

import math
import operator
from fractions import Fraction

from dtypes import Integer

DIVISIONS = {
    "floor_divide": operator.floordiv,
    "remainder": operator.mod,
    "divmod": divmod,
    "trunc_divide": lambda a, b: math.trunc(Fraction(a, b)),
    "ceil_divide": lambda a, b: math.ceil(Fraction(a, b)),
    "fmod": lambda a, b: a - b * math.trunc(Fraction(a, b)),
}


def functions(dtype: Integer) -> dict:
    return DIVISIONS | {
        "add": operator.add,
        "subtract": operator.sub,
        "multiply": operator.mul,
        "multiply_high": lambda a, b: a * b >> dtype.width,
        "negative": operator.neg,
        "abs": abs,
        "sign": lambda a: (a > 0) - (a < 0),
        "minimum": lambda a, b: min(a, b),
        "maximum": lambda a, b: max(a, b),
        "clip": lambda a, b, c: min(max(a, b), c),
        "left_shift": operator.lshift,
        "right_shift": operator.rshift,
        "pow": lambda a, b: pow(a, b, 1 << dtype.width),
    }


def admits(op: str, dtype: Integer, *operands: int) -> bool:
    if op in DIVISIONS:
        return operands[1] != 0 and operands != (dtype.least, -1)
    if op.endswith("_shift"):
        return 0 <= operands[1] < dtype.width
    return op != "pow" or operands[1] >= 0
