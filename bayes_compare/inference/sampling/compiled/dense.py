"""The marginal likelihood of a Gaussian process, by factorising its covariance matrix."""

import numpy as np

from ....arrays import Array
from .arithmetic import decay, dot, helper, invert


@helper
def by_matrix(
    theta: Array, by_theta: Array, z: Array, y: Array, precision: Array, a: Array, diagonal: Array
) -> float:
    """Its logarithm, up to a constant, for targets y whose noise has this precision. It adds the
    gradient by the kernel's logs and ln α to `by_theta`, and fills `a` and the `diagonal` of P."""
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
