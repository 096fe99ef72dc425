"""A mixture on a basis or a network: the density of sampling/direct.py."""

import numpy as np

from ....arrays import Array
from ....models.likelihoods.mixture import SMALLEST_VARIANCE, MixtureCurve
from ..target import Compiled, Data, Density
from .arithmetic import dot, entry, helper, tanh


def mixture_density(curve: MixtureCurve, values: Data) -> Density:
    """From the values of that density's PyMC model."""
    hyper = [values[name][0] for name in ("centre", "scale", "shape", "rate")]
    arrays = (
        np.array(each, float, order="C") for each in (hyper, values["features"].T, values["y"])
    )
    return Compiled(_density, curve.curve.outer, curve.count, *arrays)


@entry
def _density(
    outer: int, branches: int, hyper: Array, features: Array, y: Array, position: Array
) -> tuple[float, Array]:
    log_alpha, weights, end = hyper[0] + hyper[1] * position[0], position[1:], 3 * branches * outer
    alpha, matrix, basis = np.exp(log_alpha), weights[:end].reshape(outer, 3 * branches), features
    if end < len(weights):
        basis, inner = np.ones((outer, len(y))), weights[end:].reshape(len(features), outer - 1)
        tanh(np.dot(inner.T, features).ravel(), basis[1:].ravel())
    outputs = np.dot(basis.T, matrix)
    value, gradient = _of_rows(outputs, y), np.empty(len(position))
    np.dot(basis, outputs, gradient[1 : 1 + end].reshape(matrix.shape))
    if end < len(weights):
        by_sums = np.dot(matrix[1:], outputs.T)
        flat, hidden = by_sums.ravel(), basis[1:].ravel()
        for i in range(len(flat)):
            flat[i] *= 1 - hidden[i] * hidden[i]
        np.dot(features, by_sums.T, gradient[1 + end :].reshape(len(features), outer - 1))
    for n in range(len(weights)):
        gradient[1 + n] -= alpha * weights[n]
    shape, pull = hyper[2] + len(weights) / 2, alpha * (hyper[3] + dot(weights, weights) / 2)
    value, gradient[0] = value + shape * log_alpha - pull, hyper[1] * (shape - pull)
    return (value if np.isfinite(value) else -np.inf), gradient


@helper
def _of_rows(outputs: Array, y: Array) -> float:
    """The log likelihood, up to a constant. Each output is replaced by its gradient."""
    count, value = outputs.shape[1] // 3, 0.0
    work = np.empty((3, count))
    for i in range(len(y)):
        likeliest = highest = -np.inf
        for m in range(count):
            log_precision, logit = outputs[i, count + m], outputs[i, 2 * count + m]
            own = np.exp(-min(max(log_precision, -50.0), 50.0))
            precision, error = 1 / (SMALLEST_VARIANCE + own), y[i] - outputs[i, m]
            misfit = precision * error * error
            work[0, m], work[1, m] = logit - misfit / 2, np.sqrt(precision)
            likeliest, highest = max(likeliest, work[0, m]), max(highest, logit)
            outputs[i, m] = precision * error
            outputs[i, count + m] = (1 - misfit) * own * precision / 2
            if abs(log_precision) > 50:
                outputs[i, count + m] = 0.0
        total = shares = 0.0
        for m in range(count):
            work[1, m] *= np.exp(work[0, m] - likeliest)
            work[2, m] = np.exp(outputs[i, 2 * count + m] - highest)
            total, shares = total + work[1, m], shares + work[2, m]
        value += likeliest - highest + np.log(total / shares)
        for m in range(count):
            responsibility = work[1, m] / total
            outputs[i, m] *= responsibility
            outputs[i, count + m] *= responsibility
            outputs[i, 2 * count + m] = responsibility - work[2, m] / shares
    return value
