"""Predictions for groups that a fit has seen, which use what their own rows say of their effects."""

from dataclasses import replace

import numpy as np

from ..arrays import Array
from ..data.dataset import Dataset
from ..models.covariance import Covariance, Layout
from ..models.model import Model
from ..models.prediction import Prediction
from .fitted import Part
from .posterior import Posterior

# Each component costs a pass over the groups' rows.
_COMPONENTS = 128


def in_known_groups(part: Part, data: Dataset, x: Array, groups: Array) -> Prediction:
    """In scaled units, and without known errors. The function is each group's own curve."""
    model, dependence = part.model, part.model.dependence
    assert dependence is not None and data.structure is not None and data.groups is not None
    order = data.structure.order
    rows = data.scaled_subset(order[np.isin(data.groups[order], groups)])
    posterior = part.posterior.thinned(max(round(_COMPONENTS * part.share), 2))
    assert posterior.dependence is not None
    layout, at, z = (
        Layout(dependence, rows),
        np.unique(groups).searchsorted(groups),
        dependence.design(x),
    )
    found, (target, whites, serials) = (
        posterior.predict(model, x),
        _working(model, posterior, layout, rows),
    )
    seen, new = model.mean.features(rows.x), model.mean.features(x)
    means, variances = found.means.copy(), found.function_variances.copy()
    for n, weights in enumerate(posterior.weights):
        axes = np.empty((len(weights), 0)) if posterior.axes is None else posterior.axes
        axes = axes if posterior.spread is None else axes * posterior.spread[n]
        left = target - model.mean.forward(np, weights, seen)
        covariance = Covariance(layout, posterior.dependence[n], whites[n], serials[n])
        effects = covariance.effects(
            np.column_stack([left, model.mean.jacobian_at(weights, seen) @ axes])
        )
        moves, slopes = (
            np.einsum("ij,ijk->ik", z, effects[at]),
            model.mean.jacobian_at(weights, new) @ axes,
        )
        means[n] += moves[:, 0]
        # A change in the weights is partly made up for by the group's effects.
        variances[n] += ((slopes - moves[:, 1:]) ** 2 - slopes**2).sum(axis=1)
        variances[n] += np.einsum("ij,ijk,ik->i", z, covariance.effect_covariances[at], z)
    assert found.group_variances is not None
    noise, none = np.maximum(found.noise_variances - found.group_variances, 0), np.zeros_like(means)
    return replace(
        found,
        means=means,
        function_variances=variances,
        noise_variances=noise,
        group_variances=none,
    )


def _working(
    model: Model, posterior: Posterior, layout: Layout, rows: Dataset
) -> tuple[Array, Array, Array]:
    """The target of a Gaussian regression, and by (component, row) its white and serial variances. For
    counts or censored rows it is the one at the mode of a typical component."""
    assert posterior.dependence is not None
    noise = np.exp(-model.noise.values(posterior.noise_weights, rows.x))
    shares = np.reshape(layout.dependence.white_share(posterior.dependence), (-1, 1))
    weights = posterior.weights.mean(axis=0)
    whites, serials = shares * noise + model.known_variance(weights, rows), (1 - shares) * noise
    if model.likelihood.normal and rows.censoring is None:
        return rows.y, whites, serials
    variance, serial, values = (
        np.median(each, axis=0) for each in (whites, serials, posterior.dependence)
    )
    shape = None if posterior.shape is None else np.median(posterior.shape)
    function = model.mean.values(weights[None], rows.x)[0]
    fitted, unit = (np.log(rows.y + 0.5), 1.0) if model.likelihood.counts else (rows.y, variance)
    for _ in range(50):
        near = model.likelihood.expansion(rows.y, rows.censoring, fitted, variance, shape)
        white = 1 / np.maximum(near.curvature, 1e-6 / unit)
        target = fitted + near.score * white
        solved = Covariance(layout, values, white, serial).solve((target - function)[:, None])[:, 0]
        step = (target - white * solved - fitted) / np.sqrt(unit)
        if np.abs(step).max() < 1e-4:
            break
        fitted = fitted + np.sqrt(unit) * step.clip(-2, 2)
    return target, np.broadcast_to(white, whites.shape), serials
