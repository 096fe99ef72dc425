"""The covariance function of the Gaussian process, and the prior on its hyperparameters.

    k(x, x') = (1 + r + r²/3) exp(−r) + trend² zᵀz'        r² = 5 Σ ((z_j − z'_j) / length_j)²

This is a Matérn 5/2 kernel plus a linear trend (Rasmussen and Williams 2006, section 4.2), on
standardised inputs z. It has unit signal variance; the process's covariance is k / α.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, lapack
from scipy.spatial.distance import cdist, pdist, squareform

from ..arrays import Array

LEAST_JITTER = 1e-11
# So many entries are worked on at a time, which keeps them in the processor's cache.
_PIECE = 16_384


@dataclass(frozen=True, eq=False)
class Kernel:
    """z = (x − shift) / scale. `logs` holds ln of each input's length scale, and then of the trend."""

    shift: Array
    scale: Array
    logs: Array

    @classmethod
    def for_inputs(cls, x: Array) -> "Kernel":
        """At the prior's median."""
        scale = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)
        return cls(x.mean(axis=0), scale, log_prior(x.shape[1])[0])

    def at(self, logs: Array) -> "Kernel":
        return replace(self, logs=logs)

    @property
    def lengths(self) -> Array:
        return np.exp(self.logs[:-1])

    @property
    def trend(self) -> float:
        return float(np.exp(self.logs[-1]))

    @property
    def jitter(self) -> float:
        return jitter(self.logs)

    def standardised(self, x: Array) -> Array:
        return (x - self.shift) / self.scale

    def __call__(self, x: Array, other: Array) -> Array:
        first, second = self.standardised(x), self.standardised(other)
        if other is x and len(x):
            matern(pairs := pdist(first / self.lengths))
            matrix = squareform(pairs, "tomatrix", checks=False)
            matrix.flat[:: len(matrix) + 1] = 1.0
        else:
            matern(matrix := cdist(first / self.lengths, second / self.lengths))
        if not matrix.size:
            return matrix
        # The transpose has the memory order in which BLAS adds to it without a copy.
        return blas.dgemm(self.trend**2, second, first, 1.0, matrix.T, 0, 1, overwrite_c=True).T

    def diagonal(self, x: Array) -> Array:
        return 1 + self.trend**2 * (self.standardised(x) ** 2).sum(axis=1)

    def inducing_rows(self, x: Array, most: int, tolerance: float) -> Array:
        """Each row in turn is the one least well predicted by those before it, until the variance
        left is below `tolerance` (a pivoted Cholesky decomposition; Burt et al. 2020)."""
        _, order, rank, _ = lapack.dpstrf(self(x, x), tol=max(tolerance, 100 * self.jitter))
        return x[order[: max(min(rank, most), 1)] - 1]


def jitter(logs: Array) -> float:
    """What keeps the kernel matrix definite in double precision."""
    return float(LEAST_JITTER * (1 + np.exp(2 * logs[-1]) * (len(logs) - 1)))


def matern(distances: Array, slopes: Array | None = None) -> None:
    """Turn distances, in length scales, into the Matérn kernel. `slopes` gets (1 + r) exp(−r), which, times
    5/3 of a squared difference, is the kernel's derivative by ln of that length scale."""
    for at in range(0, distances.size, _PIECE):
        r = distances.reshape(-1)[at : at + _PIECE]
        decay = np.empty_like(r) if slopes is None else slopes[at : at + _PIECE]
        r *= 5**0.5
        # Smaller values underflow in products, which many processors handle very slowly.
        np.minimum(r, 60.0, out=r)
        np.exp(np.negative(r, out=decay), out=decay)
        linear = r * decay
        decay += linear
        r *= linear
        r *= 1 / 3
        r += decay


def log_prior(inputs: int) -> tuple[Array, Array]:
    """The means and sds of the normal prior on `Kernel.logs`. Distances grow as the root of the
    number of inputs, and so do the length scales (Hvarfner et al. 2024); among several inputs, one
    must also be free to switch off."""
    mean, sd = (0.5, 1.0) if inputs == 1 else (1.5 + np.log(inputs) / 2, 1.7)
    return np.append(np.full(inputs, mean), -1.0), np.append(np.full(inputs, sd), 1.5)
