"""Noise whose sd is a power of the mean, as a basis for its log precision."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ..weight_prior import FLAT, Block, Intercept, Normal
from .base import Curve

_BINOMIAL_POWER, _POWER_SD = 0.5, 0.03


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
            [np.ones(len(x)), self.centre - np.log(self.base(means) ** 2 + self.floor**2)]
        )

    def base(self, means: Array) -> Array:
        """What the sd is a power of, in scaled units."""
        return means - self.zero

    def coefficients(self, names: list[str], shift: Array, scale: Array) -> tuple[list[str], Array]:
        return ["intercept", "power"], np.diag([1.0, -2.0])


@dataclass(frozen=True, eq=False)
class PowerOfProportion(PowerOfMean):
    """With p(1 − p) in place of μ, and a power near the binomial's half. The second weight is the
    excess over that. Left free, it would run off to suit the rows that tie at zero and at one.

    whole: the target at which p is one, in scaled units.
    """

    whole: float = 1.0

    kind = "power of a proportion"

    def blocks(self, grouping: str) -> list[Block]:
        return [Block("intercept", 1, Intercept()), Block("power", 1, Normal(_POWER_SD))]

    def forward(self, xp: Any, weights: Any, features: Any) -> Any:
        return xp.dot(features, (weights.T + np.array([0.0, _BINOMIAL_POWER])).T)

    def coefficient_offsets(self, count: int, target_shift: float) -> Array:
        return np.array([0.0, -2 * _BINOMIAL_POWER])

    def base(self, means: Array) -> Array:
        share = np.clip((means - self.zero) / (self.whole - self.zero), 0, 1)
        return (self.whole - self.zero) * share * (1 - share)
