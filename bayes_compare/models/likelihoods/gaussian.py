"""Gaussian noise, alone or on top of measurement errors that the user knows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_ndtr

from ...arrays import Array
from ...data.dataset import Dataset
from ..curves import Curve
from ..prediction import Prediction
from ..prior import Hyperprior
from .base import Derivatives, Likelihood, Members, Working


class Gaussian(Likelihood):
    kind = "gaussian"
    description = "The default"
    normal = conjugate = True

    def for_rows(self, data: Dataset) -> Likelihood:
        if data.target_sd is None and data.input_sd is None:
            return self
        return KnownErrors(data.target_sd is not None, data.input_sd)

    def log_density(self, xp: Any, y: Any, outputs: Any, log_precision: Any, shape: Any) -> Any:
        return (log_precision - xp.exp(log_precision) * (y - outputs) ** 2 - np.log(2 * np.pi)) / 2

    def derivatives(self, y: Array, f: Array, variance: Array, shape: Any) -> Derivatives:
        score = (y - f) / variance
        log_density = -(score * (y - f) + np.log(2 * np.pi * variance)) / 2
        return Derivatives(log_density, score, 1 / variance)

    def log_cdf(self, z: Array, shape: Any) -> Array:
        return log_ndtr(z)

    def observe(
        self, pm: Any, outputs: Any, sd: Any, shape: Any, units: Any, **options: Any
    ) -> Any:
        return pm.Normal(mu=outputs, sigma=sd, **options)

    def working(
        self, y: Array, function: Array, precision: Array, shape: Any, spare: Array | float = 1.0
    ) -> Working:
        return Working(y, precision, (y - function) ** 2)

    def scale_mixture(self, shape: Any) -> tuple[Array, Array]:
        return np.ones(1), np.ones((1, 1))

    def predictive(self, members: Members, gaussian: Prediction) -> Prediction:
        return gaussian


@dataclass(frozen=True, eq=False)
class KnownErrors(Gaussian):
    """1 / β is the extra scatter, beyond each row's own error and that of its inputs.

    target_sd: whether the rows have errors of their own.
    input_sd: the error of each encoded input, in scaled units.
    """

    target_sd: bool
    input_sd: Array | None

    kind = "known"
    # It comes with the user's errors, and has no spec of its own.
    description = ""
    conjugate, known_errors = False, True

    @property
    def name(self) -> str:
        return Gaussian.kind

    def state(self) -> dict[str, Any]:
        return {"target_sd": self.target_sd, "input_sd": self.input_sd}

    def level_prior(self, stated: Hyperprior) -> Hyperprior:
        """Known errors can explain all the scatter, so the prior 1/β would make the posterior
        improper. In its place is one that is flat in the extra sd."""
        return stated.flat_in_sd()

    def known_variance(
        self,
        curve: Curve,
        weights: Array,
        x: Array,
        target_variance: Array | float,
        input_ratios: Array | None = None,
    ) -> Array | float:
        """The inputs add Σ (∂y/∂x_j)² sd_j² (4.62)."""
        steps = [] if self.input_sd is None else 1e-3 * np.diag(self.input_sd)[self.input_sd > 0]
        ratios = 1.0 if input_ratios is None else input_ratios
        moves = (_move(curve, weights, x, step * ratios) for step in steps)
        return target_variance + sum(np.mean((each / 1e-3) ** 2, axis=0) for each in moves)


def _move(curve: Curve, weights: Array, x: Array, step: Array) -> Array:
    """How far the curve moves over one step: a central difference, or a forward one at the edge of an
    equation's domain."""
    ahead = curve.values(weights, x + step)
    central = (ahead - curve.values(weights, x - step)) / 2
    if not np.isnan(central).any():
        return central
    return np.where(np.isnan(central), ahead - curve.values(weights, x), central)
