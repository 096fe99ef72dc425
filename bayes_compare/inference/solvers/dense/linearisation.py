"""The mean curve to first order in its weights, and the Gaussian that goes with that."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from ....arrays import Array


@dataclass(frozen=True, eq=False)
class Linearisation:
    """The mean curve at `weights`, with A = Σ β_i g_i g_iᵀ + prior (4.33) and A⁻¹ = factor factorᵀ."""

    weights: Array
    residuals: Array
    beta: Array
    jacobian: Array
    factor: Array

    @cached_property
    def whitened(self) -> Array:
        """Rows √β_i g_iᵀ factor."""
        weighted = np.multiply(self.jacobian, np.sqrt(self.beta)[:, None], order="F")
        return blas.dtrmm(1.0, self.factor, weighted, side=1, overwrite_b=True)

    @cached_property
    def leverage(self) -> Array:
        """β_i σ_w²(x_i): the share of row i's noise that the curve absorbs. These sum to γ."""
        return np.minimum(np.einsum("ij,ij->i", self.whitened, self.whitened), 1.0)

    @property
    def log_volume(self) -> float:
        """−½ ln |A|."""
        return float(np.log(np.abs(np.diag(self.factor))).sum())

    def distance_to_mode(self, row_precision: Array, precisions: Array) -> float:
        """How far a Gauss-Newton step would move the curve at the rows, in its own sds."""
        gradient = (row_precision * self.residuals) @ self.jacobian + precisions * self.weights
        move = self.whitened @ (gradient @ self.factor)
        return float(np.sqrt(move @ move / max(self.leverage.sum(), 1e-300)))
