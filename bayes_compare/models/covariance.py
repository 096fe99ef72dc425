"""The covariance of dependent rows about the curve, in time and memory that are linear in the rows.

    V = diag(white) + S R S + Z Σ Zᵀ

R is the correlation of a series, and the diagonal S its sd. With B the bidiagonal matrix that takes a
series to its innovations, B (diag(white) / S² + R) Bᵀ is tridiagonal. The groups' term is then added by
the Woodbury identity, one small matrix for each group.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from ..arrays import Array
from ..data.dataset import Dataset
from .dependence import Dependence, time_gaps


class Layout:
    """What does not change with the parameters. The rows must be in their structure's `order`."""

    def __init__(self, dependence: Dependence, ordered: Dataset) -> None:
        self.dependence, self.rows = dependence, len(ordered)
        self.design = dependence.design(ordered.x)
        groups = np.zeros(self.rows, int) if ordered.groups is None else ordered.groups
        first = np.append(True, np.diff(groups) != 0)
        # Each group's first row, and each row's group.
        self.starts, self.members = np.flatnonzero(first), np.cumsum(first) - 1
        self.gaps = time_gaps(ordered) / dependence.gap if dependence.serial else np.empty(0)
        # How many independent normals make up the rows' shared errors.
        self.sources = len(self.gaps) + len(self.starts) * dependence.effects

    def by_group(self, matrix: Array) -> Array:
        """(groups, effects, columns): Zᵀ times the matrix, within each group."""
        return np.add.reduceat(self.design[:, :, None] * matrix[:, None, :], self.starts)


class Covariance:
    """V at one value of the parameters. `white` and `serial` are each row's variance of either kind."""

    def __init__(self, layout: Layout, values: Array, white: Array, serial: Array) -> None:
        self.layout, self.white, dependence = layout, white, layout.dependence
        self._serial, self._grouped = dependence.serial, dependence.grouped
        if self._serial:
            self._factorise_series(layout.gaps * dependence.log_correlation(values), serial)
        else:
            self.log_det = float(np.log(white).sum())
        if self._grouped:
            self._root = dependence.group_root(values)
            self._solved_design = self.solve_within(layout.design)
            inner = self._root.T @ layout.by_group(self._solved_design) @ self._root
            inner += np.eye(len(self._root))
            scalar = len(self._root) == 1
            inverse, sizes = (
                (1 / inner, inner) if scalar else (np.linalg.inv(inner), np.linalg.det(inner))
            )
            self.log_det += float(np.log(sizes).sum())
            # (groups, effects, effects): the covariance of each group's effects, given its rows.
            self.effect_covariances = self._root @ inverse @ self._root.T

    def solve(self, matrix: Array) -> Array:
        """V⁻¹ times a matrix with a row for each row."""
        solved = self.solve_within(matrix)
        if not self._grouped:
            return solved
        effects = (self.effect_covariances @ self.layout.by_group(solved))[self.layout.members]
        for n, column in enumerate(self._solved_design.T):
            solved -= column[:, None] * effects[:, n]
        return solved

    def effects(self, residuals: Array) -> Array:
        """(groups, effects, columns): each group's expected effects, for each column of residuals."""
        return self.effect_covariances @ self.layout.by_group(self.solve_within(residuals))

    @cached_property
    def precisions(self) -> Array:
        """The diagonal of V⁻¹: one over each row's variance, given all the others."""
        found = self._series_precisions() if self._serial else 1 / self.white
        if not self._grouped:
            return found
        solved, covariances = self._solved_design, self.effect_covariances[self.layout.members]
        return found - np.einsum("ij,ijk,ik->i", solved, covariances, solved)

    def shared_errors(self, sources: Array) -> Array:
        """The series plus the groups' effects at each row, from `layout.sources` standard normals."""
        layout, count = self.layout, len(self.layout.gaps)
        total = np.zeros(layout.rows)
        if self._serial:
            total += self._sd * self._recursion(np.sqrt(self._fresh) * sources[:count], "N")
        if self._grouped:
            effects = sources[count:].reshape(len(layout.starts), -1) @ self._root.T
            total += (layout.design * effects[layout.members]).sum(axis=1)
        return total

    def innovations(self, matrix: Array) -> Array:
        """What is left of each row once its group's effects and the earlier rows of its series have
        predicted it, in units of its sd. Where the model holds, these are all but independent."""
        if self._grouped:
            effects = self.effects(matrix)[self.layout.members]
            matrix = matrix - np.einsum("ij,ijk->ik", self.layout.design, effects)
        if not self._serial:
            return matrix / np.sqrt(self.white)[:, None]
        band = np.array([np.ones(len(matrix)), np.append(self._multipliers, 0.0)])
        solved = lapack.dtbtrs(band, self._differenced(matrix), uplo="L", diag="U")[0]
        return solved / np.sqrt(self._pivots)[:, None]

    def _factorise_series(self, log_correlations: Array, variances: Array) -> None:
        # Each row's correlation with the one before it, and the variance that this leaves.
        self._carried, self._fresh = np.exp(log_correlations[1:]), -np.expm1(2 * log_correlations)
        self._sd, white = np.sqrt(variances), self.white / variances
        self._diagonal, self._beside = self._fresh + white, -self._carried * white[:-1]
        self._diagonal[1:] -= self._carried * self._beside
        self._pivots, self._multipliers, failed = lapack.dpttrf(self._diagonal, self._beside)
        if failed:
            raise np.linalg.LinAlgError("The covariance of the series is not positive definite.")
        self.log_det = float(np.log(self._pivots * variances).sum())

    def _differenced(self, matrix: Array) -> Array:
        scaled = matrix / self._sd[:, None]
        scaled[1:] -= self._carried[:, None] * scaled[:-1]
        return scaled

    def solve_within(self, matrix: Array) -> Array:
        """As `solve`, without the groups' term."""
        if not self._serial:
            return matrix / self.white[:, None]
        solved = lapack.dpttrs(self._pivots, self._multipliers, self._differenced(matrix))[0]
        solved[:-1] -= self._carried[:, None] * solved[1:]
        return solved / self._sd[:, None]

    def _recursion(self, values: Array, transposed: str) -> Array:
        """B⁻¹ or its transpose, times a vector."""
        band = np.array([np.ones(len(values)), np.append(-self._carried, 0.0)])
        return lapack.dtbtrs(band, values[:, None], uplo="L", trans=transposed, diag="U")[0][:, 0]

    def _series_precisions(self) -> Array:
        """The inverse's diagonal follows from the pivots taken from each end (Meurant 1992)."""
        backward = lapack.dpttrf(self._diagonal[::-1], self._beside[::-1])[0][::-1]
        found = 1 / (self._pivots + backward - self._diagonal)
        found[:-1] += self._carried * (self._carried + 2 * self._multipliers) * found[1:]
        return found / self._sd**2
