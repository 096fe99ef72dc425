"""Integration over hyperparameters, by importance sampling from Student's t proposals. Each round is
adapted to those before it (Cornuet et al. 2012)."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import chdtri, logsumexp, ndtri, softmax

from ..arrays import Array
from ..findings import Finding, caution, use
from ..models.linalg import inverse_factor

# Of the proposals, so that they reach into the posterior's tails.
_DOF = 8
# Draws are too few if they are worth less than this many independent ones, and than this share of them.
_FEWEST, _LEAST_SHARE = 15, 0.25
# The most rounds that are added while that is so.
_MORE_ROUNDS = 2


# A mean, and a lower triangular factor of a scale matrix.
Proposal = tuple[Array, Array]


@dataclass(frozen=True, eq=False)
class Draws:
    """Weighted draws, in coordinates where the Laplace approximation is a standard normal."""

    steps: Array
    weights: Array

    @classmethod
    def weighted(
        cls, steps: Array, densities: Sequence[float], proposals: Sequence[Proposal]
    ) -> "Draws":
        """Given the log density at each step. Equally many came from each proposal. No weight may
        pass √count times the mean (Ionides 2008), so that one draw cannot decide."""
        ratios = densities - logsumexp([_log_t(steps, *each) for each in proposals], axis=0)
        if not np.isfinite(ratios).any():
            return cls(np.zeros((1, steps.shape[1])), np.ones(1))
        weights = np.minimum(softmax(ratios), len(ratios) ** -0.5)
        return cls(steps, weights / weights.sum())

    @property
    def effective(self) -> float:
        """How many independent draws they are worth."""
        return float(1 / (self.weights @ self.weights))

    @property
    def too_few(self) -> bool:
        return self.effective < min(_FEWEST, _LEAST_SHARE * len(self.weights))

    def findings(self) -> list[Finding]:
        if not self.too_few:
            return []
        message = (
            f"The uncertainty about the hyperparameters rests on only {self.effective:.0f} effective draws, "
            "so the error bars are rough."
        )
        return [caution("few-importance-draws", message, use("Compare with {}.", method="hmc"))]

    def moments(self) -> Proposal:
        """Their mean, and a factor of their covariance; nearer the Laplace ones if they are few."""
        size = self.steps.shape[1]
        trust = self.effective / (self.effective + size)
        mean = trust * self.weights @ self.steps
        apart = self.steps - mean
        covariance = trust * (apart.T * self.weights) @ apart + (1 - trust) * np.eye(size)
        return mean, np.linalg.cholesky(covariance)


def importance_draws(
    log_densities: Callable[[Array], Iterable[float]],
    proposals: Sequence[Proposal],
    count: int,
    rounds: int,
    rng: np.random.Generator,
) -> Draws:
    """`count` draws from each of the first proposals, and then from each of `rounds` − 1 adapted ones.
    `log_densities` takes a matrix with a row for each draw."""
    proposals, size = list(proposals), len(proposals[0][0])
    steps, densities = np.empty((0, size)), list[float]()
    planned = len(proposals) + rounds - 1
    for done in range(1, planned + _MORE_ROUNDS + 1):
        mean, factor = proposals[done - 1]
        new = mean + _student_points(count, size, rng) @ factor.T
        steps = np.vstack([steps, new])
        densities.extend(log_densities(new))
        if done == len(proposals):
            draws = Draws.weighted(steps, densities, proposals)
            if done >= planned and not draws.too_few:
                break
            proposals.append(draws.moments())
    return draws


def _student_points(count: int, size: int, rng: np.random.Generator) -> Array:
    """Draws of a standard multivariate t that are spread more evenly than by chance: a Latin hypercube,
    whose coordinates are then made uncorrelated if there are enough, and its mirror image."""
    pairs = count // 2
    strata = rng.permuted(np.tile(np.arange(pairs), (size + 1, 1)), axis=1).T
    unit = ((strata + rng.random(strata.shape)) / pairs).clip(1e-9, 1 - 1e-9)
    normals = ndtri(unit[:, 1:])
    if pairs > 4 * size:
        normals = normals @ inverse_factor(normals.T @ normals / pairs)
    half = normals / np.sqrt(chdtri(_DOF, unit[:, :1]) / _DOF)
    return np.vstack([half, -half])


def _log_t(steps: Array, mean: Array, factor: Array) -> Array:
    """Up to a constant."""
    squares = (solve_triangular(factor, (steps - mean).T, lower=True) ** 2).sum(axis=0)
    return -(_DOF + len(mean)) / 2 * np.log1p(squares / _DOF) - np.log(factor.diagonal()).sum()
