"""The peak of a function of a few variables that has no gradient in closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...arrays import Array

Height = Callable[[Array], float]

_NUDGE, _WIDE_NUDGE = 1e-5, 0.03
# The variables are logarithms or logits. No step moves one further than this.
_STRIDE = 2.0
# Along a direction in which the function is flat, a peak is given this curvature.
_FLATTEST = 0.2


@dataclass(frozen=True, eq=False)
class Summit:
    point: Array
    height: float
    converged: bool


def slopes(function: Height, point: Array, height: float, nudge: float = _NUDGE) -> Array:
    """By forward differences, with zero where the function ends."""
    ahead = np.array([function(point + each) for each in nudge * np.eye(len(point))])
    return np.where(np.isfinite(ahead), ahead - height, 0.0) / nudge


def ascend(
    function: Height, point: Array, covariance: Array | None = None, tolerance: float = 1e-3
) -> Summit:
    """By BFGS. `covariance` is a guess at the inverse of the curvature, and `tolerance` is in nats."""
    height = function(point)
    if not np.isfinite(height) or not len(point):
        return Summit(point, height, bool(np.isfinite(height)))
    if covariance is None:
        bends = [_bend(function, point, height, each) for each in np.eye(len(point))]
        covariance = np.diag(1 / np.maximum(np.abs(bends), 1.0))
    gradient = slopes(function, point, height)
    for _ in range(300):
        step = covariance @ gradient
        if (promised := gradient @ step / 2) < tolerance:
            return Summit(point, height, True)
        step *= min(1.0, _STRIDE / np.abs(step).max())
        for _ in range(15):
            if (reached := function(point + step)) > height + 1e-4 * gradient @ step:
                break
            step /= 3
        else:
            return Summit(point, height, bool(promised < 0.1))
        point, height, before = point + step, reached, gradient
        gradient = slopes(function, point, height)
        if (bend := step @ (before - gradient)) > 0:
            turn = np.eye(len(point)) - np.outer(step, before - gradient) / bend
            covariance = turn @ covariance @ turn.T + np.outer(step, step) / bend
        else:
            covariance = 2 * covariance
    return Summit(point, height, False)


def width(function: Height, summit: Summit) -> Array:
    """A lower triangular factor of the inverse of the curvature."""
    axes = np.eye(len(summit.point))
    own = np.array([_bend(function, summit.point, summit.height, each) for each in axes])
    curvature = np.diag(own)
    for i, j in combinations(range(len(axes)), 2):
        both = _bend(function, summit.point, summit.height, axes[i] + axes[j])
        curvature[i, j] = curvature[j, i] = (both - own[i] - own[j]) / 2
    values, vectors = np.linalg.eigh(curvature)
    return np.linalg.cholesky(vectors / np.maximum(np.abs(values), _FLATTEST) @ vectors.T)


def _bend(function: Height, point: Array, height: float, direction: Array) -> float:
    """Minus the second derivative."""
    step = _WIDE_NUDGE * direction
    bend = (2 * height - function(point + step) - function(point - step)) / _WIDE_NUDGE**2
    return bend if np.isfinite(bend) else _WIDE_NUDGE**-2
