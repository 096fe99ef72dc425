"""A mixture density network (Bishop 1994): a curve's bases feed M Gaussians.

Each branch has three outputs: its centre, its log precision, and the logit of its probability.
The weights are the (bases, 3M) matrix of output weights, and then a network's inner weights.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from ..arrays import Array
from .curves import Curve

# Keeps a branch from collapsing onto one row, or onto rows with equal targets.
SMALLEST_VARIANCE = 1e-6


def outputs(
    xp: Any, curve: Curve, bases: int, count: int, weights: Any, features: Any
) -> tuple[Any, Any, Any]:
    """Centres, variances and logits, each (rows, branches), in NumPy or PyTensor."""
    end = bases * 3 * count
    values = xp.dot(
        curve.basis(xp, weights[end:], features), weights[:end].reshape((bases, 3 * count))
    )
    variances = SMALLEST_VARIANCE + xp.exp(-xp.clip(values[:, count : 2 * count], -50, 50))
    return values[:, :count], variances, values[:, 2 * count :]


@dataclass(frozen=True, eq=False)
class Branches(Curve):
    """As a curve, its value is the mixture's mean."""

    curve: Curve
    count: int

    @property
    def linear(self) -> bool:
        return False

    @property
    def size(self) -> int:
        return self.curve.size + self.curve.outer * (3 * self.count - 1)

    def features(self, x: Array) -> Array:
        return self.curve.features(x)

    def branches(self, weights: Array, features: Array) -> tuple[Array, Array, Array]:
        """Centres, variances and probabilities."""
        centres, variances, logits = outputs(
            np, self.curve, self.curve.outer, self.count, weights, features
        )
        return centres, variances, softmax(logits, axis=1)

    def forward(self, xp: Any, weights: Array, features: Array) -> Array:
        centres, _, shares = self.branches(weights, features)
        return (centres * shares).sum(axis=1)

    def variance(self, weights: Array, features: Array) -> Array:
        centres, variances, shares = self.branches(weights, features)
        return (shares * (variances + centres**2)).sum(axis=1) - (shares * centres).sum(axis=1) ** 2

    def slopes(self, weights: Array, features: Array) -> Array:
        centres, _, shares = self.branches(weights, features)
        apart = centres - (centres * shares).sum(axis=1, keepdims=True)
        return self._pulled_back(weights, features, np.hstack([shares, 0 * shares, shares * apart]))

    def centre_slopes(self, weights: Array, features: Array) -> list[Array]:
        """`slopes` for each branch's own centre."""
        pulls = np.eye(3 * self.count)[: self.count]
        return [
            self._pulled_back(weights, features, np.tile(each, (len(features), 1)))
            for each in pulls
        ]

    def log_densities(self, weights: Array, features: Array, y: Array) -> tuple[Array, Array]:
        """Each row's log density, and its gradient in the weights."""
        centres, variances, shares = self.branches(weights, features)
        errors = y[:, None] - centres
        logs = np.log(shares + 1e-300) - (errors**2 / variances + np.log(2 * np.pi * variances)) / 2
        total = logsumexp(logs, axis=1, keepdims=True)
        blame = np.exp(logs - total)
        widths = blame * (1 - errors**2 / variances) * (1 - SMALLEST_VARIANCE / variances) / 2
        return total[:, 0], self._pulled_back(
            weights, features, np.hstack([blame * errors / variances, widths, blame - shares])
        )

    def start(self, y: Array, rng: np.random.Generator) -> Array:
        """The branches begin spread over the targets, each wide enough to meet the next."""
        matrix = rng.normal(0, 0.05, (self.curve.outer, 3 * self.count))
        matrix[0, : self.count] = np.quantile(y, (np.arange(self.count) + 0.5) / self.count)
        matrix[0, self.count : 2 * self.count] = np.log(self.count / y.var())
        return np.append(matrix, self.curve.initial(rng)[self.curve.outer :])

    def _pulled_back(self, weights: Array, features: Array, pull: Array) -> Array:
        """(rows, size), from each row's derivatives by the 3M outputs."""
        end = self.curve.outer * 3 * self.count
        basis = self.curve.basis(np, weights[end:], features)
        pieces = [basis[:, :, None] * pull[:, None]]
        if not self.curve.linear:
            deltas = (pull @ weights[:end].reshape(self.curve.outer, -1).T * (1 - basis**2))[:, 1:]
            pieces.append(features[:, :, None] * deltas[:, None])
        return np.hstack(
            [each.reshape(len(pull), each.shape[1] * each.shape[2]) for each in pieces]
        )
