"""The correlation between several targets' noise, constant or following the input.

As in Williams (1996), free curves give the entries of a triangular factor, so that the matrix is
positive definite at every input. Here the factor's rows are normalised, which leaves each target
its own noise curve. With two targets the correlation is tanh of the one curve.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from ..arrays import Array
from .curves import Curve
from .noise import CONSTANT, place_noise
from .specs import LINEAR, Spec

CORRELATIONS = ("none", "constant", "varying")


def place_correlation(kind: str, x: Array, rng: np.random.Generator) -> Curve:
    """Each of its weights has the prior Normal(0, 1)."""
    varying = Spec("rbf", 4) if x.shape[1] == 1 else LINEAR
    return place_noise(varying if kind == "varying" else CONSTANT, x, None, rng)


def pairs(targets: int) -> list[tuple[int, int]]:
    return list(combinations(range(targets), 2))


def factor_rows(xp: Any, values: Any, targets: int) -> list[list[Any]]:
    """The lower triangle L with LLᵀ the correlation, from `values` of shape (pairs, ...)."""
    entries = {pair: xp.sinh(values[n]) for n, pair in enumerate(pairs(targets))}
    rows = []
    for target in range(targets):
        row = [entries[other, target] for other in range(target)]
        length = xp.sqrt(1 + sum(each**2 for each in row) + 0 * values[0])
        rows.append([*(each / length for each in row), 1 / length])
    return rows


def factor(values: Array, targets: int) -> Array:
    """(..., targets, targets)."""
    rows = [
        [*row, *[0 * values[0]] * (targets - len(row))] for row in factor_rows(np, values, targets)
    ]
    return np.moveaxis(np.array(rows), (0, 1), (-2, -1))


def log_density(xp: Any, standard: list[Any], values: Any) -> Any:
    """For each row, of its errors in units of their own noise sd, without the 2π."""
    white: list[Any] = []
    total = 0.0
    for row, error in zip(factor_rows(xp, values, len(standard)), standard, strict=True):
        white.append((error - sum(a * b for a, b in zip(row, white, strict=False))) / row[-1])
        total = total - white[-1] ** 2 / 2 - xp.log(row[-1])
    return total


def gradients(standard: Array, values: Array) -> tuple[Array, Array]:
    """Of `log_density`, by the errors (targets, rows) and by the values (pairs, rows)."""
    lower = factor(values, len(standard))
    inverse = np.linalg.inv(lower)
    white = np.einsum("nij,jn->ni", inverse, standard)
    cotangent = np.einsum("nji,nj->ni", inverse, white)
    diagonal = np.einsum("nii->ni", lower)
    by_entry = (
        np.tril(cotangent[:, :, None] * white[:, None]) - np.eye(len(standard)) / diagonal[:, None]
    )
    free = (by_entry - lower * (lower * by_entry).sum(axis=2, keepdims=True)) * diagonal[:, :, None]
    return -cotangent.T, np.array(
        [free[:, second, first] for first, second in pairs(len(standard))]
    ) * np.cosh(values)


@dataclass(frozen=True, eq=False)
class Correlation:
    """`weights` is (draws, pairs, size of the curve). With `plug_in`, the first draw is the
    estimate and the rest show only how well it is known."""

    curve: Curve
    targets: int
    weights: Array
    plug_in: bool = False

    def draws(self, x: Array, most: int = 400) -> Array:
        """(draws, rows, targets, targets) at scaled inputs."""
        weights = self.weights[:: max(1, len(self.weights) // most)]
        lower = factor(np.moveaxis(weights @ self.curve.features(x).T, 1, 0), self.targets)
        return lower @ lower.swapaxes(-1, -2)

    def estimate(self, x: Array) -> Array:
        return self.draws(x, 1)[0] if self.plug_in else self.draws(x, 100).mean(axis=0)
