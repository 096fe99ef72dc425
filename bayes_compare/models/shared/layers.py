"""The groups' part of the rows' covariance, added one layer at a time by the Woodbury identity.

    V = V_inner + Z Σ Zᵀ        V⁻¹ = V_inner⁻¹ − U C Uᵀ        U = V_inner⁻¹ Z        C = (Σ⁻¹ + ZᵀU)⁻¹

C is the covariance of the layer's effects, given the rows and the effects of the layers outside it. If a
layer's groups contain those of every inner one, C has a small block for each group, and the cost is linear
in the rows. Crossed groups make one outermost layer, whose C is a single block.

An array of a layer's effects is (blocks, effects in a block, columns).
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import block_diag, bsr_array, csr_array, hstack

from ...arrays import Array, blocks
from .layout import Membership
from .noise_covariance import WhiteNoise


class Layer:
    """terms: the positions of its terms. places: (blocks, effects in a block), in the vector of all effects.
    covariances: the blocks of C. design: Z, as a sparse matrix.
    """

    inner: "Layer | WhiteNoise"
    terms: list[int]
    places: Array
    covariances: Array
    design: Any
    log_det: float

    def sums(self, matrix: Array) -> Array:
        """Zᵀ times a matrix with a row for each row."""
        raise NotImplementedError

    def at_rows(self, effects: Array) -> Array:
        """Z times these effects."""
        raise NotImplementedError

    def solved_at_rows(self, effects: Array) -> Array:
        """U times these effects."""
        return self.inner.solve(self.at_rows(effects))

    def root_times(self, effects: Array, transposed: bool = False) -> Array:
        """The Cholesky factor of Σ times these effects."""
        raise NotImplementedError

    def covariance_times(self, effects: Array) -> Array:
        """C times these effects."""
        return self.covariances @ effects

    def times_covariance(self, matrix: Any) -> Any:
        """A sparse matrix with a column for each effect, times C."""
        raise NotImplementedError

    @cached_property
    def solved_design(self) -> Any:
        """U, as a sparse matrix."""
        return self.inner.solve_sparse(self.design)

    @cached_property
    def cholesky(self) -> Array:
        """Of each block of C."""
        return (
            np.sqrt(self.covariances)
            if self.covariances.shape[-1] == 1
            else np.linalg.cholesky(self.covariances)
        )

    def expected(self, residuals: Array) -> Array:
        """Its effects, for each column of residuals from which the outer layers' effects have been taken."""
        return self.covariance_times(self.sums(self.inner.solve(residuals)))

    def solve(self, matrix: Array) -> Array:
        solved = self.inner.solve(matrix)
        return solved - self.solved_at_rows(self.covariance_times(self.sums(solved)))

    def solve_sparse(self, matrix: csr_array) -> Any:
        taken = self.times_covariance(matrix.T @ self.solved_design)
        return self.inner.solve_sparse(matrix) - self.solved_design @ taken.T

    def gram(self, matrix: csr_array) -> Array:
        across = csr_array(matrix.T @ self.solved_design)
        return self.inner.gram(matrix) - (self.times_covariance(across) @ across.T).toarray()

    def variances(self, matrix: Any) -> Array:
        """The diagonal of matrix · C · matrixᵀ, for a sparse matrix."""
        matrix = csr_array(matrix)
        pieces = (matrix[at] for at in blocks(matrix.shape[0], self.covariances.shape[-1]))
        return np.concatenate(
            [each.multiply(self.times_covariance(each)).sum(axis=1) for each in pieces]
        )

    @cached_property
    def precisions(self) -> Array:
        return self.inner.precisions - self.variances(self.solved_design)


