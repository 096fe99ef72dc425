"""The error function of the noise weights u once the mean's weights w are integrated out.

    M(u) = Σ β_i E_i + α_w E_w − ½ Σ ln β_i + ½ ln |A|      at the mode of w for that u

This is (4.41) with its missing α_w E_w, and without the prior on u. With h_i the leverage, r_i the
residual, ψ_i = ∂ ln β_i / ∂u and z_i the whitened row, its derivatives are

    gradient   ½ Σ (β_i r_i² + h_i − 1) ψ_i                                            (C.25)
    Hessian    ½ Σ (β_i r_i² + h_i) ψ_i ψ_iᵀ − ½ Σ_ij (z_iᵀz_j)² ψ_i ψ_jᵀ − C Cᵀ       (C.29)

where C = Σ √β_i r_i ψ_i z_iᵀ. The last term is how w follows u, which (C.29) leaves out. The
double sum is tr(T_a T_b) with T_a = Σ ψ_ia z_i z_iᵀ, so its cost is linear in the rows.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....arrays import Array
from .linearisation import Linearisation


@dataclass(frozen=True, eq=False)
class Marginal:
    """`jacobian` holds the rows ψ_i, and `precisions` the prior precision of each of w."""

    mean: Linearisation
    jacobian: Array
    precisions: Array

    @property
    def value(self) -> float:
        mean = self.mean
        misfit = mean.beta @ mean.residuals**2 + self.precisions @ mean.weights**2
        return float((misfit - np.log(mean.beta).sum()) / 2 - mean.log_volume)

    @property
    def gradient(self) -> Array:
        return (self._standard**2 + self.mean.leverage - 1) @ self.jacobian / 2

    @cached_property
    def coupling(self) -> Array:
        """C. The mode of w moves by −factor Cᵀ du."""
        return (self.jacobian.T * self._standard) @ self.mean.whitened

    @property
    def rough_hessian(self) -> Array:
        """The first term alone, which is cheap."""
        return (self.jacobian.T * (self._standard**2 + self.mean.leverage)) @ self.jacobian / 2

    @cached_property
    def hessian(self) -> Array:
        flat = self._tensors.reshape(len(self._tensors), -1)
        return self.rough_hessian - flat @ flat.T / 2 - self.coupling @ self.coupling.T

    def log_determinant_gradient(self, noise_factor: Array) -> Array:
        """tr(H⁻¹ ∂H/∂p_j) at fixed u for each weight's prior precision p_j, where H⁻¹ = noise_factor
        noise_factorᵀ. Summed over a group, this is the trace in (4.53), derived afresh."""
        mean, whitened, factor = self.mean, self.mean.whitened, self.mean.factor
        jacobian, coupling = self.jacobian @ noise_factor, noise_factor.T @ self.coupling
        spread = (jacobian**2).sum(axis=1)
        # Through the mode, which moves by −A⁻¹ e_j w_j.
        cotangent = spread * self._standard - 2 * (jacobian * (whitened @ coupling.T)).sum(axis=1)
        through_mode = -(factor @ (cotangent @ whitened)) * mean.weights
        # Through A⁻¹, which moves by −A⁻¹ e_j e_jᵀ A⁻¹.
        tensors = np.tensordot(noise_factor.T, self._tensors, 1).reshape(-1, len(factor))
        inner = tensors.T @ tensors + coupling.T @ coupling - (whitened.T * spread) @ whitened / 2
        return through_mode + ((factor @ inner) * factor).sum(axis=1)

    @property
    def _standard(self) -> Array:
        return np.sqrt(self.mean.beta) * self.mean.residuals

    @cached_property
    def _tensors(self) -> Array:
        whitened = self.mean.whitened
        return np.array([(whitened.T * column) @ whitened for column in self.jacobian.T])
