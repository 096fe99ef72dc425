"""Minimisation by Newton steps with Levenberg-Marquardt damping."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ..arrays import Array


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
    """Minimise a cost in nats. `derivatives` gives its gradient and a semi-definite curvature."""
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
