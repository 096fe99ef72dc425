"""A Gaussian process with given hyperparameters, as a basis and what that basis leaves out.

With LLᵀ the kernel matrix of some centres Z, the basis is φ(x) = L⁻¹ k(Z, x). Weights of precision α
give it the covariance φ(x)ᵀφ(x') / α. The rest of the process, (k(x, x') − φ(x)ᵀφ(x')) / α, is
independent of the weights, and is added to the function variance. Far from the centres it is all of it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg import blas, lapack

from ...arrays import Array, blocks, spaced
from ...data.dataset import Dataset
from ..kernel import Kernel, log_prior
from ..linalg import low_rank_factor
from ..prior import Hyperprior
from ..weight_prior import Block, WeightPrior
from .base import Curve, Family, Outputs, basis_blocks

# Up to this many rows a factorisation takes a few milliseconds, and no search needs a short cut.
CHEAP_ROWS = 350
# Up to this many rows, every row is a centre. The work of more, rows × centres², is held to a bound.
EXACT_ROWS = 2000
_MOST_WORK = 4e10
# Times the mean of a kernel matrix's diagonal, this keeps it definite in a PyMC model.
_JITTER = 1e-10

if TYPE_CHECKING:
    from ..pymc_scope import Scope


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
    unexplained = 0.3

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

    def omitted_scale(self, precisions: Array | None) -> Array | float:
        return (
            self.signal_variance
            if precisions is None or not precisions.size
            else 1 / precisions[:, 0]
        )

    def scaled_omitted_variance(self, signal_variances: Array, x: Array, features: Array) -> Array:
        return np.outer(signal_variances, self.omitted_variance(x, features))

    def omitted_variance_of_sums(self, x: Array, features: Array, matrix: Array) -> Array:
        whole = ((matrix @ self.kernel(x, x)) * matrix).sum(axis=1)
        spanned = ((matrix @ features[:, 1:]) ** 2).sum(axis=1)
        return np.maximum(whole - spanned, 0)

    def draw_omitted(
        self, x: Array, features: Array, count: int, rng: np.random.Generator
    ) -> Array:
        """From a factor of low rank, and independent noise for what that misses."""

        def covariance(rows: Array, anchors: Array) -> Array:
            own = x[rows]
            kernel = self.kernel(own, own if anchors is rows else x[anchors])
            return kernel - features[rows, 1:] @ features[anchors, 1:].T

        factor = low_rank_factor(covariance, np.arange(len(x)))
        missed = np.maximum(self.omitted_variance(x, features) - (factor**2).sum(axis=1), 0)
        drawn = rng.standard_normal((count, factor.shape[1])) @ factor.T
        return drawn + np.sqrt(missed) * rng.standard_normal((count, len(x)))

    def first_guess(self, x: Array, target: Array, flat: Any) -> Array:
        """A constant, since weights for one kernel mean nothing for the next."""
        return self.constant(float(target.mean()))

    def on_basis(self, x: Array, row_precision: Array, least: float) -> "GaussianProcess":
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

    @property
    def holds_hyperparameters(self) -> bool:
        return self.projection is not None

    @property
    def hyperparameters(self) -> Array:
        return np.empty(0) if self.holds_hyperparameters else self.kernel.logs

    def hyperparameter_prior(self) -> tuple[Array, Array]:
        if self.holds_hyperparameters:
            return super().hyperparameter_prior()
        return log_prior(len(self.kernel.shift))

    def at(self, hyperparameters: Array) -> "GaussianProcess":
        if not len(hyperparameters):
            return self
        return replace(self, kernel=self.kernel.at(hyperparameters))

    def freed(self) -> "GaussianProcess":
        return replace(self, nugget=None, projection=None, absorbed=0.0)

    def with_signal_variance(self, variance: float) -> "GaussianProcess":
        return replace(self, signal_variance=variance, absorbed=0.0)

    def diagnostics(self, data: Dataset) -> dict[str, float]:
        lengths = self.length_scales * data.scaling.input_scale
        named = zip(data.schema.names, lengths, strict=True)
        return {f"length_scale[{name}]": float(each) for name, each in named}

    @property
    def length_scales(self) -> Array:
        return self.kernel.lengths * self.kernel.scale

    def conditioning_variance(self) -> Array | None:
        return None if self.nugget is None else self.nugget * self.signal_variance

    def add_hyperparameters(self, scope: "Scope", prior: WeightPrior) -> None:
        """`length_scale` is in the inputs' own units."""
        if self.holds_hyperparameters:
            return super().add_hyperparameters(scope, prior)
        mean, sd = self.hyperparameter_prior()
        log_units = np.log(self._input_units(scope.data))
        scope.add_coordinate("input", scope.data.schema.names)
        scope.add_log_normal("length_scale", "kernel", mean[:-1], sd[:-1], log_units, dims="input")
        scope.add_log_normal("trend", "kernel", mean[-1], sd[-1], 0.0)
        scope.add_precision("signal_precision", "alphas", prior.hyperprior, self._unit(scope))

    def add_outputs(self, scope: "Scope", prior: WeightPrior, features: Any) -> Outputs:
        """With a free kernel, the function is made of standard normal `weights` on the centres. Where
        the scope allows it and every row is a centre, the function is integrated out."""
        if self.holds_hyperparameters:
            return super().add_outputs(scope, prior, features)
        pm, pt, x = scope.pm, scope.xp, scope.data.x
        signal = pt.exp(-scope.values("alphas")[0])
        logs, inputs = scope.values("kernel"), x.shape[1]
        kernel = pm.gp.cov.Matern52(inputs, pt.exp(logs[:-1]))
        kernel += pt.exp(2 * logs[-1]) * pm.gp.cov.Linear(inputs, 0)
        level = scope.add_level(self._unit(scope))

        z = self.kernel.standardised(x)
        inducing = len(x) > min(self.most_centres, len(self.centres))
        centres = self.kernel.standardised(self.centres) if inducing else z
        matrix = kernel(centres)
        matrix += _JITTER * pt.diagonal(matrix).mean() * pt.eye(len(centres))
        if scope.gaussian and not inducing:
            return Outputs(level * np.ones(len(z)), None, covariance=signal * matrix)

        basis, omitted = pt.linalg.cholesky(matrix), None
        if inducing:
            basis = pt.linalg.solve_triangular(basis, kernel(centres, z), lower=True).T
            omitted = signal * pt.maximum(kernel(z, diag=True) - (basis**2).sum(axis=1), 0)
        function = level + pt.sqrt(signal) * (basis @ pm.Normal("weights", shape=len(centres)))
        return Outputs(function, function, omitted)

    def _input_units(self, data: Dataset) -> Array:
        """A unit of each standardised input, in the user's units."""
        return self.kernel.scale * data.scaling.input_scale
