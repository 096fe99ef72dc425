"""A likelihood at the targets that were observed, of which some may be limits.

A censored row has the probability of lying beyond its limit (Tobin 1958), under any symmetric noise.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from .base import Derivatives, Likelihood

# A row's weight is at least this, in units of its noise precision.
_LEAST_WEIGHT = 1e-6


@dataclass(frozen=True, eq=False)
class Observed:
    """`y` is in scaled units. `sides` is −1 where the true target is below it, and 1 where it is above."""

    likelihood: Likelihood
    y: Array
    sides: Array | None

    @classmethod
    def of(cls, likelihood: Likelihood, data: Dataset) -> "Observed":
        return cls(likelihood.at(data), data.y, data.censoring)

    @property
    def gaussian(self) -> bool:
        """Whether every row's log density is quadratic in the curve."""
        return self.likelihood.normal and self.sides is None

    @property
    def start(self) -> Array:
        """The targets on the curve's scale."""
        return self.likelihood.linked(self.y)

    def unit(self, variance: Array) -> Array | float:
        """The variance against which a move of the curve is small or large."""
        return self.likelihood.link.unit(variance)

    def derivatives(self, f: Array, variance: Array, shape: Any) -> Derivatives:
        """As the likelihood's own."""
        found = self.likelihood.derivatives(self.y, f, variance, shape)
        if self.sides is None:
            return found
        at = np.flatnonzero(self.sides)
        sides, sd = self.sides[at], np.sqrt(variance[at])
        log_probability = self.likelihood.log_cdf(sides * (f[at] - self.y[at]) / sd, shape)
        hazard = np.exp(found.log_density[at] - log_probability)
        curvature = hazard * (hazard - sides * found.score[at])

        found.log_density[at] = log_probability
        found.score[at] = sides * hazard
        # The lower bound binds only under heavy tails, where the probability is not log-concave.
        found.weight[at] = np.minimum(np.maximum(curvature, hazard**2 / 4), 2 / variance[at])
        return found

    def working(self, f: Array, variance: Array, shape: Any) -> tuple[Array, Array]:
        """The target and the variances of the Gaussian regression that stands in for it near f."""
        if self.gaussian:
            return self.y, variance
        near = self.derivatives(f, variance, shape)
        white = 1 / np.maximum(near.weight, _LEAST_WEIGHT / self.unit(variance))
        return f + near.score * white, white

    def simulate(
        self, f: Array, variance: Array, shape: Any, rng: np.random.Generator
    ) -> "Observed":
        """New targets. A row that was measured is taken to have the outermost limit on each side."""
        y = self.likelihood.simulate(f, variance, shape, rng)
        if self.sides is None:
            return replace(self, y=y)
        sides = np.zeros_like(self.sides)
        for side in np.unique(self.sides[self.sides != 0]):
            outermost = side * np.max(side * self.y[self.sides == side])
            limits = np.where(self.sides == side, self.y, outermost)
            beyond = side * (y - limits) > 0
            y[beyond], sides[beyond] = limits[beyond], side
        return replace(self, y=y, sides=sides)
