"""A Gaussian fit at its own rows, in the user's units, where likelihoods on any scale can be compared."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ..arrays import Array
from ..inference.solvers.base import Residuals


@dataclass(frozen=True, eq=False)
class FittedRows:
    """`values`, `centres` and `sds` are of the target, or if `logged` of its logarithm."""

    values: Array
    centres: Array
    sds: Array
    logged: bool

    @classmethod
    def of(cls, found: Residuals, logged: bool) -> "FittedRows":
        scaling = found.data.scaling
        centres = scaling.target_shift + scaling.target_scale * found.fitted
        return cls(found.data.target, centres, scaling.target_scale * found.sds, logged)

    @property
    def target(self) -> Array:
        return np.exp(self.values) if self.logged else self.values

    @property
    def means(self) -> Array:
        if not self.logged:
            return self.centres
        return np.exp(self.centres) * np.mean(np.exp(self.values - self.centres))

    @property
    def log_likelihood(self) -> float:
        """With the level of the noise at its likeliest, as a rival's shape would be."""
        squares = np.mean(((self.values - self.centres) / self.sds) ** 2)
        densities = -(1 + np.log(2 * np.pi * max(squares, 1e-300) * self.sds**2)) / 2
        return float(np.sum(densities - self.logged * self.values))

    @property
    def rounded_log_likelihood(self) -> float:
        """Of whole numbers, each as the probability of what rounds to it."""
        edges = self.target + np.array([[-0.5], [0.5]])
        lower, upper = ((np.log(edges) if self.logged else edges) - self.centres) / self.sds
        return float(np.log(np.maximum(ndtr(upper) - ndtr(lower), 1e-12)).sum())
