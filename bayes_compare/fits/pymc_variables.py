"""Between the package's own parameters and the named variables of the model that `pymc_model` builds."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..models.curves.equation import EquationCurve
from ..models.curves.process import GaussianProcess
from ..models.model import Model
from ..models.weight_prior import WeightPrior
from .posterior import Posterior

# By name, with draws along the first axis.
Draws = Mapping[str, Array]


def named_values(model: Model, data: Dataset, posterior: Posterior) -> dict[str, Any]:
    """At the posterior's first component. A precision is given in every form that its prior may take. An
    equation's parameters are left out, since they start at its solution."""
    scale, curve, u = data.scaling.target_scale, model.mean, posterior.noise_weights[0]
    found = _by_block(model.noise_prior, "noise_", u) | _forms("noise", np.exp(u[0]) / scale**2)
    for group, members in zip(model.noise_prior.groups, model.noise_prior.members, strict=True):
        found |= _forms(f"noise_{group.precision}", (members.sum() + 1) / (members @ u**2 + 1))
    alphas = [] if posterior.weight_precisions is None else posterior.weight_precisions[0]
    if isinstance(curve, GaussianProcess):
        found |= _forms("signal", alphas[0] / scale**2)
        found |= {
            "length_scale": curve.kernel.lengths * _units(curve, data),
            "trend": curve.kernel.trend,
        }
    elif not isinstance(curve, EquationCurve):
        unit = _weight_unit(model, data)
        found |= _by_block(model.weight_prior, "", unit * posterior.weights[0])
        for group, alpha in zip(model.weight_prior.groups, alphas, strict=False):
            found |= _forms(group.precision, alpha / unit**2)
    if (parameter := model.likelihood.shape_parameter) and posterior.shape is not None:
        found[f"{parameter.name}_excess"] = posterior.shape[0] - parameter.lower
    return found


def posterior_of(model: Model, data: Dataset, draws: Draws) -> Posterior:
    """A member for each draw, for any curve but a Gaussian process."""
    curve, prior, count = model.mean, model.weight_prior, len(next(iter(draws.values())))
    alphas, unit = None, _weight_unit(model, data)
    if isinstance(curve, EquationCurve):
        # One whose name the model itself uses has an underscore.
        plain = (each.replace("/", "_") for each in np.array(curve.labels)[curve.free])
        names = [
            name + "_" * (f"{name}_" in draws and f"{name}_" not in curve.labels) for name in plain
        ]
        parameters = np.column_stack([draws[name] for name in names])
        weights = (parameters - curve.centre[curve.free]) / curve.unit[curve.free]
    else:
        weights = np.hstack([draws[block.name] for block in prior.blocks]) / unit
    if prior.groups:
        alphas = _precisions(prior, [each.precision for each in prior.groups], draws, unit, count)
    shape = model.likelihood.shape_parameter
    return Posterior(
        weights,
        _noise_weights(model, data, draws, count),
        shape=draws[shape.name] if shape else None,
        weight_precisions=alphas,
    )


def hyperparameters_of(model: Model, data: Dataset, draws: Draws) -> Array:
    """A Gaussian process's θ for each draw: ln of the length scales, the trend and α, and then u."""
    assert isinstance(model.mean, GaussianProcess)
    count = len(draws["trend"])
    alpha = _precisions(model.weight_prior, ["signal"], draws, data.scaling.target_scale, count)
    kernel = np.column_stack(
        [draws["length_scale"] / _units(model.mean, data), draws["trend"], alpha]
    )
    return np.hstack([np.log(kernel), _noise_weights(model, data, draws, count)])


def _noise_weights(model: Model, data: Dataset, draws: Draws, count: int) -> Array:
    pieces = []
    for n, block in enumerate(model.noise_prior.blocks):
        if n or 0 not in model.noise_prior.flat:
            pieces.append(draws[f"noise_{block.name}"])
        else:
            beta = (
                model.level_prior.fixed or draws["noise_precision"] * data.scaling.target_scale**2
            )
            pieces.append(np.log(beta * np.ones(count))[:, None])
    return np.hstack(pieces)


def _precisions(
    prior: WeightPrior, names: list[str], draws: Draws, unit: float, count: int
) -> Array:
    if fixed := prior.hyperprior.fixed:
        return np.full((count, len(names)), fixed)
    return np.column_stack([draws[f"{name}_precision"] for name in names]) * unit**2


def _by_block(prior: WeightPrior, prefix: str, weights: Array) -> dict[str, Any]:
    pieces = np.split(weights, np.cumsum([each.size for each in prior.blocks])[:-1])
    return {prefix + block.name: each for block, each in zip(prior.blocks, pieces, strict=True)}


def _forms(name: str, precision: float) -> dict[str, float]:
    forms = {f"{name}_precision": precision, f"log_{name}_precision": np.log(precision)}
    return forms | dict.fromkeys(
        ("noise_sd", "extra_sd") if name == "noise" else (), precision**-0.5
    )


def _weight_unit(model: Model, data: Dataset) -> float:
    return data.scaling.target_scale if model.mean.linear else 1.0


def _units(curve: GaussianProcess, data: Dataset) -> Array:
    return curve.kernel.scale * data.scaling.input_scale
