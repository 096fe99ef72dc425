"""Mixture density networks by penalised maximum likelihood, and as a bootstrap ensemble."""

import numpy as np
from scipy.optimize import minimize

from ..arrays import Array
from ..data.dataset import Dataset
from ..fits.fit import Fit
from ..fits.posterior import Posterior
from ..models.branches import Branches
from ..models.linalg import inverse_root
from ..models.model import Model

_PENALTIES = (0.01, 0.1, 1.0)
_RESTARTS = 3


class Trainer:
    def __init__(self, model: Model, data: Dataset, rng: np.random.Generator) -> None:
        assert isinstance(model.mean, Branches)
        self.curve, self.features, self.y, self.rng = (
            model.mean,
            model.mean.features(data.x),
            data.y,
            rng,
        )

    def train(self, counts: Array, alpha: float, restarts: int = 1) -> Array:
        """The best of some random starts, with each row counted that many times."""
        seen = counts > 0
        features, y, counts = self.features[seen], self.y[seen], counts[seen].astype(float)

        def cost(w: Array) -> tuple[float, Array]:
            logs, scores = self.curve.log_densities(w, features, y)
            return alpha * w @ w / 2 - counts @ logs, alpha * w - counts @ scores

        starts = (self.curve.start(self.y, self.rng) for _ in range(restarts))
        found = [
            minimize(
                cost, each, jac=True, method="L-BFGS-B", options={"maxiter": 600, "ftol": 1e-7}
            )
            for each in starts
        ]
        return min(found, key=lambda each: each.fun).x

    def penalty(self) -> float:
        """By the likelihood of held-out rows, in three folds."""
        folds = self.rng.permutation(len(self.y)) % 3

        def merit(alpha: float) -> float:
            fits = (self.train(folds != fold, alpha) for fold in range(3))
            return sum(
                self.curve.log_densities(w, self.features, self.y)[0][folds == n].sum()
                for n, w in enumerate(fits)
            )

        return max(_PENALTIES, key=merit)

    def root(self, weights: Array, alpha: float) -> Array:
        """Of the covariance of the weights, from the outer product of the rows' scores."""
        return inverse_root(
            self.curve.log_densities(weights, self.features, self.y)[1],
            np.full(len(weights), alpha),
        )


def maximum_likelihood(model: Model, data: Dataset, rng: np.random.Generator) -> Fit:
    trainer = Trainer(model, data, rng)
    alpha = trainer.penalty()
    weights = trainer.train(np.ones(len(data)), alpha, _RESTARTS)
    root = trainer.root(weights, alpha)
    diagnostics = {
        "penalty": alpha,
        "effective_parameters": float(len(root) - alpha * np.sum(root**2)),
    }
    return Fit.of(
        model, data, Posterior(weights[None], np.zeros((1, 1)), axes=root), diagnostics=diagnostics
    )


def bootstrap(model: Model, data: Dataset, counts: Array, rng: np.random.Generator) -> Fit:
    """The prediction averages the members' densities."""
    trainer = Trainer(model, data, rng)
    alpha = trainer.penalty()
    members = np.array([trainer.train(each, alpha) for each in counts])
    return Fit.of(
        model, data, Posterior(members, np.zeros((len(members), 1))), diagnostics={"penalty": alpha}
    )
