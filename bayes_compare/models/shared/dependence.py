"""How the rows' errors depend on each other: the terms that they share, and those terms' prior.

The hyperparameters are one vector, with those of each term of group effects and then those of any series.
A method that takes their `values` allows any leading axes.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ...arrays import Array
from ...data.dataset import Dataset
from ..curves.base import Curve
from ..curves.slopes import Slopes
from ..likelihoods.base import Likelihood
from .group_effects import GroupEffects
from .serial_noise import SerialNoise

if TYPE_CHECKING:
    from ..pymc_scope import Scope


@dataclass(frozen=True, eq=False)
class Dependence:
    """With its defaults, the rows are independent. Either all the `terms` are for an equation's parameters,
    or none is. In the first case, `weights` are the curve's at the terms' `modes`."""

    terms: tuple[GroupEffects, ...] = ()
    serial: SerialNoise | None = None
    weights: Array | None = None

    @classmethod
    def of(
        cls, data: Dataset, likelihood: Likelihood, terms: Sequence[GroupEffects] | None = None
    ) -> "Dependence":
        """The simplest that the rows' structure allows. By default its terms are those of the short form."""
        return cls(
            tuple(short_form(data) if terms is None else terms), SerialNoise.of(data, likelihood)
        )

    @property
    def grouped(self) -> bool:
        return bool(self.terms)

    @cached_property
    def varies_parameters(self) -> bool:
        return any(each.parameter for each in self.terms)

    @cached_property
    def places(self) -> list[slice]:
        """Of each term's hyperparameters, and last of the series'."""
        ends = np.cumsum(
            [0, *(each.size for each in self.terms), self.serial.size if self.serial else 0]
        ).tolist()
        return list(map(slice, ends, ends[1:]))

    @cached_property
    def size(self) -> int:
        return self.places[-1].stop

    def roots(self, values: Array) -> list[Array]:
        """Each term's `root`."""
        return [
            each.root(values[..., at]) for each, at in zip(self.terms, self.places, strict=False)
        ]

    def group_variances(self, values: Array, curve: Curve, weights: Array, x: Array) -> Array:
        """(members, rows): the mean square of how far a new group's curve lies from the population's. The
        values and the curve's weights have a row for each member."""
        total = np.zeros((len(values), len(x)))
        for term, root in zip(self.terms, self.roots(values), strict=True):
            loadings = term.design.features(x) @ root
            if term.parameter:
                total += curve.equation.mean_square_change(weights, x, term.parameter, loadings)
            else:
                total += (loadings**2).sum(axis=-1)
        return total

    def log_correlation(self, values: Array) -> Array:
        """ln ρ of the series."""
        assert self.serial is not None
        return self.serial.log_correlation(values[..., self.places[-1]])

    def white_share(self, values: Array) -> Array | float:
        """The share of the noise variance that is independent from row to row."""
        return self.serial.white_share(values[..., self.places[-1]]) if self.serial else 1.0

    def innovation_share(self, values: Array) -> Array | float:
        """About the share of the noise variance that the row before does not predict. The rows
        measure that part far better than the whole."""
        if not self.serial:
            return 1.0
        return 1 - np.exp(2 * self.log_correlation(values)) * (1 - self.white_share(values))

    def start(self, sd: float, correlation: float) -> Array:
        """From a guess at the groups' sd and at ρ."""
        series = self.serial.start(correlation) if self.serial else np.empty(0)
        return np.concatenate(
            [*(each.start(sd / np.sqrt(len(self.terms))) for each in self.terms), series]
        )

    def error_shares(self, data: Dataset) -> Array:
        """(terms, 1 + terms): how much of the noise variance, and of each term's own, is in the mean of a
        typical group of each term. Only a term of groups that lie within those has a share."""
        shares = np.zeros((len(self.terms), 1 + len(self.terms)))
        if structure := data.structure:
            counts = [each.count for each in structure.groupings]
            for n, outer in enumerate(self.terms):
                shares[n, 0] = counts[outer.grouping] / len(data)
                for m, inner in enumerate(self.terms, start=1):
                    if (
                        outer.grouping < inner.grouping < structure.nested
                        and outer.parameter == inner.parameter
                    ):
                        shares[n, m] = counts[outer.grouping] / counts[inner.grouping]
        return shares

    def log_prior(self, values: Array, variance: float, shares: Array, spread: float) -> float:
        """`variance` is that of a typical row's noise, `shares` are the `error_shares`, and `spread` is the
        target's."""
        total = self._log_prior_factor(np, values, variance, shares, spread, np.float64)
        total += sum(
            each.log_prior(values[at], spread)
            for each, at in zip(self.terms, self.places, strict=False)
        )
        return float(
            total + (self.serial.log_prior(values[self.places[-1]]) if self.serial else 0.0)
        )

    def add_hyperparameters(self, scope: "Scope") -> None:
        """Add the standard distributions of `log_prior` to a PyMC model."""
        for n, each in enumerate(self.terms):
            each.add_hyperparameters(scope, suffix(n))
        if self.serial:
            self.serial.add_hyperparameters(scope)

    def add_prior_factor(self, scope: "Scope", variance: Any) -> None:
        """Add the rest of `log_prior`."""
        shares, spread = scope.numbers(self.error_shares(scope.data)), scope.numbers(scope.spread)
        factor = self._log_prior_factor(
            scope.xp, scope.values("dependence"), variance, shares, spread, scope.numbers
        )
        scope.pm.Potential("dependence_prior", factor)

    def _log_prior_factor(
        self, xp: Any, values: Any, variance: Any, shares: Any, spread: Any, number: Any
    ) -> Any:
        """`number` makes a number of the namespace `xp`."""
        total = 0.0
        for n, term in enumerate(self.terms):
            square = shares[n, 0] * variance
            for m, inner in enumerate(self.terms):
                if inner.grouping > term.grouping:
                    square = square + shares[n, 1 + m] * xp.exp(2 * values[self.places[m].start])
            total += term.log_prior_factor(xp, values[self.places[n]], xp.sqrt(square), spread)
        if self.serial:
            total += self.serial.log_prior_factor(
                xp, values[self.places[-1]], number(self.serial.span)
            )
        return total


def short_form(data: Dataset) -> list[GroupEffects]:
    """The term for the options `group` and `group_slopes`, if they call for one, and then one for each
    further grouping."""
    own = data.structure
    if own is None or not own.groupings or own.short_form is None or own.time_model != "auto":
        return []
    offsets = (GroupEffects(each, Slopes()) for each in own.further)
    return [GroupEffects(own.short_form, Slopes(own.slopes)), *offsets]


def suffix(term: int) -> str:
    """What the names of a term's variables end in, in a PyMC model."""
    return f"_{term + 1}" if term else ""
