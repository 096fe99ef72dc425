"""Counts. The curve is the logarithm of their mean μ, as in a generalised linear model."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import gammaln

from ...arrays import Array
from ...data.dataset import Dataset
from ...data.text import number
from ..count_prediction import CountPrediction
from ..distribution import Distribution
from ..namespace import special
from ..prediction import Prediction
from .base import Derivatives, ShapeParameter
from .links import LogLink
from .scattered import Scattered, refuse_targets

# The logarithm of a mean stays within this of zero, where a row's weight is still of use.
_BOUND = 40.0


class Poisson(Scattered):
    kind = "poisson"
    description = "Counts whose variance equals their mean"
    link = LogLink()
    discrete = True

    def require_targets(self, data: Dataset) -> None:
        super().require_targets(data)
        y = data.target
        refuse_targets(
            data,
            (y < 0) | (y != np.round(y)) | (y > 1e12),
            "A count is a whole number from 0 to 10^12",
            "For a rate, fit the count and give its exposure t as the term offset(log(t)). Otherwise use "
            '--likelihood gaussian (likelihood="gaussian").',
        )

    def linked(self, y: Array) -> Array:
        return np.log(y + 0.5)

    def edges(self, y: Array) -> Array:
        return -1 * (y == 0)

    def in_words(self, shape: Any, trials: str) -> str:
        variance = f"of mean + mean² / {number(shape, 2)}" if shape else "equal to their mean"
        return f"counts, with a variance {variance}"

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
        return pm.Poisson(mu=pm.math.exp(outputs), **options)

    def simulate(self, f: Array, variance: Array, shape: Any, rng: np.random.Generator) -> Array:
        return rng.poisson(np.exp(f)).astype(float)

    def scatter(self, means: Array, shape: Array, rng: np.random.Generator) -> Array:
        """A `shape` of NaN stands for a size without end."""
        size = np.nan_to_num(shape, nan=1e12)
        return rng.poisson(np.minimum(rng.gamma(size, means / size), 1e15)).astype(float)

    def own_variance(self, y: Array, shape: Any, constant: Callable[[float], Any] = float) -> Any:
        return constant(1 / y.mean())

    def scatter_variance(self, mean: Array, square: Array, shape: Array) -> Array:
        return mean + square * np.nan_to_num(1 / shape)

    def distribution(
        self, linked: Prediction, shapes: Array | None, trials: Array | None
    ) -> Distribution:
        return CountPrediction(replace(linked, conformity=None), shapes, linked.conformity)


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

    def weight_over_expected(self, y: Array, f: Array, shape: Any) -> Array:
        return (y + shape) / (np.exp(np.minimum(f, _BOUND)) + shape)

    def observe(
        self, pm: Any, outputs: Any, sd: Any, shape: Any, units: Any, **options: Any
    ) -> Any:
        return pm.NegativeBinomial(mu=pm.math.exp(outputs), alpha=shape, **options)

    def simulate(self, f: Array, variance: Array, shape: Any, rng: np.random.Generator) -> Array:
        return rng.poisson(rng.gamma(shape, np.exp(f) / shape)).astype(float)

    def own_variance(self, y: Array, shape: Any, constant: Callable[[float], Any] = float) -> Any:
        return constant(1 / y.mean()) + 1 / shape