class NestedLayer(Layer):
    """One term, whose rows have this `design`, and whose Σ has this Cholesky factor `root`."""

    def __init__(
        self, inner: Layer | WhiteNoise, term: int, groups: Membership, design: Array, root: Array
    ) -> None:
        self.inner, self.terms, self.places = inner, [term], groups.places
        self._groups, self._design, self._root = groups, design, root
        self._solved = inner.solve(design)
        middle = root.T @ self.sums(self._solved) @ root + np.eye(len(root))
        inverse, sizes = (
            (1 / middle, middle)
            if len(root) == 1
            else (np.linalg.inv(middle), np.linalg.det(middle))
        )
        self.log_det = inner.log_det + float(np.log(sizes).sum())
        self.covariances = root @ inverse @ root.T

    @cached_property
    def design(self) -> Any:
        return self._groups.sparse(self._design, self._groups.members)

    @cached_property
    def solved_design(self) -> Any:
        return self._groups.sparse(self._solved, self._groups.members)

    def sums(self, matrix: Array) -> Array:
        assert self._groups.starts is not None
        return np.add.reduceat(self._design[:, :, None] * matrix[:, None, :], self._groups.starts)

    def at_rows(self, effects: Array) -> Array:
        return self._combined(self._design, effects)

    def solved_at_rows(self, effects: Array) -> Array:
        return self._combined(self._solved, effects)

    def root_times(self, effects: Array, transposed: bool = False) -> Array:
        return (self._root.T if transposed else self._root) @ effects

    def times_covariance(self, matrix: Any) -> Any:
        count = len(self.covariances)
        return (
            matrix @ bsr_array((self.covariances, np.arange(count), np.arange(count + 1))).tocsr()
        )

    @cached_property
    def precisions(self) -> Array:
        own = self.covariances[self._groups.members]
        return self.inner.precisions - np.einsum("ij,ijk,ik->i", self._solved, own, self._solved)

    def _combined(self, design: Array, effects: Array) -> Array:
        own = effects[self._groups.members]
        total = design[:, :1] * own[:, 0]
        for n in range(1, design.shape[1]):
            total += design[:, n, None] * own[:, n]
        return total


class CrossedLayer(Layer):
    """Several terms, with the `groups`, the `designs` and the `roots` of each."""

    def __init__(
        self,
        inner: Layer | WhiteNoise,
        terms: list[int],
        groups: list[Membership],
        designs: list[Array],
        roots: list[Array],
    ) -> None:
        self.inner, self.terms = inner, terms
        self.places = np.concatenate([each.places.ravel() for each in groups])[None]
        own = [
            each.sparse(design, each.members) for each, design in zip(groups, designs, strict=True)
        ]
        self.design = hstack(own, "csr") if own[1:] else own[0]
        self._root = _repeated(roots, [len(each.codes) for each in groups])
        middle = self._root.T @ (self._root.T @ inner.gram(self.design)).T
        middle.flat[:: len(middle) + 1] += 1.0
        cholesky, failed = lapack.dpotrf(middle.T, lower=True, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError(
                "The covariance of the crossed groups is not positive definite."
            )
        self.log_det = inner.log_det + 2 * float(np.log(cholesky.diagonal()).sum())
        self._middle = cholesky

    @cached_property
    def covariances(self) -> Array:  # type: ignore[override]
        inverse = lapack.dpotri(self._middle, lower=True)[0]
        return (self._root @ (self._root @ (inverse + np.tril(inverse, -1).T)).T)[None]

    def covariance_times(self, effects: Array) -> Array:
        return (self._root @ lapack.dpotrs(self._middle, self._root.T @ effects[0], lower=True)[0])[
            None
        ]

    def sums(self, matrix: Array) -> Array:
        return (self.design.T @ matrix)[None]

    def at_rows(self, effects: Array) -> Array:
        return self.design @ effects[0]

    def root_times(self, effects: Array, transposed: bool = False) -> Array:
        return ((self._root.T if transposed else self._root) @ effects[0])[None]

    def times_covariance(self, matrix: Any) -> Any:
        return matrix @ self.covariances[0]


def _repeated(roots: list[Array], counts: list[int]) -> csr_array:
    """The block diagonal matrix that has each root so many times."""
    own = [
        bsr_array((np.tile(root, (count, 1, 1)), np.arange(count), np.arange(count + 1))).tocsr()
        for root, count in zip(roots, counts, strict=True)
    ]
    return block_diag(own, "csr") if own[1:] else own[0]
