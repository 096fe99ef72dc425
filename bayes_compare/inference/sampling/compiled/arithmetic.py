"""What compiled densities share: the compiler's settings, a fast exponential, and LAPACK."""

from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from llvmlite.binding import add_symbol
from numba import njit, types
from numba.extending import get_cython_function_address

from ....arrays import Array

# Sums may be reordered, which lets them use vector instructions. Infinities and NaN keep their meaning.
_SETTINGS: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "reassoc"}}
_SOURCES = crc32(b"".join(each.read_bytes() for each in sorted(Path(__file__).parent.glob("*.py"))))
helper: Any = njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_SETTINGS)


def entry(function: Any) -> Any:
    """Compile a function that Python calls, and keep it on disk with all the helpers that it calls. Code
    that was linked from kept pieces could round differently from fresh code, and a seed would not repeat."""
    # Numba would notice a change only in the function's own file, but it files the code by this name.
    function.__qualname__ += f"_{_SOURCES:x}"
    try:
        return njit(function, cache=True, **_SETTINGS)
    except RuntimeError:  # There is no folder to write to.
        return njit(function, **_SETTINGS)


@helper
def decay(x: float) -> float:
    """exp(−x) − 1 for x ≥ 0, to about 1e-16. Unlike the C library's, it vectorises."""
    r = -min(x, 40.0) / 256
    e = r + r * r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720 + r / 5040)))))
    for _ in range(8):
        e *= 2 + e
    return e


@helper
def tanh(sums: Array, found: Array) -> None:
    for i in range(len(sums)):
        fall = decay(2 * abs(sums[i]))
        found[i] = np.copysign(fall / (2 + fall), sums[i])


def _lapack(name: str, arguments: int) -> Any:
    """SciPy's routine. Code that called it by its address could not be kept on disk."""
    symbol = f"bayes_compare_{name}"
    add_symbol(symbol, get_cython_function_address("scipy.linalg.cython_lapack", name))
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * arguments))


_potrf, _potrs, _potri = _lapack("dpotrf", 5), _lapack("dpotrs", 8), _lapack("dpotri", 5)
# LAPACK's upper triangle is the lower one of an array in C order.
_UPPER = np.array([ord("U")], np.uint8)


@helper
def invert(matrix: Array, sides: Array) -> float:
    """The log determinant of a positive definite matrix, and NaN for any other. Its lower triangle
    becomes that of its inverse, and each row of `sides` is divided by it."""
    numbers = np.empty(3, np.int32)
    numbers[0], numbers[1] = len(matrix), len(sides)
    upper, size, count, failed = (
        _UPPER.ctypes,
        numbers.ctypes,
        numbers[1:].ctypes,
        numbers[2:].ctypes,
    )
    _potrf(upper, size, matrix.ctypes, size, failed)
    if numbers[2]:
        return np.nan
    total = 0.0
    for i in range(len(matrix)):
        total += 2 * np.log(matrix[i, i])
    _potrs(upper, size, count, matrix.ctypes, size, sides.ctypes, size, failed)
    _potri(upper, size, matrix.ctypes, size, failed)
    return total


@helper
def dot(first: Array, second: Array) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@helper
def add_multiple(total: Array, factor: float, term: Array) -> None:
    for i in range(len(total)):
        total[i] += factor * term[i]
