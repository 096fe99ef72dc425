"""Optimisation: by damped Newton steps where a curvature is at hand, and otherwise by SciPy's BFGS."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize

from ..arrays import Array

Function = Callable[[Array], float]

# The steps of finite differences, for a gradient and for a curvature.
_STEP, _WIDE_STEP = 1e-5, 0.03
# Along a direction in which a function is flat, its maximum is given this curvature.
_FLATTEST = 0.2
# In nats. A search that could gain less than this has converged.
_CONVERGED = 0.1
_RESTARTS = 4


@dataclass(frozen=True, eq=False)
class Descent:
    """Where a search stands. `damping` lets the next search go on from there at full speed."""

    point: Array
    damping: float = 0.0
    converged: bool = False


def descend(
    cost: Callable[[Array], float],
    derivatives: Callable[[Array], tuple[Array, Array]],
    start: Descent,
    steps: int,
    tolerance: float = 1e-9,
) -> Descent:
    """Minimise a cost in nats, with Levenberg-Marquardt damping.
    `derivatives` gives its gradient and a semi-definite curvature."""
    point, damping, value = start.point, start.damping, cost(start.point)
    for _ in range(steps):
        gradient, curvature = derivatives(point)
        unit = np.trace(curvature) / len(point)
        while True:
            damped = curvature.copy()
            damped.flat[:: len(point) + 1] += damping * unit
            # It is symmetric, and its transpose has the memory order that LAPACK needs.
            _, step, failed = lapack.dposv(damped.T, -gradient, lower=True, overwrite_a=True)
            # A wild step may overflow. It then shows no gain, and is refused.
            with np.errstate(all="ignore"):
                promised = -gradient @ step - step @ curvature @ step / 2
                if not failed and 0 <= promised < tolerance:
                    return Descent(point + step, damping, True)
                if damping > 1e8:
                    return Descent(point, 1.0, True)
                gain = -1.0 if failed else (value - (reached := cost(point + step))) / promised
            if gain > 0 and promised > 0:
                break
            damping = max(4 * damping, 1e-8)
        point, value = point + step, reached
        damping *= max(1 / 3, 1 - (2 * min(gain, 1.0) - 1) ** 3)
    return Descent(point, damping)


@dataclass(frozen=True, eq=False)
class Maximum:
    point: Array
    value: float
    converged: bool


def maximise(
    function: Function, start: Array, factor: Array | None = None, tolerance: float = 1e-3
) -> Maximum:
    """A local maximum of a log density in a few variables, which is −∞ where it is not defined.

    factor: F such that FFᵀ is a guess at the inverse of the curvature.
    tolerance: in nats.
    """
    found = Maximum(start, function(start), True)
    if not np.isfinite(found.value) or not len(start):
        return replace(found, converged=bool(np.isfinite(found.value)))
    if factor is not None and (found := _bfgs(function, found, factor, tolerance)).converged:
        return found
    # A scale that suits the start can be far off at the maximum, so each search takes it afresh.
    for _ in range(_RESTARTS):
        before = found.value
        curvatures = [_curvature(function, found, each) for each in np.eye(len(start))]
        found = _bfgs(
            function, found, np.diag(np.maximum(np.abs(curvatures), 1.0) ** -0.5), tolerance
        )
        if found.value - before < (10.0 if found.converged else tolerance):
            break
    return found


def _bfgs(function: Function, start: Maximum, factor: Array, tolerance: float) -> Maximum:
    """In coordinates z, with the point at the start plus factor · z."""

    def cost(z: Array) -> tuple[float, Array]:
        point = start.point + factor @ z
        value = function(point) if z.any() else start.value
        if not np.isfinite(value):
            return 1e6 + abs(start.value), np.zeros(len(z))
        return -value, -forward_differences(function, point, value) @ factor

    options = {"gtol": np.sqrt(2 * tolerance), "norm": 2, "maxiter": 300}
    found = minimize(cost, np.zeros(len(factor)), jac=True, method="BFGS", options=options)
    if not -found.fun >= start.value:
        return replace(start, converged=False)
    converged = found.success or found.jac @ found.hess_inv @ found.jac / 2 < _CONVERGED
    return Maximum(start.point + factor @ found.x, -found.fun, bool(converged))


def forward_differences(
    function: Function, point: Array, value: float, step: float = _STEP
) -> Array:
    """The gradient at a point that has this value, with zero where the function ends."""
    ahead = np.array([function(point + each) for each in step * np.eye(len(point))])
    return np.where(np.isfinite(ahead), ahead - value, 0.0) / step


def laplace_factor(function: Function, maximum: Maximum) -> Array:
    """A lower triangular factor of the inverse of the curvature."""
    axes = np.eye(len(maximum.point))
    own = np.array([_curvature(function, maximum, each) for each in axes])
    curvature = np.diag(own)
    for i, j in combinations(range(len(axes)), 2):
        both = _curvature(function, maximum, axes[i] + axes[j])
        curvature[i, j] = curvature[j, i] = (both - own[i] - own[j]) / 2
    values, vectors = np.linalg.eigh(curvature)
    return np.linalg.cholesky(vectors / np.maximum(np.abs(values), _FLATTEST) @ vectors.T)


def _curvature(function: Function, at: Maximum, direction: Array) -> float:
    """Minus the second derivative."""
    step = _WIDE_STEP * direction
    curvature = (
        2 * at.value - function(at.point + step) - function(at.point - step)
    ) / _WIDE_STEP**2
    return curvature if np.isfinite(curvature) else _WIDE_STEP**-2
