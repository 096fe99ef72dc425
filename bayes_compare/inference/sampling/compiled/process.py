"""The posterior of a Gaussian process's hyperparameters, as in inference/process/marginal.py.

Rows with the same inputs are merged into their weighted mean, which leaves the density as it is.
"""

import numpy as np

from ....arrays import Array
from ....models.kernel import LEAST_JITTER
from ...process.marginal import BOUND, Hyperposterior
from ..target import Density
from .arithmetic import add_multiple, dot, entry, helper
from .dense import by_matrix
from .state_space import by_filter


def process_density(target: Hyperposterior, centre: Array, axes: Array) -> Density:
    """Up to a constant, at θ = centre + axes · position. The noise curve must be a basis."""
    model, size, prior = target.model, len(centre), target.model.noise_prior
    inputs, places = np.unique(target.z, axis=0, return_inverse=True)
    # By entry of θ: a normal prior's mean and precision, and a Gamma prior's shape and rate.
    priors = np.zeros((4, size))
    priors[:2, : target.alpha] = target.prior_mean, target.prior_sd**-2
    priors[1, target.alpha + 1 :] = prior.precisions(prior.starting(0.0))
    for at, each in enumerate((target.weight_prior, target.level_prior), target.alpha):
        priors[2:, at] = (0.0, 0.0) if each.fixed else (each.shape, each.rate)
    # By group of noise weights whose precision is integrated out: its power, its rate, its members.
    groups = np.column_stack(
        [
            prior.counts / 2 + prior.hyperprior.shape,
            [each.rate for each in prior.hyperpriors],
            prior.members,
        ]
    )[: 0 if prior.hyperprior.fixed else None]
    offset = model.noise.forward(np, np.zeros(model.noise.size), target.noise_features)
    rows = [target.y, target.known, offset]
    arrays = [
        np.array(each, float, order="C")
        for each in (centre, axes, priors, groups, inputs.T, rows, target.noise_features)
    ]
    places = places.ravel().astype(np.int64)
    density = _of_one_input if inputs.shape[1] == 1 else _of_several
    return lambda position: density(position, places, *arrays)


# Two functions, so that only the one in use is compiled.
@entry
def _of_one_input(
    position: Array,
    places: Array,
    centre: Array,
    axes: Array,
    priors: Array,
    groups: Array,
    z: Array,
    rows: Array,
    features: Array,
) -> tuple[float, Array]:
    theta, by_theta, own, merged = _merged(position, places, centre, axes, z, rows, features)
    value = by_filter(theta, by_theta, z, merged[0], merged[1], merged[2], merged[3])
    value += _within(theta, by_theta, places, rows[0], features, own, merged)
    return _with_prior(value, theta, by_theta, len(z) + 1, axes, priors, groups)


@entry
def _of_several(
    position: Array,
    places: Array,
    centre: Array,
    axes: Array,
    priors: Array,
    groups: Array,
    z: Array,
    rows: Array,
    features: Array,
) -> tuple[float, Array]:
    theta, by_theta, own, merged = _merged(position, places, centre, axes, z, rows, features)
    value = by_matrix(theta, by_theta, z, merged[0], merged[1], merged[2], merged[3])
    value += _within(theta, by_theta, places, rows[0], features, own, merged)
    return _with_prior(value, theta, by_theta, len(z) + 1, axes, priors, groups)


@helper
def _merged(
    position: Array,
    places: Array,
    centre: Array,
    axes: Array,
    z: Array,
    rows: Array,
    features: Array,
) -> tuple[Array, Array, Array, Array]:
    """θ and room for its gradient. By row, the variance that the noise curve gives it and its whole
    precision. By merged row, its mean and its precision, and room for `a` and the diagonal of P."""
    theta, alpha, y = np.empty(len(centre)), len(z) + 1, rows[0]
    for n in range(len(theta)):
        theta[n] = centre[n] + dot(axes[n], position)
    own, merged, u = np.empty((2, len(y))), np.zeros((4, z.shape[1])), theta[alpha + 1 :]
    jitter = _jitters(theta, alpha)[0]
    for i in range(len(y)):
        own[0, i] = np.exp(-min(max(rows[2, i] + dot(features[i], u), -2 * BOUND), 2 * BOUND))
        own[1, i], at = 1 / (own[0, i] + rows[1, i] + jitter), places[i]
        merged[1, at] += own[1, i]
        # A running mean, so that a row by itself is its mean to the last digit.
        merged[0, at] += own[1, i] / merged[1, at] * (y[i] - merged[0, at])
    return theta, np.zeros(len(theta)), own, merged


@helper
def _jitters(theta: Array, alpha: int) -> tuple[float, float]:
    """The variance that keeps the covariance definite, and the trend's part of it."""
    least = LEAST_JITTER * np.exp(-theta[alpha])
    of_trend = least * np.exp(2 * theta[alpha - 1]) * (alpha - 1)
    return least + of_trend, of_trend


@helper
def _within(
    theta: Array,
    by_theta: Array,
    places: Array,
    y: Array,
    features: Array,
    own: Array,
    merged: Array,
) -> float:
    """The log density of the rows given their means. It adds the gradient through the noise."""
    alpha, value = len(theta) - features.shape[1] - 1, 0.0
    (jitter, of_trend), by_u = _jitters(theta, alpha), by_theta[alpha + 1 :]
    for at in range(merged.shape[1]):
        value -= np.log(merged[1, at]) / 2
    for i in range(len(y)):
        at, precision = places[i], own[1, i]
        apart, share = y[i] - merged[0, at], precision / merged[1, at]
        value += (np.log(precision) - precision * apart * apart) / 2
        a = precision * apart + share * merged[2, at]
        by_noise = (a * a - (1 - share) * precision - share * share * merged[3, at]) / 2
        add_multiple(by_u, -by_noise * own[0, i], features[i])
        by_theta[alpha - 1] += 2 * by_noise * of_trend
        by_theta[alpha] -= by_noise * jitter
    return value


@helper
def _with_prior(
    value: float,
    theta: Array,
    by_theta: Array,
    alpha: int,
    axes: Array,
    priors: Array,
    groups: Array,
) -> tuple[float, Array]:
    gradient = np.zeros(axes.shape[1])
    for n in range(alpha + 1):
        if not abs(theta[n]) < (BOUND if n < alpha else 2 * BOUND):
            return -np.inf, gradient
    if not (np.isfinite(value) and theta[alpha + 1] < 2 * BOUND):
        return -np.inf, gradient
    for group in range(len(groups)):
        half_squares = groups[group, 1]
        for n in range(alpha + 1, len(theta)):
            half_squares += groups[group, n - alpha + 1] * theta[n] * theta[n] / 2
        value -= groups[group, 0] * np.log(half_squares)
        for n in range(alpha + 1, len(theta)):
            by_theta[n] -= groups[group, 0] * groups[group, n - alpha + 1] * theta[n] / half_squares
    for n in range(len(theta)):
        apart = theta[n] - priors[0, n]
        pull = priors[3, n] * np.exp(theta[n]) if priors[3, n] else 0.0
        value += priors[2, n] * theta[n] - pull - priors[1, n] * apart * apart / 2
        add_multiple(gradient, by_theta[n] + priors[2, n] - pull - priors[1, n] * apart, axes[n])
    return value, gradient
