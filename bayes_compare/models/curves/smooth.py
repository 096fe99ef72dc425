"""A smooth function of one input, as a term.

It is the Gaussian process whose second derivative is white noise, which makes its posterior mean a cubic
smoothing spline (Wahba 1978). It has no length scale, only a precision α. Its basis is that of the natural
cubic splines on some knots. A few of these lie far beyond the rows, so that its variance grows there as the
process's does. With a period, the same process lies on a circle, and harmonic k has the variance 1 / k⁴.
"""

from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.linalg import null_space

from ...arrays import Array, spaced
from ..weight_prior import Block, Normal, Shared
from .base import Curve
from .terms import TermsCurve

_HARMONICS = np.arange(1, 13)
# The knots among the rows: at least, at most, and the rows for each.
_FEWEST_KNOTS, _MOST_KNOTS, _ROWS_A_KNOT = 20, 60, 4
# As shares of the rows' range: the least and the greatest gap between those, and the knots beyond each end.
_NEAREST, _FURTHEST = 0.004, 0.1
_BEYOND = np.array([0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2])
# The prior on a spline's straight part is all but flat, in sds of the target for one of the input.
_SLOPE_SD = 10.0
# A smooth is free to be straight, as an input of a network is free to switch off.
_RATE_FACTOR = 1e-3


@dataclass(frozen=True, eq=False)
class Smooth(Curve):
    """reader: its design has the input, and then a column that is one at the rows of this smooth's level.
    precision: the name of its α. origin, unit: t = (input − origin) / unit, which is the phase of a cycle.
    knots: in t, or none for a cycle.
    projection: from the raw functions of t to the basis, whose mean over the rows is zero.
    sloped: whether the basis starts with a straight line.
    """

    reader: TermsCurve
    precision: str
    origin: float
    unit: float
    knots: Array
    projection: Array
    sloped: bool

    kind = "smooth"

    @classmethod
    def place(
        cls, reader: TermsCurve, precision: str, period: float, sloped: bool, x: Array
    ) -> "Smooth":
        """For these scaled inputs. With weights of unit variance, its curved part has a variance of one
        there."""
        values, own = reader.design(x).T
        values = values[own > 0] if np.ptp(values[own > 0] if own.any() else 0) else values
        origin, unit = float(values.min()), period or float(np.ptp(values)) or 1.0
        t = (values - origin) / unit
        knots = np.empty(0) if period else _knots(t)
        raw = _raw(t[spaced(len(t), 10_000)], knots)
        curved = np.diag(np.tile(_HARMONICS, 2) ** -2.0) if period else _natural_splines(knots)
        straight = raw[:, : 1 if period else 2]
        curved = np.vstack([np.zeros((2, curved.shape[1])), curved])
        curved[: straight.shape[1]] = -np.linalg.lstsq(straight, raw @ curved)[0]
        # Rows at two values, or at one phase, show nothing of it.
        curved /= max(np.sqrt(np.mean(np.sum((raw @ curved) ** 2, axis=1))), 0.01)
        line = np.zeros((len(curved), int(sloped and not period)))
        line[:2] = np.array([[-t.mean()], [1.0]])[:, : line.shape[1]] / (t.std() or 1.0)
        return cls(
            reader, precision, origin, unit, knots, np.hstack([line, curved]), bool(line.size)
        )

    def blocks(self, grouping: str) -> list[Block]:
        curved = Block(
            "weights", self.projection.shape[1] - self.sloped, Shared(self.precision, _RATE_FACTOR)
        )
        return [Block("slope", int(self.sloped), Normal(_SLOPE_SD)), curved]

    def state(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    def features(self, x: Array) -> Array:
        values, own = self.reader.design(x).T
        return own[:, None] * (
            _raw((values - self.origin) / self.unit, self.knots) @ self.projection
        )


@dataclass(frozen=True, eq=False)
class WithSmooths(Curve):
    """Terms plus smooths. Only the terms have coefficients."""

    terms: TermsCurve
    smooths: list[Smooth]

    kind = "terms with smooths"
    stated = True

    @property
    def has_process(self) -> bool:
        return True

    def blocks(self, grouping: str) -> list[Block]:
        own = [
            replace(block, name=f"smooth_{n}_{block.name}")
            for n, each in enumerate(self.smooths, start=1)
            for block in each.blocks(grouping)
        ]
        return [*self.terms.blocks(grouping), *own]

    def state(self) -> dict[str, Any]:
        return {"terms": self.terms, "smooths": self.smooths}

    def features(self, x: Array) -> Array:
        return np.hstack([each.features(x) for each in (self.terms, *self.smooths)])

    def unaliased(self) -> "WithSmooths":
        return replace(self, terms=self.terms.unaliased())

    def aliased_terms(self, names: list[str]) -> list[str]:
        return self.terms.aliased_terms(names)

    def coefficients(self, names: list[str], shift: Array, scale: Array) -> tuple[list[str], Array]:
        labels, matrix = self.terms.coefficients(names, shift, scale)
        return labels, np.pad(matrix, [(0, 0), (0, self.size - self.terms.size)])

    def estimable_terms(self, x: Array, matrix: Array) -> Array:
        return self.terms.estimable_terms(x, matrix[:, : self.terms.size])


def _raw(t: Array, knots: Array) -> Array:
    """One, t, and then a cubic about each knot; or with no knots, the harmonics."""
    if len(knots):
        return np.column_stack([np.ones(len(t)), t, np.abs(t[:, None] - knots) ** 3])
    angles = 2 * np.pi * np.outer(t % 1, _HARMONICS)
    return np.column_stack([np.ones(len(t)), 0 * t, np.sin(angles), np.cos(angles)])


def _knots(t: Array) -> Array:
    """At quantiles of the distinct values of t, which run from 0 to 1, and across any wide gap."""
    distinct = np.unique(t)
    count = int(np.clip(len(t) // _ROWS_A_KNOT, _FEWEST_KNOTS, _MOST_KNOTS))
    knots = (
        np.unique(np.round(np.append(distinct[spaced(len(distinct), count)], 1.0) / _NEAREST))
        * _NEAREST
    )
    filled = [
        np.linspace(a, b, int(np.ceil((b - a) / _FURTHEST)), endpoint=False)
        for a, b in pairwise(knots)
    ]
    return np.concatenate([-_BEYOND[::-1], *filled, [1.0], 1 + _BEYOND])


def _natural_splines(knots: Array) -> Array:
    """Combinations of the cubics that are straight beyond the knots, scaled so that ∫ f''² is in
    proportion to the sum of the squared weights (Green and Silverman 1994, section 7.2)."""
    natural = null_space(np.array([np.ones(len(knots)), knots]))
    values, vectors = np.linalg.eigh(natural.T @ np.abs(knots[:, None] - knots) ** 3 @ natural)
    return natural @ vectors / np.sqrt(values)
