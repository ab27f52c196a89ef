"""Joins the references: for an op and a dtype, the types, the domain and the function."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import elementary
import exact
import integers
from dtypes import BOOL, DTYPES, Dtype, Float, Integer

TESTS = {
    "equal": operator.eq,
    "not_equal": operator.ne,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "isnan": math.isnan,
    "isinf": math.isinf,
}


@dataclass
class Meaning:
    inputs: list[Dtype]
    outputs: list[Dtype]
    function: Callable
    admits: Callable[..., bool] = lambda *_: True


def arity(op: str) -> int:
    binary = {*integers.DIVISIONS, *TESTS, "divide", "ieee_remainder", "add", "subtract", "multiply", "multiply_high"}
    binary |= {"copysign", "minimum", "maximum", "fmin", "fmax", "nextafter", "left_shift", "right_shift"}
    binary |= {"pow", "hypot", "atan2"}
    return 3 if op in ("fma", "clip") else 2 if op in binary - {"isnan", "isinf"} else 1


def meaning(op: str, dtype: Dtype) -> Meaning:
    """Raises KeyError for an op that has no reference."""
    if op.startswith("to_"):
        target = DTYPES[op.removeprefix("to_")]
        if isinstance(target, Float):
            return Meaning([dtype], [target], lambda a: a)
        return Meaning([dtype], [target], lambda a: a, lambda a: math.isfinite(a) and target.holds(math.trunc(a)))
    inputs = [dtype, DTYPES["i32"]] if op == "ldexp" else [dtype] * arity(op)
    if op in TESTS:
        return Meaning(inputs, [BOOL], TESTS[op])
    outputs = {"divmod": [dtype, dtype], "modf": [dtype, dtype], "frexp": [dtype, DTYPES["i32"]]}.get(op, [dtype])
    if isinstance(dtype, Integer):
        return Meaning(inputs, outputs, integers.functions(dtype)[op], lambda *case: integers.admits(op, dtype, *case))
    return Meaning(inputs, outputs, (exact.functions(dtype) | elementary.functions(dtype))[op])
