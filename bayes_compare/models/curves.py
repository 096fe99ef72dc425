"""Curves: functions of the inputs with adjustable weights.

A model has one for the mean and one for the log precision of the noise. Weight 0 is always the
intercept. The bases here are linear in their weights, y(x; w) = wᵀφ(x) (3.1).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, groupby
from math import comb
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from ..arrays import Array, spaced
from ..errors import InputError


class Curve:
    """The contract, with the defaults that serve a curve linear in its weights."""

    @property
    def linear(self) -> bool:
        return True

    @property
    def size(self) -> int:
        """The number of weights."""
        raise NotImplementedError

    @property
    def outer(self) -> int:
        """The curve is linear in this many leading weights. The rest are its inner weights."""
        return self.size

    @property
    def log_symmetries(self) -> float:
        """ln of the number of modes that give the same function."""
        return 0.0

    def labels(self, grouping: str) -> Array:
        """Each weight's group, for a grouping that `Prior.groups` names."""
        if grouping == "input":
            raise InputError("A precision for each input needs the model linear or mlp.")
        return np.zeros(self.size, int)

    def rate_factors(self, grouping: str) -> Array | float:
        """For each group, what multiplies the rate of the Gamma prior on its α."""
        return 1.0

    def features(self, x: Array) -> Array:
        """What `forward` needs of the scaled inputs. For a basis, the design matrix (3.4)."""
        raise NotImplementedError

    def forward(self, xp: Any, weights: Any, features: Any) -> Any:
        """The value at each row, in the array namespace `xp` (NumPy or PyTensor)."""
        return xp.dot(features, weights)

    def basis(self, xp: Any, inner: Any, features: Any) -> Any:
        """(rows, outer): what the outer weights multiply."""
        return features

    def slopes(self, weights: Array, features: Array) -> Array:
        """(rows, size): the derivative of each row's value by each weight."""
        return features

    def tangent(self, weights: Array, features: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The values, and a function that gives `slopes` with each row times a factor."""
        return (
            self.forward(np, weights, features),
            lambda factors: self.slopes(weights, features) * factors[:, None],
        )

    def bending(self, weights: Array, features: Array, pull: Array) -> Array:
        """Σ pull_i ∇∇y_i: the part of a Hessian that the outer product leaves out."""
        return np.zeros((self.size, self.size))

    def initial(self, rng: np.random.Generator) -> Array:
        return np.zeros(self.size)

    def shape_only(self) -> "Curve":
        """An object that is equal for all curves of this kind, and whose `forward` and `basis` read
        their sizes from their arguments."""
        return self

    def level(self, value: float) -> Array:
        """Weights that give about this value everywhere."""
        return value * (np.arange(self.size) == 0)

    def values(self, weights: Array, x: Array) -> Array:
        """(members, rows) from weights of shape (members, size)."""
        features = self.features(x)
        if self.linear:
            return self.forward(np, weights.T, features).T
        return np.array([self.forward(np, each, features) for each in weights])

    def jacobian(self, weights: Array, x: Array) -> Array:
        return self.slopes(weights, self.features(x))

    def coefficients(
        self, names: list[str], shift: Array, scale: Array
    ) -> tuple[list[str], Array] | None:
        """Named terms in the user's inputs, and the matrix that takes weights to them."""
        return None


@dataclass(frozen=True, eq=False)
class Polynomial(Curve):
    """Every product of the inputs up to a total degree. Degree 0 is a constant."""

    inputs: int
    degree: int

    @property
    def size(self) -> int:
        return comb(self.inputs + self.degree, self.degree)

    @cached_property
    def terms(self) -> dict[tuple[int, ...], int]:
        """The column of each product, which is written as the indices of its factors."""
        products = (
            term
            for degree in range(self.degree + 1)
            for term in combinations_with_replacement(range(self.inputs), degree)
        )
        return {term: column for column, term in enumerate(products)}

    def labels(self, grouping: str) -> Array:
        if grouping == "input" and self.degree == 1:
            return np.maximum(np.arange(self.size) - 1, 0)
        return super().labels(grouping)

    def features(self, x: Array) -> Array:
        design = np.empty((len(x), self.size), order="F")
        design[:, 0] = 1.0
        if self.degree:
            design[:, 1 : self.inputs + 1] = x
        for term, column in self.terms.items():
            if len(term) > 1:
                design[:, column] = design[:, self.terms[term[:-1]]] * design[:, term[-1] + 1]
        return design

    def coefficients(self, names: list[str], shift: Array, scale: Array) -> tuple[list[str], Array]:
        # Multiply out each product of (x − shift) / scale, one factor at a time.
        expansion = np.zeros((self.size, self.size))
        expansion[0, 0] = 1.0
        terms = list(self.terms)
        for column, term in enumerate(terms[1:], start=1):
            factor, rest = term[-1], expansion[:, self.terms[term[:-1]]]
            for row in np.flatnonzero(rest):
                raised = self.terms[tuple(sorted((*terms[row], factor)))]
                expansion[raised, column] += rest[row] / scale[factor]
                expansion[row, column] -= rest[row] * shift[factor] / scale[factor]
        return [_term_name(term, names) for term in terms], expansion


def _term_name(term: tuple[int, ...], names: list[str]) -> str:
    powers = [(names[index], len(list(run))) for index, run in groupby(term)]
    return " * ".join(name if n == 1 else f"{name}^{n}" for name, n in powers) or "intercept"


@dataclass(frozen=True, eq=False)
class Bumps(Curve):
    """Gaussian bases exp(−|x − centre|² / 2 width²), and an intercept."""

    centres: Array
    widths: Array

    @classmethod
    def place(cls, count: int, x: Array, rng: np.random.Generator) -> "Bumps":
        if x.shape[1] == 1:
            return cls(*_grid(count, x))
        centres = _rows_as_centres(count, x, rng)
        return cls(centres, _positive(cdist(_sample(x), centres).mean(axis=0)))

    @property
    def size(self) -> int:
        return len(self.widths) + 1

    def features(self, x: Array) -> Array:
        exponents = cdist(self.centres, x, "sqeuclidean").T / (-2 * self.widths**2)
        # Products of smaller values underflow, which many processors handle very slowly.
        return _with_intercept(np.exp(np.maximum(exponents, -100)))


@dataclass(frozen=True, eq=False)
class Steps(Curve):
    """Sigmoid or tanh bases of (x − centre)ᵀ direction / width, and an intercept."""

    shape: str
    gains: Array
    offsets: Array

    @classmethod
    def place(cls, shape: str, count: int, x: Array, rng: np.random.Generator) -> "Steps":
        if x.shape[1] == 1:
            (centres, widths), directions = _grid(count, x), np.ones((count, 1))
        else:
            directions = rng.spawn(1)[0].standard_normal((count, x.shape[1]))
            centres = _rows_as_centres(count, x, rng)
            along = _sample(x) @ directions.T - (centres * directions).sum(axis=1)
            widths = _positive(np.abs(along).mean(axis=0))
        gains = directions / widths[:, None]
        return cls(shape, gains, -(centres * gains).sum(axis=1))

    @property
    def size(self) -> int:
        return len(self.offsets) + 1

    def features(self, x: Array) -> Array:
        squash = np.tanh if self.shape == "tanh" else expit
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
