"""Polynomials, whose weights can be told as coefficients in the user's units."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement, groupby
from math import comb
from typing import Any

import numpy as np

from ...arrays import Array
from ..weight_prior import Block, Intercept, Shared
from .base import Curve, Family, basis_blocks


@dataclass(frozen=True)
class Polynomial(Curve):
    """Every product of the inputs up to a total degree. Degree 0 is a constant."""

    inputs: int
    degree: int

    kind = "polynomial"

    @classmethod
    def families(cls) -> list[Family]:
        return [
            Family(
                "poly:D",
                "Polynomial of total degree D",
                lambda degree, x, rng: cls(x.shape[1], degree),
                weights=lambda degree, inputs: comb(inputs + degree, inputs),
                sizes_for_one=(1, 2, 3, 4, 5, 6, 7, 8),
                sizes_for_many=(1, 2, 3, 4),
                smallest=0,
                searched=True,
            )
        ]

    def state(self) -> dict[str, Any]:
        return {"inputs": self.inputs, "degree": self.degree}

    @cached_property
    def terms(self) -> dict[tuple[int, ...], int]:
        """The column of each product, which is written as the indices of its factors."""
        products = (
            term
            for degree in range(self.degree + 1)
            for term in combinations_with_replacement(range(self.inputs), degree)
        )
        return {term: column for column, term in enumerate(products)}

    def blocks(self, grouping: str) -> list[Block]:
        if grouping != "input" or self.degree != 1:
            return basis_blocks(comb(self.inputs + self.degree, self.degree) - 1)
        slopes = [Block(f"slope_{n}", 1, Shared(f"input_{n}", input=n)) for n in range(self.inputs)]
        return [Block("intercept", 1, Intercept("input_0")), *slopes]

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
