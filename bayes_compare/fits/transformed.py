"""Predictions and draws in the user's units, from a fit that was made on a log scale."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array
from ..models.linalg import low_rank_factor
from ..models.log_prediction import Distribution, LogPrediction, bounded_exp, relative_sd
from ..models.prediction import Prediction
from .predictor import Draws, Predictor, modelled

if TYPE_CHECKING:
    from .fit import Fit


class TransformedPredictor(Predictor):
    """`inner` predicts on the scales that were modelled."""

    def __init__(self, fit: "Fit") -> None:
        super().__init__(fit)
        assert fit.data.transform is not None
        self.transform, self.inner = fit.data.transform, Predictor(modelled(fit))
        self.gaussian = fit.parts[0].model.likelihood.normal

    def modelled_prediction(self, inputs: Array, target_sd: Array | None = None) -> Prediction:
        return self.inner.modelled_prediction(*self.modelled_rows(inputs, target_sd))

    def prediction(self, inputs: Array, target_sd: Array | None = None) -> Distribution:
        found = self.modelled_prediction(inputs, target_sd)
        return LogPrediction(found, self.gaussian) if self.transform.log_target else found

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
        if not self.transform.log_target:
            return draws
        # Student's t gives a few draws a variance so large that they would be all of any mean.
        variances = np.minimum(draws.noise_sd**2, 25 * np.median(draws.noise_sd**2, axis=0))
        curve = bounded_exp(draws.function + self.gaussian * variances / 2)
        return replace(
            draws, function=curve, noise_sd=curve * relative_sd(variances), constant_noise=False
        )

    def covariance(self, inputs: Array, other: Array) -> Array:
        found = self.inner.covariance(self.transform.inputs(inputs), self.transform.inputs(other))
        if not self.transform.log_target:
            return found
        first, second = (
            self.evaluate(each, lambda p, _: {"mean": p.mean, "level": p.level_sd})  # type: ignore[union-attr]
            for each in (inputs, other)
        )
        found = np.minimum(found + np.outer(first["level"], second["level"]), 150)
        return np.outer(first["mean"], second["mean"]) * np.expm1(found)

    def factor(self, inputs: Array) -> Array:
        return low_rank_factor(self.covariance, inputs)
