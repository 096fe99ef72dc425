"""A large basis under a noise curve, in the coordinates of sampling/localised.py."""

import numpy as np

from ....arrays import Array
from .arithmetic import add_multiple, dot, entry, helper
from .head import head, log_precisions, pull_back

# Vector instructions take this many columns at a time, and any left over cost as much again.
BLOCK = 32


@entry
def steps(position: Array, hyper: Array, noise: Array, centre: Array, axes: Array) -> Array:
    """z, the whitened weights' distance from their mode."""
    logs, u, _ = head(position, hyper, noise)
    ratio = np.exp(logs[0] - hyper[0, 0])
    return _mapped(position[len(logs) + len(u) :], u - centre, ratio, axes)[0]


@helper
def _mapped(position: Array, moved: Array, ratio: float, axes: Array) -> Array:
    """By axis: z, its conditional mean and sd, the growth of the rows' precision, and their pull."""
    found, leverage, pull = np.zeros((5, len(position))), axes[0], axes[1]
    z, mean, sd, growth, drawn = found[0], found[1], found[2], found[3], found[4]
    for n in range(len(moved)):
        add_multiple(growth, moved[n], axes[2 + n])
        add_multiple(drawn, moved[n], axes[2 + len(moved) + n])
    for j in range(len(position)):
        growth[j] = np.exp(growth[j])
    for j in range(len(position)):
        drawn[j] += pull[j]
        variance = 1 / (leverage[j] * growth[j] + (1 - leverage[j]) * ratio)
        mean[j], sd[j] = (growth[j] * drawn[j] - ratio * pull[j]) * variance, np.sqrt(variance)
        z[j] = mean[j] + sd[j] * position[j]
    return found


@entry
def density(
    position: Array,
    hyper: Array,
    noise: Array,
    centre: Array,
    axes: Array,
    columns: Array,
    design: Array,
    errors: Array,
    prior: Array,
) -> tuple[float, Array]:
    """`design` is lower triangular, and filled out with zeros to a whole number of blocks. `prior` holds
    the number of weights that α governs, and α times their squares at the mode."""
    logs, u, value = head(position, hyper, noise)
    start, log_ratio = len(logs) + len(u), logs[0] - hyper[0, 0]
    ratio, moved, leverage, pull = np.exp(log_ratio), u - centre, axes[0], axes[1]
    found, by_rows = _mapped(position[start:], moved, ratio, axes), log_precisions(moved, columns)
    z, mean, sd, growth, drawn = found[0], found[1], found[2], found[3], found[4]

    # One pass over the design gives both its products, since a row is still in the nearest cache.
    single, back = np.zeros(design.shape[1], np.float32), np.zeros(design.shape[1], np.float32)
    for j in range(len(z)):
        single[j] = z[j]
    squares = prior[1] + 2 * dot(pull, z) + dot(z, z)
    for i in range(len(errors)):
        end, product = min(i // BLOCK * BLOCK + BLOCK, len(single)), np.float32(0)
        for j in range(end):
            product += design[i, j] * single[j]
        shift = np.float64(product)
        beta, left = np.exp(by_rows[i]), errors[i] - shift
        value += (by_rows[i] - beta * left * left) / 2
        by_rows[i] = (1 - beta * left * left) / 2
        squares -= shift * shift
        factor = np.float32(beta * left + ratio * shift)
        for j in range(end):
            back[j] += factor * design[i, j]
    value += (prior[0] * log_ratio - ratio * squares) / 2

    gradient, by_logs, by_u = np.zeros(len(position)), np.zeros(len(logs)), np.empty(len(u))
    by_logs[0], by_growth, by_drawn = (prior[0] - ratio * squares) / 2, mean, drawn
    for j in range(len(z)):
        by_z, variance = back[j] - ratio * (pull[j] + z[j]), sd[j] * sd[j]
        gradient[start + j] = by_z * sd[j]
        by_curvature = -variance * (by_z * (mean[j] + z[j]) + 1) / 2
        by_logs[0] += ratio * (by_curvature * (1 - leverage[j]) - by_z * variance * pull[j])
        by_growth[j] = growth[j] * (by_curvature * leverage[j] + by_z * variance * drawn[j])
        by_drawn[j] = growth[j] * by_z * variance
        value += np.log(sd[j])
    for n in range(len(u)):
        by_u[n] = dot(columns[n], by_rows) + dot(axes[2 + n], by_growth)
        by_u[n] += dot(axes[2 + len(u) + n], by_drawn)
    pull_back(gradient, position, hyper, noise, logs, u, by_logs, by_u)
    return (value if np.isfinite(value) else -np.inf), gradient
