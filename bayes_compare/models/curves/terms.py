"""Terms as in R, as a basis whose weights can be told as coefficients in the user's units."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from ...arrays import Array
from ..formulas.evaluation import Program
from ..formulas.syntax import parse
from ..weight_prior import FLAT, Block, Intercept
from .base import Curve
from .raw_inputs import indicators, raw_inputs


@dataclass(frozen=True, eq=False)
class TermsCurve(Curve):
    """Each column of the design is a product of factors, less `mean` and over `sd`.

    columns, sources: each of the user's columns, and its encoded inputs as [start, stop].
    products: for each column of the design, its factors. One is [expression] or [category, level].
    aliased: the columns of the design that are held at zero, and so have no weight.
    """

    columns: list[str]
    sources: list[list[int]]
    products: list[list[list[Any]]]
    labels: list[str]
    mean: Array
    sd: Array
    input_shift: Array
    input_scale: Array
    aliased: tuple[int, ...] = ()

    kind = "terms"
    stated = True

    @property
    def _constant(self) -> int:
        return int(not self.products[0])

    def state(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def blocks(self, grouping: str) -> list[Block]:
        others = len(self.products) - len(self.aliased) - self._constant
        intercept = [Block("intercept", 1, Intercept())] if self._constant else []
        return [*intercept, Block("weights", others, FLAT)]

    def design(self, x: Array) -> Array:
        """In the user's units, with NaN where a factor is not finite."""
        inputs = raw_inputs(x, self.input_shift, self.input_scale)
        own = {
            name: inputs[:, slice(*at)] for name, at in zip(self.columns, self.sources, strict=True)
        }
        categories = {factor[0] for each in self.products for factor in each if factor[1:]}
        levels = {name: indicators(own[name]) for name in categories}
        design = np.ones((len(x), len(self.products)), order="F")
        for column, factors in enumerate(self.products):
            for text, *level in factors:
                values = levels[text][:, level[0]] if level else _evaluated(text, own)
                design[:, column] *= np.where(np.isfinite(values), values, np.nan)
        return design

    def features(self, x: Array) -> Array:
        return np.delete((self.design(x) - self.mean) / self.sd, list(self.aliased), axis=1)

    def unaliased(self) -> "TermsCurve":
        return replace(self, aliased=())

    def aliased_terms(self, names: list[str]) -> list[str]:
        return [self.labels[each] for each in self.aliased]

    def coefficients(self, names: list[str], shift: Array, scale: Array) -> tuple[list[str], Array]:
        expansion = np.diag(1 / self.sd)
        expansion[0] -= self.mean / self.sd
        return list(self.labels), np.delete(expansion, list(self.aliased), axis=1)


def _evaluated(text: str, columns: dict[str, Array]) -> Array:
    expression = parse(text)
    return Program(expression).value(np, [columns[each.text][:, 0] for each in expression.names])
