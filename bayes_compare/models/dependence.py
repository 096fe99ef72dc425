"""How the rows' errors depend on each other, and the prior on that.

A row in group g is off the curve by zᵀb_g, where z holds a one and any inputs whose slopes differ by
group, and b_g ~ Normal(0, Σ) (Laird and Ware 1982). In a series, the noise of two rows of one group has
the correlation ρ^(their distance in time / the typical gap), which is AR(1) in continuous time. A share
of its variance, the nugget, can be white.

The parameters are one vector: ln of each sd of Σ, atanh of each of its partial correlations, logit ρ,
and the logit of the nugget's share. A method that takes `values` allows any leading axes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, log_expit

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError

# The prior on a group sd falls away beyond this many times the spread of the target.
_WIDEST = 5.0


@dataclass(frozen=True)
class Dependence:
    """With its defaults, the rows are independent.

    grouped: whether each group has an offset. slopes: the encoded inputs whose slopes differ too.
    gap, span: for a series, the median time between neighbours, and its length in such gaps.
    """

    grouped: bool = False
    slopes: tuple[int, ...] = ()
    gap: float = 0.0
    span: float = 0.0
    nugget: bool = False

    @classmethod
    def of(cls, data: Dataset) -> "Dependence":
        """The simplest that the rows' structure allows. Rows at one time need a nugget."""
        if (structure := data.structure) is None:
            return cls()
        grouped = structure.groups is not None and structure.time_model == "auto"
        if structure.times is None:
            return cls(grouped, structure.slopes)
        gaps = time_gaps(data.subset(structure.order))
        series, gaps = np.isinf(gaps).sum(), gaps[np.isfinite(gaps)]
        if not gaps.any():
            raise InputError(
                f"{structure.time} never changes{' within a group' * bool(structure.group)}, so it "
                "cannot order a series. Leave out --time (time=)."
            )
        if not gaps.all() and structure.time_model == "ar1":
            raise InputError(
                f"Some rows of one series have the same {structure.time}, and under the time model ar1 "
                "they would have to be equal. Leave out --time-model (time_model=)."
            )
        gap = float(np.median(gaps[gaps > 0]))
        return cls(grouped, structure.slopes, gap, float(gaps.sum() / series / gap), not gaps.all())

    @property
    def serial(self) -> bool:
        return self.gap > 0

    @property
    def effects(self) -> int:
        """How many random effects a group has."""
        return self.grouped * (1 + len(self.slopes))

    @cached_property
    def size(self) -> int:
        return self._first_serial + self.serial + self.nugget

    def design(self, x: Array) -> Array:
        """(rows, effects): z at scaled inputs."""
        return np.column_stack([np.ones(len(x)), x[:, list(self.slopes)]])[:, : self.effects]

    def group_root(self, values: Array) -> Array:
        """The lower triangle L with LLᵀ = Σ (Lewandowski, Kurowicka and Joe 2009)."""
        count, place = self.effects, self.effects
        root = np.zeros((*values.shape[:-1], count, count))
        for row in range(count):
            left = np.exp(values[..., row])
            for column in range(row):
                root[..., row, column] = left * np.tanh(values[..., place])
                left, place = left / np.cosh(values[..., place]), place + 1
            root[..., row, row] = left
        return root

    def group_variances(self, values: Array, x: Array) -> Array:
        """(..., rows): how far a new group's curve lies from the population's."""
        return ((self.design(x) @ self.group_root(values)) ** 2).sum(axis=-1)

    def log_correlation(self, values: Array) -> Array:
        """ln ρ."""
        return log_expit(values[..., self._first_serial])

    def white_share(self, values: Array) -> Array | float:
        """The share of the noise variance that is independent from row to row."""
        return expit(values[..., -1]) if self.nugget else float(not self.serial)

    def innovation_share(self, values: Array) -> Array | float:
        """About the share of the noise variance that the row before does not predict. The rows
        measure that part far better than the whole."""
        if not self.serial:
            return 1.0
        return 1 - np.exp(2 * self.log_correlation(values)) * (1 - self.white_share(values))

    def start(self, sd: float, correlation: float) -> Array:
        """From a guess at the groups' sd and at ρ."""
        values = np.zeros(self.size)
        values[: self.effects] = np.log(sd) - (np.arange(self.effects) > 0)
        if self.serial:
            values[self._first_serial] = np.log(correlation / (1 - correlation))
        return values

    def log_prior(self, values: Array, error: float, spread: float) -> float:
        """`error` is the sd that noise alone gives a group's mean, and `spread` that of the target.

        A group sd's prior is flat well below `error`, and flat in its logarithm well above. In a
        balanced design that gives the t intervals of an analysis of the groups' means (Box and Tiao
        1973). Correlation matrices, ρ and the nugget's share are uniform, except that a correlation
        cannot last much longer than the series.
        """
        total, count = 0.0, self.effects
        if count:
            variances = np.exp(2 * values[:count])
            falls = np.log1p(error**2 / variances) / 2 + np.log1p(
                variances / (_WIDEST * spread) ** 2
            )
            total -= falls.sum() + count * np.log(np.arcsinh(_WIDEST * spread / error))
        if count > 1:
            powers = [count - column for row in range(count) for column in range(row)]
            total -= float(np.log(np.cosh(values[count : self._first_serial])) @ powers)
        if self.serial:
            shares = values[self._first_serial :]
            total += np.sum(log_expit(shares) + log_expit(-shares))
            total -= np.log1p((self.span * self.log_correlation(values)) ** -2.0)
        return float(total)

    @cached_property
    def _first_serial(self) -> int:
        return self.effects * (self.effects + 1) // 2


def time_gaps(ordered: Dataset) -> Array:
    """For rows by group and time, the time since the row before; infinite where a series starts."""
    assert ordered.structure is not None and ordered.structure.times is not None
    gaps = np.diff(ordered.structure.times, prepend=-np.inf)
    if ordered.groups is not None:
        gaps[1:][np.diff(ordered.groups) != 0] = np.inf
    return gaps
