"""Fitting a likelihood that takes several outputs from its curve, such as a mixture. It has no
working regression, so the weights follow its scores by L-BFGS."""

from dataclasses import replace

import numpy as np
from scipy.optimize import minimize

from ..arrays import Array
from ..models.likelihoods.base import Working
from ..models.linalg import covariance_factor
from ..models.model import Point
from .descent import Descent
from .linearisation import Linearisation
from .objective import NEAR_MODE, Objective

_RESTARTS = 3


class ScoreObjective(Objective):
    def working(
        self, function: Array, beta: Array, shape: float | None, spare: Array | float = 1.0
    ) -> Working:
        """A placeholder: the likelihood has no β to fit, and weighs no row."""
        return Working(self.y, beta, np.ones(len(beta)))

    def scores(self, weights: Array, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        features, y = self.mean_features[rows], self.y[rows]
        return self.model.likelihood.scores(self.mean, weights, features, y)

    def log_densities(self, function: Array, beta: Array, shape: float | None) -> Array:
        """The mean alone does not give them."""
        return np.full(len(function), np.nan)

    def linearise(self, weights: Array, beta: Array, precisions: Array) -> Linearisation:
        """The scores' outer product estimates the information. Their regression on a column of
        ones then has the gradient of the posterior (Berndt, Hall, Hall and Hausman 1974)."""
        scores = self.scores(weights)[1]
        factor = covariance_factor(scores * np.sqrt(beta)[:, None], precisions)
        return Linearisation(weights, -np.ones(len(beta)), beta, scores, factor)

    def advance(
        self, start: Descent, rows: Working, precisions: Array, steps: int = 0
    ) -> tuple[Descent, Linearisation]:
        """`best_start` has gone all the way already."""
        return start, self.linearise(start.point, rows.precision, precisions)

    def best_start(self, point: Point, rng: np.random.Generator) -> Array:
        precisions = self.model.weight_prior.precisions(point.alphas)
        found = [self.refit(point, np.ones(len(self.y)), rng).point for _ in range(_RESTARTS)]
        return min(found, key=lambda w: precisions @ w**2 / 2 - self.scores(w)[0].sum())

    def refit(
        self, point: Point, counts: Array, rng: np.random.Generator, start: Array | None = None
    ) -> Descent:
        precisions, seen = self.model.weight_prior.precisions(point.alphas), counts > 0
        counts, likelihood = counts.astype(float), self.model.likelihood

        def cost(w: Array) -> tuple[float, Array]:
            logs, scores = self.scores(w, seen)
            return precisions @ w**2 / 2 - counts[seen] @ logs, precisions * w - counts[
                seen
            ] @ scores

        start = likelihood.start(self.mean, self.y, rng) if start is None else start
        options = {"maxiter": 600, "ftol": 1e-7}
        search = Descent(minimize(cost, start, jac=True, method="L-BFGS-B", options=options).x)
        left = self.linearise(search.point, counts, precisions).distance_to_mode(counts, precisions)
        return replace(search, converged=left < NEAR_MODE)
