"""The named priors from which a fit's PyMC model is built."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from ..arrays import Array
from ..data.dataset import Dataset
from ..models.likelihoods import Likelihood
from ..models.model import Model
from ..models.prior import SMALLEST_RATE, Hyperprior
from ..models.weight_prior import Normal, WeightPrior

# The sds of the normals that stand in for flat priors: on a weight, as a multiple of its estimate
# or of the target's spread, and on the logarithm of a precision.
_WIDE_WEIGHT, _WIDE_LOG = 100.0, 30.0
# Keeps a draw from the prior finite.
_LOG_PRECISION_BOUND = 60.0


def wide_sd(estimate: Array | float, data: Dataset) -> Any:
    """The sd of the normal that stands in for a flat prior on a weight, in scaled units."""
    return _WIDE_WEIGHT * np.maximum(estimate, data.y.std())


def noise_scale(model: Model, data: Dataset, known: Any) -> Any:
    """The scale of the noise, given the variance that is added to the model's own; both in the
    target's units. Counts have none."""
    if model.likelihood.counts:
        return None
    scale = data.scaling.target_scale
    variance = scale**2 * pt.exp(-_log_precision(model, data.x, scale)) + known
    return pm.Deterministic("noise_scale", pt.sqrt(variance), dims="row" if variance.ndim else None)


def observe(likelihood: Likelihood, data: Dataset, outputs: Any, sd: Any, name: str) -> None:
    """The observed target under this name, and the prior on any parameter of the likelihood's shape."""
    shape, units = None, (data.scaling.target_shift, data.scaling.target_scale)
    if parameter := likelihood.shape_parameter:
        excess = pm.Gamma(f"{parameter.name}_excess", parameter.gamma_shape, parameter.gamma_rate)
        shape = pm.Deterministic(parameter.name, parameter.lower + excess)
    if data.censoring is not None:
        limits = [np.where(data.censoring == side, data.target, side * np.inf) for side in (-1, 1)]
        pm.Censored(name, pm.Normal.dist(outputs, sd), *limits, observed=data.target, dims="row")
        return
    likelihood.observe(pm, outputs, sd, shape, units, name=name, observed=data.target, dims="row")


def named_weights(
    prior: WeightPrior, prefix: str, unit: float, wide: Array, level: Any = None
) -> Any:
    """A variable for each α and each block, in multiples of `unit`. `level` replaces a flat block."""
    sds = {
        group.precision: named_precision(f"{prefix}{group.precision}_precision", hyperprior, unit)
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


def named_precision(name: str, prior: Hyperprior, unit: float, sd_name: str = "sd") -> Any:
    """A precision of values that are `unit` times the scaled ones. If the prior is flat in their sd,
    that is the free variable, and is called `sd_name`."""
    if prior.fixed:
        return pt.constant(prior.fixed / unit**2, name, dtype="float64")
    if prior.shape > 0:
        return pm.Gamma(name, prior.shape, prior.rate * unit**2)
    # An improper prior: flat in the sd if its shape is −1/2, and otherwise in the logarithm.
    if prior.shape == -0.5:
        found = pm.Deterministic(name, pm.HalfNormal(sd_name, _WIDE_WEIGHT * unit) ** -2)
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
        sd_name = "extra_sd" if model.likelihood.known_errors else "noise_sd"
        precision = named_precision("noise_precision", model.level_prior, scale, sd_name)
        level = pt.log(precision * scale**2)
    weights = named_weights(prior, "noise_", 1.0, np.full(model.noise.size, _WIDE_LOG), level)
    values = model.noise.forward(
        pt, weights, model.noise.features(x[:1] if model.constant_noise else x)
    )
    return pt.clip(
        values[0] if model.constant_noise else values, -_LOG_PRECISION_BOUND, _LOG_PRECISION_BOUND
    )
