"""The worker for a function of the process that calls `check`."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import inspect
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from ._worker import LoadedKernel, Worker, describe

# pytest-timeout has SIGALRM.
HANG_SIGNAL = signal.SIGUSR2


class Hang(BaseException):
    """Ends a call that has outlasted the hang limit. It is no `Exception`, so that the function does not catch it."""


class Caller(Worker):
    def __init__(self, function: Callable[..., Any], forms: Sequence[str] | None) -> None:
        super().__init__()
        self.function = function
        self.name = name_of(function)
        self.forms = [forms] if isinstance(forms, str) else forms
        self.hang_limit: float | None = None
        self.exceptions: dict[str, Exception] = {}

    def serve(self, channel: int) -> None:
        """Overflow and division by zero are among the cases, so a warning says nothing, and must not raise."""
        __tracebackhide__ = True
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                super().serve(channel)
        finally:
            for module in self.modules:
                sys.modules.pop(module, None)

    def answer(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        __tracebackhide__ = True
        if method != "run" or self.hang_limit is None:
            return super().answer(method, arguments)
        try:
            with time_limit(self.hang_limit):
                return super().answer(method, arguments)
        except Hang:
            return {"Fault": "Hang"}

    def attach(self, shared: str, hang_limit: float | None) -> None:
        if hang_limit is not None and threading.current_thread() is not threading.main_thread():
            raise RuntimeError("Python can interrupt only its main thread, so leave out `hang_limit`")
        self.map(shared)
        self.hang_limit = hang_limit

    def load(self, path: str, text: str) -> LoadedKernel:
        module = self.new_module()
        vars(module)["kernel"] = self.function
        return {"module": module.__name__, "forms": None if self.forms is None else list(self.forms)}

    def describe(self, error: Exception) -> str:
        description = describe(error)
        self.exceptions[description] = error
        return description

    def exception_in(self, report: str) -> Exception | None:
        """The exception that a report quotes. Others may have been raised for dtypes that were left out."""
        quoted = [description for description in self.exceptions if description in report]
        if not quoted:
            return None
        # The first in the report, and of two that start alike, the one that is quoted whole.
        first = min(quoted, key=lambda description: (report.index(description), -len(description)))
        return self.exceptions[first]


def name_of(function: Callable[..., Any]) -> str:
    """What findings are stored under. Lambdas have no names of their own, so their text tells them apart."""
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", type(function).__qualname__)
    if name.endswith("<lambda>"):
        with contextlib.suppress(OSError, TypeError):
            text = inspect.getsource(function).strip()
            name += "-" + hashlib.sha256(text.encode()).hexdigest()[:8]
    module = getattr(function, "__module__", None) or type(function).__module__
    return f"{module}.{name}".replace(".<locals>", "")


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raises `Hang` in the main thread. A signal, unlike any other means, also ends a sleep or a wait."""
    is_running = True

    def interrupt(*_: object) -> None:
        if is_running:
            raise Hang

    timer = threading.Timer(seconds, signal.pthread_kill, (threading.get_ident(), HANG_SIGNAL))
    previous = signal.signal(HANG_SIGNAL, interrupt)
    try:
        timer.start()
        yield
    finally:
        is_running = False
        timer.cancel()
        timer.join()
        signal.signal(HANG_SIGNAL, previous)
