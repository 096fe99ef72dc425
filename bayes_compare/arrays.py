"""Array types, seeded generators, and the row blocks that keep memory bounded."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

BLOCK_CELLS = 1_000_000


def generator(seed: int, *names: object) -> np.random.Generator:
    """A stream that depends on the seed and on stable names, never on order or worker."""
    return np.random.default_rng([seed, *(zlib.crc32(str(name).encode()) for name in names)])


def blocks(rows: int, width: int, least: int = 1) -> Iterator[slice]:
    """Slices of `rows` such that a block of `width` columns stays near `BLOCK_CELLS` numbers."""
    step = max(least, BLOCK_CELLS // max(width, 1))
    return (slice(start, start + step) for start in range(0, max(rows, 1), step))


def spaced(rows: int, most: int) -> Array:
    """Indices of at most `most` evenly spaced rows, the first and last among them."""
    return np.linspace(0, rows - 1, min(rows, most)).round().astype(int)
