"""The covariance of the rows' noise, in time and memory that are linear in the rows.

    N = diag(white) + S R S

R is the correlation of a series, and the diagonal S its sd. With B the bidiagonal matrix that takes a
series to its innovations, B (diag(white) / S² + R) Bᵀ is tridiagonal.
"""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array, diags_array

from ...arrays import Array


class WhiteNoise:
    """Independent rows with these variances."""

    def __init__(self, white: Array) -> None:
        self.white = white

    @cached_property
    def log_det(self) -> float:
        return float(np.log(self.white).sum())

    @cached_property
    def precisions(self) -> Array:
        """The diagonal of the inverse."""
        return 1 / self.white

    def solve(self, matrix: Array) -> Array:
        """The inverse times a matrix with a row for each row."""
        return matrix / self.white[:, None]

    def solve_sparse(self, matrix: csr_array) -> Any:
        return diags_array(1 / self.white) @ matrix

    def gram(self, matrix: csr_array) -> Array:
        """The matrix's transpose, times the inverse, times the matrix."""
        return (matrix.T @ self.solve_sparse(matrix)).toarray()

    def innovations(self, matrix: Array) -> Array:
        """What is left of each row once the earlier rows have predicted it, in units of its sd."""
        return matrix / np.sqrt(self.white)[:, None]

    def series(self, sources: Array) -> Array | float:
        """The serial part at each row, from a standard normal for each."""
        return 0.0

    def with_last_values(self) -> Array:
        """Each row's covariance with the last value of its series, over the sd of that value."""
        return np.zeros(len(self.white))


class SeriesNoise(WhiteNoise):
    """`log_correlations` are each row's with the one before it, and `serial` the series' variances."""

    def __init__(self, white: Array, log_correlations: Array, serial: Array) -> None:
        super().__init__(white)
        self.sd, self._log_correlations, ratios = np.sqrt(serial), log_correlations, white / serial
        self._carried, self._fresh = np.exp(log_correlations[1:]), -np.expm1(2 * log_correlations)
        self._diagonal, self._beside = self._fresh + ratios, -self._carried * ratios[:-1]
        self._diagonal[1:] -= self._carried * self._beside
        self._pivots, self._multipliers, failed = lapack.dpttrf(self._diagonal, self._beside)
        if failed:
            raise np.linalg.LinAlgError("The covariance of the series is not positive definite.")

    @cached_property
    def log_det(self) -> float:
        return float(np.log(self._pivots * self.sd**2).sum())

    @cached_property
    def precisions(self) -> Array:
        """It follows from the pivots taken from each end (Meurant 1992)."""
        backward = lapack.dpttrf(self._diagonal[::-1], self._beside[::-1])[0][::-1]
        found = 1 / (self._pivots + backward - self._diagonal)
        found[:-1] += self._carried * (self._carried + 2 * self._multipliers) * found[1:]
        return found / self.sd**2

    def solve(self, matrix: Array) -> Array:
        solved = lapack.dpttrs(self._pivots, self._multipliers, self._differenced(matrix))[0]
        solved[:-1] -= self._carried[:, None] * solved[1:]
        solved /= self.sd[:, None]
        return solved

    def solve_sparse(self, matrix: csr_array) -> Any:
        return csr_array(self.solve(matrix.toarray()))

    def innovations(self, matrix: Array) -> Array:
        band = np.array([np.ones(len(matrix)), np.append(self._multipliers, 0.0)])
        solved = lapack.dtbtrs(band, self._differenced(matrix), uplo="L", diag="U")[0]
        return solved / np.sqrt(self._pivots)[:, None]

    def series(self, sources: Array) -> Array:
        return self.sd * self._recursion(np.sqrt(self._fresh) * sources, "N")

    def with_last_values(self) -> Array:
        last = np.append(np.isinf(self._log_correlations[1:]), True)
        return self.sd * self._recursion(1.0 * last, "T")

    def _differenced(self, matrix: Array) -> Array:
        scaled = matrix / self.sd[:, None]
        scaled[1:] -= self._carried[:, None] * scaled[:-1]
        return scaled

    def _recursion(self, values: Array, transposed: str) -> Array:
        """B⁻¹ or its transpose, times a vector."""
        band = np.array([np.ones(len(values)), np.append(-self._carried, 0.0)])
        return lapack.dtbtrs(band, values[:, None], uplo="L", trans=transposed, diag="U")[0][:, 0]
