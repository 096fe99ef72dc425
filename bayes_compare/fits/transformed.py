"""Predictions and draws in the user's units, from a fit that was made on a log scale or to counts."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.transform import Transform
from ..models.count_prediction import SIZE_LEVELS, CountPrediction
from ..models.distribution import Distribution
from ..models.linalg import low_rank_factor
from ..models.log_prediction import LogPrediction, bounded_exp, relative_sd
from ..models.prediction import Prediction
from .fitted import Fitted
from .predictor import Draws, Predictor, Rows, modelled, on_log_scale


class TransformedPredictor(Predictor):
    def __init__(self, fit: Fitted) -> None:
        super().__init__(fit)
        self.transform = fit.data.transform or Transform()
        likelihood = fit.parts[0].model.likelihood
        self.log, self.counts = on_log_scale(fit), likelihood.counts
        # Whether the noise about the logarithm is Gaussian.
        self.gaussian = likelihood.normal or self.counts

    @cached_property
    def inner(self) -> Predictor:
        return Predictor(modelled(self.fit))

    def modelled_prediction(
        self, inputs: Array, target_sd: Array | None = None, groups: Array | None = None
    ) -> Prediction:
        return self.inner.modelled_prediction(*self.modelled_rows(inputs, target_sd), groups)

    def prediction(
        self, inputs: Array, target_sd: Array | None = None, groups: Array | None = None
    ) -> Distribution:
        found = self.modelled_prediction(inputs, target_sd, groups)
        if self.counts:
            return CountPrediction(replace(found, conformity=None), self._sizes, found.conformity)
        return LogPrediction(found, self.gaussian) if self.log else found

    @cached_property
    def _sizes(self) -> Array | None:
        if not (sizes := [own for part in self.parts if (own := part.posterior.shape) is not None]):
            return None
        mass = np.concatenate([part.share * part.posterior.shares for part in self.parts])
        return np.quantile(np.concatenate(sizes), SIZE_LEVELS, weights=mass, method="inverted_cdf")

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
        if not self.log:
            return draws
        # Student's t gives a few draws a variance so large that they would be all of any mean.
        within, between = (
            np.minimum(each**2, 25 * np.median(each**2, axis=0))
            for each in (draws.noise_sd, draws.group_sd)
        )
        curve = bounded_exp(draws.function + self.gaussian * (within + between) / 2)
        whole, share = curve * relative_sd(within + between), between / (within + between + 1e-300)
        noise = whole * np.sqrt(1 - share)
        if self.counts:
            noise = np.sqrt(
                noise**2 + curve + (curve**2 + whole**2) * np.nan_to_num(1 / draws.shape)
            )
        return replace(
            draws,
            function=curve,
            noise_sd=noise,
            group_sd=whole * np.sqrt(share),
            constant_noise=False,
        )

    def covariance(self, inputs: Array, other: Array) -> Array:
        found = self.inner.covariance(self.transform.inputs(inputs), self.transform.inputs(other))
        if not self.log:
            return found

        def measure(logs: Any, _: Rows) -> dict[str, Array]:
            curve = LogPrediction(logs, self.gaussian)
            return {"mean": curve.mean, "level": curve.level_sd}

        first, second = (
            self.inner.evaluate(self.transform.inputs(each), measure) for each in (inputs, other)
        )
        found = np.minimum(found + np.outer(first["level"], second["level"]), 150)
        return np.outer(first["mean"], second["mean"]) * np.expm1(found)

    def factor(self, inputs: Array) -> Array:
        return low_rank_factor(self.covariance, inputs)


def predictor_of(fit: Fitted) -> Predictor:
    """A fit on a log scale, or of counts, gets one that takes its results back to the user's units."""
    transformed = fit.data.transform or on_log_scale(fit)
    return TransformedPredictor(fit) if transformed else Predictor(fit)
