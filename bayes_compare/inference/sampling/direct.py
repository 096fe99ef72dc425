"""The density of a model whose likelihood takes several outputs, such as a mixture. The position
is ln α and then the weights themselves, which all share that α."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.posterior import Posterior
from ...models.curves import Curve
from ...models.likelihoods import Likelihood
from ...models.model import Model
from ..quasi_newton import ScoreObjective
from ..starts import constant_noise_point
from .potentials import add_hyperprior
from .target import Data, Target, log_precisions, precision_data

_FIRST_ALPHA = 0.3


def direct(model: Model, data: Dataset, rng: np.random.Generator) -> Target:
    objective, size = ScoreObjective(model, data), model.mean.size
    values = precision_data([model.prior.weights], [_FIRST_ALPHA], [size])
    start = constant_noise_point(model, np.zeros(size), _FIRST_ALPHA, 1.0)

    def read(positions: Array, _: np.random.Generator) -> tuple[Posterior, Array]:
        alphas = np.exp(log_precisions(positions[:, :1], values))
        noise_weights = np.zeros((len(positions), 1))
        return Posterior(positions[:, 1:], noise_weights, weight_precisions=alphas), alphas[:, 0]

    def first(_: np.random.Generator) -> Array:
        return np.append(0.0, objective.refit(start, np.ones(len(data)), rng).point)

    values |= {"features": objective.mean_features, "y": data.y}
    return Target(
        _density, size + 1, values, read, (model.mean.shape_only(), model.likelihood), first
    )


def _density(position: Any, data: Data, curve: Curve, likelihood: Likelihood) -> None:
    log_alpha, weights = add_hyperprior(position[:1], data)[0], position[1:]
    pm.Potential("weights", pt.sum(log_alpha - pt.exp(log_alpha) * weights**2) / 2)
    outputs = curve.outputs(pt, weights, data["features"])
    pm.Potential("likelihood", pt.sum(likelihood.log_density(pt, data["y"], outputs, None, None)))
