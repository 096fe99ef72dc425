"""A prediction is a mixture of Gaussians at each point, whichever method made it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import erf, logsumexp, ndtr, ndtri

from ..arrays import Array, blocks
from ..errors import InputError

_CRPS_PAIRS = 4096


@dataclass(frozen=True, eq=False)
class Prediction:
    """`mass` has shape (components,) and sums to one; the rest are (components, points).

    tilts, offsets: for noise with several branches, a factor on each component's mass at each
        point, and how far its centre lies from the function's value in `means`. A component's width
        is the sum of its two variances, and then its noise variance alone can be below zero.
    conformity: sorted errors in units of the total sd. With these it has intervals and no density.
    group_variances: the part of the noise variances that is the spread between groups.
    shared_variances: the part of them that rows share, which is Gaussian under any likelihood.
    """

    mass: Array
    means: Array
    function_variances: Array
    noise_variances: Array
    tilts: Array | None = None
    offsets: Array | None = None
    conformity: Array | None = None
    group_variances: Array | None = None
    shared_variances: Array | None = None

    @classmethod
    def mixed(cls, shares: Sequence[float], parts: Sequence["Prediction"]) -> "Prediction":
        if len(parts) == 1:
            return parts[0]
        assert all(part.tilts is None for part in parts)
        between = [part.group_variances for part in parts if part.group_variances is not None]
        return cls(
            np.concatenate([share * part.mass for share, part in zip(shares, parts, strict=True)]),
            np.concatenate([part.means for part in parts]),
            np.concatenate([part.function_variances for part in parts]),
            np.concatenate([part.noise_variances for part in parts]),
            group_variances=np.concatenate(between) if between else None,
        )

    def rescaled(self, shift: Array | float, scale: float) -> "Prediction":
        return Prediction(
            self.mass,
            self.means * scale + shift,
            self.function_variances * scale**2,
            self.noise_variances * scale**2,
            self.tilts,
            None if self.offsets is None else self.offsets * scale,
            group_variances=None
            if self.group_variances is None
            else self.group_variances * scale**2,
        )

    def without_noise(self) -> "Prediction":
        """The distribution of the function itself."""
        none = np.zeros_like(self.noise_variances)
        return replace(
            self, noise_variances=none, offsets=None, conformity=None, group_variances=None
        )

    def unbounded(self, values: Array) -> Array:
        """Values of the target, on a scale without bounds."""
        return values

    def bounded(self, values: Array) -> Array:
        """The inverse of `unbounded`."""
        return values

    def with_noise_scaled(self, factors: Array) -> "Prediction":
        """With each point's noise variance times a factor, but for the spread between groups."""
        between = 0.0 if self.group_variances is None else self.group_variances
        return replace(self, noise_variances=between + factors * (self.noise_variances - between))

    def averaged(self, replicates: float) -> "Prediction":
        """The distribution of the mean of so many new targets, all of one group. Infinitely many
        stand for the function itself."""
        if replicates == np.inf:
            return self.without_noise()
        if self.group_variances is None:
            return replace(self, noise_variances=self.noise_variances / replicates, conformity=None)
        within = (self.noise_variances - self.group_variances) / replicates
        return replace(self, noise_variances=self.group_variances + within, conformity=None)

    @cached_property
    def mean(self) -> Array:
        return self._average(self.means)

    @cached_property
    def function_sd(self) -> Array:
        return np.sqrt(self._average(self.function_variances + (self.means - self.mean) ** 2))

    @cached_property
    def noise_sd(self) -> Array:
        return np.sqrt(
            self._average(self.noise_variances + (0.0 if self.offsets is None else self.offsets**2))
        )

    @cached_property
    def total_sd(self) -> Array:
        return np.hypot(self.function_sd, self.noise_sd)

    @property
    def group_share(self) -> Array | None:
        """The share of `noise_sd`² that is the spread between groups, if the rows have groups."""
        if self.group_variances is None:
            return None
        return np.minimum(
            self._average(self.group_variances) / np.maximum(self.noise_sd**2, 1e-300), 1
        )

    @cached_property
    def _sds(self) -> Array:
        return np.sqrt(self.function_variances + self.noise_variances)

    @cached_property
    def _centres(self) -> Array:
        return self.means if self.offsets is None else self.means + self.offsets

    @cached_property
    def _masses(self) -> Array:
        """(components, points), or (components, 1) if they are the same at every point."""
        return self.mass[:, None] * (1.0 if self.tilts is None else self.tilts)

    def _average(self, values: Array, points: Array | slice = slice(None)) -> Array:
        return self.mass @ (values if self.tilts is None else values * self.tilts[:, points])

    def log_density(self, y: Array) -> Array:
        if self.conformity is not None:
            return np.full_like(self.mean, np.nan)
        exponent = -(((y - self._centres) / self._sds) ** 2) / 2 - np.log(self._sds)
        return logsumexp(exponent, b=self._masses, axis=0) - np.log(2 * np.pi) / 2

    def cdf(self, y: Array) -> Array:
        if self.conformity is not None:
            return np.full_like(self.mean, np.nan)
        return np.clip(
            self._average(ndtr((y - self._centres) / np.maximum(self._sds, 1e-150))), 0.0, 1.0
        )

    def covers(self, y: Array, level: float) -> Array:
        """Whether each y is inside the interval, without the cost of finding its ends."""
        if self.conformity is not None:
            return np.abs(y - self.mean) <= conformal_factor(self.conformity, level) * self.total_sd
        return np.abs(self.cdf(y) - 0.5) <= level / 2

    def quantile(self, probability: float) -> Array:
        """By Newton steps that fall back on bisection."""
        ends = self._centres + ndtri(probability) * self._sds
        if not self._sds.any():
            weights = np.broadcast_to(self._masses, ends.shape)
            return np.quantile(ends, probability, axis=0, weights=weights, method="inverted_cdf")
        low, high = ends.min(axis=0), ends.max(axis=0)
        guess = np.clip(self.mean + ndtri(probability) * self.total_sd, low, high)
        active = np.flatnonzero(high > low)
        for _ in range(200):
            if not len(active):
                break
            at, sds = guess[active], np.maximum(self._sds[:, active], 1e-150)
            z = np.clip((at - self._centres[:, active]) / sds, -40, 40)
            excess = self._average(ndtr(z), active) - probability
            density = self._average(np.exp(-(z**2) / 2) / sds, active) / np.sqrt(2 * np.pi)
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
        if self.conformity is not None:
            reach = conformal_factor(self.conformity, level) * self.total_sd
            return self.mean - reach, self.mean + reach
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def crps(self, y: Array) -> Array:
        """E|X − y| − E|X − X'| / 2 (Gneiting and Raftery 2007).

        Exact up to 64 components. Past that, the second term uses a fixed sample of pairs.
        """
        if self.conformity is not None:
            return np.full_like(self.mean, np.nan)
        count = len(self.mass)
        if count**2 <= _CRPS_PAIRS:
            first, second = np.divmod(np.arange(count**2), count)
            share = (self.mass[first] * self.mass[second])[:, None]
        else:
            first = systematic(self.mass, _CRPS_PAIRS)
            second = np.random.default_rng(0).permutation(first)
            share = np.ones((_CRPS_PAIRS, 1))
        variances, centres, apart = self._sds**2, self._centres, np.empty(self.means.shape[1])
        for at in blocks(len(apart), 8 * len(first)):
            mass = (
                share
                if self.tilts is None
                else share * self.tilts[first, at] * self.tilts[second, at]
            )
            distances = _mean_absolute(
                centres[first, at] - centres[second, at],
                np.sqrt(variances[first, at] + variances[second, at]),
            )
            apart[at] = (mass * distances).sum(axis=0) / mass.sum(axis=0)
        return self._average(_mean_absolute(centres - y, self._sds)) - apart / 2

    def noise_draws(self, count: int, rng: np.random.Generator) -> Array:
        """(count, points): new targets less the function."""
        draws = np.empty((count, self.means.shape[1]))
        for point, masses in enumerate(np.broadcast_to(self._masses, self.means.shape).T):
            chosen = rng.choice(len(masses), count, p=masses / masses.sum())
            centres = 0.0 if self.offsets is None else self.offsets[chosen, point]
            variances = np.maximum(self.noise_variances[chosen, point], 0)
            draws[:, point] = rng.normal(centres, np.sqrt(variances))
        return draws


def require_conformal_rows(rows: int, level: float) -> None:
    if rows < (needed := math.ceil(level / (1 - level) - 1e-9)):
        raise InputError(
            f"A conformal interval at the level {level:g} needs at least {needed} training rows, "
            f"and there are {rows}. "
            "Use more rows or a lower level."
        )


def conformal_factor(conformity: Array, level: float) -> float:
    """The error of rank ⌈(n + 1) level⌉ among the n."""
    require_conformal_rows(len(conformity), level)
    return float(conformity[math.ceil((len(conformity) + 1) * level - 1e-9) - 1])


def systematic(mass: Array, count: int) -> Array:
    """`count` indices in rising order, each as often as its mass asks."""
    chosen = np.searchsorted(np.cumsum(mass), (np.arange(count) + 0.5) / count)
    return np.minimum(chosen, len(mass) - 1)


def _mean_absolute(mean: Array, sd: Array) -> Array:
    """E|X| for a Gaussian X."""
    z = mean / sd / np.sqrt(2)
    return sd * np.sqrt(2 / np.pi) * np.exp(-(z**2)) + mean * erf(z)
