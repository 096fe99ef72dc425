"""The density of a model whose likelihood takes several outputs, such as a mixture. The position
is ln α and then the weights themselves, which all share that α."""

from dataclasses import replace
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.posterior import Posterior
from ...models.curves import Curve
from ...models.likelihoods import Likelihood
from ...models.likelihoods.mixture import Mixture, MixtureCurve
from ...models.model import Model
from ..quasi_newton import ScoreObjective
from ..starts import constant_noise_point
from .compiled.mixture import mixture_density
from .potentials import add_hyperprior
from .target import WORTH_THREADS, Data, Target, log_precisions, precision_data

_FIRST_ALPHA = 0.3
# A narrow branch holds some weights far more tightly than the prior holds others. Steps must suit the
# first, and a trajectory needs about a thousand of them to move the second.
_DEPTH = 10


def direct(model: Model, data: Dataset, rng: np.random.Generator) -> Target:
    objective, size = ScoreObjective(model, data), model.mean.size
    values = precision_data([model.prior.weights], [_FIRST_ALPHA], [size])
    start = constant_noise_point(model, np.zeros(size), _FIRST_ALPHA, 1.0)

    def read(positions: Array, _: np.random.Generator) -> tuple[Posterior, Array]:
        alphas = np.exp(log_precisions(positions[:, :1], values))
        noise_weights = np.zeros((len(positions), 1))
        return Posterior(positions[:, 1:], noise_weights, weight_precisions=alphas), alphas[:, 0]

    def first(own: np.random.Generator) -> Array:
        return np.append(0.0, objective.refit(start, np.ones(len(data)), own).point)

    values |= {"features": objective.mean_features, "y": data.y}
    target = Target(
        _density, size + 1, values, read, (model.mean.shape_only(), model.likelihood), first
    )
    if type(model.likelihood) is not Mixture or not isinstance(model.mean, MixtureCurve):
        return target
    shared = len(data) * size > WORTH_THREADS
    return replace(
        target, density=mixture_density(model.mean, values), shares_cores=shared, depth=_DEPTH
    )


def _density(position: Any, data: Data, curve: Curve, likelihood: Likelihood) -> None:
    log_alpha, weights = add_hyperprior(position[:1], data)[0], position[1:]
    pm.Potential("weights", pt.sum(log_alpha - pt.exp(log_alpha) * weights**2) / 2)
    outputs = curve.outputs(pt, weights, data["features"])
    pm.Potential("likelihood", pt.sum(likelihood.log_density(pt, data["y"], outputs, None, None)))
