"""The marginal likelihood of a Gaussian process with one input, in time linear in the rows.

This is the Kalman filter of inference/process/filtering.py at one θ. The smoother's backward pass gives
the gradient (de Jong 1989).
"""

import numpy as np

from ....arrays import Array
from .arithmetic import helper


@helper
def by_filter(
    theta: Array, by_theta: Array, z: Array, y: Array, precision: Array, a: Array, diagonal: Array
) -> float:
    """As `by_matrix`, for inputs in rising order."""
    count, alpha, trend = len(y), np.exp(theta[2]), np.exp(2 * theta[1])
    # At each row: the transition to it; the variance that earlier rows explain; by (state, column),
    # the predicted mean; and the gain, the errors, their variance and the step r.
    at = np.zeros((count, 4, 3, 3))
    work, value = np.zeros((5, 3, 3)), ((count - 1) * theta[2] - 2 * theta[1]) / 2
    explained, mean, gram, held = work[0], work[1], work[2], work[3]
    stretch = np.sqrt(5.0) * np.exp(-theta[0])
    for i in range(count):
        move, variance, predicted, own = at[i, 0], at[i, 1], at[i, 2], at[i, 3]
        r = own[2, 1] = (z[0, i] - z[0, max(i - 1, 0)]) * stretch
        _transition(move, r)
        _product(predicted, move, mean)
        _product(held, move, explained)
        _product(variance, held, move.T)
        own[0, 0], own[0, 1], own[0, 2] = (
            1 - variance[0, 0],
            -variance[0, 1],
            -1 / 3 - variance[0, 2],
        )
        own[1, 0], own[1, 1] = y[i] - predicted[0, 0], 1 - predicted[0, 1]
        own[1, 2] = z[0, i] - predicted[0, 2]
        total = own[2, 0] = own[0, 0] + alpha / precision[i]
        value -= np.log(total) / 2
        for m in range(3):
            own[0, m] /= total
        for m in range(3):
            for n in range(3):
                explained[m, n] = variance[m, n] + own[0, m] * own[0, n] * total
                mean[m, n] = predicted[m, n] + own[0, m] * own[1, n]
                gram[m, n] += own[1, m] * own[1, n] / total

    # The covariance of the intercept and the slope, and then what the errors are weighed by.
    steep, weights = gram[2, 2] + 1 / trend, work[4]
    volume = gram[1, 1] * steep - gram[1, 2] * gram[1, 2]
    weights[1, 1], weights[2, 2] = steep / volume, gram[1, 1] / volume
    weights[1, 2] = weights[2, 1] = -gram[1, 2] / volume
    level = weights[1, 1] * gram[0, 1] + weights[1, 2] * gram[0, 2]
    slope = weights[1, 2] * gram[0, 1] + weights[2, 2] * gram[0, 2]
    misfit, residual = (
        alpha * (gram[0, 0] - level * gram[0, 1] - slope * gram[0, 2]),
        (1.0, -level, -slope),
    )
    for m in range(3):
        for n in range(3):
            weights[m, n] += alpha * residual[m] * residual[n]
    by_theta[1] += weights[2, 2] / trend - 1
    by_theta[2] += (count - 1 - misfit) / 2

    back = np.zeros((5, 3, 3))
    pull, curvature, spread, moved, own = back[0], back[1], back[2], back[3], back[4]
    for i in range(count - 1, -1, -1):
        move, gain, total = at[i, 0], at[i, 3, 0], at[i, 3, 2, 0]
        inverse, solved, weighed = 1 / total, own[0], 0.0
        for n in range(3):
            solved[n], own[1, n] = at[i, 3, 1, n] / total, 0.0
            for m in range(3):
                solved[n] -= gain[m] * pull[m, n]
                own[1, n] += gain[m] * curvature[m, n]
            inverse += own[1, n] * gain[n]
        for n in range(3):
            pull[0, n] += solved[n]
            curvature[0, n] -= own[1, n]
            curvature[n, 0] -= own[1, n]
            for m in range(3):
                weighed += solved[m] * weights[m, n] * solved[n]
        curvature[0, 0] += inverse
        a[i] = alpha * (solved[0] - level * solved[1] - slope * solved[2])
        diagonal[i] = alpha * (inverse - weighed) + a[i] * a[i]
        by_theta[2] -= alpha * (inverse - weighed) / precision[i] / 2

        # The transition's derivative by r is F times itself, where F takes a state to its derivative.
        _product(spread, pull, weights)
        _product(held, spread, pull.T)
        for m in range(3):
            for n in range(3):
                held[m, n] -= curvature[m, n]
        by_theta[0] -= at[i, 3, 2, 1] * (_drift(spread, at[i, 2]) - _drift(held, at[i, 1]))
        _product(moved, move.T, pull)
        _product(held, move.T, curvature)
        _product(curvature, held, move)
        for m in range(3):
            for n in range(3):
                pull[m, n] = moved[m, n]
    return value - (misfit + np.log(volume)) / 2


@helper
def _transition(move: Array, r: float) -> None:
    """exp(rF)."""
    fall, half = np.exp(-r), r * r / 2
    move[0, 0], move[0, 1], move[0, 2] = 1 + r + half, r + 2 * half, half
    move[1, 0], move[1, 1], move[1, 2] = -half, 1 + r - 2 * half, r - half
    move[2, 0], move[2, 1], move[2, 2] = half - r, 2 * half - 3 * r, 1 - 2 * r + half
    for m in range(3):
        for n in range(3):
            move[m, n] *= fall


@helper
def _drift(first: Array, second: Array) -> float:
    """tr(firstᵀ F second)."""
    total = 0.0
    for n in range(3):
        total += first[0, n] * second[1, n] + first[1, n] * second[2, n]
        total -= first[2, n] * (second[0, n] + 3 * second[1, n] + 3 * second[2, n])
    return total


@helper
def _product(found: Array, first: Array, second: Array) -> None:
    for m in range(3):
        for n in range(3):
            found[m, n] = (
                first[m, 0] * second[0, n] + first[m, 1] * second[1, n] + first[m, 2] * second[2, n]
            )
