"""Many penalised refits of the mean curve, to resampled rows or residuals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ....arrays import Array
from ....models.spectrum import Spectrum
from ...optimise import Descent
from ..ridge import RidgeRegression
from .linearisation import Linearisation
from .objective import REFIT_STEPS, Objective
from .penalty import penalty_ratio, tune_penalty
from .starts import constant_noise_point, held_mode


class _ClosedForm:
    """Refits of a linear curve with one penalty, which are those of a ridge `regression`."""

    converged = 1.0
    regression: RidgeRegression

    def pairs(self, counts: Array) -> Array:
        """Weights for each row of `counts`, which says how often each row of data was drawn."""
        return self.regression.refits(counts)

    def residuals(self, replicates: int, wild: bool, rng: np.random.Generator) -> Array:
        """Weights fitted to the curve plus resampled residuals."""
        design, y, axes = self.regression.design, self.regression.y, self.regression.axes
        fitted = design @ (y @ design)
        noise = _resampled(y - fitted, (design**2).sum(axis=1), replicates, wild, rng)
        return np.array([(fitted + each) @ design for each in noise]) @ axes.T


class Ridge(_ClosedForm):
    """Under Gaussian noise, with a penalty that is tuned on the original rows."""

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.point = constant_noise_point(objective.model, np.zeros(objective.mean.size), 1.0, 1.0)
        self.weigh(self.point.noise_weights)

    def weigh(self, noise_weights: Array) -> None:
        """Give each row the precision that this noise curve has there."""
        beta = self.objective.beta(noise_weights)
        objective, weighting = self.objective, beta / beta.mean()
        model, scale = objective.model, np.sqrt(weighting)
        spectrum = Spectrum.of_design(
            objective.mean_features, objective.y, weighting, model.weight_prior.flat
        )
        design, y = objective.mean_features * scale[:, None], objective.y * scale
        # Tuned once on the original rows: duplicates in a resample would reward overfitting.
        ratio = 0.0 if model.prior.flat_weights else penalty_ratio(model, design, y, spectrum)
        self.diagnostics = {
            "penalty": ratio,
            "effective_parameters": float(spectrum.effective_parameters(ratio, 1.0)),
        }
        self.regression = RidgeRegression(design, y, spectrum, ratio)


class Weighted(_ClosedForm):
    """With each row weighted as the likelihood weights it in the fit to all rows."""

    def __init__(self, objective: Objective, rng: np.random.Generator) -> None:
        mode = held_mode(objective, rng)
        self.objective, self.point, self._leverage = objective, mode.point, mode.mean.leverage
        self.diagnostics = {"effective_parameters": float(self._leverage.sum())}
        self.weigh(self.point.noise_weights)

    def weigh(self, noise_weights: Array) -> None:
        """Give each row the scale that this noise curve has there."""
        objective, point = self.objective, self.point
        beta = objective.beta(noise_weights, objective.known_variance(point.weights))
        function = objective.function(point.weights)
        rows = objective.working(function, beta, point.shape, 1 - self._leverage)
        self.regression = RidgeRegression.weighted(
            objective.mean_features,
            rows.target,
            rows.precision,
            objective.model.weight_prior.flat,
            point.alphas[0],
        )


class Retrain:
    """Refits by the optimiser, for any curve and likelihood."""

    def __init__(self, objective: Objective, rng: np.random.Generator) -> None:
        self.objective, self.rng, self.point = objective, rng, tune_penalty(objective, rng)
        self.precisions = objective.model.weight_prior.precisions(self.point.alphas)
        self.members: list[Descent] = []
        self.diagnostics = {}
        if objective.model.likelihood.conjugate:
            self.diagnostics["effective_parameters"] = float(self._whole().leverage.sum())
        elif not objective.model.likelihood.single_output:
            self.diagnostics["penalty"] = float(self.point.alphas[0])

    @property
    def converged(self) -> float:
        """The share of the latest members that reached a mode."""
        return float(np.mean([each.converged for each in self.members]))

    def weigh(self, noise_weights: Array) -> None:
        """Give each row the precision that this noise curve has there."""
        start, beta = Descent(self.point.weights, 1e-3), self.objective.beta(noise_weights)
        weights = self.objective.fit_mean(start, beta, self.precisions, REFIT_STEPS).point
        self.point = replace(self.point, weights=weights, noise_weights=noise_weights)

    def pairs(self, counts: Array) -> Array:
        """Weights for each row of `counts`. A second call takes each member on from where it was."""
        starts: list[Array | None] = [each.point for each in self.members]
        if not starts:
            starts = [self.objective.member_start(self.point, self.rng)] * len(counts)
        self.members = [
            self.objective.refit(self.point, each, self.rng, start)
            for each, start in zip(counts, starts, strict=True)
        ]
        return np.array([each.point for each in self.members])

    def residuals(self, replicates: int, wild: bool, rng: np.random.Generator) -> Array:
        """Weights fitted to the curve plus resampled residuals."""
        whole, self.members = self._whole(), []
        fitted, scale = self.objective.y + whole.residuals, np.sqrt(whole.beta)
        for noise in _resampled(-whole.residuals * scale, whole.leverage, replicates, wild, rng):
            resampled = self.objective.with_target(fitted + noise / scale)
            self.members.append(resampled.refit(self.point, np.ones(len(noise)), self.rng))
        return np.array([each.point for each in self.members])

    def _whole(self) -> Linearisation:
        beta = self.objective.beta(self.point.noise_weights)
        return self.objective.linearise(self.point.weights, beta, self.precisions)


Refits = Ridge | Weighted | Retrain


def _resampled(
    residuals: Array, leverage: Array, replicates: int, wild: bool, rng: np.random.Generator
) -> Iterator[Array]:
    # A residual is smaller than the noise by √(1 − leverage) (Davison and Hinkley 1997).
    errors = residuals / np.sqrt(np.maximum(1 - leverage, 1e-12))
    for _ in range(replicates):
        yield (
            errors * rng.choice([-1.0, 1.0], len(errors))
            if wild
            else rng.choice(errors - errors.mean(), len(errors))
        )
