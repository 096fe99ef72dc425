"""Terms plus an offset, which has no weight: for a rate, the logarithm of the exposure."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...arrays import Array
from ..weight_prior import Block
from .base import Curve
from .terms import TermsCurve


@dataclass(frozen=True, eq=False)
class WithOffset(Curve):
    """terms: a basis. offsets: the columns of its features add up to the offset, in scaled units.
    best: the least-squares weights, from which every search starts.

    Its features are those of the terms, and then the offset.
    """

    terms: Curve
    offsets: TermsCurve
    best: Array

    kind = "terms with an offset"
    stated = True

    @property
    def linear(self) -> bool:
        """It is not zero where its weights are."""
        return False

    @property
    def has_process(self) -> bool:
        return self.terms.has_process

    def blocks(self, grouping: str) -> list[Block]:
        return self.terms.blocks(grouping)

    def state(self) -> dict[str, Any]:
        return {"terms": self.terms, "offsets": self.offsets, "best": self.best}

    def features(self, x: Array) -> Array:
        return np.column_stack([self.terms.features(x), self.offsets.features(x).sum(axis=1)])

    def forward(self, xp: Any, weights: Any, features: Any) -> Any:
        return xp.dot(features[:, :-1], weights) + features[:, -1]

    def values_at(self, weights: Array, features: Array) -> Array:
        return weights @ features[:, :-1].T + features[:, -1]

    def jacobian_at(self, weights: Array, features: Array) -> Array:
        return features[:, :-1]

    def initial(self, rng: np.random.Generator) -> Array:
        return self.best

    def unaliased(self) -> "WithOffset":
        return replace(self, terms=self.terms.unaliased())

    def aliased_terms(self, names: list[str]) -> list[str]:
        return self.terms.aliased_terms(names)

    def coefficients(
        self, names: list[str], shift: Array, scale: Array
    ) -> tuple[list[str], Array] | None:
        return self.terms.coefficients(names, shift, scale)

    def estimable_terms(self, x: Array, matrix: Array) -> Array:
        return self.terms.estimable_terms(x, matrix)
