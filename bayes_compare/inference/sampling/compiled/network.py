"""A network under Gaussian noise, with its output weights integrated out: the collapsed density of
sampling/general.py."""

import numpy as np

from ....arrays import Array
from ..target import Compiled, Data, Density
from .arithmetic import add_multiple, dot, entry, helper, invert, tanh
from .head import head, head_arrays, log_precisions, pull_back


def network_density(values: Data) -> Density:
    """From the values of that density's PyMC model. The noise curve must be a basis."""

    def prior(prefix: str) -> list[Array]:
        """Each weight's place among the precisions, one if it has such a place, and any known precision."""
        members = values[f"{prefix}members"]
        return [members.argmax(axis=0), members.sum(axis=0), values[f"{prefix}known"]]

    errors = values["mean errors"]
    own = (
        [*prior("mean "), values["mean stiffness"]],
        prior("mean outer "),
        values["mean features"].T,
        [errors, values.get("known", 0 * errors)],
    )
    arrays = head_arrays(values) + [np.array(each, float, order="C") for each in own]
    return Compiled(_density, *arrays)


@entry
def _density(
    hyper: Array,
    noise: Array,
    columns: Array,
    inner: Array,
    outer: Array,
    features: Array,
    rows: Array,
    position: Array,
) -> tuple[float, Array]:
    logs, u, value = head(position, hyper, noise)
    gradient, by_logs, alphas = np.zeros(len(position)), np.zeros(len(logs)), np.exp(logs)
    start, units, count = len(logs) + len(u), outer.shape[1] - 1, rows.shape[1]

    weights, sds = np.empty((len(features), units)), np.empty(inner.shape[1])
    flat = weights.reshape(len(sds))
    for n in range(len(sds)):
        group = int(inner[0, n])
        alpha = alphas[group] * inner[1, n] + inner[2, n]
        sds[n] = 1 / np.sqrt(alpha + inner[3, n])
        flat[n] = position[start + n] * sds[n]
        value += (inner[1, n] * logs[group] - alpha * flat[n] * flat[n]) / 2 + np.log(sds[n])
    precisions = np.empty(units + 1)
    for n in range(units + 1):
        precisions[n] = alphas[int(outer[0, n])] * outer[1, n] + outer[2, n]
        value += outer[1, n] * logs[int(outer[0, n])] / 2

    beta, shares, last = log_precisions(u, columns), np.empty(count), np.nan
    log_beta = own = total = 0.0
    for i in range(count):
        # Most often all rows have the same noise.
        if beta[i] != last or rows[1, i] != rows[1, i - 1]:
            last, own = beta[i], np.exp(-beta[i])
            total = 1 / (own + rows[1, i])
            log_beta = np.log(total)
        beta[i], shares[i] = total, own * total
        value += log_beta / 2

    basis = np.ones((units + 1, count))
    hidden = basis[1:].reshape(units * count)
    tanh(np.dot(weights.T, features).reshape(units * count), hidden)
    found, by_basis, by_beta, by_precisions = _integrated(basis, rows[0], beta, precisions)
    if not np.isfinite(value + found):
        return -np.inf, gradient

    by_sums = by_basis[1:].reshape(units * count)
    for i in range(len(hidden)):
        by_sums[i] *= 1 - hidden[i] * hidden[i]
    by_weights = np.dot(features, by_basis[1:].T).reshape(len(sds))
    for n in range(len(sds)):
        group = int(inner[0, n])
        governed = alphas[group] * inner[1, n]
        whole = by_weights[n] - (governed + inner[2, n]) * flat[n]
        gradient[start + n] = whole * sds[n]
        shrinking = governed * sds[n] * sds[n] * (whole * flat[n] + 1)
        by_logs[group] += (inner[1, n] - governed * flat[n] * flat[n] - shrinking) / 2
    for n in range(units + 1):
        group = int(outer[0, n])
        by_logs[group] += outer[1, n] * (alphas[group] * by_precisions[n] + 1 / 2)
    for i in range(count):
        by_beta[i] = shares[i] * (beta[i] * by_beta[i] + 1 / 2)
    by_u = np.empty(len(u))
    for n in range(len(u)):
        by_u[n] = dot(columns[n], by_beta)
    pull_back(gradient, position, hyper, noise, logs, u, by_logs, by_u)
    return value + found, gradient


@helper
def _integrated(
    basis: Array, y: Array, beta: Array, precisions: Array
) -> tuple[float, Array, Array, Array]:
    """The log of the integral over the output weights, and its gradients by the basis, by each row's
    β and by each of those weights' precisions."""
    size, count = basis.shape
    weighted, sides = np.empty((size, count)), np.empty((1, size))
    for n in range(size):
        for i in range(count):
            weighted[n, i] = basis[n, i] * beta[i]
        sides[0, n] = dot(weighted[n], y)
    covariance = np.dot(weighted, basis.T)
    for n in range(size):
        covariance[n, n] += precisions[n]
    value, mode = -invert(covariance, sides) / 2, sides[0]
    for n in range(size):
        for m in range(n):
            covariance[m, n] = covariance[n, m]
    # With little noise the gradients magnify any error in the mode, so it is refined once.
    residuals, left, by_precisions = _residuals(basis, mode, y), np.empty(size), np.empty(size)
    for n in range(size):
        left[n] = dot(weighted[n], residuals) + precisions[n] * mode[n]
    for n in range(size):
        mode[n] -= dot(covariance[n], left)
        value -= precisions[n] * mode[n] * mode[n] / 2
        by_precisions[n] = -(mode[n] * mode[n] + covariance[n, n]) / 2
    residuals, by_beta = _residuals(basis, mode, y), np.empty(count)
    for i in range(count):
        by_beta[i] = -residuals[i] * residuals[i] / 2
    by_basis = np.dot(covariance, basis, weighted)
    value += dot(beta, by_beta)
    for n in range(size):
        spread, own, weight = by_basis[n], basis[n], mode[n]
        for i in range(count):
            by_beta[i] -= spread[i] * own[i] / 2
            spread[i] = -beta[i] * (residuals[i] * weight + spread[i])
    return value, by_basis, by_beta, by_precisions


@helper
def _residuals(basis: Array, weights: Array, y: Array) -> Array:
    total = -y
    for n in range(len(weights)):
        add_multiple(total, weights[n], basis[n])
    return total
