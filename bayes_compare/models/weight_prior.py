"""The prior on one curve's weights. They come in blocks, and each block's prior is flat, normal
with a known sd, or normal with a precision α that is inferred and that blocks can share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Array
from .prior import Hyperprior


@dataclass(frozen=True)
class Normal:
    """Normal(0, sd²), in scaled units."""

    sd: float


FLAT = Normal(np.inf)


@dataclass(frozen=True)
class Shared:
    """Normal(0, 1/α), with one α for all the blocks that name the same `precision`.

    rate_factor: multiplies the rate of the Gamma prior on that α.
    input: the input whose relevance that α measures, if any.
    """

    precision: str = "weight"
    rate_factor: float = 1.0
    input: int | None = None


@dataclass(frozen=True)
class Intercept(Shared):
    """Flat, unless the user asks for a shared intercept."""


@dataclass(frozen=True)
class Block:
    name: str
    size: int
    prior: Normal | Shared


class WeightPrior:
    """Arrays called `alphas` have one α for each of `groups`, in that order."""

    def __init__(
        self, blocks: Sequence[Block], hyperprior: Hyperprior, shared_intercept: bool
    ) -> None:
        self.hyperprior = hyperprior
        self.blocks = [
            replace(each, prior=FLAT)
            if isinstance(each.prior, Intercept) and not shared_intercept
            else each
            for each in blocks
            if each.size
        ]
        priors, sizes = [each.prior for each in self.blocks], [each.size for each in self.blocks]
        named = {each.precision: each for each in priors if isinstance(each, Shared)}
        self.groups, places = list(named.values()), {name: n for n, name in enumerate(named)}
        labels = np.repeat(
            [places[each.precision] if isinstance(each, Shared) else -1 for each in priors], sizes
        )
        # (groups, weights): one where the weight is in the group.
        self.members = (labels == np.arange(len(named))[:, None]).astype(float)
        self.counts = self.members.sum(axis=1)
        # Each weight's precision where that is a known number, and otherwise zero.
        self.known = np.repeat(
            [each.sd**-2 if isinstance(each, Normal) else 0.0 for each in priors], sizes
        )
        # The positions of the weights whose prior is flat.
        self.flat = np.flatnonzero((labels < 0) & (self.known == 0))

    @cached_property
    def hyperpriors(self) -> list[Hyperprior]:
        rate = self.hyperprior.rate
        return [replace(self.hyperprior, rate=rate * each.rate_factor) for each in self.groups]

    @cached_property
    def _all(self) -> Hyperprior:
        """Every group's hyperprior at once, with an array for its rate."""
        return replace(self.hyperprior, rate=np.array([each.rate for each in self.hyperpriors]))  # type: ignore[arg-type]

    def starting(self, alpha: float) -> Array:
        """This α for every group, unless the user fixed another."""
        return np.full(len(self.groups), self.hyperprior.fixed or alpha)

    def precisions(self, alphas: Array) -> Array:
        """Each weight's prior precision."""
        return alphas @ self.members + self.known

    def log_density(self, alphas: Array, weights: Array) -> float:
        """ln p(weights | α) + ln p(ln α). A flat prior has the density one."""
        precisions = self.precisions(alphas)
        normaliser = np.log(precisions[precisions > 0] / (2 * np.pi)).sum()
        return float(
            (normaliser - precisions @ weights**2) / 2 + np.sum(self._all.log_density(alphas))
        )

    def log_marginal(self, weights: Array) -> float:
        """ln p(weights) with each α integrated out (1.44), up to a constant."""
        squares, prior = self.members @ weights**2, self._all
        if prior.fixed:
            return float(-(prior.fixed * squares.sum() + self.known @ weights**2) / 2)
        shared = (self.counts / 2 + prior.shape) @ np.log(squares / 2 + prior.rate)
        return float(-shared - self.known @ weights**2 / 2)

    def log_widths(self, determined: Array) -> float:
        """ln of the product of the widths of the posterior's peak in each ln α, given each γ."""
        return sum(map(self.hyperprior.log_width, determined))

    def determined(self, alphas: Array, factor: Array) -> Array:
        """γ (1.58) for each group, where the posterior covariance is factor factorᵀ."""
        # A weight with a flat prior is in no group, and its variance can overflow.
        variances = ((self.members.any(axis=0)[:, None] * factor) ** 2).sum(axis=1)
        return np.maximum(self.counts - alphas * (self.members @ variances), 0.0)

    def estimate(self, counts: Array, weights: Array) -> Array:
        """α (1.59) with γ for `counts`. With the groups' sizes it is (4.55), and also the α at
        which the Gaussian prior has the gradient of the integrated one."""
        estimate = self._all.estimate(np.maximum(counts, 1e-9), self.members @ weights**2)
        return estimate + np.zeros(len(counts))

    def flattening(self, weights: Array) -> Array:
        """(weights, groups): D such that integrating out α adds −DDᵀ to the Hessian."""
        factors = self._all.flattening(self.counts, self.members @ weights**2)
        return (self.members * weights).T * np.sqrt(factors)
