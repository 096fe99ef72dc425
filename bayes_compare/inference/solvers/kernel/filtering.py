"""The marginal likelihood of a Gaussian process with one input, at many θ together.

A Matérn 5/2 process and its first two derivatives are a Markov chain along the input (Hartikainen and
Särkkä 2010). So a Kalman filter whitens the targets, a column of ones and the input, in time linear in
the rows. The intercept and the trend are then integrated out. Variances are in units of the signal's.
"""

import numpy as np

from ....arrays import Array

# F takes the state to its derivative by r. F + I is nilpotent, so exp(rF) has three terms.
_NILPOTENT = np.array([[1.0, 1, 0], [0, 1, 1], [-1, -3, -2]])
_POWERS = np.array([np.eye(3), _NILPOTENT, _NILPOTENT @ _NILPOTENT / 2])
# The prior covariance of the state with the process.
_WITH_PROCESS = np.array([1.0, 0.0, -1 / 3])[:, None]


def filtered(z: Array, y: Array, thetas: Array, noises: Array) -> Array:
    """ln p(y | θ) for each θ, given the noise variances by (row, θ)."""
    order, (length, trend, alpha) = np.argsort(z, kind="stable"), np.exp(thetas[:, :3].T)
    r = np.minimum(np.diff(z[order], prepend=z.min())[:, None] * 5**0.5 / length, 60.0)[:, None]
    moves = np.einsum("kmn,ikd->imnd", _POWERS, np.exp(-r) * np.hstack([r**0, r, r * r]))
    columns = np.column_stack([y, np.ones(len(y)), z])[order, :, None]
    totals = noises[order] * alpha
    # By state: the covariance that the rows so far explain, and beside it each column's mean.
    state, errors = np.zeros((3, 6, len(thetas))), np.empty((len(y), 3, len(thetas)))
    with np.errstate(all="ignore"):
        for move, column, total, error in zip(moves, columns, totals, errors, strict=True):
            state = np.einsum("mkd,knd->mnd", move, state)
            state[:, :3] = np.einsum("mkd,nkd->mnd", state[:, :3], move)
            gain, error[:] = _WITH_PROCESS - state[:, 0], column - state[0, 3:]
            total += gain[0]
            state += (gain / total)[:, None] * np.concatenate([gain, error])
        gram = np.einsum("imd,ind->mnd", errors, errors / totals[:, None])
        gram[2, 2] += trend**-2
        volume = (
            np.log(totals).sum(axis=0)
            + 2 * np.log(trend)
            + (len(y) - 1) * np.log(2 * np.pi / alpha)
        )
        for last in (2, 1):
            volume += np.log(gram[last, last])
            gram = gram - gram[last, :, None] * gram[last] / gram[last, last]
        return np.nan_to_num(-(alpha * gram[0, 0] + volume) / 2, nan=-np.inf, neginf=-np.inf)
