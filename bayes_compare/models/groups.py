"""The prior on one curve's weights: Gaussian, with a precision α for each group of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from .prior import Hyperprior

FLAT = -1


@dataclass(frozen=True, eq=False)
class Groups:
    """`labels` gives each weight's group, or FLAT. Arrays called `alphas` have one α per group."""

    labels: Array
    hyperprior: Hyperprior
    # Multiplies the hyperprior's rate, for each group.
    rate_factors: Array | float = 1.0

    @cached_property
    def hyperpriors(self) -> list[Hyperprior]:
        rates = self._all.rate + np.zeros(len(self.members))
        return [replace(self.hyperprior, rate=rate) for rate in rates]

    @cached_property
    def _all(self) -> Hyperprior:
        """Every group's at once."""
        return replace(self.hyperprior, rate=self.hyperprior.rate * self.rate_factors)  # type: ignore[arg-type]

    @cached_property
    def members(self) -> Array:
        """(groups, weights): one where the weight is in the group."""
        return (self.labels == np.arange(self.labels.max() + 1)[:, None]).astype(float)

    @property
    def counts(self) -> Array:
        return self.members.sum(axis=1)

    @property
    def flat(self) -> int:
        return int(np.sum(self.labels == FLAT))

    def starting(self, alpha: float) -> Array:
        return np.full(len(self.members), self.hyperprior.fixed or alpha)

    def precisions(self, alphas: Array) -> Array:
        """Each weight's prior precision."""
        return alphas @ self.members

    def determined(self, alphas: Array, root: Array) -> Array:
        """γ (1.58) for each group, from a root of the posterior covariance."""
        return np.maximum(self.counts - alphas * (self.members @ (root**2).sum(axis=1)), 0.0)

    def estimate(self, counts: Array, weights: Array) -> Array:
        """α (1.59) with γ for `counts`. With the groups' sizes it is (4.55), and also the α at
        which the Gaussian prior has the slope of the integrated one."""
        estimate = self._all.estimate(np.maximum(counts, 1e-9), self.members @ weights**2)
        return estimate + np.zeros(len(counts))

    def log_mass(self, alphas: Array, determined: Array, weights: Array) -> float:
        """ln p(weights | α) p(ln α), times the width of the peak in each ln α, and with the
        √2π that each weight brings to a Gaussian integral."""
        prior = self.counts @ np.log(alphas) - self.precisions(alphas) @ weights**2
        hyper = np.sum(self._all.log_density(alphas))
        widths = sum(map(self.hyperprior.log_width, determined))
        return float((prior + self.flat * np.log(2 * np.pi)) / 2 + hyper + widths)

    def flattening(self, weights: Array) -> Array:
        """(weights, groups): D such that integrating out α adds −DDᵀ to the Hessian."""
        factors = self._all.flattening(self.counts, self.members @ weights**2)
        return (self.members * weights).T * np.sqrt(factors)
