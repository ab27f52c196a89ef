"""Floor division as a Triton kernel.

ulpfuzz run --backend torch --device cuda --op floor_divide --dtype f32 \
    --kernel triton_floor_divide.py --hang-limit 2m
"""

import torch
import triton
import triton.language as tl

BLOCK = 256


@triton.jit
def floor_divide(
    a_pointer: tl.tensor, b_pointer: tl.tensor, out_pointer: tl.tensor, count: int, block: tl.constexpr
) -> None:
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    inside = offsets < count
    a = tl.load(a_pointer + offsets, mask=inside, other=1.0)
    b = tl.load(b_pointer + offsets, mask=inside, other=1.0)
    tl.store(out_pointer + offsets, tl.floor(a / b), mask=inside)


def kernel(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(a)
    floor_divide[(triton.cdiv(a.numel(), BLOCK),)](a, b, out, a.numel(), block=BLOCK)
    return out
