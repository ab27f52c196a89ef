"""`check`, which hands its arguments to the ulpfuzz binary."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

from . import _binary
from ._caller import Caller
from ._options import StrPath, Value, texts


class Error(Exception):
    """The check could not be done: an argument is wrong, or some of the work was not tested."""

    __module__ = "ulpfuzz"


def check(
    kernel: Callable[..., Any] | StrPath | Sequence[StrPath] = (),
    *,
    forms: Sequence[str] | None = None,
    corpus: StrPath | None = None,
    json: bool = False,
    no_config: bool = True,
    **options: Value,
) -> str:
    """Searches for about a second for inputs on which `kernel` is wrong, and returns the report if there are none.

        ulpfuzz.check(lambda a, b: a // b, op="floor_divide", dtype="i32")
        ulpfuzz.check(my_silu, ref="a / (1 + exp(-a))", dtype=torch.float16, backend="torch")

    Args:
        kernel: A function of one-dimensional arrays, which is called in this thread, or a kernel's file. Leave
            it out to give `expr` or `glsl`, or to check the function that `backend` has for the op.
        forms: What a function takes besides whole arrays: "strided", "scalar", both or neither. By default it is
            given strided arrays unless it raises on them.
        corpus: A folder in which to store findings. Those that are accepted there fail no check.
        json: Whether the report is JSON in place of text.
        no_config: Whether ./ulpfuzz.toml is ignored.
        **options: Any option of `ulpfuzz run`, with `_` for `-`. `backend` is "numpy" for a function unless given.

    Raises:
        AssertionError: A result is wrong. The message is the report.
        Error: The check could not be done.
    """
    __tracebackhide__ = True
    caller = None
    if callable(kernel):
        caller = Caller(kernel, forms)
    elif not isinstance(kernel, str | os.PathLike | Sequence):
        raise TypeError(f"a kernel is a function or a path, and this is {kernel!r}")
    elif forms is not None:
        raise Error("`forms` is for a function; a .py file lists its own in FORMS")
    else:
        options["kernel"] = kernel
    keywords = {}
    for keyword, value in options.items():
        keywords[keyword] = texts(keyword, value)
    arguments = {
        "function": caller.name if caller else None,
        "interpreter": sys.executable,
        "corpus": None if corpus is None else os.fspath(corpus),
        "json": json,
        "no_config": no_config,
        "keywords": keywords,
    }
    outcome = _binary.run(arguments, caller)
    if outcome.returncode == 0:
        sys.stderr.write(outcome.stderr)
        return outcome.stdout

    message = (outcome.stdout + outcome.stderr).strip().removeprefix("error: ")
    cause = caller.exception_in(message) if caller else None
    if outcome.returncode == 1:
        raise AssertionError(message) from cause
    raise Error(message or f"ulpfuzz ended with status {outcome.returncode}") from cause
