"""Many penalised refits of the mean curve, to resampled rows or residuals."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ....arrays import Array
from ....models.spectrum import Spectrum
from ...optimise import Descent
from .linearisation import Linearisation
from .objective import REFIT_STEPS, Objective
from .penalty import penalty_ratio, tune_penalty
from .starts import constant_noise_point

# Resamples are solved by their rows past so many weights, unless a penalty is so weak that this would
# lose too many digits.
_WORTH_DUAL, _LEAST_DUAL_PENALTY = 100, 1e-10


class Ridge:
    """Refits of a linear curve with one penalty, in closed form.

    Works in coordinates where the fit to all rows has the identity as its Hessian. A resample's
    Hessian is then near the identity, and safe to form however ill-conditioned the design is."""

    converged = 1.0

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
        curvature = spectrum.curvature(ratio, 1.0)
        # Directions that the penalty pins to zero, to six digits, need no solving.
        live = spectrum.singular**2 > 1e-12 * curvature
        self.axes = (spectrum.axes / np.sqrt(curvature))[:, live]
        self.penalty = (ratio * spectrum.penalised / curvature)[live]
        self.design, self.y = design @ self.axes, y
        self.flat = ~spectrum.penalised[live]

    def pairs(self, counts: Array) -> Array:
        """Weights for each row of `counts`, which says how often each row of data was drawn."""
        # A resample has about 63% of the rows, and the smaller system is the quicker to solve.
        many = self.design.shape[1] > max(len(self.y) / 2, _WORTH_DUAL)
        if many and self.flat.sum() == 1 and self.penalty[~self.flat].min() > _LEAST_DUAL_PENALTY:
            return self._by_rows(counts) @ self.axes.T
        # The floor settles a direction that a resample misses and the penalty barely holds.
        penalty = np.diag(np.maximum(self.penalty, 1e-13))
        members = np.empty((len(counts), len(penalty)))
        for member, drawn in zip(members, counts, strict=True):
            seen = np.flatnonzero(drawn)
            scale = np.sqrt(drawn[seen], dtype=float)
            design = self.design[seen] * scale[:, None]
            member[:] = np.linalg.solve(
                design.T @ design + penalty, (self.y[seen] * scale) @ design
            )
        return members @ self.axes.T

    def _by_rows(self, counts: Array) -> Array:
        """The same members as kernel ridge regressions, with one unknown for each row that was drawn."""
        spread = self.design[:, ~self.flat] / self.penalty[~self.flat]
        gram, level = spread @ self.design[:, ~self.flat].T, self.design[:, self.flat][:, 0]
        duals, members = np.zeros(counts.shape), np.empty((len(counts), len(self.flat)))
        for member, dual, drawn in zip(members, duals, counts, strict=True):
            seen = np.flatnonzero(drawn)
            matrix = gram.take(seen, axis=0).take(seen, axis=1)
            matrix.flat[:: len(seen) + 1] += 1 / drawn[seen]
            sides = np.array([self.y[seen], level[seen]])
            factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
            solved = cho_solve(factor, sides.T, check_finite=False).T
            member[self.flat] = intercept = solved[0] @ sides[1] / (solved[1] @ sides[1])
            dual[seen] = solved[0] - intercept * solved[1]
        members[:, ~self.flat] = duals @ spread
        return members

    def residuals(self, replicates: int, wild: bool, rng: np.random.Generator) -> Array:
        """Weights fitted to the curve plus resampled residuals."""
        fitted = self.design @ (self.y @ self.design)
        noise = _resampled(self.y - fitted, (self.design**2).sum(axis=1), replicates, wild, rng)
        return np.array([(fitted + each) @ self.design for each in noise]) @ self.axes.T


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
