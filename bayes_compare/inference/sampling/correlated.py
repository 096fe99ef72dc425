"""The PyMC model of several targets: each one's own position, and then the correlation's weights."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...arrays import Array, spaced
from ...data.dataset import Dataset
from ...fits.fit import Fit
from ...models import correlation
from ...models.correlation import Correlation
from ...models.curves import Curve
from ...models.model import Model
from .chains import Options, fit_from_draws, run_chains
from .convergence import monitored_values
from .general import add_mean, add_noise, general
from .parameterisation import Parameterisation
from .target import Data, Target


def sample(
    method: Options,
    models: Sequence[Model],
    datasets: Sequence[Dataset],
    curve: Curve,
    rng: np.random.Generator,
) -> tuple[list[Fit], Correlation]:
    owns = [general(model, data, False, rng) for model, data in zip(models, datasets, strict=True)]
    features, count = curve.features(datasets[0].x), len(correlation.pairs(len(owns)))
    ends = np.cumsum([each.size for each in owns])
    covariance_factor = np.linalg.cholesky(
        np.linalg.inv(features.T @ features + np.eye(curve.size))
    )
    values: Data = {
        f"{n} {name}": each for n, own in enumerate(owns) for name, each in own.data.items()
    }
    values |= {f"{n} extent": np.zeros(own.size) for n, own in enumerate(owns)} | {
        "features": features,
        "covariance_factor": covariance_factor,
    }
    weights: list[Array] = []

    def read(positions: Array, stats: dict[str, Array]) -> list[tuple[Fit, Array]]:
        *pieces, shape = np.split(positions, ends, axis=1)
        weights.append(shape.reshape(len(shape), count, -1) @ covariance_factor.T)
        shared = (weights[-1] @ features[spaced(len(features), 5)].T).reshape(len(shape), -1)
        fits = [
            fit_from_draws(model, data, *own.posterior(piece, rng), stats)
            for model, data, own, piece in zip(models, datasets, owns, pieces, strict=True)
        ]
        return [(fit, np.hstack([monitored_values(fit, rng), shared])) for fit in fits]

    def first(rng: np.random.Generator) -> Array:
        return np.concatenate(
            [*(own.start(rng) for own in owns), rng.uniform(-2, 2, count * curve.size)]
        )

    target = Target(
        _density,
        int(ends[-1]) + count * curve.size,
        values,
        None,
        tuple(own.layout[:2] for own in owns),
        first,
    )
    fits = run_chains(method, target, read, not any(model.multimodal for model in models), rng)
    return fits, Correlation(curve, len(owns), weights[-1])


def _density(position: Any, data: Data, *forms: tuple[Parameterisation, Parameterisation]) -> None:
    errors = []
    for n, (mean, noise) in enumerate(forms):
        own = Parameterisation(f"{n} ", False, None).own(data)
        size = own["extent"].shape[0]
        with pm.Model(f"target{n}"):
            logs, log_beta, rest = add_noise(position[:size], own, noise)
            curve = mean.values(add_mean(rest, logs, mean.own(own), mean), mean.own(own))
            pm.Potential("scale", pt.sum(log_beta) / 2)
        errors.append((curve + mean.own(own)["errors"]) * pt.exp(log_beta / 2))
        position = position[size:]
    weights = pt.dot(
        position.reshape((len(correlation.pairs(len(forms))), -1)), data["covariance_factor"].T
    )
    pm.Potential("correlation", -pt.sum(weights**2) / 2)
    pm.Potential(
        "likelihood",
        pt.sum(correlation.log_density(pt, errors, pt.dot(weights, data["features"].T))),
    )
