"""Predictions for groups that a fit has seen, which use what their own rows say of their effects."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import softmax

from ..arrays import Array
from ..data.dataset import Dataset
from ..models.covariance import Covariance, Layout
from ..models.likelihoods.observed import Observed
from ..models.model import Model
from ..models.prediction import Prediction
from .fitted import Part
from .posterior import Posterior

# Each component costs a pass over the groups' rows.
_COMPONENTS = 128
# The inverse sinh of the shifts of a group's offset at which quadrature takes its density, in sds.
_NODES = np.linspace(-6, 6, 241)


def in_known_groups(part: Part, data: Dataset, x: Array, groups: Array) -> Prediction:
    """In scaled units, and without known errors. The function is each group's own curve."""
    model, dependence = part.model, part.model.dependence
    assert dependence is not None and data.structure is not None and data.groups is not None
    order = data.structure.order
    rows = data.scaled_subset(order[np.isin(data.groups[order], groups)])
    posterior = part.posterior.thinned(max(round(_COMPONENTS * part.share), 2))
    assert posterior.dependence is not None
    layout = Layout(dependence, rows)
    at = np.unique(groups).searchsorted(groups)
    z = dependence.design(x)
    found = posterior.predict_gaussian(model, x)
    target, whites, serials = _working(model, posterior, layout, rows)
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
        moves = np.einsum("ij,ijk->ik", z, effects[at])
        jacobian = model.mean.jacobian_at(weights, new) @ axes
        means[n] += moves[:, 0]
        # A change in the weights is partly made up for by the group's effects.
        variances[n] += ((jacobian - moves[:, 1:]) ** 2 - jacobian**2).sum(axis=1)
        variances[n] += np.einsum("ij,ijk,ik->i", z, covariance.effect_covariances[at], z)
    assert found.group_variances is not None and found.shared_variances is not None
    own_group = replace(
        found,
        means=means,
        function_variances=variances,
        noise_variances=np.maximum(found.noise_variances - found.group_variances, 0),
        group_variances=np.zeros_like(means),
        shared_variances=np.maximum(found.shared_variances - found.group_variances, 0),
    )
    return posterior.under_likelihood(model, x, own_group)


def _working(
    model: Model, posterior: Posterior, layout: Layout, rows: Dataset
) -> tuple[Array, Array, Array]:
    """The target of a Gaussian regression, and by (component, row) its white and serial variances.

    For rows that are not Gaussian, it is the working target at the mode of a typical component.
    """
    assert posterior.dependence is not None
    noise = np.exp(-model.noise.values(posterior.noise_weights, rows.x))
    shares = posterior.white_shares(model)
    weights = posterior.weights.mean(axis=0)
    whites, serials = shares * noise + model.known_variance(weights, rows), (1 - shares) * noise
    observed = Observed.of(model.likelihood, rows)
    if observed.gaussian:
        return rows.y, whites, serials
    variance, serial, values = (
        np.median(each, axis=0) for each in (whites, serials, posterior.dependence)
    )
    shape = None if posterior.shape is None else np.median(posterior.shape)
    function = model.mean.values(weights[None], rows.x)[0]
    fitted = model.likelihood.first_guess(rows.y, lambda: function)
    unit = observed.unit(variance)
    for _ in range(50):
        target, white = observed.working(fitted, variance, shape)
        solved = Covariance(layout, values, white, serial).solve((target - function)[:, None])[:, 0]
        step = (target - white * solved - fitted) / np.sqrt(unit)
        if np.abs(step).max() < 1e-4:
            break
        fitted = fitted + np.sqrt(unit) * step.clip(-2, 2)
    if model.likelihood.heavy_tailed:
        offset_sd = layout.dependence.group_root(values)[0, 0]
        log_densities = partial(observed.derivatives, variance=variance, shape=shape)
        target, white = _moment_matched(
            layout, lambda f: log_densities(f).log_density, fitted, target, white, offset_sd
        )
    return target, np.broadcast_to(white, whites.shape), serials


def _moment_matched(
    layout: Layout,
    log_densities: Callable[[Array], Array],
    mode: Array,
    target: Array,
    white: Array,
    offset_sd: float,
) -> tuple[Array, Array]:
    """A working target and variances that give each group's offset its posterior mean and variance, by
    quadrature. Under heavy tails a small group's offset can be far less sure than its mode suggests."""
    starts, members = layout.starts, layout.members
    scores = (target - mode) / white
    at_mode = np.add.reduceat(1 / white, starts)
    shifts = np.sinh(_NODES)[:, None] / np.sqrt(at_mode + offset_sd**-2)
    logs = np.array(
        [np.add.reduceat(log_densities(mode + each[members]), starts) for each in shifts]
    )
    # At the mode, the prior's gradient cancels the rows'.
    logs -= shifts * np.add.reduceat(scores, starts) + (shifts / offset_sd) ** 2 / 2
    mass = softmax(logs + np.log(np.cosh(_NODES))[:, None], axis=0)
    mean = np.sum(mass * shifts, axis=0)
    variance = np.sum(mass * (shifts - mean) ** 2, axis=0)
    precision = np.maximum(1 / variance - offset_sd**-2, 1e-3 * np.minimum(at_mode, offset_sd**-2))
    white = white * (at_mode / precision)[members]
    moved = mean * (precision + offset_sd**-2) / precision
    return mode + scores * white + moved[members], white
