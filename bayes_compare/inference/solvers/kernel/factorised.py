"""The marginal likelihood of one group of rows and its derivatives, in the notation of marginal.py."""

from functools import cached_property

import numpy as np
from scipy.linalg import blas, lapack
from scipy.spatial.distance import pdist

from ....arrays import Array
from ....models import kernel


class Workspace:
    """Room for one `Factorised` at a time. Fresh memory for each would take a third of its time.

    The matrices are in LAPACK's order, and only their lower triangles are used.
    """

    def __init__(self, rows: int) -> None:
        self.pairs, self.slopes = np.empty((2, rows * (rows - 1) // 2))
        self.matrix, self.slope, self.weighted = (np.zeros((rows, rows)).T for _ in range(3))
        self._pairs = ~np.tri(rows, dtype=bool)

    def fill(self, matrix: Array, pairs: Array) -> Array:
        """With ones on the diagonal, and the rest as `pdist` orders it."""
        matrix.T[self._pairs] = pairs
        matrix.T.flat[:: len(matrix) + 1] = 1.0
        return matrix


class Factorised:
    """At one θ."""

    def __init__(
        self, z: Array, y: Array, logs: Array, signal: float, noise: Array, room: Workspace
    ) -> None:
        self.z, self.y, self.signal, self.noise, self._room = z, y, signal, noise, room
        self.scaled, self.trend = z * np.exp(-logs[:-1]), np.exp(2 * logs[-1])
        kernel.matern(pdist(self.scaled, out=room.pairs), room.slopes)
        matrix = room.fill(room.matrix, room.pairs)
        matrix = blas.dsyrk(
            signal * self.trend, z.T, signal, matrix, 1, lower=True, overwrite_c=True
        )
        matrix.T.flat[:: len(y) + 1] += noise
        self._factor, failed = lapack.dpotrf(matrix, lower=True, clean=False, overwrite_a=True)
        self.value = -np.inf
        if not failed:
            solved = lapack.dpotrs(self._factor, np.array([y, np.ones(len(y))]).T, lower=True)[0]
            total = solved[:, 1].sum()
            self.level = solved[:, 1] / np.sqrt(total)
            self.a = solved[:, 0] - self.level * (self.level @ y)
            self.value = -np.log(self._factor.diagonal()).sum() - 0.5 * (
                y @ self.a + np.log(total) + (len(y) - 1) * np.log(2 * np.pi)
            )

    @cached_property
    def inverse(self) -> Array:
        """The lower triangle of P, in the place of the factor."""
        triangle = lapack.dpotri(self._factor, lower=True, overwrite_c=True)[0]
        return blas.dsyr(-1.0, self.level, lower=True, a=triangle, overwrite_a=True)

    @cached_property
    def slope(self) -> Array:
        return self._room.fill(self._room.slope, self._room.slopes)

    def gradients(self) -> tuple[Array, Array]:
        """By the kernel's logs and ln α, and by each row's noise variance."""
        a, z, scaled, weighted = self.a, self.z, self.scaled, self._room.weighted
        weighted[:] = self.inverse
        weighted = blas.dsyr(-1.0, a, lower=True, a=weighted, overwrite_a=True)
        by_noise = -0.5 * weighted.diagonal()
        by_trend = -self.trend * np.vdot(z, _times(weighted, z))
        weighted *= self.slope
        products = _times(weighted, np.column_stack([scaled, np.ones(len(a))]))
        by_lengths = (scaled * products[:, :-1]).sum(axis=0) - products[:, -1] @ scaled**2
        by_alpha = by_noise @ self.noise - 0.5 * (a @ self.y - len(a) + 1)
        kernel_part = [by_lengths * (5 / 3 * self.signal), [by_trend * self.signal, by_alpha]]
        return np.concatenate(kernel_part), by_noise

    def information(self, noise_jacobian: Array) -> Array:
        """Given the derivative of each row's noise variance by u."""
        a, scaled = self.a[:, None], self.scaled
        products = _times(self.slope, np.column_stack([scaled**2, scaled, np.ones(len(a))]) * a)
        lengths = scaled**2 * products[:, -1:] + products[:, : scaled.shape[1]]
        lengths -= 2 * scaled * products[:, scaled.shape[1] : -1]
        moves = np.hstack(
            [
                5 / 3 * self.signal * lengths,
                2 * self.signal * self.trend * self.z @ (self.z.T @ a),
                (self.noise * self.a - self.y)[:, None],
                noise_jacobian * a,
            ]
        )
        return moves.T @ _times(self.inverse, moves) / 2


def _times(triangle: Array, columns: Array) -> Array:
    return blas.dsymm(1.0, triangle, columns, lower=True)
