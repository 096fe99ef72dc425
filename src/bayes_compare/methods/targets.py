"""The PyMC models that `hmc` samples.

Each has one free vector, `position`, in which the posterior is close to a standard normal. The
evidence solution sets that change of variables; it affects the speed and not the answer. All
numbers enter as `pm.Data`, so one compilation serves every fold and every size of basis.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..arrays import Array
from ..data.dataset import Dataset
from ..models.model import Model
from ..models.precisions import Precisions
from ..models.prior import Hyperprior
from ..posterior import Posterior
from .exact import conditional_gaussians, improper_faults


@dataclass(frozen=True, eq=False)
class Target:
    """`build(position, data, *layout)` adds the density; each layout is compiled separately.
    `read` turns sampled positions into a posterior and any reasons not to trust it."""

    build: Callable[..., None]
    size: int
    data: dict[str, Array]
    read: Callable[[Array], tuple[Posterior, list[str]]]
    layout: tuple[Any, ...] = ()

    @property
    def values(self) -> dict[str, Array]:
        # One memory order, because the compiled code is specific to it.
        arrays = {name: np.ascontiguousarray(each) for name, each in self.data.items()}
        return arrays | {"size": np.array(self.size)}

    def model(self) -> pm.Model:
        with pm.Model(check_bounds=False) as model:
            data = {name: pm.Data(name, each) for name, each in self.values.items()}
            self.build(pm.Flat("position", shape=(data["size"],)), data, *self.layout)
        return model

    def start(self, rng: np.random.Generator) -> Array:
        """Spread wider than the posterior, so that R-hat can show chains that fail to meet."""
        return rng.uniform(-2, 2, self.size)


def collapsed(model: Model, data: Dataset) -> Target:
    """ln α and ln β under the evidence (1.43). The weights then follow exactly."""
    precisions = Precisions(model.spectrum(data), model.prior)
    spectrum, values = precisions.spectrum, _linear_data(precisions)

    def read(positions: Array) -> tuple[Posterior, list[str]]:
        alpha, beta = np.exp(values["centre"] + values["scale"] * positions).T
        faults = improper_faults(alpha, np.full(len(alpha), 1 / len(alpha)))
        return conditional_gaussians(spectrum, alpha, beta), faults

    values |= {"totals": np.array([spectrum.rows, spectrum.leftover])}
    return Target(_collapsed_density, 2, values, read)


def _collapsed_density(position: Any, data: dict[str, Any]) -> None:
    logs = _log_precisions(position, data)
    alpha, beta = pt.exp(logs[0]), pt.exp(logs[1])
    prior = alpha * data["penalised"]
    curvature = beta * data["singular"] ** 2 + prior
    misfit = data["totals"][1] + pt.sum(data["projection"] ** 2 * prior / curvature)
    volume = pt.sum(data["penalised"] * logs[0] - pt.log(curvature))
    pm.Potential("evidence", (data["totals"][0] * logs[1] - beta * misfit + volume) / 2)


def joint(model: Model, data: Dataset) -> Target:
    """The weights, ln α and ln β together, under the likelihood of each row."""
    precisions = Precisions(model.spectrum(data), model.prior)
    spectrum, values = precisions.spectrum, _linear_data(precisions)

    def read(positions: Array) -> tuple[Posterior, list[str]]:
        logs = values["centre"] + values["scale"] * positions[:, :2]
        alpha, beta = np.exp(logs).T
        along, _ = _place(np, positions[:, 2:], alpha[:, None], beta[:, None], values)
        faults = improper_faults(alpha, np.full(len(alpha), 1 / len(alpha)))
        return Posterior(along @ spectrum.axes.T, logs[:, 1:]), faults

    values |= {"design": model.mean.features(data.x) @ spectrum.axes, "y": data.y}
    return Target(_joint_density, model.mean.size + 2, values, read)


def _joint_density(position: Any, data: dict[str, Any]) -> None:
    logs = _log_precisions(position[:2], data)
    alpha, beta = pt.exp(logs[0]), pt.exp(logs[1])
    along, curvature = _place(pt, position[2:], alpha, beta, data)
    pm.Potential("weights", pt.sum(data["penalised"] * (logs[0] - alpha * along**2)) / 2)
    pm.Potential("jacobian", -pt.sum(pt.log(curvature)) / 2)
    pm.Normal("target", pt.dot(data["design"], along), tau=beta, observed=data["y"])


def _place(xp: Any, position: Any, alpha: Any, beta: Any, data: dict[str, Any]) -> tuple[Any, Any]:
    """Weights along the spectrum's axes. Their centre and scale follow α and β, which removes
    the funnel between a precision and the weights that it governs."""
    curvature = beta * data["singular"] ** 2 + alpha * data["penalised"]
    centre = beta * data["singular"] * data["projection"] / curvature
    return centre + position / xp.sqrt(curvature), curvature


def _log_precisions(position: Any, data: dict[str, Any]) -> Any:
    """Adds their Gamma priors. A fixed one has no scale, and its position is a spare normal."""
    logs = data["centre"] + data["scale"] * position
    gamma = data["shape"] * logs - data["rate"] * pt.exp(logs)
    pm.Potential("hyperprior", pt.sum(pt.switch(data["scale"] > 0, gamma, -(position**2) / 2)))
    return logs


def _linear_data(precisions: Precisions) -> dict[str, Array]:
    spectrum, prior, peak = precisions.spectrum, precisions.prior, precisions.peak()
    gamma = spectrum.effective_parameters(*peak)
    counts = [gamma - spectrum.free, spectrum.rows - gamma]
    # With no weights for α to govern, there is no sense in sampling it.
    weights = prior.weights if spectrum.penalised.any() else Hyperprior(0.0, 0.0, peak[0])
    return {
        "singular": spectrum.singular,
        "projection": spectrum.projection,
        "penalised": spectrum.penalised.astype(float),
        **_precision_data([weights, prior.noise], list(peak), counts),
    }


def _precision_data(
    hyperpriors: list[Hyperprior], peaks: list[float], counts: list[float]
) -> dict[str, Array]:
    free = np.array([each.fixed is None for each in hyperpriors])
    return {
        "centre": np.log(peaks),
        "scale": free * np.sqrt(2 / np.maximum(counts, 1.0)),
        "shape": np.array([each.shape for each in hyperpriors]),
        "rate": np.array([each.rate for each in hyperpriors]),
    }
