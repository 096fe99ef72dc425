"""A Gaussian process with given hyperparameters, as a basis and what that basis leaves out.

With LLᵀ the kernel matrix of some centres Z, the basis is φ(x) = L⁻¹ k(Z, x). Weights of precision α
give it the covariance φ(x)ᵀφ(x') / α. The rest of the process, (k(x, x') − φ(x)ᵀφ(x')) / α, is
independent of the weights, and is added to the function variance. Far from the centres it is all of it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from ...arrays import Array, blocks, spaced
from ..kernel import Kernel
from ..linalg import low_rank_factor
from ..prior import Hyperprior
from ..weight_prior import Block
from .base import Curve, Family, basis_blocks

# Up to this many rows, every row is a centre. The work of more, rows × centres², is held to a bound.
EXACT_ROWS = 2000
_MOST_WORK = 4e10


@dataclass(frozen=True, eq=False)
class GaussianProcess(Curve):
    """An intercept and the basis φ.

    most_centres: with more rows than this, the centres are inducing rows.
    signal_variance: 1 / α, for a method that gives no α of its own.
    nugget: added to the diagonal before L is taken. With each row's noise variance times α there,
        what the basis leaves out is the posterior covariance of the process.
    projection: (centres, weights), in place of L⁻ᵀ, to keep only some combinations of the basis.
    absorbed: the mean variance left out at the training rows, if a fit takes that for noise.
    """

    kernel: Kernel
    centres: Array
    most_centres: int
    signal_variance: float = 1.0
    nugget: Array | None = None
    projection: Array | None = None
    absorbed: float = 0.0

    kind = "gaussian process"

    @classmethod
    def families(cls) -> list[Family]:
        return [
            Family(
                "gp:M",
                "A Gaussian process; with M, on at most that many inducing rows",
                cls.place,
                sizes_for_one=(4, 7, 12),
                sizes_for_many=(8, 20),
                smallest=2,
                own_size=lambda rows: min(rows, EXACT_ROWS, int(np.sqrt(_MOST_WORK / rows))),
            )
        ]

    @classmethod
    def place(cls, count: int, x: Array, rng: np.random.Generator) -> "GaussianProcess":
        """With the shortest length scale that so many centres can follow, as for a noise curve."""
        kernel, inputs = Kernel.for_inputs(x), x.shape[1]
        length = np.ptp(kernel.standardised(x)) * np.sqrt(inputs) * 2 / count ** (1 / inputs)
        kernel = kernel.at(np.append(np.full(inputs, np.log(length or 1.0)), kernel.logs[-1]))
        return cls(kernel, kernel.inducing_rows(x[spaced(len(x), 400)], count, 0.0), count)

    @property
    def nonparametric(self) -> bool:
        return True

    def level_prior(self, stated: Hyperprior) -> Hyperprior:
        """A process can pass through every row, so the prior 1/β would make the posterior improper.
        In its place is one that is flat in the noise sd."""
        return stated.flat_in_sd()

    def blocks(self, grouping: str) -> list[Block]:
        kept = self.projection
        return basis_blocks(len(self.centres) if kept is None else kept.shape[1])

    def state(self) -> dict[str, Any]:
        kernel = self.kernel
        return {
            "shift": kernel.shift,
            "scale": kernel.scale,
            "logs": kernel.logs,
            "centres": self.centres,
            "most_centres": self.most_centres,
            "signal_variance": self.signal_variance,
            "nugget": self.nugget,
            "projection": self.projection,
            "absorbed": self.absorbed,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "GaussianProcess":
        rest = dict(state)
        return cls(Kernel(*map(rest.pop, ("shift", "scale", "logs"))), **rest)

    @cached_property
    def whitening(self) -> Array:
        """L⁻ᵀ, which is upper triangular."""
        matrix = self.kernel(self.centres, self.centres)
        matrix.flat[:: len(matrix) + 1] += self.kernel.jitter + (
            0.0 if self.nugget is None else self.nugget
        )
        factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("The kernel matrix is not positive definite.")
        return lapack.dtrtri(factor, overwrite_c=True)[0]

    def features(self, x: Array) -> Array:
        design = np.ones((len(x), self.size), order="F")
        for at in blocks(len(x), len(self.centres)):
            across = self.kernel(self.centres, x[at]).T
            if self.projection is not None:
                design[at, 1:] = across @ self.projection
            elif len(across):
                design[at, 1:] = blas.dtrmm(1.0, self.whitening, across, side=1, overwrite_b=True)
        return design

    def omitted_variance(self, x: Array, features: Array) -> Array:
        explained = np.einsum("ij,ij->i", features[:, 1:], features[:, 1:])
        return np.maximum(self.kernel.diagonal(x) - explained, 0.0)

    def omitted_covariance(self, x: Array, other: Array) -> Array:
        first = self.features(x)[:, 1:]
        second = first if other is x else self.features(other)[:, 1:]
        return self.kernel(x, other) - first @ second.T

    def omitted_factor(self, x: Array, features: Array) -> Array:
        """F such that FFᵀ is that covariance at these rows, given their features."""

        def covariance(rows: Array, anchors: Array) -> Array:
            own = x[rows]
            kernel = self.kernel(own, own if anchors is rows else x[anchors])
            return kernel - features[rows, 1:] @ features[anchors, 1:].T

        return low_rank_factor(covariance, np.arange(len(x)))

    def principal(self, x: Array, row_precision: Array, least: float) -> "GaussianProcess":
        """With only the combinations of the basis for which these rows' precision is at least `least`
        times the prior's. The rows would leave the others all but as they are in the prior."""
        gram: Any = 0.0
        for at in blocks(len(x), self.size, least=self.size):
            weighted = self.features(x[at]) * np.sqrt(row_precision[at])[:, None]
            gram = gram + weighted.T @ weighted
        values, vectors = np.linalg.eigh(gram[1:, 1:] * self.signal_variance)
        count = max(int(np.sum(values > max(least, 1e-14 * values[-1]))), 1)
        whole = self.whitening if self.projection is None else self.projection
        kept = replace(self, projection=whole @ vectors[:, : -count - 1 : -1])
        some = x[spaced(len(x), 500)]
        return replace(
            kept, absorbed=float(kept.omitted_variance(some, kept.features(some)).mean())
        )
