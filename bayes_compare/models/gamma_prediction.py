"""The distribution of a gamma variable, given that of the logarithm of its mean."""

import numpy as np
from scipy.special import gammainc, gammaincinv, gammaln, logsumexp, ndtri

from ..arrays import Array
from .linked_grid import GammaMixture
from .log_prediction import positive_crps
from .prediction import conformal_factor

_NEWTON_STEPS = 30


class GammaPrediction(GammaMixture):
    """It has the methods of a `Prediction`."""

    @property
    def _own_blur(self) -> float:
        return float(self._dispersions[1].min())

    def log_density(self, y: Array) -> Array:
        if self.conformity is not None:
            return np.full_like(self.mean, np.nan)
        logs = np.log(np.maximum(y, 1e-300))
        return np.where(y > 0, self._log_density_of_log(logs) - logs, -np.inf)

    def cdf(self, y: Array) -> Array:
        if self.conformity is not None:
            return np.full_like(self.mean, np.nan)
        return self._cdf_of_log(np.log(np.maximum(y, 1e-300))) * (y > 0)

    def covers(self, y: Array, level: float) -> Array:
        if self.conformity is not None:
            lower, upper = self.interval(level)
            return (lower <= y) & (y <= upper)
        return np.abs(self.cdf(y) - 0.5) <= level / 2

    def quantile(self, probability: float) -> Array:
        return np.exp(self._quantile_of_log(probability))

    def interval(self, level: float) -> tuple[Array, Array]:
        if self.conformity is not None:
            reach = conformal_factor(self.conformity, level) * self.total_sd
            return np.maximum(self.mean - reach, 0), self.mean + reach
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def crps(self, y: Array) -> Array:
        if self.conformity is not None:
            return np.full_like(self.mean, np.nan)
        return positive_crps(self._cdf_of_log, self._quantile_of_log, y)

    def _log_density_of_log(self, logs: Array) -> Array:
        mass, shape, mean = self._mixture
        ratios = np.minimum(logs - np.log(mean), 300.0)
        each = shape * (np.log(shape) - 1 + ratios - np.expm1(ratios)) - gammaln(shape)
        return logsumexp(each, b=mass, axis=(0, 1))

    def _cdf_of_log(self, logs: Array) -> Array:
        mass, shape, mean = self._mixture
        return np.clip(
            (mass * gammainc(shape, shape * np.exp(logs) / mean)).sum(axis=(0, 1)), 0.0, 1.0
        )

    def _quantile_of_log(self, probability: float) -> Array:
        """By Newton steps on the normal quantile of the distribution function, which is nearly straight."""
        shape, wanted = 1 / (self._dispersions[0] @ self._dispersions[1]), ndtri(probability)
        own = np.log(max(gammaincinv(shape, probability) / shape, 1e-300))
        logs = self.logs.mean + np.copysign(np.hypot(own, wanted * self.logs.total_sd), own)
        reach = self.logs.total_sd + 1 / shape + shape**-0.5
        for _ in range(_NEWTON_STEPS):
            z = ndtri(np.clip(self._cdf_of_log(logs), 1e-300, 1 - 1e-16))
            slope = np.exp(self._log_density_of_log(logs) + z**2 / 2) * np.sqrt(2 * np.pi)
            logs = logs + np.clip((wanted - z) / np.maximum(slope, 1e-300), -reach, reach)
            if not (np.abs(wanted - z) > 1e-4).any():
                break
        return logs
