"""Tests of whether residuals are alike in neighbouring rows, or within groups.

Each statistic is a ratio rᵀAr / rᵀr. Fitting a curve takes some directions out of the residuals, and its
mean and variance under independence allow for that (Durbin and Watson 1950). The variance is also raised
where rows of large noise lie together, so that varying noise does not pass for dependence.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, ndtr

from ..arrays import Array
from ..models.linalg import column_space

# In robust sds. Larger residuals are cut back, or a few outliers would decide.
_CLIP = 3.5
# Up to this share of the rows can be outliers that lie twice as far out. A burst of them is no series.
_WILD = 0.08


@dataclass(frozen=True)
class Outcome:
    """correlation: between neighbours, or within a group.
    factor: about how many times too narrow that makes an error bar for a mean or a trend.
    gain: in log likelihood, by which explanations of different kinds are compared.
    """

    p_value: float = 1.0
    correlation: float = 0.0
    factor: float = 1.0
    gain: float = 0.0


def serial_factor(correlation: float, rows: int) -> float:
    return float(np.sqrt(min((1 + correlation) / (1 - correlation), rows / 3)))


def group_factor(correlation: float, sizes: Array) -> float:
    """The root of the design effect (Kish 1965)."""
    return float(np.sqrt(1 + (sizes @ sizes / sizes.sum() - 1) * correlation))


class ResidualTests:
    """Of about equal variance, and with the columns of `design` taken out."""

    def __init__(self, values: Array, design: Array) -> None:
        self.basis = column_space(design)
        values = self._unexplained(self._unexplained(values))
        bound = _CLIP * max(1.48 * np.median(np.abs(values)), 0.5 * values.std())
        wild = np.abs(values) > 2 * _CLIP * 1.48 * np.median(np.abs(values))
        self.tame = ~wild | (wild.mean() > _WILD)
        self.values = self._unexplained(np.clip(values, -bound, bound))
        self.spare = len(values) - float(np.sum(self.basis**2))
        self.total = float(self.values @ self.values)

    def serial(self, order: Array, linked: Array) -> Outcome:
        """`linked` says of each row in this order, but the last, whether the next is its neighbour."""
        linked = linked & self.tame[order][1:] & self.tame[order][:-1]
        r, basis, pairs = self.values[order], self.basis[order], int(linked.sum())
        if pairs < 8:
            return Outcome()
        moved = np.zeros_like(basis)
        moved[1:] += linked[:, None] * basis[:-1] / 2
        moved[:-1] += linked[:, None] * basis[1:] / 2
        mean, squares = self._moments(0.0, pairs / 2, basis, moved)
        products = linked * r[1:] * r[:-1]
        variance = 2 * (squares - mean**2 / self.spare) / self.spare / (self.spare + 2)
        variance *= self._unevenness(products @ products, pairs, products.sum())
        excess = products.sum() / self.total - mean / self.spare
        correlation = float(np.clip(excess * len(r) / pairs, 0.0, 0.99))
        return Outcome(
            float(ndtr(-excess / np.sqrt(max(variance, 1e-300)))),
            correlation,
            serial_factor(correlation, len(r)),
            -pairs * np.log1p(-(correlation**2)) / 2,
        )

    def clustered(self, groups: Array) -> Outcome:
        """`groups` numbers each row's group from zero, with none left out."""
        sizes, r = np.bincount(groups), self.values
        sums = np.column_stack([np.bincount(groups, each) for each in self.basis.T])
        between, squares = self._moments(
            len(sizes), len(sizes), self.basis, (sums / sizes[:, None])[groups]
        )
        if between < 0.5 or (within := self.spare - between) < 3:
            return Outcome()
        totals, powers = np.bincount(groups, r), np.bincount(groups, r**2)
        explained = float(np.sum(totals**2 / sizes))
        mean_squares = np.array(
            [explained / between, max(self.total - explained, 1e-12 * self.total) / within]
        )
        ratio = mean_squares[0] / mean_squares[1]
        # How unevenly the groups scatter within themselves, beyond what chance gives.
        own = (powers - totals**2 / sizes)[sizes > 1] / mean_squares[1]
        freedoms = sizes[sizes > 1] - 1
        uneven = max(
            np.sum(own**2 / (freedoms + 2))
            / freedoms.sum()
            * (freedoms.sum() / max(own.sum(), 1e-9)) ** 2,
            1.0,
        )
        typical = (len(r) - sizes @ sizes / len(r)) / (len(sizes) - 1)
        correlation = float(max(ratio - 1, 0) / (ratio + typical - 1))
        return Outcome(
            float(fdtrc(between**2 / max(squares, 1e-9) / uneven, within / uneven, ratio)),
            correlation,
            group_factor(correlation, sizes),
            float(-np.log(mean_squares * self.spare / self.total) @ [between, within] / 2),
        )

    def _unexplained(self, values: Array) -> Array:
        return values - self.basis @ (values @ self.basis)

    @staticmethod
    def _moments(trace: float, squares: float, basis: Array, moved: Array) -> tuple[float, float]:
        """The traces of A and of A² among the residuals, from those among all rows and A · basis."""
        inner = basis.T @ moved
        return trace - np.trace(inner), squares - 2 * np.sum(moved**2) + np.sum(inner**2)

    def _unevenness(self, squares: float, pairs: int, total: float) -> float:
        """The mean square of the neighbours' products, over what equal variances would give it at
        their correlation."""
        variance = self.total / len(self.values)
        return max(squares / pairs / (variance**2 + 2 * (total / pairs) ** 2), 1.0)
