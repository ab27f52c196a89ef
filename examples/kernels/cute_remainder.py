"""Python's % in the CuTe DSL: a kernel for tensors on a GPU, and a host function for those on the CPU.

ulpfuzz run --backend torch --op remainder --dtype i32 --kernel cute_remainder.py --hang-limit 2m

Add `--device cuda` for the kernel, which has been compiled and not yet run.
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
def on_gpu(a: cute.Tensor, b: cute.Tensor, out: cute.Tensor) -> None:
    blocks = (cute.size(out) + BLOCK - 1) // BLOCK
    remainder(a, b, out).launch(grid=(blocks, 1, 1), block=(BLOCK, 1, 1))


@cute.jit
def on_host(a: cute.Tensor, b: cute.Tensor, out: cute.Tensor) -> None:
    for index in range(cute.size(out)):
        out[index] = a[index] % b[index]


def kernel(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(a)
    # With a dynamic layout, one compilation serves every length.
    tensors = [from_dlpack(tensor).mark_layout_dynamic(leading_dim=0) for tensor in (a, b, out)]
    if a.dtype not in COMPILED:
        COMPILED[a.dtype] = cute.compile(on_gpu if a.is_cuda else on_host, *tensors)
    COMPILED[a.dtype](*tensors)
    return out
