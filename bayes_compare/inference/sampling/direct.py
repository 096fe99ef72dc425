"""The PyMC model of a mixture density network, with one α for all its weights."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.posterior import Posterior
from ...models.branches import outputs
from ...models.curves import Curve
from ...models.model import Model
from ..quasi_newton import Trainer
from .target import Data, Target, add_hyperprior, log_precisions, precision_data

_FIRST_ALPHA = 0.3


def mixture(model: Model, data: Dataset, rng: np.random.Generator) -> Target:
    trainer = Trainer(model, data, rng)
    curve = trainer.curve
    values = precision_data([model.prior.weights], [_FIRST_ALPHA], [curve.size])

    def read(positions: Array, rng: np.random.Generator) -> tuple[Posterior, Array]:
        return Posterior(positions[:, 1:], np.zeros((len(positions), 1))), np.exp(
            log_precisions(positions[:, 0], values)
        )

    def first(rng: np.random.Generator) -> Array:
        return np.append(0.0, trainer.train(np.ones(len(data)), _FIRST_ALPHA))

    layout = (
        None if curve.curve.linear else curve.curve.shape_only(),
        curve.curve.outer,
        curve.count,
    )
    return Target(
        _density,
        curve.size + 1,
        values | {"features": trainer.features, "y": data.y},
        read,
        layout,
        first,
    )


def _density(position: Any, data: Data, network: Curve | None, bases: int, count: int) -> None:
    log_alpha, weights = add_hyperprior(position[:1], data)[0], position[1:]
    pm.Potential("weights", pt.sum(log_alpha - pt.exp(log_alpha) * weights**2) / 2)
    centres, variances, logits = outputs(
        pt, network or Curve(), bases, count, weights, data["features"]
    )
    logs = logits - ((data["y"][:, None] - centres) ** 2 / variances + pt.log(variances)) / 2
    pm.Potential("likelihood", pt.sum(pt.logsumexp(logs, axis=1) - pt.logsumexp(logits, axis=1)))
