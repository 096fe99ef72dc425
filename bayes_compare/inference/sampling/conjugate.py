"""PyMC models for a linear curve with one α and constant noise."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ...arrays import Array
from ...data.dataset import Dataset
from ...fits.posterior import Posterior
from ...models.model import Model
from ...models.prior import Hyperprior
from ...models.spectrum import Spectrum
from ..conjugate import conditional_gaussians
from .target import (
    Data,
    Target,
    add_hyperprior,
    add_likelihood,
    along_spectrum,
    log_precisions,
    precision_data,
    spectrum_data,
)


def collapsed(model: Model, data: Dataset) -> Target:
    """ln α and ln β under the evidence (1.43). The weights then follow exactly."""
    spectrum, values = _prepared(model, data)

    def read(positions: Array, rng: np.random.Generator) -> tuple[Posterior, Array]:
        alpha, beta = np.exp(log_precisions(positions, values)).T
        return conditional_gaussians(spectrum, alpha, beta), alpha

    values["totals"] = np.array([spectrum.rows, spectrum.leftover])
    return Target(_collapsed_density, 2, values, read, precisions_only=True)


def _collapsed_density(position: Any, data: Data) -> None:
    logs = add_hyperprior(position, data)
    alpha, beta = pt.exp(logs[0]), pt.exp(logs[1])
    prior = alpha * data["penalised"]
    curvature = beta * data["singular"] ** 2 + prior
    misfit = data["totals"][1] + pt.sum(data["projection"] ** 2 * prior / curvature)
    volume = pt.sum(data["penalised"] * logs[0] - pt.log(curvature))
    pm.Potential("evidence", (data["totals"][0] * logs[1] - beta * misfit + volume) / 2)


def joint(model: Model, data: Dataset) -> Target:
    """The weights, ln α and ln β together, under the likelihood of each row."""
    spectrum, values = _prepared(model, data)

    def read(positions: Array, rng: np.random.Generator) -> tuple[Posterior, Array]:
        logs = log_precisions(positions[:, :2], values)
        along, _ = along_spectrum(np, positions[:, 2:], logs[:, :1], np.exp(logs[:, 1:]), values)
        return Posterior(along @ spectrum.axes.T, logs[:, 1:]), np.exp(logs[:, 0])

    values |= {"design": model.mean.features(data.x) @ spectrum.axes, "y": data.y}
    return Target(_joint_density, model.mean.size + 2, values, read)


def _joint_density(position: Any, data: Data) -> None:
    logs = add_hyperprior(position[:2], data)
    along, prior = along_spectrum(pt, position[2:], logs[0], pt.exp(logs[1]), data)
    pm.Potential("weights", prior)
    add_likelihood(pt.dot(data["design"], along) - data["y"], logs[1])


def _prepared(model: Model, data: Dataset) -> tuple[Spectrum, Data]:
    spectrum = model.spectrum(data)
    peak = model.precisions(data).peak
    gamma = spectrum.effective_parameters(*peak)
    # With no weights for α to govern, there is no sense in sampling it.
    weights = model.prior.weights if spectrum.penalised.any() else Hyperprior(0.0, 0.0, 1.0)
    counts = [gamma - spectrum.free, spectrum.rows - gamma]
    return spectrum, spectrum_data(spectrum) | precision_data(
        [weights, model.prior.noise], peak, counts
    )
