"""The distribution of a count, given that of the logarithm of its mean. A Poisson count whose mean is a gamma
variable is a negative binomial, so it is a mixture of those."""

import numpy as np
from scipy.special import betainc, gammaln, logsumexp

from ..arrays import Array
from .linked_grid import GammaMixture
from .whole_numbers import WholeNumbers


class CountPrediction(GammaMixture, WholeNumbers):
    """Its `shapes` are the negative binomial's sizes, or None for Poisson counts."""

    @property
    def _counting_variance(self) -> Array:
        return self.mean

    def log_density(self, y: Array) -> Array:
        if self.conformity is not None:
            return np.full_like(self.mean, np.nan)
        mass, size, mean = self._mixture
        whole = np.maximum(np.round(y), 0)
        ways = gammaln(whole + size) - gammaln(size) - gammaln(whole + 1)
        logs = ways - size * np.log1p(mean / size) - whole * np.log1p(size / mean)
        return np.where(y == whole, logsumexp(logs, b=mass, axis=(0, 1)), -np.inf)

    def cdf(self, y: Array, points: Array | slice = slice(None)) -> Array:
        if self.conformity is not None:
            return np.full_like(self.mean[points], np.nan)
        mass, size, mean = (each[..., points] for each in self._mixture)
        below = betainc(size, np.floor(np.maximum(y, 0)) + 1, size / (size + mean))
        return np.clip((mass * below).sum(axis=(0, 1)), 0.0, 1.0) * (y >= 0)
