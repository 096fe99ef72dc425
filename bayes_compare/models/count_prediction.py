"""The distribution of a count, given that of the logarithm of its mean.

That logarithm is put on a grid at each point, and every node is a negative binomial. The nodes are
blurred by a little of their own dispersion, so that large counts show no lumps, and the grid is narrowed
to make up for it.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc, gammaln, logsumexp, ndtri

from ..arrays import Array
from .log_prediction import LogPrediction
from .prediction import Prediction, conformal_factor

# In sds of the logarithm. The end nodes take in the tails.
_EDGES = np.linspace(-5.25, 5.25, 31)
_STEP = _EDGES[1] - _EDGES[0]
_NODES = np.append(_EDGES - _STEP / 2, _EDGES[-1] + _STEP / 2)[:, None]
_BLUR = 0.4 * _STEP**2
# A negative binomial of this size is a Poisson distribution to any digit that matters.
_LARGEST_SIZE = 1e8
_LOG_BOUND = 35.0
# The probabilities below the three nodes of the Gauss-Hermite rule.
SIZE_LEVELS = (0.0416, 0.5, 0.9584)
# The share of each tail that the CRPS leaves out, and its most terms on each side of the count.
_TAIL, _TERMS = 1e-4, 20


@dataclass(frozen=True, eq=False)
class CountPrediction:
    """It has the methods of a `Prediction`, with a probability in place of the density.

    sizes: the posterior's quantiles of the size at `SIZE_LEVELS`, or None for Poisson counts.
    conformity: as for a `Prediction`, in units of the counts' own total sd.
    """

    logs: Prediction
    sizes: Array | None
    conformity: Array | None = None

    @cached_property
    def _rate(self) -> LogPrediction:
        return LogPrediction(self.logs, True)

    @property
    def mean(self) -> Array:
        return self._rate.mean

    @property
    def function_sd(self) -> Array:
        return self._rate.function_sd

    @cached_property
    def noise_sd(self) -> Array:
        mass, excess = self._dispersions
        shared = self._rate.noise_sd**2
        return np.sqrt(self.mean + shared + (self.mean**2 + shared) * (mass @ excess))

    @cached_property
    def total_sd(self) -> Array:
        return np.hypot(self.function_sd, self.noise_sd)

    @property
    def group_share(self) -> Array | None:
        share = self.logs.group_share
        return None if share is None else share * (self._rate.noise_sd / self.noise_sd) ** 2

    def without_noise(self) -> LogPrediction:
        return self._rate.without_noise()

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

    def covers(self, y: Array, level: float) -> Array:
        if self.conformity is not None:
            lower, upper = self.interval(level)
            return (lower <= y) & (y <= upper)
        return (self.cdf(y) >= (1 - level) / 2) & (self.cdf(y - 1) < (1 + level) / 2)

    def quantile(self, probability: float) -> Array:
        """The least whole number with this probability at or below it. The search steps out from a
        guess by doubling, and then halves the bracket."""
        spread = np.sqrt(np.log1p((self.total_sd / self.mean) ** 2))
        guess = self.mean * np.exp(spread * (ndtri(probability) - spread / 2))
        guess = np.floor(np.minimum(guess, np.exp(_LOG_BOUND)))
        low = 0 * guess - 1
        high = guess + np.inf
        step = np.ceil(0.02 * np.minimum(guess * spread, 1e13))
        active, step = np.flatnonzero(np.isfinite(guess)), np.maximum(step, 1.0)
        while len(active):
            reached = self.cdf(guess[active], active) >= probability
            reached |= guess[active] >= 2.0**52
            high[active[reached]], low[active[~reached]] = (
                guess[active[reached]],
                guess[active[~reached]],
            )
            middle = np.floor((low + high) / 2)
            guess = np.where(np.isinf(high), low + step, np.maximum(middle, high - step))
            active, step = active[high[active] - low[active] > 1], 2 * step
        return high

    def interval(self, level: float) -> tuple[Array, Array]:
        """Its ends are whole numbers and belong to it, so it holds at least `level`."""
        if self.conformity is not None:
            reach = conformal_factor(self.conformity, level) * self.total_sd
            return np.maximum(np.floor(self.mean - reach), 0), np.ceil(self.mean + reach)
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def crps(self, y: Array) -> Array:
        """Σ (F(t) − [t ≥ y])² over whole numbers t; over evenly spread ones if they are many."""
        if self.conformity is not None:
            return np.full_like(self.mean, np.nan)
        low, high = self.quantile(_TAIL), self.quantile(1 - _TAIL) + 1
        middle = np.clip(y, low, high)
        total = np.abs(y - middle)
        for start, length, step in ((low, middle - low, 0.0), (middle, high - middle, 1.0)):
            stride = np.maximum(length / _TERMS, 1.0)
            for term in range(_TERMS):
                at = np.flatnonzero(term < length)
                found = self.cdf(start[at] + (term + 0.5) * stride[at], at)
                total[at] += stride[at] * (found - step) ** 2
        return total

    @cached_property
    def _dispersions(self) -> tuple[Array, Array]:
        """The mass of each size, and one over it."""
        if self.sizes is None:
            return np.ones(1), np.zeros(1)
        return np.array([1, 4, 1]) / 6, 1 / self.sizes

    @cached_property
    def _mixture(self) -> tuple[Array, Array, Array]:
        """Each negative binomial's mass, size and mean, by (dispersion, node, point)."""
        centre, sd = self.logs.mean, np.maximum(self.logs.total_sd, 1e-9)
        below = np.array([self.logs.cdf(centre + each * sd) for each in _EDGES])
        mass = np.diff(below, axis=0, prepend=0.0, append=1.0).clip(0)
        blur = np.minimum(_BLUR * sd**2, 0.1)
        # Rounding to a node adds a twelfth of the step's square to the variance.
        narrowed = np.sqrt((sd**2 - blur) / (1 + _STEP**2 / 12))
        logs = np.clip(centre + blur / 2 + _NODES * narrowed, -_LOG_BOUND, _LOG_BOUND)
        shares, excess = (each[:, None, None] for each in self._dispersions)
        size = 1 / np.maximum(excess + blur * (1 + excess), 1 / _LARGEST_SIZE)
        return shares * mass, size, np.exp(logs)[None]
