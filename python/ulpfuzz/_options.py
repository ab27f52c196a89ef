"""Writes Python's values as the command line has them. The binary says which options exist, and what they take."""

from __future__ import annotations

import numbers
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

StrPath = str | os.PathLike[str]
# A framework's dtype has no type that can be named without importing the framework.
Value = Any


def texts(keyword: str, value: Value) -> list[str]:
    """A list gives several values, and a dict one `NAME=VALUE` for each key."""
    __tracebackhide__ = True
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [f"{name}={bounds_or_text(keyword, each)}" for name, each in value.items()]
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return [text(keyword, each) for each in value]
    return [text(keyword, value)]


def bounds_or_text(keyword: str, value: Value) -> str:
    __tracebackhide__ = True
    if isinstance(value, tuple | list):
        return "..".join(text(keyword, bound) for bound in value)
    return text(keyword, value)


def text(keyword: str, value: Value) -> str:
    __tracebackhide__ = True
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, str | numbers.Number):
        return str(value)
    if isinstance(value, os.PathLike):
        # A bare word would name a built-in kernel, or a program on PATH.
        return os.path.join(os.curdir, os.fspath(value))
    if isinstance(value, type | np.dtype):
        return str(np.dtype(value).name)
    if type(value).__name__ == "dtype":
        return str(value).removeprefix("torch.")
    raise TypeError(f"`{keyword}` takes text, a number, a path or a dtype, and is given {value!r}")
