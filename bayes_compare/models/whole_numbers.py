"""What every prediction of a whole number has, given its distribution function."""

import numpy as np
from scipy.special import ndtri

from ..arrays import Array
from .prediction import conformal_factor

_LOG_BOUND = 35.0
# The share of each tail that the CRPS leaves out, and its most terms on each side of the count.
_TAIL, _TERMS = 1e-4, 20


class WholeNumbers:
    """It has the methods of a `Prediction`, with a probability in place of the density.

    conformity: as for a `Prediction`, in units of the numbers' own total sd.
    """

    conformity: Array | None

    @property
    def mean(self) -> Array:
        raise NotImplementedError

    @property
    def total_sd(self) -> Array:
        raise NotImplementedError

    @property
    def greatest(self) -> Array | float:
        """The greatest number that can occur."""
        return np.inf

    def cdf(self, y: Array, points: Array | slice = slice(None)) -> Array:
        raise NotImplementedError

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
            return np.maximum(np.floor(self.mean - reach), 0), np.minimum(
                np.ceil(self.mean + reach), self.greatest
            )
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
