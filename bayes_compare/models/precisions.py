"""The posterior of α and β for a linear curve with constant noise (1.29).

Given the ratio α/β, the posterior of β is a Gamma distribution. So finding the peak, or
integrating over it, is a search along one axis and cannot stop at a lesser peak.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import brentq

from ..arrays import Array
from .prior import Hyperprior
from .spectrum import Spectrum

# Far enough either way to reach the bound that `SMALLEST_RATE` puts on each precision.
_REACH = 75.0


@dataclass(frozen=True)
class Precisions:
    spectrum: Spectrum
    weights: Hyperprior
    noise: Hyperprior

    def log_posterior(self, alpha: Any, beta: Any) -> Any:
        """ln p(data, ln α, ln β)."""
        hyperprior = self.weights.log_density(alpha) + self.noise.log_density(beta)
        return sum(self.spectrum.log_evidence_terms(alpha, beta)) + hyperprior

    @property
    def beta_shape(self) -> float:
        """The shape of the Gamma posterior of β given α/β, when neither is fixed."""
        measured = self.spectrum.rows - self.spectrum.free
        return measured / 2 + self.noise.shape + self.weights.shape

    def best_at(self, log_ratio: Any) -> tuple[Any, Any]:
        """The most probable α and β with this ln(α/β)."""
        ratio, weights, noise = np.exp(log_ratio), self.weights, self.noise
        if noise.fixed is not None:
            beta = np.full_like(ratio, noise.fixed)
        elif weights.fixed is not None:
            beta = weights.fixed / ratio
        else:
            size, misfit = self.spectrum.squares(ratio, 1.0)
            beta = self.beta_shape / (misfit / 2 + noise.rate + ratio * (size / 2 + weights.rate))
        return ratio * beta, beta

    def log_ratios(self) -> Array:
        """A grid of ln(α/β) over all that can matter; one point if both are fixed."""
        weights, noise = self.weights, self.noise
        if weights.fixed is not None and noise.fixed is not None:
            return np.log([weights.fixed / noise.fixed])
        return np.arange(-_REACH, _REACH, 0.5)

    @cached_property
    def optimum(self) -> tuple[float, float]:
        """The most probable α and β, where (1.56), (1.58) and (1.59) hold together."""
        grid = self.log_ratios()
        best = int(np.argmax(self.log_posterior(*self.best_at(grid))))
        low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
        bracketed = self._slope(low) > 0 > self._slope(high)
        alpha, beta = self.best_at(brentq(self._slope, low, high) if bracketed else grid[best])
        return float(alpha), float(beta)

    def log_model_evidence(self, alpha: float, beta: float) -> float:
        """(1.49), by a Gaussian in ln α and ln β about their peak."""
        gamma = self.spectrum.effective_parameters(alpha, beta)
        return float(
            self.log_posterior(alpha, beta)
            + self.weights.log_width(gamma - self.spectrum.free)
            + self.noise.log_width(self.spectrum.rows - gamma)
        )

    def _slope(self, log_ratio: float) -> float:
        """Has the sign of the posterior's slope along ln(α/β)."""
        alpha, beta = self.best_at(log_ratio)
        size, misfit = self.spectrum.squares(alpha, beta)
        gamma = self.spectrum.effective_parameters(alpha, beta)
        if self.weights.fixed is not None:
            return float(beta - self.noise.estimate(self.spectrum.rows - gamma, misfit))
        return float(self.weights.estimate(gamma - self.spectrum.free, size) - alpha)
