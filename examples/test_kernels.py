"""Checks kernels from pytest. Run it with `pytest examples/test_kernels.py`; `-k numpy` needs no PyTorch."""

from typing import Any

import numpy as np
import pytest

import ulpfuzz


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_numpy_ceil_divide(dtype: type) -> None:
    def ceil_divide(a: Any, b: Any) -> Any:
        quotient, remainder = np.divmod(a, b)
        return quotient + (remainder != 0)

    ulpfuzz.check(ceil_divide, op="ceil_divide", dtype=dtype)


def test_numpy_softplus_overflows() -> None:
    def softplus(a: Any) -> Any:
        return np.log1p(np.exp(a))

    ulpfuzz.check(softplus, op="softplus", dtype=np.float32, range={"a": (-80, 80)})
    with pytest.raises(AssertionError, match="= inf"):
        ulpfuzz.check(softplus, op="softplus", dtype=np.float32)


def test_torch_swiglu() -> None:
    import torch

    def swiglu(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return (torch.nn.functional.silu(a.float()) * b.float()).to(a.dtype)

    bounds = {"a": (-100, 100), "b": (-100, 100)}
    ulpfuzz.check(swiglu, ref="a / (1 + exp(-a)) * b", range=bounds, dtype=torch.float16, backend="torch")


def test_torch_floor_of_quotient_is_not_floor_divide() -> None:
    import torch

    with pytest.raises(AssertionError, match="floor_divide"):
        ulpfuzz.check(lambda a, b: torch.floor(a / b), op="floor_divide", dtype=torch.float32, backend="torch")
