"""Fitting a likelihood that takes several outputs from its curve, such as a mixture. It has no
working regression, so the weights follow its scores by L-BFGS."""

import numpy as np
from scipy.optimize import minimize

from ....arrays import Array
from ....models.likelihoods.base import Working
from ....models.linalg import covariance_factor
from ....models.model import Point
from ...optimise import Descent
from .linearisation import Linearisation
from .objective import NEAR_MODE, Objective

_RESTARTS = 3
_ROUNDS, _STEPS_PER_ROUND = 20, 30
# A search stops once a further step would move the curve by less than this many of its sds.
_AT_MODE = 0.01


class ScoreObjective(Objective):
    def working(
        self, function: Array, beta: Array, shape: float | None, spare: Array | float = 1.0
    ) -> Working:
        """A placeholder: the likelihood has no β to fit, and weighs no row."""
        return Working(self.y, beta, np.ones(len(beta)))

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

    def member_start(self, point: Point, rng: np.random.Generator) -> Array | None:
        """The branches that fit all rows. From a random start they often cross, and stay crossed."""
        return self.best_start(point, rng)

    def refit(
        self, point: Point, counts: Array, rng: np.random.Generator, start: Array | None = None
    ) -> Descent:
        """Rounds of L-BFGS, each in coordinates that whiten the information where it begins. In the
        weights themselves, correlated bases stall it far from the mode."""
        precisions = self.model.weight_prior.precisions(point.alphas)
        counts = counts.astype(float)
        weights = self.model.likelihood.start(self.mean, self.y, rng) if start is None else start
        here = self.linearise(weights, counts, precisions)
        for _ in range(_ROUNDS):
            here = self.linearise(self._descend(here, counts, precisions), counts, precisions)
            distance = here.distance_to_mode(counts, precisions)
            if distance < _AT_MODE:
                break
        return Descent(here.weights, converged=distance < NEAR_MODE)

    def _descend(self, start: Linearisation, counts: Array, precisions: Array) -> Array:
        seen = counts > 0

        def cost(whitened: Array) -> tuple[float, Array]:
            weights = start.weights + start.factor @ whitened
            log_densities, scores = self.scores(weights, seen)
            value = precisions @ weights**2 / 2 - counts[seen] @ log_densities
            gradient = precisions * weights - counts[seen] @ scores
            return value, gradient @ start.factor

        options = {"maxiter": _STEPS_PER_ROUND, "gtol": _AT_MODE / 10, "ftol": 0.0}
        origin = np.zeros(len(start.weights))
        found = minimize(cost, origin, jac=True, method="L-BFGS-B", options=options)
        return start.weights + start.factor @ found.x
