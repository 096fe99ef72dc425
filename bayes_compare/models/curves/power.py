"""Noise whose sd is a power of the mean, as a basis for its log precision."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ...arrays import Array
from ..weight_prior import FLAT, Block, Intercept
from .base import Curve


@dataclass(frozen=True, eq=False)
class PowerOfMean(Curve):
    """ln β = level − δ ln(μ² + floor²), so that the sd goes as |μ|^δ until the mean μ nears zero.

    μ is that of an earlier fit, and is held, as in generalised least squares (Carroll and Ruppert 1988).
    curve, weights: that fit. zero: the target's zero, in scaled units like the floor.
    centre: the mean of the logarithm over the rows.
    """

    curve: Curve
    weights: Array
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
        means = self.curve.values(self.weights[None], x)[0] - self.zero
        return np.column_stack([np.ones(len(x)), self.centre - np.log(means**2 + self.floor**2)])

    def coefficients(self, names: list[str], shift: Array, scale: Array) -> tuple[list[str], Array]:
        return ["intercept", "power"], np.diag([1.0, -2.0])
