"""Predictions and draws in the user's units, from a fit that was made on a log scale or through a link."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.particulars import TYPICAL, Particulars
from ..data.transform import Transform
from ..models.binomial_prediction import probability_moments
from ..models.distribution import Distribution
from ..models.linalg import low_rank_factor
from ..models.linked_grid import SHAPE_LEVELS
from ..models.log_prediction import LogPrediction, bounded_exp, relative_sd
from ..models.prediction import Prediction
from .fitted import Fitted
from .predictor import Draws, Predictor, Rows, fitted_scale, modelled, on_log_scale


class TransformedPredictor(Predictor):
    def __init__(self, fit: Fitted) -> None:
        super().__init__(fit)
        self.transform = fit.data.transform or Transform()
        self.likelihood, self.log = fit.parts[0].model.likelihood, on_log_scale(fit)
        # Whether the noise about the logarithm is Gaussian.
        self.gaussian = self.likelihood.normal or self.likelihood.own_scatter

    @cached_property
    def inner(self) -> Predictor:
        return Predictor(modelled(self.fit))

    def modelled_prediction(
        self, inputs: Array, target_sd: Array | None = None, particulars: Particulars = TYPICAL
    ) -> Prediction:
        return self.inner.modelled_prediction(*self.modelled_rows(inputs, target_sd), particulars)

    def prediction(
        self, inputs: Array, target_sd: Array | None = None, particulars: Particulars = TYPICAL
    ) -> Distribution:
        found = self.modelled_prediction(inputs, target_sd, particulars)
        if self.transform.log_target:
            return LogPrediction(found, self.gaussian, self.transform.smearing)
        return self.likelihood.distribution(found, self._shapes, particulars.trials)

    @cached_property
    def _shapes(self) -> Array | None:
        if not (
            shapes := [own for part in self.parts if (own := part.posterior.shape) is not None]
        ):
            return None
        mass = np.concatenate([part.share * part.posterior.shares for part in self.parts])
        return np.quantile(
            np.concatenate(shapes), SHAPE_LEVELS, weights=mass, method="inverted_cdf"
        )

    def modelled_rows(self, inputs: Array, target_sd: Array | None) -> tuple[Array, Array | None]:
        """A new row's known error is relative to the predicted target."""
        inputs = self.transform.inputs(inputs)
        if target_sd is not None and self.transform.log_target:
            target_sd = target_sd / bounded_exp(self.inner.moments(inputs)["mean"])
        return inputs, target_sd

    def draw(
        self,
        inputs: Array,
        count: int,
        rng: np.random.Generator,
        ordered: bool = False,
        target_sd: Array | None = None,
    ) -> Draws:
        inputs, target_sd = self.modelled_rows(inputs, target_sd)
        return self.in_own_units(self.inner.draw(inputs, count, rng, ordered, target_sd))

    def in_own_units(self, draws: Draws) -> Draws:
        if not fitted_scale(self.fit):
            return draws
        # Student's t gives a few draws a variance so large that they would be all of any mean.
        within, between = (
            np.minimum(each**2, 25 * np.median(each**2, axis=0))
            for each in (draws.noise_sd, draws.group_sd)
        )
        curve, shared = self._averaged(draws.function, within + between)
        share = between / (within + between + 1e-300)
        scatter = self.likelihood.scatter_variance(curve, curve**2 + shared, draws.shape)
        return replace(
            draws,
            function=curve,
            noise_sd=np.sqrt(shared * (1 - share) + scatter),
            group_sd=np.sqrt(shared * share),
            constant_noise=False,
        )

    def _averaged(self, function: Array, variance: Array) -> tuple[Array, Array]:
        """The curve and the variance about it, given those on the scale that was fitted."""
        if not self.log:
            return probability_moments(function, variance)
        curve = bounded_exp(function + self.gaussian * variance / 2 + self.transform.smearing)
        return curve, (curve * relative_sd(variance)) ** 2

    def covariance(self, inputs: Array, other: Array) -> Array:
        found = self.inner.covariance(self.transform.inputs(inputs), self.transform.inputs(other))
        if not fitted_scale(self.fit):
            return found
        if not self.log:  # To first order, with the function sd that `predict` gives.
            return np.outer(self._gains(inputs), self._gains(other)) * found

        def measure(logs: Any, _: Rows) -> dict[str, Array]:
            curve = LogPrediction(logs, self.gaussian, self.transform.smearing)
            return {"mean": curve.mean, "level": curve.level_sd}

        first, second = (
            self.inner.evaluate(self.transform.inputs(each), measure) for each in (inputs, other)
        )
        found = np.minimum(found + np.outer(first["level"], second["level"]), 150)
        return np.outer(first["mean"], second["mean"]) * np.expm1(found)

    def _gains(self, inputs: Array) -> Array:
        """The function sd, over that on the scale that was fitted."""
        fitted = self.inner.moments(self.transform.inputs(inputs))["function_sd"]
        return self.moments(inputs)["function_sd"] / np.maximum(fitted, 1e-300)

    def factor(self, inputs: Array) -> Array:
        return low_rank_factor(self.covariance, inputs)


def predictor_of(fit: Fitted) -> Predictor:
    """A fit on a log scale, or through a link, gets one that takes its results back to the user's units."""
    transformed = fit.data.transform or fitted_scale(fit)
    return TransformedPredictor(fit) if transformed else Predictor(fit)
