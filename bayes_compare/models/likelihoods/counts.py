"""Counts. The curve is the logarithm of their mean μ, as in a generalised linear model."""

from typing import Any

import numpy as np
from scipy.special import gammaln

from ...arrays import Array
from ..namespace import special
from ..prediction import Prediction
from ..prior import Hyperprior
from .base import Derivatives, Likelihood, Link, Members, ShapeParameter

# The logarithm of a mean stays within this of zero, where a row's weight is still of use.
_BOUND = 40.0


class LogLink(Link):
    def inverse(self, xp: Any, values: Any) -> Any:
        return xp.exp(values)

    def start(self, y: Array) -> Array:
        return np.log(y + 0.5)

    def spread(self, y: Array) -> float:
        return 1.0

    def unit(self, variance: Array) -> float:
        return 1.0


class Poisson(Likelihood):
    """1 / β is the variance of a series' noise in the logarithm of the mean. Without a series it plays
    no part."""

    kind = "poisson"
    description = "Counts whose variance equals their mean"
    link = LogLink()
    counts = True
    scale_name = "serial sd"

    def level_prior(self, stated: Hyperprior) -> Hyperprior:
        """The counts' own scatter can be all that there is, so the prior is flat in the sd."""
        return stated.flat_in_sd()

    def log_density(self, xp: Any, y: Any, outputs: Any, log_precision: Any, shape: Any) -> Any:
        return y * outputs - xp.exp(outputs) - special(xp).gammaln(y + 1)

    def derivatives(self, y: Array, f: Array, variance: Array, shape: Any) -> Derivatives:
        mean = np.exp(np.minimum(f, _BOUND))
        return Derivatives(
            y * f - mean * (1 + np.maximum(f - _BOUND, 0)) - gammaln(y + 1), y - mean, mean
        )

    def observe(
        self, pm: Any, outputs: Any, sd: Any, shape: Any, units: Any, **options: Any
    ) -> Any:
        return pm.Poisson(mu=self.link.inverse(pm.math, outputs), **options)

    def simulate(self, f: Array, variance: Array, shape: Any, rng: np.random.Generator) -> Array:
        return rng.poisson(np.exp(f)).astype(float)

    def scatter(self, means: Array, shape: Array, rng: np.random.Generator) -> Array:
        """A `shape` of NaN stands for a size without end."""
        size = np.nan_to_num(shape, nan=1e12)
        return rng.poisson(np.minimum(rng.gamma(size, means / size), 1e15)).astype(float)

    def own_variance(self, y: Array, shape: Any) -> Any:
        return 1 / y.mean()

    def scale_mixture(self, shape: Any) -> tuple[Array, Array]:
        return np.ones(1), np.ones((1, 1))

    def predictive(self, members: Members, gaussian: Prediction) -> Prediction:
        """That of the logarithm of the mean. `CountPrediction` makes counts of it."""
        return gaussian


class NegativeBinomial(Poisson):
    """The variance is μ + μ² / size. The prior on the size is broad, and reaches far enough for the
    counts to be all but Poisson."""

    kind = "negative-binomial"
    description = "Counts that scatter more than Poisson counts do. By how much is inferred"
    shape_parameter = ShapeParameter("size", 0.0, 0.1, 0.001, start=3.0)

    def log_density(self, xp: Any, y: Any, outputs: Any, log_precision: Any, shape: Any) -> Any:
        gamma, odds = special(xp).gammaln, outputs - xp.log(shape)
        ways = gamma(y + shape) - gamma(shape) - gamma(y + 1)
        return ways + y * odds - (y + shape) * xp.logaddexp(0.0, odds)

    def derivatives(self, y: Array, f: Array, variance: Array, shape: Any) -> Derivatives:
        share = 1 / (1 + shape * np.exp(-np.maximum(f, -_BOUND)))
        expected = (y + shape) * share
        return Derivatives(
            self.log_density(np, y, f, 0.0, shape), y - expected, expected * (1 - share)
        )

    def observe(
        self, pm: Any, outputs: Any, sd: Any, shape: Any, units: Any, **options: Any
    ) -> Any:
        return pm.NegativeBinomial(mu=self.link.inverse(pm.math, outputs), alpha=shape, **options)

    def simulate(self, f: Array, variance: Array, shape: Any, rng: np.random.Generator) -> Array:
        return rng.poisson(rng.gamma(shape, np.exp(f) / shape)).astype(float)

    def own_variance(self, y: Array, shape: Any) -> Any:
        return 1 / y.mean() + 1 / shape
