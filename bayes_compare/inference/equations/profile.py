"""Profile-likelihood intervals for an equation's parameters (Bates and Watts 1988, chapter 6).

Hold one parameter, refit the others, and let τ be the root of the rise in the sum of squares, in units
of the noise variance. The interval is where τ is below a quantile of Student's t. If the equation were
linear, τ would be the distance in standard errors, and the interval would be the symmetric one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays import Array
from ...models.linalg import covariance_factor
from .squares import Squares

# A profile that is still level this many times the estimate's own size away has no end.
_FAR = 1e4
_MOST_STEPS = 40
# A departure below this is no cause to compute the profile itself.
NEARLY_LINEAR = 0.15


@dataclass(frozen=True, eq=False)
class Profile:
    """About the solution `best` of `squares`. `critical` is the value of τ at an interval's ends."""

    squares: Squares
    best: Array
    critical: float

    @cached_property
    def _linear(self) -> tuple[Array, Array, float]:
        """The Jacobian, the covariance and the cost at the solution."""
        free = self.squares.curve.free
        jacobian = self.squares.jacobian(self.best) * free
        lengths = np.linalg.norm(jacobian, axis=0) + ~free + 1e-150
        factor = covariance_factor(jacobian / lengths, ~free + 1e-30) * (free / lengths)[:, None]
        return jacobian, factor @ factor.T, self.squares.cost(self.best)

    @property
    def sds(self) -> Array:
        return np.sqrt(self._linear[1].diagonal())

    def departures(self) -> Array:
        """For each parameter, about how far τ is from `critical` at the worse end of its symmetric
        interval, as a share. One linear step stands in for refitting the others."""
        (jacobian, covariance, cost), curve = self._linear, self.squares.curve
        sds = self.sds + ~curve.free
        moves, found = self.critical * covariance / sds[:, None], np.zeros(len(sds))
        with np.errstate(all="ignore"):
            for ends in (self.best + moves, self.best - moves):
                residuals = self.squares.residuals(ends)
                gradients = residuals @ jacobian
                steps = gradients @ covariance
                regained = (steps * gradients).sum(axis=1) - (steps.diagonal() / sds) ** 2
                tau = np.sqrt((residuals**2).sum(axis=1) - regained - cost)
                own = ends.diagonal()
                outside = (own < curve.lower) | (own > curve.upper) | ~np.isfinite(tau)
                found = np.maximum(found, np.where(outside, np.inf, abs(tau / self.critical - 1)))
        return found * curve.free

    def end(self, place: int, sign: int) -> float:
        """The end of one parameter's interval: a bound if it gets there, and infinite if none."""
        curve, estimate = self.squares.curve, self.best[place]
        limit = curve.upper[place] if sign > 0 else curve.lower[place]
        room, reach = abs(limit - estimate), self.critical * self.sds[place]
        others = curve.free & (np.arange(len(self.best)) != place)
        slope = self._linear[1][place] / self._linear[1][place, place] * sign
        # The furthest distance known to be inside, and the nearest known to be outside.
        inside, outside, tau_inside, tau_outside, held = 0.0, np.inf, 0.0, np.inf, self.best
        distance = min(
            reach, max(abs(estimate) / 2, reach / 1e6) if reach > 10 * abs(estimate) else reach
        )
        for _ in range(_MOST_STEPS):
            distance = min(distance, room)
            tau, found = self._refit(held, slope * (distance - inside), place, others)
            if abs(tau / self.critical - 1) < 0.02:
                break
            if tau > self.critical:
                outside, tau_outside = distance, tau
            elif distance == room or (
                distance > max(_FAR * abs(estimate), reach)
                and tau < 1.01 * tau_inside + 0.01
                and np.isinf(outside)
            ):
                return float(limit)
            else:
                slope = (found - held) / (distance - inside)
                inside, tau_inside, held = distance, tau, found
            if np.isinf(outside):
                distance *= np.clip(self.critical / max(tau, 1e-9), 1.1, 3) ** 2
            elif outside - inside < 0.01 * outside:
                break
            else:
                share = (self.critical - tau_inside) / (tau_outside - tau_inside)
                distance = inside + (outside - inside) * np.clip(share, 0.2, 0.9)
        return float(estimate + sign * distance)

    def _refit(self, held: Array, move: Array, place: int, others: Array) -> tuple[float, Array]:
        """τ and the solution after one parameter moves. The others start where they were, or where
        the profile was heading."""
        alone = held + move * (np.arange(len(held)) == place)
        ahead = np.clip(held + move, self.squares.curve.lower, self.squares.curve.upper)
        start = min(ahead, alone, key=self.squares.cost)
        found = self.squares.solve(start, others, steps=60, tolerance=1e-5)
        return float(np.sqrt(max(found.cost - self._linear[2], 0.0))), found.parameters
