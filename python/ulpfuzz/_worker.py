"""Calls an array framework for ulpfuzz. It moves raw arrays, and judges nothing.

Requests and replies are lines of JSON on a socket, and arrays lie in shared memory. The binary holds this file's text
and runs it with `python -c`, so it imports nothing of the package.
"""

from __future__ import annotations

import importlib
import itertools
import json
import mmap
import os
import sys
import traceback
import types
from collections.abc import Callable
from typing import Any, TypedDict


class Array(TypedDict):
    """Rows that start `pitch` elements apart, of which `length` are in use."""

    dtype: str
    width: int
    offset: int
    pitch: int
    length: int


class LoadedKernel(TypedDict):
    module: str
    forms: list[str] | None


# Several workers may come and go in one process, and their kernels need names of their own.
MODULE_NUMBERS = itertools.count()


def require(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        remedy = "install it, or name another interpreter with --python"
        raise ImportError(f"{sys.executable} lacks {name} ({error}); {remedy}") from None


class ArrayApi:
    """Takes NumPy arrays of bits to a framework's device and back."""

    def __init__(self, module: str, device: str | None) -> None:
        self.xp, self.np = require(module), require("numpy")
        self.placement = {} if device is None else {"device": self.find(device)}
        self.device: Any = getattr(self.xp.zeros(1, **self.placement), "device", "cpu")

    def find(self, name: str) -> Any:
        info = getattr(self.xp, "__array_namespace_info__", None)
        devices = info().devices() if info else []
        return next((device for device in devices if str(device) == name), name)

    def model(self) -> str | None:
        """What kind of accelerator the device is. None for a CPU, and where the framework does not say."""
        # The standard has no word for it. These are JAX's and SYCL's.
        name = getattr(self.device, "device_kind", None)
        name = name or getattr(getattr(self.device, "sycl_device", self.device), "name", None)
        return name if isinstance(name, str) and name not in ("cpu", str(self.device)) else None

    def send(self, bits: Any, dtype: str) -> Any:
        # A type that NumPy lacks, such as bfloat16, is the framework's to supply, or is known by name after ml_dtypes.
        native = getattr(self.np, dtype, None) or getattr(self.xp, dtype, dtype)
        array = self.xp.asarray(bits.view(native), **self.placement)
        if not self.is_dtype(array.dtype, dtype, bits.itemsize):
            raise TypeError(f"{self.xp.__name__} turns {dtype} into {array.dtype}{self.remedy()}")
        return array

    def is_dtype(self, found: Any, dtype: str, width: int) -> bool:
        """A framework without 64-bit types may narrow them, or give their names to narrower ones."""
        return bool(found == getattr(self.xp, dtype, dtype)) and getattr(found, "itemsize", width) == width

    def remedy(self) -> str:
        return ""

    def fetch(self, result: Any, bits: Any) -> Any:
        return getattr(self.xp, "asnumpy", self.np.asarray)(result).view(bits)


class Jax(ArrayApi):
    def find(self, name: str) -> Any:
        """Takes a platform, such as `cpu`, and perhaps a number, as in `cuda:1`."""
        found = super().find(name)
        if not isinstance(found, str):
            return found
        platform, _, number = name.partition(":")
        return require("jax").devices(platform)[int(number or 0)]

    def remedy(self) -> str:
        return "; 64-bit dtypes need JAX_ENABLE_X64=1"


class Cupy(ArrayApi):
    def model(self) -> str | None:
        return str(self.xp.cuda.runtime.getDeviceProperties(self.device.id)["name"].decode())


class Torch(ArrayApi):
    def model(self) -> str | None:
        name_of = getattr(getattr(self.xp, self.device.type, None), "get_device_name", None)
        return str(name_of(self.device)) if name_of else None

    def send(self, bits: Any, dtype: str) -> Any:
        return self.xp.from_numpy(bits).view(getattr(self.xp, dtype)).to(self.device)

    def fetch(self, result: Any, bits: Any) -> Any:
        return result.detach().cpu().view(getattr(self.xp, bits.name)).numpy()


FRAMEWORKS = {"jax.numpy": Jax, "cupy": Cupy, "torch": Torch}


class Worker:
    def __init__(self) -> None:
        self.modules: dict[str, types.ModuleType] = {}
        self.calls: dict[tuple[str, str], Callable[..., Any]] = {}

    def serve(self, channel: int) -> None:
        """Answers requests until the other end of the socket is closed."""
        __tracebackhide__ = True
        with open(channel, "rb", closefd=False) as requests:
            for line in requests:
                ((method, arguments),) = json.loads(line).items()
                reply = self.answer(method, arguments)
                with open(channel, "wb", closefd=False) as replies:
                    replies.write(json.dumps(reply).encode() + b"\n")

    def answer(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        __tracebackhide__ = True
        try:
            return {"Done": getattr(self, method)(**arguments)}
        except Exception as error:
            return {"Error": self.describe(error)}

    def describe(self, error: Exception) -> str:
        return describe(error)

    def map(self, path: str) -> None:
        with open(path, "r+b") as file:
            self.shared = mmap.mmap(file.fileno(), 0)

    def open(self, module: str, device: str | None) -> dict[str, str | None]:
        self.framework = FRAMEWORKS.get(module, ArrayApi)(module, device)
        package = sys.modules[module.partition(".")[0]]
        version = str(getattr(package, "__version__", "unknown"))
        return {"device": str(self.framework.device), "model": self.framework.model(), "version": version}

    def new_module(self) -> types.ModuleType:
        """torch.compile imports a function's module by name, so a kernel must be in a real one."""
        module = types.ModuleType(f"ulpfuzz_kernel_{next(MODULE_NUMBERS)}")
        vars(module)["xp"] = self.framework.xp
        sys.modules[module.__name__] = module
        self.modules[module.__name__] = module
        return module

    def load(self, path: str, text: str) -> LoadedKernel:
        module = self.new_module()
        module.__file__ = path
        if os.path.isabs(path):
            sys.path.append(os.path.dirname(path))
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))
        if not callable(getattr(module, "kernel", None)):
            raise TypeError("it defines no function `kernel`")
        return {"module": module.__name__, "forms": [str(form) for form in getattr(module, "FORMS", [])]}

    def run(self, kernel: str, call: str, shape: list[int], inputs: list[Array], outputs: list[Array]) -> str | None:
        """Makes shape[0] calls, each on shape[1] rows. Gives the exception, if there is one."""
        __tracebackhide__ = True
        operands = [(self.view(array, shape), array["dtype"]) for array in inputs]
        places = [(self.view(array, shape), array["dtype"]) for array in outputs]
        try:
            if (kernel, call) not in self.calls:
                self.calls[kernel, call] = eval(call, vars(self.modules[kernel]))
            function, send = self.calls[kernel, call], self.framework.send
            for turn in range(shape[0]):
                rows = function(*[send(bits[turn].copy(), dtype) for bits, dtype in operands])
                for row, results in enumerate(rows):
                    self.store(results, places, (turn, row))
        except Exception as error:
            return self.describe(error)
        return None

    def store(self, results: Any, places: list[tuple[Any, str]], at: tuple[int, int]) -> None:
        if len(places) == 1:
            results = [results]
        elif len(results) != len(places):
            raise TypeError(f"the kernel must return {len(places)} arrays")
        for result, (bits, dtype) in zip(results, places, strict=True):
            found = getattr(result, "dtype", type(result))
            if not self.framework.is_dtype(found, dtype, bits.itemsize):
                raise TypeError(f"the kernel returns {found} in place of an array of {dtype}")
            bits[at] = self.framework.fetch(result, bits.dtype)

    def view(self, array: Array, shape: list[int]) -> Any:
        bits, size = f"i{array['width']}", (*shape, array["pitch"])
        rows = self.framework.np.ndarray(size, bits, self.shared, array["offset"])
        return rows[..., : array["length"]]


def describe(error: Exception) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if frame.name == "kernel" and os.path.isabs(frame.filename)]
    where = f", at line {own[0].lineno}" if own else ""
    first_line = str(error).strip().partition("\n")[0]
    # A file name that is not UTF-8 leaves halves of characters, which JSON's readers refuse.
    message = first_line[:400].encode(errors="backslashreplace").decode()
    return f"{type(error).__name__}: {message}{where}"


def main() -> None:
    # `python -c` would let a file in the current folder stand in for a package.
    sys.path[:] = [folder for folder in sys.path if folder]
    channel = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    worker = Worker()
    worker.map(sys.argv[-1])
    worker.serve(channel)


if __name__ == "__main__":
    main()
