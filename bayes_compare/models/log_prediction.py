"""A prediction that was made for the logarithm of the target, in the target's own units.

Quantiles, probabilities and the density follow exactly. The moments do not: the exponential of
Student's t has none, and any doubt about the noise gives the logarithm such tails. So they are those of a
log-normal distribution with the typical noise variance s², about the curve exp(f + s²/2). That curve is
the mean of the target. If the noise itself is not Gaussian there is no mean, and the curve is exp(f).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import leggauss

from ..arrays import Array
from .prediction import Prediction

# Keeps an exponential, and the square of a product of two, finite.
_LARGEST = 150.0
# The share of each tail that the CRPS leaves out, and its nodes on each side of the target.
_TAIL, _NODES = 1e-4, 24


def bounded_exp(values: Array) -> Array:
    return np.exp(np.minimum(values, _LARGEST))


@dataclass(frozen=True, eq=False)
class LogPrediction:
    """It has the methods of a `Prediction`. `logs` is that of the logarithm, and `smearing` is added to
    the logarithm of the curve."""

    logs: Prediction
    gaussian: bool
    smearing: float = 0.0

    @cached_property
    def _log_noise(self) -> tuple[Array, Array]:
        """The mean and the sd of the logarithm of the noise variance."""
        logs = np.log(np.maximum(self.logs.noise_variances, 1e-300))
        mean = self.logs.mass @ logs
        return mean, np.sqrt(self.logs.mass @ (logs - mean) ** 2)

    @cached_property
    def noise_variance(self) -> Array:
        """s², on the log scale."""
        return np.exp(self._log_noise[0]) if self.gaussian else self.logs.noise_sd**2

    @property
    def level_sd(self) -> Array:
        """The sd of s²/2, which adds to the doubt about the logarithm of the curve."""
        return self.gaussian * self.noise_variance / 2 * self._log_noise[1]

    @cached_property
    def mean(self) -> Array:
        return bounded_exp(self.logs.mean + self.gaussian * self.noise_variance / 2 + self.smearing)

    @cached_property
    def function_sd(self) -> Array:
        return self.mean * relative_sd(self.logs.function_sd**2 + self.level_sd**2)

    @cached_property
    def noise_sd(self) -> Array:
        return self.mean * relative_sd(self.noise_variance)

    @cached_property
    def total_sd(self) -> Array:
        return np.hypot(self.function_sd, self.noise_sd)

    @property
    def group_share(self) -> Array | None:
        return self.logs.group_share

    def without_noise(self) -> "LogPrediction":
        logs = self.logs
        means = logs.means + self.gaussian * logs.noise_variances / 2 + self.smearing
        return LogPrediction(replace(logs.without_noise(), means=means), False)

    def log_density(self, y: Array) -> Array:
        return np.where(y > 0, self.logs.log_density(_log(y)) - _log(y), -np.inf + 0 * self.mean)

    def cdf(self, y: Array) -> Array:
        return self.logs.cdf(_log(y)) * (y > 0)

    def covers(self, y: Array, level: float) -> Array:
        return self.logs.covers(_log(y), level) & (y > 0)

    def quantile(self, probability: float) -> Array:
        return bounded_exp(self.logs.quantile(probability))

    def interval(self, level: float) -> tuple[Array, Array]:
        lower, upper = self.logs.interval(level)
        return bounded_exp(lower), bounded_exp(upper)

    def crps(self, y: Array) -> Array:
        if self.logs.conformity is not None:
            return np.full_like(self.mean, np.nan)
        return positive_crps(self.logs.cdf, self.logs.quantile, y)

    def unbounded(self, values: Array) -> Array:
        """Values of the target, on a scale without bounds."""
        return _log(values)

    def bounded(self, values: Array) -> Array:
        """The inverse of `unbounded`."""
        return bounded_exp(values)


def positive_crps(
    cdf: Callable[[Array], Array], quantile: Callable[[float], Array], y: Array
) -> Array:
    """∫ (F(t) − [t > y])² dt, by Gauss-Legendre quadrature in ln t on each side of y. The two functions are
    those of the logarithm."""
    low, high = (np.minimum(quantile(each), _LARGEST) for each in (_TAIL, 1 - _TAIL))
    middle = np.clip(_log(y), low, high)
    total = np.abs(y - np.exp(middle))
    for start, end, step in ((low, middle, 0.0), (middle, high, 1.0)):
        for node, weight in zip(*leggauss(_NODES), strict=True):
            at = start + (end - start) * (node + 1) / 2
            total += weight * (end - start) / 2 * (cdf(at) - step) ** 2 * np.exp(at)
    return total


def relative_sd(log_variance: Array) -> Array:
    """A log-normal distribution's sd over its mean."""
    return np.sqrt(np.expm1(np.minimum(log_variance, _LARGEST)))


def _log(y: Array) -> Array:
    return np.log(np.maximum(y, 1e-300))
