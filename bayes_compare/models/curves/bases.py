"""Gaussian and sigmoid basis functions, placed over the training inputs."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from ...arrays import Array, spaced
from ..weight_prior import Block
from .base import Curve, Family, basis_blocks


@dataclass(frozen=True, eq=False)
class GaussianBasis(Curve):
    """Gaussian bases exp(−|x − centre|² / 2 width²), and an intercept."""

    centres: Array
    widths: Array

    kind = "gaussian basis"

    @classmethod
    def families(cls) -> list[Family]:
        return [Family("rbf:K", "K Gaussian bases", cls.place, searched=True)]

    @classmethod
    def place(cls, count: int, x: Array, rng: np.random.Generator) -> "GaussianBasis":
        if x.shape[1] == 1:
            return cls(*_grid(count, x))
        centres = _rows_as_centres(count, x, rng)
        return cls(centres, _positive(cdist(_sample(x), centres).mean(axis=0)))

    def blocks(self, grouping: str) -> list[Block]:
        return basis_blocks(len(self.widths))

    def state(self) -> dict[str, Any]:
        return {"centres": self.centres, "widths": self.widths}

    def features(self, x: Array) -> Array:
        exponents = cdist(self.centres, x, "sqeuclidean").T / (-2 * self.widths**2)
        # Products of smaller values underflow, which many processors handle very slowly.
        return _with_intercept(np.exp(np.maximum(exponents, -100)))


@dataclass(frozen=True, eq=False)
class SigmoidBasis(Curve):
    """Sigmoid or tanh bases of (x − centre)ᵀ direction / width, and an intercept."""

    activation: str
    gains: Array
    offsets: Array

    kind = "sigmoid basis"

    @classmethod
    def families(cls) -> list[Family]:
        return [
            Family("sigmoid:K", "K logistic bases", partial(cls.place, "sigmoid"), searched=True),
            Family("tanh:K", "K tanh bases", partial(cls.place, "tanh"), searched=True),
        ]

    @classmethod
    def place(
        cls, activation: str, count: int, x: Array, rng: np.random.Generator
    ) -> "SigmoidBasis":
        if x.shape[1] == 1:
            (centres, widths), directions = _grid(count, x), np.ones((count, 1))
        else:
            directions = rng.spawn(1)[0].standard_normal((count, x.shape[1]))
            centres = _rows_as_centres(count, x, rng)
            along = _sample(x) @ directions.T - (centres * directions).sum(axis=1)
            widths = _positive(np.abs(along).mean(axis=0))
        gains = directions / widths[:, None]
        return cls(activation, gains, -(centres * gains).sum(axis=1))

    def blocks(self, grouping: str) -> list[Block]:
        return basis_blocks(len(self.offsets))

    def state(self) -> dict[str, Any]:
        return {"activation": self.activation, "gains": self.gains, "offsets": self.offsets}

    def features(self, x: Array) -> Array:
        squash = np.tanh if self.activation == "tanh" else expit
        return _with_intercept(squash((self.gains @ x.T).T + self.offsets))


def _with_intercept(bases: Array) -> Array:
    """Stored column by column, which is quicker for products with many more rows than columns."""
    return np.vstack([np.ones(len(bases)), bases.T]).T


def _grid(count: int, x: Array) -> tuple[Array, Array]:
    """Evenly spaced centres from the smallest input to the largest; width = range / count (A.1)."""
    low, high = x.min(), x.max()
    centres = np.linspace(low, high, count) if count > 1 else np.array([(low + high) / 2])
    return centres[:, None], _positive(np.full(count, (high - low) / count))


def _rows_as_centres(count: int, x: Array, rng: np.random.Generator) -> Array:
    """Distinct rows in random order (4.11.2), then random points if the rows run out."""
    shuffled = _sample(x)[rng.permutation(len(_sample(x)))]
    first = np.sort(np.unique(shuffled, axis=0, return_index=True)[1])[:count]
    extra = rng.uniform(x.min(axis=0), x.max(axis=0), (count - len(first), x.shape[1]))
    return np.vstack([shuffled[first], extra])


def _sample(x: Array) -> Array:
    """Enough rows to place bases by."""
    return x[spaced(len(x), 10_000)]


def _positive(widths: Array) -> Array:
    """A fold can leave an input constant, and then any width serves."""
    return np.where(widths > 0, widths, 1.0)
