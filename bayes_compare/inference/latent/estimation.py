"""Maximum likelihood for a latent Gaussian model."""

from dataclasses import replace

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ...models.curves.polynomial import Polynomial
from ...models.model import Model
from ...models.rank import NullSpace
from .ascent import ascend
from .solution import Solution


def without_shrinkage(model: Model, data: Dataset) -> Model:
    """With a flat prior on the weights, and none for the terms that others add up to."""
    if not model.weight_prior.groups:
        return model
    if isinstance(curve := model.mean, Polynomial):
        curve = replace(curve, aliased=NullSpace.of(curve, data.x).aliased())
    prior = replace(
        model.prior, flat_weights=True, weight_precision=None, shared_intercept=False, groups="auto"
    )
    return replace(model, mean=curve, prior=prior, peak=None)


def most_likely(solution: Solution) -> Solution:
    """Without the prior on θ. Weights that have no prior are maximised over too, so the variances come
    out too small, as they do in ML and not in REML."""
    nested, flat = solution.nested, not solution.best.setting.precisions.any()

    def likelihood(theta: Array) -> float:
        if (found := nested.attempt(theta)) is None:
            return -np.inf
        inputs = nested.errors.log_density(found.setting.at.input_errors)
        return float(found.log_likelihood + inputs - flat * np.log(found.factor.diagonal()).sum())

    return Solution(nested, solution.data, [ascend(likelihood, solution.theta, tolerance=1e-6)])
