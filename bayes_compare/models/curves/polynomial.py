"""Polynomials, whose weights can be told as coefficients in the user's units."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, combinations_with_replacement, groupby
from math import comb
from typing import Any

import numpy as np

from ...arrays import Array
from ..rank import NullSpace
from ..weight_prior import Block, Intercept, Shared
from .base import Curve, Family, basis_blocks


@dataclass(frozen=True)
class Polynomial(Curve):
    """The products of the inputs up to a total degree. Degree 0 is a constant.

    redundant: pairs of inputs, in order, that no term multiplies together.
    aliased: the positions among `terms` of those that are held at zero, and so have no weight.
    """

    inputs: int
    degree: int
    redundant: tuple[tuple[int, int], ...] = ()
    aliased: tuple[int, ...] = ()

    kind = "polynomial"

    @classmethod
    def placed(cls, degree: int, x: Array) -> "Polynomial":
        """Without the products that repeat lower terms at these inputs: the square of an input with
        two values, and the product of two indicators that are never on together."""
        if degree < 2:
            return cls(x.shape[1], degree)
        high = x > x.min(axis=0)
        binary = np.flatnonzero((~high | (x == x.max(axis=0))).all(axis=0)).tolist()
        redundant = tuple(
            (a, b)
            for a, b in combinations_with_replacement(binary, 2)
            if a == b or not (high[:, a] & high[:, b]).any()
        )
        return cls(x.shape[1], degree, redundant)

    @classmethod
    def families(cls) -> list[Family]:
        return [
            Family(
                "poly:D",
                "Polynomial of total degree D",
                lambda degree, x, rng: cls.placed(degree, x),
                weights=lambda degree, inputs: comb(inputs + degree, inputs),
                sizes_for_one=(1, 2, 3, 4, 5, 6, 7, 8),
                sizes_for_many=(1, 2, 3, 4),
                smallest=0,
                searched=True,
            )
        ]

    def state(self) -> dict[str, Any]:
        left_out = {"redundant": list(map(list, self.redundant)), "aliased": list(self.aliased)}
        stated = {name: each for name, each in left_out.items() if each}
        return {"inputs": self.inputs, "degree": self.degree} | stated

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Polynomial":
        redundant = tuple(map(tuple, state.get("redundant", ())))
        return cls(state["inputs"], state["degree"], redundant, tuple(state.get("aliased", ())))

    @cached_property
    def terms(self) -> dict[tuple[int, ...], int]:
        """The column of each product, which is written as the indices of its factors."""
        redundant = set(self.redundant)
        products = (
            term
            for degree in range(self.degree + 1)
            for term in combinations_with_replacement(range(self.inputs), degree)
            if not redundant or redundant.isdisjoint(combinations(term, 2))
        )
        return {term: column for column, term in enumerate(products)}

    def blocks(self, grouping: str) -> list[Block]:
        if grouping != "input" or self.degree != 1:
            return basis_blocks(len(self.terms) - len(self.aliased) - 1)
        slopes = [Block(f"slope_{n}", 1, Shared(f"input_{n}", input=n)) for n in range(self.inputs)]
        return [Block("intercept", 1, Intercept("input_0")), *slopes]

    def features(self, x: Array) -> Array:
        design = np.empty((len(x), len(self.terms)), order="F")
        design[:, 0] = 1.0
        if self.degree:
            design[:, 1 : self.inputs + 1] = x
        for term, column in self.terms.items():
            if len(term) > 1:
                design[:, column] = design[:, self.terms[term[:-1]]] * design[:, term[-1] + 1]
        return np.delete(design, self.aliased, axis=1) if self.aliased else design

    def unaliased(self) -> "Polynomial":
        return replace(self, aliased=())

    def without_aliased(self, x: Array) -> "Polynomial":
        return replace(self, aliased=NullSpace.of(self.unaliased(), x).aliased())

    def aliased_terms(self, names: list[str]) -> list[str]:
        terms = self.names(names)
        return [terms[each] for each in self.aliased]

    @property
    def has_true_inputs(self) -> bool:
        return self.degree == 1

    def names(self, inputs: list[str]) -> list[str]:
        """Each term's, given the inputs'."""
        return [_term_name(term, inputs) for term in self.terms]

    def coefficients(self, names: list[str], shift: Array, scale: Array) -> tuple[list[str], Array]:
        # Multiply out each product of (x − shift) / scale, one factor at a time.
        expansion = np.zeros((len(self.terms),) * 2)
        expansion[0, 0] = 1.0
        terms = list(self.terms)
        for column, term in enumerate(terms[1:], start=1):
            factor, rest = term[-1], expansion[:, self.terms[term[:-1]]]
            for row in np.flatnonzero(rest):
                raised = self.terms[tuple(sorted((*terms[row], factor)))]
                expansion[raised, column] += rest[row] / scale[factor]
                expansion[row, column] -= rest[row] * shift[factor] / scale[factor]
        return self.names(names), np.delete(expansion, list(self.aliased), axis=1)


def _term_name(term: tuple[int, ...], names: list[str]) -> str:
    powers = [(names[index], len(list(run))) for index, run in groupby(term)]
    return " * ".join(name if n == 1 else f"{name}^{n}" for name, n in powers) or "intercept"
