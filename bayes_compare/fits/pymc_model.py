"""A fit's model, written out as a PyMC user would write it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..arrays import Array
from ..errors import InputError
from ..models.isolation import isolated_model
from ..models.model import Model
from ..models.prediction import systematic
from ..models.prior import SMALLEST_RATE, Hyperprior
from ..models.weight_prior import Normal, WeightPrior

if TYPE_CHECKING:
    from .fit import Fit

# The sds of the normals that stand in for flat priors: on a weight, as a multiple of its estimate
# or of the target's spread, and on the logarithm of a precision.
_WIDE_WEIGHT, _WIDE_LOG = 100.0, 30.0
# Keeps a draw from the prior finite.
_LOG_PRECISION_BOUND = 60.0


def pymc_model(fit: "Fit") -> pm.Model:
    """A basis's weights and a constant noise precision are in the target's units, about its mean.
    A network's weights and a noise curve's are in scaled units. Errors of the inputs are propagated
    with the slopes of the fitted curve."""
    model, data, posterior = fit.parts[0].model, fit.data, fit.parts[0].posterior
    if "average" in (fit.model, fit.noise):
        raise InputError(
            f"An average of models is not one PyMC model. Fit one, as with model={model.name!r}."
        )
    likelihood = model.likelihood
    shift, scale = data.scaling.target_shift, data.scaling.target_scale
    members = posterior.weights[systematic(posterior.shares, 20)]
    wide = _WIDE_WEIGHT * np.maximum(np.abs(members).max(axis=0), data.y.std())
    with isolated_model() as built:
        built.add_coord("row", data.rows)
        unit = scale if model.mean.linear else 1.0
        weights = _weights(model.weight_prior, "", unit, wide) / unit
        features = pm.Data("features", model.mean.features(data.x))
        function = shift + scale * model.mean.forward(pt, weights, features)
        outputs, sd, shape = pm.Deterministic("function", function, dims="row"), None, None
        if likelihood.single_output:
            own = 0.0 if data.target_sd is None else (data.target_sd / scale) ** 2
            known = likelihood.known_variance(model.mean, members, data.x, own)
            variance = pt.exp(-_log_precision(model, data.x, scale)) + known
            sd = pm.Deterministic(
                "noise_scale", scale * pt.sqrt(variance), dims="row" if variance.ndim else None
            )
        else:
            outputs = model.mean.outputs(pt, weights, features)
        if parameter := likelihood.shape_parameter:
            excess = pm.Gamma(
                f"{parameter.name}_excess", parameter.gamma_shape, parameter.gamma_rate
            )
            shape = pm.Deterministic(parameter.name, parameter.lower + excess)
        likelihood.observe(
            pm, outputs, sd, shape, (shift, scale), name="y", observed=data.target, dims="row"
        )
    return built


def _weights(prior: WeightPrior, prefix: str, unit: float, wide: Array, level: Any = None) -> Any:
    """A variable for each α and each block, in multiples of `unit`. `level` replaces a flat block."""
    sds = {
        group.precision: _precision(f"{prefix}{group.precision}_precision", hyperprior, unit)
        ** -0.5
        for group, hyperprior in zip(prior.groups, prior.hyperpriors, strict=True)
    }
    pieces, start = [], 0
    for block in prior.blocks:
        if isinstance(block.prior, Normal):
            known = block.prior.sd
            sd = unit * (known if np.isfinite(known) else wide[start : start + block.size])
        else:
            sd = sds[block.prior.precision]
        if level is not None and not start:
            pieces.append(level[None])
        else:
            pieces.append(pm.Normal(prefix + block.name, 0, sd, shape=block.size))
        start += block.size
    return pt.concatenate(pieces)


def _precision(name: str, prior: Hyperprior, unit: float) -> Any:
    """A precision of values that are `unit` times the scaled ones."""
    if prior.fixed:
        return pt.constant(prior.fixed / unit**2, name, dtype="float64")
    if prior.shape > 0:
        return pm.Gamma(name, prior.shape, prior.rate * unit**2)
    # An improper prior: flat in the sd if its shape is −1/2, and otherwise in the logarithm.
    if prior.shape == -0.5:
        found = pm.Deterministic(name, pm.HalfNormal("extra_sd", _WIDE_WEIGHT * unit) ** -2)
    else:
        # Not a LogNormal, which a sampler would start at its vast mean.
        logarithm = pm.Normal(f"log_{name}", -2 * np.log(unit), _WIDE_LOG)
        found = pm.Deterministic(name, pt.exp(logarithm))
    if prior.rate > SMALLEST_RATE:
        pm.Potential(f"{name}_rate", -prior.rate * unit**2 * found)
    return found


def _log_precision(model: Model, x: Array, scale: float) -> Any:
    """ln β in scaled units: one number if the noise is constant, and otherwise one for each row."""
    level, prior = None, model.noise_prior
    if 0 in prior.flat:
        level = pt.log(_precision("noise_precision", model.level_prior, scale) * scale**2)
    weights = _weights(prior, "noise_", 1.0, np.full(model.noise.size, _WIDE_LOG), level)
    values = model.noise.forward(
        pt, weights, model.noise.features(x[:1] if model.constant_noise else x)
    )
    return pt.clip(
        values[0] if model.constant_noise else values, -_LOG_PRECISION_BOUND, _LOG_PRECISION_BOUND
    )
