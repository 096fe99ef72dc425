"""Targets above zero whose sd is in proportion to their mean μ. The curve is the logarithm of μ."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ..distribution import Distribution
from ..gamma_prediction import GammaPrediction
from ..namespace import special
from ..prediction import Prediction
from .base import Derivatives, ShapeParameter
from .links import LogLink
from .scattered import Scattered, refuse_targets

# The logarithm of a target over its mean counts as no more than this.
_BOUND = 40.0


class Gamma(Scattered):
    """The variance is μ² / shape. The prior is all but flat in the logarithm of the shape, as far as an sd of
    a thousandth of a percent."""

    kind = "gamma"
    description = "Values above zero whose sd is in proportion to their mean, with a log link"
    link = LogLink()
    shape_parameter = ShapeParameter("shape", 0.0, 0.05, 1e-10, start=3.0)

    def require_targets(self, data: Dataset) -> None:
        super().require_targets(data)
        advice = "Leave out such rows, or use another --likelihood (likelihood=)."
        refuse_targets(data, data.target <= 0, "A gamma variable is above zero", advice)

    def linked(self, y: Array) -> Array:
        return np.log(y)

    def in_words(self, shape: Any, trials: str) -> str:
        return f"a gamma variable, whose sd is {shape**-0.5:.1%} of its mean"

    def log_density(self, xp: Any, y: Any, outputs: Any, log_precision: Any, shape: Any) -> Any:
        logs = xp.log(y) - outputs
        constant = shape * xp.log(shape) - shape - special(xp).gammaln(shape) - xp.log(y)
        return constant + shape * (logs - xp.expm1(logs))

    def derivatives(self, y: Array, f: Array, variance: Array, shape: Any) -> Derivatives:
        weight = shape * np.exp(np.minimum(np.log(y) - f, _BOUND))
        return Derivatives(self.log_density(np, y, f, 0.0, shape), weight - shape, weight)

    def weight_over_expected(self, y: Array, f: Array, shape: Any) -> Array:
        return np.exp(np.minimum(np.log(y) - f, _BOUND))

    def observe(
        self, pm: Any, outputs: Any, sd: Any, shape: Any, units: Any, **options: Any
    ) -> Any:
        return pm.Gamma(alpha=shape, beta=shape * pm.math.exp(-outputs), **options)

    def simulate(self, f: Array, variance: Array, shape: Any, rng: np.random.Generator) -> Array:
        return self.scatter(np.exp(f), shape, rng)

    def scatter(self, means: Array, shape: Array, rng: np.random.Generator) -> Array:
        return np.maximum(rng.gamma(shape, means / shape), 1e-300)

    def own_variance(self, y: Array, shape: Any, constant: Callable[[float], Any] = float) -> Any:
        return 1 / shape

    def scatter_variance(self, mean: Array, square: Array, shape: Array) -> Array:
        return square / shape

    def distribution(
        self, linked: Prediction, shapes: Array | None, trials: Array | None
    ) -> Distribution:
        return GammaPrediction(replace(linked, conformity=None), shapes, linked.conformity)
