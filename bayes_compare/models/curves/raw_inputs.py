"""The user's own inputs, recovered from the scaled ones that every curve is given."""

import numpy as np

from ...arrays import Array


def raw_inputs(x: Array, shift: Array, scale: Array) -> Array:
    """Whole numbers come back exactly: a dose of zero must not become −1e-17, which has no power."""
    inputs = x * scale + shift
    whole = np.rint(inputs)
    rounding = 4 * np.finfo(float).eps * (np.abs(shift) + np.abs(whole))
    # Adding zero drops the sign of −0.
    return np.where(np.abs(inputs - whole) <= rounding, whole + 0.0, inputs)


def indicators(encoded: Array) -> Array:
    """A column for every level of a category, from those for all levels but the first."""
    return np.column_stack([1 - encoded.sum(axis=1), encoded])
