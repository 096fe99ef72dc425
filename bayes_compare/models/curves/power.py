"""Noise whose sd is a power of the mean, as a basis for its log precision."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ..weight_prior import FLAT, Block, Intercept
from .base import Curve


@dataclass(frozen=True, eq=False)
class PowerOfMean(Curve):
    """ln β = level − δ ln(μ² + floor²), so that the sd goes as |μ|^δ until the mean μ nears zero.

    μ is that of an earlier fit, and is held, as in generalised least squares (Carroll and Ruppert 1988).
    curve, weights: that fit. rows, fitted: its rows' sorted positions in the table, and their groups' own μ.
    zero: the target's zero, in scaled units like the floor.
    centre: the mean of the logarithm over the rows.
    """

    curve: Curve
    weights: Array
    rows: Array
    fitted: Array
    zero: float
    floor: float
    centre: float = 0.0

    kind = "power of the mean"
    stated = True

    def blocks(self, grouping: str) -> list[Block]:
        return [Block("intercept", 1, Intercept()), Block("power", 1, FLAT)]

    def state(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def features(self, x: Array) -> Array:
        return self.features_near(x, self.curve.values(self.weights[None], x)[0])

    def features_of(self, rows: Dataset) -> Array:
        return self.features_near(rows.x, self.fitted[self.rows.searchsorted(rows.rows)])

    def features_near(self, x: Array, means: Array) -> Array:
        return np.column_stack(
            [np.ones(len(x)), self.centre - np.log((means - self.zero) ** 2 + self.floor**2)]
        )

    def coefficients(self, names: list[str], shift: Array, scale: Array) -> tuple[list[str], Array]:
        return ["intercept", "power"], np.diag([1.0, -2.0])
