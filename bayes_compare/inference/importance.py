"""Importance sampling from Student's t proposals, each round adapted to those before it (Cornuet et
al. 2012)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import logsumexp, softmax

from ..arrays import Array

# Of the proposals, so that they reach into the posterior's tails.
DOF = 8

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

    def moments(self) -> Proposal:
        """Their mean, and a factor of their covariance; nearer the Laplace ones if they are few."""
        size = self.steps.shape[1]
        trust = self.effective / (self.effective + size)
        mean = trust * self.weights @ self.steps
        apart = self.steps - mean
        covariance = trust * (apart.T * self.weights) @ apart + (1 - trust) * np.eye(size)
        return mean, np.linalg.cholesky(covariance)


def _log_t(steps: Array, mean: Array, factor: Array) -> Array:
    """Up to a constant."""
    squares = (solve_triangular(factor, (steps - mean).T, lower=True) ** 2).sum(axis=0)
    return -(DOF + len(mean)) / 2 * np.log1p(squares / DOF) - np.log(factor.diagonal()).sum()
