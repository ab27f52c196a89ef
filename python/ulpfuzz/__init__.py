"""Finds the inputs on which a kernel's arithmetic is wrong. See `check`."""

from ._check import Error, check

__all__ = ["Error", "check"]
