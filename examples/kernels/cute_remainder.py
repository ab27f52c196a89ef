"""Python's % as a CuTe DSL kernel. It has not been run on a GPU.

ulpfuzz run --backend torch --device cuda --op remainder --dtype i32 \
    --kernel cute_remainder.py --hang-limit 2m
"""

from collections.abc import Callable

import torch
from cutlass import cute
from cutlass.cute.runtime import from_dlpack

BLOCK = 256
COMPILED: dict[torch.dtype, Callable[..., None]] = {}


@cute.kernel
def remainder(a: cute.Tensor, b: cute.Tensor, out: cute.Tensor) -> None:
    thread, _, _ = cute.arch.thread_idx()
    block, _, _ = cute.arch.block_idx()
    index = block * BLOCK + thread
    if index < cute.size(out):
        out[index] = a[index] % b[index]


@cute.jit
def launch(a: cute.Tensor, b: cute.Tensor, out: cute.Tensor) -> None:
    blocks = (cute.size(out) + BLOCK - 1) // BLOCK
    remainder(a, b, out).launch(grid=(blocks, 1, 1), block=(BLOCK, 1, 1))


def kernel(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(a)
    # With a dynamic layout, one compilation serves every length.
    tensors = [from_dlpack(tensor).mark_layout_dynamic(leading_dim=0) for tensor in (a, b, out)]
    if a.dtype not in COMPILED:
        COMPILED[a.dtype] = cute.compile(launch, *tensors)
    COMPILED[a.dtype](*tensors)
    return out
