"""Operand bits: special, aimed and raw."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from random import Random

from dtypes import DTYPES, Dtype, Float, Integer

FLOATS = [dtype for dtype in DTYPES.values() if isinstance(dtype, Float)]
ENDS = [dtype.decode(bits) for dtype in FLOATS for bits in (1, dtype.largest)]


def specials(dtype: Dtype) -> list[int]:
    if isinstance(dtype, Integer):
        return [dtype.encode(value) for value in (0, 1, -1, 2, dtype.least, dtype.least - 1)]
    magnitudes = [0, dtype.encode(1.0), dtype.largest + 1, dtype.sign_bit - 1, 1, 3, dtype.largest]
    return [magnitude | sign for magnitude in magnitudes for sign in (0, dtype.sign_bit)]


def tie(rng: Random) -> Fraction:
    """Half way between two values of some format, often at either end of its range."""
    dtype = rng.choice(FLOATS)
    low = rng.choice([0, 1, dtype.largest, rng.randrange(dtype.largest), dtype.encode(rng.uniform(0, 400))])
    other = Fraction(dtype.decode(low - 1 if low == dtype.largest else low + 1))
    return Fraction(dtype.decode(low)) + abs(other - Fraction(dtype.decode(low))) / 2


def landmark(rng: Random) -> float | Fraction:
    match rng.randrange(8):
        case 0:
            return rng.randrange(17)
        case 1:
            return rng.randrange(2000) / rng.choice([1, 2, 10])
        case 2:
            return 1 << rng.randrange(65)
        case 3:
            return rng.randrange(1, 100) * math.pi / 2
        case 4:
            # Where exp and exp2 overflow or underflow.
            return abs(rng.choice([math.log, math.log2])(rng.choice(ENDS)))
        case 5:
            return tie(rng)
        case 6:
            return rng.randrange(100) + 0.5
        case _:
            return math.ldexp(rng.random(), rng.randrange(-6, 7))


def near(rng: Random, dtype: Dtype, value: float | Fraction) -> int:
    step = rng.choice([0, 0, 0, 1, -1])
    return (dtype.encode(value * rng.choice([1, -1])) + step) % (1 << dtype.width)


def draw(rng: Random, dtype: Dtype) -> int:
    match rng.randrange(8):
        case 0:
            return rng.choice(specials(dtype))
        case 1:
            return rng.getrandbits(dtype.width)
        case 2:
            return rng.getrandbits(rng.randrange(1, dtype.width))
        case _:
            return near(rng, dtype, landmark(rng))


def cases(rng: Random, dtypes: list[Dtype], count: int) -> Iterator[tuple[int, ...]]:
    """Special values against each other, and then `count` drawn cases."""
    yield from itertools.product(*(specials(dtype)[: 8 if len(dtypes) == 3 else None] for dtype in dtypes))
    for _ in range(count):
        case = [draw(rng, dtype) for dtype in dtypes]
        values = [dtype.decode(bits) for dtype, bits in zip(dtypes, case, strict=True)]
        if len(case) > 1 and rng.random() < 0.4 and all(map(math.isfinite, values)):
            if len(case) == 3:
                case[2] = near(rng, dtypes[2], Fraction(values[0]) * Fraction(values[1]))
            else:
                case[0] = near(rng, dtypes[0], Fraction(values[1]) * Fraction(rng.randrange(1, 40), rng.choice([1, 2])))
        yield tuple(case)
