"""The posterior of a Gaussian process's hyperparameters, as in inference/process/marginal.py.

Rows with the same inputs are merged into their weighted mean, which leaves the density as it is.
"""

import numpy as np

from ....arrays import Array
from ....models.kernel import LEAST_JITTER
from ...process.marginal import BOUND, Hyperposterior
from ..target import Density
from .arithmetic import add_multiple, decay, dot, entry, helper, invert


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
    return lambda position: _density(position, places, *arrays)


@entry
def _density(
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
    theta, by_theta, gradient = (
        np.empty(len(centre)),
        np.zeros(len(centre)),
        np.zeros(len(position)),
    )
    for n in range(len(theta)):
        theta[n] = centre[n] + dot(axes[n], position)
    alpha = len(z) + 1
    for n in range(alpha + 1):
        if not abs(theta[n]) < (BOUND if n < alpha else 2 * BOUND):
            return -np.inf, gradient
    value = _of_rows(theta, by_theta, places, z, rows, features)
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


@helper
def _of_rows(
    theta: Array, by_theta: Array, places: Array, z: Array, rows: Array, features: Array
) -> float:
    """The log likelihood. Its gradient goes into `by_theta`."""
    alpha, y, count = len(z) + 1, rows[0], z.shape[1]
    signal, own, precision = np.exp(-theta[alpha]), np.empty(len(y)), np.empty(len(y))
    by_trend = LEAST_JITTER * np.exp(2 * theta[alpha - 1]) * len(z) * signal
    jitter, total, mean, value = (
        LEAST_JITTER * signal + by_trend,
        np.zeros(count),
        np.zeros(count),
        0.0,
    )
    for i in range(len(y)):
        log_beta = rows[2, i] + dot(features[i], theta[alpha + 1 :])
        own[i] = np.exp(-min(max(log_beta, -2 * BOUND), 2 * BOUND))
        precision[i] = 1 / (own[i] + rows[1, i] + jitter)
        total[places[i]] += precision[i]
        # A running mean, so that a row by itself is its mean to the last digit.
        share = precision[i] / total[places[i]]
        mean[places[i]] += share * (y[i] - mean[places[i]])
    a, diagonal = np.empty(count), np.empty(count)
    value = _of_means(theta, by_theta, z, mean, total, a, diagonal)
    for i in range(len(y)):
        at = places[i]
        apart, share = y[i] - mean[at], precision[i] / total[at]
        value += (np.log(precision[i]) - precision[i] * apart * apart) / 2
        solved = precision[i] * apart + share * a[at]
        by_noise = (solved * solved - (1 - share) * precision[i] - share * share * diagonal[at]) / 2
        add_multiple(by_theta[alpha + 1 :], -by_noise * own[i], features[i])
        by_theta[alpha - 1] += 2 * by_noise * by_trend
        by_theta[alpha] -= by_noise * jitter
    return value


@helper
def _of_means(
    theta: Array, by_theta: Array, z: Array, y: Array, precision: Array, a: Array, diagonal: Array
) -> float:
    """The same for the merged rows. It also fills `a` and the `diagonal` of P."""
    inputs, count = z.shape
    signal, trend = np.exp(-theta[inputs + 1]), np.exp(2 * theta[inputs])
    matrix, slope, sides = np.empty((count, count)), np.empty((count, count)), np.empty((2, count))
    stretch = np.empty(inputs)
    for k in range(inputs):
        stretch[k] = 5 * np.exp(-2 * theta[k])
    for i in range(count):
        row, squares = matrix[i], slope[i]
        for j in range(i + 1):
            row[j], squares[j] = 0.0, 0.0
        for k in range(inputs):
            column, here, factor = z[k], z[k, i], stretch[k]
            for j in range(i + 1):
                row[j] += here * column[j]
                squares[j] += factor * (here - column[j]) * (here - column[j])
        for j in range(i + 1):
            r = np.sqrt(squares[j])
            fall = 1 + decay(r)
            row[j] = signal * (trend * row[j] + (1 + r + squares[j] * (1 / 3)) * fall)
            squares[j] = (1 + r) * fall
        row[i] += 1 / precision[i]
        sides[0, i], sides[1, i] = y[i], 1.0
    value, level, total = -invert(matrix, sides) / 2, sides[1], 0.0
    for i in range(count):
        total += level[i]
    mean = dot(level, y) / total
    for i in range(count):
        a[i] = sides[0, i] - level[i] * mean
        value -= np.log(precision[i]) / 2
    misfit = dot(a, y)
    by_theta[inputs + 1] = (count - 1 - misfit) / 2
    for i in range(count):
        row, weighted, first, second = matrix[i], slope[i], level[i] / total, a[i]
        for j in range(i + 1):
            row[j] -= first * level[j] + second * a[j]
            weighted[j] *= row[j]
        diagonal[i] = row[i] + second * second
        by_theta[inputs + 1] -= row[i] / precision[i] / 2
        for k in range(inputs):
            column, here, along, across = z[k], z[k, i], 0.0, 0.0
            for j in range(i):
                along += weighted[j] * (here - column[j]) * (here - column[j])
                across += row[j] * column[j]
            by_theta[k] -= along * stretch[k] * signal / 3
            by_theta[inputs] -= here * (2 * across + row[i] * here) * trend * signal
    return value - (misfit + np.log(total)) / 2
