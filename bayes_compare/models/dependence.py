"""How the rows' errors depend on each other, and the prior on that.

A row in group g is off the curve by zᵀb_g, where z holds a one and any inputs whose slopes differ by
group, and b_g ~ Normal(0, Σ) (Laird and Ware 1982). In a series, the noise of two rows of one group has
the correlation ρ^(their distance in time / the typical gap), which is AR(1) in continuous time. A share
of its variance, the nugget, can be white.

The parameters are one vector: ln of each sd of Σ, atanh of each of its partial correlations, logit ρ,
and the logit of the nugget's share. A method that takes `values` allows any leading axes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, log_expit

from ..arrays import Array
from ..data.dataset import Dataset
from ..errors import InputError
from .likelihoods.base import Likelihood
from .likelihoods.observed import Observed

# The prior on a group sd falls away beyond this many times the spread of the target.
_WIDEST = 5.0

if TYPE_CHECKING:
    from .pymc_scope import Scope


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
    def of(cls, data: Dataset, likelihood: Likelihood) -> "Dependence":
        """The simplest that the rows' structure allows. A series is Gaussian, so any other noise is its
        nugget. Rows at one time need one too, and so does censoring. Counts have scatter of their own."""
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
        nugget = (
            not (gaps.all() and Observed.of(likelihood, data).gaussian) and not likelihood.counts
        )
        return cls(grouped, structure.slopes, gap, float(gaps.sum() / series / gap), nugget)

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
        """The lower triangle L with LLᵀ = Σ."""
        root = np.zeros((*values.shape[:-1], self.effects, self.effects))
        for at, entry in self._root_entries(np, values):
            root[..., *at] = entry
        return root

    def _root_entries(self, xp: Any, values: Any) -> Iterator[tuple[tuple[int, int], Any]]:
        """From the partial correlations (Lewandowski, Kurowicka and Joe 2009)."""
        place = self.effects
        for row in range(self.effects):
            left = xp.exp(values[..., row])
            for column in range(row):
                yield (row, column), left * xp.tanh(values[..., place])
                left = left / xp.cosh(values[..., place])
                place += 1
            yield (row, row), left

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
        total, count = self._log_prior_factor(np, values, error, spread, self.span), self.effects
        # The rest is a half-Cauchy distribution for each sd, and a beta distribution for each other.
        total += np.sum(
            values[:count] - np.log1p(np.exp(2 * values[:count]) / (_WIDEST * spread) ** 2)
        )
        if count > 1:
            total -= np.log(np.cosh(values[count : self._first_serial])) @ self._correlation_powers
        if self.serial:
            shares = values[self._first_serial :]
            total += np.sum(log_expit(shares) + log_expit(-shares))
        return float(total)

    def _log_prior_factor(self, xp: Any, values: Any, error: Any, spread: Any, span: Any) -> Any:
        """What `log_prior` has beyond standard distributions."""
        total = 0.0
        if count := self.effects:
            total -= xp.sum(xp.log(xp.exp(2 * values[:count]) + error**2)) / 2
            total -= count * xp.log(xp.arcsinh(_WIDEST * spread / error))
        if self.serial:
            log_correlation = -xp.logaddexp(0.0, -values[self._first_serial])
            total -= xp.log1p((span * log_correlation) ** -2.0)
        return total

    def add_hyperparameters(self, scope: "Scope", spread: float) -> None:
        """Add the standard distributions of `log_prior` to a PyMC model."""
        if self.grouped:
            scope.add_half_cauchy("group_sd", "dependence", _WIDEST * spread, self.effects)
        if self.effects > 1:
            scope.add_correlations(
                "group_partial_correlation", "dependence", self._correlation_powers
            )
        if self.serial:
            scope.add_share("serial_correlation", "dependence")
        if self.nugget:
            scope.add_share("white_share", "dependence")

    def add_prior_factor(self, scope: "Scope", error: Any, spread: float) -> None:
        """Add the rest of `log_prior`."""
        numbers = scope.numbers(spread), scope.numbers(self.span)
        factor = self._log_prior_factor(scope.xp, scope.values("dependence"), error, *numbers)
        scope.pm.Potential("dependence_prior", factor)

    def split_noise(self, scope: "Scope", variance: Any) -> tuple[Any, Any]:
        """The white and the serial part of a noise variance in a PyMC model. One that it lacks is None."""
        if not self.serial:
            return variance, None
        if not self.nugget:
            return None, variance
        logit = scope.values("dependence")[-1]
        return scope.xp.sigmoid(logit) * variance, scope.xp.sigmoid(-logit) * variance

    def add_group_effects(self, scope: "Scope") -> Any:
        """Add each group's effects to a PyMC model, and return their sum at each row."""
        pt, data = scope.xp, scope.data
        assert data.structure is not None and data.groups is not None
        present, members = np.unique(data.groups, return_inverse=True)
        entries = dict(self._root_entries(pt, scope.values("dependence")))
        effects = scope.add_effects(entries, [data.structure.levels[n] for n in present])
        return (effects[scope.indices(members)] * scope.numbers(self.design(data.x))).sum(axis=1)

    def transitions(self, scope: "Scope", gaps: Array) -> tuple[Any, Any]:
        """In a PyMC model, given each value's gap in time since the one before it: its correlation with
        that one, and the share of its variance that this leaves."""
        pt, linked = scope.xp, scope.numbers(np.isfinite(gaps))
        log_correlation = -pt.softplus(-scope.values("dependence")[self._first_serial])
        logs = log_correlation * scope.numbers(np.where(np.isfinite(gaps), gaps / self.gap, 1.0))
        return linked * pt.exp(logs), 1 - linked - linked * pt.expm1(2 * logs)

    @property
    def _correlation_powers(self) -> list[int]:
        return [self.effects - column for row in range(self.effects) for column in range(row)]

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


def mean_group_size(data: Dataset) -> float:
    """All the rows count as one group if they have none."""
    return len(data) / (1 if data.groups is None else len(np.unique(data.groups)))
