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


class View(TypedDict):
    """Where an operand lies in a larger array, whose other bytes are `filler`."""

    start: int
    stride: int
    filler: int


class Array(TypedDict):
    dtype: str
    width: int
    offset: int
    view: View | None


class Layout(TypedDict):
    """In shared memory, each array has the shape (calls, rows, length). `guard` elements follow each view."""

    calls: int
    rows: int
    length: int
    guard: int
    has_scalars: bool
    inputs: list[Array]
    outputs: list[Array]


class Misbehaviour(Exception):
    """The kernel has broken the rules of a call. The message follows the word "it"."""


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

    def device_name(self) -> str:
        return str(self.device)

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


class Dpnp(ArrayApi):
    def __init__(self, module: str, device: str | None) -> None:
        require(module)
        if not require("dpctl").get_devices():
            remedy = "for the CPU, install intel-opencl-rt and set OCL_ICD_FILENAMES to its libintelocl.so"
            raise RuntimeError(f"SYCL finds no device; {remedy}")
        super().__init__(module, device)

    def device_name(self) -> str:
        """One that `find` takes back, such as `opencl:cpu:0`."""
        return str(self.device.sycl_device.filter_string)


class Torch(ArrayApi):
    def model(self) -> str | None:
        name_of = getattr(getattr(self.xp, self.device.type, None), "get_device_name", None)
        return str(name_of(self.device)) if name_of else None

    def send(self, bits: Any, dtype: str) -> Any:
        return self.xp.from_numpy(bits).view(getattr(self.xp, dtype)).to(self.device)

    def fetch(self, result: Any, bits: Any) -> Any:
        return result.detach().cpu().view(getattr(self.xp, bits.name)).numpy()


FRAMEWORKS = {"jax.numpy": Jax, "cupy": Cupy, "dpnp": Dpnp, "torch": Torch}


class Operand:
    """One operand of one call. It is a copy, so the kernel may change it, or keep it."""

    def __init__(self, framework: ArrayApi, bits: Any, array: Array, guard: int) -> None:
        self.framework = framework
        self.view = array["view"]
        if self.view is None:
            self.elements = framework.send(bits.copy(), array["dtype"])
            return
        rows, length = bits.shape
        end = self.view["start"] + length * self.view["stride"]
        self.place = (slice(None), slice(self.view["start"], end, self.view["stride"]))
        filler = framework.np.full((rows, (end + guard) * bits.itemsize), self.view["filler"], "u1")
        self.before = filler.view(bits.dtype)
        self.before[self.place] = bits
        # The slice comes last, since a copy to a device would close its gaps.
        self.whole = framework.send(self.before.copy(), array["dtype"])
        self.elements = self.whole[self.place]

    def check_surroundings(self, name: str) -> None:
        if self.view is None:
            return
        is_changed = self.framework.fetch(self.whole, self.before.dtype) != self.before
        is_changed[self.place] = False
        if is_changed.any():
            distance = is_changed[0].argmax() - self.view["start"]
            raise Misbehaviour(f"writes outside the operand {name}, {distance} elements from its start")


class Worker:
    def __init__(self) -> None:
        self.modules: dict[str, types.ModuleType] = {}
        self.calls: dict[str, Callable[..., Any]] = {}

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
        return {"device": self.framework.device_name(), "model": self.framework.model(), "version": version}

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

    def run(self, kernel: str, call: str, layout: Layout) -> dict[str, str] | None:
        """Makes the layout's calls. Says why, if one fails."""
        __tracebackhide__ = True
        inputs = [(self.bits_of(array, layout), array) for array in layout["inputs"]]
        outputs = [(self.bits_of(array, layout), array) for array in layout["outputs"]]
        try:
            function = self.function_for(kernel, call, layout)
            for turn in range(layout["calls"]):
                operands = [Operand(self.framework, bits[turn], array, layout["guard"]) for bits, array in inputs]
                rows = function(*[operand.elements for operand in operands])
                for row, results in enumerate(rows):
                    places = [(bits[turn, row], array["dtype"]) for bits, array in outputs]
                    self.store(results, places, layout["has_scalars"])
                for name, operand in zip("abcd", operands, strict=False):
                    operand.check_surroundings(name)
        except Misbehaviour as misbehaviour:
            return {"Misbehaved": str(misbehaviour)}
        except Exception as error:
            return {"Raised": self.describe(error)}
        return None

    def function_for(self, kernel: str, call: str, layout: Layout) -> Callable[..., Any]:
        """Each kind of view has its own, since torch.compile compiles one function only a few times."""
        key = repr([kernel, call, *(array["view"] for array in layout["inputs"])])
        if key not in self.calls:
            self.calls[key] = eval(call, vars(self.modules[kernel]))
        return self.calls[key]

    def store(self, results: Any, places: list[tuple[Any, str]], may_be_scalar: bool) -> None:
        if len(places) == 1:
            results = [results]
        elif not isinstance(results, tuple | list) or len(results) != len(places):
            raise Misbehaviour(f"does not return a tuple of {len(places)} arrays")
        for result, (bits, dtype) in zip(results, places, strict=True):
            found = getattr(result, "dtype", type(result).__name__)
            if not hasattr(result, "shape") or not self.framework.is_dtype(found, dtype, bits.itemsize):
                raise Misbehaviour(f"returns {found} in place of an array of {dtype}")
            # NumPy would broadcast some wrong shapes.
            shape = tuple(result.shape)
            if shape != bits.shape and not (may_be_scalar and shape == ()):
                raise Misbehaviour(f"returns the shape {shape} for operands of the shape {bits.shape}")
            bits[:] = self.framework.fetch(result, bits.dtype)

    def bits_of(self, array: Array, layout: Layout) -> Any:
        shape = (layout["calls"], layout["rows"], layout["length"])
        return self.framework.np.ndarray(shape, f"i{array['width']}", self.shared, array["offset"])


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
