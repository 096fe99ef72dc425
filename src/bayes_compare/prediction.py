"""A prediction is a mixture of Gaussians at each point, whichever method made it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import erf, logsumexp, ndtr, ndtri

from .arrays import Array

_CRPS_PAIRS = 4096


@dataclass(frozen=True, eq=False)
class Prediction:
    """`mass` has shape (components,) and sums to one; the rest are (components, points)."""

    mass: Array
    means: Array
    function_variances: Array
    noise_variances: Array

    @classmethod
    def mixed(cls, shares: Sequence[float], parts: Sequence["Prediction"]) -> "Prediction":
        return cls(
            np.concatenate([share * part.mass for share, part in zip(shares, parts, strict=True)]),
            np.concatenate([part.means for part in parts]),
            np.concatenate([part.function_variances for part in parts]),
            np.concatenate([part.noise_variances for part in parts]),
        )

    def rescaled(self, shift: Array | float, scale: float) -> "Prediction":
        return Prediction(
            self.mass,
            self.means * scale + shift,
            self.function_variances * scale**2,
            self.noise_variances * scale**2,
        )

    def without_noise(self) -> "Prediction":
        """The distribution of the function itself."""
        return replace(self, noise_variances=np.zeros_like(self.noise_variances))

    @cached_property
    def mean(self) -> Array:
        return self.mass @ self.means

    @cached_property
    def function_sd(self) -> Array:
        return np.sqrt(self.mass @ (self.function_variances + (self.means - self.mean) ** 2))

    @cached_property
    def noise_sd(self) -> Array:
        return np.sqrt(self.mass @ self.noise_variances)

    @cached_property
    def total_sd(self) -> Array:
        return np.hypot(self.function_sd, self.noise_sd)

    @cached_property
    def _sds(self) -> Array:
        return np.sqrt(self.function_variances + self.noise_variances)

    def log_density(self, y: Array) -> Array:
        exponent = -(((y - self.means) / self._sds) ** 2) / 2 - np.log(self._sds)
        return logsumexp(exponent, b=self.mass[:, None], axis=0) - np.log(2 * np.pi) / 2

    def cdf(self, y: Array) -> Array:
        return np.clip(self.mass @ ndtr((y - self.means) / np.maximum(self._sds, 1e-150)), 0.0, 1.0)

    def quantile(self, probability: float) -> Array:
        """By Newton steps that fall back on bisection."""
        ends = self.means + ndtri(probability) * self._sds
        if not self._sds.any():
            return np.quantile(ends, probability, axis=0, weights=self.mass, method="inverted_cdf")
        low, high = ends.min(axis=0), ends.max(axis=0)
        guess = np.clip(self.mean + ndtri(probability) * self.total_sd, low, high)
        active = np.flatnonzero(high > low)
        for _ in range(200):
            if not len(active):
                break
            at, sds = guess[active], np.maximum(self._sds[:, active], 1e-150)
            z = np.clip((at - self.means[:, active]) / sds, -40, 40)
            excess = self.mass @ ndtr(z) - probability
            density = self.mass @ (np.exp(-(z**2) / 2) / sds) / np.sqrt(2 * np.pi)
            low[active] = np.where(excess < 0, at, low[active])
            high[active] = np.where(excess > 0, at, high[active])
            step = at - excess / np.maximum(density, 1e-300)
            newton = (low[active] <= step) & (step <= high[active])
            guess[active] = np.where(newton, step, (low[active] + high[active]) / 2)
            # A Newton step from this close doubles the digits.
            close = newton & (np.abs(excess) < 1e-5 * min(probability, 1 - probability))
            active = active[~close & (guess[active] != at)]
        return guess

    def interval(self, level: float) -> tuple[Array, Array]:
        """The central interval that holds `level` of the probability."""
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def crps(self, y: Array) -> Array:
        """E|X − y| − E|X − X'| / 2 (Gneiting and Raftery 2007).

        Exact up to 64 components. Past that, the second term uses a fixed sample of pairs.
        """
        count = len(self.mass)
        if count**2 <= _CRPS_PAIRS:
            first, second = np.divmod(np.arange(count**2), count)
            share = self.mass[first] * self.mass[second]
        else:
            first = systematic(self.mass, _CRPS_PAIRS)
            second = np.random.default_rng(0).permutation(first)
            share = np.full(_CRPS_PAIRS, 1 / _CRPS_PAIRS)
        variances = self._sds**2
        apart = _mean_absolute(
            self.means[first] - self.means[second], np.sqrt(variances[first] + variances[second])
        )
        return self.mass @ _mean_absolute(self.means - y, self._sds) - share @ apart / 2


def systematic(mass: Array, count: int) -> Array:
    """`count` indices in rising order, each as often as its mass asks."""
    chosen = np.searchsorted(np.cumsum(mass), (np.arange(count) + 0.5) / count)
    return np.minimum(chosen, len(mass) - 1)


def _mean_absolute(mean: Array, sd: Array) -> Array:
    """E|X| for a Gaussian X."""
    z = mean / sd / np.sqrt(2)
    return sd * np.sqrt(2 / np.pi) * np.exp(-(z**2)) + mean * erf(z)
