"""Calls an array framework for ulpfuzz. It moves raw arrays, and judges nothing.

Requests and replies are lines of JSON on the socket that is standard input.
Arrays lie in the shared memory that the last argument names.
"""

from __future__ import annotations

import importlib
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
        # A type that NumPy lacks, such as bfloat16, is the framework's to supply.
        native = getattr(self.np if hasattr(self.np, dtype) else self.xp, dtype)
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
    def __init__(self, shared: mmap.mmap) -> None:
        self.shared = shared
        self.kernels: list[types.ModuleType] = []
        self.calls: dict[tuple[int, str], Callable[..., Any]] = {}

    def open(self, module: str, device: str | None) -> dict[str, str | None]:
        self.framework = FRAMEWORKS.get(module, ArrayApi)(module, device)
        package = sys.modules[module.partition(".")[0]]
        version = str(getattr(package, "__version__", "unknown"))
        return {"device": str(self.framework.device), "model": self.framework.model(), "version": version}

    def load(self, path: str, text: str) -> list[str]:
        module = types.ModuleType(f"ulpfuzz_kernel_{len(self.kernels)}")
        vars(module).update(xp=self.framework.xp, __file__=path)
        sys.modules[module.__name__] = module
        if os.path.isabs(path):
            sys.path.append(os.path.dirname(path))
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))
        if not callable(getattr(module, "kernel", None)):
            raise TypeError("it defines no function `kernel`")
        self.kernels.append(module)
        return [str(form) for form in getattr(module, "FORMS", [])]

    def run(self, kernel: int, call: str, shape: list[int], inputs: list[Array], outputs: list[Array]) -> str | None:
        """Makes shape[0] calls, each on shape[1] rows. Gives the exception, if there is one."""
        operands = [(self.view(array, shape), array["dtype"]) for array in inputs]
        places = [(self.view(array, shape), array["dtype"]) for array in outputs]
        try:
            if (kernel, call) not in self.calls:
                self.calls[kernel, call] = eval(call, vars(self.kernels[kernel]))
            function, send = self.calls[kernel, call], self.framework.send
            for turn in range(shape[0]):
                rows = function(*[send(bits[turn], dtype) for bits, dtype in operands])
                for row, results in enumerate(rows):
                    self.store(results, places, (turn, row))
        except Exception as error:
            return describe(error)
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
    with open(sys.argv[-1], "r+b") as file:
        worker = Worker(mmap.mmap(file.fileno(), 0))
    with open(channel, "rb") as requests, open(os.dup(channel), "wb") as replies:
        for line in requests:
            ((method, arguments),) = json.loads(line).items()
            try:
                reply = {"Done": getattr(worker, method)(**arguments)}
            except Exception as error:
                reply = {"Error": describe(error)}
            replies.write(json.dumps(reply).encode() + b"\n")
            replies.flush()


if __name__ == "__main__":
    main()
