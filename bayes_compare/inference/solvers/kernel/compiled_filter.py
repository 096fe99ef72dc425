"""The marginal likelihood of a Gaussian process with one input, and its gradient, compiled by Numba.

This is the Kalman filter of filtering.py at one θ, for a sampler, which asks for ten thousand of them in
turn. The smoother's backward pass gives the gradient (de Jong 1989). It takes time linear in the rows.
"""

from typing import Any

import numpy as np
from numba import njit

from ....arrays import Array

# Infinities and NaN keep their meaning.
_helper: Any = njit(error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


@njit(error_model="numpy", cache=True)
def by_filter(
    theta: Array, by_theta: Array, z: Array, y: Array, precision: Array, a: Array, diagonal: Array
) -> float:
    """The log marginal likelihood up to a constant, for inputs z in rising order and targets y whose noise
    has this precision. It adds the gradient by the kernel's logs and ln α to `by_theta`, and fills `a`
    and the `diagonal` of P, in the notation of marginal.py.

    The state is the process and its first two derivatives. Three columns are filtered together: the
    targets, ones for the intercept, and z for the trend.
    """
    log_length, log_trend, log_alpha = theta[0], theta[1], theta[2]
    count, alpha, trend = len(y), np.exp(log_alpha), np.exp(2 * log_trend)
    stretch = np.sqrt(5.0) * np.exp(-log_length)
    # For each row: its distance from the last, the transition over that, the state's variance that earlier
    # rows explain, its predicted mean by (state, column), the gain, and the innovations with their variance.
    steps, totals = np.empty((2, count))
    moves, variances, predictions = np.empty((3, count, 3, 3))
    gains, innovations = np.empty((2, count, 3))
    explained, mean, gram, scratch = np.zeros((4, 3, 3))
    value = ((count - 1) * log_alpha - 2 * log_trend) / 2
    for i in range(count):
        move, variance, predicted = moves[i], variances[i], predictions[i]
        gain, innovation = gains[i], innovations[i]
        steps[i] = (z[i] - z[max(i - 1, 0)]) * stretch
        _transition(move, steps[i])
        _product(predicted, move, mean)
        _product(scratch, move, explained)
        _product(variance, scratch, move.T)
        total = totals[i] = 1 - variance[0, 0] + alpha / precision[i]
        gain[0] = (1 - variance[0, 0]) / total
        gain[1] = -variance[0, 1] / total
        gain[2] = (-1 / 3 - variance[0, 2]) / total
        innovation[0] = y[i] - predicted[0, 0]
        innovation[1] = 1 - predicted[0, 1]
        innovation[2] = z[i] - predicted[0, 2]
        value -= np.log(total) / 2
        for m in range(3):
            for n in range(3):
                explained[m, n] = variance[m, n] + gain[m] * gain[n] * total
                mean[m, n] = predicted[m, n] + gain[m] * innovation[n]
                gram[m, n] += innovation[m] * innovation[n] / total

    # The covariance of the intercept and the slope, and then what the columns are weighed by.
    weights, adjoint, curvature, spread = np.zeros((4, 3, 3))
    slope_precision = gram[2, 2] + 1 / trend
    volume = gram[1, 1] * slope_precision - gram[1, 2] * gram[1, 2]
    weights[1, 1], weights[2, 2] = slope_precision / volume, gram[1, 1] / volume
    weights[1, 2] = weights[2, 1] = -gram[1, 2] / volume
    level = weights[1, 1] * gram[0, 1] + weights[1, 2] * gram[0, 2]
    slope = weights[1, 2] * gram[0, 1] + weights[2, 2] * gram[0, 2]
    misfit = alpha * (gram[0, 0] - level * gram[0, 1] - slope * gram[0, 2])
    residual = (1.0, -level, -slope)
    for m in range(3):
        for n in range(3):
            weights[m, n] += alpha * residual[m] * residual[n]
    by_theta[1] += weights[2, 2] / trend - 1
    by_theta[2] += (count - 1 - misfit) / 2

    solved, carried = np.empty((2, 3))
    for i in range(count - 1, -1, -1):
        move, gain = moves[i], gains[i]
        inverse, weighed = 1 / totals[i], 0.0
        for n in range(3):
            solved[n], carried[n] = innovations[i, n] / totals[i], 0.0
            for m in range(3):
                solved[n] -= gain[m] * adjoint[m, n]
                carried[n] += gain[m] * curvature[m, n]
            inverse += carried[n] * gain[n]
        for n in range(3):
            adjoint[0, n] += solved[n]
            curvature[0, n] -= carried[n]
            curvature[n, 0] -= carried[n]
            for m in range(3):
                weighed += solved[m] * weights[m, n] * solved[n]
        curvature[0, 0] += inverse
        a[i] = alpha * (solved[0] - level * solved[1] - slope * solved[2])
        diagonal[i] = alpha * (inverse - weighed) + a[i] * a[i]
        by_theta[2] -= alpha * (inverse - weighed) / precision[i] / 2

        # The transition's derivative by r is F times itself, where F takes a state to its derivative.
        _product(spread, adjoint, weights)
        _product(scratch, spread, adjoint.T)
        for m in range(3):
            for n in range(3):
                scratch[m, n] -= curvature[m, n]
        by_theta[0] -= steps[i] * (_drift(spread, predictions[i]) - _drift(scratch, variances[i]))
        _product(scratch, move.T, curvature)
        _product(curvature, scratch, move)
        _product(scratch, move.T, adjoint)
        adjoint, scratch = scratch, adjoint
    return value - (misfit + np.log(volume)) / 2


@_helper
def _transition(move: Array, r: float) -> None:
    """exp(rF)."""
    fall, half = np.exp(-r), r * r / 2
    move[0, 0], move[0, 1], move[0, 2] = 1 + r + half, r + 2 * half, half
    move[1, 0], move[1, 1], move[1, 2] = -half, 1 + r - 2 * half, r - half
    move[2, 0], move[2, 1], move[2, 2] = half - r, 2 * half - 3 * r, 1 - 2 * r + half
    for m in range(3):
        for n in range(3):
            move[m, n] *= fall


@_helper
def _drift(first: Array, second: Array) -> float:
    """tr(firstᵀ F second)."""
    total = 0.0
    for n in range(3):
        total += first[0, n] * second[1, n] + first[1, n] * second[2, n]
        total -= first[2, n] * (second[0, n] + 3 * second[1, n] + 3 * second[2, n])
    return total


@_helper
def _product(found: Array, first: Array, second: Array) -> None:
    for m in range(3):
        for n in range(3):
            found[m, n] = (
                first[m, 0] * second[0, n] + first[m, 1] * second[1, n] + first[m, 2] * second[2, n]
            )
